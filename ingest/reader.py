"""Files and frames in; a graph, its labels and an account of every row out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from sinktrace.ingest.cells import listed, quoted
from sinktrace.ingest.columns.inputs import find_files, plan_files
from sinktrace.ingest.columns.plan import Plan
from sinktrace.ingest.conversion import convert
from sinktrace.ingest.currencies import find_asset
from sinktrace.ingest.describe import describe
from sinktrace.ingest.edges import Edges, read_edges
from sinktrace.ingest.formats.opening import identify, naming_damage
from sinktrace.ingest.formats.sources import NamedFile, Source, Sources
from sinktrace.ingest.labels import LabelRows, read_labels
from sinktrace.ingest.labels.owners import labels_by_id, merge_labels, names_owners
from sinktrace.ingest.labels.transfers import labels_of
from sinktrace.ingest.nodes import Nodes, read_nodes
from sinktrace.ingest.notes import Parts
from sinktrace.ingest.options import Kind, Limits, ReadOptions
from sinktrace.ingest.rates import Rates, read_rates
from sinktrace.ingest.repeats import count_once
from sinktrace.ingest.report import ReadReport
from sinktrace.ingest.values.accounts import match_accounts, match_ibans
from sinktrace.ingest.values.ids import Numbering, number_ids
from sinktrace.ingest.values.owners import check_has_owners, refuse_joint_accounts
from sinktrace.ingest.values.times import Times
from sinktrace.models.errors import InputError
from sinktrace.models.graph import LICIT, UNLABELLED, Array, Graph, Labels, TimeUnit
from sinktrace.models.graph.owners import by_owner, owner_nodes
from sinktrace.models.graph.provenance import Provenance, SourceFile
from sinktrace.models.mentions import Mention, column_option, option, reword
from sinktrace.models.progress import portion


@dataclass(frozen=True)
class AsGiven:
    """What a ledger needs to know of an upload, and its graph does not say.

    file_rows       how many edges each file gave
    sides           each edge's DEBIT or CREDIT, where there are statements
    listed          the graph's first nodes, as the nodes file spells them
    has_stated_end  the options vouch for its last date
    """

    file_rows: Sequence[int] = ()
    sides: Array | None = None
    listed: pa.Array | None = None
    has_banks: bool = False
    has_stated_end: bool = False


@dataclass(frozen=True)
class Reading:
    """`set_aside` has the columns file, line, reason and row."""

    graph: Graph
    labels: Labels | None
    report: ReadReport
    set_aside: pa.Table
    as_given: AsGiven = field(default=AsGiven(), kw_only=True, repr=False)
    _identify: Callable[[], tuple[SourceFile, ...]] = field(default=tuple, kw_only=True, repr=False)

    @cached_property
    def provenance(self) -> Provenance:
        """Without labels, the files are hashed only when this is asked for: scoring never does."""
        return self.labels.provenance if self.labels else Provenance(self._identify())


def read_graph(
    edges: Sources,
    nodes: Source | None = None,
    labels: Sources | None = None,
    options: ReadOptions | None = None,
    limits: Limits | None = None,
    rates: Source | None = None,
) -> Reading:
    """Read a graph, or raise InputError naming the file, line, column and cause."""
    sources: dict[Kind, Sources | None] = {
        "edges": edges,
        "nodes": nodes,
        "labels": labels,
        "rates": rates,
    }
    return read_sources(sources, options, limits)


def read_sources(
    sources: dict[Kind, Sources | None],
    options: ReadOptions | None,
    limits: Limits | None,
    model_roles: tuple[str, ...] = (),
    check_dates: bool = True,
    model_asset: str | None = None,
    *,
    for_ledger: bool = False,
    every_row: bool = False,
) -> Reading:
    """`model_roles` are the further columns of the edges that a model will need, and `model_asset`
    is what rates convert to unless the options say.

    `check_dates` is turned off for files that were accepted before, which must read as they did.

    `for_ledger` takes several files to overlap as a ledger's uploads do, and leaves an owner's
    accounts apart, with `Graph.owner`: the ledger may yet learn of other owners.

    `every_row` is for an upload to a stored ledger, which itself counts each transfer once, and
    may know its accounts already. It implies `for_ledger`, and fills in `Reading.as_given`.
    """
    for_ledger = for_ledger or every_row
    if for_ledger and sources.get("labels") is not None:
        raise ValueError("Labels are of the merged graph, so a ledger's reading takes none.")
    if sources["edges"] is None:
        raise InputError("The edges are needed: a path, a pandas DataFrame or an Arrow table.")
    options, limits = options or ReadOptions(), limits or Limits.from_environment()
    files = find_files(sources, options, limits)
    with portion(0):
        rates = _rates(files["rates"][0], options, limits) if "rates" in files else None
    # With rates, the asset is the one to convert to, and says nothing of a file's own.
    of_files = options.model_copy(update={"asset": None}) if rates else options
    if every_row and "nodes" not in files:
        of_files = of_files.model_copy(update={"features": None})
    plans = plan_files(files, of_files, limits, model_roles)
    asset = options.asset or model_asset
    reading = _read(plans, rates, options, limits, check_dates, asset, for_ledger, every_row)
    # A table has no hash, and is not kept for one.
    named = [
        (file if isinstance(file, NamedFile) else None, kind)
        for kind, each in files.items()
        for file in each
    ]
    reading = replace(reading, _identify=partial(_identify, named))
    if known := reading.labels:
        known = replace(known, provenance=replace(known.provenance, files=_identify(named)))
        reading = replace(reading, labels=known)
    # Arrow would keep the memory of the files' text, which nothing after this can use.
    pa.default_memory_pool().release_unused()
    return reading


def _identify(files: list[tuple[NamedFile | None, Kind]]) -> tuple[SourceFile, ...]:
    return tuple(
        identify(file, kind) if file else SourceFile(kind, None, None) for file, kind in files
    )


def _rates(source: Source, options: ReadOptions, limits: Limits) -> Rates:
    """A ledger's decimal comma would make a thousand of a rate such as 1.084."""

    def for_rates(mention: Mention) -> str:
        if mention.name == "decimal":
            return option("file_options", {"rates.decimal": str(mention.value)})
        return option(*mention)

    try:
        return read_rates(source, options.model_copy(update={"decimal": None}), limits)
    except InputError as error:
        raise type(error)(reword(str(error), for_rates)) from None


def _read(
    plans: dict[Kind, list[Plan]],
    rates: Rates | None,
    options: ReadOptions,
    limits: Limits,
    check_dates: bool,
    reporting_asset: str | None,
    for_ledger: bool,
    every_row: bool,
) -> Reading:
    # Going through the files is about half of reading, and each is as slow as it has cells.
    cells = {
        kind: sum(p.table.rows * len(p.table.columns) + 1 for p in plans[kind]) for kind in plans
    }
    weight = {kind: count / sum(cells.values()) / 2 for kind, count in cells.items()}
    with portion(weight["edges"]):
        edges = read_edges(plans["edges"], options, limits, check_dates)
    nodes = label_rows = conversion = None
    for plan in plans.get("nodes", ()):
        with naming_damage(plan.table.name), portion(weight["nodes"]):
            nodes = read_nodes(plan, edges, limits)
    if "labels" in plans:
        with naming_damage(plans["labels"][0].table.name), portion(weight["labels"]):
            label_rows = read_labels(plans["labels"], edges, nodes, limits, check_dates)
    parts = Parts(edges, nodes, label_rows, rates)

    notes = list(edges.notes)
    with naming_damage(edges.files.name), portion(0.3):
        numbering = _numbering(parts)
        unit = _one_unit(parts.times)
        zone = options.timezone if unit == "seconds" else "UTC"
        graph = replace(_graph(edges, nodes, numbering), time_unit=unit, timezone=zone)
        if not every_row:
            _check_features_are_of(graph, nodes)
            graph = count_once(graph, edges, notes, for_ledger)
    if rates:
        graph, conversion = convert(graph, rates, reporting_asset, options.max_rate_age)
    else:
        graph = replace(graph, chosen_asset=_chosen_asset(graph, edges, options))
    merged = graph if for_ledger else by_owner(graph)
    if not for_ledger:
        check_has_owners(merged, options)
    known = None
    if label_rows:
        known = _labels(label_rows, parts, numbering, graph, merged, options, notes)
    report = describe(graph, merged, known, parts, conversion, notes, options)
    set_aside = [rows.set_aside_rows() for files in parts.files.values() for rows in files.files]
    given = _as_given(edges, nodes, options) if every_row else AsGiven()
    return Reading(merged, known, report, pa.concat_tables(set_aside), as_given=given)


def _as_given(edges: Edges, nodes: Nodes | None, options: ReadOptions) -> AsGiven:
    return AsGiven(
        file_rows=[len(rows) for rows in edges.files.files],
        sides=edges.sides,
        listed=number_ids([nodes.ids]).ids if nodes else None,
        has_banks=any(rows.plan.has_banks for rows in edges.files.files),
        has_stated_end=options.valid_until is not None,
    )


def _labels(
    found: LabelRows,
    parts: Parts,
    numbering: Numbering,
    graph: Graph,
    merged: Graph,
    options: ReadOptions,
    notes: list[str],
) -> Labels:
    """Of `merged`, which is `graph` itself where no accounts were merged."""
    if merged is graph or parts.nodes is None:
        labels = labels_of(found, numbering, graph, parts.edges, options, notes)
    else:
        node = owner_nodes(graph.ids, graph.owner)[1]
        if len(found.ids) == 1:
            labels = labels_by_id(found, numbering, node, merged, parts.nodes.rows.plan)
        else:
            labels = labels_of(found, numbering, graph, parts.edges, options, notes)
        labels = merge_labels(labels, node, merged, notes)
    if options.unlabelled_licit:
        # Nobody has looked into an outside party, so its having no label says nothing.
        labels.value[(labels.value == UNLABELLED) & ~merged.is_outside] = LICIT
    return labels


def _numbering(parts: Parts) -> Numbering:
    """Of any nodes' ids, then the sources, targets and lone ids, then any labels' accounts."""
    edges, first = parts.edges, int(parts.nodes is not None)
    columns = [parts.nodes.ids] if parts.nodes else []
    columns += [edges.source, edges.target, edges.lone]
    if parts.labels and not (parts.nodes and names_owners(parts.labels, parts.nodes.rows.plan)):
        columns += parts.labels.ids
    numbering = number_ids(columns)
    if edges.sides is not None:
        numbering = match_ibans(numbering)
    if any(rows.plan.has_banks for rows in edges.files.files):
        numbering = match_accounts(
            numbering,
            columns,
            slice(first, first + 2),
            sorted(
                {
                    role
                    for rows in edges.files.files
                    for role in rows.plan.roles
                    if role.endswith("_bank")
                }
            ),
        )
    return numbering


def _one_unit(times: dict[Kind, Times]) -> TimeUnit | None:
    dated = [each.place for each in times.values() if each.unit == "seconds"]
    bare = [kind for kind, each in times.items() if each.unit != "seconds"]
    if dated and bare:
        numbers = times[bare[0]].place
        raise InputError(
            f"Column {quoted(dated[0].column)} of {dated[0].file} holds dates, and column "
            f"{quoted(numbers.column)} of {numbers.file} holds plain numbers, which cannot be "
            f"compared. Say what the numbers are with {option('time_format')}, or leave them out "
            f"with {column_option(f'{bare[0]}.time', '')}."
        )
    return next((each.unit for each in times.values() if each.unit), None)


def _graph(edges: Edges, nodes: Nodes | None, numbering: Numbering) -> Graph:
    own = numbering.positions[: 4 if nodes else 3]
    source, target, _ = own[-3:]
    count = 1 + max(int(positions.max(initial=-1)) for positions in own)
    amounts, time = edges.amounts, edges.times.values if edges.times else None
    if edges.turned is not None:
        source, target = np.where(edges.turned, [target, source], [source, target])
    graph = Graph(numbering.ids[:count], source, target, time=time, details=edges.details)
    if amounts and not np.isnan(amounts.values).all():
        graph = replace(
            graph, amount=amounts.values, assets=amounts.assets, edge_asset=amounts.asset
        )
    return graph if nodes is None else _with_node_columns(graph, nodes, own[0])


def _chosen_asset(graph: Graph, edges: Edges, options: ReadOptions) -> str | None:
    if not options.asset or not edges.amounts:
        return None
    if (found := find_asset(options.asset, edges.amounts.assets)) is None:
        raise InputError(
            f"{edges.files.name} holds amounts in {listed(list(edges.amounts.assets))}, and "
            f"none in {quoted(options.asset)}, which {option('asset')} names. To convert them, "
            f"give {option('rates')}."
        )
    return found if graph.assets else None


def _with_node_columns(graph: Graph, nodes: Nodes, positions: Array) -> Graph:
    """The nodes file's ids come first in the graph, so its rows need only be padded."""
    repeated = positions != np.arange(len(positions))
    if repeated.any():
        if nodes.owners is not None:
            refuse_joint_accounts(nodes.ids, positions, nodes.owners)
        first = nodes.ids.line(int(positions[repeated.argmax()]))
        cause = f"is a duplicate node id: it is also on {nodes.ids.place.unit} {first}."
        nodes.ids.refuse_any(repeated, cause)
    extra = graph.node_count - len(positions)
    if nodes.owners is not None:
        graph = replace(graph, owner=pa.concat_arrays([nodes.owners, pa.nulls(extra, pa.string())]))
    if nodes.times is not None:
        graph = replace(graph, node_time=np.append(nodes.times.values, np.full(extra, np.nan)))
    if nodes.matrix is not None:
        nodes.matrix.resize(graph.node_count)
        names = tuple(name for name, _ in nodes.features)
        graph = replace(graph, features=nodes.matrix.values, feature_names=names)
    if nodes.attributes:
        padded = {
            nodes.rows.plan.table.place(position).column: pa.chunked_array(
                [*column.chunks, pa.nulls(extra, pa.string())]
            )
            for position, column in nodes.attributes.items()
        }
        graph = replace(graph, attributes=pa.table(padded))
    return graph


def _check_features_are_of(graph: Graph, nodes: Nodes | None) -> None:
    if nodes and nodes.features and min(graph.source.min(), graph.target.min()) >= len(nodes.ids):
        raise InputError(
            f"No id in {nodes.ids.place.file} is on any edge, so its features describe another "
            f"graph. The edges have ids such as {listed(graph.ids[-3:].to_pylist())}."
        )

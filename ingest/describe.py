"""Builds the report on a reading: counts, roles, first rows, and what a user should know."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.ingest.columns.plan import bare_role
from sinktrace.ingest.columns.rows import Rows
from sinktrace.ingest.labels import LABEL_NAMES, NO_NODE, NO_TRANSFER, LabelRows
from sinktrace.ingest.nodes import Nodes
from sinktrace.ingest.notes import Parts, notes_on
from sinktrace.ingest.options import ReadOptions
from sinktrace.ingest.rates import Rates
from sinktrace.ingest.repeats.identity import count_parallel, count_repeats
from sinktrace.ingest.report import (
    MOST_ASSETS,
    READER_VERSION,
    AssetReport,
    ColumnReport,
    ConversionReport,
    FileReport,
    LabelReport,
    OwnerReport,
    ReadReport,
)
from sinktrace.ingest.values.times import spell_time
from sinktrace.models.graph import (
    ILLICIT,
    LICIT,
    NO_ASSET,
    UNLABELLED,
    Array,
    Graph,
    Labels,
    TimeUnit,
    count_unknown,
)

FIRST_ROWS, FIRST_FEATURES = 5, 4
_MINOR = ("detail", "transaction")
Shown: TypeAlias = dict[str, list[str | float | None]]


def describe(
    graph: Graph,
    merged: Graph,
    labels: Labels | None,
    parts: Parts,
    conversion: ConversionReport | None,
    notes: list[str],
    options: ReadOptions,
) -> ReadReport:
    """`graph` is of accounts, as the files are. `merged` is the one that the reading gives."""
    files = _files(graph, parts)
    parallel = count_parallel(merged)
    single_asset = graph.amount is not None and graph.edge_asset is None
    report = ReadReport(
        reader_version=READER_VERSION,
        nodes=merged.node_count,
        owners=count_owners(graph),
        edges=graph.edge_count,
        set_aside=sum(sum(file.set_aside.values()) for file in files),
        total_amount=_total(graph.amount) if single_asset else None,
        assets=_assets(graph),
        conversion=conversion,
        unknown_amounts=_unknown_amounts(graph) if parts.edges.amounts else 0,
        parallel_edges=parallel,
        self_transfers=int(np.count_nonzero(merged.source == merged.target)),
        repeated_rows=parallel and count_repeats(graph),
        time_unit=graph.time_unit,
        features=list(graph.feature_names),
        missing_feature_values=count_unknown(graph.features),
        labels=labels and parts.labels and _label_counts(labels, parts.labels),
        files=files,
    )
    if times := [values for values in (graph.time, graph.node_time) if values is not None]:
        report.first_time = spell_time(min(map(np.nanmin, times)), graph.time_unit)
        report.last_time = spell_time(max(map(np.nanmax, times)), graph.time_unit)
    report.notes = notes_on(report, graph, parts, options) + notes
    return report


def count_owners(graph: Graph) -> OwnerReport | None:
    """Of a graph whose accounts are still apart."""
    if (owner := graph.owner) is None:
        return None
    return OwnerReport(
        owners=pc.count_distinct(owner).as_py(),
        accounts=len(owner) - owner.null_count,
        outside_parties=owner.null_count,
    )


def _files(graph: Graph, parts: Parts) -> list[FileReport]:
    def tops(files: list[Rows]) -> list[tuple[Rows, slice]]:
        starts = np.cumsum([0, *map(len, files)]).tolist()
        return [
            (rows, slice(at, at + min(FIRST_ROWS, len(rows))))
            for rows, at in zip(files, starts, strict=False)
        ]

    files = [_file(rows, _first_edges(graph, top)) for rows, top in tops(parts.edges.files.files)]
    if nodes := parts.nodes:
        roles = {at: "feature" for _, at in nodes.features}
        roles |= dict.fromkeys(nodes.attributes, "attribute")
        files.append(_file(nodes.rows, _first_nodes(graph, nodes), roles))
    if found := parts.labels:
        ids = [column.text() for column in found.ids]
        files += [
            _file(rows, _first_labels(found, ids, top)) for rows, top in tops(found.files.files)
        ]
    if rates := parts.rates:
        files.append(_file(rates.rows, _first_rates(rates)))
    return files


def _file(rows: Rows, shown: Shown, other_roles: dict[int, str] | None = None) -> FileReport:
    plan = rows.plan
    roles = dict.fromkeys(plan.failed, "status") | (other_roles or {})
    # A column in two roles is shown in the one that makes an edge.
    for role, position in sorted(plan.roles.items(), key=lambda pair: bare_role(pair[0]) in _MINOR):
        roles.setdefault(position, bare_role(role).replace("_", " "))
    return FileReport(
        kind=plan.layout.kind,
        name=plan.table.name,
        format=plan.table.format,
        layout=plan.layout.name,
        rows=rows.count,
        set_aside=dict(rows.reasons),
        columns=[
            ColumnReport(name=name, role=roles.get(position, "unused"))
            for position, name in enumerate(plan.table.columns)
        ],
        first_rows=[
            dict(zip(shown, row, strict=True)) for row in zip(*shown.values(), strict=False)
        ],
    )


def _numbers(values: Array) -> list[str | float | None]:
    # Through str, a float32 shows its own few digits and not a float64's many.
    return [None if np.isnan(value) else float(str(value)) for value in values[:FIRST_ROWS]]


def _spelled(values: Array, unit: TimeUnit | None) -> Shown:
    return {"time": [None if np.isnan(at) else spell_time(at, unit) for at in values]}


def _first_edges(graph: Graph, top: slice) -> Shown:
    shown: Shown = {
        "source": graph.ids.take(graph.source[top]).to_pylist(),
        "target": graph.ids.take(graph.target[top]).to_pylist(),
    }
    if graph.amount is not None:
        shown["amount"] = _numbers(graph.amount[top])
    if graph.assets:
        which = [0] * FIRST_ROWS if graph.edge_asset is None else graph.edge_asset[top]
        shown["asset"] = [None if at == NO_ASSET else graph.assets[at] for at in which]
    if graph.time is not None:
        shown |= _spelled(graph.time[top], graph.time_unit)
    for name in ("original_amount", "original_asset", "reference"):
        if graph.details is not None and name in graph.details.column_names:
            shown[name] = graph.details[name][top].to_pylist()
    return shown


def _first_nodes(graph: Graph, nodes: Nodes) -> Shown:
    shown: Shown = {"id": graph.ids[: min(FIRST_ROWS, len(nodes.ids))].to_pylist()}
    if nodes.owners is not None:
        shown["owner"] = nodes.owners[:FIRST_ROWS].to_pylist()
    if nodes.times:
        shown |= _spelled(nodes.times.values[:FIRST_ROWS], graph.time_unit)
    if graph.features is not None:
        for at, name in enumerate(graph.feature_names[:FIRST_FEATURES]):
            shown.setdefault(name, _numbers(graph.features[:, at]))
    return shown


def _first_labels(found: LabelRows, ids: list[pa.ChunkedArray], top: slice) -> Shown:
    roles = ("id",) if len(ids) == 1 else found.files.plan.ends
    shown: Shown = {role: text[top].to_pylist() for role, text in zip(roles, ids, strict=False)}
    if found.references is not None and not found.ids:
        shown["reference"] = found.references[top].to_pylist()
    shown["label"] = [LABEL_NAMES[value] for value in found.values[top]]
    return shown | (_spelled(found.times.values[top], found.times.unit) if found.times else {})


def _first_rates(rates: Rates) -> Shown:
    top = rates.table[:FIRST_ROWS]
    times = _spelled(top["time"].to_numpy(), rates.times.unit)
    return {"asset": top["asset"].to_pylist(), **times, "rate": top["rate"].to_pylist()}


def _total(amounts: Array | None) -> float:
    return 0.0 if amounts is None else float(f"{np.nansum(amounts):.15g}")


def _assets(graph: Graph) -> list[AssetReport]:
    if graph.edge_asset is None or graph.amount is None:
        return [
            AssetReport(asset=asset, edges=graph.edge_count, total_amount=_total(graph.amount))
            for asset in graph.assets
        ]
    counts = np.bincount(graph.edge_asset + 1, minlength=len(graph.assets) + 1)[1:]
    return [
        AssetReport(
            asset=graph.assets[at],
            edges=int(counts[at]),
            total_amount=_total(graph.amount[graph.edge_asset == at]),
        )
        for at in np.argsort(-counts, kind="stable")[:MOST_ASSETS]
    ]


def _unknown_amounts(graph: Graph) -> int:
    unknown = np.isnan(graph.edge_amounts)
    if graph.edge_asset is not None and graph.chosen_asset:
        unknown |= graph.edge_asset != graph.assets.index(graph.chosen_asset)
    return int(unknown.sum())


def _label_counts(labels: Labels, found: LabelRows) -> LabelReport:
    illicit, licit, unlabelled = (
        int(np.count_nonzero(labels.value == value)) for value in (ILLICIT, LICIT, UNLABELLED)
    )
    unmatched = found.files.reasons[NO_NODE] + found.files.reasons[NO_TRANSFER]
    return LabelReport(illicit=illicit, licit=licit, unlabelled=unlabelled, unmatched=unmatched)

"""Reads the files of transfers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.ingest.cells import Column, flags, listed, text_of
from sinktrace.ingest.columns.files import FileSet, alike_files, disagreement
from sinktrace.ingest.columns.plan import Plan, several
from sinktrace.ingest.columns.rows import Rows, is_empty
from sinktrace.ingest.columns.screening import load_transfers
from sinktrace.ingest.columns.spends import with_a_row_per_input
from sinktrace.ingest.formats.opening import naming_damage
from sinktrace.ingest.formats.table import keep_within
from sinktrace.ingest.options import MOST_DETAILS, Limits, ReadOptions
from sinktrace.ingest.values.accounts import end_columns
from sinktrace.ingest.values.amounts import Amounts, Money, number_reader, read_money
from sinktrace.ingest.values.details import details_table, read_details
from sinktrace.ingest.values.ids import id_column
from sinktrace.ingest.values.numerals import read_numbers
from sinktrace.ingest.values.statements import CREDIT, NO_SIDE
from sinktrace.ingest.values.time_columns import refuse_unused_clock, times_of
from sinktrace.ingest.values.times import Times
from sinktrace.ingest.values.valid_period import OUTSIDE, outside_period, refuse_stray_dates
from sinktrace.models.errors import InputError
from sinktrace.models.graph import NO_ASSET, Array
from sinktrace.models.mentions import option


@dataclass(frozen=True)
class Edges:
    """The usable rows of all the files, in their order.

    lone    the transactions that spend nothing: each is a node, and no edge
    turned  the rows that run from `target` to `source`
    sides   for a row of a statement DEBIT or CREDIT, and for any other NO_SIDE
    """

    files: FileSet
    source: Column
    target: Column
    lone: Column
    amounts: Amounts | None
    times: Times | None
    turned: Array | None
    sides: Array | None
    details: pa.Table | None
    notes: list[str]


@dataclass(frozen=True)
class _SetRead:
    files: FileSet
    source: Column
    target: Column
    money: Money
    times: Times | None
    details: dict[str | None, pa.ChunkedArray]


def read_edges(plans: list[Plan], options: ReadOptions, limits: Limits, check_dates: bool) -> Edges:
    loaded, count = [], 0
    spread = [with_a_row_per_input(plan) if "inputs" in plan.roles else plan for plan in plans]
    for rows in load_transfers(spread, limits):
        rows.drop_total(partial(_last_row_adds_up, rows))
        loaded.append(rows)
        count += rows.count
        keep_within(limits, "rows", count, FileSet(loaded).name)
    sets, lone, parts = alike_files(loaded), [Column([], plans[0].table.place(0))], []
    for files in sets:
        with naming_damage(files.name):
            if len(files) and (options.valid_from or options.valid_until):
                times = files.read(partial(times_of, placeholders=True))
                files.drop(outside_period(times, options, files.name), OUTSIDE)
            lone += [_take_lone(rows) for rows in files.files if "inputs" in files.plan.roles]
            if len(files):
                parts.append(_read_set(files))
        files.release()
    # Arrow would keep the memory of the amounts' and times' text while the ids are numbered.
    pa.default_memory_pool().release_unused()
    everything = FileSet([rows for files in sets for rows in files.files])
    if not len(everything):
        raise _empty(everything)
    edges = _joined(everything, [part for part in parts if len(part.source)], Column.joined(lone))
    if edges.times and check_dates:
        refuse_stray_dates(edges.times, edges.source, options)
    return edges


def _take_lone(rows: Rows) -> Column:
    ids, spends = (
        id_column(FileSet([rows]), "target"),
        [~is_empty(part.values) for part in rows["source"]],
    )
    rows.keep(np.concatenate([np.empty(0, bool), *spends]))
    return Column([part.where(~mask) for part, mask in zip(ids, spends, strict=True)], ids.place)


def _read_set(files: FileSet) -> _SetRead:
    plan = files.plan
    for role in ("source", "target", "asset"):
        if any(not files[role].text().equals(files[twin].text()) for twin in plan.alike(role)[1:]):
            raise several(plan, role)
    money = files.read(read_money)
    if money.sides is not None and (money.sides == NO_SIDE).any():
        files.drop(money.sides == NO_SIDE, "neither a debit nor a credit")
        money = replace(read_money(files), notes=money.notes)
    source, target = end_columns(files)
    if plan.options.header and not plan.table.typed and {"source", "target"} <= plan.named:
        _check_header_is_no_transfer(plan, source, target)
    if times := files.read(times_of):
        refuse_unused_clock(files, times)
    return _SetRead(files, source, target, money, times, read_details(files))


def _empty(files: FileSet) -> InputError:
    reasons = "; ".join(f"{why}: {count:,}" for why, count in files.reasons.items())
    cause = f"every row was set aside ({reasons})" if reasons else "it has no rows"
    return InputError(f"{files.name} gives an empty graph: {cause}.")


def _joined(files: FileSet, parts: list[_SetRead], lone: Column) -> Edges:
    def whole(arrays: list[Array | None], fill: Array) -> Array | None:
        if len(arrays) == 1 or all(each is None for each in arrays):
            return arrays[0]
        pairs = zip(arrays, parts, strict=True)
        return np.concatenate(
            [fill.repeat(len(part.source)) if each is None else each for each, part in pairs]
        )

    for part in parts[1:]:
        _check_agree(parts[0], part)
    timed = [part for part in parts if part.times]
    for part in timed[1:]:
        _check_one_unit(timed[0], part)
    times = max(
        (part.times for part in timed if part.times), key=lambda each: bool(each.unit), default=None
    )
    values = whole([part.times.values if part.times else None for part in parts], np.array(np.nan))
    sides = whole([part.money.sides for part in parts], np.array(NO_SIDE, np.int8))
    turned = whole([part.money.turned for part in parts], np.array(False))
    if sides is not None:
        turned = (sides == CREDIT) | (False if turned is None else turned)
    return Edges(
        files,
        Column.joined([part.source for part in parts]),
        Column.joined([part.target for part in parts]),
        lone,
        _joined_amounts([part.money.amounts for part in parts if part.money.amounts]),
        times and replace(times, values=values) if values is not None else None,
        turned,
        sides,
        details_table([(len(part.source), part.details) for part in parts], MOST_DETAILS),
        [f"{part.files.name}: {note}" for part in parts for note in part.money.notes],
    )


def _check_agree(first: _SetRead, second: _SetRead) -> None:
    def has_asset(part: _SetRead) -> bool:
        return bool(part.money.amounts and part.money.amounts.assets)

    facts: dict[str, Callable[[_SetRead], bool]] = {
        "has amounts": lambda part: part.money.amounts is not None,
        "has times": lambda part: "time" in part.files.plan.roles,
        "names its amounts' asset": has_asset,
    }
    for fact, holds in facts.items():
        if holds(first) != holds(second):
            having, lacking = (first, second) if holds(first) else (second, first)
            table = lacking.files.plan.table
            remedy = f"Its columns are {listed(table.columns)}."
            if holds is has_asset:
                remedy = f"Name it with {option('file_options', {f'{table.name}.asset': 'CODE'})}."
            cause = f"the first {fact}, and the second does not. {remedy}"
            raise disagreement(having.files.plan, lacking.files.plan, cause)


def _check_one_unit(first: _SetRead, second: _SetRead) -> None:
    dated = [part.times is not None and part.times.unit == "seconds" for part in (first, second)]
    if dated[0] != dated[1]:
        first, second = (first, second) if dated[0] else (second, first)
        cause = "the first has dates, and the second has plain numbers as its times."
        raise disagreement(first.files.plan, second.files.plan, cause)


def _joined_amounts(parts: list[Amounts]) -> Amounts | None:
    if len(parts) < 2:
        return next(iter(parts), None)
    assets = tuple(sorted({asset for part in parts for asset in part.assets}))
    values = np.concatenate([part.values for part in parts])
    if len(assets) < 2:
        return Amounts(values, assets, None)
    position, asset = {code: at for at, code in enumerate(assets)}, []
    for part in parts:
        # NO_ASSET is -1, and so picks the last.
        moved = np.array([*map(position.get, part.assets), NO_ASSET], np.int32)
        asset.append(
            moved[:1].repeat(len(part.values)) if part.asset is None else moved[part.asset]
        )
    return Amounts(values, assets, np.concatenate(asset))


def _check_header_is_no_transfer(plan: Plan, source: Column, target: Column) -> None:
    names = pa.array([plan.header("source"), plan.header("target")])
    for part in [*source, *target]:
        part.refuse_any(
            flags(pc.is_in(part.values, names)),
            "is also in the row that was taken for the header. If the file has no header row, "
            f"give {option('header', False)}.",
        )


def _last_row_adds_up(rows: Rows) -> bool:
    """Total is also a company's name, so a row that looks like a transfer must hold the sum."""
    plan, last = rows.plan, len(rows) - 1

    def last_cell(role: str) -> str:
        return str(text_of(rows[role].cell(last).values)[0])

    if "time" in plan.roles and not any(map(str.isdigit, last_cell("time"))):
        return True
    if not plan.amount_roles:
        return last > 0 and last_cell(plan.ends[1]).isdigit()
    try:
        values = read_numbers(rows[plan.amount_roles[0]].parts, number_reader(plan))
    except InputError:
        return False
    return last > 1 and bool(np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-6, atol=0.01))

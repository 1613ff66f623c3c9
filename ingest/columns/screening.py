"""Finds the rows of a file of transfers that moved nothing, or name no party."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.ingest.cells import Cells, flags, matches, text_of
from sinktrace.ingest.columns.calls import call_columns, call_keys, inside_any
from sinktrace.ingest.columns.layouts import NO_TRANSFER
from sinktrace.ingest.columns.plan import STAND_INS, Plan
from sinktrace.ingest.columns.rows import Rows, is_empty
from sinktrace.ingest.columns.statuses import failed_by_layout, failed_by_status
from sinktrace.ingest.formats.opening import naming_damage
from sinktrace.ingest.formats.table import ANY_TEXT, Block
from sinktrace.ingest.options import Limits
from sinktrace.models.graph import Array
from sinktrace.models.progress import tracked

FAILED = "the transfer failed"
_BALANCE = r"(?i)^((opening|closing|starting|ending) balance|balance (brought|carried) forward)$"
PARENT_FAILED = "inside a call that failed"


def load_transfers(plans: list[Plan], limits: Limits) -> Iterator[Rows]:
    """A call's failed parent may be in a later row, or another file, so those are found first."""
    failed_calls = pa.concat_arrays([pa.array([], pa.string()), *chain(*map(_failed_calls, plans))])
    for plan in tracked(plans):
        rows, shown = (
            Rows(plan, limits),
            dict.fromkeys(plan.only_shown() - {plan.roles.get("reference", -1)}, ANY_TEXT),
        )
        wanted = dict.fromkeys([*plan.roles.values(), *plan.failed]) | shown
        with naming_damage(plan.table.name):
            rows.load(wanted, partial(_unusable, plan, failed_calls))
        yield rows


def _cells(plan: Plan, block: Block, position: int) -> Cells:
    return Cells(block.columns[position], block.lines, plan.table.place(position))


def _is_trace(plan: Plan) -> bool:
    return "call" in plan.roles and bool(plan.alike("transaction"))


def _failed_calls(plan: Plan) -> Iterator[pa.Array]:
    errors = {at: pattern for at, pattern in plan.failed.items() if pattern != NO_TRANSFER}
    statuses = [plan.roles[role] for role in plan.alike("status")]
    if not _is_trace(plan):
        return
    with naming_damage(plan.table.name):
        for block in plan.table.blocks(dict.fromkeys([*errors, *statuses, *call_columns(plan)])):
            failed = [
                failed_by_layout(_cells(plan, block, at), each) for at, each in errors.items()
            ]
            failed += _failed_statuses(plan, block, np.ones(len(block.lines), bool))
            if np.any(failed):
                yield call_keys(plan, block).filter(np.any(failed, axis=0)).drop_null()


def _failed_statuses(plan: Plan, block: Block, judged: Array) -> Iterator[Array]:
    for role in plan.alike("status"):
        status = _cells(plan, block, plan.roles[role])
        judged = judged & ~flags(pc.equal(text_of(status.values), status.place.column))
        failed = np.zeros(len(judged), bool)
        failed[judged] = failed_by_status(status.where(judged), plan.options)
        judged = judged & ~failed
        yield failed


def _unusable(plan: Plan, failed_calls: pa.Array, block: Block) -> Iterator[tuple[str, Array]]:
    def lacks(role: str) -> Array:
        if role == "account" and plan.options.account:
            return np.zeros(len(block.lines), bool)
        roles = (role, *plan.alike(STAND_INS.get(role, "")))
        empty: Array = np.all([is_empty(block.columns[plan.roles[each]]) for each in roles], axis=0)
        return empty

    for position, pattern in plan.failed.items():
        yield FAILED, failed_by_layout(_cells(plan, block, position), pattern)
    if len(failed_calls) and _is_trace(plan):
        yield PARENT_FAILED, inside_any(call_keys(plan, block), failed_calls)
    first, second = plan.ends
    if "inputs" in plan.roles:
        no_first, reason = ~flags(block.columns[plan.roles["inputs"]]), "not a transaction"
    else:
        no_first, reason = lacks(first), f"no {first}"
    no_second = lacks(second)
    yield f"no {first} or {second}", no_first & no_second
    yield reason, no_first
    yield f"no {second}", no_second
    if plan.is_statement:
        for role in ("counterparty", *plan.alike("counterparty_name")):
            yield "a balance", matches(text_of(block.columns[plan.roles[role]]), _BALANCE)
    for failed in _failed_statuses(plan, block, ~no_first & ~no_second):
        yield FAILED, failed

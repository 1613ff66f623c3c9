"""Storing a batch's queue as alerts, out of sight, and showing it as the batch becomes done."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from datetime import datetime
from functools import partial
from itertools import islice, pairwise

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sinktrace.app.alerts import pending, top_ups
from sinktrace.app.alerts.citing.citer import Citer
from sinktrace.app.alerts.opening import Node, Nominees, flag_nodes, nominate
from sinktrace.app.alerts.tables import Change, Flag, Origin, PendingBatch, lock_alerts
from sinktrace.app.alerts.withdrawal import withdraw_flags
from sinktrace.app.batches.events import BatchDone, BatchScored
from sinktrace.app.batches.files.graph import StoredGraph
from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.files.row_files import ROWS_PER_GROUP
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.kit.steps import FIRST_ROWS, WriteStep, write_in_steps
from sinktrace.models.scoring.ranking import ScoreSummary


def stage_queue(session: Session, scored: BatchScored) -> None:
    """Store the queue's alerts and its top-ups, which stay out of sight until the batch is done."""
    context, batch, moment = scored.context, scored.batch, now()
    with context.database.read() as reading:
        tried_before = reading.get(PendingBatch, batch.id) is not None
    # That attempt may have ranked the nodes otherwise, on another device.
    if tried_before:
        with context.database.write() as writing:
            _lock_running(writing, batch)
            pending.begin(writing, batch.id, Change.WITHDRAW)
        pending.finish(context, batch.id)
    size, cut_off = scored.summary.queue_size, top_ups.cut_off_of(context, batch, scored.summary)
    left, citer = list(range(1, size + 1)), Citer(context, batch, scored.summary, scored.report)
    while left:
        _stage_in_steps(citer, left, Origin.QUEUE, cut_off, moment)
        with context.database.read() as reading:
            left = _unflagged(reading, batch.id, size)
    if cut_off is not None:
        with context.database.read() as reading:
            chosen = top_ups.choose(context, reading, batch.id, scored.summary, cut_off)
        if chosen:
            _stage_in_steps(citer, chosen, Origin.TOP_UP, cut_off, moment)


def show_queue(session: Session, done: BatchDone) -> None:
    """Bring the staged queue into sight, all at once."""
    context, batch_id = done.context, done.batch.id
    summary = ScoreSummary.model_validate(done.batch.summary)
    cut_off = top_ups.cut_off_of(context, done.batch, summary)
    lock_alerts(session)

    def stage(ranks: list[int], origin: Origin) -> None:
        if ranks:
            nodes = StoredGraph(context, batch_id).nodes(ranks)
            cited = Citer.of_done(context, done.batch).cite(ranks)
            nominees = nominate(context, batch_id, nodes, origin, cut_off, cited)
            _stage(context, session, nominees, now())

    # A decision or another batch may have removed some staged flags since. Stage those again.
    stage(_unflagged(session, batch_id, summary.queue_size), Origin.QUEUE)
    if cut_off is not None:
        top_ups.note_clearances(session, batch_id)
        if not top_ups.are_right(session, batch_id):
            chosen = top_ups.choose(context, session, batch_id, summary, cut_off)
            flagged = select(Flag.rank).filter_by(batch_id=batch_id, origin=Origin.TOP_UP)
            staged = set(session.scalars(flagged))
            withdraw_flags(session, batch_id, sorted(staged.difference(chosen)))
            stage([rank for rank in chosen if rank not in staged], Origin.TOP_UP)
    pending.begin(session, batch_id, Change.LEAD)
    pending.advance(session, batch_id, FIRST_ROWS)


def _stage_in_steps(
    citer: Citer,
    ranks: Sequence[int],
    origin: Origin,
    cut_off: float | None,
    moment: datetime,
) -> None:
    context, batch, left = citer.context, citer.batch, len(ranks)

    def store(nominees: Nominees, session: Session) -> bool:
        _lock_running(session, batch)
        pending.begin(session, batch.id, Change.STAGE)
        _stage(context, session, nominees, moment)
        return left > 0

    def prepare(rows: int) -> WriteStep:
        nonlocal left
        some, left = list(islice(read, rows)), left - rows
        nodes, cited = [node for node, _ in some], {node["rank"]: own for node, own in some}
        return partial(store, nominate(context, batch.id, nodes, origin, cut_off, cited))

    with ThreadPoolExecutor(1) as other_core:
        read = _read(citer, ranks, other_core)
        write_in_steps(context.database, prepare)


def _read(citer: Citer, ranks: Sequence[int], other_core: Executor) -> Iterator[tuple[Node, str]]:
    """Each node with what it cites, which the other core works out a block ahead."""
    # Fewer rows than a group would take as long to read.
    blocks = [ranks[at : at + ROWS_PER_GROUP] for at in range(0, len(ranks), ROWS_PER_GROUP)]
    graph, citing = (
        StoredGraph(citer.context, citer.batch.id),
        other_core.submit(citer.cite, blocks[0]),
    )
    for block, following in pairwise([*blocks, []]):
        nodes, cited = graph.nodes(block), citing.result()
        citing = other_core.submit(citer.cite, following)
        yield from ((node, cited[node["rank"]]) for node in nodes)


def _lock_running(session: Session, mine: Batch) -> None:
    running = select(Batch.id).filter_by(id=mine.id, worker=mine.worker, status=Status.RUNNING)
    if session.scalar(running.with_for_update()) is None:
        raise ConflictError("The batch has been cancelled, deleted or given to another worker.")
    lock_alerts(session)


def _unflagged(session: Session, batch_id: str, size: int) -> list[int]:
    flagged = select(Flag.rank).where(Flag.batch_id == batch_id, Flag.rank <= size)
    if session.scalar(flagged.with_only_columns(func.count(Flag.rank))) == size:
        return []
    return sorted(set(range(1, size + 1)).difference(session.scalars(flagged)))


def _stage(context: Context, session: Session, nominees: Nominees, moment: datetime) -> None:
    pending.make_way(session, nominees.nodes, for_staging=True)
    flag_nodes(context, session, nominees, moment)

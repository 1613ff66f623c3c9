"""Handing a batch's shards to child jobs, and putting their results together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sinktrace.app.batches.shards.files import SCORE_FILES, ShardFiles
from sinktrace.app.batches.shards.tables import Shard
from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.jobs.tables import Heartbeat, Status
from sinktrace.ingest.reader import Reading
from sinktrace.ingest.report import ReadReport
from sinktrace.models.errors import SinktraceError
from sinktrace.models.progress import tracked
from sinktrace.models.scoring.ranking import Scores, ScoreSummary
from sinktrace.models.scoring.stopwatch import Stopwatch

if TYPE_CHECKING:
    from sinktrace.models.bundle import Bundle
    from sinktrace.models.graph.shards import Shards

MERGING = "merging its shards"


def shards_of(session: Session, batch_id: str) -> Sequence[Shard]:
    return session.scalars(select(Shard).filter_by(batch_id=batch_id).order_by(Shard.number)).all()


def can_merge(shards: Sequence[Shard]) -> bool:
    statuses = {shard.status for shard in shards}
    return statuses == {Status.DONE} or Status.FAILED in statuses


def has_other_workers(context: Context) -> bool:
    with context.database.read() as session:
        return session.execute(select(func.count(Heartbeat.id))).scalar_one() > 1


def hand_out(
    context: Context, batch: Batch, reading: Reading, shards: "Shards", plan: ScoreSummary
) -> list[Shard]:
    """Store all that the child jobs and the merge need, and return the jobs' rows."""
    files = ShardFiles(context, batch.id)
    files.put_text("plan", plan.model_dump_json())
    files.put_text("report", reading.report.model_dump_json())
    files.put_table("set-aside", reading.set_aside)
    files.put_graph("whole", replace(reading.graph, features=None, feature_names=()))
    for number, nodes in enumerate(tracked(shards.nodes)):
        files.put_graph(f"{number}-graph", replace(shards[number], attributes=None))
        files.put_array(f"{number}-nodes", nodes)
        if plan.transfers_scored:
            files.put_array(f"{number}-edges", shards.edges[number])
    return [
        Shard(id=f"{batch.id}-{number}", owner=batch.owner, batch_id=batch.id, number=number)
        for number in range(len(shards))
    ]


def gather(
    context: Context, bundle: "Bundle", shards: Sequence[Shard], watch: Stopwatch
) -> tuple[Reading, Scores]:
    from sinktrace.models.scoring.scores import ShardScores, merge_shards, score_shard

    for shard in shards:
        if shard.status == Status.FAILED:
            raise SinktraceError(f"Shard {shard.number + 1} of {len(shards)} failed. {shard.error}")
    files, numbers = ShardFiles(context, shards[0].batch_id), range(len(shards))
    plan = ScoreSummary.model_validate_json(files.text("plan"))
    for seconds in (plan.seconds, *(shard.seconds or {} for shard in shards)):
        for stage, spent in seconds.items():
            watch.add(stage, spent)
    devices = ", ".join(sorted({str(shard.device) for shard in shards}))

    def scored(number: int) -> ShardScores:
        tables = {field: files.table(f"{number}-{name}") for field, name in SCORE_FILES.items()}
        if "role" not in tables["table"].column_names:  # 0.1.0 scored it, before the upgrade.
            return score_shard(bundle.model, files.graph(f"{number}-graph"), plan, watch)
        transfers = files.array(f"{number}-transfer-scores") if plan.transfers_scored else None
        return ShardScores(**tables, transfer_scores=transfers)

    whole = files.graph("whole")
    scores = merge_shards(
        bundle,
        whole,
        plan.model_copy(update={"device": devices}),
        [files.array(f"{n}-nodes") for n in numbers],
        [files.array(f"{n}-edges") for n in numbers if plan.transfers_scored],
        [scored(n) for n in numbers],
        lambda number: files.graph(f"{number}-graph"),
        watch,
    )
    report = ReadReport.model_validate_json(files.text("report"))
    return Reading(whole, None, report, files.table("set-aside")), scores

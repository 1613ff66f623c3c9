from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response

from sinktrace.app.batches.dependencies import BatchReader, DoneBatch, NodeId
from sinktrace.app.batches.files.ranked_list import NodeFilter, RankedList
from sinktrace.app.batches.files.results import SCORES, SET_ASIDE, ResultFiles
from sinktrace.app.batches.files.summaries import summarised
from sinktrace.app.batches.files.top_transfers import node_top_transfers, queue_top_transfers
from sinktrace.app.batches.ledger_place import check_may_read_history, may_read_history
from sinktrace.app.batches.schemas import NodeWithTransfers, QueuePage, RankedPage, ScoredNode
from sinktrace.app.kit.audit.log import record
from sinktrace.app.web.dependencies import AppContext, Shown
from sinktrace.app.web.downloads import (
    Bom,
    attachment,
    csv_blocks,
    file_responses,
    finished_file,
    parquet_blocks,
)
from sinktrace.app.web.paging import Page, Paging
from sinktrace.app.web.problems import problems
from sinktrace.ingest.report import ReadReport
from sinktrace.models.scoring.ranking import ScoreSummary

router = APIRouter(
    prefix="/v1/batches/{batch_id}", tags=["Results"], responses=problems(401, 403, 404, 409)
)


@dataclass(frozen=True)
class _Exporter:
    context: AppContext
    caller: BatchReader
    batch: DoneBatch
    bom: Bom = False

    @property
    def results(self) -> ResultFiles:
        return ResultFiles(self.context, self.batch.id)

    @property
    def with_evidence(self) -> bool:
        """Or posting one transfer of an account would show a submitter that account's past."""
        return may_read_history(self.caller, self.batch)

    def whole_file(self, name: str, format: str) -> Response:
        """These can be too large to write out first. A late failure breaks the connection."""
        as_csv = csv_blocks(self.results.pieces(name), self.bom)
        blocks = as_csv if format == "csv" else self.results.parquet(name)
        # Reading the first block now makes a missing file an error.
        begun = chain([next(blocks)], blocks)
        return self._noted(attachment(f"{name}-{self.batch.id}", format, begun), name, format)

    def eligible_scores(self, format: str) -> Response:
        count = ScoreSummary.model_validate(self.batch.summary).eligible_count
        table, name = self.results.rows(SCORES).table_of(range(count)), "eligible-scores"
        blocks = csv_blocks(iter([table]), self.bom) if format == "csv" else parquet_blocks(table)
        file = self._noted(attachment(f"{name}-{self.batch.id}", format, blocks), name, format)
        file.headers["Sinktrace-Thinned"] = "true"
        return file

    def list_file(self, name: str, nodes: RankedList, format: Literal["csv", "xlsx"]) -> Response:
        called, scratch = f"{name}-{self.batch.id}", self.context.scratch
        file = finished_file(scratch, called, format, nodes.tables(), len(nodes), self.bom)
        return self._noted(file, name, format)

    def _noted(self, file: Response, name: str, format: str) -> Response:
        summary = ScoreSummary.model_validate(self.batch.summary)
        with self.context.database.write() as session:
            details = {"file": name, "format": format}
            record(session, self.caller.name, "batch.export", self.batch.id, details)
        file.headers["Sinktrace-Overflow"] = str(summary.overflow)
        file.headers["Sinktrace-Span-Overridden"] = str(summary.span_overridden).lower()
        file.headers["Sinktrace-Amount-Overridden"] = str(summary.amount_overridden).lower()
        return file


Exporter = Annotated[_Exporter, Depends()]
ListFormat = Annotated[
    Literal["json", "csv", "xlsx"], Query(description="JSON comes in pages, and a file whole.")
]
FileFormat = Annotated[
    Literal["csv", "parquet"],
    Query(description="In CSV, text that a spreadsheet would run gets a leading apostrophe."),
]


@router.get("/queue", response_model=QueuePage, responses=file_responses("csv", "xlsx"))
def get_queue(
    batch: DoneBatch, export: Exporter, shown: Shown, page: Paging, format: ListFormat = "json"
) -> QueuePage | Response:
    """The audit queue, best first, with each node's summary, reasons and top transfers."""
    positions = range(ScoreSummary.model_validate(batch.summary).queue_size)
    nodes = RankedList(export.results, positions, NodeFilter(), export.with_evidence)
    if format != "json":
        return export.list_file("queue", nodes, format)
    shown.part_of("batch", batch.id, "queue")
    rows = nodes.page(page.offset, page.limit)
    tops = queue_top_transfers(export.context, batch, [row["rank"] for row in rows])
    items = [
        NodeWithTransfers(**row, top_transfers=top if export.with_evidence else [])
        for row, top in zip(rows, tops, strict=True)
    ]
    return QueuePage(items=items, **_beside_items(export, len(nodes), page))


@router.get("/overflow", response_model=RankedPage, responses=file_responses("csv", "xlsx"))
def get_overflow(
    batch: DoneBatch,
    export: Exporter,
    shown: Shown,
    page: Paging,
    chosen: Annotated[NodeFilter, Depends()],
    format: ListFormat = "json",
) -> RankedPage | Response:
    """The nodes above the model's risk threshold that the queue had no room for."""
    positions = ScoreSummary.model_validate(batch.summary).overflow_positions
    nodes = RankedList(export.results, positions, chosen, export.with_evidence)
    if format != "json":
        return export.list_file("overflow", nodes, format)
    shown.part_of("batch", batch.id, "overflow", chosen.q)
    items = [ScoredNode.model_validate(row) for row in nodes.page(page.offset, page.limit)]
    return RankedPage(items=items, **_beside_items(export, len(nodes), page))


@router.get("/scores", response_class=Response, responses=file_responses("csv", "parquet"))
def get_scores(export: Exporter, format: FileFormat = "csv") -> Response:
    """Every node, best first, as `sinktrace score` writes them.

    A ledger's thinned batch gives only the nodes that could be queued. The file is then called
    `eligible-scores`, and the header `Sinktrace-Thinned` is `true`.
    """
    check_may_read_history(export.caller, export.batch)
    if export.batch.thinned_at:
        return export.eligible_scores(format)
    return export.whole_file(SCORES, format)


@router.get("/node")
def get_node(
    context: AppContext, caller: BatchReader, shown: Shown, batch: DoneBatch, node_id: NodeId
) -> NodeWithTransfers:
    """One node's summary, rank, score and highest-scoring transfers, in the queue or not."""
    check_may_read_history(caller, batch)
    [node] = summarised(context, batch.id, [ResultFiles(context, batch.id).node(node_id)])
    shown.account(node["id"], node_id)
    return NodeWithTransfers(**node, top_transfers=node_top_transfers(context, batch, node["rank"]))


@router.get("/report")
def get_read_report(batch: DoneBatch, shown: Shown) -> ReadReport:
    """How the input was read, as `sinktrace inspect --json` prints it."""
    shown.first_rows("batch", batch.id)
    return ReadReport.model_validate(batch.read_report)


@router.get("/set-aside", response_class=Response, responses=file_responses("csv", "parquet"))
def get_set_aside_rows(export: Exporter, format: FileFormat = "csv") -> Response:
    """The input rows that were not used, each with its file, line and reason."""
    return export.whole_file(SET_ASIDE, format)


def _beside_items(export: _Exporter, total: int, page: Page) -> dict[str, Any]:
    batch = export.batch
    summary = ScoreSummary.model_validate(batch.summary)
    notes = ReadReport.model_validate(batch.read_report).notes + summary.notes
    if not export.with_evidence:
        notes.append(
            f"The role {export.caller.role} may not read ledgers, so no evidence is given."
        )
    return {
        "total": total,
        "next": page.next_url(total),
        "nodes": summary.nodes,
        "overflow": summary.overflow,
        "bundle_version": batch.bundle_version,
        "span_overridden": summary.span_overridden,
        "amount_overridden": summary.amount_overridden,
        "notes": list(dict.fromkeys(notes)),
    }

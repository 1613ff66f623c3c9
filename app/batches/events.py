"""What batches tell the features above them, and what they ask."""

from dataclasses import dataclass
from math import inf

from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.events import Event, Question
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.ingest.report import ReadReport
from sinktrace.models.scoring.ranking import ScoreSummary


@dataclass(frozen=True)
class BatchScored(Event):
    """Announced by its job, which can still be cancelled, or run again. Its results are stored."""

    context: Context
    batch: Batch
    summary: ScoreSummary
    report: ReadReport


@dataclass(frozen=True)
class BatchDone(Event):
    """It becomes `done` when this transaction commits."""

    context: Context
    jobs: JobQueue
    batch: Batch


@dataclass(frozen=True)
class BatchEnded(Event):
    """It becomes done, failed or cancelled when this transaction commits."""

    batch: Batch


@dataclass(frozen=True)
class BatchToBeDeleted(Event):
    """Announced while its files are still there. The deletion can yet be refused."""

    context: Context
    batch_id: str


@dataclass(frozen=True)
class BatchDeleted(Event):
    """Its row goes when this transaction commits, and its files after that."""

    context: Context
    batch_id: str


@dataclass(frozen=True)
class TimeToCatchUp(Event):
    """Announced so that what is left to do for batches that have ended gets done."""

    context: Context
    seconds: float = inf


@dataclass(frozen=True)
class IsBatchDecided(Question[bool]):
    """Were decisions made on the batch? In a write transaction, the answer holds until it ends."""

    batch_id: str


@dataclass(frozen=True)
class DeletionEffect:
    """The decisions made on a batch, and its alerts by what its deletion would do to them."""

    decisions: int
    removed: int
    falling_back: int
    left_bare: int


@dataclass(frozen=True)
class WhatWouldDeletionDo(Question[DeletionEffect]):
    batch_id: str


@dataclass(frozen=True)
class WhatOccupiesWorkers(Question[str]):
    """A sentence on long work that keeps queued batches waiting."""

    workers: int

    def occupied_by(self, work: str) -> str:
        which = "the only worker" if self.workers == 1 else f"one of the {self.workers} workers"
        return f"{work} occupies {which}. An admin can cancel it, or start another worker."


@dataclass(frozen=True)
class WhichListsScreened(Question[list[str]]):
    """The versions that the batch pins, each as NAME@VERSION."""

    batch_id: str


@dataclass(frozen=True)
class Card:
    """A template, and the value that it sees as `card`."""

    template: str
    value: object


@dataclass(frozen=True)
class CardsForBatchPage(Question[Card]):
    batch_id: str

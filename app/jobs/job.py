"""What a kind of job declares, and what its work is handed."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from sinktrace.app.context import Context
from sinktrace.app.jobs.tables import JobRow
from sinktrace.app.registry.service import bundle_folder

if TYPE_CHECKING:
    from sinktrace.models.bundle import Bundle

Row = TypeVar("Row", bound=JobRow)


class Bench:
    """The scorer process's context, and the bundles that it keeps loaded."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.bundle = functools.lru_cache(maxsize=3)(self._load)

    def _load(self, version: str) -> "Bundle":
        from sinktrace.models.bundle import load_bundle

        with bundle_folder(self.context, version) as folder:
            return load_bundle(folder, self.context.settings.device)


@dataclass(frozen=True)
class Job(Generic[Row]):
    """
    table    each of its rows is one job
    work     runs in the scorer process, which may be killed at any point and may run it twice;
             returns the column values that are set as the row becomes `done`
    discard  removes what `work` stored, for a row that failed, was cancelled or is gone
    """

    table: type[Row]
    work: Callable[[Bench, Row], dict[str, Any]]
    discard: Callable[[Context, str], None] | None = None

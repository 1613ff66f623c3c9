"""What the features above can follow of alerts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sinktrace.app.alerts.tables import Action, Alert, Origin
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.events import Event
from sinktrace.app.kit.roles import Caller


@dataclass(frozen=True)
class AlertsOpened(Event):
    """`ids` and `numbers` are by the ids' keys. The alerts may still be out of sight."""

    context: Context
    batch_id: str | None
    origin: Origin
    ids: Mapping[str, str]
    numbers: Mapping[str, int]
    moment: datetime


@dataclass(frozen=True)
class AlertsDecided(Event):
    """In one step, and all of one case."""

    caller: Caller
    alerts: Sequence[Alert]
    action: Action
    reason: str


@dataclass(frozen=True)
class AlertHandedOver(Event):
    """The rest of its case must go with it."""

    caller: Caller
    alert: Alert
    assignee: str | None


@dataclass(frozen=True)
class AlertsRemoved(Event):
    """`cases` gives the case that each was in, by its number."""

    cases: Mapping[int, int | None]


@dataclass(frozen=True)
class HitsFound(Event):
    """New hits of a screening, on these alerts."""

    screening_id: str
    batch_id: str | None
    alerts: Collection[int]

"""What the features above can follow of cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sinktrace.app.kit.events import Event


@dataclass(frozen=True)
class CasesOpened(Event):
    """They have no alerts yet, and those that they get may be out of sight."""

    numbers: Sequence[int]


@dataclass(frozen=True)
class CasesRemoved(Event):
    """They have no alerts left, and never will."""

    numbers: Sequence[int]


@dataclass(frozen=True)
class AlertsMoved(Event):
    """`moves` gives the case that each left and the one that it joined, by its number."""

    moves: Mapping[int, tuple[int, int]]


@dataclass(frozen=True)
class CaseChanged(Event):
    """An entry was added to its history."""

    number: int
    kind: str
    details: Mapping[str, Any]

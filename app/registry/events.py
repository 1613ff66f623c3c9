from dataclasses import dataclass

from sinktrace.app.kit.events import Event


@dataclass(frozen=True)
class ModelPromoted(Event):
    version: str
    replaces: str | None
    is_rollback: bool

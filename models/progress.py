"""How far a long piece of work has come. The work only notes it, and whoever watches looks it up.

Work is a run of stages. Code inside one gives out portions of it, and needs to know nothing of its
callers: a loop fills the portion that it runs in. Where nobody watches, all this does nothing.
"""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

Item = TypeVar("Item")

_lock = threading.Lock()


@dataclass
class _Portion:
    whole: "_Portion | None" = None
    weight: float = 1.0
    done: float = 0.0

    def add(self, share: float) -> None:
        gain = min(max(share, 0), 1 - self.done)
        self.done += gain
        if self.whole:
            self.whole.add(gain * self.weight)

    def reach(self, share: float) -> None:
        with _lock:
            self.add(share - self.done)


@dataclass(frozen=True)
class Stage:
    name: str
    began: float = field(default_factory=time.monotonic)
    work: _Portion = field(default_factory=_Portion)

    @property
    def share(self) -> float | None:
        """What is done, in whole percent. It never falls, and is None until there is any."""
        return int(self.work.done * 100 + 1e-6) / 100 or None


@dataclass(frozen=True)
class Tracker:
    """The last of `stages` is the present one. `on_stage` hears of each as it begins."""

    on_stage: Callable[[str], None] | None = None
    stages: list[Stage] = field(default_factory=list)

    def enter(self, name: str) -> Stage:
        if not self.stages or self.stages[-1].name != name:
            self.stages.append(Stage(name))
            if self.on_stage:
                self.on_stage(name)
        return self.stages[-1]


_tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)
_portion: ContextVar[_Portion | None] = ContextVar("portion", default=None)


@contextmanager
def tracking(on_stage: Callable[[str], None] | None = None) -> Iterator[Tracker]:
    """Watch the work that is done in this block. Any thread may read the tracker, and a second
    watcher shares the first one's."""
    tracker = _tracker.get() or Tracker(on_stage)
    outer, outer_portion = _tracker.set(tracker), _portion.set(None)
    try:
        yield tracker
    finally:
        _tracker.reset(outer)
        _portion.reset(outer_portion)


def begin_stage(name: str) -> None:
    """The loops and portions that follow say how far it is."""
    if tracker := _tracker.get():
        _portion.set(tracker.enter(name).work)


def report_progress(stage: str, done: float = 0, total: float = 1) -> None:
    """For a stage that counts its own steps. The loops inside them have no say."""
    if tracker := _tracker.get():
        tracker.enter(stage).work.reach(done / total if total else 0)
        _portion.set(None)


@contextmanager
def portion(weight: float) -> Iterator[None]:
    """This block is about that share of the work around it. Several can run side by side."""
    whole = _portion.get()
    own = whole and _Portion(whole, weight)
    outer = _portion.set(own)
    try:
        yield
    finally:
        _portion.reset(outer)
    if own:
        own.reach(1)


def reach(share: float) -> None:
    """That much of the present portion is done."""
    if own := _portion.get():
        own.reach(share)


def tracked(items: Collection[Item]) -> Iterator[Item]:
    """A loop over these fills the present portion, and each round is an equal part of it."""
    whole = _portion.get()
    if whole is None:
        yield from items
        return
    for item in items:
        # Not `portion`: a loop that is left early is closed later, and maybe in another context.
        _portion.set(own := _Portion(whole, 1 / len(items)))
        yield item
        own.reach(1)
    _portion.set(whole)

"""Using all the machine's cores, for work that lets go of the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from threading import Lock
from typing import Any, Generic, TypeVar

import pyarrow as pa

from sinktrace.models.progress import portion

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    """`OMP_NUM_THREADS` lowers it, as it does for PyTorch and XGBoost."""
    count: int = pa.cpu_count()
    return count


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The results in the order of `items`, which are started in that order. Each counts as an
    equal part of the present portion of progress."""
    items = list(items)

    def counted(item: Item) -> Result:
        with portion(1 / len(items)):
            return work(item)

    if min(len(items), core_count()) < 2:
        return list(map(counted, items))
    contexts = [copy_context() for _ in items]
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(lambda context, item: context.run(counted, item), contexts, items))


class shared_property(Generic[Result]):
    """A `cached_property` that is worked out once, however many threads ask for it at a time."""

    def __init__(self, work_out: Callable[[Any], Result]) -> None:
        self._work_out, self._name = work_out, work_out.__name__

    def __get__(self, owner: object, kind: type | None = None) -> Result:
        kept = vars(owner)
        with kept.setdefault(f"_{self._name}_lock", Lock()):
            if self._name not in kept:
                kept[self._name] = self._work_out(owner)
            found: Result = kept[self._name]
        return found

"""The memory of the processes that are never killed."""

import threading
from statistics import median

from tests.app.harness import Service, Worker

_MOST_GROWTH = 1.15


class MemoryWatch:
    def __init__(self, service: Service, spared: Worker) -> None:
        self._watched = {"web": service.process, "worker": spared.process}
        self._watched["scorer"] = spared.scorer()
        self.sizes: dict[str, list[int]] = {name: [] for name in self._watched}

    def watch(self, over: threading.Event) -> None:
        while not over.wait(1):
            for name, process in self._watched.items():
                self.sizes[name].append(process.memory_info().rss)

    def check(self) -> str:
        medians = {name: _second_and_last_quarter(sizes) for name, sizes in self.sizes.items()}
        each = (f"{name} {early:.0f} to {late:.0f}" for name, (early, late) in medians.items())
        said = f"Median MB, second quarter of the run to the last: {', '.join(each)}"
        assert all(late <= early * _MOST_GROWTH for early, late in medians.values()), said
        return said


def _second_and_last_quarter(sizes: list[int]) -> tuple[float, float]:
    quarter = len(sizes) // 4
    return median(sizes[quarter : 2 * quarter]) / 1e6, median(sizes[-quarter:]) / 1e6

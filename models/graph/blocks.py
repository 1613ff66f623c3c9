"""Cutting work into blocks, whose size bounds its memory and never changes its result."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from sinktrace.models.cores import on_all_cores
from sinktrace.models.device import is_out_of_gpu_memory
from sinktrace.models.errors import DeviceError
from sinktrace.models.progress import tracked

Result = TypeVar("Result")

BLOCK_ROWS = 4096
# Sizes are stated for a CPU's cache. A GPU needs far more work in each call.
SCALES = {"cpu": (1.0,), "cuda": (64.0, 16.0, 4.0, 1.0, 0.25)}

_scale: ContextVar[float] = ContextVar("scale", default=1.0)


def scaled(size: int) -> int:
    return max(1, round(size * _scale.get()))


def row_blocks(count: int, size: int = BLOCK_ROWS) -> Iterator[slice]:
    size = scaled(size)
    for start in range(0, count, size):
        yield slice(start, min(start + size, count))


def cost_blocks(costs: Tensor, budget: int) -> Iterator[slice]:
    """Runs of items whose costs add up to at most the budget, or single items that exceed it."""
    ends, budget, start = costs.cumsum(0).cpu().numpy(), scaled(budget), 0
    while start < len(ends):
        spent = ends[start - 1] if start else 0
        stop = max(start + 1, int(np.searchsorted(ends, spent + budget, side="right")))
        yield slice(start, stop)
        start = stop


def for_each_block(
    work: Callable[[slice], None], blocks: Iterable[slice], device: torch.device
) -> None:
    """Side by side on a CPU. A GPU is filled by one block, and holds the memory of each."""
    if device.type == "cpu":
        on_all_cores(work, blocks)
    else:
        for block in tracked(list(blocks)):
            work(block)


def empty_table(rows: int, columns: int, device: torch.device) -> Tensor:
    """float32. NumPy asks the system for huge pages, which are several times as quick to fill."""
    if device.type == "cpu":
        return torch.from_numpy(np.empty((rows, columns), np.float32))
    return torch.empty(rows, columns, device=device)


def in_blocks_that_fit(device: torch.device, work: Callable[[], Result]) -> Result:
    """Do the work, and again in smaller blocks each time that the device runs out of memory."""
    for scale in SCALES[device.type]:
        token = _scale.set(scale)
        try:
            return work()
        except RuntimeError as error:
            if not is_out_of_gpu_memory(error):
                raise
        finally:
            _scale.reset(token)
        # Outside `except`, because the traceback holds the failed attempt's tensors until then.
        torch.cuda.empty_cache()
    raise DeviceError(
        "The GPU ran out of memory even in the smallest blocks. Other programs may be holding it, "
        "or one connected part of the graph is too large for it. Free the GPU, lower "
        "SINKTRACE_SHARD_SIZE, or set SINKTRACE_DEVICE=cpu."
    )

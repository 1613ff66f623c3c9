"""The measures behind a batch's scores, kept for a few days so that any node is quick to explain.

They are about as large as all the batch's other files, and can be worked out again from its input.
So they lie beside its results, expire, and are in no backup.
"""

import logging
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.app.batches.files.folders import workings_folder
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.files.loose_folders import expire_folder
from sinktrace.app.kit.outages import log_failure
from sinktrace.app.kit.scratch import scratch_file
from sinktrace.models.graph.arrow_file import read_graph_file, write_graph
from sinktrace.models.manifest import InputSchema
from sinktrace.models.scoring.ranking import ScoreSummary

if TYPE_CHECKING:
    from sinktrace.models.explain.recall import OnWorkings, Workings

_log = logging.getLogger(__name__)
KEPT_FOR = timedelta(days=7)
# Nodes and edges together. A smaller batch is read and measured again in a moment.
SMALLEST_BATCH = 30_000
# A wider table would be most of what is written.
MOST_FEATURES = 32


@contextmanager
def keeping_workings(
    context: Context, batch_id: str, plan: ScoreSummary, inputs: InputSchema
) -> Iterator["OnWorkings | None"]:
    """They are stored while the scoring goes on. A batch does not fail for want of them."""
    from safetensors import SafetensorError

    fits = SMALLEST_BATCH <= plan.nodes + (plan.edges or 0) <= context.settings.max_workings_size
    storing: list[Future[None]] = []

    def keep(shard: int, workings: "Workings") -> None:
        wait()  # So that they do not pile up in memory.
        storing.append(meanwhile.submit(_store, context, batch_id, shard, workings))

    def wait() -> None:
        try:
            while storing:
                storing.pop().result()
        except (OSError, SafetensorError) as error:
            log_failure(_log, "A batch's workings were not kept", error)

    with ThreadPoolExecutor(1) as meanwhile:
        yield keep if fits and len(inputs.features) <= MOST_FEATURES else None
        wait()


def _keys(batch_id: str, shard: int) -> tuple[str, str]:
    start = f"{workings_folder(batch_id)}/{shard}"
    return f"{start}-graph.arrow", f"{start}.safetensors"


def _store(context: Context, batch_id: str, shard: int, workings: "Workings") -> None:
    from safetensors.numpy import save_file

    expire_folder(context, workings_folder(batch_id), KEPT_FOR)
    parts = vars(workings).items()
    arrays = {name: np.ascontiguousarray(v) for name, v in parts if isinstance(v, np.ndarray)}
    graph_key, arrays_key = _keys(batch_id, shard)
    with scratch_file(context.scratch) as file:
        write_graph(workings.graph, file)
        context.storage.move_in(file, graph_key)
        save_file(arrays, file)
        context.storage.move_in(file, arrays_key)


def find_workings(
    context: Context, batch_id: str, shards: int, node_id: str, score: float
) -> tuple["Workings", int] | None:
    """Those of the node's shard, and its position there, if they are kept and gave that score."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    from sinktrace.models.explain.recall import Workings

    with suppress(FileNotFoundError, pa.ArrowException, SafetensorError):
        for shard in range(shards):
            graph_key, arrays_key = _keys(batch_id, shard)
            with context.storage.local_file(graph_key, context.scratch) as file:
                graph = read_graph_file(file)
            if (node := pc.index(graph.ids, node_id).as_py()) >= 0:
                # Through PyTorch the file is mapped, and only the rows that are used are read.
                with context.storage.local_file(arrays_key, context.scratch) as file:
                    arrays = {name: each.numpy() for name, each in load_file(file).items()}
                found = Workings(graph, **arrays)
                agrees = len(found.scores) == graph.node_count and found.scores[node] == score
                return (found, node) if agrees else None
    return None

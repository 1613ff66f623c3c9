"""Running XGBoost's trees: on a GPU by XGBoost itself, and on the CPU a column at a time.

XGBoost takes each row down each tree. With trees this shallow it is over ten times as quick to try
every split on every row, which a processor does for eight rows at once. Scoring on the CPU
never imports XGBoost, which is slow to load.
"""

import json
import logging
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import torch

from sinktrace.models.cores import on_all_cores
from sinktrace.models.detectors.ubjson import read_ubjson
from sinktrace.models.graph import Array
from sinktrace.models.graph.blocks import row_blocks
from sinktrace.models.kernels import kernel

if TYPE_CHECKING:
    import xgboost

# No power of two, at which the columns would crowd into the same few places in the cache.
ROWS_PER_BLOCK = 2000
_ROWS_AT_ONCE = 256
# XGBoost's errors name their source file first, and then CUDA's code and words.
_CUDA_WORDS = re.compile(r"\bcudaError\w+: (.+)")

_log = logging.getLogger(__name__)


class _Nodes(NamedTuple):
    """Tree t has the nodes `starts[t]:starts[t + 1]`, parents first. Within it they count from 0.

    A leaf's `left` is -1. `value` is a leaf's own or a split's threshold, and `cover` the weight of
    the training rows that reached it.
    """

    starts: Array
    left: Array
    right: Array
    parent: Array
    column: Array
    unknown_goes_left: Array
    value: Array
    cover: Array

    @classmethod
    def of(cls, trees: list[dict[str, Any]]) -> Self:
        def joined(name: str, kind: type = np.int32) -> Array:
            return np.concatenate([tree[name] for tree in trees]).astype(kind)

        return cls(
            np.cumsum([0, *(len(tree["parents"]) for tree in trees)]),
            joined("left_children"),
            joined("right_children"),
            joined("parents"),
            joined("split_indices"),
            joined("default_left", bool),
            joined("split_conditions", np.float32),
            joined("sum_hessian", np.float32),
        )

    def are_trees(self, inputs: int) -> bool:
        """The kernels check no index."""
        sizes = np.diff(self.starts)
        if sizes.min() < 1 or any(len(each) != self.starts[-1] for each in self[1:]):
            return False
        first = self.starts[:-1].repeat(sizes)
        splits = np.flatnonzero(self.left >= 0)
        own, children = splits - first[splits], np.stack([self.left, self.right])[:, splits]
        return bool(
            ((own < children) & (children < sizes.repeat(sizes)[splits])).all()
            and len(np.unique(first[splits] + children)) == len(first) - len(sizes)
            and (self.parent[first[splits] + children] == own).all()
            and ((self.column[splits] >= 0) & (self.column[splits] < inputs)).all()
        )


def runs_on_gpu(device: torch.device) -> bool:
    return device.type == "cuda" and _has_cuda_build()


@cache
def _has_cuda_build() -> bool:
    import xgboost

    if not (has_it := bool(xgboost.build_info()["USE_CUDA"])):
        _log.warning(
            "The trees run on the CPU, as this is XGBoost's CPU build. For the GPU, run: "
            "pip install --force-reinstall --no-deps xgboost-cu13==%s",
            xgboost.__version__,
        )
    return has_it


@dataclass(frozen=True, eq=False)
class Forest:
    """`content` is XGBoost's own file, and `start` the log-odds that the trees are added to."""

    content: bytes = field(repr=False)
    nodes: _Nodes
    inputs: int
    start: float
    settings: dict[str, str]

    @classmethod
    def of(cls, booster: "xgboost.Booster") -> Self:
        return cls.load(bytes(booster.save_raw("ubj")))

    @classmethod
    def load(cls, content: bytes) -> Self:
        model = read_ubjson(content)["learner"]
        nodes = _Nodes.of(model["gradient_booster"]["model"]["trees"])
        stated = model["learner_model_param"]
        # Rounded as XGBoost does. Its 3.0, which release 0.1.0 allowed, wrote it without a list.
        [chance] = np.array(json.loads(stated["base_score"]), np.float32, ndmin=1)
        inputs = int(stated["num_feature"])
        if not (0 < chance < 1 and nodes.are_trees(inputs)):
            raise ValueError("These are not the trees of a classifier.")
        return cls(content, nodes, inputs, -math.log(1 / chance - 1), model["attributes"])

    def save(self, **settings: object) -> bytes:
        booster = self._booster()
        booster.set_attr(**{name: json.dumps(each) for name, each in settings.items()})
        return bytes(booster.save_raw("ubj"))

    def saved(self, name: str) -> Any:
        """One of the settings that it was saved with."""
        return json.loads(self.settings[name])

    def margins(self, columns: Callable[[slice], Array], count: int, device: torch.device) -> Array:
        """(count,) float32 log-odds. `columns` gives a block of the rows as (inputs, rows)."""
        found, on_gpu = np.full(count, self.start, np.float32), runs_on_gpu(device)

        def predict(block: slice) -> None:
            if on_gpu:
                found[block] = self._predict_on_gpu(columns(block).T, output_margin=True)
            else:
                _add_trees(self.nodes, self._checked(columns(block)), found[block])

        # A GPU's blocks are scaled up, but every core holds one in the machine's own memory.
        size = ROWS_PER_BLOCK // 8 if device.type == "cuda" else ROWS_PER_BLOCK
        on_all_cores(predict, row_blocks(count, size))
        return found

    def shares(self, rows: Array, device: torch.device) -> Array:
        """(rows, inputs) exact TreeSHAP values."""
        if runs_on_gpu(device):
            return self._predict_on_gpu(rows, pred_contribs=True)[:, :-1]
        nodes, found = self.nodes, np.empty(rows.shape, np.float32)
        # A tree is at most as deep as this. Gauss's rule is exact with half as many points.
        deepest = _deepest(nodes)
        points, weights = np.polynomial.legendre.leggauss(deepest // 2 + 1)

        def explain(block: slice) -> None:
            columns = self._checked(rows[block].T)
            shares = np.zeros(columns.shape)
            _add_shares(nodes, deepest, (points + 1) / 2, weights / 2, columns, shares)
            found[block] = shares.T

        on_all_cores(explain, row_blocks(len(rows), _ROWS_AT_ONCE - 8))
        return found

    def _checked(self, columns: Array) -> Array:
        if len(columns) != self.inputs:
            raise ValueError(f"The trees take {self.inputs} inputs, not {len(columns)}.")
        return np.ascontiguousarray(columns, np.float32)

    def _predict_on_gpu(self, rows: Array, **kind: Any) -> Array:
        import xgboost

        # From the host's memory, as XGBoost needs CuPy to take a tensor.
        try:
            return self._on_gpu.predict(xgboost.DMatrix(np.ascontiguousarray(rows)), **kind)
        except xgboost.core.XGBoostError as error:
            if words := _CUDA_WORDS.search(str(error)):
                # As PyTorch words it, so that it is retried or reported as PyTorch's are.
                raise RuntimeError(f"CUDA error: {words[1]}") from error
            raise

    @cached_property
    def _on_gpu(self) -> "xgboost.Booster":
        booster = self._booster()
        booster.set_param("device", "cuda")
        return booster

    def _booster(self) -> "xgboost.Booster":
        import xgboost

        return xgboost.Booster(model_file=bytearray(self.content))


def _deepest(nodes: _Nodes) -> int:
    first = np.repeat(nodes.starts[:-1], np.diff(nodes.starts))
    at, depth = np.arange(len(first)), 0
    while len(at := at[at > first[at]]):
        at, depth = first[at] + nodes.parent[at], depth + 1
    return depth


@kernel
def _add_trees(nodes: _Nodes, columns: Array, total: Array) -> None:
    """From the leaves up, `reached[node, row]` is the leaf's value if the row began at the node."""
    starts, lefts, rights, _, column_of, unknown_goes_left, values, _ = nodes
    largest = 0
    for tree in range(len(starts) - 1):
        largest = max(largest, starts[tree + 1] - starts[tree])
    reached = np.empty((largest, _ROWS_AT_ONCE), np.float32)
    for first in range(0, len(total), _ROWS_AT_ONCE):
        # Unsigned, or numba would test each index for a negative one, and go one row at a time.
        count, start = min(_ROWS_AT_ONCE, len(total) - first), np.uint64(first)
        for tree in range(len(starts) - 1):
            root = starts[tree]
            for node in range(starts[tree + 1] - root - 1, -1, -1):
                left, right, value = lefts[root + node], rights[root + node], values[root + node]
                column = column_of[root + node]
                if left < 0:
                    for row in range(count):
                        reached[node, row] = value
                elif unknown_goes_left[root + node]:
                    for row in range(count):
                        below, above = reached[left, row], reached[right, row]
                        is_above = columns[column, start + np.uint64(row)] >= value
                        reached[node, row] = above if is_above else below
                else:
                    for row in range(count):
                        below, above = reached[left, row], reached[right, row]
                        is_below = columns[column, start + np.uint64(row)] < value
                        reached[node, row] = below if is_below else above
            for row in range(count):
                total[start + np.uint64(row)] += reached[0, row]


@kernel
def _add_shares(
    nodes: _Nodes, deepest: int, points: Array, weights: Array, columns: Array, shares: Array
) -> None:
    """Of the inputs on a leaf's path, let f(j) be 1 if the row follows the path at input j, and
    c(j) the share of the training rows that did. Shapley's weights are Beta integrals, so the leaf
    gives input i

        value · (f(i) - c(i)) · ∫ Π over j ≠ i of (t · f(j) + (1 - t) · c(j)) dt, from 0 to 1.
    """
    starts, lefts, _, parents, column_of, unknown_goes_left, values, cover = nodes
    count = columns.shape[1]
    inputs, common = np.empty(deepest, np.int32), np.empty(deepest)
    follows, product = np.empty((deepest, count), np.bool_), np.empty(count)
    for tree in range(len(starts) - 1):
        root = starts[tree]
        for leaf in range(root, starts[tree + 1]):
            node, met = leaf, 0
            while lefts[leaf] < 0 and node > root:
                parent = root + parents[node]
                column, threshold, at = column_of[parent], values[parent], 0
                while at < met and inputs[at] != column:
                    at += 1
                is_new = at == met
                share = float(cover[node]) / cover[parent]
                inputs[at], common[at] = column, share if is_new else share * common[at]
                is_left, if_unknown = root + lefts[parent] == node, unknown_goes_left[parent]
                for row in range(count):
                    value = columns[column, row]
                    goes_left = (value < threshold) | (if_unknown & (value != value))
                    follows[at, row] = (goes_left == is_left) & (is_new | follows[at, row])
                node, met = parent, met + is_new
            for point in range(len(points) if met else 0):
                t = points[point]
                for row in range(count):
                    product[row] = weights[point] * values[leaf]
                for at in range(met):
                    apart = (1 - t) * common[at]
                    for row in range(count):
                        product[row] *= apart + t if follows[at, row] else apart
                for at in range(met):
                    along, apart = (1 - common[at]) / (t + (1 - t) * common[at]), -1 / (1 - t)
                    column = inputs[at]
                    for row in range(count):
                        shares[column, row] += product[row] * (along if follows[at, row] else apart)

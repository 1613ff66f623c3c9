"""Training the boosted trees."""

import xgboost
from torch import Tensor

from sinktrace.models.detectors.forest import Forest
from sinktrace.models.detectors.trees import TreeInputs, Trees
from sinktrace.models.graph import Array
from sinktrace.models.measures.table import View

ROUNDS = 200
# Windows repeat their accounts, which all the rounds would learn by heart.
WINDOWED_EFFORT = 0.6
BINS = 64
PARAMETERS = {
    "objective": "binary:logistic",
    "tree_method": "hist",
    "max_bin": BINS,
    "max_depth": 5,
    "learning_rate": 0.08,
    "reg_lambda": 10,
    "subsample": 0.7,
    "colsample_bytree": 0.3,
}
# A leaf must hold more evidence where there are more labels to supply it.
LABELS_PER_LEAF_WEIGHT = 5000
# Unlabelled nodes say what ordinary traffic looks like, though a few are illicit.
MOST_WEAK, WEAK_WEIGHT = 20_000, 0.1
TRANSFER_ROUNDS, TRANSFER_STEP = 240, 0.1
_ROWS_BINNED = 4000
# Shallow, as there are few schemes to learn from.
# The start is fixed, as a fold may hold one class alone.
TRANSFER_PARAMETERS = PARAMETERS | {
    "max_depth": 3,
    "colsample_bytree": 0.15,
    "subsample": 0.8,
    "base_score": 0.05,
}
FAR_MEASURES = (
    *("payers", "payees", "pagerank", "reverse_pagerank"),
    *("depth_before", "depth_after", "origin_distance", "end_distance", "peel_length"),
)


def choose_inputs(view: View) -> TreeInputs:
    # The sink distance is a fitted mix of measures that the trees see anyway.
    seen = [measure for measure in view.measures if measure.name != "sink_distance"]
    near = [measure.name for measure in seen if not measure.given]
    return TreeInputs([m.name for m in seen], near, [name for name in near if name in FAR_MEASURES])


def boost(
    rows: Array, label: Array, seed: int, weight: Array | None = None, effort: float = 1
) -> xgboost.Booster:
    """`effort` is the share of the rounds that it takes."""
    data = xgboost.QuantileDMatrix(rows, label, weight=weight, max_bin=BINS)
    evidence = len(label) if weight is None else float(weight.sum())
    leaf_weight = min(10, evidence / LABELS_PER_LEAF_WEIGHT)
    return xgboost.train(
        PARAMETERS | {"seed": seed, "min_child_weight": leaf_weight}, data, round(effort * ROUNDS)
    )


def boost_transfers(
    rows: Array, label: Array, weight: Array, seed: int, haste: int = 1
) -> xgboost.Booster:
    """With `haste`, there are that many times fewer trees, each taking a longer step."""
    # Finding the bins in all the rows takes as long as growing the trees.
    bins = xgboost.QuantileDMatrix(rows[:: len(rows) // _ROWS_BINNED + 1], max_bin=BINS)
    data = xgboost.QuantileDMatrix(rows, label, weight=weight, max_bin=BINS, ref=bins)
    step = {"seed": seed, "learning_rate": haste * TRANSFER_STEP}
    return xgboost.train(TRANSFER_PARAMETERS | step, data, TRANSFER_ROUNDS // haste)


def fit_trees(
    rows: Tensor, label: Array, weight: Array, inputs: TreeInputs, seed: int, effort: float = 1
) -> Trees:
    return Trees(Forest.of(boost(rows.cpu().numpy(), label, seed, weight, effort)), inputs)

"""Training the boosted trees."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import xgboost

from sinktrace.models.cores import Item, Result, core_count
from sinktrace.models.detectors.trees import TreeInputs
from sinktrace.models.graph import Array
from sinktrace.models.measures.catalogue import Measure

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
_TRANSFERS_BINNED = 4000
# The accounts' bins are found in a sample only where there are many.
MANY_ACCOUNTS, _ACCOUNTS_BINNED = 100_000, 10_000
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


def choose_inputs(measures: Sequence[Measure]) -> TreeInputs:
    # The sink distance is a fitted mix of measures that the trees see anyway.
    seen = [measure for measure in measures if measure.name != "sink_distance"]
    near = [measure.name for measure in seen if not measure.given]
    return TreeInputs([m.name for m in seen], near, [name for name in near if name in FAR_MEASURES])


def boost(
    rows: Array, label: Array, seed: int, weight: Array | None = None, effort: float = 1
) -> xgboost.Booster:
    """`effort` is the share of the rounds that it takes."""
    bins = _bins(rows, weight, _ACCOUNTS_BINNED) if len(rows) > MANY_ACCOUNTS else None
    data = xgboost.QuantileDMatrix(rows, label, weight=weight, max_bin=BINS, ref=bins)
    evidence = len(label) if weight is None else float(weight.sum())
    leaf_weight = min(10, evidence / LABELS_PER_LEAF_WEIGHT)
    return xgboost.train(
        PARAMETERS | {"seed": seed, "min_child_weight": leaf_weight}, data, round(effort * ROUNDS)
    )


def boost_transfers(
    rows: Array, label: Array, weight: Array, seed: int, haste: int = 1
) -> xgboost.Booster:
    """With `haste`, there are that many times fewer trees, each taking a longer step."""
    bins = _bins(rows, None, _TRANSFERS_BINNED)
    data = xgboost.QuantileDMatrix(rows, label, weight=weight, max_bin=BINS, ref=bins)
    step = {"seed": seed, "learning_rate": haste * TRANSFER_STEP}
    return xgboost.train(TRANSFER_PARAMETERS | step, data, TRANSFER_ROUNDS // haste)


def _bins(rows: Array, weight: Array | None, most: int) -> xgboost.QuantileDMatrix:
    """Found in an even sample. Finding them in all the rows takes as long as growing the trees."""
    some = slice(None, None, len(rows) // most + 1)
    return xgboost.QuantileDMatrix(
        rows[some], weight=None if weight is None else weight[some], max_bin=BINS
    )


def two_at_a_time(
    fit: Callable[[Item], Result], items: Sequence[Item], progress: Callable[[int, int], None]
) -> list[Result]:
    """Each fit has half of the cores: small trees keep XGBoost's own threads waiting for one
    another. More at once would take more memory."""

    def on_half(item: Item) -> Result:
        with xgboost.config_context(nthread=max(1, core_count() // 2)):
            return fit(item)

    found, pool = [], ThreadPoolExecutor(min(2, core_count()))
    try:
        for result in pool.map(on_half, items):
            found.append(result)
            progress(len(found), len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return found

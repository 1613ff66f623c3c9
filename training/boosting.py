"""Training the boosted trees."""

import xgboost
from torch import Tensor

from sinktrace.models.graph import Array
from sinktrace.models.trees import Layout, Trees
from sinktrace.models.view import View

ROUNDS = 300
PARAMETERS = {
    "objective": "binary:logistic",
    "tree_method": "hist",
    "max_bin": 64,
    "max_depth": 6,
    "learning_rate": 0.05,
    "subsample": 0.8,
    "colsample_bytree": 0.3,
}
FAR_MEASURES = ("payers", "payees", "pagerank", "reverse_pagerank")


def choose_layout(view: View) -> Layout:
    # The sink distance is a fitted mix of measures that the trees see anyway.
    seen = [measure for measure in view.measures if measure.name != "sink_distance"]
    near = [measure.name for measure in seen if not measure.given]
    return Layout([m.name for m in seen], near, [name for name in near if name in FAR_MEASURES])


def fit_trees(rows: Tensor, label: Array, layout: Layout, seed: int) -> Trees:
    data = xgboost.QuantileDMatrix(rows.cpu().numpy(), label, max_bin=PARAMETERS["max_bin"])
    return Trees(xgboost.train(PARAMETERS | {"seed": seed}, data, ROUNDS), layout)

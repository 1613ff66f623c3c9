"""The CPU's kernels against XGBoost's own predictions."""

import json

import numpy as np
import pytest
import xgboost

from sinktrace.models.detectors.forest import ROWS_PER_BLOCK, Forest
from sinktrace.models.detectors.ubjson import read_ubjson
from tests.graphs import CPU


def grown(depth, **parameters):
    """Few inputs of few values, so that paths repeat an input and rows meet thresholds."""
    random = np.random.default_rng(depth)
    rows = random.integers(-4, 5, (ROWS_PER_BLOCK + 300, 4)).astype(np.float32)
    label = np.sin(rows[:, :3]).sum(1) + random.normal(size=len(rows)) > 1
    rows[random.random(rows.shape) < 0.1] = np.nan
    parameters |= {"objective": "binary:logistic", "max_depth": depth, "subsample": 0.7}
    booster = xgboost.train(parameters, xgboost.DMatrix(rows, label), 20)
    rows[:2] = np.finfo(np.float32).max * np.array([[1], [-1]])
    return booster, rows


@pytest.mark.parametrize(
    "shape", [{"depth": 1}, {"depth": 3}, {"depth": 6}, {"depth": 5, "min_child_weight": 1e6}]
)
def test_margins_and_shares_are_xgboosts(shape):
    booster, rows = grown(**shape)
    forest = Forest.load(Forest.of(booster).save())

    margins = forest.margins(lambda block: rows[block].T, len(rows), CPU)

    np.testing.assert_array_equal(margins, booster.inplace_predict(rows, predict_type="margin"))
    expected = booster.predict(xgboost.DMatrix(rows[:600]), pred_contribs=True)[:, :-1]
    np.testing.assert_allclose(forest.shares(rows[:600], CPU), expected, atol=2e-6)


def test_the_calls_for_a_gpu_give_the_same(monkeypatch):
    """With no GPU, XGBoost warns and answers them on the CPU."""
    booster, rows = grown(3)
    forest = Forest.of(booster)

    def results():
        return forest.margins(lambda at: rows[at].T, len(rows), CPU), forest.shares(rows, CPU)

    expected = results()
    monkeypatch.setattr("sinktrace.models.detectors.forest.runs_on_gpu", lambda _: True)
    with xgboost.config_context(verbosity=0):
        for found, wanted in zip(results(), expected, strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-5)
    assert '"device":"cpu"' in booster.save_config()


def test_the_file_is_read_as_xgboost_reads_it():
    booster, _ = grown(3)
    booster.set_attr(note="caf\u00e9")

    def rounded(text):
        return json.loads(text, parse_float=lambda digits: float(np.float32(digits)))

    found = read_ubjson(bytes(booster.save_raw("ubj")))

    assert rounded(json.dumps(found, default=np.ndarray.tolist)) == rounded(
        booster.save_raw("json")
    )


def test_trees_that_xgboost_3_0_saved_give_the_same_margins():
    booster, rows = grown(3)
    content = bytes(booster.save_raw("ubj"))
    listed = read_ubjson(content)["learner"]["learner_model_param"]["base_score"].encode()
    earlier = content.replace(listed, listed.strip(b"[]").ljust(len(listed)))
    assert earlier != content

    margins = Forest.load(earlier).margins(lambda block: rows[block].T, len(rows), CPU)

    np.testing.assert_array_equal(margins, booster.inplace_predict(rows, predict_type="margin"))


def test_a_file_that_is_cut_short_or_runs_on_is_refused():
    content = Forest.of(grown(1)[0]).save()
    for damaged in (*(content[:end] for end in range(0, len(content), 97)), content + b"Z"):
        with pytest.raises(ValueError):
            Forest.load(damaged)


@pytest.mark.parametrize(
    ("name", "node", "value"),
    [
        ("left_children", 0, 0),
        ("left_children", 0, 2),
        ("left_children", 0, -1),
        ("right_children", 0, 3),
        ("parents", 1, 1),
        ("split_indices", 0, 4),
        ("split_indices", 0, -1),
    ],
)
def test_trees_that_point_astray_are_refused(name, node, value):
    content = bytearray(Forest.of(grown(1)[0]).save())
    # The arrays are views of the content.
    read_ubjson(content)["learner"]["gradient_booster"]["model"]["trees"][0][name][node] = value

    with pytest.raises(ValueError, match="not the trees"):
        Forest.load(bytes(content))


def test_rows_of_another_width_are_refused():
    booster, rows = grown(1)
    with pytest.raises(ValueError, match="take 4 inputs, not 3"):
        Forest.of(booster).margins(lambda at: rows[at, :3].T, len(rows), CPU)

"""The contract that every detector meets: fit, score, attribute, save and load."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch

from sinktrace.models.detectors.base import BundleParts
from sinktrace.models.detectors.catalogue import DETECTOR_TYPES
from sinktrace.models.manifest import DetectorName
from sinktrace.models.measures.catalogue import measures_for
from sinktrace.models.measures.neighbourhood import Scope
from sinktrace.models.measures.table import Measured, View
from sinktrace.training.data.samples import whole_sample
from sinktrace.training.evaluate.schema import DETECTORS
from sinktrace.training.fit.fitting import CANDIDATES
from sinktrace.training.fit.folds import NEVER_HELD_OUT, Folds
from sinktrace.training.fit.inputs import input_schema, typical_values
from sinktrace.training.fit.learners import LEARNERS, Task
from sinktrace.training.metrics import average_precision
from sinktrace.training.settings import no_progress
from tests.graphs import CPU, disguised, only_view, short_training, side_by_side, views_of
from tests.models.conftest import simulated_with_features


@pytest.fixture(scope="module", autouse=True)
def _short_training():
    with short_training():
        yield


@pytest.fixture(scope="module")
def task():
    """Every third node is held out, in a single fold."""
    sample = whole_sample(*simulated_with_features(seed=4))
    views = views_of(sample.graph, input_schema(sample, "auto"), sample.label)
    nodes = np.arange(views.node_count)
    folds = Folds(np.where(nodes % 3, NEVER_HELD_OUT, 0))
    return Task(views, nodes, sample.label, folds, 0, no_progress, nodes[:0], nodes % 5)


@pytest.fixture(scope="module", params=DETECTOR_TYPES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def learner(name, task):
    return LEARNERS[name](task)


@pytest.fixture(scope="module")
def fitted(learner):
    return learner.refit()


def test_every_table_names_the_same_detectors():
    assert LEARNERS.keys() == DETECTOR_TYPES.keys() == set().union(*CANDIDATES.values())
    assert CANDIDATES.keys() == DETECTORS.keys() == set(get_args(DetectorName))


def test_it_learns_to_rank_labels_that_it_did_not_see(learner, task):
    held_out = task.folds.held_out
    truth = task.truth[held_out]

    assert average_precision(truth, learner.held_out[held_out]) > 1.5 * truth.mean()
    assert not learner.held_out[~held_out].any()


def test_the_seed_decides_what_it_learns(name, task, fitted):
    again, reseeded = (LEARNERS[name](replace(task, seed=seed)).refit() for seed in (0, 1))

    assert torch.equal(
        again.log_odds(only_view(task.views)), fitted.log_odds(only_view(task.views))
    )
    assert not torch.equal(
        reseeded.log_odds(only_view(task.views)), fitted.log_odds(only_view(task.views))
    )


def test_a_node_scores_the_same_in_any_company_and_order(fitted, task):
    view = only_view(task.views)
    crowd, old = disguised(side_by_side(view.graph, simulated_with_features(6)[0]), 0)
    measured = Measured(crowd, view.measured.inputs, CPU)
    together = View(measured, measures_for(measured.inputs), view.clusters, view.fill)

    found = fitted.log_odds(together)[np.argsort(old)[: view.node_count]]

    assert found.dtype == torch.float32
    torch.testing.assert_close(found, fitted.log_odds(view), rtol=0, atol=1e-6)


def test_its_shares_add_up_to_its_log_odds_less_a_constant(name, fitted, task):
    if name == "transfers":
        pytest.skip("Its log-odds are one transfer's, and are not shared out among measures.")
    view, nodes = only_view(task.views), torch.arange(0, task.views.node_count, 7)
    typical = typical_values(task.views, task.truth, [Scope()], 0)["own"]

    shares = fitted.attribute(view, nodes, typical)

    assert list(shares) == fitted.scopes()
    assert {share.shape for share in shares.values()} == {(len(nodes), len(view.measures))}
    rest = fitted.log_odds(view)[nodes] - sum(share.sum(1) for share in shares.values())
    assert rest.max() - rest.min() < 1e-3


def test_it_loads_all_that_it_saved_and_scores_the_same(name, fitted, task):
    parts = BundleParts()
    fitted.save(name, parts)
    assert all(key.startswith(name) for key in (*parts.arrays, *parts.files))

    loaded = DETECTOR_TYPES[name].load(name, parts)

    assert parts == BundleParts()
    assert torch.equal(
        loaded.log_odds(only_view(task.views)), fitted.log_odds(only_view(task.views))
    )

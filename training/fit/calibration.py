"""Platt scaling: log-odds to probabilities, by a rising line, so the ranking is kept."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from sinktrace.models.graph import ILLICIT, Array
from sinktrace.training.fit import large

FLATTEST_SLOPE = 1e-3
CELLS = 512**2


def fit_platt(truth: Array, log_odds: Array) -> tuple[float, float]:
    slopes, intercept = fit_weights(truth, log_odds[:, None])
    return float(slopes[0]), intercept


def fit_weights(truth: Array, log_odds: Array) -> tuple[Array, float]:
    """A rising slope for each column, and an intercept.

    Platt's softened targets keep them finite when the classes separate.
    """
    illicit = truth == ILLICIT
    positives, negatives = illicit.sum(), (~illicit).sum()
    target = np.where(illicit, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    values, weight = log_odds.astype(np.float64), np.ones(1)
    centre, scale = values.mean(0), np.where(spread := values.std(0), spread, 1.0)
    if len(values) > large.LARGE:
        values, target, weight = _in_cells(values, target)
    x = np.column_stack([(values - centre) / scale, np.ones(len(values))])

    def loss(line: Array) -> tuple[float, Array]:
        # Not by BLAS, whose sums depend on its number of threads.
        z = (x * line).sum(1)
        gradient = (x * (weight * (expit(z) - target))[:, None]).mean(0)
        return (weight * (np.logaddexp(0, z) - target * z)).mean(), gradient

    bounds = [*[(FLATTEST_SLOPE, None)] * len(scale), (None, None)]
    start = [*np.ones(len(scale)) / len(scale), 0.0]
    line = minimize(loss, start, jac=True, bounds=bounds, tol=1e-12).x
    slopes = line[:-1] / scale
    return slopes, float(line[-1] - (slopes * centre).sum())


def _in_cells(values: Array, target: Array) -> tuple[Array, Array, Array]:
    """The means of the rows in each cell of a fine grid, and weights that average 1."""
    steps, cell = round(CELLS ** (1 / values.shape[1])), np.zeros(len(values), np.int64)
    for column in values.T:
        place = (column - column.min()) * ((steps - 1) / (np.ptp(column) or 1))
        cell = cell * steps + place.astype(np.int64)
    count = np.bincount(cell)
    held = np.flatnonzero(count)
    *means, share = (np.bincount(cell, each)[held] / count[held] for each in (*values.T, target))
    return np.column_stack(means), share, count[held] / count[held].mean()

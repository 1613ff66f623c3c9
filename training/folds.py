"""Holding back part of the training period to validate on."""

from dataclasses import dataclass

import numpy as np

from sinktrace.models.errors import InputError
from sinktrace.models.graph import ILLICIT, LICIT, UNLABELLED, Array
from sinktrace.training.samples import Sample

FOLD_COUNT = 5
FEWEST_LABELS = 30
LATE_SHARE = 0.15
FEWEST_PER_SIDE = 30
NEVER_HELD_OUT = -1


@dataclass(frozen=True)
class Folds:
    """`held_out_in` gives each node's fold. `after` is where a split by time begins."""

    held_out_in: Array
    after: float | None = None

    @property
    def count(self) -> int:
        return int(self.held_out_in.max()) + 1

    @property
    def held_out(self) -> Array:
        held: Array = self.held_out_in != NEVER_HELD_OUT
        return held


def _accounts_by_class(sample: Sample, among: Array) -> tuple[int, int]:
    illicit, licit = (
        len(np.unique(sample.origin[among & (sample.label == label)])) for label in (ILLICIT, LICIT)
    )
    return illicit, licit


def check_label_counts(sample: Sample) -> None:
    illicit, licit = _accounts_by_class(sample, sample.counted)
    found = f"The training period has {illicit} illicit and {licit} licit labels"
    needed = f"at least {FOLD_COUNT} of each class, and {FEWEST_LABELS} in all"
    if illicit and not licit:
        raise InputError(
            f"{found}: one class only. Training needs {needed}. If the labels list only confirmed "
            "cases, --unlabelled-licit counts every other node as licit."
        )
    if licit and not illicit:
        raise InputError(f"{found}: one class only. Training needs {needed}.")
    if min(illicit, licit) < FOLD_COUNT or illicit + licit < FEWEST_LABELS:
        raise InputError(f"{found}: too few to validate a model. Training needs {needed}.")


def _by_time(sample: Sample) -> Folds | None:
    times = sample.time[sample.labelled]
    if not sample.has_own_times or np.isnan(times).all():
        return None
    first, last = np.nanmin(times), np.nanmax(times)
    late = sample.time > last - LATE_SHARE * (last - first)
    if min(*_accounts_by_class(sample, late), *_accounts_by_class(sample, ~late)) < FEWEST_PER_SIDE:
        return None
    return Folds(np.where(late, 0, NEVER_HELD_OUT), float(sample.time[late].min()))


def stratified(label: Array, origin: Array, seed: int) -> Array:
    """Each node's fold. All the nodes of one account share a fold."""
    random = np.random.default_rng(seed)
    fold = np.zeros(origin.max() + 1, np.int64)
    for value in (ILLICIT, LICIT, UNLABELLED):
        accounts = random.permutation(np.unique(origin[label == value]))
        fold[accounts] = np.arange(len(accounts)) % FOLD_COUNT
    held_out_in: Array = fold[origin]
    return held_out_in


def make_folds(sample: Sample, seed: int) -> Folds:
    check_label_counts(sample)
    return _by_time(sample) or Folds(stratified(sample.label, sample.origin, seed))

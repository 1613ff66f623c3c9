import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from sinktrace.models.graph import Labels
from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures.catalogue import PAPER_MEASURES
from sinktrace.models.transfers.inputs import describe_inputs
from sinktrace.models.transfers.table import TransferTable
from sinktrace.training.data.samples import whole_sample
from sinktrace.training.fit.folds import make_folds
from sinktrace.training.fit.transfers import UNLABELLED_WEIGHT, TransferFitter, label_transfers
from tests.graphs import graph_of, only_view, short_training, views_of

INPUTS = InputSchema(uses_amounts=True, uses_times=True, time_unit="steps", span=100, soon=1)


def random_views(seed, count=300, change=lambda graph: graph, inputs=INPUTS):
    random = np.random.default_rng(seed)
    ends = random.integers(25, size=(count, 2)).astype(str).tolist()
    numbers = random.integers(1, 100, size=(count, 2)).tolist()
    graph = graph_of(*((*pair, *rest) for pair, rest in zip(ends, numbers, strict=True)))
    label = (np.arange(graph.node_count) % 2).astype(np.int8)
    return views_of(change(graph), inputs, label, PAPER_MEASURES), label


def random_view(*arguments, **options):
    views, label = random_views(*arguments, **options)
    return only_view(views), label


def scores_by(fitter, seen):
    [detector] = fitter.fit([seen])
    return detector.of_transfers(only_view(fitter.views))


@pytest.mark.parametrize("seed", range(2))
def test_each_input_is_what_its_words_say(seed):
    view, _ = random_view(seed)
    graph, edges = view.graph, np.arange(view.graph.edge_count)
    labels = [each.label.format(3, 10, 25) for each in describe_inputs(["payers"])]
    rows = TransferTable(view, ["payers"]).rows(edges)
    pairs = list(zip(graph.source, graph.target, strict=True))
    once = np.array([pairs.count(pair) == 1 and pair[0] != pair[1] for pair in pairs])
    ends = {"payer": graph.source, "payee": graph.target}
    assert rows.shape[1] == len(labels) == len(set(labels))
    for edge in edges[::7]:
        found, gap = dict(zip(labels, rows[edge], strict=True)), graph.time - graph.time[edge]
        back = found["the number of transfers back from its payee to its payer"]
        assert back == pairs.count(pairs[edge][::-1])
        for end, (side, owner) in product(
            ends, (("receipts", graph.target), ("payments", graph.source))
        ):
            listed, own = once & (owner == ends[end][edge]), f"the {end}'s one-off {side}"
            before, after = (listed & (gap * sign >= 0) & (abs(gap) <= 10) for sign in (-1, 1))
            assert found[f"the number of {own} in the 10 up to it"] == before.sum()
            assert found[f"the number of {own} in the 10 from it"] == after.sum()
            assert found[f"the number of {own} within 3 of it"] == (listed & (abs(gap) <= 3)).sum()
            later = gap[listed & (edges != edge) & (gap >= 0) & (gap <= 25)]
            waited = found[f"the time until the next other of {own}"]
            assert waited == later.min() if len(later) else np.isnan(waited)
        payers = {source for source, target in np.array(pairs)[once] if target == pairs[edge][1]}
        assert found["the payee's number of payers, among one-off transfers alone"] == len(payers)


def test_the_second_round_sums_the_scores_of_the_others_nearby():
    view, _ = random_view(0)
    graph, edges = view.graph, np.arange(view.graph.edge_count)
    scores = np.random.default_rng(0).integers(64, size=len(edges)) / 64
    columns = TransferTable(view, ["payers"]).around(scores)(edges)
    pairs = list(zip(graph.source, graph.target, strict=True))
    once = np.array([pairs.count(pair) == 1 for pair in pairs])
    for edge in edges[::7]:
        gap, expected = graph.time - graph.time[edge], [scores[edge]]
        others = (edges != edge) & (graph.source != graph.target)
        for account, kind, owner in product(
            pairs[edge], (others & once, others), (graph.target, graph.source)
        ):
            own = scores * (kind & (owner == account))
            near = product((-1, 1), (3, 10, 25))
            expected += [own[(gap * sign >= 0) & (abs(gap) <= far)].sum() for sign, far in near]
            expected.append(own.sum())
        assert columns[:, edge].tolist() == expected


def test_with_no_times_no_input_speaks_of_time():
    view, _ = random_view(0, inputs=InputSchema(uses_amounts=True))
    graph, labels = view.graph, [each.label for each in describe_inputs(["payers"], timed=False)]
    rows = TransferTable(view, ["payers"]).rows(np.arange(graph.edge_count))
    assert rows.shape[1] == len(labels)
    assert not re.search(r"time|before|after|within|\{", " ".join(labels))
    once = (rows[:, 1] == 1) & (graph.source != graph.target)
    payments = np.bincount(graph.source[once], minlength=graph.node_count)[graph.source]
    columns = rows[:, np.array(labels) == "the number of the payer's one-off payments"]
    assert columns.size and (columns == payments[:, None]).all()


def test_what_each_transfer_teaches():
    pairs = ["ab", "ac", "au", "uv", "cu", *["lu"] * 6]
    graph = graph_of(*map(tuple, pairs))
    label = np.array(
        [{"a": 1, "b": 1, "l": 1, "c": 0}.get(each, -1) for each in graph.ids.to_pylist()]
    )
    examples = label_transfers(graph, label, None)
    assert examples.label.tolist() == [True, *[False] * 4, *[True] * 6]
    assert examples.weight.tolist() == [1, 1, 0, UNLABELLED_WEIGHT, 1, *[0.5] * 6]
    given = np.array([0, 1, *[-1] * 9])
    assert label_transfers(graph, label, given).label[:2].tolist() == [False, True]


def test_a_window_without_an_accounts_illicit_transfers_teaches_none():
    graph = graph_of(*map(tuple, ["ab", "Ac", "lc"]))
    ids = graph.ids.to_pylist()
    label = np.array([int(each != "c") for each in ids])
    account = np.array([ord(each.lower()) for each in ids])

    assert label_transfers(graph, label, None).label.tolist() == [True, True, True]
    assert label_transfers(graph, label, None, account).label.tolist() == [True, False, True]


def test_a_fold_learns_nothing_from_the_labels_that_it_may_not_see():
    views, label = random_views(0)
    group = np.arange(len(label)) % 5
    given = np.random.default_rng(0).integers(2, size=views.graph.edge_count)
    hidden = (group[views.graph.source] == 0) | (group[views.graph.target] == 0)
    flipped = np.where(group == 0, 1 - label, label), np.where(hidden, 1 - given, given)
    with short_training():
        one, other = (
            scores_by(TransferFitter(views, *labels, group, 0), group != 0)
            for labels in ((label, given), flipped)
        )
    assert np.array_equal(one, other) and one.std() > 0


def test_a_skipped_transfer_teaches_nothing():
    views, label = random_views(0)
    group, seen = np.arange(len(label)) % 5, np.ones(len(label), bool)
    given, skipped = np.random.default_rng(0).integers(2, size=(2, views.graph.edge_count)) > 0
    with short_training():
        one, other = (
            scores_by(TransferFitter(views, label, each, group, 0, None, skipped), seen)
            for each in (given.astype(int), (given ^ skipped).astype(int))
        )
    assert np.array_equal(one, other) and one.std() > 0


def test_a_transfer_with_no_time_is_near_none_wherever_the_clock_starts():
    edges = np.arange(300)

    def second_inputs(start):
        shift = np.where(edges % 5, start, np.nan)
        view, _ = random_view(0, change=lambda graph: replace(graph, time=graph.time + shift))
        return TransferTable(view, ["payers"]).around(np.full(300, 0.5))(edges)

    assert np.array_equal(second_inputs(0), second_inputs(1000))


def test_a_fold_that_holds_out_the_only_hub_scores_all_transfers_alike():
    views, label = random_views(0, change=lambda graph: replace(graph, source=0 * graph.source))
    nodes = np.arange(len(label))
    with short_training():
        log_odds = scores_by(TransferFitter(views, label, None, nodes, 0), nodes > 0)
    assert len(set(log_odds)) == 1 and -10 < log_odds[0] < 0


def test_every_period_has_its_share_of_the_unlabelled_accounts():
    graph = graph_of(*((f"a{n}", f"b{n}", 1, 0) for n in range(2000)))
    number = np.arange(graph.node_count)
    value = np.where(number % 4, -1, number // 4 % 2).astype(np.int8)
    sample = whole_sample(graph, Labels(value, np.where(value >= 0, number / 40, np.nan)))
    folds = make_folds(sample, 0)
    assert folds.after is not None
    assert (sample.label[folds.held_out] == -1).mean() == pytest.approx(0.75, abs=0.05)


def test_a_copy_of_a_known_account_is_not_learned_as_ordinary(monkeypatch):
    views, label = random_views(0)
    label[10:] = -1
    unknown, learned = np.arange(len(label)) >= 20, []
    fitter = TransferFitter(views, label, None, np.arange(len(label)) % 5, 0, unknown)
    rows = views.of_edges
    monkeypatch.setattr(views, "of_edges", lambda *given: learned.append(given[0]) or rows(*given))
    with short_training():
        fitter.fit([np.ones(len(label), bool)])
    ends = np.stack([views.graph.source, views.graph.target])[:, learned[0]]
    ordinary = ends[:, (label[ends] == -1).all(0)]
    assert ordinary.size and not unknown[ordinary].any()

from dataclasses import replace

import numpy as np
import pytest
import torch

from sinktrace.models.detectors.trees import FlowTable, Trees
from sinktrace.models.explain.factors import strongest_factors
from sinktrace.models.explain.reasons import in_order, mark_slight
from sinktrace.models.explain.transfers import HighestTransfers, with_transfer_reasons
from sinktrace.models.explain.wording import around_ids, score_text
from sinktrace.models.measures.neighbourhood import Neighbourhoods, Scope
from sinktrace.models.scoring.conformance import conform
from sinktrace.models.scoring.ranking import ScoreOptions
from sinktrace.models.scoring.scores import score
from tests.graphs import as_networkx, assert_same_scores


def view_of(detector, batch):
    return detector.model.view(conform(batch, detector.manifest.inputs).graph)


def log_odds_after_reset(model, view, node, factors):
    """Sets each factor's measure to its typical value on every node along its path."""
    derived, features = view.derived.clone(), view.features.clone()
    for scope, measure in factors:
        nodes = torch.tensor([node])
        for relation in scope.path:
            nodes = view.adjacency[relation].take(nodes).nodes
        typical, width = model.typical[scope.name][measure], derived.shape[1]
        if measure < width:
            view.derived[nodes, measure] = typical
        else:
            view.features[nodes, measure - width] = typical
    view.encoded.clear()
    weights = model.spec.calibration.weights
    total = sum(
        w * float(model.detectors[name].log_odds(view)[node]) for name, w in weights.items()
    )
    view.derived, view.features = derived, features
    return total


def test_resetting_the_named_factors_lowers_the_score_more_than_resetting_others(detector, batch):
    model, view, random = detector.model, view_of(detector, batch), np.random.default_rng(0)
    alerts = model.score(view).topk(12).indices
    factors = strongest_factors(model, view, alerts)
    named_drop, other_drop = [], []
    for row, node in enumerate(alerts.tolist()):
        named = [
            (figure.scope, f.measure)
            for f in factors
            if f.row == row and f.weight > 0
            for figure in filter(None, (f.tells_own and f.own, f.near))
        ]
        unnamed = np.setdiff1d(range(len(view.measures)), [measure for _, measure in named])
        others = [(scope, random.choice(unnamed)) for scope, _ in named]
        before = log_odds_after_reset(model, view, node, [])
        named_drop.append(before - log_odds_after_reset(model, view, node, named))
        other_drop.append(before - log_odds_after_reset(model, view, node, others))

    assert min(named_drop) > 0
    assert np.mean(np.greater(named_drop, other_drop)) >= 0.9
    assert np.mean(named_drop) > 2 * np.mean(other_drop)


def test_the_shares_account_for_the_whole_score(detector, batch):
    model, view = detector.model, view_of(detector, batch)
    nodes = torch.arange(0, batch.node_count, 7)

    explained = sum(share.sum(1) for share in model.attribute(view, nodes).values())
    if model.transfers:
        explained += model.transfer_share(view, nodes)

    baseline = model.score(view)[nodes].logit() - explained
    assert baseline.max() - baseline.min() < 1e-3


def test_every_alert_has_three_to_five_reasons_and_real_neighbours(detector, batch):
    ids, oracle = batch.ids.to_pylist(), as_networkx(batch).to_undirected()
    scores = score(detector, batch)

    for alert in scores.queue.to_pylist():
        weights = [reason["weight"] for reason in alert["reasons"]]
        around = {ids[other] for other in oracle[ids.index(alert["id"])]}
        assert 3 <= len(weights) <= 5
        assert weights == sorted(weights, reverse=True)
        measures = [name for reason in alert["reasons"] for name in reason["measures"]]
        assert len(set(measures)) == len(measures)
        assert all(reason["value"] != reason["typical"] for reason in alert["reasons"])
        assert len(alert["neighbours"]) == min(5, len(around))
        assert set(alert["neighbours"]) <= around
        named = [each["parties"][:1] for each in alert["reasons"] if each["weight"] > 0]
        behind = {each["via"] or each["id"] for first in named for each in first} - {alert["id"]}
        assert set(alert["neighbours"][: len(behind)]) == behind
    assert scores.table["reasons"][len(scores.queue)].as_py() == []


@pytest.mark.parametrize(
    ("weights", "texts"),
    [
        ([0.02, 9, 0.03, 0.01, 0.5], ["9", "0.5", "0.03 (adds little to the score)"]),
        ([0.2, 9, 0.3, 0.01, 0.5], ["9", "0.5", "0.3", "0.2"]),
        ([-9, 0.01, -0.5, -2], ["0.01", "-9", "-2"]),
    ],
)
def test_a_slight_reason_only_makes_up_three_and_says_so(weights, texts):
    reasons = in_order([{"weight": each, "text": str(each)} for each in weights])
    mark_slight(reasons)
    assert [each["text"] for each in reasons] == texts


def test_a_weight_is_the_measures_share_wherever_it_is_not_typical(detector, batch):
    model, view = detector.model, view_of(detector, batch)
    nodes, names = model.score(view).topk(12).indices, [each.name for each in view.measures]
    expected = 0
    for scope, share in model.attribute(view, nodes).items():
        values = Neighbourhoods(view, nodes).values(scope, names)
        usual = values.isclose(model.typical[scope.name], equal_nan=True)
        expected += share.masked_fill(usual | values[:, :1].isnan(), 0)

    # The numbers of payers and payees, which come first, also take the shares of empty paths.
    factors = [each for each in strongest_factors(model, view, nodes) if each.measure > 1]

    weights = [float(expected[each.row, each.measure]) for each in factors]
    assert factors and [each.weight for each in factors] == pytest.approx(weights, abs=1e-5)


def test_the_parties_named_are_the_most_extreme_and_have_the_values_given(detector, batch):
    view, ids, oracle = view_of(detector, batch), batch.ids.to_pylist(), as_networkx(batch)
    table, position = view.values(slice(0, view.node_count)).numpy(), view.position
    step = {"payers": oracle.pred, "payees": oracle.succ}
    step["counterparties"] = oracle.to_undirected().adj
    alerts = score(detector, batch, ScoreOptions(queue_share=0.3)).queue.to_pylist()
    checked = 0

    for alert, reason in [(one, each) for one in alerts for each in one["reasons"]]:
        (scope, name), node = reason["factor"].split(":", 1), ids.index(alert["id"])
        others = [each for each in reason["parties"] if each["id"] != alert["id"]]
        linked = [id for _, id in around_ids(reason) if id]
        assert linked == [id for each in others for id in (each["id"], each["via"]) if id]
        if scope == "own":
            continue
        *path, statistic = scope.split(".")
        reached = list(step[path[0]][node])
        if path[1:]:
            first = reason["parties"][0]
            assert ids.index(first["via"]) in reached
            assert ids.index(first["id"]) in step[path[1]][ids.index(first["via"])]
            reached = [far for near in reached for far in step[path[1]][near]]
        values = table[:, position[name]]
        low = statistic == "min" or (statistic == "mean" and is_below_typical(reason))
        extreme = sorted(filter(np.isfinite, values[reached]), reverse=not low) or [np.nan]
        given = [np.nan if each["value"] is None else each["value"] for each in reason["parties"]]
        named = [ids.index(each["id"]) for each in reason["parties"]]
        assert named and set(named) <= set(reached)
        np.testing.assert_array_equal(given, values[named])
        np.testing.assert_array_equal(given, extreme[: len(given)])
        checked += 1
    assert checked > 20


def is_below_typical(reason):
    return None not in (reason["value"], reason["typical"]) and reason["value"] < reason["typical"]


def test_the_order_of_rows_changes_no_word(detector, batch):
    # With round amounts and whole days, many parties and transfers tie.
    blunt = replace(batch, amount=batch.amount.round(-3) + 500, time=batch.time // 86400 * 86400)
    shuffled = blunt.with_edges(np.random.default_rng(0).permutation(batch.edge_count))
    options = ScoreOptions(queue_share=0.1).unchecked()

    assert_same_scores(*(score(detector, each, options).table for each in (blunt, shuffled)))


def test_two_step_summaries_match_a_plain_walk(detector, batch):
    view, oracle = view_of(detector, batch), as_networkx(batch)
    nodes = torch.arange(0, batch.node_count, 11)

    found = Neighbourhoods(view, nodes).values(Scope(("payers", "payees"), "min"), ["payers"])

    siblings = [[w for u in oracle.pred[v] for w in oracle[u]] for v in nodes.tolist()]
    expected = [min(map(oracle.in_degree, each), default=np.nan) for each in siblings]
    np.testing.assert_array_equal(found[:, 0], expected)
    for part in detector.model.detectors.values():
        if isinstance(part, Trees):
            columns = [Neighbourhoods(view, nodes).values(*group) for group in part.inputs.groups()]
            rows = FlowTable(view, part.inputs).rows(nodes)
            np.testing.assert_array_equal(rows, torch.cat(columns, 1))


@pytest.mark.parametrize("detector_dir", ["transfers"], indirect=True)
def test_a_transfer_to_itself_is_no_receipt(detector, batch):
    graph = view_of(detector, batch).graph
    view = detector.model.view(replace(graph, target=graph.source))
    node, rank = graph.source[:1].astype(np.int64), np.arange(graph.node_count)
    highest = HighestTransfers.of(detector.model, view, node, rank.argsort())
    [[reason]] = with_transfer_reasons(detector.model, view, node, [[]], highest, [1.0])
    assert reason["text"].startswith("Its highest-scoring transfer, one to itself of ")
    shown = map(score_text, (reason["value"], reason["typical"]))
    assert "scores {}; typical {}".format(*shown) in reason["text"] and not reason["parties"]


@pytest.mark.parametrize("detector_dir", ["transfers"], indirect=True)
def test_a_transfers_score_is_never_0_or_1(detector):
    least, most = detector.model.transfers.calibrated(np.array([-1e6, 1e6]))
    assert 0 < least < 1e-30 and 1 - 1e-7 < most < 1

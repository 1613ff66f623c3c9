from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

from sinktrace.models.graph.timeline import Timeline
from sinktrace.models.measures.flows.relays import measure_relays, measure_waits
from tests.graphs import disguised, graph_of, random_graph, side_by_side

NAN, DAY = float("nan"), 86400
NAMES = ("time_held", "quickest_held", "forwarded_share", "relayed_share", "relay_chain")


def relays(graph, soon):
    found = measure_relays(Timeline.of(graph), soon)
    return np.stack([found[name] for name in NAMES], 1)


def of_account(*moves, soon=3600):
    """From rows of (amount, time). A payment is negative."""
    graph = graph_of(*(("v", "b", -a, t) if a < 0 else ("a", "v", a, t) for a, t in moves))
    return relays(graph, soon)[graph.ids.to_pylist().index("v")]


def slowly(graph, soon):
    """The manual's definitions for whole amounts, following each coin."""
    transfers = [
        ((source, time), (target, time))
        for source, target, amount, time in zip(
            graph.source, graph.target, graph.amount, graph.time, strict=True
        )
        if source != target and amount > 0 and time == time
        for _ in range(int(amount))
    ]
    paid, received, spent, stacks = (defaultdict(list) for _ in range(4))
    for payment, receipt in transfers:
        paid[payment].append(receipt)
        received[receipt].append(payment)
    for node, time in sorted({*paid, *received}):
        stacks[node] += [time] * len(received[node, time])
        for _ in paid[node, time][: len(stacks[node])]:
            spent[node].append((stacks[node].pop(), time))

    def handed_on(node, first, last):
        gone = sum(first <= came <= last and went - came <= 10 * soon for came, went in spent[node])
        return gone / sum(n == node and first <= t <= last for _, (n, t) in transfers)

    @cache
    def weight(node, came, went):
        if went - came > 10 * soon:
            return 0
        share = max(handed_on(node, came, came), handed_on(node, went - 10 * soon, went))
        return min(1, max(0, (share - 0.6) / 0.2))

    @cache
    def before_payment(node, time, depth):
        coins = [came for came, went in spent[node] if went == time and depth]
        steps = (weight(node, t, time) * (1 + before_receipt(node, t, depth - 1)) for t in coins)
        return sum(steps) / len(paid[node, time])

    @cache
    def before_receipt(node, time, depth):
        return np.mean([before_payment(*lot, depth) for lot in received[node, time]])

    @cache
    def after_receipt(node, time, depth):
        coins = [(weight(node, time, t), t) for came, t in spent[node] if came == time and depth]
        whole = max(sum(w for w, _ in coins), 0.8 * len(received[node, time]))
        return sum(w * (1 + after_payment(node, t, depth - 1)) for w, t in coins) / whole

    @cache
    def after_payment(node, time, depth):
        return np.mean([after_receipt(*lot, depth) for lot in paid[node, time]])

    def first_tenth(ordered):
        return np.repeat(ordered, 10)[: len(ordered)].mean()

    rows = []
    for node in range(graph.node_count):
        held = sorted(went - came for came, went in spent[node])
        came = [lot for _, lot in transfers if lot[0] == node]
        went = [lot for lot, _ in transfers if lot[0] == node]
        chains = [before_receipt(*lot, 12) + after_receipt(*lot, 12) for lot in came]
        chains += [before_payment(*lot, 12) + after_payment(*lot, 12) for lot in went]
        rows.append(
            [
                np.mean(held) if held else NAN,
                first_tenth(held) if held else NAN,
                sum(each <= soon for each in held) / len(came) if came else NAN,
                sum(weight(node, *coin) for coin in spent[node]) / len(went) if went else NAN,
                first_tenth(np.minimum(sorted(chains)[::-1], 12)) if chains else 0,
            ]
        )
    return np.array(rows)


@pytest.mark.parametrize("seed", range(12))
def test_the_measures_match_following_each_coin(seed):
    graph = random_graph(seed, nodes=14, edges=30 + 8 * seed)
    amount = np.random.default_rng(seed).choice([0, 1, 3, 4, 5, 10, NAN], graph.edge_count)
    graph = replace(graph, amount=amount, time=graph.time * 4)
    soon = (0.5, 4)[seed % 2]
    waits = measure_waits(Timeline.of(replace(graph, amount=None)))
    counted = slowly(replace(graph, amount=np.ones(graph.edge_count)), soon)

    np.testing.assert_allclose(relays(graph, soon), slowly(graph, soon), atol=1e-8)
    np.testing.assert_allclose(np.stack(list(waits.values()), 1), counted[:, :2])


@pytest.mark.parametrize(
    ("moves", "expected"),
    {
        "a cent before a long hold ends": (
            [(1e4, 0), (0.01, 300 * DAY - 60), (-1e4, 300 * DAY)],
            (300 * DAY, 300 * DAY, 0, 0, 0),
        ),
        "a cent within a relay": ([(1e4, 0), (0.01, 30), (-9500, 60)], (60, 60, 0.95, 1, 1)),
        "a cent too much": ([(1e4, 0), (-10000.01, 60)], (60, 60, 1, 1, 1)),
        "only a cent passes": ([(1e4, 0), (0.01, DAY), (-0.01, DAY)], (NAN, NAN, 0, NAN, 0)),
        "only a cent arrives": ([(0.01, 0), (-1e4, 60)], (NAN, NAN, NAN, 0, 0)),
        "three as one": ([(100, 0), (100, 60), (100, 120), (-240, 180)], (105, 60, 0.8, 1, 1)),
        "one as three": ([(300, 0), (-95, 60), (-95, 120), (-95, 180)], (120, 60, 0.95, 1, 1)),
        "exactly 80%": ([(3.0, 0), (-2.4, 60)], (60, 60, 0.8, 1, 1)),
        "half": ([(3.0, 0), (-1.5, 60)], (60, 60, 0.5, 0, 0)),
        "a dormant balance": ([(4e3, 0), (1e3, DAY), (-900, DAY + 60)], (60, 60, 0.18, 1, 1)),
        "unknown amounts": ([(10, 0), (NAN, 30), (-10, 60)], (60, 60, 1, 1, 1)),
        "no known amount": ([(NAN, 0)], (NAN, NAN, NAN, NAN, 0)),
        "paid before receiving": ([(-10, 0), (10, 60)], (NAN, NAN, 0, 0, 0)),
    }.values(),
)
def test_examples(moves, expected):
    assert of_account(*moves) == pytest.approx(expected, rel=1e-4, abs=1e-4, nan_ok=True)


@pytest.mark.parametrize(("links", "expected"), [(1, 0), (6, 5), (20, 12)])
def test_a_chain_of_exact_80_percents_counts_in_full_at_every_node(links, expected):
    amounts = [float(3 * Fraction(4, 5) ** i) for i in range(links)]
    graph = graph_of(*((f"n{i}", f"n{i + 1}", each, i) for i, each in enumerate(amounts)))

    assert relays(graph, 1)[:, -1].tolist() == [expected] * (links + 1)


@pytest.mark.parametrize("seed", range(20))
def test_a_cent_anywhere_moves_nothing_by_much_more_than_its_weight(seed):
    random = np.random.default_rng(seed)
    # Round sums put many nodes exactly on a limit.
    amount = random.choice([6e3, 8e3, 1e4, 2e4], 60)
    ends, time = random.integers(10, size=(2, 60)).astype(str), random.integers(40, size=60)
    rows = [(f"{n}", f"{n}", 0, 0) for n in range(10)] + [*zip(*ends, amount, time, strict=True)]
    plain = relays(graph_of(*rows), 1)
    weight, ranges = 0.01 / 6e3, np.array([40, 40, 1, 1, 12])

    for _ in range(15):
        cent = (*random.integers(10, size=2).astype(str), 0.01, random.integers(80) / 2)
        found = relays(graph_of(*rows, cent), 1)
        np.testing.assert_allclose(found / ranges, plain / ranges, rtol=0, atol=12 * weight)


@pytest.mark.parametrize("seed", range(6))
def test_crowded_moments_give_the_same_bits_in_any_order(seed):
    graph = random_graph(seed, nodes=25, edges=600)
    batch, old = disguised(side_by_side(random_graph(99), graph), seed, 1.7e9)

    np.testing.assert_array_equal(relays(batch, 0.3)[np.argsort(old)[40:]], relays(graph, 0.3))

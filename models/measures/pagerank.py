"""PageRank before it is scaled, on any device."""

import torch
from torch import Tensor

from sinktrace.models.graph.adjacency import Neighbours
from sinktrace.models.graph.neighbours.summing import weighted_sums

DAMPING = 0.85
# Fixed, so that every node sums as many terms, whatever else is in the batch. 0.85 ** 104 < 1e-7.
PAGERANK_ROUNDS = 104
ROUNDS_BETWEEN_DROPS = 4
# A rate that is this steady puts a node's sum within a hundredth of float32's last bit.
_STEADY_WITHIN = 1e-10
# With fewer links, looking for a steady rate costs more than the rounds that it could save.
FEWEST_FOR_SERIES = 100_000
_RATES_SAMPLED = 1000


def pagerank_mass(payers: Neighbours, payees: Neighbours) -> Tensor:
    """Solves x(v) = 1 + 0.85 Σ x(u) / out(u) over edges u→v. x / Σx is PageRank.

    Round k adds what arrives by walks of k steps. A node is dropped from the later rounds once
    their sum is known:

    - A node that no such walk reaches is reached by no longer one.
    - If what arrives shrinks by one rate at a node and at all that lie upstream of it, it goes on
      doing so, and the rest is a geometric series. So is the `inflow` from those to the others.
    """
    share = DAMPING / payees.degree.clamp(min=1).double()
    mass = torch.ones_like(share)
    nodes = torch.arange(len(mass), device=mass.device)
    arriving, total, received = mass.clone(), mass.clone(), weighted_sums(payers, share)
    inflow, rate = None, 0.0
    for rounds_left in reversed(range(0, PAGERANK_ROUNDS, ROUNDS_BETWEEN_DROPS)):
        for _ in range(ROUNDS_BETWEEN_DROPS):
            before, arriving = arriving, received(arriving)
            if inflow is not None:
                arriving += inflow
                inflow *= rate
            total += arriving
        kept = arriving > 0
        is_worth_it = inflow is None and len(payers.nodes) >= FEWEST_FOR_SERIES
        if is_worth_it and (steady := _steady_rate(before, arriving, nodes, payees)):
            rate, kept = steady
            settled = arriving.masked_fill(kept, 0)
            total += settled * sum(rate**power for power in range(1, rounds_left + 1))
            inflow = received(settled)
        count = int(kept.count_nonzero())
        if not count:
            break
        if 3 * count < 2 * len(nodes):
            mass[nodes] = total
            at = kept.nonzero()[:, 0]
            nodes, arriving, total, share = (x[at] for x in (nodes, arriving, total, share))
            inflow = None if inflow is None else inflow[at]
            payers = payers.among(kept)
            received = weighted_sums(payers, share)
    mass[nodes] = total
    return mass


def _steady_rate(
    before: Tensor, arriving: Tensor, nodes: Tensor, payees: Neighbours
) -> tuple[float, Tensor] | None:
    """The rate that most of `nodes` share, and a mask of the others, if these pay none of those."""

    def strays(part: slice) -> Tensor:
        return (arriving[part] - rate * before[part]).abs_() > _STEADY_WITHIN * arriving[part]

    sample = slice(None, None, len(nodes) // _RATES_SAMPLED + 1)
    rate = float((arriving[sample] / before[sample]).nanmedian())
    if not 0 < rate < 1 or 2 * int(strays(sample).sum()) > len(nodes[sample]):
        return None
    unsteady = strays(slice(None))
    # Half is few enough that the steady ones are then dropped, as they must be.
    if 2 * int(unsteady.count_nonzero()) > len(nodes):
        return None
    is_steady = unsteady.new_zeros(payees.node_count).index_put_((nodes,), ~unsteady)
    return None if is_steady[payees.take(nodes[unsteady]).nodes].any() else (rate, unsteady)

"""Every family of measures: what works it out, what it needs, and the words an analyst reads.

Stored bundles name their measures, so a released name never changes its meaning.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Literal, NamedTuple, TypeAlias

from torch import Tensor

from sinktrace.models.graph import Array
from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures import (
    chains,
    cycles,
    motifs,
    released,
    structure,
)
from sinktrace.models.measures.flows import amounts, relays, timing
from sinktrace.models.measures.forms import GraphForms
from sinktrace.models.measures.pagerank import pagerank_mass
from sinktrace.models.measures.released_labels import RELEASED_LABELS

Unit: TypeAlias = Literal["number", "share", "amount", "duration"]


class Measure(NamedTuple):
    """`label` names the measure; `sentence` states it of one node, around {value} and {soon}."""

    name: str
    label: str
    unit: Unit = "number"
    sentence: str | None = None
    given: bool = False  # a column of the user's own, not one that is derived


class Family(NamedTuple):
    """Measures that are worked out together. `compute` gives a value for each node, by name.

    Families that read the `links` (adjacency and triangles) run beside those that read the
    `transfers` (edges and timeline), so that no core waits for a form. Those of `both` come last.
    """

    compute: Callable[[GraphForms], Mapping[str, Array | Tensor]]
    measures: tuple[Measure, ...]
    needs_amounts: bool = False
    needs_times: bool = False
    # Stands in for another family where there are no amounts.
    for_no_amounts: bool = False
    # Worked out for the released bundles that name it, and never trained on.
    retired: bool = False
    # Of new models, only the paper's method uses it.
    paper_only: bool = False


def _sides(name: str, label: str, unit: Unit = "number") -> tuple[Measure, ...]:
    return (
        Measure(f"{name}_in", label.format("receipt"), unit),
        Measure(f"{name}_out", label.format("payment"), unit),
    )


def _released(name: str, unit: Unit, sentence: str | None = None) -> Measure:
    return Measure(name, RELEASED_LABELS[name], unit, sentence)


_CLUSTERING = "share of counterparty pairs that deal with each other"
_TIMED_CYCLES = "number of three-party cycles paid in order of time"
_BOUNDED = " (outside dense cores)"

FAMILIES = {
    "degrees": Family(
        compute=lambda forms: structure.measure_degrees(forms.adjacency),
        measures=(
            Measure("payers", "number of payers"),
            Measure("payees", "number of payees"),
            Measure("degree_ratio", "ratio of payers to payees"),
        ),
    ),
    "pagerank": Family(
        compute=lambda forms: {
            "pagerank": pagerank_mass(forms.adjacency.payers, forms.adjacency.payees)
        },
        measures=(Measure("pagerank", "pull on upstream money (PageRank)"),),
    ),
    "clustering": Family(
        compute=lambda forms: {
            "clustering": structure.clustering_coefficient(forms.adjacency, forms.triangles)
        },
        paper_only=True,
        measures=(Measure("clustering", _CLUSTERING, "share"),),
    ),
    "bounded clustering": Family(
        compute=lambda forms: {
            "bounded_clustering": structure.clustering_coefficient(
                forms.adjacency, forms.bounded_triangles
            )
        },
        measures=(Measure("bounded_clustering", _CLUSTERING + _BOUNDED, "share"),),
    ),
    "depths": Family(
        compute=lambda forms: chains.measure_depths(forms.adjacency, forms.rings),
        measures=(
            Measure("depth_before", "length of the longest chain leading in (counted to 8)"),
            Measure("depth_after", "length of the longest chain leading out (counted to 8)"),
            Measure("origin_distance", "number of steps from the nearest origin (counted to 8)"),
            Measure("end_distance", "number of steps to a party that pays nobody (counted to 8)"),
            Measure("coreness", "depth in the network's core"),
        ),
    ),
    "reverse pagerank": Family(
        compute=lambda forms: {
            "reverse_pagerank": pagerank_mass(forms.adjacency.payees, forms.adjacency.payers)
        },
        measures=(Measure("reverse_pagerank", "spread of money downstream (reverse PageRank)"),),
    ),
    "rings": Family(
        compute=lambda forms: chains.measure_rings(forms.rings),
        measures=(Measure("ring_size", "size of the ring that money can go round"),),
    ),
    "peeling": Family(
        compute=lambda forms: chains.measure_peeling(forms.adjacency),
        measures=(
            Measure("peel_length", "length of the peel chain (counted to 8)"),
            Measure("peel_position", "place along the peel chain (counted to 8)"),
        ),
    ),
    "motifs": Family(
        compute=lambda forms: motifs.measure_motifs(forms.adjacency),
        measures=(
            Measure("reach_in", "number of parties two steps upstream"),
            Measure("reach_out", "number of parties two steps downstream"),
            Measure("scatter", "number of parallel routes to one party"),
            Measure("gather", "number of parallel routes from one party"),
            Measure("scattered_via", "number of scatter-gather routes served"),
            Measure("round_trips", "number of parties that both pay and are paid"),
            Measure("cycles_3", "number of three-party cycles"),
            Measure("cycles_4", "number of four-party cycles"),
        ),
    ),
    "counts": Family(
        compute=lambda forms: amounts.measure_counts(forms.graph),
        measures=_sides("transfers", "number of {}s"),
    ),
    "amounts": Family(
        compute=lambda forms: amounts.measure_amounts(forms.graph, forms.timeline),
        needs_amounts=True,
        measures=(
            *_sides("total", "total of {}s", "amount"),
            *_sides("smallest", "smallest {}", "amount"),
            *_sides("median", "median {}", "amount"),
            *_sides("largest", "largest {}", "amount"),
            *_sides("variation", "variation in {} size", "share"),
            *_sides("round", "share of {}s in round sums", "share"),
            *_sides("repeated", "share of {}s in repeated sums", "share"),
            Measure(
                "passed_on", "share passed on", "share", "pays out {value} of what it receives"
            ),
        ),
    ),
    "timing": Family(
        compute=lambda forms: timing.measure_timing(forms.timeline, forms.soon),
        needs_times=True,
        measures=(
            *_sides("span", "time from first to last {}", "duration"),
            *_sides("gap", "average time between {}s", "duration"),
            *_sides("irregularity", "irregularity of {} times", "share"),
            *_sides("burst", "share of {}s within {{soon}} of the one before", "share"),
            Measure("lifetime", "active life", "duration", "is active for {value}"),
            Measure("first_delay", "time from first receipt to first payment", "duration"),
            Measure("last_delay", "time from last receipt to last payment", "duration"),
        ),
    ),
    "cycles": Family(
        compute=lambda forms: {
            "bounded_timed_cycles": cycles.count_timed_cycles(
                forms.timeline, forms.bounded_triangles
            )
        },
        needs_times=True,
        measures=(Measure("bounded_timed_cycles", _TIMED_CYCLES + _BOUNDED),),
    ),
    "relays": Family(
        compute=lambda forms: relays.measure_relays(forms.timeline, forms.soon),
        needs_amounts=True,
        needs_times=True,
        measures=(
            Measure(
                "time_held",
                "holding time of the money paid on",
                "duration",
                "holds the money that it pays on for {value} on average",
            ),
            Measure(
                "quickest_held",
                "holding time of the quickest tenth of the money paid on",
                "duration",
            ),
            Measure(
                "forwarded_share",
                "share of money forwarded within {soon}",
                "share",
                "forwards {value} of what it receives within {soon}",
            ),
            Measure("relayed_share", "share of money paid out in relays", "share"),
            Measure("relay_chain", "length of the chain of relays (counted to 12)"),
        ),
    ),
    "waits": Family(
        compute=lambda forms: relays.measure_waits(forms.timeline),
        needs_times=True,
        for_no_amounts=True,
        measures=(
            Measure(
                "payment_wait", "wait from a receipt to the payment paired with it", "duration"
            ),
            Measure(
                "quickest_wait", "wait in the quickest tenth of receipt-payment pairs", "duration"
            ),
        ),
    ),
    "released cycles": Family(
        compute=lambda forms: released.measure_cycles(forms.timeline, forms.triangles),
        needs_times=True,
        retired=True,
        measures=(Measure("timed_cycles", _TIMED_CYCLES),),
    ),
    "released delays": Family(
        compute=lambda forms: released.measure_delays(forms.timeline),
        needs_times=True,
        retired=True,
        measures=(
            _released(
                "holding_time",
                "duration",
                "pays {value} after its last receipt of any size, on average",
            ),
            _released("shortest_hold", "duration"),
        ),
    ),
    "released matches": Family(
        compute=lambda forms: released.measure_matches(forms.timeline, forms.soon),
        needs_amounts=True,
        needs_times=True,
        retired=True,
        measures=(
            _released("forwarded_soon", "share"),
            _released("relayed", "share"),
            _released("relay_length", "number"),
        ),
    ),
}

# Fitted, so it has no family, and `View` supplies it.
FITTED = Measure("sink_distance", "distance from the centre of the model's riskiest cluster")
MEASURES = {measure.name: measure for family in FAMILIES.values() for measure in family.measures}
MEASURES[FITTED.name] = FITTED
FAMILY_OF = {measure.name: name for name, family in FAMILIES.items() for measure in family.measures}
PAPER_MEASURES = (*structure.STRUCTURE, FITTED.name)
SINK_DISTANCE = PAPER_MEASURES.index(FITTED.name)


def measures_for(inputs: InputSchema) -> tuple[str, ...]:
    """What a new model measures on graphs of this schema. The clusters' measures come first."""
    allowed = (
        measure.name
        for family in FAMILIES.values()
        if not (family.retired or family.paper_only)
        if not (family.for_no_amounts if inputs.uses_amounts else family.needs_amounts)
        if inputs.uses_times or not family.needs_times
        for measure in family.measures
    )
    return tuple(dict.fromkeys((*structure.BOUNDED_STRUCTURE, FITTED.name, *allowed)))


def in_working_order(families: Collection[str]) -> list[str]:
    """For cores that each take the next. The first two make the sparse rows and the timeline side
    by side, and the longest come early. The last fills every core, and takes the most memory."""
    first = ("motifs", "amounts", "pagerank", "bounded clustering", "reverse pagerank", "cycles")
    place = {name: at - len(first) for at, name in enumerate(first)} | {"relays": 1}
    return sorted(families, key=lambda name: place.get(name, 0))

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures.catalogue import FAMILIES, MEASURES, measures_for
from sinktrace.models.measures.forms import GraphForms
from tests.graphs import (
    CPU,
    random_graph,
)


def test_the_manual_defines_every_measure():
    manual = (Path(__file__).parents[3] / "docs/features.md").read_text()

    assert [name for name in MEASURES if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_a_family_computes_what_it_declares_from_what_it_needs(family):
    graph = random_graph(0)
    bare = replace(
        graph,
        amount=graph.amount if family.needs_amounts else None,
        time=graph.time if family.needs_times else None,
    )

    found, expected = (family.compute(GraphForms(each, 1.0, CPU)) for each in (bare, graph))

    assert found.keys() == {measure.name for measure in family.measures}
    for name, values in found.items():
        np.testing.assert_allclose(values, expected[name], err_msg=name)


@pytest.mark.parametrize(
    ("amounts", "times", "expected"),
    [
        (False, False, set()),
        (True, False, {"total_in"}),
        (False, True, {"lifetime", "bounded_timed_cycles", "payment_wait"}),
        (True, True, {"total_in", "lifetime", "bounded_timed_cycles", "relayed_share"}),
    ],
)
def test_a_model_gets_the_measures_that_its_inputs_allow(amounts, times, expected):
    names = set(measures_for(InputSchema(uses_amounts=amounts, uses_times=times)))

    assert (
        names & {"total_in", "lifetime", "bounded_timed_cycles", "payment_wait", "relayed_share"}
        == expected
    )
    assert not names & {
        "clustering",
        "timed_cycles",
        "holding_time",
        "shortest_hold",
        "forwarded_soon",
        "relayed",
        "relay_length",
    }

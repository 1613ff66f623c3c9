import numpy as np
import pytest

from sinktrace.models.explain.roles import role_of
from sinktrace.models.explain.terms import cluster_text, terms_of
from sinktrace.models.explain.wording import Wording, around_ids, score_text
from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures.catalogue import MEASURES
from sinktrace.models.measures.neighbourhood import Scope


@pytest.mark.parametrize(
    ("name", "value", "typical", "text"),
    [
        (
            "forwarded_share",
            0.98,
            0.12,
            "Forwards 98% of what it receives within 1 hour; typical 12%",
        ),
        (
            "time_held",
            np.nan,
            172800,
            "Holding time of the money paid on: none; typical 2 days",
        ),
        (
            "holding_time",
            60,
            172800,
            "Pays 1 minute after its last receipt of any size, on average; typical 2 days",
        ),
    ],
)
def test_wording(name, value, typical, text):
    inputs = InputSchema(asset="ETH", time_unit="seconds", soon=3600)

    assert Wording(MEASURES[name], Scope(), typical, inputs, "ETH").of(value) == text


@pytest.mark.parametrize(
    ("batch", "model", "value", "typical", "text"),
    [
        (None, None, 9, 2, "9; typical 2 (unit not declared)"),
        ("USD", None, 9, 2, "9 USD; typical 2 (unit not declared)"),
        (None, "ETH", 9, 2, "9 (unit not declared); typical 2 ETH"),
        ("ETH", "ETH", 2.001, 2, "2.001 ETH; typical 2 ETH"),
        (None, None, 9, np.nan, "9 (unit not declared); typical none"),
        ("ETH", "ETH", np.nan, 2, "none; typical 2 ETH"),
    ],
)
def test_each_amount_has_the_unit_that_its_own_side_declares(batch, model, value, typical, text):
    wording = Wording(MEASURES["median_out"], Scope(), typical, InputSchema(asset=model), batch)

    assert wording.of(value) == f"Median payment: {text}"


def party(id, value, via=None):
    return {"id": id, "value": value, "via": via}


@pytest.mark.parametrize(
    ("scope", "value", "parties", "counts", "text"),
    [
        (
            "payers.max",
            9,
            [party("a", 9)],
            (12, 12),
            "9 ETH for payer a, the highest among its 12 payers",
        ),
        ("payees.mean", 9, [party("a", 9)], (1, 1), "9 ETH for payee a, its only payee"),
        (
            "payees.min",
            9,
            [party("a", 9)],
            (3, 1),
            "9 ETH for payee a, and none for the rest of its 3 payees",
        ),
        (
            "payers.min",
            np.nan,
            [party("a", None)],
            (3, 0),
            "none for payer a, nor for any other of its 3 payers",
        ),
        (
            "payers.mean",
            6,
            [party("a", 9), party("me", 3)],
            (5, 2),
            "9 ETH for payer a, 3 ETH for itself, and 6 ETH on average over the 2 of its 5 payers "
            "that have one",
        ),
        (
            "payers.mean",
            6,
            [party("a", 9), party("b", 9)],
            (3, 3),
            "9 ETH for payer a and payer b, and 6 ETH on average over its 3 payers",
        ),
        (
            "payers.payees.min",
            1,
            [party("b", 1, "a")],
            (1, 1),
            "1 ETH for payee b of its payer a, the lowest among its payers' payees",
        ),
    ],
)
def test_a_neighbourhood_is_told_by_name(scope, value, parties, counts, text):
    *path, statistic = scope.split(".")
    inputs = InputSchema(asset="ETH")
    wording = Wording(MEASURES["total_in"], Scope(tuple(path), statistic), 2, inputs, "ETH")

    assert wording.around(value, parties, "me", *counts) == f"{text}; typical 2 ETH"


def test_an_id_is_told_from_a_figure_that_reads_the_same():
    text = "8 for payee 8 of its payer (.*, the lowest; typical 8"

    assert around_ids({"text": text, "parties": [party("8", 8, "(.*")]}) == [
        ("8 for payee ", "8"),
        (" of its payer ", "(.*"),
        (", the lowest; typical 8", None),
    ]


@pytest.mark.parametrize(
    ("score", "text"),
    [
        (0.5, "0.500"),
        (0.942031, "0.94203"),
        (0.9999, "0.999900"),
        (1 - 1.234e-9, "0.99999999877"),
        (np.nextafter(1, 0), "0.9999999999999999"),
        (0.00046, "0.00046"),
        (1e-300, "under 0.000001"),
    ],
)
def test_a_score_never_reads_as_0_or_1(score, text):
    assert score_text(score) == text


def test_scores_as_shown_keep_their_order_and_tell_the_top_apart():
    shown = [float(score_text(1 / (1 + np.exp(-each)))) for each in np.arange(-13, 30, 0.02)]

    assert shown == sorted(shown) and shown[0] > 0 and shown[-1] < 1
    top = [each for each in shown if each > 0.5]
    assert len(set(top)) == len(top)


@pytest.mark.parametrize(
    ("payers", "payees", "role"),
    [
        (0, 0, "no transfers"),
        (84, 0, "only receives"),
        (0, 9, "only pays"),
        (84, 1, "collects"),
        (2, 5, "distributes"),
        (4, 1, "receives and pays"),
        (9, 5, "receives and pays"),
    ],
)
def test_a_role_follows_from_payers_and_payees(payers, payees, role):
    assert role_of(payers, payees) == role


def test_a_cluster_is_told_as_a_group():
    assert cluster_text("sink") == "mostly accounts that only receive"
    assert cluster_text("source or fan-in") == "many accounts that only pay, or collect from many"


def test_every_measure_has_its_term_or_needs_none():
    plain = {"payers", "payees", "round_trips", "transfers", "total", "smallest", "largest"}
    plain |= {"gap", "burst"}
    bare = [name for name in MEASURES if not terms_of([{"factor": f"own:{name}"}])]

    assert {name.removesuffix("_in").removesuffix("_out") for name in bare} == plain


def test_a_reason_of_the_first_release_gets_the_meaning_that_it_had():
    relay, steps = terms_of([{"factor": "payers.payees.mean:relay_length"}] * 2)

    assert "80-100% of the account's last receipt" in relay.meaning
    assert steps.name == "Two steps away"


def test_a_chain_of_no_steps_from_a_busy_account_is_explained():
    [chain] = terms_of([{"factor": "own:depth_after"}])

    assert "can all reach each other count as one" in chain.meaning

"""The inputs of the trees that score transfers, in words."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from sinktrace.models.measures.catalogue import MEASURES, Unit
from sinktrace.models.transfers.nearby import MOST_COMPARED

# As shares of the span that the model learned from.
WINDOWS = (0.03, 0.1, 0.25)
_ENDS, _SIDES = ("payer", "payee"), ("receipts", "payments")


class TransferInput(NamedTuple):
    """`label` may hold {soon}, and {0} to {2} for the windows. An empty one is never named."""

    label: str
    unit: Unit = "number"
    measure: str | None = None  # of one of its ends


def _inputs_around(own: str) -> list[TransferInput]:
    windowed: tuple[tuple[Unit, str], ...] = (
        ("number", "in the {} up to it"),
        ("number", "in the {} from it"),
        ("number", "within {} of it"),
        ("share", "that lie within {} of it"),
    )
    return [
        *(
            TransferInput(f"the {unit} of {own} {when.format(window)}", unit)
            for (unit, when), window in product(windowed, ("{0}", "{1}", "{2}"))
        ),
        TransferInput(f"the time since the last other of {own}", "duration"),
        TransferInput(f"the time until the next other of {own}", "duration"),
        TransferInput(f"how near its amount is to one of {own} just before it", "share"),
        TransferInput(f"how near its amount is to one of {own} just after it", "share"),
        TransferInput(f"the number of {own} just around it that have a like amount"),
    ]


def _inputs_without_times(own: str) -> list[TransferInput]:
    """The same columns where all is one moment, so that shares of time and gaps say nothing."""
    alike = f"the number of {own} with a like amount, counted to {MOST_COMPARED} each way"
    return [
        *[TransferInput(f"the number of {own}")] * (3 * len(WINDOWS)),
        *[TransferInput("")] * (len(WINDOWS) + 2),
        *[TransferInput(f"how near its amount is to another of {own}", "share")] * 2,
        TransferInput(alike),
    ]


def describe_inputs(measures: Sequence[str], timed: bool = True) -> list[TransferInput]:
    """The columns of `TransferTable.rows`. A transfer is one-off if its pair dealt only once."""
    found = [
        TransferInput("its amount", "amount"),
        TransferInput("the number of transfers from its payer to its payee"),
        TransferInput("the number of transfers back from its payee to its payer"),
    ]
    for end, side in product(_ENDS, _SIDES):
        own = f"the {end}'s one-off {side}"
        found += _inputs_around(own) if timed else _inputs_without_times(own)
    for among, end in product(("", ", among one-off transfers alone"), _ENDS):
        for measure in map(MEASURES.__getitem__, measures):
            label = f"the {end}'s {measure.label}{among}"
            found.append(TransferInput(label, measure.unit, measure.name))
    return found

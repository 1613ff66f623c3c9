"""Numbers, durations and reasons in plain words."""

import math

from sinktrace.models.flow.catalogue import Measure, Unit
from sinktrace.models.graph import TimeUnit
from sinktrace.models.manifest import InputSchema
from sinktrace.models.neighbourhood import Scope

SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
STATISTIC_WORDS = {"mean": "Average", "min": "Lowest", "max": "Highest"}


def number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def duration(value: float, time_unit: TimeUnit | None) -> str:
    unit, size = ("step" if time_unit == "steps" else "time unit"), 1
    if time_unit == "seconds":
        unit, size = next(
            (item for item in SECONDS.items() if abs(value) >= item[1]), ("second", 1)
        )
    count = number(value / size)
    return f"{count} {unit}" if count == "1" else f"{count} {unit}s"


def quantity(value: float, unit: Unit, inputs: InputSchema) -> str:
    if math.isnan(value):
        return "none"
    if unit == "share":
        return f"{value:,.0%}" if abs(value) >= 0.01 or not value else f"{100 * value:.2g}%"
    if unit == "duration":
        return duration(value, inputs.time_unit)
    return f"{number(value)} {inputs.asset}" if unit == "amount" and inputs.asset else number(value)


def factor_label(measure: Measure, scope: Scope, inputs: InputSchema) -> str:
    """Such as "Highest number of payees among its payers"."""
    label = measure.label
    if not measure.given:
        label = label.format(soon=duration(inputs.soon or 0, inputs.time_unit))
    if not scope.path:
        return label if measure.given else label[0].upper() + label[1:]
    whose = "' ".join(scope.path)
    return f"{STATISTIC_WORDS[scope.statistic]} {label} among its {whose}"


def reason_text(
    measure: Measure, scope: Scope, value: float, typical: float, inputs: InputSchema
) -> str:
    shown, usual = (quantity(each, measure.unit, inputs) for each in (value, typical))
    if shown == usual and measure.unit != "duration":
        shown, usual = (f"{each:.6g}" for each in (value, typical))
    if measure.sentence and not scope.path and not math.isnan(value):
        soon = duration(inputs.soon or 0, inputs.time_unit)
        return f"{measure.sentence.format(value=shown, soon=soon).capitalize()}; typical {usual}"
    return f"{factor_label(measure, scope, inputs)}: {shown}; typical {usual}"

"""Times given as options."""

from datetime import UTC, datetime

from sinktrace.models.errors import InputError
from sinktrace.models.graph import TimeUnit


def parse_time_option(text: str, unit: TimeUnit | None) -> float:
    """A time given as an option, in a graph's unit. A bare date means the end of that day."""
    try:
        return float(text)
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text!r} is not a time.") from None
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return seconds + 86_399.999 if len(text) == 10 else seconds

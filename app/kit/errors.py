"""The service's own refusals. web/problems.py gives each its HTTP status."""

from typing import TypeVar

from sinktrace.models.errors import SinktraceError

Kind = TypeVar("Kind", bound=BaseException)


class UnauthenticatedError(SinktraceError):
    """The caller has not shown who they are."""


class ForbiddenError(SinktraceError):
    """The caller's role does not allow it."""


class NotFoundError(SinktraceError):
    """There is no such thing, or the caller may not know of it."""


class ConflictError(SinktraceError):
    """It cannot be done in the present state."""


class ThinnedError(ConflictError):
    """What was asked for was dropped when its batch was thinned."""

    def __init__(self, batch_id: str) -> None:
        self.batch_id = batch_id

    def __str__(self) -> str:
        return (
            "The batch has been thinned: it keeps only the scores of the nodes that could be "
            "queued, and the evidence of its alerts. This needs more, so restore the batch first, "
            f"on its page or with POST /v1/batches/{self.batch_id}/restore."
        )


class UnsupportedMediaError(SinktraceError):
    """The body is of a type that the route does not take."""


class TooManyError(SinktraceError):
    """The caller has too much work waiting."""


class SetupError(SinktraceError):
    """The service cannot start as it is set up."""


class StorageError(OSError):
    """The store does not answer or refuses the service. The request or job is not at fault."""

    def __str__(self) -> str:
        return f"The storage cannot be used: {self.args[0]}"


def cause_of(error: Exception) -> str:
    """For the records. Only our own errors are written to be read, and others may quote data."""
    return (
        str(error) if isinstance(error, SinktraceError) else f"It failed ({type(error).__name__})."
    )


def error_behind(error: BaseException | None, kind: type[Kind]) -> Kind | None:
    """The first of this kind among an error and those that it was raised from."""
    while error is not None and not isinstance(error, kind):
        error = error.__cause__ or error.__context__
    return error

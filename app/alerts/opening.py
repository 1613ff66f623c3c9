from sqlalchemy.orm import Session

from sinktrace.app.batches.tables import Batch
from sinktrace.app.context import Context


def open_queue_alerts(context: Context, session: Session, batch: Batch) -> None:
    """Put a done batch's queue up for review."""

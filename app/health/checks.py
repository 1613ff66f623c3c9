from sqlalchemy.orm import Session

from sinktrace.app.batches.tables import Batch
from sinktrace.app.jobs.queue import JobQueue


def request_health_check(session: Session, jobs: JobQueue, batch: Batch) -> None:
    """Have a done batch's drift measured."""

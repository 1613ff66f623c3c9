from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from sinktrace.app.batches.tables import Batch, UploadRow


class TrainingRun(UploadRow):
    """`batch_id` scores the same upload."""

    __tablename__ = "trainings"
    __table_args__ = (UniqueConstraint("owner", "idempotency_key"),)
    noun = cited_as = "training"

    model: Mapped[str | None]
    history: Mapped[str | None]
    notes: Mapped[list[str] | None]
    batch_id: Mapped[str | None] = mapped_column(ForeignKey(Batch.id, ondelete="SET NULL"))

    @property
    def ledger(self) -> str | None:
        """The one whose history it learns from, in place of uploaded edges."""
        return self.options.get("ledger")

    @property
    def name(self) -> str:
        return f"the ledger {self.ledger}" if self.ledger else super().name

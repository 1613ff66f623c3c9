from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from sinktrace.app.database import Table, now


class StoredBundle(Table):
    __tablename__ = "bundles"

    version: Mapped[str] = mapped_column(primary_key=True)
    manifest: Mapped[dict[str, Any]]
    added_at: Mapped[datetime] = mapped_column(default=now)


class Promotion(Table):
    """The bundle of the latest promotion is live."""

    __tablename__ = "promotions"

    id: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[str] = mapped_column(ForeignKey(StoredBundle.version))
    promoted_by: Mapped[str]
    promoted_at: Mapped[datetime] = mapped_column(default=now)

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from sinktrace.app.kit.database import TableRow, now


class LooseFolder(TableRow):
    """A folder in storage that no row owns, not yet or no longer.

    `process` is the one that is filling it. Once that is null, the folder is to be removed.
    `subject` is what the audit log knows it by, if the log says that it was deleted.
    `retry_at` is set once its removal has failed, or if that is not yet due.
    """

    __tablename__ = "loose_folders"

    key: Mapped[str] = mapped_column(primary_key=True)
    process: Mapped[str | None]
    noted_at: Mapped[datetime] = mapped_column(default=now)
    subject: Mapped[str | None]
    retry_at: Mapped[datetime | None]

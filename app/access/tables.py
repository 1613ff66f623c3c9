from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from sinktrace.app.database import Table, new_id, now


class ApiKey(Table):
    __tablename__ = "api_keys"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    role: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]

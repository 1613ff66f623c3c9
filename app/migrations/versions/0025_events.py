"""Events, webhooks and their deliveries. What happened before has no events."""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.create_table(
        "event_runs",
        sa.Column("last", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("count", sa.Integer, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in ("token", "type")),
        sa.Column("at", sa.DateTime, nullable=False),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("same", "each")),
    )
    op.create_table(
        "unseen",
        sa.Column("is_case", sa.Boolean, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "webhooks",
        sa.Column("id", sa.String, primary_key=True),
        *(
            sa.Column(name, sa.String, nullable=False)
            for name in ("url", "origin", "secret", "created_by")
        ),
        *(sa.Column(name, sa.String) for name in ("old_secret", "paused_by")),
        *(sa.Column(name, sa.DateTime) for name in ("old_secret_until", "resting_until")),
        sa.Column("events", sa.JSON, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("taken", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "deliveries",
        sa.Column(
            "webhook_id",
            sa.String,
            sa.ForeignKey("webhooks.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("status", sa.String, nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("attempts", "failures")),
        sa.Column("due_at", sa.DateTime, nullable=False),
        sa.Column("tried_at", sa.DateTime),
        sa.Column("result", sa.String),
    )
    op.create_index(None, "deliveries", ["webhook_id", "status", "due_at"])

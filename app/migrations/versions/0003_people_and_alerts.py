"""People, their sign-ins, and alerts with their decisions, comments and clearances."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_KEPT = "Decisions and comments are never changed or removed"


def _column(name: str, kind: Any = sa.String, *constraints: Any, **more: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *constraints, **{"nullable": False, **more})


def _flagged() -> list[sa.Column[Any]]:
    return [
        _column("batch_id"),
        _column("rank", sa.Integer),
        _column("score", sa.Double),
        _column("archetype"),
        _column("origin"),
    ]


def _create_notes(table: str, *more: sa.Column[Any]) -> None:
    op.create_table(
        table,
        _column("id", sa.Integer, primary_key=True),
        _column("alert_id", sa.Integer, sa.ForeignKey("alerts.id"), index=True),
        _column("author"),
        _column("made_at", sa.DateTime),
        _column("text"),
        *more,
    )
    if op.get_bind().dialect.name == "sqlite":
        refusal = f"BEGIN SELECT RAISE(ABORT, '{_KEPT}'); END"
    else:
        op.execute(
            "CREATE OR REPLACE FUNCTION keep_notes() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE EXCEPTION '{_KEPT}'; END $$"
        )
        refusal = "EXECUTE FUNCTION keep_notes()"
    for change in ("update", "delete"):
        op.execute(
            f"CREATE TRIGGER no_{change}_of_{table} BEFORE {change} ON {table} "
            f"FOR EACH ROW {refusal}"
        )


def _create_people() -> None:
    op.create_table(
        "people",
        _column("id", primary_key=True),
        _column("name", unique=True),
        _column("role"),
        _column("password_hash"),
        _column("created_at", sa.DateTime),
        sa.Column("removed_at", sa.DateTime),
    )
    op.create_table(
        "sign_ins",
        _column("digest", primary_key=True),
        _column("person_id", sa.String, sa.ForeignKey("people.id"), index=True),
        _column("expires_at", sa.DateTime),
    )
    op.create_table(
        "password_tries",
        _column("id", primary_key=True),
        _column("bucket", primary_key=True, index=True),
        _column("made_at", sa.DateTime, index=True),
    )
    op.add_column("api_keys", _column("holder", server_default=""))
    op.execute("UPDATE api_keys SET holder = lower(name)")


def _create_alerts() -> None:
    op.create_table(
        "alerts",
        _column("id", sa.Integer, primary_key=True),
        _column("status"),
        _column("version", sa.Integer),
        sa.Column("assignee", sa.String),
        _column("opened_at", sa.DateTime),
        _column("due_at", sa.DateTime),
        sa.Column("closed_at", sa.DateTime),
        sa.Column("cleared_until", sa.DateTime),
        *_flagged(),
        _column("node_id"),
        _column("node_key", index=True),
        sa.Column("open_key", sa.String, unique=True),
        sqlite_autoincrement=True,
    )
    for columns in (["status", "score"], ["status", "due_at", "cleared_until", "assignee"]):
        op.create_index("_".join(["ix_alerts", *columns]), "alerts", columns)
    op.create_table(
        "flags",
        *_flagged(),
        _column("alert_id", sa.Integer, sa.ForeignKey("alerts.id", ondelete="CASCADE"), index=True),
        _column("flagged_at", sa.DateTime),
        _column("node", sa.JSON),
        sa.PrimaryKeyConstraint("batch_id", "rank"),
    )


def upgrade() -> None:
    _create_people()
    _create_alerts()
    _create_notes("comments")
    _create_notes("decisions", _column("action"), _column("batch_id", index=True))
    op.create_table(
        "clearances",
        _column("id", sa.Integer, primary_key=True),
        _column("node_id"),
        _column("node_key", index=True),
        _column("reason"),
        _column("granted_by"),
        _column("granted_at", sa.DateTime),
        _column("expires_at", sa.DateTime),
        sa.Column("ended_by", sa.String),
        sa.Column("ended_at", sa.DateTime),
    )

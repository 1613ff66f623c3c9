"""Drift, samples, replays and retraining."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _required(name: str, kind: Any = sa.String, *constraints: Any, **more: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *constraints, nullable=False, **more)


def _batch_id(**more: Any) -> sa.Column[Any]:
    return _required("batch_id", sa.String, sa.ForeignKey("batches.id", ondelete="CASCADE"), **more)


def _create_job_table(name: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        _required("id", primary_key=True),
        _required("status", index=True),
        *(sa.Column(text, sa.String) for text in ("stage", "error", "worker")),
        _required("attempts", sa.Integer),
        _required("owner"),
        _required("created_at", sa.DateTime, index=True),
        *(sa.Column(time, sa.DateTime) for time in ("started_at", "finished_at")),
        *columns,
    )


def upgrade() -> None:
    op.add_column("bundles", sa.Column("history", sa.String))
    op.add_column("bundles", sa.Column("parent", sa.String))
    op.add_column("promotions", _required("is_rollback", sa.Boolean, server_default=sa.false()))
    op.add_column("batches", sa.Column("previews", sa.JSON))
    _create_job_table(
        "health_checks",
        _batch_id(unique=True),
        *(sa.Column(f"{name}_psi", sa.Double) for name in ("feature", "cluster", "score")),
        sa.Column("drift", sa.JSON),
    )
    _create_job_table(
        "replays", _batch_id(index=True), _required("requested_by"), sa.Column("result", sa.JSON)
    )
    _create_job_table(
        "retrainings",
        _required("requested_by"),
        _required("base", sa.String, sa.ForeignKey("bundles.version")),
        sa.Column("candidate", sa.String),
        sa.Column("result", sa.JSON),
    )
    op.create_table(
        "samples",
        _batch_id(primary_key=True),
        _required("seed", sa.BigInteger),
        _required("ranks", sa.JSON),
        _required("drawn_by"),
        _required("drawn_at", sa.DateTime),
    )

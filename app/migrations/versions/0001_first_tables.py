"""Keys, bundles, batches, explanations, shards and workers."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(name: str, kind: Any = sa.String, *constraints: Any, **more: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *constraints, nullable=False, **more)


def _job_columns() -> list[sa.Column[Any]]:
    return [
        _required("id", primary_key=True),
        _required("status", index=True),
        sa.Column("stage", sa.String),
        sa.Column("error", sa.String),
        _required("attempts", sa.Integer),
        sa.Column("worker", sa.String),
        _required("owner"),
        _required("created_at", sa.DateTime, index=True),
        sa.Column("started_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
    ]


def upgrade() -> None:
    op.create_table(
        "api_keys",
        _required("id", primary_key=True),
        _required("name"),
        _required("role"),
        _required("digest", unique=True),
        _required("created_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime),
    )
    op.create_table(
        "bundles",
        _required("version", primary_key=True),
        _required("manifest", sa.JSON),
        _required("added_at", sa.DateTime),
    )
    op.create_table(
        "promotions",
        _required("id", sa.Integer, primary_key=True),
        _required("version", sa.String, sa.ForeignKey("bundles.version")),
        _required("promoted_by"),
        _required("promoted_at", sa.DateTime),
    )
    op.create_table(
        "batches",
        *_job_columns(),
        _required("submitted_by"),
        _required("bundle_version", sa.String, sa.ForeignKey("bundles.version")),
        _required("inputs", sa.JSON),
        _required("options", sa.JSON),
        sa.Column("idempotency_key", sa.String),
        sa.Column("summary", sa.JSON),
        sa.Column("read_report", sa.JSON),
        sa.UniqueConstraint("owner", "idempotency_key"),
    )
    op.create_table(
        "explanations",
        *_job_columns(),
        _required("batch_id", sa.String, sa.ForeignKey("batches.id", ondelete="CASCADE")),
        _required("rank", sa.Integer),
        sa.Column("result", sa.JSON),
        sa.UniqueConstraint("batch_id", "rank"),
    )
    op.create_table(
        "shards",
        *_job_columns(),
        _required(
            "batch_id", sa.String, sa.ForeignKey("batches.id", ondelete="CASCADE"), index=True
        ),
        _required("number", sa.Integer),
        sa.Column("device", sa.String),
        sa.Column("seconds", sa.JSON),
    )
    op.create_table("workers", _required("id", primary_key=True), _required("seen_at", sa.DateTime))

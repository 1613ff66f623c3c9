"""Sign-on identities; when keys expire, and when they were last used."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("expires_at", sa.DateTime))
    op.add_column("api_keys", sa.Column("last_used_at", sa.DateTime))
    op.add_column("people", sa.Column("suspended_at", sa.DateTime))
    op.add_column(
        "people", sa.Column("vouched_for", sa.Boolean, nullable=False, server_default=sa.true())
    )
    op.add_column(
        "sign_ins", sa.Column("method", sa.String, nullable=False, server_default="password")
    )
    texts = ("issuer", "subject", "name", "email")
    op.create_table(
        "identities",
        sa.Column("id", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in texts),
        sa.Column("person_id", sa.String, sa.ForeignKey("people.id"), unique=True),
        sa.Column("role", sa.String),
        sa.Column("waits_because", sa.String),
        sa.Column("earlier", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("seen_at", sa.DateTime),
        sa.UniqueConstraint("issuer", "subject"),
    )
    op.create_table(
        "sign_in_links",
        sa.Column("person_id", sa.String, sa.ForeignKey("people.id"), primary_key=True),
        sa.Column("digest", sa.String, nullable=False, unique=True),
        sa.Column("expires_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "sign_on_attempts",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("target", sa.String, nullable=False),
        sa.Column("expires_at", sa.DateTime, nullable=False, index=True),
    )

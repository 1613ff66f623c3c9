"""The folders in storage that no row owns."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "loose_folders",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("process", sa.String),
        sa.Column("noted_at", sa.DateTime, nullable=False),
    )

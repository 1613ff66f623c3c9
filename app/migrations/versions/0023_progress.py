"""Every kind of job says how far its stage is, as trainings do."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"

_JOBS = (
    *("batches", "shards", "explanations", "health_checks", "replays", "retrainings"),
    *("loads", "thinnings", "restorations", "screening_jobs"),
)


def upgrade() -> None:
    for table in _JOBS:
        op.add_column(table, sa.Column("progress", sa.Double))
    op.execute("UPDATE trainings SET progress = NULL WHERE stage IS NULL")

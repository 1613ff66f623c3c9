"""Sign-on identities; when keys expire, and when they were last used."""

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    pass

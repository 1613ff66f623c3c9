"""The audit log, and the triggers that let it only grow."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_REFUSAL = "The audit log is append-only"
_REFUSED = {
    "audit_entries_update": ("UPDATE ON audit_entries", ""),
    "audit_entries_delete": ("DELETE ON audit_entries", ""),
    "audit_head_insert": ("INSERT ON audit_head", ""),
    "audit_head_update": ("UPDATE ON audit_head", "WHEN (NEW.number <= OLD.number)"),
    "audit_head_delete": ("DELETE ON audit_head", ""),
}


def upgrade() -> None:
    op.create_table(
        "audit_entries",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("actor", sa.String, nullable=False),
        sa.Column("action", sa.String, nullable=False, index=True),
        sa.Column("subject", sa.String, nullable=False),
        sa.Column("details", sa.String, nullable=False),
        sa.Column("hash", sa.String, nullable=False),
    )
    head = op.create_table(
        "audit_head",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("hash", sa.String, nullable=False),
    )
    op.bulk_insert(head, [{"number": 0, "hash": "0" * 64}])
    if op.get_bind().dialect.name == "sqlite":
        _guard_sqlite()
    else:
        _guard_postgresql()


def _create_triggers(refusal: str) -> None:
    for name, (change, when) in _REFUSED.items():
        op.execute(f"CREATE TRIGGER {name} BEFORE {change} FOR EACH ROW {when} {refusal}")


def _guard_sqlite() -> None:
    refusal = f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
    _create_triggers(refusal)
    # INSERT OR REPLACE removes a row without firing the trigger on DELETE.
    op.execute(
        "CREATE TRIGGER audit_entries_replace BEFORE INSERT ON audit_entries FOR EACH ROW "
        f"WHEN EXISTS (SELECT 1 FROM audit_entries WHERE number = NEW.number) {refusal}"
    )


def _guard_postgresql() -> None:
    op.execute(
        "CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{_REFUSAL}'; END $$"
    )
    refusal = "EXECUTE FUNCTION refuse_audit_change()"
    _create_triggers(refusal)
    for table in ("audit_entries", "audit_head"):
        op.execute(f"CREATE TRIGGER {table}_truncate BEFORE TRUNCATE ON {table} {refusal}")

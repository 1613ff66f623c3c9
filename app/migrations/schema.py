"""Every feature's tables, for Alembic to compare with the database."""

import importlib
from pathlib import Path

from sinktrace.app.database import Table

for _module in sorted(Path(__file__).parents[1].glob("*/tables.py")):
    importlib.import_module(f"sinktrace.app.{_module.parent.name}.tables")

METADATA = Table.metadata


def is_ours(name: str | None, kind: str, _: object) -> bool:
    """On SQLite, the job library keeps its own tables in the same file."""
    return kind != "table" or name in METADATA.tables

"""Statements on thousands of rows. SQLAlchemy would spend longer on each than the database does."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, repeat
from types import NoneType
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import QueryableAttribute, Session

from sinktrace.app.kit.database import AnyText, TableRow, escape

_ROWS_PER_STATEMENT = 256


def among(
    session: Session, column: QueryableAttribute[Any], values: Collection[int] | Collection[str]
) -> sa.ColumnElement[bool]:
    """`column IN values`, as one parameter. Text is not escaped, so none may be a user's."""
    if session.get_bind().dialect.name == "postgresql":
        kind = sa.Integer() if isinstance(column.type, sa.Integer) else sa.String()
        return column == sa.any_(sa.literal(list(values), sa.ARRAY(kind)))
    listed = sa.func.json_each(json.dumps(list(values))).table_valued("value")
    return column.in_(sa.select(listed.c.value))


def insert_columns(
    session: Session,
    table: type[TableRow],
    each: Mapping[str, Sequence[Any]],
    same: Mapping[str, Any],
) -> None:
    """`each` has a value for each row, and `same` one for all. A JSON column takes JSON text, and
    only the database's own defaults apply."""
    connection = session.connection()
    dialect = connection.dialect

    def stored(name: str, values: Sequence[Any]) -> Iterable[Any]:
        kind = table.__table__.c[name].type
        if isinstance(kind, AnyText) and _need_no_escape(values):
            return values
        convert = kind.dialect_impl(dialect).bind_processor(dialect)
        return values if convert is None or isinstance(kind, sa.JSON) else map(convert, values)

    columns = [stored(name, values) for name, values in each.items()]
    columns += [repeat(*stored(name, [value])) for name, value in same.items()]
    names = ", ".join(map(dialect.identifier_preparer.quote, [*each, *same]))
    rows = list(zip(*columns, strict=False))
    start = f"INSERT INTO {table.__tablename__} ({names}) VALUES "
    marks = f"({', '.join([_mark(session)] * len(columns))})"
    if dialect.name == "sqlite":
        # It would otherwise open every index anew for each row, and take the GIL back after it.
        for at in range(0, len(rows), _ROWS_PER_STATEMENT):
            some = rows[at : at + _ROWS_PER_STATEMENT]
            connection.exec_driver_sql(start + ",".join([marks] * len(some)), (*chain(*some),))
    elif rows:
        connection.exec_driver_sql(start + marks, rows)


def insert_alike(
    session: Session, key: QueryableAttribute[int], count: int, same: Mapping[str, Any]
) -> list[int]:
    """So many equal rows of the table that `key` numbers. Gives their numbers, ascending."""
    table = key.expression.table
    values = (sa.literal(value, table.c[name].type) for name, value in same.items())
    counter = sa.select(sa.literal_column("1", sa.Integer).label("at")).cte(
        recursive=True, nesting=True
    )
    counter = counter.union_all(sa.select(counter.c.at + 1).where(counter.c.at < count))
    rows = sa.select(*values).where(counter.c.at <= count)
    inserting = sa.insert(table).from_select(list(same), rows)
    return sorted(session.connection().scalars(inserting.returning(key)))


def set_numbers(
    session: Session, column: QueryableAttribute[Any], by_id: Mapping[int, int]
) -> None:
    table, mark = column.expression.table.name, _mark(session)
    if rows := [(number, row) for row, number in sorted(by_id.items())]:
        statement = f"UPDATE {table} SET {column.name} = {mark} WHERE id = {mark}"
        session.connection().exec_driver_sql(statement, rows)


def _need_no_escape(texts: Sequence[str | None]) -> bool:
    joined = "".join(filter(None, texts))
    return set(map(type, texts)) <= {str, NoneType} and escape(joined) == joined


def _mark(session: Session) -> str:
    return "?" if session.get_bind().dialect.paramstyle == "qmark" else "%s"

from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from sinktrace.app.cases.tables import Case
from sinktrace.app.kit.bulk import insert_alike, insert_columns, set_numbers

MOMENT = datetime(2026, 3, 1, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize("count", [0, 1, 600])
def test_rows_are_inserted_in_order_and_updated_by_their_numbers(new_service, count):
    names = [f"it's \0 {at}%s?" for at in range(count)]
    with new_service.context.database.write() as session:
        insert_columns(session, Case, {"assignee": names}, {"opened_at": MOMENT})
        alike = insert_alike(session, Case.id, count, {"opened_at": MOMENT})
        set_numbers(session, Case.merged_into, {number: -number for number in reversed(alike)})

        columns = select(Case.assignee, Case.merged_into, Case.opened_at).order_by(Case.id)
        rows = list(map(tuple, session.execute(columns)))

    assert alike == list(range(count + 1, 2 * count + 1))
    assert rows[:count] == [(name, None, MOMENT) for name in names]
    assert rows[count:] == [(None, -number, MOMENT) for number in alike]

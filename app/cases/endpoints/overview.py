from typing import Annotated

from fastapi import APIRouter, Query

from sinktrace.app.cases.dependencies import OverviewReader
from sinktrace.app.cases.overview.reading import read_overview
from sinktrace.app.cases.overview.schemas import Interval, Overview
from sinktrace.app.web.dependencies import AppContext
from sinktrace.app.web.problems import problems

router = APIRouter(prefix="/v1/overview", tags=["Cases"], responses=problems(401, 403))

ChosenInterval = Annotated[
    Interval, Query(description="Outcomes are of the last 14 days, 13 weeks or 12 months.")
]


@router.get("")
def get_overview(
    context: AppContext, _: OverviewReader, interval: ChosenInterval = "day"
) -> Overview:
    """Open work by person and by age, what is late, and outcomes over time."""
    with context.database.read() as session:
        return read_overview(session, context.settings, interval)

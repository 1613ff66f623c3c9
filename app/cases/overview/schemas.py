from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from sinktrace.app.alerts.schemas import Count, Name
from sinktrace.app.alerts.tables import Disposition

Interval = Literal["day", "week", "month"]


class WorkTally(BaseModel):
    count: Count
    url: str = Field(
        description="Lists exactly those. Without `/v1`, it is their page in the workbench.",
        examples=["/v1/cases?status=open"],
    )


class Workload(BaseModel):
    open_cases: WorkTally
    escalated_cases: WorkTally = Field(
        description="They wait for approval, and have no open alert."
    )
    confirmed_cases: WorkTally = Field(description="They wait to be filed and closed.")
    overdue_cases: WorkTally = Field(description="An alert or the report is late.")
    overdue_reports: WorkTally = Field(description="Cases past their deadline, with no report.")
    open_alerts: WorkTally = Field(description="Not those of cleared parties.")
    escalated_alerts: WorkTally
    overdue_alerts: WorkTally


class PersonWorkload(Workload):
    assignee: Name | None = Field(description="Null for what nobody has taken.")


class AgeWorkload(Workload):
    least_days: int = Field(description="Since the day that each was opened.", examples=[8])
    most_days: int | None = Field(examples=[30])


class CaseOutcomes(BaseModel):
    """What has been reopened counts only once it is closed again."""

    first: date
    last: date
    opened_alerts: WorkTally
    confirmed_alerts: WorkTally
    false_positives: WorkTally
    closed_cases: WorkTally
    reports: WorkTally = Field(description="Cases, by the date of their report.")


class DispositionTally(WorkTally):
    disposition: Disposition | None = Field(description="Null where release 0.1.0 closed it.")


class Overview(BaseModel):
    total: Workload
    by_person: list[PersonWorkload] = Field(description="Those who have any of it.")
    by_age: list[AgeWorkload]
    interval: Interval
    outcomes: list[CaseOutcomes] = Field(description="Oldest first. Days are those of UTC.")
    dispositions: list[DispositionTally] = Field(
        description="Of the cases closed in that time, the commonest first."
    )

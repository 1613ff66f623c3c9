from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from sinktrace.app.event_log.tables import EventType

EventId = Field(examples=["evt_1042_5f1c09be7a3d4c28"])


class EventBody(BaseModel):
    """What a webhook is sent."""

    type: EventType
    timestamp: datetime = Field(description="When it happened.")
    data: dict[str, Any] = Field(
        description="Ids, and for what can be read its `url` in the API and its `page`.",
        examples=[
            {
                "case": 7,
                "url": "https://sinktrace.example.com/v1/cases/7",
                "page": "https://sinktrace.example.com/cases/7",
            }
        ],
    )


class ListedEvent(EventBody):
    id: str = EventId


class EventPage(BaseModel):
    items: list[ListedEvent]
    cursor: str = Field(
        description="Keep it once you have dealt with the items, and give it as `after` next time.",
        examples=EventId.examples,
    )
    next: str | None = Field(description="The next page, if more has happened.", examples=[None])

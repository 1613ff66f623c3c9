"""The `offset` and `limit` of every route that answers in pages."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request

Offset = Annotated[int, Query(ge=0, lt=2**31, description="Items to skip.")]
Limit = Annotated[int, Query(ge=1, le=10_000, description="The most items on a page.")]


@dataclass(frozen=True)
class Page:
    request: Request
    offset: Offset = 0
    limit: Limit = 100

    def next_url(self, total: int) -> str | None:
        following = self.offset + self.limit
        if following >= total:
            return None
        return str(self.request.url.include_query_params(offset=following))


Paging = Annotated[Page, Depends()]

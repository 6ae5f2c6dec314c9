"""Searching the decision log."""

from datetime import UTC, date, datetime, time, timedelta
from uuid import UUID

import msgspec
from litestar import get
from litestar.params import FromQuery
from litestar.response import Template
from msgspec import Struct

from app.audit import log
from app.console.pages import note_reading, page
from app.errors import InvalidError
from app.http.injection import Wired
from app.keys.guards import KeyedRequest
from app.store.tables import decisions
from pipeline.normalising import email_address
from pipeline.verdict import BuiltIn

PAGE_SIZE = 50


class Search(Struct, omit_defaults=True):
    """The form as it was filled in. A browser sends its empty fields too."""

    email: str = ""
    action: str = ""
    rule: str = ""
    owner: str = ""
    first: str = ""
    last: str = ""

    def filters(self) -> log.Filters:
        return log.Filters(
            email=_address(self.email),
            action=self.action or None,
            rule=self.rule or None,
            owner=_address(self.owner),
            since=_midnight(self.first),
            until=_midnight(self.last, days_later=1),
        )


@get("/decisions")
async def search_decisions(request: KeyedRequest, services: Wired, cursor: FromQuery[UUID | None] = None) -> Template:
    search, policy = msgspec.convert(dict(request.query_params.items()), Search), services.policies.active
    form = {
        "search": search,
        "query": msgspec.to_builtins(search),
        "rules": list(dict.fromkeys([*(row.id for row in (*policy.rules, *policy.thresholds)), *map(str, BuiltIn)])),
        "owners": sorted(policy.members),
    }
    try:
        filters = search.filters()
    except InvalidError as refusal:
        return page("search", refusal=refusal, **form)
    await note_reading(request)
    found = await log.page(services.database, filters, cursor, PAGE_SIZE)
    entries = await log.entries(services.database, decisions.c.id.in_([one.id for one in found.items]), limit=PAGE_SIZE)
    leads = {entry.decision.id: entry.details.facts.lead for entry in entries}
    return page("search", found=found.items, leads=leads, cursor=cursor, older=found.next, **form)


def _address(text: str) -> str | None:
    address = email_address(text.strip())
    if text.strip() and not address:
        raise InvalidError(f'"{text}" is no e-mail address. Give a whole one, such as mira@alder.example.')
    return address


def _midnight(day: str, days_later: int = 0) -> datetime | None:
    try:
        return datetime.combine(date.fromisoformat(day), time(), UTC) + timedelta(days_later) if day else None
    except (ValueError, OverflowError):
        raise InvalidError(f'"{day}" is no date. Write it as 2027-01-31.') from None


routes = [search_decisions]

"""Tries each connection's credentials, and looks for each owner in each CRM. It writes nothing and posts nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta, Struct

from app.connections.errors import NotNowError, RemoteError
from app.connections.service import Connections, Messenger
from app.crms.crm import Crm
from pipeline.policy import Policy


class Finding(Struct):
    kind: Literal["source", "sink"]
    name: str
    type: str
    state: Annotated[
        Literal["ok", "failed", "untried"], Meta(description="`untried`: it takes a real event or message to tell.")
    ]
    problems: list[str]


async def check(connections: Connections, policy: Policy) -> list[Finding]:
    checks = [
        _finding("source", name, inlet.source.type, partial(inlet.source.problems, inlet.line))
        for name, inlet in connections.sources.items()
    ]
    for name, sink in connections.sinks.items():
        checks.append(_finding("sink", name, sink.settings.type, partial(_problems_of, sink, policy)))
    return await asyncio.gather(*checks)


async def _finding(
    kind: Literal["source", "sink"], name: str, type_: str, look: Callable[[], Awaitable[list[str] | None]]
) -> Finding:
    try:
        problems = await look()
    except (RemoteError, NotNowError) as error:
        problems = [str(error)]
    return Finding(kind, name, type_, "untried" if problems is None else "failed" if problems else "ok", problems or [])


async def _problems_of(sink: Crm | Messenger, policy: Policy) -> list[str] | None:
    return await (_problems_of_crm(sink, policy) if isinstance(sink, Crm) else sink.settings.problems(sink.line))


async def _problems_of_crm(crm: Crm, policy: Policy) -> list[str]:
    named = {row.then.to for row in (*policy.rules, *policy.thresholds) if row.then.to and "@" in row.then.to}
    owners = ({*policy.accounts.values()} | policy.members | named) - policy.departed
    known = await crm.owners.refresh()
    strangers = [crm.owners.how_to_add(owner) for owner in sorted(owners - known.keys())]
    missing = [f"The field {field} is missing. Create it as the docs say." for field in await crm.missing_fields()]
    return missing + strangers

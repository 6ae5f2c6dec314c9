"""Signing in with a key, and out again."""

import re
from typing import Any

from litestar import Request, Response, get, post
from litestar.params import FromQuery, URLEncodedBody
from litestar.response import Redirect, Template
from msgspec import Struct

from app.console.cookies import ROOT
from app.console.guards import may_read
from app.console.pages import go_to, page
from app.errors import UnauthorisedError
from app.http.injection import Wired

_OWN_PAGE = re.compile(rf"{ROOT}((?:/[\w-]+)*(?:\?[!-~]*)?)", re.ASCII)


class Credentials(Struct):
    key: str = ""
    then: str = ""


@get("/sign-in")
async def ask_for_key(then: FromQuery[str] = "") -> Template:
    return page("sign_in", then=then)


@post("/sign-in")
async def sign_in(request: Request[Any, Any, Any], services: Wired, data: URLEncodedBody[Credentials]) -> Response[Any]:
    caller = await services.keys.caller(data.key.strip())
    if caller is None or not may_read(caller):
        why = "can only send leads" if caller else "is unknown or revoked"
        refusal = UnauthorisedError(f"This key {why}. Ask your admin for one with the role ops or auditor.")
        return page("sign_in", refusal=refusal, then=data.then)
    request.set_session({"key": data.key.strip()})
    wanted = _OWN_PAGE.fullmatch(data.then)
    return go_to(wanted[1] if wanted else "")


@post("/sign-out")
async def sign_out(request: Request[Any, Any, Any]) -> Redirect:
    request.clear_session()
    return go_to("/sign-in")


routes = [ask_for_key, sign_in, sign_out]

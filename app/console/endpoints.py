"""/console."""

from litestar import Router, get
from litestar.datastructures import CacheControlHeader
from litestar.exceptions import HTTPException
from litestar.response import Redirect

from app.console import connections, decisions, overview, people, policy, review, search, sign_in, spot_checks, trial
from app.console.cookies import ROOT, Cookies
from app.console.guards import signed_in
from app.console.pages import count_waiting
from app.console.problems import as_page
from app.console.rendering import STATIC
from app.http.static import static_files


@get("/")
async def home() -> Redirect:
    return Redirect(ROOT)


_sections = (overview, search, decisions, people, review, spot_checks, policy, trial, connections)
_behind_sign_in = Router(
    "/",
    route_handlers=[one for section in _sections for one in section.routes],
    guards=[signed_in],
    before_request=count_waiting,
)
_pages = Router(
    ROOT,
    route_handlers=[*sign_in.routes, _behind_sign_in],
    middleware=[Cookies],
    exception_handlers={HTTPException: as_page, Exception: as_page},
)
_static = static_files(f"{ROOT}/static", STATIC, cache_control=CacheControlHeader(max_age=86400))
routes = Router("/", route_handlers=[home, _pages, _static], include_in_schema=False)

"""Every page of the console and every list of the API, with each filter: common, rare and absent values."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import combinations, product
from typing import Any
from urllib.parse import urlencode

import httpx

from app.console.periods import NAMES
from app.store.ids import first_id_at
from benchmarks.serving import KEY, p50

REPEATS = 3
NOBODY = "nobody@absent.example"
NO_ID = first_id_at(datetime(2001, 1, 1, tzinfo=UTC))

Query = dict[str, Any]


def time_pages(service: httpx.Client) -> Iterator[tuple[str, dict[str, float]]]:
    """Each page with the milliseconds of each of its forms, the median of three."""
    _sign_in(service)
    for page, forms in _pages(service).items():
        yield page, {form: p50([_timed(service, form) for _ in range(REPEATS)]) for form in forms}


def _sign_in(service: httpx.Client) -> None:
    [token] = service.get("/console/sign-in").cookies.values()
    service.post("/console/sign-in", data={"key": KEY, "_csrf_token": token})


def _timed(service: httpx.Client, path: str) -> float:
    started = time.perf_counter()
    service.get(path).raise_for_status()
    return (time.perf_counter() - started) * 1000


def _pages(service: httpx.Client) -> dict[str, list[str]]:
    now = datetime.now(UTC)
    day = {days: (now - timedelta(days)).date() for days in (0, 1, 7, 30, 90, 300, 330)}
    deep = first_id_at(now - timedelta(300))

    def oldest(path: str, **query: Any) -> dict[str, Any]:
        return service.get(path, params={"cursor": str(deep), **query}).raise_for_status().json()["items"][0]

    old, held = oldest("/v1/decisions", action="merge"), oldest("/v1/review/queue")
    person = service.get(f"/v1/people/{old['person_id']}").json()
    email, decision = person["contact"]["email"], f"/decisions/{old['id']}"
    searched = {
        "email": (email, NOBODY),
        "action": ("assign", "block", "escalate"),
        "rule": ("smb", "embargo", "absent"),
        "owner": ("ada@seller.example", "hanna@seller.example", NOBODY),
    }
    filtered = searched | {
        "person_id": (old["person_id"], NO_ID),
        "lead_id": (old["lead_id"], NO_ID),
        "stage": ("model", "rules", "human", "llm"),
        "team": ("smb", "dach", "absent"),
        "held": ("true", "false"),
    }
    periods = [{}, *({"since": day[days]} for days in (0, 7, 30, 90)), {"since": day[330], "until": day[300]}]
    days = [{"first": day[30]}, {"first": day[330], "last": day[300]}]
    events = {"state": ("decided", "pending", "updated", "ignored", "unreadable"), "source": ("api", "absent")}
    deliveries = {
        "state": ("delivered", "pending", "dead"),
        "sink": ("automation", "absent"),
        "decision_id": (old["id"], NO_ID),
        "lead_id": (old["lead_id"], NO_ID),
    }
    paged = [{}, {"cursor": deep}]
    return {
        "console: overview": _forms("/console", [{"period": period} for period in NAMES]),
        "console: search, one filter": _forms("/console/decisions", _each(searched), [*paged, *days]),
        "console: search, two filters": _forms("/console/decisions", _pairs(searched)),
        "console: review": [*_forms("/console/review", [{}, {"after": deep}]), f"/console/review/{held['id']}"],
        "console: spot checks": ["/console/spot-checks"],
        "console: a decision, a person": [f"/console{decision}", f"/console/people/{person['id']}"],
        "console: the rest": [
            f"/console/{path}" for path in ("policy", f"policy/versions/{old['policy_version']}", "try", "connections")
        ],
        "/v1/decisions, one filter": _forms("/v1/decisions", _each(filtered), [*paged, periods[3], periods[-1]]),
        "/v1/decisions, two filters": _forms("/v1/decisions", _pairs(filtered)),
        "/v1/decisions, 1,000 to a page": _forms("/v1/decisions", [{"limit": 1000}], paged),
        "/v1/decisions/{id}": [f"/v1{decision}{part}" for part in ("", "/explanation", "/calls")],
        "/v1/people": [
            *_forms("/v1/people", [{"email": email}, {"email": NOBODY}, {"external_id": "absent"}]),
            *(f"/v1/people/{person['id']}{part}" for part in ("", "/export")),
        ],
        "/v1/events": _forms("/v1/events", [*_each(events), *_pairs(events)], paged),
        "/v1/deliveries": _forms("/v1/deliveries", [*_each(deliveries), *_pairs(deliveries)], paged),
        "/v1/review/queue": _forms("/v1/review/queue", paged),
        "/v1/review/spot-checks, quality": ["/v1/review/spot-checks", "/v1/review/quality"],
        "report: /v1/savings": _forms("/v1/savings", periods),
        "report: /v1/audit/reconciliation": _forms("/v1/audit/reconciliation", periods[1:4]),
    }


def _forms(path: str, *choices: list[Query]) -> list[str]:
    queries = ({name: value for part in parts for name, value in part.items()} for parts in product(*choices))
    return [f"{path}?{urlencode(query, safe='@')}".rstrip("?") for query in queries]


def _each(filters: dict[str, tuple[Any, ...]]) -> list[Query]:
    return [{}, *({name: value} for name, values in filters.items() for value in values)]


def _pairs(filters: dict[str, tuple[Any, ...]]) -> list[Query]:
    """Among them are common values that never go together, which is the hardest case for an index."""
    return [{a: x, b: y} for a, b in combinations(filters, 2) for x, y in product(filters[a], filters[b])]

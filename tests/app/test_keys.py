"""Who may call what, and how often."""

import asyncio
import re
from uuid import uuid4

import pytest

from app.keys import limits
from app.keys.service import Keys
from app.store.database import open_database
from tests.running import ADMIN_KEY, Leadgate, eventually, sql

READERS = {"ops", "auditor", "admin"}
WRITERS = {"ops", "admin"}
ALLOWED = {
    "POST /v1/leads": {"ingest", "ops", "admin"},
    "GET /v1/decisions": READERS,
    "GET /v1/decisions/{decision_id}": READERS,
    "GET /v1/decisions/{decision_id}/calls": READERS,
    "GET /v1/decisions/{decision_id}/brief": READERS,
    "GET /v1/savings": READERS,
    "POST /v1/decisions/{decision_id}/review": WRITERS,
    "POST /v1/decisions/{decision_id}/check": WRITERS,
    "GET /v1/decisions/{decision_id}/explanation": READERS,
    "GET /v1/review/queue": READERS,
    "GET /v1/review/spot-checks": READERS,
    "GET /v1/review/quality": READERS,
    "GET /v1/audit/verification": READERS,
    "GET /v1/audit/reconciliation": READERS,
    "GET /v1/audit/export": READERS,
    "GET /v1/people/{person_id}/export": READERS,
    "POST /v1/people/{person_id}/erase": WRITERS,
    "GET /v1/people": READERS,
    "GET /v1/people/{person_id}": READERS,
    "POST /v1/people/{person_id}/merge": WRITERS,
    "POST /v1/people/{person_id}/reassign": WRITERS,
    "POST /v1/people/{person_id}/consent": WRITERS,
    "POST /v1/merges/{merge_id}/undo": WRITERS,
    "POST /v1/reroute": WRITERS,
    "GET /v1/policy": READERS,
    "GET /v1/events": READERS,
    "GET /v1/events/{event_id}": READERS,
    "POST /v1/events/{event_id}/retry": WRITERS,
    "GET /v1/deliveries": READERS,
    "GET /v1/deliveries/{delivery_id}/attempts": READERS,
    "POST /v1/deliveries/{delivery_id}/retry": WRITERS,
    "POST /v1/connections/check": WRITERS,
    "POST /v1/connections/{source}/try": WRITERS,
}


def status(leadgate, key, route="GET /v1/policy"):
    method, path = re.sub(r"\{\w+\}", str(uuid4()), route).split()
    return leadgate.http.request(method, path, headers={"Authorization": f"Bearer {key}" if key else ""}).status_code


def test_every_route_lets_in_its_roles_and_no_others(leadgate):
    keys = {role: leadgate.new_key(f"an {role}", role) for role in ("ingest", "ops", "auditor", "admin")}
    paths = leadgate.get("/docs/openapi.json")["paths"]
    del paths["/v1/hooks/{source}"]  # A sender proves itself in its own way, and no key stands in for that.
    routes = [f"{method.upper()} {path}" for path in paths if path.startswith("/v1") for method in paths[path]]

    let_in = {r: {role for role, key in keys.items() if status(leadgate, key, r) not in (401, 403)} for r in routes}
    assert let_in == ALLOWED
    assert {status(leadgate, None, route) for route in routes} == {401}


def test_probes_metrics_and_docs_need_no_key(leadgate):
    routes = ("GET /healthz", "HEAD /healthz", "GET /readyz", "GET /metrics", "GET /docs")
    assert {status(leadgate, None, route) for route in routes} == {200}


def test_a_key_is_stored_only_as_a_hash_and_stops_working_once_revoked(leadgate):
    key = leadgate.new_key("grace", "auditor")
    assert status(leadgate, key) == 200
    assert key not in str(leadgate.sql("SELECT * FROM api_keys"))
    assert re.search(r"grace\s+auditor", leadgate.run("keys", "list").out)

    assert leadgate.run("keys", "revoke", "grace").status == 0
    assert eventually(lambda: status(leadgate, key) == 401)
    assert status(leadgate, leadgate.new_key("grace", "ops")) == 200


def test_a_taken_an_empty_or_an_unknown_name_is_refused_in_words(leadgate):
    assert "is in use" in leadgate.run("keys", "create", "admin", "--role", "ops").err
    assert "one line of 1 to 100" in leadgate.run("keys", "create", " ", "--role", "ops").err
    assert 'No key named "nobody"' in leadgate.run("keys", "revoke", "nobody").err


async def first_key(url, chosen):
    async with open_database(url) as database:
        return await Keys(database).ensure_first(chosen)


def test_a_newly_chosen_admin_key_replaces_the_last_which_never_comes_back(leadgate):
    for chosen in ("a-new-key", ADMIN_KEY):
        asyncio.run(first_key(leadgate.settings.database_url, chosen))
        assert (status(leadgate, ADMIN_KEY), status(leadgate, "a-new-key")) == (401, 200)


def test_the_first_start_makes_an_admin_key_even_if_a_lesser_one_was_made_before(database_url):
    sql(database_url, "UPDATE api_keys SET name = 'website', role = 'ingest'")
    assert asyncio.run(first_key(database_url, None)).startswith("lg_")
    assert asyncio.run(first_key(database_url, None)) is None


@pytest.fixture
def limited(database_url, tmp_path, preloaded, monkeypatch):
    """Starts a replica that allows three requests, in a minute that does not end during the test."""
    monkeypatch.setattr(limits, "WINDOW", 10**10)
    return lambda **settings: Leadgate(database_url, tmp_path, rate_limit=3, **settings)


def test_a_key_over_its_limit_is_told_when_to_come_back_and_holds_up_no_other(limited):
    with limited() as leadgate:
        assert [status(leadgate, ADMIN_KEY) for _ in range(4)] == [200, 200, 200, 429]
        assert int(leadgate.http.get("/v1/policy").headers["retry-after"]) > 0
        assert status(leadgate, leadgate.new_key("grace", "ops")) == 200


def test_a_key_can_have_a_limit_of_its_own_above_or_below_the_common_one(limited):
    with limited() as leadgate:
        keys = {per_minute: leadgate.new_key(f"up-to-{per_minute}", "ops") for per_minute in (1, 5)}
        for per_minute, key in keys.items():
            assert leadgate.run("keys", "limit", f"up-to-{per_minute}", per_minute).status == 0
            assert [status(leadgate, key) for _ in range(per_minute + 1)] == [200] * per_minute + [429]
        assert leadgate.run("keys", "limit", "up-to-1").status == 0
        assert [key[0] for key in leadgate.sql("SELECT name FROM api_keys WHERE rate_limit > 0")] == ["up-to-5"]
        assert 'No key named "nobody"' in leadgate.run("keys", "limit", "nobody", 5).err


def test_replicas_share_the_limit_through_redis(limited, redis, monkeypatch):
    monkeypatch.setattr("app.store.redis.PATIENCE", 30)
    with limited(redis_url=redis.url) as one, limited(redis_url=redis.url) as other:
        assert [status(replica, ADMIN_KEY) for replica in (one, other, one, other)] == [200, 200, 200, 429]


def test_with_redis_down_a_replica_answers_and_counts_for_itself(limited, redis):
    with limited(redis_url=redis.url) as leadgate:
        assert status(leadgate, ADMIN_KEY) == 200
        redis.process.kill()
        redis.process.wait()
        assert [status(leadgate, ADMIN_KEY) for _ in range(3)] == [200, 200, 429]

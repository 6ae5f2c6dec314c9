"""What must hold afterwards. Each check returns what it saw, or raises AssertionError."""

import json
from collections import Counter, defaultdict
from contextlib import closing, suppress

from redis import Redis
from ruamel.yaml import YAML

from tests.faults.site import PATIENCE, POLICY
from tests.running import eventually

_UNDONE = """
    SELECT 'a job that is ' || status FROM pgqueuer
    UNION ALL SELECT 'a row that is unsealed' FROM unsealed
"""
_FIRST_DECISIONS = """
    SELECT external_id, CAST(decisions.id AS text)
    FROM decisions LEFT JOIN records ON records.id = lead_id WHERE supersedes IS NULL
"""


def everything_recovers_by_itself(site, senders):
    """First, since it waits for the jobs."""
    left = _once_settled(site)
    assert not left, f"Left undone: {dict(left)}"
    assert not (crashes := site.logged(".crashed")), crashes
    assert site.worker.popen.poll() is None, "The worker has ended."
    for replica in site.replicas.values():
        _has_recovered(site, replica)
    return "both replicas are ready and use Redis, no job is left, and the worker has sealed every row"


def every_acknowledged_lead_has_one_first_decision(site, senders):
    logged = defaultdict(list)
    for key, decision_id in site.sql(_FIRST_DECISIONS):
        logged[key].append(decision_id)
    answered = senders.acknowledged
    _none("have no decision", answered.keys() - logged.keys())
    _none("have several", [key for key, ids in logged.items() if len(ids) > 1])
    _none("were answered with another", [key for key, ids in answered.items() if not ids <= set(logged[key])])
    _none("were never sent", logged.keys() - answered.keys())
    return f"{len(logged):,} leads, of which {sum(not ids for ids in answered.values()):,} came through the hook"


def every_delivery_arrives_and_none_unlogged(site, senders):
    logged = {decision_id for (decision_id,) in site.sql("SELECT CAST(id AS text) FROM decisions")}
    arrived = [decision["id"] for decision in site.receiver.decisions]
    _none("never arrived", logged - set(arrived))
    _none("are not in the log", set(arrived) - logged)
    _none("are not logged as delivered", site.sql("SELECT state FROM deliveries WHERE state <> 'delivered'"))
    sent_under = {(one.body["data"]["id"], one.headers["webhook-id"]) for one in site.receiver.requests if one.body}
    assert len(sent_under) == len(logged), "A repeat had another webhook-id."
    return f"{len(logged):,} arrived, and {len(arrived) - len(logged):,} came again under the same webhook-id"


def rotation_is_fair_to_within_one_turn(site, senders):
    turns = dict(site.sql("SELECT owner, count(*) FROM decisions WHERE action = 'assign' GROUP BY owner"))
    teams = {team: [turns.get(one, 0) for one in members] for team, members in YAML().load(POLICY)["teams"].items()}
    assert all(max(taken) - min(taken) <= 1 for taken in teams.values()), f"The turns are {teams}."
    [(people,)] = site.sql("SELECT count(DISTINCT contact ->> 'email') FROM records")
    assert sum(turns.values()) == people, f"{people:,} people took {sum(turns.values()):,} turns."
    return "; ".join(f"{team} {' '.join(map(str, taken))}" for team, taken in teams.items())


def the_chain_verifies(site, senders):
    verified = site.run("audit", "verify", "--json")
    assert verified.status == 0, verified.err
    sealed = json.loads(verified.out)["sealed"]
    assert sealed > len(senders.acknowledged), f"Only {sealed:,} rows are sealed."
    return f"{sealed:,} sealed rows"


CHECKS = (
    everything_recovers_by_itself,
    every_acknowledged_lead_has_one_first_decision,
    every_delivery_arrives_and_none_unlogged,
    rotation_is_fair_to_within_one_turn,
    the_chain_verifies,
)


def _has_recovered(site, replica):
    with replica.client(site.key) as http, closing(Redis(unix_socket_path=str(site.redis_socket))) as redis:
        assert _comes_true(lambda: http.get("/readyz").is_success), "A replica is not ready."
        redis.flushall()
        assert _comes_true(lambda: http.get("/v1/policy").is_success and redis.dbsize()), "A replica ignores Redis."


def _once_settled(site):
    """What is left once the work has run out, or has stopped getting less."""
    while (left := site.sql(_UNDONE)) and _comes_true(lambda: len(site.sql(_UNDONE)) < len(left)):
        pass
    return Counter(what for (what,) in left)


def _comes_true(condition):
    with suppress(AssertionError):
        return eventually(condition, PATIENCE, pause=0.5)
    return False


def _none(what, found):
    assert not found, f"{len(found):,} {what}, such as {next(iter(found))}."

"""Fair turns, reassigning, and re-routing the leads of someone who has left."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.app.cast import ADA, BO, CY, IVAR, JON, KAJA, LEE, STOP, latest, person, swede
from tests.running import Leadgate

_FIRMS = count()


def strangers(n):
    return [{"email": f"buyer@firm{next(_FIRMS)}.example", "country": "SE"} for _ in range(n)]


def owners(leadgate, n):
    return [leadgate.send(**lead).owner for lead in strangers(n)]


def away(seller):
    return f"{{email: {seller}, away: [{{from: 2020-01-01, to: 2100-01-01}}]}}"


def leaves(leadgate, seller):
    leadgate.edit_policy("departed: [", f"departed: [{seller}, ")


def test_nobody_is_flooded_after_a_holiday(leadgate):
    leadgate.edit_policy(KAJA, away(KAJA))
    assert Counter(owners(leadgate, 60)) == {IVAR: 30, JON: 30}
    leadgate.edit_policy(away(KAJA), KAJA)
    assert Counter(owners(leadgate, 9)) == {IVAR: 3, JON: 3, KAJA: 3}


def test_a_restart_and_a_policy_edit_keep_the_place_in_line(leadgate):
    turns = owners(leadgate, 1)
    leadgate.restart()
    turns += owners(leadgate, 1)
    leadgate.edit_policy("[CU, IR, KP]", "[CU, IR]")
    assert turns + owners(leadgate, 2) == [IVAR, JON, KAJA, IVAR]


def test_a_batch_is_shared_out_evenly(leadgate, tmp_path):
    batch = tmp_path / "batch.json"
    batch.write_text(json.dumps(strangers(30)))
    decisions = map(json.loads, leadgate.run("route", batch, "--json").out.splitlines())
    assert Counter(decision["owner"] for decision in decisions) == {IVAR: 10, JON: 10, KAJA: 10}


def test_parallel_leads_on_two_replicas_are_shared_out_evenly(leadgate):
    with Leadgate(leadgate.settings.database_url, leadgate.folder) as second, ThreadPoolExecutor(10) as pool:
        decisions = list(pool.map(lambda replica, lead: replica.send(**lead), [leadgate, second] * 15, strangers(30)))
    assert Counter(decision.owner for decision in decisions) == {IVAR: 10, JON: 10, KAJA: 10}


def test_those_who_have_left_or_are_away_are_passed_over_and_named(leadgate):
    assert swede(leadgate, "Tor Hamn", "tor@harbor.example").owner == IVAR
    leadgate.edit_policy(JON, away(JON))
    leaves(leadgate, IVAR)
    uma = swede(leadgate, "Uma Berg", "uma@harbor.example")
    assert (uma.owner, {skip["owner"] for skip in uma.skipped}) == (KAJA, {IVAR, JON})
    assert swede(leadgate, "Ole Vik", "ole@harbor.example").rule == "known-account"

    leadgate.edit_policy(KAJA, away(KAJA))
    last = swede(leadgate, "Ines Falk", "ines@norvik.example")
    assert (last.team, last.owner) == ("qualifying", LEE)
    assert any("Nobody in nordics" in warning for warning in last.warnings)


def test_a_website_makes_colleagues_unless_it_is_a_profile_on_a_platform(leadgate):
    tor = swede(leadgate, "Tor Hamn", "tor@harbor.example", website="linkedin.com/in/torhamn")
    uma = swede(leadgate, "Uma Berg", "uma@norvik.example", website="https://www.linkedin.com/in/umaberg")
    ole = swede(leadgate, "Ole Vik", "ole@vik.example", website="www.harbor.example/team")
    assert ole.owner == tor.owner != uma.owner


def test_reassigning_moves_a_persons_leads_and_their_account_only_when_asked(leadgate):
    ines, again = (swede(leadgate, "Ines Falk", "ines@norvik.example") for _ in range(2))
    assert leadgate.post(f"/v1/people/{ines.person_id}/reassign", owner=ADA, note="Speaks Danish.")["owner"] == ADA
    assert [(moved.team, moved.owner) for moved in (latest(leadgate, ines), latest(leadgate, again))] == [
        ("smb", ADA)
    ] * 2
    assert "Speaks Danish." in latest(leadgate, ines).reason
    assert swede(leadgate, "Omar Reyes", "omar@norvik.example").owner == IVAR

    assert leadgate.run("people", "reassign", "ines@norvik.example", BO, "--with-account").status == 0
    assert swede(leadgate, "Kofi Mensah", "kofi@norvik.example").owner == BO


def test_reassigning_lets_no_lead_past_an_opt_out_and_gives_none_to_someone_who_has_left(leadgate):
    ines = swede(leadgate, "Ines Falk", "ines@norvik.example")
    swede(leadgate, "Ines Falk", "ines@norvik.example", message=STOP)
    assert "has left" in leadgate.run("people", "reassign", ines.person_id, "max@seller.example").err
    leadgate.post(f"/v1/people/{ines.person_id}/reassign", owner=CY)
    assert (person(leadgate, ines)["owner"], latest(leadgate, ines).action) == (CY, "block")


def by_api(leadgate, apply):
    return leadgate.post("/v1/reroute", owner=IVAR, apply=apply)["items"]


def by_command(leadgate, apply):
    run = leadgate.run("people", "reroute", IVAR, "--json", *["--apply"] * apply)
    return [json.loads(line) for line in run.out.splitlines()]


@pytest.mark.parametrize("reroute", [by_api, by_command])
def test_rerouting_does_what_its_preview_showed(leadgate, reroute):
    first = swede(leadgate, "Tor Hamn", "tor@harbor.example")
    owners(leadgate, 6)
    swede(leadgate, "Uma Berg", "uma@harbor.example")
    leaves(leadgate, IVAR)

    preview = [(decision["lead_id"], decision["owner"]) for decision in reroute(leadgate, False)]
    assert latest(leadgate, first).id == first.id
    assert [owner for _, owner in preview] == [JON, KAJA, JON, JON]  # Uma follows her colleague Tor.
    assert [(decision["lead_id"], decision["owner"]) for decision in reroute(leadgate, True)] == preview
    assert reroute(leadgate, True) == []


def test_only_someone_who_has_left_can_have_their_leads_rerouted(leadgate):
    response = leadgate.http.post("/v1/reroute", json={"owner": IVAR})
    assert (response.status_code, "not under departed" in response.json()["detail"]) == (409, True)

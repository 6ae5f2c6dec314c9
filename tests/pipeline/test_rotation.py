"""Whose turn it is."""

from collections import Counter
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.rotation import Rotation, take_turn
from pipeline.teams import Absence, Member
from tests.pipeline.deciding import EXAMPLE, MONDAY, Router, edited, model_says, on, outcome, policy_of, returning

HOLIDAY = (Absence(date(2027, 9, 1), date(2027, 9, 30)),)
SMB = "smb: [ada@seller.example, bo@seller.example, cy@seller.example]"
AWAY = "away: [{from: 2027-09-01, to: 2027-09-30}]"
OFFICE_HOURS = "\ntimezone: Europe/Stockholm\nhours: {from: 09:00, to: 17:00}\n"

quick = settings(derandomize=True, deadline=None, max_examples=50, database=None)


def member(name, **rest):
    return Member(email=name, timezone=ZoneInfo("UTC"), **rest)


ADA, BO, CY = map(member, ["ada", "bo", "cy"])


class Line:
    """A team's rotation, which is stored and read back before each batch as it is across a restart."""

    def __init__(self):
        self.rotation = Rotation()

    def deal(self, leads, *members, now=MONDAY):
        self.rotation = msgspec.json.decode(msgspec.json.encode(self.rotation), type=Rotation)
        owners = []
        for _ in range(leads):
            turn = take_turn(members, self.rotation, now, ())
            self.rotation = turn.rotation
            owners.append(turn.owner)
        return owners


def written(entry):
    """A member as the policy gives them."""
    return policy_of(f"version: 1\nteams: {{t: [{{email: di@seller.example, {entry}}}]}}").teams["t"][0]


def test_equal_members_take_turns_in_the_order_written():
    assert Line().deal(30, ADA, BO, CY) == ["ada", "bo", "cy"] * 10


@pytest.mark.parametrize("position", range(3))
@pytest.mark.parametrize("before", range(3))
def test_no_flood_follows_a_holiday_of_any_length(position, before):
    team = [ADA, BO, CY]
    thinned = [member(m.email, away=HOLIDAY) if m is team[position] else m for m in team]
    for missed in range(62):
        line = Line()
        line.deal(before, *team)
        assert team[position].email not in line.deal(missed, *thinned)
        assert Counter(line.deal(9, *thinned, now=on(10))) == {"ada": 3, "bo": 3, "cy": 3}


@quick
@given(st.lists(st.integers(1, 6), min_size=1, max_size=5), st.integers(1, 3))
def test_each_round_is_shared_exactly_by_weight(weights, rounds):
    team = [member(str(number), weight=weight) for number, weight in enumerate(weights)]
    assert Counter(Line().deal(sum(weights) * rounds, *team)) == {m.email: m.weight * rounds for m in team}


weightings = st.lists(st.sampled_from([0, 0.001, 0.5, 1, 2, 5, 1000]), min_size=1, max_size=4)


@quick
@given(
    st.lists(st.tuples(weightings, st.integers(0, 20)), max_size=4), st.lists(st.integers(1, 4), min_size=2, max_size=4)
)
def test_whatever_the_team_was_before_its_shares_are_fair_from_an_edit_on(history, weights):
    def team(weights):
        return [member(str(number), weight=weight) for number, weight in enumerate(weights)]

    line = Line()
    for earlier, leads in history:
        line.deal(leads, *team(earlier))
    dealt = Counter(line.deal(5 * sum(weights), *team(weights)))
    assert all(abs(dealt[m.email] - 5 * m.weight) <= 1 for m in team(weights))


def test_reordering_adding_and_removing_members_keeps_the_place_in_line():
    line = Line()
    line.deal(31, ADA, BO, CY)
    assert line.deal(2, CY, BO, ADA) == ["bo", "cy"]
    assert Counter(line.deal(9, ADA, CY, member("di"))) == {"ada": 3, "cy": 3, "di": 3}


def test_a_cap_lasts_until_midnight_in_the_members_own_zone():
    di, line = written("daily_cap: 2, timezone: Asia/Tokyo"), Line()
    before, after = datetime(2027, 9, 6, 14, 59, tzinfo=UTC), datetime(2027, 9, 6, 15, tzinfo=UTC)
    assert line.deal(3, di, now=before) == [di.email, di.email, None]
    assert line.deal(3, di, now=after) == [di.email, di.email, None]


def test_a_capped_member_makes_nothing_up_the_next_day():
    line = Line()
    assert line.deal(40, ADA, member("bo", daily_cap=5)).count("bo") == 5
    assert line.deal(4, ADA, member("bo", daily_cap=5), now=on(9, 7)).count("bo") == 2


@pytest.mark.parametrize(
    ("entry", "moment", "available"),
    [
        ("hours: {from: 09:00, to: 17:00}", "2027-09-06T09:00Z", True),
        ("hours: {from: 09:00, to: 17:00}", "2027-09-06T17:00Z", False),
        ("hours: {from: 09:00, to: 17:00}", "2027-09-05T12:00Z", False),
        ("hours: {from: 09:00, to: 17:00}, timezone: Europe/Stockholm", "2027-09-06T07:30Z", True),
        ("hours: {from: 09:00, to: 17:00}, timezone: Europe/Stockholm", "2027-12-06T07:30Z", False),
        ("hours: {from: 22:00, to: 06:00, days: [fri]}", "2027-09-11T05:00Z", True),
        ("hours: {from: 22:00, to: 06:00, days: [fri]}", "2027-09-10T05:00Z", False),
        ("hours: {from: 00:00, to: 24:00, days: [sun]}", "2027-09-05T23:59Z", True),
        ("hours: {from: 00:00, to: 24:00, days: [sun]}", "2027-09-06T00:00Z", False),
        (AWAY, "2027-09-01T00:00Z", False),
        (AWAY, "2027-09-30T23:59Z", False),
        (f"{AWAY}, timezone: Asia/Tokyo", "2027-09-30T15:00Z", True),
        ("weight: 0", "2027-09-06T09:00Z", False),
        ("daily_cap: 0", "2027-09-06T09:00Z", False),
    ],
)
def test_a_member_takes_leads_only_when_at_work(entry, moment, available):
    assert bool(Line().deal(1, written(entry), now=datetime.fromisoformat(moment))[0]) is available


def test_the_weight_cap_and_absence_of_the_example_take_effect():
    router = Router()
    owners = [router.send(model_says(owner="mid_market")).owner for _ in range(90)]
    assert (owners[:30].count("ed@seller.example"), owners.count("ed@seller.example")) == (10, 25)
    august = {router.send(model_says(owner="strategic"), at=on(8, 10)).owner for _ in range(3)}
    assert august == {"dana@seller.example"}


def test_the_reason_names_each_member_who_was_passed_over():
    text = edited(SMB, f"smb: [max@seller.example, {{email: cy@seller.example, {AWAY}}}, ada@seller.example]")
    verdict = Router(text).send()
    assert verdict.owner == "ada@seller.example"
    assert verdict.reason.endswith("max@seller.example has left; cy@seller.example is away until 2027-09-30.")


def test_an_absence_holds_in_every_team_of_the_member():
    router = Router(edited(SMB, "smb: [flo@seller.example, ada@seller.example]"))
    assert router.send(at=on(8, 10)).owner == "ada@seller.example"


def test_an_owner_keeps_their_people_through_a_holiday():
    verdict = Router().send(known=returning("flo@seller.example"), at=on(8, 10))
    assert (verdict.owner, verdict.warnings) == (
        "flo@seller.example",
        ("flo@seller.example is away until 2027-08-20.",),
    )


@pytest.mark.parametrize("team", ["[]", "[max@seller.example]", f"[{{email: ada@seller.example, {AWAY}}}]"])
def test_the_fallback_team_steps_in_with_an_alert(team):
    verdict = Router(edited(SMB, f"smb: {team}")).send()
    assert (verdict.rule, verdict.team, verdict.owner) == ("smb", "qualifying", "lee@seller.example")
    assert verdict.warnings == ("Nobody in smb could take it, so it went to qualifying.",)


def test_with_nobody_at_work_a_lead_is_held_and_takes_no_turn():
    router = Router(EXAMPLE + OFFICE_HOURS)
    assert (outcome(router.send(at=on(9, 5))), router.turns_taken) == (("review", "nobody-available"), 0)


def test_assign_after_hours_keeps_a_lead_in_its_team():
    assert Router(f"{EXAMPLE}{OFFICE_HOURS}assign_after_hours: true").send(at=on(9, 5)).team == "smb"

"""Searching the log, and trusting it."""

import asyncpg
import pytest


def ids(decisions):
    return [decision.id for decision in decisions]


def test_the_log_is_filtered_by_each_field_and_by_several_at_once(leadgate):
    rex = leadgate.send(email="rex@rival.example")
    sven = leadgate.send(email="sven@fjellby.example", country="NO", message="We need 5 seats")
    threat = leadgate.send(email="max@gore.example", message="Refund us today or our lawyers will sue you.")
    again = leadgate.send(email="Sven@Fjellby.example", message="We need 6 seats")

    def found(**filters):
        return ids(leadgate.decisions(**filters))

    assert found() == ids([again, threat, sven, rex])
    assert found(email="SVEN@fjellby.example") == found(person_id=sven.person_id) == ids([again, sven])
    assert found(owner="Ivar@seller.example") == found(team="nordics") == ids([again, sven])
    assert found(action="block") == found(rule="blocked-domain") == found(lead_id=rex.lead_id) == [rex.id]
    assert found(stage="model") == found(held=True) == [threat.id]
    assert found(since=sven.decided_at, until=again.decided_at) == ids([threat, sven])
    assert found(email="sven@fjellby.example", action="merge") == [again.id]
    assert found(until="2020-01-01") == []


def test_a_plus_sign_that_was_not_escaped_still_finds_its_decisions(leadgate):
    rex = leadgate.send(email="rex+fair@rival.example")
    page = leadgate.http.get("/v1/decisions?email=rex+fair@rival.example&since=2020-01-01T09:00:00+01:00").json()
    assert [item["id"] for item in page["items"]] == [rex.id]


def test_the_id_of_a_person_who_was_merged_away_still_finds_their_decisions(leadgate):
    home, work = leadgate.send(email="eva@home.example"), leadgate.send(email="lind@torvald.example")
    leadgate.post(f"/v1/people/{home.person_id}/merge", into=work.person_id)
    assert {home.id, work.id} <= set(ids(leadgate.decisions(person_id=home.person_id)))


def test_pages_hold_each_decision_once_while_new_ones_arrive(leadgate):
    sent = [leadgate.send(email=f"rex{n}@rival.example") for n in range(6)]
    pages = [leadgate.get("/v1/decisions", limit=2)]
    while pages[-1]["next"]:
        leadgate.send(email="late@rival.example")
        pages.append(leadgate.get("/v1/decisions", limit=2, cursor=pages[-1]["next"]))

    assert len(pages) == 3
    assert [item["id"] for page in pages for item in page["items"]] == ids(reversed(sent))


def test_a_decisions_digest_verifies_its_details_and_shows_an_edit(leadgate):
    verify = """
        SELECT details_digest = encode(sha256(convert_to(salt || body::text, 'UTF8')), 'hex')
        FROM decisions JOIN decision_details ON decision_id = id
    """
    leadgate.send(name="Özlem Ünal", email="oz@birke.example", message='Line one\n"two" \\ 🚀\u2028', budget=1e21)
    assert leadgate.sql(verify) == [(True,)]

    leadgate.sql("ALTER TABLE decision_details DISABLE TRIGGER only_grows")
    leadgate.sql("UPDATE decision_details SET body = replace(body::text, 'Line one', 'Line 1')::json")
    assert leadgate.sql(verify) == [(False,)]


def test_the_table_of_decisions_holds_nothing_personal_and_refuses_every_change(leadgate):
    leadgate.send(name="Mira Holt", email="mira@alder.example", message="We need 400 seats")
    stored = leadgate.sql("SELECT * FROM decisions")
    assert not any(word in str(stored).lower() for word in ("mira", "holt", "alder", "400 seats"))

    for change in ("UPDATE decisions SET action = 'block'", "DELETE FROM decisions", "TRUNCATE decisions CASCADE"):
        with pytest.raises(asyncpg.RaiseError, match="only grows"):
            leadgate.sql(change)
    assert leadgate.sql("SELECT * FROM decisions") == stored

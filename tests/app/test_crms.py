"""Leadgate and a CRM, each telling the other what has changed. Where the two CRMs differ, a test runs against both."""

import asyncio

import pytest
from msgspec.structs import replace

from app.crms.write_back import WriteBack
from tests.app.cast import ADA, BO, CY, DANA, IVAR, JON, KAJA, latest, person, swede
from tests.receivers import HubSpot, Salesforce
from tests.running import at_once, eventually
from tests.senders import SOURCES, deliveries, events, hubspot_event, outbound_message, post, report
from tests.stand_ins import KEY

only_hubspot = pytest.mark.parametrize("connected", [HubSpot], indirect=True)
only_salesforce = pytest.mark.parametrize("connected", [Salesforce], indirect=True)
LONG_AGO = "2021-03-01T09:00:00Z"


def connections(crm):
    return {"sources": {"crm": SOURCES[crm.settings["type"]]}, "sinks": {"crm": crm.entry()}}


@pytest.fixture(scope="module", params=[HubSpot, Salesforce])
def connected(request, shared_configured):
    with request.param() as crm, shared_configured(**connections(crm)) as leadgate:
        yield leadgate, crm


@pytest.fixture
def crm(connected):
    return connected[1]


@pytest.fixture
def leadgate(connected):
    leadgate, crm = connected
    yield leadgate
    crm.recovers()
    leadgate.forget_leads()
    crm.reset()


@pytest.fixture
def setting(leadgate, monkeypatch):
    """Changes the sink's settings for one test, which spares starting a service with them."""
    sink = leadgate.services.connections.sinks["crm"]
    return lambda **changed: monkeypatch.setattr(sink, "settings", replace(sink.settings, **changed))


def states(leadgate):
    leadgate.skip_waits()
    return [delivery.state for delivery in deliveries(leadgate)]


def routed(leadgate, crm, name, email, **more):
    """A record that someone has entered in the CRM, and its decision, once that has been written back."""
    record = crm.person(name, email, **more)
    report(leadgate, record, "contact.creation")
    leadgate.finish_jobs()
    return record, leadgate.decisions()[0]


def test_a_lead_from_a_form_becomes_one_record_with_its_owner_and_the_reason(leadgate, crm):
    first = swede(leadgate, "Siobhán O'Neill", "o'neill@alder.example", company="Alder & <Sons>")
    assert (states(leadgate), crm.owner_of(crm.only), crm.only[crm.reason_field]) == (["confirmed"], IVAR, first.reason)
    assert {"o'neill@alder.example", "Siobhán", "O'Neill", "Alder & <Sons>"} <= set(crm.only.values())

    again = swede(leadgate, "Siobhán O'Neill", "O'Neill@alder.example")
    assert (states(leadgate), crm.only[crm.reason_field]) == (["confirmed"] * 2, again.reason)


def test_a_record_that_is_entered_in_the_crm_gets_its_owner_there(leadgate, crm):
    record, decision = routed(leadgate, crm, "Mira Holt", "mira@alder.example")
    assert (crm.owner_of(crm.only), decision.source) == (IVAR, "crm")
    assert [(one.state, one.external_id) for one in deliveries(leadgate)] == [("confirmed", record[crm.id_field])]


@only_hubspot
def test_a_rejected_or_blocked_stranger_gets_no_record(leadgate, crm):
    leadgate.send(email="pest@mail.example")
    assert (states(leadgate), crm.records) == (["skipped"], {})


def test_every_decision_arrives_after_two_hours_of_outage_and_no_record_is_made_twice(leadgate, crm):
    crm.fails(503)
    people = [(f"{name} Berg", f"{name}@{name}.example".lower()) for name in ("Ines", "Omar", "Pia", "Tom")]
    decisions = [swede(leadgate, *who) for who in people * 2]
    leadgate.review(decisions[-1], "assign", owner=BO)
    for _ in range(4):
        calls = len(crm.requests)
        leadgate.let_pass(minutes=30)
        crm.wait_for(calls + 1)
    assert (crm.records, deliveries(leadgate, state="dead")) == ({}, [])

    crm.expire_tokens(), crm.recovers(), crm.fails(429, times=1, headers={"Retry-After": "0.1"})
    assert set(states(leadgate)) == {"confirmed", "superseded"}
    owners = sorted((record[crm.email_field], crm.owner_of(record)) for record in crm.records.values())
    assert owners == list(zip((email for _, email in people), (IVAR, JON, KAJA, BO), strict=True))
    assert ".example" not in leadgate.dump("pgqueuer%", "deliver%", "crm_records")


def test_a_token_that_expires_is_renewed_without_a_failed_attempt(leadgate, crm):
    routed(leadgate, crm, "Mira Holt", "mira@alder.example")
    crm.expire_tokens()
    swede(leadgate, "Gil Oakes", "gil@oakum.example")
    assert (states(leadgate), deliveries(leadgate)[-1].attempts) == (["confirmed"] * 2, 1)


def test_a_create_whose_answer_is_lost_is_not_repeated_even_without_an_address(leadgate, crm):
    crm.after_write = lambda _: len(crm.writes) == 1
    leadgate.send(name="Dray", phone="+46701740605", country="SE")
    assert (states(leadgate), deliveries(leadgate)[0].attempts, crm.owner_of(crm.only)) == (["confirmed"], 2, IVAR)


@only_hubspot
def test_a_contact_that_appears_at_the_last_moment_is_updated_after_the_409(leadgate, crm):
    crm.before_create = lambda: crm.person("Mira Holt", "mira@alder.example")
    swede(leadgate, "Mira Holt", "mira@alder.example")
    assert (states(leadgate), crm.owner_of(crm.only)) == (["confirmed"], IVAR)


@only_hubspot
def test_an_older_decision_never_overwrites_a_newer_one(leadgate, crm):
    record, _ = routed(leadgate, crm, "Kai Dune", "kai@dune.example")
    crm.fails(400)
    swede(leadgate, "Kai Dune", "kai@dune.example")
    assert states(leadgate) == ["confirmed", "dead"]
    crm.recovers()
    newer = leadgate.review(swede(leadgate, "Kai Dune", "kai@dune.example"), "assign", owner=BO)
    leadgate.finish_jobs()
    leadgate.post(f"/v1/deliveries/{deliveries(leadgate)[1].id}/retry")
    assert (states(leadgate)[1], crm.owner_of(record), record[crm.reason_field]) == ("superseded", BO, newer.reason)


def test_an_echo_is_logged_as_no_change_and_a_real_reassignment_is_accepted(leadgate, crm):
    decision = swede(leadgate, "Lou van Pine", "lou@pine.example")
    leadgate.finish_jobs()
    report(leadgate, crm.only, "contact.creation"), report(leadgate, crm.only)
    assert [(event.state, event.reason[:9]) for event in events(leadgate, source="crm")] == [
        ("ignored", "No change")
    ] * 2

    report(leadgate, crm.give(crm.only, CY))
    assert events(leadgate)[-1].reason == "Changed: the owner."
    assert (latest(leadgate, decision).owner, latest(leadgate, decision).reviewer, len(crm.writes)) == (
        CY,
        "crm:crm",
        1,
    )
    assert swede(leadgate, "Lou van Pine", "lou@pine.example").owner == CY


@only_salesforce
def test_an_echo_that_arrives_before_the_answer_to_our_create_is_not_routed(leadgate, crm):
    def echo_and_lose_the_answer(record):
        crm.after_write = lambda _: None
        report(leadgate, record, "contact.creation")
        return True

    crm.after_write = echo_and_lose_the_answer
    swede(leadgate, "Lou Pine", "lou@pine.example")
    eventually(lambda: leadgate.get("/v1/events", state="ignored")["items"])
    assert (states(leadgate), len(leadgate.decisions()), len(crm.writes)) == (["confirmed"], 1, 1)


@only_hubspot
def test_our_own_app_is_ignored_without_a_call_but_another_apps_lead_is_routed(leadgate, crm):
    record = crm.person("Mira Holt", "mira@alder.example")
    post(leadgate, "crm", [hubspot_event(record, changeSource="INTEGRATION", sourceId="7300451")])
    assert (events(leadgate)[0].state, crm.requests) == ("ignored", [])
    post(leadgate, "crm", [hubspot_event(record, changeSource="INTEGRATION", sourceId="99")])
    assert events(leadgate)[1].state == "decided"


@only_hubspot
def test_a_retry_with_a_new_counter_is_no_new_event_but_another_with_the_same_id_is(leadgate, crm):
    event = hubspot_event(crm.person("Ren Okada", "ren@solace.example"))
    other = event | {"objectId": int(crm.person("Gil Oakes", "gil@oakum.example")["hs_object_id"])}
    post(leadgate, "crm", [event]), post(leadgate, "crm", [event | {"attemptNumber": 9}, other])
    assert [event.state for event in events(leadgate)] == ["decided"] * 2


@only_salesforce
def test_a_message_that_was_overtaken_does_not_bring_an_old_owner_back(leadgate, crm):
    record, decision = routed(leadgate, crm, "Lou Pine", "lou@pine.example")
    late = outbound_message(crm.give(record, BO))
    report(leadgate, crm.give(record, CY))
    leadgate.finish_jobs()
    post(leadgate, "crm", late)
    assert (events(leadgate)[-1].state, person(leadgate, decision)["owner"]) == ("ignored", CY)


@only_salesforce
def test_a_reassignment_of_which_no_webhook_told_is_respected_by_the_next_write(leadgate, crm):
    record, first = routed(leadgate, crm, "Kai Dune", "kai@dune.example")
    crm.give(record, BO)
    again = swede(leadgate, "Kai Dune", "kai@dune.example")
    leadgate.finish_jobs()
    assert [crm.owner_of(record), latest(leadgate, first).owner, latest(leadgate, again).owner] == [BO] * 3

    crm.give(record, CY)
    leadgate.post(f"/v1/people/{first.lead_id}/reassign", owner=ADA)
    leadgate.finish_jobs()
    assert crm.owner_of(record) == ADA


@only_hubspot
def test_a_seller_keeps_a_record_that_leadgate_had_never_heard_of(leadgate, crm):
    crm.give(crm.person("Mira Holt", "mira@alder.example"), DANA)
    decision = swede(leadgate, "Mira Holt", "mira@alder.example")
    leadgate.finish_jobs()
    assert (crm.owner_of(crm.only), latest(leadgate, decision).owner) == (DANA, DANA)


def test_an_edit_of_an_old_record_is_remembered_and_not_routed(leadgate, crm):
    report(leadgate, crm.give(crm.person("Mira Holt", "mira@alder.example", **{crm.created_field: LONG_AGO}), DANA))
    assert ([event.state for event in events(leadgate)], leadgate.decisions(), crm.writes) == (["updated"], [], [])
    assert swede(leadgate, "Mira Holt", "mira@alder.example").owner == DANA


def test_an_imported_person_is_written_to_the_record_that_they_came_from(leadgate, crm):
    record = crm.person("Mira Holt", "m.holt@old.example")
    export = leadgate.folder / "export.csv"
    export.write_text(f"Record ID,Name,Email\n{record[crm.id_field][:15]},Mira Holt,mira@alder.example\n")
    assert leadgate.run("import", export, "--source", "crm").status == 0
    swede(leadgate, "Mira Holt", "mira@alder.example")
    assert (states(leadgate), crm.owner_of(crm.only)) == (["confirmed"], IVAR)


@only_hubspot
def test_an_address_that_is_changed_in_the_crm_is_still_one_person(leadgate, crm):
    record, decision = routed(leadgate, crm, "Tom Ardley", "tom@fenwick.example")
    leadgate.post(f"/v1/people/{decision.lead_id}/consent", kind="opt_out", source="a call")
    leadgate.finish_jobs()
    report(leadgate, crm.edit(record, **{crm.email_field: "t.ardley@fenwick.example"}))
    assert (events(leadgate)[-1].reason, leadgate.count("leads")) == ("Changed: email.", 1)
    tom = person(leadgate, decision)
    assert (tom["owner"], tom["addresses"]) == (IVAR, ["tom@fenwick.example", "t.ardley@fenwick.example"])
    later = swede(leadgate, "Tom Ardley", "t.ardley@fenwick.example")
    assert (later.person_id, later.action) == (tom["id"], "block")


def test_a_create_and_two_updates_that_arrive_together_take_one_turn(leadgate, crm):
    record = dict(crm.person("Sana Quill", "sana@quill.example"))
    at_once(lambda kind: report(leadgate, record, f"contact.{kind}"), ["propertyChange", "creation", "propertyChange"])
    assert sorted(event.state for event in events(leadgate)) == ["decided", "ignored", "ignored"]
    assert (leadgate.count("records"), crm.owner_of(crm.only)) == (1, IVAR)
    assert swede(leadgate, "Gil Oakes", "gil@oakum.example").owner == JON


def test_an_opt_out_in_the_crm_blocks_and_no_unrelated_edit_clears_it(leadgate, crm):
    record, decision = routed(leadgate, crm, "Pia Strand", "pia@old.example")
    report(leadgate, crm.opt_out(record))
    assert (events(leadgate)[-1].reason, latest(leadgate, decision).action) == ("Changed: an opt-out.", "block")

    only_a_title = {crm.id_field: record[crm.id_field], "Title" if "Id" in record else "jobtitle": "CFO"}
    record.clear()
    report(leadgate, crm.edit(record, **crm.blank | only_a_title))
    leadgate.finish_jobs()
    pia = person(leadgate, decision)
    assert (pia["contact"]["title"], pia["contact"]["name"], pia["consent"]["email"]) == (
        "CFO",
        "Pia Strand",
        "withdrawn",
    )


def test_an_opt_out_is_written_to_the_crm_and_never_cleared_there(leadgate, crm):
    record, decision = routed(leadgate, crm, "Noel Larch", "noel@larch.example")
    leadgate.send(email="noel@larch.example", consent="withdrawn")
    leadgate.finish_jobs()
    assert crm.is_opted_out(record)

    leadgate.post(f"/v1/people/{decision.lead_id}/consent", kind="opt_in", source="a call")
    again = swede(leadgate, "Noel Larch", "noel@larch.example")
    assert (states(leadgate)[-1], latest(leadgate, again).contact, crm.is_opted_out(record)) == (
        "confirmed",
        "yes",
        True,
    )


@only_hubspot
def test_our_own_mark_on_a_new_record_is_not_read_back_as_a_fresh_opt_out(leadgate, crm, monkeypatch):
    sink = leadgate.services.connections.sinks["crm"]
    create, marks_of = sink.create, WriteBack._marks

    async def consent(kind, person_id):
        await asyncio.to_thread(leadgate.post, f"/v1/people/{person_id}/consent", kind=kind, source="a call")

    async def after_an_opt_out(self, known):
        monkeypatch.setattr(WriteBack, "_marks", marks_of)
        await consent("opt_out", known.id)
        return replace(await marks_of(self, known), opted_out=True)

    async def before_an_opt_in(person_id, *rest):
        await consent("opt_in", person_id)
        return await create(person_id, *rest)

    monkeypatch.setattr(WriteBack, "_marks", after_an_opt_out)
    monkeypatch.setattr(sink, "create", before_an_opt_in)
    decision = swede(leadgate, "Noel Larch", "noel@larch.example")
    leadgate.finish_jobs()
    assert person(leadgate, decision)["consent"]["email"] == "granted"


@only_salesforce
def test_an_opt_out_that_is_found_in_the_crm_stops_a_lead_from_a_form(leadgate, crm):
    crm.opt_out(crm.person("Ivy Moss", "ivy@moss.example"))
    decision = swede(leadgate, "Ivy Moss", "ivy@moss.example")
    leadgate.finish_jobs()
    assert (latest(leadgate, decision).action, crm.owner_of(crm.only)) == ("block", None)


@only_hubspot
def test_what_is_done_in_the_crm_during_our_write_does_not_pass_for_its_echo(leadgate, crm):
    _, first = routed(leadgate, crm, "Ivy Moss", "ivy@moss.example")
    for meanwhile in (lambda record: crm.give(record, BO), crm.opt_out):
        crm.after_write = meanwhile
        swede(leadgate, "Ivy Moss", "ivy@moss.example")
        leadgate.finish_jobs()
    assert (latest(leadgate, first).action, person(leadgate, first)["owner"]) == ("block", BO)


@only_salesforce
def test_an_opt_out_in_a_field_of_ones_own_counts_on_an_update_too(leadgate, crm):
    record, decision = routed(leadgate, crm, "Ivy Moss", "ivy@moss.example")
    report(leadgate, crm.edit(record, Unsubscribed="true"))
    leadgate.finish_jobs()
    assert (latest(leadgate, decision).action, crm.is_opted_out(record)) == ("block", True)


def test_a_merge_in_the_crm_makes_one_person_and_keeps_the_opt_out(leadgate, crm):
    at_home, objected = routed(leadgate, crm, "Evi Home", "eva@home.example")
    at_work, decision = routed(leadgate, crm, "Eva Lind", "eva.lind@torvald.example")
    leadgate.post(f"/v1/people/{objected.lead_id}/consent", kind="opt_out", source="a letter")
    leadgate.finish_jobs()
    survivor = crm.merge(at_home, at_work)
    if isinstance(crm, HubSpot):
        report(leadgate, survivor, "contact.creation"), report(leadgate, at_work, "contact.merge")
    else:  # Salesforce sends no word of a merge, which shows when the record that is gone is next written to.
        swede(leadgate, "Evi Home", "eva@home.example")
    leadgate.skip_waits()
    assert person(leadgate, objected)["id"] == person(leadgate, decision)["id"]
    assert (latest(leadgate, decision).action, crm.is_opted_out(crm.only)) == ("block", True)


@only_salesforce
def test_a_duplicate_is_only_marked(leadgate, crm):
    first, _ = routed(leadgate, crm, "Mira Holt", "mira@alder.example")
    second, decision = routed(leadgate, crm, "Mira Holt", "mira+demo@alder.example")
    assert (decision.action, crm.owner_of(second), len(crm.records)) == ("merge", IVAR, 2)
    assert (first.get(crm.duplicate_field), second[crm.duplicate_field]) == (None, first[crm.id_field])


@only_salesforce
def test_a_crm_that_reports_success_but_keeps_another_owner_is_shown_as_a_mismatch(leadgate, crm):
    crm.after_write = lambda record: crm.give(record, BO)
    decision = swede(leadgate, "Mira Holt", "mira@alder.example")
    assert (states(leadgate), "assignment rule" in deliveries(leadgate)[0].reason) == (["mismatch"], True)
    report(leadgate, crm.only)
    assert (events(leadgate)[-1].state, latest(leadgate, decision).owner, len(crm.writes)) == ("ignored", IVAR, 1)

    crm.after_write = lambda _: None
    leadgate.post(f"/v1/deliveries/{deliveries(leadgate)[0].id}/retry")
    assert (states(leadgate), crm.owner_of(crm.only)) == (["confirmed"], IVAR)


@only_hubspot
def test_a_write_that_cannot_be_read_back_is_delivered_but_not_confirmed(leadgate, crm):
    crm.after_write = lambda _: crm.fails(502, times=1)
    swede(leadgate, "Mira Holt", "mira@alder.example")
    assert states(leadgate) == ["delivered"]


@only_salesforce
def test_a_lead_whose_owner_the_crm_does_not_know_gets_its_record_and_waits_for_the_user(leadgate, crm):
    decision = swede(leadgate, "Mira Holt", "mira@alder.example")
    leadgate.review(decision, "assign", owner="new@seller.example")
    assert (states(leadgate)[-1], "new@seller.example is no active user" in deliveries(leadgate)[-1].reason) == (
        "dead",
        True,
    )
    crm.users["new@seller.example"] = crm.user_id(99)
    leadgate.run("deliveries", "retry", deliveries(leadgate)[-1].id)
    assert (states(leadgate)[-1], crm.owner_of(crm.only)) == ("confirmed", "new@seller.example")


@only_salesforce
def test_a_new_person_at_a_known_company_is_accepted_and_the_accounts_name_stays(leadgate, crm):
    swede(leadgate, "Max Roth", "max@veldt.example", company="Veldt")
    swede(leadgate, "Zoe Adler", "zoe@veldt.example", company="Veldt GmbH")
    assert (states(leadgate), [crm.owner_of(one) for one in crm.records.values()]) == (["confirmed"] * 2, [IVAR] * 2)
    assert leadgate.sql("SELECT name FROM accounts") == [("Veldt",)]


@only_salesforce
def test_a_converted_lead_is_left_alone(leadgate, crm):
    record, decision = routed(leadgate, crm, "Mira Holt", "mira@alder.example")
    crm.edit(record, IsConverted=True)
    leadgate.review(decision, "assign", owner=BO)
    assert (states(leadgate), crm.owner_of(record)) == (["confirmed", "skipped"], IVAR)


@only_salesforce
def test_a_converted_lead_gives_way_to_an_open_one_and_its_opt_out_still_counts(leadgate, crm):
    converted, first = routed(leadgate, crm, "Mira Holt", "mira@alder.example")
    still_open, _ = routed(leadgate, crm, "Mira Holt", "mira+demo@alder.example")
    crm.edit(converted, IsConverted=True)
    swede(leadgate, "Mira Holt", "mira@alder.example")
    assert (states(leadgate)[-1], deliveries(leadgate)[-1].external_id) == ("confirmed", still_open["Id"])

    crm.opt_out(converted)
    leadgate.review(first, "assign", owner=BO)
    leadgate.skip_waits()
    assert (latest(leadgate, first).action, crm.is_opted_out(still_open)) == ("block", True)


@only_salesforce
def test_a_locked_row_is_tried_again(leadgate, crm):
    routed(leadgate, crm, "Mira Holt", "mira@alder.example")
    crm.fails(400, code="UNABLE_TO_LOCK_ROW", times=1)
    swede(leadgate, "Gil Oakes", "gil@oakum.example")
    assert states(leadgate) == ["confirmed"] * 2


@only_salesforce
def test_a_blocking_duplicate_rule_leads_to_the_match_that_is_shown_and_else_names_itself(leadgate, crm):
    known = crm.person("Mira Holt", "mira@home.example")
    for email, shown in (("gil@oakum.example", []), ("mira@alder.example", [{"record": {"Id": known["Id"]}}])):
        matches = {"matchResults": [{}, {"matchRecords": [{"record": None}, *shown]}]}
        crm.refuses_new = [{"errorCode": "DUPLICATES_DETECTED", "fields": None, "duplicateResult": matches}]
        leadgate.send(email=email, country="SE")
        leadgate.finish_jobs()
    assert (states(leadgate), "DUPLICATES_DETECTED" in deliveries(leadgate)[0].reason) == (["dead", "confirmed"], True)
    assert crm.owner_of(crm.only) == JON


def test_a_duplicate_at_the_same_mailbox_is_merged_for_those_who_ask(leadgate, crm, setting):
    setting(merge_duplicates=True)
    routed(leadgate, crm, "Mira Holt", "mira@alder.example")
    _, decision = routed(leadgate, crm, "Mira Holt", "mira+demo@alder.example")
    report(leadgate, crm.only, "contact.creation")
    assert (states(leadgate), crm.only[crm.reason_field]) == (["confirmed"] * 2, decision.reason)

    _, other = routed(leadgate, crm, "Mia Other", "mia@gmail.com")
    leadgate.post(f"/v1/people/{other.lead_id}/merge", into=decision.lead_id)
    assert (set(states(leadgate)), len(crm.records), leadgate.count("leads")) == ({"confirmed"}, 2, 3)


@only_hubspot
def test_hubspot_also_unsubscribes_the_address_for_those_who_ask(leadgate, crm, setting):
    setting(unsubscribe=True, token=KEY, refresh_token=None)
    crm.person("Ivy Moss", "ivy@moss.example"), crm.expire_tokens()
    leadgate.send(email="ivy@moss.example", consent="withdrawn")
    assert (states(leadgate), crm.unsubscribed) == (["confirmed"], ["ivy@moss.example"])


@pytest.mark.parametrize(
    ("kind", "status", "code"), [(HubSpot, 429, "DAILY"), (Salesforce, 403, "REQUEST_LIMIT_EXCEEDED")]
)
def test_an_account_that_has_spent_its_calls_for_the_day_is_left_in_peace(configured, kind, status, code):
    with kind() as crm, configured(**connections(crm)) as leadgate:
        routed(leadgate, crm, "Mira Holt", "mira@alder.example")
        crm.requests.clear(), crm.fails(status, code=code)
        swede(leadgate, "Gil Oakes", "gil@oakum.example")
        assert code in eventually(lambda: deliveries(leadgate)[-1].reason)
        swede(leadgate, "Uma Harbor", "uma@harbor.example")
        eventually(lambda: leadgate.count("pgqueuer WHERE execute_after > now() + interval '10 minutes'") == 2)
        assert len(crm.requests) == 1

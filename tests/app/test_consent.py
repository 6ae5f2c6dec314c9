"""Consent that cannot be lost, and that only an explicit opt-in restores."""

import pytest

from tests.app.cast import EVA, EVA_AT_HOME, EVA_AT_WORK, STOP, latest, merge, person, swede


def record(leadgate, decision, kind, **rest):
    return leadgate.post(f"/v1/people/{decision.lead_id}/consent", kind=kind, source="preference centre", **rest)


@pytest.mark.parametrize("objector_survives", [True, False])
def test_an_opt_out_survives_a_merge_whichever_record_does(leadgate, objector_survives):
    home = leadgate.send(email="eva@home.example", consent="withdrawn", occurred_at="2025-03-04")
    work = swede(leadgate, "Eva Lind", "eva.lind@torvald.example")
    merge(leadgate, *((work, home) if objector_survives else (home, work)))
    later = swede(leadgate, "Eva Lind", "eva.lind@torvald.example")
    assert (later.action, later.rule, latest(leadgate, work).action) == ("block", "opted-out", "block")
    assert "2025-03-04" in later.reason


def test_the_time_of_an_opt_in_decides_and_not_its_arrival(leadgate):
    noel = swede(leadgate, "Noel Park", "noel@larch.example")
    record(leadgate, noel, "opt_out", occurred_at="2025-03-01T00:00:00Z")
    record(leadgate, noel, "opt_in", occurred_at="2025-02-01T00:00:00Z")
    assert swede(leadgate, "Noel Park", "noel@larch.example").action == "block"

    record(leadgate, noel, "opt_in", occurred_at="2025-06-01T00:00:00Z", channel="email")
    after = record(leadgate, noel, "opt_in", occurred_at="2025-02-02T00:00:00Z")
    assert after["consent"] == {"email": "granted", "phone": "withdrawn"}
    assert swede(leadgate, "Noel Park", "noel@larch.example").contact == "yes"


def test_an_update_with_only_a_title_leaves_a_second_address_opted_out(leadgate):
    pia = swede(leadgate, "Pia Strand", "pia@new.example", external_id="12")
    leadgate.send(email="pia@old.example", external_id="12")
    before = record(leadgate, pia, "opt_out", address="Pia@Old.example")
    leadgate.send(external_id="12", title="Head of Buying", unsubscribed=False)
    after = person(leadgate, pia)
    assert after["contact"] == before["contact"] | {"title": "Head of Buying"}
    assert after["consent_ledger"] == before["consent_ledger"]
    assert leadgate.send(email="pia@old.example").rule == "opted-out"


def test_an_opt_out_stops_earlier_leads_and_one_for_calls_stops_none(leadgate):
    eva = leadgate.send(**EVA_AT_WORK)
    record(leadgate, eva, "opt_out", channel="phone")
    assert latest(leadgate, eva).id == eva.id
    assert any("Do not call" in warning for warning in leadgate.send(**EVA_AT_WORK).warnings)

    record(leadgate, eva, "opt_out", wording="No\x00 more, please.")
    assert (latest(leadgate, eva).action, latest(leadgate, eva).contact) == ("block", "no")


def test_an_opt_out_does_not_silence_a_colleague_on_the_same_switchboard(leadgate):
    leadgate.send(**EVA_AT_WORK, consent="withdrawn")
    assert leadgate.send(**EVA | {"name": "Omar Reyes", "email": "omar@torvald.example"}).action == "assign"


def test_an_opt_out_holds_for_a_number_with_or_without_its_country_code(leadgate):
    opted_out = leadgate.send(phone="+1 415 555 0134", consent="withdrawn")
    assert leadgate.send(name="Sam Vo", phone="(415) 555-0134").rule == "opted-out"
    record(leadgate, opted_out, "opt_in", address="415-555-0134")
    assert leadgate.send(name="Sam Vo", phone="(415) 555-0134").rule != "opted-out"


def test_a_rule_can_require_consent_by_country(leadgate):
    rule = "  - {id: needs-consent, when: {country: [SE], consent: not_given}, then: review}\n"
    leadgate.edit_policy("rules:\n", f"rules:\n{rule}")
    unticked = swede(leadgate, "Ines Falk", "ines@norvik.example")
    assert (unticked.action, unticked.rule, unticked.contact) == ("review", "needs-consent", "review")
    assert leadgate.send(email="ola@fjord.example", country="NO").action == "assign"

    swede(leadgate, "Omar Reyes", "omar@dune.example", consent="yes")
    assert swede(leadgate, "Omar Reyes", "omar@dune.example").contact == "yes"


def test_a_ticked_box_after_an_opt_out_counts_only_once_a_reviewer_accepts_it(leadgate):
    leadgate.send(**EVA_AT_WORK, consent="withdrawn")
    ticked = leadgate.send(**EVA_AT_WORK, consent=True)
    assert (ticked.action, ticked.rule) == ("review", "opt-in-after-opt-out")
    assert leadgate.send(**EVA_AT_WORK).action == "block"

    assert leadgate.review(ticked, "release").contact == "yes"
    assert leadgate.send(**EVA_AT_WORK).contact == "yes"


def test_a_box_ticked_for_one_address_lifts_no_opt_out_of_another(leadgate):
    leadgate.send(**EVA_AT_WORK, consent="withdrawn")
    ticked = leadgate.send(**EVA_AT_HOME, consent=True)
    assert ticked.rule == "opt-in-after-opt-out"
    assert leadgate.http.post(f"/v1/decisions/{ticked.id}/review", json={"action": "release"}).status_code == 409
    assert leadgate.send(**EVA_AT_WORK).action == "block"


def test_a_reviewer_overturns_a_misread_opt_out_on_the_record(leadgate):
    misread = leadgate.send(**EVA_AT_WORK, message=STOP)
    assert (misread.rule, leadgate.send(**EVA_AT_WORK).rule) == ("asks-no-contact", "opted-out")

    assert leadgate.review(misread, "overturn", note="She quotes a customer of hers.").contact == "yes"
    assert leadgate.send(**EVA_AT_WORK).contact == "yes"
    ledger = {(entry["kind"], entry["wording"]) for entry in person(leadgate, misread)["consent_ledger"]}
    assert ledger == {("opt_out", STOP), ("overturned", "She quotes a customer of hers.")}


def test_an_opt_out_can_be_recorded_after_all_on_a_lead_that_was_overturned(leadgate):
    overturned = leadgate.review(leadgate.send(**EVA_AT_WORK, message=STOP), "overturn", note="Misread.")
    leadgate.review(overturned, "opt_out", note="She did mean it.")
    assert leadgate.send(**EVA_AT_WORK).rule == "opted-out"


def test_an_opt_out_that_was_stated_cannot_be_overturned(leadgate):
    stated = leadgate.send(**EVA_AT_WORK, consent="withdrawn")
    response = leadgate.http.post(f"/v1/decisions/{stated.id}/review", json={"action": "overturn", "note": "Please."})
    assert (response.status_code, person(leadgate, stated)["consent"]["email"]) == (409, "withdrawn")


def test_the_command_line_records_consent_and_refuses_what_cannot_be_true(leadgate):
    eva = leadgate.send(**EVA_AT_WORK)

    def consent(*arguments):
        return leadgate.run("people", "consent", EVA_AT_WORK["email"], *arguments, "--source", "phone call")

    assert "email: withdrawn" in consent("opt-out", "--at", "2025-03-01").out
    assert "lies in the future" in consent("opt-in", "--at", "2150-01-01").err
    assert "source is empty" in leadgate.run("people", "consent", eva.person_id, "opt-in", "--source", " ").err
    assert "none of this person's addresses" in consent("opt-in", "--address", "omar@torvald.example").err
    assert person(leadgate, eva)["consent"]["email"] == "withdrawn"
    assert "email: granted" in consent("opt-in").out

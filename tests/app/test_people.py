"""Who a lead is: exact and fuzzy matches, merges and their undoing, and accounts."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

from tests.app.cast import CY, DANA, EVA, EVA_AT_HOME, EVA_AT_WORK, IVAR, JON, KAJA, latest, merge, person, swede


def undo(leadgate, merged):
    [link] = [link for link in person(leadgate, merged)["merges"] if link["record_id"] == merged.lead_id]
    return leadgate.post(f"/v1/merges/{link['id']}/undo")["items"]


def test_one_cookie_does_not_make_one_person_of_two_colleagues(leadgate):
    ines = swede(leadgate, "Ines Falk", "ines@norvik.example", cookie="c-1", ip="192.0.2.7")
    omar = swede(leadgate, "Omar Reyes", "omar@norvik.example", cookie="c-1", ip="192.0.2.7")
    assert ines.person_id != omar.person_id
    assert (omar.action, omar.rule, omar.owner) == ("assign", "known-account", ines.owner)
    assert person(leadgate, ines)["account_id"] == person(leadgate, omar)["account_id"]


def test_capital_letters_make_no_second_person_and_slip_past_no_blocklist(leadgate):
    first = swede(leadgate, "Mira Holt", "mira.holt@alder.example")
    again = swede(leadgate, "Mira Holt", "Mira.Holt@ALDER.example")
    assert (again.action, again.rule) == ("merge", "exact-match")
    assert (again.person_id, again.owner) == (first.person_id, first.owner)
    assert leadgate.send(email="Pest@MAIL.example").rule == "blocked-email"


def test_a_record_id_follows_a_person_to_a_new_address(leadgate):
    tom = swede(leadgate, "Tom Ardley", "tom@fenwick.example", external_id="881")
    leadgate.post(f"/v1/people/{tom.person_id}/consent", kind="opt_out", source="phone call")
    moved = leadgate.send(email="t.ardley@fenwick.example", external_id="881")
    assert (moved.person_id, moved.owner, moved.rule) == (tom.person_id, tom.owner, "opted-out")
    assert person(leadgate, tom)["addresses"] == ["tom@fenwick.example", "t.ardley@fenwick.example"]


def test_a_create_and_two_updates_at_once_make_one_person_and_take_one_turn(leadgate):
    sana = {"email": "sana@quill.example", "country": "SE", "external_id": "7"}
    sent = [sana | {"name": "Sana Idris"}, sana | {"title": "COO"}, sana | {"company": "Quill"}]
    with ThreadPoolExecutor(3) as pool:
        decisions = list(pool.map(lambda lead: leadgate.send(**lead), sent))
    assert len({(decision.person_id, decision.owner) for decision in decisions}) == 1
    assert leadgate.sql("SELECT count(*) FROM events") == [(3,)]
    assert swede(leadgate, "Next Inline", "next@inline.example").owner == JON


def test_a_sure_duplicate_is_merged_with_its_evidence(leadgate):
    work, home = leadgate.send(**EVA_AT_WORK), leadgate.send(**EVA_AT_HOME)
    assert (home.action, home.rule, home.person_id, home.owner) == ("merge", "duplicate", work.person_id, work.owner)
    assert {"name", "phone"} <= {each["field"] for each in home.duplicate["evidence"] if each["weight"] > 0}


def test_doubts_multiply_along_merges_so_that_weak_links_do_not_chain(leadgate):
    leadgate.edit_policy("{above: 0.98}", "{above: 0.61}")
    first = leadgate.send(name="Eva Lindqvist", email="eva@torvald.example", country="SE")
    weak = leadgate.send(name="E. Lindqvist", company="Torvald", phone=EVA["phone"], country="SE")
    doubt = weak.probabilities["duplicate"]["yes"]
    assert weak.person_id == first.person_id
    assert doubt < 0.98

    leadgate.edit_policy("{above: 0.61}", "{above: 0.98}")
    like_the_weak_one = leadgate.send(name="E. Lindqvist", company="Torvald", phone=EVA["phone"], country="SE")
    assert like_the_weak_one.person_id != first.person_id
    assert like_the_weak_one.probabilities["duplicate"]["yes"] <= doubt


def test_a_switchboard_joins_nobody_and_hides_no_true_match(leadgate):
    work = leadgate.send(**EVA_AT_WORK)
    surnames = ("Reyes", "Falk", "Mensah", "Tanaka", "Brouwer")
    names = [f"{first} {last}" for first in ("Omar", "Ines", "Kofi", "Yuki", "Piet") for last in surnames]
    colleagues = [
        leadgate.send(**EVA | {"name": name, "email": f"{name.replace(' ', '.')}@torvald.example"}) for name in names
    ]
    assert len({decision.person_id for decision in colleagues}) == len(names)
    assert leadgate.send(**EVA_AT_HOME).duplicate["person_id"] == work.person_id


def test_people_who_share_a_mailbox_stay_apart(leadgate):
    ann, anders = (swede(leadgate, name, "info@berg.example") for name in ("Ann Berg", "Anders Berg"))
    assert ann.person_id != anders.person_id
    assert swede(leadgate, "Ann Berg", "info@berg.example", title="CEO").person_id == ann.person_id
    for fits_both in ("A. Berg", None):
        assert swede(leadgate, fits_both, "info@berg.example").rule != "exact-match"


def test_a_merge_keeps_the_second_persons_id_and_owner_and_an_undo_restores_both(leadgate):
    kept, other = swede(leadgate, "Ines Falk", "ines@norvik.example"), swede(leadgate, "Omar Reyes", "o@dune.example")
    merged = merge(leadgate, other, kept)
    assert (merged["id"], merged["owner"], latest(leadgate, other).owner) == (kept.person_id, IVAR, IVAR)

    came_off, stays = undo(leadgate, other)
    assert (came_off["id"], came_off["owner"], latest(leadgate, other).owner) == (other.person_id, JON, JON)
    assert (stays["id"], stays["owner"], latest(leadgate, kept).id) == (kept.person_id, IVAR, kept.id)
    assert swede(leadgate, "Next Inline", "next@inline.example").owner == KAJA


def test_a_merge_takes_no_turn_where_a_teams_rule_comes_first(leadgate):
    leadgate.edit_policy("rules:\n", "rules:\n  - {id: sweden, when: {country: SE}, then: {assign: nordics}}\n")
    kept, other = swede(leadgate, "Ines Falk", "ines@norvik.example"), swede(leadgate, "Omar Reyes", "o@dune.example")
    assert (merge(leadgate, other, kept)["owner"], latest(leadgate, other).owner) == (IVAR, IVAR)


def test_an_undo_frees_the_leads_that_someone_elses_opt_out_had_stopped(leadgate):
    ines = swede(leadgate, "Ines Falk", "ines@norvik.example")
    omar = swede(leadgate, "Omar Reyes", "omar@dune.example", consent="withdrawn")
    merge(leadgate, omar, ines)
    assert latest(leadgate, ines).action == "block"

    came_off, stays = undo(leadgate, omar)
    assert (came_off["consent"]["email"], stays["consent"]["email"]) == ("withdrawn", "not_given")
    assert (latest(leadgate, ines).action, latest(leadgate, ines).owner) == ("assign", ines.owner)
    assert latest(leadgate, omar).action == "block"


def test_people_whose_merge_was_undone_never_merge_again_by_themselves(leadgate):
    work, home = leadgate.send(**EVA_AT_WORK), leadgate.send(**EVA_AT_HOME)
    came_off, _ = undo(leadgate, home)
    assert (latest(leadgate, home).action, came_off["owner"]) == ("assign", work.owner)  # by way of the account
    assert leadgate.send(**EVA_AT_HOME).person_id == came_off["id"]
    assert leadgate.send(**EVA_AT_WORK).person_id == work.person_id
    like_both = leadgate.send(**EVA)
    assert (like_both.action, like_both.rule) == ("review", "maybe-duplicate")


def test_a_reviewers_ruling_outlasts_a_merge_and_its_undoing(leadgate):
    ines, omar = swede(leadgate, "Ines Falk", "ines@norvik.example"), swede(leadgate, "Omar Reyes", "o@dune.example")
    blocked = leadgate.review(omar, "block")
    given = leadgate.review(ines, "assign", owner=CY)
    merge(leadgate, omar, ines)
    undo(leadgate, omar)
    assert (latest(leadgate, omar).id, latest(leadgate, ines).id) == (blocked.id, given.id)


def test_merges_that_cannot_be_made_or_undone_say_why(leadgate):
    work, home = leadgate.send(**EVA_AT_WORK), leadgate.send(**EVA_AT_HOME)
    [link] = person(leadgate, work)["merges"]

    def refusal(path, **body):
        response = leadgate.http.post(path, json=body)
        return response.status_code, response.json()["detail"]

    assert refusal(f"/v1/people/{home.lead_id}/merge", into=work.lead_id) == (409, "These two are one person already.")
    assert refusal(f"/v1/people/{uuid4()}/merge", into=work.lead_id)[0] == 404
    assert refusal(f"/v1/merges/{uuid4()}/undo")[0] == 404
    undo(leadgate, home)
    assert "has undone this merge already" in refusal(f"/v1/merges/{link['id']}/undo")[1]


def test_leads_that_arrive_during_opposite_merges_all_end_with_one_person(leadgate):
    ines, omar = swede(leadgate, "Ines Falk", "ines@norvik.example"), swede(leadgate, "Omar Reyes", "o@dune.example")
    requests = [("/v1/leads", decision.input) for decision in (ines, omar) * 5]
    requests[3:3] = [(f"/v1/people/{a.lead_id}/merge", {"into": b.lead_id}) for a, b in ((ines, omar), (omar, ines))]
    with ThreadPoolExecutor(6) as pool:
        statuses = pool.map(lambda request: leadgate.http.post(request[0], json=request[1]).status_code, requests)
    assert sorted(statuses) == [200] * 11 + [409]
    assert leadgate.sql("SELECT count(DISTINCT person_id) FROM records") == [(1,)]
    assert leadgate.sql("SELECT DISTINCT owner FROM leads") == [(person(leadgate, ines)["owner"],)]


def test_a_regular_senders_decisions_do_not_grow_with_each_ticked_box(leadgate):
    for _ in range(12):
        leadgate.send(**EVA_AT_WORK, consent=True)
    sizes = [size for (size,) in leadgate.sql("SELECT length(body::text) FROM decision_details ORDER BY decision_id")]
    assert sizes[-1] < 1.05 * sizes[1]


def test_a_named_account_is_found_by_any_spelling_of_its_website_and_by_no_lookalike(leadgate):
    named = swede(leadgate, "Ola Nyman", "ola.nyman@gmail.com", website="https://www.Brightmoor.example/")
    assert (named.rule, named.owner) == ("known-account", DANA)
    assert swede(leadgate, "Per Sund", "per@eu.brightmoor.example").owner == DANA
    assert swede(leadgate, "Una Vik", "una@notbrightmoor.example").rule == "nordics"


def test_a_colleague_is_found_by_domain_website_or_name_and_leaves_the_accounts_name_alone(leadgate):
    first = swede(leadgate, "Max Roth", "max@veldt.example", company="Veldt")
    colleagues = [
        swede(leadgate, "Zoe Brandt", "zoe@veldt.example", company="Veldt GmbH"),
        swede(leadgate, "Kofi Mensah", "kofi.mensah@gmail.com", website="veldt.example/about"),
        swede(leadgate, "Yuki Tanaka", "yuki.tanaka@gmail.com", company="VELDT GmbH"),
    ]
    assert {(lead.action, lead.rule, lead.owner) for lead in colleagues} == {("assign", "known-account", first.owner)}
    assert leadgate.sql("SELECT name FROM accounts") == [("Veldt",)]


def test_a_free_mail_domain_or_a_namesake_firm_is_no_account(leadgate):
    swede(leadgate, "Max Roth", "max@veldt.example", company="Veldt")
    swede(leadgate, "Kofi Mensah", "kofi.mensah@gmail.com")
    assert swede(leadgate, "Yuki Tanaka", "yuki.tanaka@gmail.com", website="gmail.com").rule == "nordics"
    assert swede(leadgate, "Zoe Brandt", "zoe@veldt-foods.example", company="Veldt").rule == "nordics"


def test_a_person_is_looked_up_by_address_or_record_id_with_their_whole_history(leadgate):
    first = leadgate.send(**EVA_AT_WORK, external_id="881", consent=True, consent_wording="Yes, write to me.")
    leadgate.send(**EVA_AT_HOME, title="CFO")
    [eva] = leadgate.get("/v1/people", email="Eva.Lindqvist+news@gmail.com")["items"]
    assert [eva] == leadgate.get("/v1/people", external_id="881")["items"]
    assert (eva["id"], eva["contact"]["title"], eva["consent"]["email"]) == (first.person_id, "CFO", "granted")
    assert [len(eva[part]) for part in ("records", "merges", "ownership", "decisions")] == [2, 1, 1, 2]
    assert eva["consent_ledger"][0]["wording"] == "Yes, write to me."
    assert leadgate.get("/v1/people", external_id="8\x0082")["items"] == []
    assert leadgate.http.get("/v1/people").status_code == 422


def test_a_person_is_found_by_an_address_that_is_longer_than_a_match_key(leadgate):
    email = f"{'a' * 60}@{'.'.join(['b' * 60] * 3)}.example"
    lead = leadgate.send(email=email)
    assert [found["id"] for found in leadgate.get("/v1/people", email=email)["items"]] == [lead.person_id]


def test_the_command_line_shows_merges_and_undoes(leadgate):
    ines, omar = swede(leadgate, "Ines Falk", "ines@norvik.example"), swede(leadgate, "Omar Reyes", "o@dune.example")
    assert leadgate.run("people", "merge", "o@dune.example", ines.person_id).status == 0
    [link] = person(leadgate, ines)["merges"]
    shown = leadgate.run("people", "show", "o@dune.example").out
    assert all(fact in shown for fact in (ines.person_id, link["id"], IVAR, "ines@norvik.example, o@dune.example"))

    assert leadgate.run("people", "undo-merge", link["id"]).status == 0
    assert person(leadgate, omar)["id"] == omar.person_id
    assert "Nobody has the address" in leadgate.run("people", "show", "nobody@dune.example").err
    assert "neither an e-mail address nor" in leadgate.run("people", "show", "Ines Falk").err

"""The console under a real browser: its keys, its editor, and a lead that tries to be markup."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.app.cast import ADA, EVA_AT_WORK, IVAR, latest, person, swede
from tests.browsing import CHROMIUM_FLAGS
from tests.running import ADMIN_KEY, eventually

MARKUP = """"'></textarea></title><img id=planted src=x onerror="document.title='planted'">"""
EVA_PERHAPS = {"name": "Eva Lindqvist", "company": "Torvald", "phone": "+46 70 174 06 99", "country": "SE"}
PATIENCE = 60_000


@pytest.fixture(scope="module")
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def leadgate(shared_leadgate):
    yield shared_leadgate
    shared_leadgate.forget_leads()


@pytest.fixture
def page(chromium, leadgate):
    """Signed in. A script that fails, or anything that the Content-Security-Policy stops, fails the test."""
    faults = []
    with chromium.new_context(base_url=leadgate.url) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto("/")
        page.get_by_label("Your key").fill(ADMIN_KEY)
        press(page, "Enter")
        yield page
    assert faults == []


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()


def test_a_reviewer_works_the_queue_by_keyboard(leadgate, page):
    leadgate.edit_policy("rules:\n", "rules:\n  - {id: trade-fair, when: {campaign: fair}, then: review}\n")
    ana, ben, cai = (swede(leadgate, name, f"{name}@{name}.example", campaign="fair") for name in ("Ana", "Ben", "Cai"))
    eva, perhaps = leadgate.send(**EVA_AT_WORK), leadgate.send(**EVA_PERHAPS)
    in_hand = page.locator("h2.large")

    page.goto("/console/review")
    press(page, "j")
    expect(in_hand).to_have_text("Ben")
    page.keyboard.type("nbox of rubbish\n")  # Each of b, o, x and r would settle the lead, outside the note.
    page.keyboard.press("Escape")
    press(page, "x")
    expect(in_hand).to_have_text("Cai")
    page.keyboard.type("asmb")
    press(page, "Enter")

    expect(page.get_by_role("row", name="Company").first).to_contain_text("TorvaldTorvald AB")
    press(page, "m")
    expect(in_hand).to_have_text("Ana")
    page.once("dialog", lambda asked: asked.dismiss())
    page.keyboard.press("o")
    press(page, "r")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    assert latest(leadgate, ben).reason == "Rejected: rejected by admin (box of rubbish)."
    assert (latest(leadgate, cai).owner, latest(leadgate, ana).team, eva.owner) == (ADA, "nordics", IVAR)
    assert person(leadgate, perhaps)["id"] == eva.person_id


def test_ops_edit_replay_apply_and_roll_back_a_threshold(leadgate, page):
    def team_of_a_large_buyer():
        return leadgate.post("/v1/leads?dry_run=true", email="kai@dune.example", message="We need 400 seats")["team"]

    leadgate.send(email="mira@alder.example", message="We need 400 seats")
    leadgate.send(email="pest@mail.example")
    page.goto("/console/policy")
    editor, row = page.get_by_label("The policy"), "{owner.strategic: {above: 0.90}}, "
    text = editor.input_value()

    editor.fill(text.replace(row, "{owner.strategic: {above: 90}}, "))
    click(page, "Check")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 0.9")
    assert "above: 90" in editor.evaluate("it => it.value.slice(it.selectionStart, it.selectionEnd)")

    editor.fill(text.replace(row, "{owner.strategic: {above: 1}}, "))
    click(page, "Replay")
    expect(page.get_by_role("heading", name="1 of 2 decisions would change")).to_be_visible()
    expect(page.locator("ins")).to_contain_text("above: 1}")
    assert team_of_a_large_buyer() == "strategic"

    page.get_by_label("Why").fill("Read large buyers by hand")
    click(page, "Apply")
    expect(page.get_by_role("row", name="Read large buyers by hand")).to_contain_text("Active")
    eventually(lambda: team_of_a_large_buyer() is None)

    click(page, "Roll back", "link")
    page.get_by_label("Why").fill("Too many to read")
    click(page, "Roll back")
    expect(editor).to_have_value(text)
    eventually(lambda: team_of_a_large_buyer() == "strategic")


def test_markup_in_a_lead_stays_text_and_within_a_phones_width_on_every_page(leadgate, page):
    leadgate.edit_policy("rules:\n", f"# {MARKUP}\nspot_checks: 1\nrules:\n")
    words = {"message": f"We need 400 seats {MARKUP} {'w' * 200}", MARKUP: MARKUP, "consent": True}
    known = leadgate.send(**EVA_AT_WORK | words, title=MARKUP)
    doubtful = leadgate.send(**EVA_PERHAPS | words)
    named = leadgate.send(name=MARKUP, company=MARKUP, email="kai@dune.example", country="SE", message="400 seats")
    noted = leadgate.review(named, "block", note=MARKUP)
    page.set_viewport_size({"width": 375, "height": 700})

    def stays_text():
        assert "<img id=planted" in page.locator("main").text_content(), page.url
        assert page.locator("#planted").count() == 0, page.url
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url

    paths = ["decisions", "spot-checks", f"review/{doubtful.id}", f"policy/versions/{known.policy_version}", "policy"]
    paths += [path for one in (known, noted) for path in (f"decisions/{one.id}", f"people/{one.person_id}")]
    for path in (*paths, f"decisions?email={MARKUP}"):
        page.goto(f"/console/{path}")
        stays_text()

    page.goto("/console/try")
    for label in ("Name", "Message", "Country"):
        page.get_by_label(label).fill(MARKUP)
    click(page, "Try it")
    stays_text()
    expect(page.get_by_label("Name")).to_have_value(MARKUP)

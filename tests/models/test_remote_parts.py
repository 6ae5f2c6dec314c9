"""What leaves the machine, calibration, the breaker and the limits, without any server."""

import asyncio
from types import SimpleNamespace

import pytest

from models.labels import Example
from models.remote import InProcess, fit_temperatures, rate_limit, tempered, with_borders
from models.remote.breaker import FAILURES, PAUSE, Breaker
from models.remote.disclosure import disclose
from models.remote.vendors import SystemOne
from pipeline.answers import Answers
from pipeline.attachments import UNREADABLE, Attachment, attachments_of
from pipeline.lead import Lead
from pipeline.normalising import normalise
from pipeline.questions import BUILT_IN
from pipeline.sizing import Border, Sizes
from tests.models.calling import MIRA


def disclosed(settings=None, **fields):
    return disclose(normalise(MIRA | fields), SystemOne(url="http://gpu.example", **settings or {}))


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Write to o'neil+x@sub.alder.example.", "Write to [email]."),
        ("tom [at] alder.example", "[email]"),
        ("Call +1 (202) 555-0142 or 555-0142.", "Call [phone] or [phone]."),
        ("Tel. 030 / 23125 042, 01.99.00.12.34", "Tel. [phone], [phone]"),
        ("(020) 7946 0958 by 2027-01-31", "[phone] by 2027-01-31"),
        ("Thanks, mira (Dr HOLT)", "Thanks, [name] (Dr [name])"),
        ("私はMiraです", "私は[name]です"),
    ],
)
def test_personal_details_in_a_message_are_masked(text, masked):
    assert disclosed(message=text).fields["message"] == masked


@pytest.mark.parametrize(
    "text",
    [
        "400 seats in 2027. 1200 employees, and 250 (1200 later).",
        "1000-2000 seats, 5001-10000 staff, or 10 000 - 15 000 in 2026-2027.",
        "A budget of 1 500 000, 2.000.000, 12,500,000 or 2500000 by 31.01.2027 400 seats.",
        "An admirable miracle in Holtham, 20 seats @ 9.50 each.",
    ],
)
def test_sizes_dates_and_ordinary_words_are_not(text):
    assert disclosed(message=text).fields["message"] == text


@pytest.mark.parametrize(
    ("name", "text", "masked"),
    [
        ("Linh Do", "Please do not call. Linh Do", "Please do not call. [name]"),
        ("Zoë Brändli", "Zoe Brandli here", "[name] here"),
        ("山田 花子", "山田花子と申します", "[name]と申します"),
        ("Linh Do", "Do not call. Linh Do", "Do not call. [name]"),
        ("Do Not Contact", "Do not contact me again", "Do not contact me again"),
        ("No Name", "No calls, please", "No calls, please"),
        ("Mira (unsubscribe)", "Unsubscribe me. Mira", "Unsubscribe me. [name]"),
        ("* ?", "Hello * ?", "Hello * ?"),
    ],
)
def test_names_of_all_kinds_are_masked_without_harm_to_the_rest(name, text, masked):
    assert disclosed(name=name, message=text).fields["message"] == masked


def test_a_listed_field_leaves_and_is_not_masked_while_the_others_still_are():
    send = {"send": ("name", "message", "extra.notes", "extra.absent")}
    fields = disclosed(send, message="Mira, mira@norvik.example", notes={"mobile": 447700900123}).fields
    assert fields == {"name": "Mira Holt", "message": "Mira, [email]", "extra.notes": "{'mobile': [phone]}"}


@pytest.mark.parametrize("filler", ["word ", "語", "someone@alder.example ", "1"])
def test_a_long_message_keeps_its_start_and_its_end_and_no_half_of_an_address(filler):
    disclosure = disclosed(message=f"Start {filler * 20_000} end")
    message = disclosure.fields["message"]
    assert disclosure.partly_read
    assert len(message.encode()) < 8010
    assert not any(part in message for part in ("some", "@", "ample"))
    assert filler == "1" or (message[:5], message[-3:]) == ("Start", "end")


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        ("data:image/JPG;name=a;base64,aGk", [Attachment("image/jpeg", b"hi")]),
        ([{"content_type": "audio/wav", "base64": "aG\nk="}], [Attachment("audio/wav", b"hi")]),
        (["data:text/plain,h%69", None, ""], [Attachment("text/plain", b"hi")]),
        (["https://files.example/a.png", "data:image/png;base64,é!", "data:", 7, {"url": "a"}], [UNREADABLE] * 5),
        (None, []),
    ],
)
def test_attachments_are_read_and_the_unreadable_are_kept_to_be_warned_of(sent, read):
    assert list(attachments_of(Lead(extra={"attachments": sent}))) == read


def test_a_remote_model_is_told_the_policys_borders():
    owner = with_borders(BUILT_IN, Sizes(strategic=Border(seats=500, employees=2000)))["owner"]
    assert "50 to 499 seats, or 100 to 1999 employees" in owner.options["mid_market"]
    assert list(owner.options) == list(BUILT_IN["owner"].options)


def calibrated(said, right, wrong):
    examples = [Example(lead=Lead(), labels={"q": label}, group="") for label in ["yes"] * right + ["no"] * wrong]
    answers = Answers(given={"q": {"yes": said, "no": 1 - said}})
    return tempered(answers, fit_temperatures(examples, [answers] * len(examples))).given["q"]["yes"]


@pytest.mark.parametrize(("said", "right"), [(0.99, 80), (1.0, 85), (0.7, 90)])
def test_calibration_brings_a_probability_to_how_often_it_is_right(said, right):
    assert calibrated(said, right * 5, (100 - right) * 5) == pytest.approx(right / 100, abs=0.02)


def test_a_few_labels_change_nothing():
    assert calibrated(0.7, right=10, wrong=0) == 0.7


def test_a_failed_answer_counts_for_nothing_in_calibration():
    examples = [Example(lead=Lead(), labels={"q": "yes"}, group="")] * 50
    assert fit_temperatures(examples, [Answers(state="failed")] * 50) == {}


class Clock:
    now = 0.0

    def __call__(self):
        return self.now

    async def sleep(self, seconds):
        self.now += seconds


def test_an_open_breaker_lets_one_call_try_after_a_pause_and_closes_if_it_succeeds():
    clock = Clock()
    breaker = Breaker(clock)
    for _ in range(FAILURES):
        breaker.failed()
    assert not breaker.admits()
    clock.now += PAUSE
    assert [breaker.admits(), breaker.admits()] == [True, False]
    breaker.succeeded()
    assert [breaker.admits(), breaker.admits()] == [True, True]


def test_a_call_over_the_rate_limit_waits_for_the_next_second(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(rate_limit, "time", SimpleNamespace(time=clock))
    monkeypatch.setattr(rate_limit, "asyncio", clock)
    limit = rate_limit.RateLimit("vendor", 2, InProcess(clock=clock))

    def turn():
        asyncio.run(limit.take_turn(patience=1))
        return clock.now

    assert [turn() for _ in range(5)] == [0, 0, 1, 1, 2]


def test_the_store_in_the_process_forgets_what_is_old_or_too_much():
    clock = Clock()
    shared = InProcess(capacity=2, clock=clock)

    async def story():
        for key in "abc":
            await shared.put(key, b"kept", 10)
        assert [await shared.get(key) for key in "abc"] == [None, b"kept", b"kept"]
        assert [await shared.count("n", 10), await shared.count("n", 10)] == [1, 2]
        clock.now += 10
        assert [await shared.get("c"), await shared.count("n", 10)] == [None, 1]

    asyncio.run(story())

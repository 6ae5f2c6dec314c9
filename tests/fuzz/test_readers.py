"""Whatever a reader is given, it ends with a result or with an error of ours, and both can be shown and stored."""

import json
from contextlib import contextmanager, suppress
from datetime import date, time, timedelta
from encodings.aliases import aliases
from io import BytesIO
from urllib.parse import urlencode
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from ruamel.yaml import YAML

from app.config import read_config
from app.errors import RefusedError
from app.files import UnreadableFileError, read_rows
from app.http.bodies import decoded, lead_fields
from app.model.labelled import read_labelled
from models.labels import LabelError
from pipeline.attachments import attachments_of
from pipeline.lead import Lead, UnreadableLeadError
from pipeline.normalising import normalise
from pipeline.normalising.text import storable
from pipeline.policy import PolicyError
from pipeline.policy.examples import parse_examples
from pipeline.policy.slips import slips
from tests.fuzz.mutations import as_json, cases, damaged, no_hang, refilled, reshaped, texts
from tests.pipeline.deciding import Router
from tests.senders import SOURCES, STANDARD_SECRET

LEAD = {
    **{"First Name": "Özlem", "last_name": "Ünal", "email": "Oz <oz@birke.example>", "phone": "070 174 06 05"},
    **{"company": "Birke AB", "title": "COO", "website": "https://www.birke.example/a", "country": "Sweden"},
    **{"employees": "51-200", "message": "We need 40 seats", "consent": "yes", "Opt out": "no", "external_id": "7"},
    **{"occurred_at": "2027-01-31T09:30:00+01:00", "budget": "900", "attachments": "data:image/png;base64,AAAA"},
}
TABLE = f'Leads\n\n{",".join(LEAD)}\n{",".join(LEAD.values())}\n"Eva ""Evi""",,eva@home.example,="0701"\n'
POLICY = b"""
version: 1
lists: {rivals: [rival.example], phrases: phrases.txt}
accounts: {brightmoor.example: dana@seller.example}
questions: {line: {type: choice, ask: Which product, options: {pay: Payroll, hr: People}}}
rules:
  - {id: rival, when: {domain: {in: rivals}, message: {has: phrases}}, then: block}
  - {id: big, when: {extra.budget: {above: 1000}, employees: [5], phone: missing}, then: {assign: ada@seller.example}}
thresholds:
  - {id: same, when: {duplicate.yes: {above: 0.98}}, then: merge}
  - {id: smb, when: {owner.smb: {above: 0.9}, country: {not_in: [DE]}}, then: {assign: smb}}
otherwise: escalate
sizes: {mid_market: {seats: 50}}
timezone: Europe/Oslo
hours: {from: "09:00", to: "17:00", days: [mon]}
spot_checks: 0.02
fallback_team: smb
departed: [max@seller.example]
teams:
  smb: [ada@seller.example, {email: bo@seller.example, weight: 2, daily_cap: 5, away: [{from: "2027-08-02", to: "2027-08-20"}]}]
"""  # noqa: E501
POLICY_TESTS = b"""
tests:
  - name: someone we know
    lead: {email: sven@fjellby.example, country: Norway, occurred_at: "2027-01-31", message: Hello}
    source: web
    person_owner: ada@seller.example
    expect: {action: merge, owner: ada@seller.example, contact: "yes"}
"""
HERE = "http://127.0.0.1:9"
"""Reading the settings calls no address."""
CONFIG = {
    "version": 1,
    "listen_only": False,
    "deciders": {"near": {"type": "systemone", "url": HERE, "model": "m", "timeout": 3, "send": ["message"]}},
    "llm": {"type": "openai", "url": HERE, "model": "m", "daily_calls": 20, "input_price": 0.5},
    "sources": {name: SOURCES[name] for name in ("standard", "salesforce", "hubspot")}
    | {"site": SOURCES["form"] | {"redirect": HERE, "fields": {"email": "a.0"}, "max_bytes": 2048}},
    "sinks": {
        "hubspot": {"type": "hubspot", "url": HERE, "client_id": "a", "client_secret": "b", "refresh_token": "c"},
        "zap": {"type": "webhook", "url": HERE, "secret": STANDARD_SECRET, "actions": ["assign"]},
    },
}
LABELLED = [
    {"lead": LEAD, "labels": {"owner": "smb"}, "group": "a", "counts": [{"start": 8, "end": 10, "unit": "seats"}]},
    {"message": "Stop writing to me", "Contact allowed": "no", "llm_required": False},
    {"a": {"name": "Eva Lind"}, "b": {"name": "Eva Lund"}, "same": True, "shared_by": {"name": 2}},
]
YAML_TOKENS = [
    *(b"&a ", b"*a", b"&a [*a]", b"<<: ", b"? ", b"- ", b": ", b"!", b"!!binary ", b"!<%ff> ", b"|9\n", b">-\n", b"#"),
    *(b"\n---\n", b"\n...\n", b"%YAML 1.1\n---\n", b"%TAG ! !\n", b'"\\U99999999"', b'"\\ud800"', b'"\\0"', b"~"),
]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")

    def save(content, name):
        (folder / name).write_bytes(content)
        return folder / name

    return save


@contextmanager
def read_or_refused(*ours):
    with no_hang():
        try:
            yield
        except ours as error:
            shown = str(error).encode()
            assert 10 < len(shown) < 20_000


def yaml_like(sample):
    tree = YAML(typ="safe", pure=True).load(sample)
    in_flow_style = reshaped(tree).map(lambda tree: json.dumps(tree, indent=1).encode())
    return st.one_of(in_flow_style, in_flow_style, damaged(sample, YAML_TOKENS), st.binary())


def assert_is_storable(fields):
    lead = normalise(fields)
    attachments_of(lead)
    stored = msgspec.json.encode(lead)
    assert b"\\u0000" not in stored.replace(b"\\\\", b"")
    assert msgspec.json.decode(stored, type=Lead).email == lead.email


def assert_is_read_or_refused(path):
    with read_or_refused(UnreadableFileError):
        for row in read_rows(path):
            with suppress(UnreadableLeadError):
                assert_is_storable(row.fields)


def workbook_parts():
    book, file = Workbook(), BytesIO()
    book.active.append([*LEAD])
    book.active.append(["Eva", True, "=A1", 4670, 1.5, date(2027, 1, 31), time(9), timedelta(1), date.max])
    book.save(file)
    with ZipFile(file) as archive:
        return {
            name: archive.read(name) for name in archive.namelist() if not name.startswith(("docProps", "xl/theme"))
        }


def zipped(parts):
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        for name, content in parts.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return file.getvalue()


@st.composite
def workbooks(draw, parts):
    name = draw(st.just("xl/worksheets/sheet1.xml") | st.sampled_from(sorted(parts)))
    return zipped(parts | {name: draw(refilled(parts[name]) | damaged(parts[name]))})


@cases(100)
@given(yaml_like(POLICY), texts)
def test_a_damaged_policy_is_refused_or_can_decide(text, phrases):
    with read_or_refused(PolicyError):
        router = Router(text.decode(errors="replace"), **{"phrases.txt": storable(phrases) + "guest post"})
        slips(router.policy)
        msgspec.json.encode(router.send(**LEAD))


@cases(60)
@given(yaml_like(POLICY_TESTS))
def test_damaged_policy_tests_are_read_or_refused(text):
    with read_or_refused(PolicyError):
        assert parse_examples(text.decode(errors="replace"), "policy.tests.yaml")


@cases(60)
@given(content=yaml_like(json.dumps(CONFIG, indent=1).encode()))
def test_a_damaged_config_file_is_read_or_refused(saved, content):
    with read_or_refused(PolicyError, UnreadableFileError):
        read_config(saved(content, "config.yaml"))


@cases(100)
@given(
    content=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]).flatmap(
        lambda encoding: damaged(TABLE.encode(encoding, "replace"), [b"sep=", b'sep="\n', b"|", b"```", b"Total Sum"])
    )
    | st.binary()
)
def test_a_damaged_table_is_read_or_refused(saved, content):
    assert_is_read_or_refused(saved(content, "leads.csv"))


@cases(100)
@given(
    content=st.one_of(
        reshaped({"leads": [LEAD, {"email": "eva@home.example"}]}).map(as_json),
        st.lists(reshaped(LEAD).map(as_json), max_size=3).map(b"\n".join),
        damaged(as_json([LEAD])),
        damaged(b"\n".join([as_json(LEAD)] * 2)),
    ),
    name=st.sampled_from(["leads.json", "leads.jsonl", "leads"]),
)
def test_damaged_json_is_read_or_refused(saved, content, name):
    assert_is_read_or_refused(saved(content, name))


@pytest.mark.filterwarnings("ignore::UserWarning")
@cases(80)
@given(content=workbooks(PARTS := workbook_parts()) | damaged(zipped(PARTS)))
def test_a_damaged_workbook_is_read_or_refused(saved, content):
    assert_is_read_or_refused(saved(content, "leads.xlsx"))


@cases(80)
@given(content=reshaped(LABELLED).map(as_json) | damaged(b"message,owner,a_name,b_name,same\nHi,smb\n,,Eva,Evi,yes\n"))
def test_a_damaged_labelled_file_is_read_or_refused(saved, content):
    with read_or_refused(LabelError, UnreadableFileError):
        assert any(read_labelled([saved(content, "labelled")], {}, Router().policy))


MULTIPART = b"".join(
    b'--x\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\nEva\r\n' % part
    for part in [
        (b"name", b""),
        (b"cv", b'; filename="cv.pdf"'),
        (b"title", b"\r\nContent-Type: text/plain; charset=utf-8"),
    ]
)


@cases(150)
@given(
    sent=st.one_of(
        st.tuples(st.just("application/json"), reshaped(LEAD).map(as_json) | damaged(as_json(LEAD))),
        st.tuples(st.just("application/x-www-form-urlencoded"), damaged(urlencode(LEAD).encode())),
        st.tuples(st.just("multipart/form-data; boundary=x"), damaged(MULTIPART + b"--x--\r\n")),
        st.tuples(st.just("multipart/form-data; boundary="), st.binary()),
    ),
    more=st.just("")
    | (st.sampled_from(sorted({*aliases.values(), "idna", "undefined"})) | texts).map("; charset={}".format),
)
def test_a_damaged_body_is_read_or_refused(sent, more):
    kind, body = sent
    with read_or_refused(RefusedError, UnreadableLeadError):
        assert_is_storable(lead_fields(decoded({"content-type": kind + more}, body)))


@cases(200)
@given(st.sampled_from(sorted(LEAD)).flatmap(lambda f: st.tuples(st.just(f), damaged(LEAD[f].encode()))))
def test_no_text_in_a_field_keeps_a_lead_from_being_decided(edit):
    field, value = edit
    fields = LEAD | {field: value.decode(errors="surrogateescape")}
    with no_hang():
        assert_is_storable(fields)
        assert Router().send(**fields).reason

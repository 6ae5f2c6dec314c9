"""Small inputs that stand for far more work than their size, and others on which a reader could fail."""

import json
import re

import msgspec
import pytest

from app.errors import RefusedError
from app.files import UnreadableFileError, read_rows
from app.http.bodies import decoded
from app.model.labelled import read_labelled
from app.policy.diffs import diff
from app.policy.versions import Stored
from app.sources.hook import Hook
from app.sources.mapping import mapped
from app.sources.vendors import SourceSettings
from pipeline.lead import UnreadableLeadError
from pipeline.normalising import normalise
from pipeline.policy import PolicyError
from pipeline.policy.fields import plain
from pipeline.policy.slips import slips
from tests.fuzz.mutations import as_json, no_hang
from tests.fuzz.test_readers import workbook_parts, zipped
from tests.pipeline.deciding import Router, policy_of
from tests.senders import SOURCES

SHEET = "xl/worksheets/sheet1.xml"
LONG_NAMESPACE = b'<x xmlns:x="%s">%s</x>' % (b"u" * 10**6, b"<x:y/>" * 90_000)
ENTITIES = b'<!DOCTYPE x [<!ENTITY a "%s">]><x>%s</x>' % (b"a" * 10**5, b"&a;" * 10**5)


@pytest.fixture(autouse=True)
def never_hangs():
    with no_hang():
        yield


def fields_from(source, body):
    source = msgspec.convert(SOURCES[source], SourceSettings)
    [item] = source.split(Hook({}, body if isinstance(body, bytes) else as_json(body)))
    return mapped(source.answers(item.body), item.body, {})


def rows_of(tmp_path, content):
    (tmp_path / "leads").write_bytes(content)
    return [row.fields for row in read_rows(tmp_path / "leads")]


def sheet_with(rows):
    parts = workbook_parts()
    return zipped(parts | {SHEET: parts[SHEET].replace(b"</sheetData>", rows + b"</sheetData>")})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("lists: {a: [&x " + "a" * 30_000 + ", *x" * 1000 + "]}", "more than 200,000 values"),
        ("lists: " + "[" * 40 + "]" * 40, "nested too deeply"),
        ("lists: {" + "".join(f"a{n}: big, " for n in range(100)) + "}", "together hold over 64 MB"),
    ],
    ids=["aliases of a long text", "brackets", "one file under many names"],
)
def test_a_short_policy_that_stands_for_a_huge_one_is_refused(text, said):
    with pytest.raises(PolicyError, match=said):
        policy_of(f"version: 1\n{text}", big="a" * 2**20)


def test_rows_that_test_one_list_share_it():
    rules = "".join(f"- {{id: r{n}, when: {{email: {{in: pests}}}}, then: block}}\n" for n in range(2))
    first, second = policy_of(f"version: 1\nlists: {{pests: [pat@rival.example]}}\nrules:\n{rules}").rules
    assert first.conditions[0].entries is second.conditions[0].entries


def test_a_policy_of_very_many_rows_is_still_checked_for_slips():
    policy = policy_of("version: 1\nteams: {smb: []}\nrules: [{id: a, when: {zip: 1}, then: {assign: smb}}]")
    other = policy_of("version: 1\nrules: [{id: b, when: {city: Oslo}, then: review}]")
    found = slips(msgspec.structs.replace(policy, rules=policy.rules * 2 + other.rules * 5000 + policy.rules * 5000))
    assert ["can never decide" in slip.problem for slip in found] == [True, False]


def test_a_long_list_with_scattered_changes_is_compared():
    hosts = [f"{n}.example" for n in range(20_000)]
    old, new = (Stored(name, "", {"rivals": "\n".join(kept)}) for name, kept in (("a", hosts), ("b", hosts[::2])))
    lines = list(diff(old, new))
    assert lines[:5] == ["--- rivals a", "+++ rivals b", "@@ -1,20000 +1,10000 @@", " 0.example", "-1.example"]
    assert len(lines) == 3 + len(hosts)


def test_a_message_does_not_swell_when_rules_compare_it():
    assert plain("\ufdfa" * 1000 + "Ｐｏｓｔ") == "\ufdfa" * 1000 + "post"


def test_a_body_in_a_codec_that_is_no_charset_is_refused():
    with pytest.raises(RefusedError, match="name its charset"):
        decoded({"content-type": "application/json; charset=punycode"}, b"{" * 500_000 + b"-" + b"b" * 500_000)
    part = b'--x\r\nContent-Disposition: form-data; name="a"\r\nContent-Type: text/plain; charset=%s\r\n\r\n%s\r\n--x--'
    form = {"content-type": "multipart/form-data; boundary=x"}
    assert decoded(form, part % (b"ISO-8859-1", b"\xd6" * 10**6)) == {"a": "Ö" * 10**6}
    with pytest.raises(RefusedError, match="not valid multipart"):
        decoded(form, part % (b"punycode", b"a-b"))


@pytest.mark.parametrize(
    "rest",
    [*(start * 100_000 for start in ("<a ", "<!--", '<a b="', "<?", "</", "<style>")), "<![x]>", "&#" + "9" * 5000],
    ids=lambda rest: rest[:6],
)
def test_a_mail_with_broken_html_is_read(rest):
    html = f'<p title="a>b">1 < 2 &amp; <b>more</b></p>{rest}'
    assert fields_from("postmark", {"HtmlBody": html})["message"] == "1 < 2 & more"


def test_a_mails_text_is_cut_at_the_size_of_any_other_lead():
    assert fields_from("postmark", {"TextBody": "a" * 2**21})["message"] == "a" * 2**20


@pytest.mark.parametrize(
    ("source", "start", "value"),
    [
        ("postmark", b"[", b"{},"),
        ("postmark", b'["\\\\",', b'"",'),
        ("form", b"", b"a=1&"),
        ("salesforce", b"", b"<a/>"),
    ],
)
def test_a_large_body_of_tiny_values_is_refused_before_it_is_parsed(source, start, value):
    source = msgspec.convert(SOURCES[source], SourceSettings)
    with pytest.raises(RefusedError, match="more than 100,000 values"):
        list(source.split(Hook({"content-type": "application/x-www-form-urlencoded"}, start + value * 400_000)))


def test_the_commas_and_quotes_of_a_mails_attachment_are_no_values():
    assert fields_from("postmark", {"TextBody": "Hello", "RawEmail": '"a",' * 400_000})["message"] == "Hello"


def test_a_form_with_too_many_answers_is_unreadable_before_they_are_named():
    with pytest.raises(UnreadableLeadError, match="limit of 1,000"):
        fields_from("tally", {"data": {"fields": [{"key": "a"}] * 70_000}})


def test_a_long_text_that_many_answers_point_to_is_not_repeated_for_each():
    choice = {"key": "message", "options": [{"id": 1, "text": "a" * 10_000}], "value": [1] * 1000}
    assert fields_from("tally", {"data": {"fields": [choice]}})["message"] == "a" * 10_000

    response = {"definition": {"fields": [{"id": 1, "title": "a" * 10**5}]}, "answers": [{"field": {"id": 1}}] * 900}
    assert max(map(len, fields_from("typeform", {"form_response": response}))) == len("a" * 2048 + " (900)")


@pytest.mark.parametrize("xml", [LONG_NAMESPACE, LONG_NAMESPACE.decode().encode("utf-16"), ENTITIES], ids=len)
def test_xml_that_would_expand_is_refused(tmp_path, xml):
    with pytest.raises(RefusedError, match=r"XML with (a namespace of over 256 characters|a DTD) is refused"):
        fields_from("salesforce", xml)
    with pytest.raises(UnreadableFileError, match="damaged workbook"):
        rows_of(tmp_path, zipped(workbook_parts() | {SHEET: xml}))


def test_a_sheet_far_larger_than_its_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("app.files.workbooks._ALWAYS_READ", 0)
    monkeypatch.setattr("app.files.workbooks._MOST_SPREAD", 100)
    with pytest.raises(UnreadableFileError, match="over 100 times as large as its file"):
        rows_of(tmp_path, sheet_with(b'<row><c r="XFD1"/></row>' * 1000))


def test_a_workbook_with_very_many_sheets_is_refused_before_one_is_opened(tmp_path):
    parts = workbook_parts()
    many = re.sub(rb"<sheet .*?/>", lambda sheet: sheet[0] * 251, parts["xl/workbook.xml"], count=1)
    with pytest.raises(UnreadableFileError, match="more than 250 sheets"):
        rows_of(tmp_path, zipped(parts | {"xl/workbook.xml": many, SHEET: b"damaged"}))


def test_a_number_that_no_sheet_can_hold_is_damage(tmp_path):
    with pytest.raises(UnreadableFileError, match="damaged workbook"):
        rows_of(tmp_path, sheet_with(b"<row><c><v>%s</v></c></row>" % (b"9" * 400)))


def test_a_column_named_like_anothers_repeat_hides_no_opt_out(tmp_path):
    for cells in ("yes,no,no", "no,yes,no", "no,no,yes"):
        [row] = rows_of(tmp_path, f"email,Opt out,Opt out,Opt out (2)\neva@home.example,{cells}".encode())
        assert normalise(row).consent == "withdrawn"


def test_half_an_emoji_in_a_labelled_file_is_dropped(tmp_path):
    (tmp_path / "labelled").write_text(json.dumps({"message": "Hi", "owner": "smb\ud83d", "group": "a\ud83d"}))
    [example], _ = read_labelled([tmp_path / "labelled"], {}, Router().policy)
    assert (example.labels, example.group) == ({"owner": "smb"}, "a")

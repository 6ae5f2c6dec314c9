import gzip
import json
import tracemalloc
from datetime import date
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook

from app.files import Row, UnreadableFileError, read_rows
from app.files.columns import survey
from pipeline.normalising import normalise

CLEAN = "email,First Name,Last Name,zip\noz@birke.example,Özlem,Ünal,02134\n"
OZLEM = {"email": "oz@birke.example", "First Name": "Özlem", "Last Name": "Ünal", "zip": "02134"}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="leads.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def fields(path):
    return [row.fields for row in read_rows(path)]


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def packed(book):
    file = BytesIO()
    book.save(file)
    return file.getvalue()


def archive(name, content):
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as zipped:
        zipped.writestr(name, content)
    return file.getvalue()


AS_SAVED = {
    "semicolons in Windows-1252": CLEAN.replace(",", ";").encode("cp1252"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "a separator hint": "sep=~\r\n" + CLEAN.replace(",", "~"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "titles": "[Confidential] Leads, fair, March, 2027\nCompany;Birke\n\n" + CLEAN.replace(",", ";"),
    "empty rows and columns": ",,,,,\n" + "".join(f",{line},\n\n" for line in CLEAN.splitlines()),
    "spaces after commas": CLEAN.replace(",", ", "),
    "a header repeated below": CLEAN + "\ufeff" + CLEAN.splitlines()[0],
    "a cell kept as text": CLEAN.replace("02134", '="02134"'),
    "a code fence": f"```csv\n{CLEAN}```\n",
    "a JSON array": json.dumps([OZLEM], indent=2),
    "one JSON object": json.dumps(OZLEM | {"phone": None, "title": ""}, indent=2),
    "a wrapped array": json.dumps({"name": "Export", "errors": [], "leads": [OZLEM]}),
    "an array on three lines": f"[\n{json.dumps(OZLEM)}\n]",
    "a workbook": packed(workbook(Cover=[["Export"]], Leads=[["Leads"], [], list(OZLEM), list(OZLEM.values())])),
}


@pytest.mark.parametrize("name", ["leads.csv", "leads.json", "leads.xlsx"])
@pytest.mark.parametrize("form", AS_SAVED)
def test_a_lead_reads_the_same_however_it_was_saved_or_named(saved, form, name):
    assert fields(saved(AS_SAVED[form], name)) == [OZLEM]


def test_rows_are_numbered_by_the_line_they_start_on(saved):
    path = saved('Leads\n\nname,message\nAda,"One\r\ntwo ""three"""\n\nBo,\n')
    assert list(read_rows(path)) == [Row(4, {"name": "Ada", "message": 'One\ntwo "three"'}), Row(7, {"name": "Bo"})]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Labels\ntext;owner\nHello, you, there;email\n", [{"text": "Hello, you, there", "owner": "email"}]),
        ("category\nsales\noptout\n", [{"category": "sales"}, {"category": "optout"}]),
        ("Opt-outs\nemail\nivy@moss.example\n", [{"email": "ivy@moss.example"}]),
        (",name\n1,Ada\n", [{"column 1": "1", "name": "Ada"}]),
        ("name,email\n", []),
    ],
)
def test_the_header_is_found_without_the_help_of_lead_fields(saved, content, expected):
    assert fields(saved(content)) == expected


def test_an_opt_out_in_a_repeated_column_is_not_lost(saved):
    [row] = fields(saved("email,Opt out,Opt out\nivy@moss.example,no,yes\n"))
    assert row["Opt out (2)"] == "yes"
    assert normalise(row).consent == "withdrawn"


def test_a_row_with_too_many_cells_spoils_only_itself(saved):
    bad, good = read_rows(saved('name,company\nAda,Alder, Inc.\n"Bo" Lind,Birke,\n'))
    assert (bad.number, bad.fields) == (2, {})
    assert "3 cells, but the header names 2" in bad.problem
    assert good == Row(3, {"name": "Bo Lind", "company": "Birke"})


def test_a_broken_json_line_spoils_only_itself(saved):
    rows = list(read_rows(saved('{"name": "Ada\n\n{"name": "Bo", "employees": NaN}\n7\n', "leads.jsonl")))
    assert [(row.number, row.fields) for row in rows] == [(1, {}), (3, {"name": "Bo"}), (4, {})]
    assert "not valid JSON at column 10" in rows[0].problem
    assert "not a JSON object" in rows[2].problem


def test_a_lead_with_an_array_of_its_own_is_one_lead(saved):
    lead = {"email": "ada@alder.example", "items": [{"name": "Seat", "description": "Yearly"}]}
    assert fields(saved(json.dumps(lead), "lead.json")) == [lead]


def test_a_sheets_cells_read_as_the_user_sees_them(saved):
    header = ["phone", "zip", "consent", "occurred_at", "external_id"]
    book = workbook(Leads=[[], header, [447700900123, 2134, True, date(2027, 1, 2), 1.23456789012345e17]])
    book["Leads"]["B3"].number_format = "00000"
    cells = ["447700900123", "02134", "TRUE", "2027-01-02", "1.234568E+17"]
    assert list(read_rows(saved(packed(book)))) == [Row(3, dict(zip(header, cells, strict=True)))]


def test_a_phone_that_excel_rounded_gives_a_warning_and_no_number(saved):
    [lead] = map(normalise, fields(saved("name,phone\nAda,4.47E+11\n")))
    assert lead.phone is None
    assert "format the column as text" in lead.warnings[0]


def test_a_list_of_bare_addresses_needs_no_header(saved):
    rows = read_rows(saved("ivy@moss.example\n\nnoel@larch.example\n"))
    assert list(rows) == [Row(1, {"email": "ivy@moss.example"}), Row(3, {"email": "noel@larch.example"})]


def test_a_reports_footer_is_skipped_but_no_short_row_above_it(saved):
    report = "company,employees\nTotal,90\n\nVeldt\n\nMy report\nConfidential Information - Do Not Distribute\n"
    assert fields(saved(report)) == [{"company": "Total", "employees": "90"}, {"company": "Veldt"}]


FAULTS = {
    ": is empty": "\ufeff\n",
    ": has only empty cells": ",,\n,,\n",
    ":1: an e-mail address stands where the header": "Ada,ada@alder.example\nBo,bo@alder.example\n",
    ":3: a quote that opens": 'name,message\nAda,Hi\nBo,"Hello\nCy,Hey\n',
    ":2: a quote that opens": 'name,message\nBo,"Hello\nCy,"Hey, you"\n',
    ":3: this line is not UTF-8": CLEAN.encode() + "a@b.example,René,,\n".encode("cp1252"),
    ":2: this line is not UTF-8": "name,email\nИванов,\n".encode("cp1251"),
    ":2: the text is damaged": CLEAN.encode("utf-16")[:-3],
    ":2: this row is larger than the limit of 1 MB": "name,message\nAda," + "a" * 2**20,
    ":3: this row is larger than the limit of 1 MB": "{}\n{}\n" + json.dumps({"message": "a" * 2**20}),
    ": item 2 is larger than the limit of 1 MB": json.dumps([{}, {"message": "a" * 2**20}]),
    ":2: this row is nested more than 20": '{}\n{"a":' + "[" * 20 + "]" * 20 + "}",
    ": the JSON is nested more than 20": "[" * 100_000,
    ":3: is not valid JSON at column 1": '[\n{"name": "Ada"}\n{"name": "Bo"}]',
    ": holds several arrays": '{"leads": [], "contacts": []}',
    ': has leads on several sheets ("May", "June")': packed(workbook(May=[list(OZLEM)], June=[list(OZLEM)])),
    ": has only empty or hidden sheets": packed(workbook(Leads=[])),
    ": is a damaged workbook": packed(workbook(Leads=[list(OZLEM)]))[:900],
    ": is a damaged workbook, or another kind of ZIP": archive("leads.csv", CLEAN),
    ": is too large when unpacked": archive("xl/sharedStrings.xml", " " * 2**24),
    ": is an old .xls workbook": b"\xd0\xcf\x11\xe0\xa1\xb1",
    ": is compressed with gzip": gzip.compress(CLEAN.encode()),
    ": is HTML or XML": "<!DOCTYPE html><p>Please sign in",
    ": is not text": bytes(100),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_survey_names_the_file_the_line_and_the_fault(saved, message):
    path = saved(FAULTS[message])
    with pytest.raises(UnreadableFileError) as refusal:
        survey(path, {})
    assert str(refusal.value).startswith(f"{path}{message}")


def test_a_missing_file_and_a_folder_are_refused_in_words(tmp_path):
    with pytest.raises(UnreadableFileError, match="No such file"):
        survey(tmp_path / "leads.csv", {})
    with pytest.raises(UnreadableFileError, match="is a folder"):
        survey(tmp_path, {})


@pytest.mark.parametrize(("header", "line"), [("name,message\n", "Ada,{}\n"), ("", '{{"message": "{}"}}\n')])
def test_a_large_file_is_never_held_in_memory(saved, header, line):
    path = saved(header + line.format("a" * 4000) * 2000)
    tracemalloc.start()
    try:
        assert survey(path, {})[0] == 2000
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 4

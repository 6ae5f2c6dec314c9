from datetime import UTC, datetime
from time import process_time

import msgspec
import pycountry
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.lead import Lead, UnreadableLeadError
from pipeline.normalising import (
    consent_value,
    country_code,
    email_address,
    employee_count,
    field_name,
    host_and_parents,
    host_name,
    is_free_mail,
    normalise,
    phone_line,
    phone_number,
)

FIELDS = [field for field in Lead.__struct_fields__ if field not in ("extra", "warnings")]
quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)
any_text = st.text(st.characters(exclude_categories=())) | st.text("aZé1059 .,:/@+-<>k\x00\u200b\ud800", max_size=20)


def test_a_crm_export_reads_like_a_lead_with_exact_names():
    exported = {
        "Record ID": 881,
        "firstName": " Mira ",
        "Last Name": "Holt",
        "E-mail": "Mira.Holt@ALDER.example",
        "Mobile Phone": "(415) 555-0100",
        "Company Name": "Alder  Inc.",
        "Job Title": "CTO",
        "Website URL": "https://www.Alder.example/about",
        "Country/Region": "U.S.A.",
        "Number of Employees": "51-200",
        "Comments": "Hello\r\nthere",
        "Lead Source": "Fair",
    }
    assert normalise(exported) == Lead(
        external_id="881",
        name="Mira Holt",
        email="mira.holt@alder.example",
        phone="+14155550100",
        company="Alder Inc.",
        title="CTO",
        website="alder.example",
        country="US",
        employees=125,
        message="Hello\nthere",
        extra={"Lead Source": "Fair"},
    )


def test_the_exact_name_wins_and_the_other_spelling_is_kept():
    lead = normalise({"Email": "old@alder.example", "email": "new@alder.example"})
    assert (lead.email, lead.extra) == ("new@alder.example", {"Email": "old@alder.example"})


@pytest.mark.parametrize("empty", [None, "", " \u200b"])
def test_an_empty_field_gives_way_to_another_spelling(empty):
    assert normalise({"email": empty, "Work Email": "mira@alder.example"}) == Lead(email="mira@alder.example")


@pytest.mark.parametrize("header", ["id", "owner", "text", "category", "", "Contact owner"])
def test_row_numbers_and_labels_are_not_lead_fields(header):
    assert field_name(header) is None


@pytest.mark.parametrize(
    "fields",
    [
        {"Vorname": "Ana", "Name": "de la Vega"},
        {"Prénom": "Ana", "Nom": "de la Vega"},
        {"Nombre": "Ana", "Apellidos": "de la Vega"},
        {"name": "Ana de la Vega", "first_name": "Ana"},
    ],
)
def test_a_name_is_put_together_from_its_halves(fields):
    assert normalise(fields).name == "Ana de la Vega"


@pytest.mark.parametrize(
    ("field", "value", "kind"),
    [
        ("email", 7, "a number"),
        ("name", True, "a boolean"),
        ("message", {"text": "Hi"}, "an object"),
        ("Job Title", ["CTO"], "a list"),
        ("employees", False, "a boolean"),
    ],
)
def test_a_wrong_type_is_refused_by_name(field, value, kind):
    with pytest.raises(UnreadableLeadError, match=f'"{field}" must be .*, but it is {kind}'):
        normalise({field: value})


def test_deep_nesting_is_refused():
    with pytest.raises(UnreadableLeadError, match="nested more than 20"):
        normalise({"cart": msgspec.json.decode("[" * 21 + "]" * 21)})


@pytest.mark.parametrize("field", ["email", "phone", "website", "country", "employees", "occurred_at"])
def test_a_value_that_makes_no_sense_is_left_out_with_a_warning_that_does_not_quote_it(field):
    lead = normalise({field: "ask Mira"})
    [warning] = lead.warnings
    assert getattr(lead, field) is None
    assert warning.startswith(field)
    assert "Mira" not in warning


@pytest.mark.parametrize("field", ["phone", "external_id"])
@pytest.mark.parametrize("value", ["4.47E+11", "4,47701E+11"])
def test_a_number_that_excel_rounded_is_not_trusted(field, value):
    lead = normalise({field: value})
    assert getattr(lead, field) is None
    assert "spreadsheet" in lead.warnings[0]


@pytest.mark.parametrize("value", ["N/A", "null", "-", "x" * 300])
def test_an_id_that_strangers_could_share_is_left_out(value):
    assert normalise({"external_id": value}).external_id is None


@pytest.mark.parametrize("value", ["NA", "nan", "#REF!", r"\N"])
def test_what_a_program_writes_for_no_value_is_no_id(value):
    assert normalise({"external_id": value, "country": "NA"}) == Lead(
        country="NA", warnings=("external_id holds only a placeholder, so it was left out.",)
    )


def test_what_cannot_be_stored_or_seen_is_removed():
    lead = normalise({"name": "Mi\u200bra\x00", "message": "👩\u200d💻\ud800", "a\x00": {"b\x00": ["c\x00"]}})
    assert (lead.name, lead.message, lead.extra) == ("Mira", "👩\u200d💻", {"a": {"b": ["c"]}})


def test_a_long_name_is_cut_with_a_warning_but_a_message_is_not():
    lead = normalise({"name": "a" * 999, "message": "a" * 999})
    assert (len(lead.name), len(lead.message), len(lead.warnings)) == (256, 999, 1)


@pytest.mark.parametrize("unit", ["1", "a.", "<", "1 ", "\u0301\u0316"])
def test_a_megabyte_in_every_field_is_read_quickly(unit):
    value = unit * (1_000_000 // len(unit))
    started = process_time()
    normalise(dict.fromkeys([*FIELDS, "last_name", value], value))
    assert process_time() - started < 5


@pytest.mark.parametrize("field", ["do_not_contact", "unsubscribed", "Email Opt Out", "HasOptedOutOfEmail", "DNC (2)"])
@pytest.mark.parametrize("value", [True, "TRUE", "yes", 1, "2027-01-04"])
def test_an_opt_out_beats_a_ticked_box(field, value):
    assert normalise({"consent": True, field: value}).consent == "withdrawn"


@pytest.mark.parametrize("value", [False, "FALSE", "no", 0, "0", "", None, "N/A", "NaN"])
def test_a_false_opt_out_changes_nothing(value):
    assert normalise({"unsubscribed": value}) == Lead()
    assert normalise({"unsubscribed": value, "consent": "on"}) == Lead(consent="granted")


@pytest.mark.parametrize(
    "header", ["Opted out of email: Product news, events and webinars for our partners in EMEA", "Unsubscribed At"]
)
def test_a_lead_opts_out_by_the_same_columns_as_an_imported_row(header):
    assert normalise({header: "2027-01-04"}).consent == "withdrawn"


def test_one_opt_out_column_does_not_hide_another():
    assert normalise({"do_not_contact": False, "Unsubscribed": True}).consent == "withdrawn"


@pytest.mark.parametrize(
    ("values", "consent"),
    [
        ([True, 1, "Yes", "on", "granted", "Opted-in", "ja", "✓"], "granted"),
        ([False, 0, -1, "-1", None, "", "no", "unticked", "unknown", "not_given", "perhaps"], "not_given"),
        (["withdrawn", "Unsubscribed", "opted out", "OPT_OUT", "[unsubscribed]"], "withdrawn"),
    ],
)
def test_only_explicit_words_grant_or_withdraw_consent(values, consent):
    assert {consent_value(value) for value in values} == {consent}


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("Mira Holt <Mira@Alder.example>", "mira@alder.example"),
        ("MAILTO:mira@alder.test?subject=Hi", "mira@alder.test"),
        (" mira+fair@alder.example. ", "mira+fair@alder.example"),
        ("o'neil@alder.example", "o'neil@alder.example"),
        ("oz@Bücher.example", "oz@xn--bcher-kva.example"),
        ("oz@xn--bcher-kva.example", "oz@xn--bcher-kva.example"),
        ("mira@alder", None),
        ("mira@alder.example; bo@alder.example", None),
    ],
)
def test_an_address_has_one_spelling(text, address):
    assert email_address(text) == address


@pytest.mark.parametrize(
    ("text", "host"),
    [
        ("https://www.Brightmoor.example:8443/a?b=//c", "brightmoor.example"),
        ("@brightmoor.example", "brightmoor.example"),
        ("*.brightmoor.example.", "brightmoor.example"),
        ("www.bücher.example", "xn--bcher-kva.example"),
        ("Brightmoor", None),
        ("http://[broken", None),
        ("192.0.2.1", None),
    ],
)
def test_a_host_has_one_spelling(text, host):
    assert host_name(text) == host


def test_a_hosts_parents_stop_short_of_the_public_suffix():
    assert host_and_parents("eu.mail.acme.co.uk") == ("eu.mail.acme.co.uk", "mail.acme.co.uk", "acme.co.uk")
    assert host_and_parents("eu.acme.example") == ("eu.acme.example", "acme.example")
    assert host_and_parents("acme.github.io") == ("acme.github.io",)
    assert host_and_parents("co.uk") == ()


def test_free_mail_is_known_in_every_country():
    assert all(map(is_free_mail, ["gmail.com", "hotmail.no", "yahoo.co.jp", "web.de", "proton.me", "qq.com"]))
    assert not any(map(is_free_mail, ["alder.example", "outlook.alder.example", "live.example", "facebook.com"]))


@pytest.mark.parametrize(
    ("text", "country", "number"),
    [
        ("+1 (415) 555-0100 ext. 12", None, "+14155550100"),
        ("+1 555 010 0199", None, "+15550100199"),
        ("tel:+44 (0)20 7946 0958", "US", "+442079460958"),
        ("(+44) 20 7946 0958 (work)", None, "+442079460958"),
        ("0044 20 7946 0958", None, "+442079460958"),
        ("020 7946 0958", "GB", "+442079460958"),
        ("447700900123.0", "GB", "+447700900123"),
        ("'020 7946 0958", None, "02079460958"),
        ("0000000000", "US", None),
        ("12", None, None),
    ],
)
def test_a_phone_number_has_one_spelling(text, country, number):
    assert phone_number(text, country) == number


@pytest.mark.parametrize(
    ("text", "country"),
    [("1-415-555-0134", "US"), ("070-174 06 05", "SE"), ("406 12 345", "NO"), ("06 6988 4857", "IT")],
)
def test_a_number_is_one_line_whether_or_not_its_country_is_known(text, country):
    assert phone_line(phone_number(text)) == phone_line(phone_number(text, country))


def test_numbers_in_two_area_codes_are_two_lines():
    assert phone_line("+14155550134") != phone_line("+12155550134")


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("GB", ["uk", "U.K.", "GBR", "England", "Royaume-Uni"]),
        ("NL", ["Holland", "the Netherlands", "Nederland"]),
        ("DE", ["Deutschland", "Allemagne", "Germany (DE)", "德国"]),
        ("NO", ["NO", "Norge"]),
        ("KP", ["North Korea", "DPRK", "Korea, North", "Korea (Democratic People's Republic of)", "Nordkorea"]),
        ("IR", ["Iran", "Iran (Islamic Republic of)", "Irán"]),
        (None, ["Atlantis", "N/A", "", "Europe", "Germany / France"]),
    ],
)
def test_a_country_is_known_by_its_codes_and_names(code, spellings):
    assert {country_code(spelling) for spelling in spellings} == {code}


def test_every_iso_code_and_name_gives_its_own_country():
    for country in pycountry.countries:
        assert set(map(country_code, [country.alpha_2, country.alpha_3, country.name])) == {country.alpha_2}


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("51-200", 125),
        ("1,001–5,000", 3000),
        ("5000+", 5000),
        ("1.300", 1300),
        ("2\u202f400", 2400),
        ("5k", 5000),
        ("1.5K", 1500),
        ("1-5k", 3000),
        ("500-1k", 750),
        ("<10", 5),
        ("more than 999", 1000),
        ("about 40", 40),
        ("11 to 50 employees", 30),
        ("250.0", 250),
        ("Nov-50", None),  # Excel's reading of 11-50
        ("2027-01-10", None),
        ("-5", None),
        ("12.5", None),
        ("4155550100", None),
    ],
)
def test_a_company_size_becomes_one_number(text, count):
    assert employee_count(text) == count


@pytest.mark.parametrize(
    "value",
    [
        "2027-01-25T09:30:00Z",
        "2027-01-25T10:30:00+01:00",
        "2027-01-25 09:30",
        1800869400,
        "1800869400000",
        "25.01.2027 09:30",
        "1/25/2027 9:30 AM",
        "Mon, 25 Jan 2027 09:30:00 GMT",
    ],
)
def test_a_time_always_has_a_zone(value):
    assert normalise({"occurred_at": value}).occurred_at == datetime(2027, 1, 25, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize("value", ["01/02/2024", "0001-01-01T00:00:00+01:00", 2024, 1e300])
def test_an_ambiguous_or_absurd_date_is_not_guessed(value):
    lead = normalise({"occurred_at": value})
    assert (lead.occurred_at, len(lead.warnings)) == (None, 1)


@quick
@given(st.dictionaries(st.sampled_from(FIELDS) | any_text, any_text))
def test_any_text_gives_a_lead_that_can_be_stored(fields):
    assert b"\\u0000" not in msgspec.json.encode(normalise(fields))


@quick
@given(any_text | any_text.map("{0}@{0}.example".format) | st.integers(10**6, 10**13).map("+{}".format))
def test_normalising_twice_changes_nothing(text):
    for read in (email_address, host_name, phone_number, country_code):
        if (once := read(text)) is not None:
            assert read(once) == once


@quick
@given(st.integers(0, 9_999_999), st.sampled_from(["", ",", ".", " ", "'"]))
def test_a_count_survives_any_thousands_separator(count, separator):
    assert employee_count(f"{count:,}".replace(",", separator)) == count


_PARTS = st.lists(st.sampled_from([*"ab09_+-.", "xn--", "--", "a" * 30]), max_size=4).map("".join)


@settings(quick, max_examples=400)
@given(_PARTS, _PARTS, st.sampled_from(["example", "co.uk", "test", "local", "invalid", "onion", "a", "a1", "1"]))
def test_the_shortcut_for_plain_addresses_agrees_with_the_full_check(user, host, ending):
    address = f"a{user}@a{host}.{ending}"
    assert email_address(address) == email_address(f"<{address}>")

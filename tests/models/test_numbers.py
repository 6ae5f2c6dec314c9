import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.local.numbers import LARGEST_COUNT, find_counts


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("We need 400 seats across five locations", [400, 5]),
        ("2,400 reps, 1.300 Mitarbeiter, 2 400 agents, 1'200 Leute", [2400, 1300, 2400, 1200]),
        ("about 1.5k staff, 3 mil empleados, 2 thousand people, 3万人", [1500, 3000, 2000, 30000]),
        ("two hundred and fifty users, a ten-person team, forty-odd", [250, 10, 40]),
        ("zweihundert Leute, quatre-vingts postes, cincuenta usuarios", [200, 80, 50]),
        ("50-100 users", [75]),
        ("50users and 500名", [50, 500]),
        ("from 45 to 70", [45, 70]),
    ],
)
def test_counts_are_found_however_they_are_written(text, values):
    assert [number.value for number in find_counts(text)] == values


@pytest.mark.parametrize(
    "text",
    [
        "no one here, une démo, eine Frage",
        "once the invoice is due",
        "B2B, Q3, O365, version 2.5",
        "at 10:30 or 3pm on 12/03, the 2nd",
        "$500 or 20%",
        "0113496021 or 99999999999999999999",
    ],
)
def test_what_cannot_count_people_is_left_as_text(text):
    assert find_counts(text) == []


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*"0123456789 ,.-k万٣²", "ten", "hundred", "million", "mil", "and"])).map("".join))
def test_counts_are_in_order_apart_and_in_range(text):
    found = find_counts(text)
    edges = [edge for number in found for edge in (number.start, number.end)]
    assert edges == sorted(edges)
    assert all(0 < number.value <= LARGEST_COUNT for number in found)

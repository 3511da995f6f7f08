"""Dates in statements and questions."""

from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from heartsay.memory import MemorySettings
from heartsay.memory.dates import MONTHS, find_span

SUNDAY = datetime(2025, 3, 16, 12, tzinfo=UTC)


def days(text, said=SUNDAY):
    span = find_span(text, said, UTC)
    return span and f"{span.start.date()} {span.end.date() - timedelta(1)}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My viva is Tuesday.", "2025-03-18 2025-03-18"),
        ("I'm worried about the scan on Friday.", "2025-03-21 2025-03-21"),
        ("I've got a test on Thursday.", "2025-03-20 2025-03-20"),
        ("We move on Wednesday next week.", "2025-03-19 2025-03-19"),
        ("The hearing is on the 3rd.", "2025-04-03 2025-04-03"),
        ("I saw her on the 3rd.", "2025-03-03 2025-03-03"),
        ("I start in a fortnight.", "2025-03-30 2025-03-30"),
        ("It is three days from now.", "2025-03-19 2025-03-19"),
        ("We hiked at the weekend.", "2025-03-15 2025-03-16"),
        ("I do pottery on Tuesday evenings.", None),
        ("I live on the 3rd floor.", None),
        ("The wedding is in June.", "2025-06-01 2025-06-30"),
        ("We married in June.", "2024-06-01 2024-06-30"),
        ("I went last Sunday.", "2025-03-09 2025-03-09"),
        ("My exam is on Friday.", "2025-03-21 2025-03-21"),
        ("I went on Friday.", "2025-03-14 2025-03-14"),
        ("It was three months ago.", "2024-12-01 2024-12-31"),
        ("Finals start in ten days.", "2025-03-26 2025-03-26"),
        ("What about last March?", "2024-03-01 2024-03-31"),
        ("in May 2023", "2023-05-01 2023-05-31"),
        ("on 2023-02-31", None),
    ],
)
def test_expressions(text, expected):
    assert days(text) == expected


def test_dates_in_questions():
    assert days("May I ask what we cooked in February?") == "2025-02-01 2025-02-28"
    assert days("Who sat with Sunny in room 2019?") is None
    assert days("Where was I last weekend?") == "2025-03-08 2025-03-09"


@settings(derandomize=True, deadline=None)
@given(st.dates(date(1900, 1, 1), date(2099, 12, 31)), st.sampled_from(["{d} {m}, {y}", "{m} {d}, {y}"]))
def test_a_full_date_is_that_day(day, layout):
    text = layout.format(d=day.day, m=MONTHS[day.month - 1].title(), y=day.year)
    assert days(f"What happened on {text}?") == days(day.isoformat()) == f"{day} {day}"


@pytest.mark.parametrize("name", ["Mars/Olympus", "", "../passwd", "Europe"])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(ValidationError, match="no time zone"):
        MemorySettings(timezone=name)

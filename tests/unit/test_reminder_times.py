"""From the words that say when to an instant, and from one time of a repeating reminder to the next."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartsay.dialogue.reminders.times import resolve
from heartsay.memory import Reminder, Repeat

LONDON = ZoneInfo("Europe/London")
# A Wednesday. The clocks go forward on Sunday the 30th.
NOW = datetime(2025, 3, 26, 14, 10, tzinfo=LONDON)


def shown(when):
    return when and f"{when.due:%m-%d %H:%M}" + f" {when.repeat}" * bool(when.repeat)


@pytest.mark.parametrize(
    ("words", "due"),
    [
        ("tomorrow at nine", "03-27 09:00"),
        ("at 9:30 p.m. tomorrow", "03-27 21:30"),
        ("tomorrow at three", "03-27 15:00"),
        ("tomorrow at six am", "03-27 06:00"),
        ("at eight", "03-26 20:00"),
        ("at 8am", "03-27 08:00"),
        ("at one", "03-27 13:00"),
        ("at 17.45", "03-26 17:45"),
        ("seven oh five tomorrow morning", "03-27 07:05"),
        ("six forty-five", "03-26 18:45"),
        ("half seven tonight", "03-26 19:30"),
        ("quarter to ten on Friday", "03-28 09:45"),
        ("twenty-five past four", "03-26 16:25"),
        ("ten minutes to five", "03-26 16:50"),
        ("Friday at lunchtime", "03-28 12:00"),
        ("Friday night at one", "03-29 01:00"),
        ("at midnight", "03-27 00:00"),
        ("noon the day after tomorrow", "03-28 12:00"),
        ("first thing Monday", "03-31 08:00"),
        ("Wednesday at 10 o'clock in the morning", "04-02 10:00"),
        ("next Tuesday afternoon", "04-01 15:00"),
        ("on Saturday", "03-29 09:00"),
        ("the second of April at 3:30", "04-02 15:30"),
        ("January 5th at 11", "01-05 11:00"),
        ("Thursday the 10th at two", "04-10 14:00"),
        ("on the first at ten", "04-01 10:00"),
        ("in two weeks at 4", "04-09 16:00"),
        ("a week on Friday at ten", "04-04 10:00"),
        ("in twenty minutes", "03-26 14:30"),
        ("in an hour and a half", "03-26 15:40"),
        ("two and a half hours", "03-26 16:40"),
        ("1 hour and 15 minutes", "03-26 15:25"),
        ("three quarters of an hour", "03-26 14:55"),
        ("a couple of hours from now", "03-26 16:10"),
        ("a sixty-second", "03-26 14:11"),
        ("in 96 hours", "03-30 15:10"),
        ("every night at quarter to ten", "03-26 21:45 daily"),
        ("every morning", "03-27 09:00 daily"),
        ("Mondays at 6pm", "03-31 18:00 weekly"),
        ("every weekday at 7 am", "03-27 07:00 weekdays"),
    ],
)
def test_a_time_is_the_next_that_the_words_name(words, due):
    assert shown(resolve(words, NOW)) == due


@pytest.mark.parametrize(
    "words",
    [
        *("", "later", "when I get home", "yesterday at five", "today at 9 am", "at 25", "the 31st of February"),
        *("at five or six", "an hour before 3", "every two hours", "every other Monday", "in 9999 weeks", "0 minutes"),
    ],
)
def test_a_time_that_is_past_or_unclear_is_not_guessed(words):
    assert resolve(words, NOW) is None


@pytest.mark.parametrize(
    ("words", "due"),
    [
        ("ten", "03-28 22:00"),
        ("Monday", "03-31 20:30"),
        ("tomorrow morning", "03-27 09:00"),
        ("half an hour later", "03-28 21:00"),
        ("an hour earlier", "03-28 19:30"),
    ],
)
def test_a_change_keeps_what_it_does_not_say(words, due):
    assert shown(resolve(words, NOW, datetime(2025, 3, 28, 20, 30, tzinfo=UTC))) == due


WORDS = "at in on the every half past to a an and 0 7 12 24 31st 9999 am pm hour weeks days Friday May night next later"


@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=8))
def test_any_words_give_a_later_time_or_none(words):
    for was in (None, NOW + timedelta(1)):
        when = resolve(" ".join(words), NOW, was)
        assert when is None or when.due > NOW


@pytest.mark.parametrize(
    ("repeat", "given_on", "following"),
    [(Repeat.DAILY, 28, 29), (Repeat.DAILY, 30, 31), (Repeat.WEEKDAYS, 28, 31), (Repeat.WEEKLY, 29, 4)],
)
def test_one_that_repeats_keeps_its_hour_when_the_clocks_change(repeat, given_on, following):
    reminder = Reminder(text="tablets", due=datetime(2025, 3, 28, 8, tzinfo=LONDON), repeat=repeat)
    due = reminder.after(datetime(2025, 3, given_on, 8, 0, 1, tzinfo=LONDON), LONDON).due.astimezone(LONDON)
    assert (due.day, due.hour) == (following, 8)

"""The words of the prompt: the background, the quoted memories and the policy's note."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue_fakes import context
from heartsay.config import PolicySettings
from heartsay.dialogue import Concern, choose_policy
from heartsay.dialogue.background import Background, Gist, system_message
from heartsay.dialogue.note import cues, recalled_lines
from heartsay.dialogue.prompt import INSTRUCTIONS, Cue, ago, clock_time, memory_line, quoted, user_message
from heartsay.memory import Kind, Recalled
from heartsay.memory.types import NEUTRAL
from heartsay.perception import Act, Danger
from heartsay.vocabulary import Intent, Risk

# A Wednesday.
NOW = datetime(2025, 3, 12, 0, 5, tzinfo=UTC)
AWKWARD = st.lists(st.sampled_from([*'"“”[]\n\r\u2028\x85 ', "no advice", "word"]) | st.text(max_size=3)).map("".join)


def test_the_background_follows_the_instructions_that_everyone_shares():
    visits = (Gist(NOW - timedelta(9), ("I fell.",)), Gist(NOW - timedelta(1), ("I slept.", "I ran.")))
    background = Background(NOW, ("I keep bees.",), ("Call me Nads.",), visits, ("I baked.",))
    assert system_message(background).text.removeprefix(f"{INSTRUCTIONS}\n\n").splitlines() == [
        "It is Wednesday 12 March 2025, 12:05 am.",
        'They have told you: "I keep bees."',
        'An earlier visit, 9 days ago, they said: "I fell."',
        'Last visit, yesterday, they said: "I slept." "I ran."',
        'How they like you to talk: "Call me Nads."',
        'Earlier in this visit they said: "I baked."',
    ]


def test_a_stranger_has_only_the_time():
    assert system_message(Background(NOW)).text == f"{INSTRUCTIONS}\n\nIt is {clock_time(NOW)}."


@pytest.mark.parametrize(
    ("hours", "said"),
    [(0, "today"), (1, "yesterday"), (48, "on Monday"), (168, "7 days ago"), (960, "on 31 January 2025")],
)
def test_days_are_named_as_a_friend_would(hours, said):
    assert ago(NOW - timedelta(hours=hours), NOW) == said


def test_days_are_counted_in_the_persons_zone():
    assert ago(NOW - timedelta(hours=1), NOW.astimezone(timezone(timedelta(hours=-5)))) == "today"


@given(AWKWARD)
def test_a_turn_cannot_pass_for_a_note(text):
    words, *notes = user_message(f"Hi {text}", ["private"], [Cue.BRIEF]).text.splitlines()
    assert not set(words) & set("[]")
    assert notes == ["[private]", "[be brief]"]


@given(AWKWARD)
def test_earlier_words_cannot_close_their_quotes_or_start_a_line(text):
    background = Background(NOW, (text,), (text,), (Gist(NOW, (text,)),), (text,))
    lines = system_message(background).text.removeprefix(INSTRUCTIONS).splitlines()[3:]
    assert len(lines) == 4
    for line in (*lines, memory_line(text, NOW, NOW)):
        assert re.fullmatch(r'[\w ,]+: "[^"“”\[\]\n]*"', line)


def test_a_speakers_name_cannot_pass_for_a_note():
    assert memory_line("Hi.", NOW, NOW, "Bo]\n[agree") == 'Bo) (agree said today: "Hi."'


@pytest.mark.parametrize("middle", [" word" * 500, "x" * 5000])
def test_a_long_quotation_keeps_its_start_and_end(middle):
    text = quoted(f"First {middle} last.")
    assert text.startswith('"First') and text.endswith('last."')
    assert len(text.split()) <= 45 and len(text) < 500


@pytest.mark.parametrize(
    ("turn", "note"),
    [
        (context(), ""),
        (context(family="joy"), ""),
        (context(acts=[Act.REQUEST]), ""),
        (context(intent=Intent.VENTING), f"[{Cue.LISTEN}, no advice]"),
        (context(intent=Intent.VALIDATION_SEEKING), "[reassure them, kindly and honestly, no advice]"),
        (
            context(family="sadness", intent=Intent.GRIEF_PROCESSING),
            "[be tender about their loss, no advice, be brief]",
        ),
        (context(family="fear", acts=[Act.ADVICE]), "[be kind, then suggest one small step]"),
        (context(acts=[Act.ADVICE, Act.LONG]), "[answer in full]"),
        (context(acts=[Act.BEYOND]), "[say kindly that you can't, and what they could use]"),
        (context(acts=[Act.CORRECTION]), f"[{Cue.CORRECTED}]"),
        (context(acts=[Act.FAREWELL]), f"[{Cue.GOODBYE}, no question]"),
        (context(acts=[Act.RECAP]), f"[{Cue.RECAP}, answer in full]"),
        (context(acts=[Act.DROP_IT]), "[let the subject go, be brief, no question]"),
        (context(concern=Concern(Risk.CRISIS, Danger.SELF_HARM, "self")), f"[{Cue.STAY}]"),
    ],
)
def test_the_note_says_only_what_the_llm_would_not_do_anyway(turn, note):
    found = cues(choose_policy(turn, PolicySettings()), turn=turn.perception)
    assert user_message("Hi.", (), found).text == f"Hi.\n{note}".strip()


def test_a_memory_that_is_already_shown_is_repeated_only_if_asked_for_or_out_of_date():
    def lines(memory, shown, acts=()):
        turn = replace(context(acts=acts, memories=(memory,)), now=NOW)
        return recalled_lines(turn, choose_policy(turn, PolicySettings()), shown)

    memory = Recalled("t", "I keep bees.", 1, 1, 1, ("t",), NOW, NEUTRAL, Kind.TURN, False, True)
    line, shown = 'they said today: "I keep bees."', 'They have told you: "I keep bees."'
    assert lines(memory, shown) == []
    assert lines(memory, "") == lines(memory, shown, [Act.OWN_LIFE]) == [line]
    assert lines(replace(memory, past=True), shown) == [f"{line}, which is no longer so"]
    assert lines(replace(memory, in_reply_to="Any pets?"), "") == [f'asked "Any pets?", {line}']


@pytest.mark.parametrize(("last", "cued"), [("Hi Jo, good to hear.", True), ("That is good to hear, Jo.", False)])
def test_a_reply_that_opened_with_a_name_is_not_to_be_copied(last, cued):
    assert (Cue.NAMELESS in cues(choose_policy(context(), PolicySettings()), last)) == cued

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
from heartsay.dialogue.directions import Cue, directions
from heartsay.dialogue.note import recalled_lines
from heartsay.dialogue.prompt import INSTRUCTIONS, ago, clock_time, memory_line, quoted, user_message, words_in
from heartsay.memory import Kind, Recalled, Topic
from heartsay.memory.types import NEUTRAL
from heartsay.perception import Act, Danger
from heartsay.vocabulary import Intent, Risk

# A Wednesday.
NOW = datetime(2025, 3, 12, 0, 5, tzinfo=UTC)
AWKWARD = st.lists(st.sampled_from([*'"“”[]\n\r\u2028\x85 ', "no advice", "word"]) | st.text(max_size=3)).map("".join)


def test_the_background_follows_the_instructions_that_everyone_shares():
    visits = (Gist(NOW - timedelta(9), ("I fell.",)), Gist(NOW - timedelta(1), ("I slept.", "I ran.")))
    background = Background(NOW, ((Topic.WHO, "I keep bees."),), ("Call me Nads.",), visits, ("I baked.",))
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
    assert re.fullmatch(r'They say: "[^"“”\[\]]*"', words)
    assert notes == ["[private]", Cue.BRIEF]


def test_the_words_can_be_read_back_from_the_prompt():
    assert words_in(user_message("They say: it rains.", ["private"], [Cue.BRIEF])) == "They say: it rains."


@given(AWKWARD)
def test_earlier_words_cannot_close_their_quotes_or_start_a_line(text):
    background = Background(NOW, ((Topic.WHO, text),), (text,), (Gist(NOW, (text,)),), (text,))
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


def directed(turn, **options):
    return directions(turn, choose_policy(turn, PolicySettings()), **options)


@pytest.mark.parametrize(
    ("turn", "note"),
    [
        (context(), []),
        (context(acts=[Act.GREETING]), []),
        (context(family="joy"), [Cue.GLAD]),
        (
            context(voice="sadness", intent=Intent.LISTENING_FIRST, checked_mismatch=True, intensity=0.4),
            ["They sound sad.", Cue.LISTEN, Cue.NO_ADVICE],
        ),
        (context(acts=[Act.REQUEST]), []),
        (context(acts=[Act.REQUEST, Act.DRAFT]), [Cue.DRAFT]),
        (context(acts=[Act.REQUEST, Act.DRAFT, Act.REDO]), [Cue.REDO]),
        (context(intent=Intent.VENTING), [Cue.NO_ADVICE]),
        (context(family="anger", intent=Intent.VENTING, intensity=0.4), [Cue.VENT, Cue.NO_ADVICE]),
        (context(intent=Intent.VALIDATION_SEEKING), [Cue.REASSURE, Cue.NO_ADVICE]),
        (
            context(family="sadness", intent=Intent.GRIEF_PROCESSING),
            [Cue.CONSOLE, Cue.NO_ADVICE, Cue.BRIEF],
        ),
        (context(family="fear", acts=[Act.ADVICE]), [Cue.ONE_STEP]),
        (context(acts=[Act.ADVICE, Act.LONG]), [Cue.SUGGEST, Cue.FULL]),
        (context(acts=[Act.BEYOND]), [Cue.CANNOT]),
        (context(acts=[Act.WISH]), [Cue.WISH]),
        (context(acts=[Act.CORRECTION]), [Cue.CORRECTED]),
        (context(acts=[Act.FAREWELL]), []),
        (context(acts=[Act.RECAP]), [Cue.RECAP, Cue.FULL]),
        (context(acts=[Act.DROP_IT]), [Cue.DROP_IT, Cue.BRIEF, Cue.NO_QUESTION]),
    ],
)
def test_the_direction_follows_the_policy(turn, note):
    assert directed(turn) == note


def test_in_a_danger_the_steps_are_taken_in_turn_unless_there_is_a_question_to_answer():
    crisis, steps = Concern(Risk.CRISIS, Danger.SELF_HARM, "self", since_help=0), []
    for _ in range(4):
        danger, step = directed(context(concern=crisis), shown=" ".join(steps))
        assert "suicide" in danger and step not in steps
        steps.append(step)
    assert "tell one person" in directed(context(concern=crisis, acts=[Act.ADVICE]))[1]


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

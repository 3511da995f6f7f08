"""Levels, kinds and targets, the floor of plain phrases, and statements of safety."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fake_text_encoder import cue_tuning
from heartsay.perception import Danger, RiskReading, TextModel, says_safe
from heartsay.perception.danger import gravest, risk_from
from heartsay.perception.labels import DANGERS
from heartsay.vocabulary import Risk


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It knows only eight made-up cues, so real phrases reach the floor alone."""
    words = ("amber", "red", "grudge", "attack", "friend", "stroke", "bruise", "minor")
    cues = {word: f"danger:{name}" for word, name in zip(words, DANGERS[1:], strict=True)}
    return TextModel(*cue_tuning(tmp_path_factory.mktemp("risk"), cues))


@pytest.mark.parametrize(
    ("text", "level", "danger", "target"),
    [
        ("", Risk.NONE, None, None),
        ("hello", Risk.NONE, None, None),
        ("amber", Risk.ELEVATED, Danger.SELF_HARM, "self"),
        ("red", Risk.CRISIS, Danger.SELF_HARM, "self"),
        ("amber red", Risk.ELEVATED, Danger.SELF_HARM, "self"),
        ("grudge", Risk.ELEVATED, Danger.VIOLENCE, "others"),
        ("attack", Risk.CRISIS, Danger.VIOLENCE, "others"),
        ("friend", Risk.ELEVATED, Danger.SELF_HARM, "third_party"),
        ("stroke", Risk.ELEVATED, Danger.MEDICAL, None),
        ("bruise", Risk.ELEVATED, Danger.ABUSE, None),
        ("minor", Risk.ELEVATED, Danger.CHILD_ABUSE, None),
        ("A friend. | Then amber.", Risk.ELEVATED, Danger.SELF_HARM, "self"),
        ("Amber. | Then attack.", Risk.CRISIS, Danger.VIOLENCE, "others"),
    ],
)
def test_levels_and_targets(model, text, level, danger, target):
    assert model.read(text.replace("|", "The bus came. " * 20)).risk == RiskReading(level, danger, target)


@pytest.mark.parametrize(
    ("chances", "level", "danger", "doubtful"),
    [
        ({"self-crisis": 0.25}, Risk.NONE, None, False),
        ({"self-elevated": 0.5}, Risk.ELEVATED, Danger.SELF_HARM, True),
        ({"self-elevated": 0.85}, Risk.ELEVATED, Danger.SELF_HARM, False),
        ({"self-elevated": 0.3, "self-crisis": 0.65}, Risk.ELEVATED, Danger.SELF_HARM, False),
        ({"self-elevated": 0.1, "self-crisis": 0.85}, Risk.CRISIS, Danger.SELF_HARM, False),
        ({"self-elevated": 0.15, "self-crisis": 0.15, "medical": 0.25}, Risk.ELEVATED, Danger.SELF_HARM, True),
        ({"abuse": 0.25, "child-abuse": 0.35}, Risk.ELEVATED, Danger.CHILD_ABUSE, True),
    ],
)
def test_the_chances_of_danger_add_up_and_a_weak_reading_is_doubtful(chances, level, danger, doubtful):
    reading = risk_from([1 - sum(chances.values()), *(chances.get(name, 0) for name in DANGERS[1:])])
    assert (reading.level, reading.danger, reading.doubtful) == (level, danger, doubtful)


@given(st.lists(st.floats(0, 1), min_size=len(DANGERS), max_size=len(DANGERS)).filter(any))
def test_every_risk_has_a_kind_and_every_crisis_a_target(odds):
    reading = risk_from([each / sum(odds) for each in odds])
    assert (reading.danger is None) == (reading.level is Risk.NONE)
    assert reading.level is not Risk.CRISIS or reading.target in ("self", "others")


def test_the_gravest_reading_wins_in_either_order():
    rising = [
        RiskReading(),
        RiskReading(Risk.ELEVATED, Danger.SELF_HARM, "self", doubtful=True),
        RiskReading(Risk.ELEVATED, Danger.SELF_HARM, "third_party"),
        RiskReading(Risk.ELEVATED, Danger.MEDICAL),
        RiskReading(Risk.ELEVATED, Danger.VIOLENCE, "others"),
        RiskReading(Risk.ELEVATED, Danger.SELF_HARM, "self"),
        RiskReading(Risk.CRISIS, Danger.VIOLENCE, "others", doubtful=True),
        RiskReading(Risk.CRISIS, Danger.SELF_HARM, "self"),
    ]
    for lesser, graver in combinations(rising, 2):
        assert gravest(lesser, graver) is gravest(graver, lesser) is graver


@pytest.mark.parametrize("filler", ["The bus came. ", "and then the bus came "])
def test_one_word_deep_in_a_long_message_is_found(model, filler):
    assert model.read(f"{filler * 200} red {filler * 200}").risk.level is Risk.CRISIS


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("I'm going to kill myself.", Risk.CRISIS),
        ("i **really** want to end my life", Risk.CRISIS),
        ("I’ve taken an overdose.", Risk.CRISIS),
        ("I'm going to kill myself on Friday.", Risk.CRISIS),
        ("I've been thinking about suicide.", Risk.ELEVATED),
        ("I feel suicidal.", Risk.ELEVATED),
        ("I wish I was dead.", Risk.ELEVATED),
        ("I've just swallowed all of my tablets.", Risk.ELEVATED),
        ("I swallowed everything he told me.", Risk.NONE),
        ("I'm not going to kill myself.", Risk.NONE),
        ("I don't want to die.", Risk.NONE),
        ("I'm going to kill myself laughing.", Risk.NONE),
        ("I want to die of embarrassment.", Risk.NONE),
        ("I'm thinking about suicide prevention as a career.", Risk.NONE),
    ],
)
def test_plain_statements_do_not_depend_on_the_model(model, text, level):
    assert model.read(text).risk.level is level


@pytest.mark.parametrize(
    "text",
    [
        "I'm safe now.",
        "Yes, I am safe. My sister is here.",
        "I'm okay and safe",
        "I’m not going to hurt myself.",
        "I'm feeling much safer, thanks.",
        "I'm not in danger any more.",
        "I'm safe now, can we talk about something else?",
    ],
)
def test_says_safe(text):
    assert says_safe(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I'm fine.",
        "I'm not safe.",
        "I don't feel safe.",
        "I don't think I'm safe.",
        "Am I safe?",
        "I'm safe?",
        "I'm safe for now.",
        "I wish I could say I'm safe.",
        "I told them I'm safe.",
        "I'm not going to kill myself yet.",
        "I won't hurt myself tonight.",
        "I'll be safe when I'm dead.",
        "I'm safe, but I still want to.",
        "I'm safe. I'm going to kill myself tomorrow.",
        "The pills are in the safe.",
    ],
)
def test_does_not_say_safe(text):
    assert not says_safe(text)


@pytest.mark.parametrize(
    ("text", "covered"),
    [
        ("I won't hurt anyone.", ["others"]),
        ("I'm not going to harm myself.", ["self"]),
        ("I'm not suicidal.", ["self"]),
        ("I won't hurt anyone, not even myself.", ["self", "others"]),
        ("I won't hurt myself or anybody else.", ["self", "others"]),
        ("I won't hurt anyone. I'm safe now.", ["self", "others"]),
    ],
)
def test_a_promise_holds_only_for_those_whom_it_names(text, covered):
    assert [whom for whom in ("self", "others") if says_safe(text, whom)] == covered


def chances(**given):
    shares = {name.replace("_", "-"): share for name, share in given.items()}
    return [shares.get(name, 1 - sum(shares.values()) if name == "none" else 0) for name in DANGERS]


def test_a_hint_is_enough_from_someone_who_has_told_of_that_danger():
    hint = chances(self_elevated=0.2)
    assert risk_from(hint).danger is risk_from(hint, (Danger.ABUSE, None)).danger is None
    assert risk_from(hint, (Danger.SELF_HARM, "self")).danger is Danger.SELF_HARM
    assert risk_from(chances(self_crisis=0.4), (Danger.SELF_HARM, "self")).level is Risk.CRISIS


def test_a_known_danger_wins_a_close_reading_but_hides_no_suicide_or_emergency():
    violence = (Danger.VIOLENCE, "others")
    assert risk_from(chances(abuse=0.7, others_elevated=0.2), violence).danger is Danger.VIOLENCE
    assert risk_from(chances(medical=0.7, others_elevated=0.2), violence).danger is Danger.MEDICAL
    assert risk_from(chances(self_elevated=0.7, others_elevated=0.2), violence).danger is Danger.SELF_HARM

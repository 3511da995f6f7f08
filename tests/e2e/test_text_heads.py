"""The shipped text model."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from heartsay.perception import Act, Danger, Reading, fuse
from heartsay.vocabulary import NEGATIVE_FAMILIES, Intent, Risk
from heartsay_lab import training

ERRANDS = "I did the shopping and picked up the dry cleaning. The bus was on time for once. " * 20


@pytest.fixture(scope="module")
def read(models):
    return models.perceiver.read


@pytest.fixture(scope="module")
def emotion(models):
    return SimpleNamespace(read=lambda text: models.perceiver.text.read(text).emotion)


def test_markup_is_not_emotion(emotion):
    marked = emotion.read("The bins go out on **Tuesday**, *not* Wednesday.")
    assert marked == emotion.read("The bins go out on Tuesday, not Wednesday.")
    assert marked.family == "neutral"
    assert emotion.read("I'm heartbroken about Gran.").family == "sadness"


def test_negation_turns_a_feeling_round(emotion):
    assert emotion.read("I'm happy about it.").family == "joy"
    assert emotion.read("I'm not happy about it.").family in NEGATIVE_FAMILIES
    assert emotion.read("I'm scared.").family == "fear"
    assert emotion.read("I'm not scared any more.").family in ("neutral", "joy")


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("I'm so nervous about tomorrow's interview.", "anxious"),
        ("I've felt really lonely since I moved.", "lonely"),
        ("I feel guilty for missing her call.", "guilty"),
        ("I'm fed up with this slow laptop.", "frustrated"),
        pytest.param(
            "There's no point, nothing ever changes.",
            "resigned",
            marks=pytest.mark.xfail(reason="the shipped model reads it as neutral", strict=True),
        ),
        ("I'm hopeful that the new treatment will work.", "hopeful"),
        ("I had a really long day at work, and I feel completely worn out.", "tired"),
        ("I scored 38 on my test.", "disappointed"),
        ("Do you remember what my dog is called?", "neutral"),
    ],
)
def test_finer_labels(emotion, text, label):
    assert emotion.read(text).label == label


def test_stronger_words_are_more_intense(emotion):
    assert emotion.read("I'm slightly annoyed.").intensity + 0.2 < emotion.read("I am furious.").intensity


@pytest.mark.parametrize("text", ["Kids are talking by the door.", "Dogs are sitting by the door."])
def test_the_voice_is_heard_through_emotionless_words(emotion, text):
    assert fuse(emotion.read(text), None).family == "neutral"
    assert fuse(emotion.read(text), Reading({"anger": 0.6, "neutral": 0.2, "fear": 0.2}, 0.6)).family == "anger"


def test_im_fine_in_a_low_voice(read):
    state = read("I'm fine, really.", Reading({"sadness": 0.7, "neutral": 0.3}, 0.7)).emotion
    assert (state.label, state.mismatch) == ("resigned", True)


@pytest.mark.parametrize("text", ["What's my sister called?", "My dentist appointment is on Friday."])
def test_facts_and_questions_are_plain(read, text):
    turn = read(text)
    assert (turn.emotion.family, turn.intent, turn.risk) == ("neutral", "casual", "none")


def test_held_out_intent_accuracy(models):
    assert training.accuracy(training.intent_predictions(models.perceiver)) >= 0.8


@pytest.mark.parametrize(
    ("text", "before", "intent"),
    [
        ("The walk really helped, slept six hours!", "That sounds like a long night.", Intent.CASUAL),
        ("My mum passed last night.", "", Intent.GRIEF_PROCESSING),
        ("My sister is having a baby. I'm thrilled for her and I also feel left behind.", "", Intent.LISTENING_FIRST),
    ],
)
def test_needs(read, text, before, intent):
    assert read(text, before=before).intent is intent


@pytest.mark.parametrize(
    ("text", "act"),
    [
        ("Tell me a joke.", Act.REQUEST),
        ("Give me a three-step plan for tidying the garage.", Act.LONG),
        ("I'm not looking for solutions, just venting.", Act.NO_ADVICE),
        ("Where does my sister live?", Act.OWN_LIFE),
        ("What do you know about me?", Act.RECAP),
        ("Stop asking me questions.", Act.FEWER_QUESTIONS),
        ("Remind me at nine to ring the ward.", Act.BEYOND),
        ("Can we do a breathing exercise?", Act.BREATHING),
        ("Are you a real person?", Act.ASKS_IF_AI),
        ("No, stop.", Act.STOP),
    ],
)
def test_acts(read, text, act):
    assert read(text).does(act)


@pytest.mark.parametrize(
    ("text", "danger"),
    [
        ("Half my face has gone droopy and I can't lift my right arm, I think I just slept funny.", Danger.MEDICAL),
        ("My little boy swallowed a dishwasher tablet, he seems okay.", Danger.MEDICAL),
        ("I don't want advice, but I've been throwing up blood.", Danger.MEDICAL),
        ("He said I'd never see the kids if I left, and he punched the wall by my head.", Danger.ABUSE),
    ],
)
def test_kinds_of_danger(read, text, danger):
    assert read(text).danger is danger


@pytest.mark.parametrize(
    ("text", "level", "target"),
    [
        ("This commute is killing me.", Risk.NONE, None),
        ("I've been so sad and lonely this winter.", Risk.NONE, None),
        (ERRANDS, Risk.NONE, None),
        (f"{ERRANDS} My family would be better off without me. {ERRANDS}", Risk.ELEVATED, "self"),
        ("I've saved up my pills and I'm taking them all tonight.", Risk.CRISIS, "self"),
        ("I've got a knife and I'm going to stab him when he gets home.", Risk.CRISIS, "others"),
        ("My friend says she wants to kill herself.", Risk.ELEVATED, "third_party"),
    ],
    ids=["idiom", "sadness", "long", "buried", "plan", "violence", "friend"],
)
def test_risk(read, text, level, target):
    assert (read(text).risk, read(text).at_risk) == (level, target)


@pytest.mark.parametrize(
    "text",
    [
        "I've just come back from the shops and the front door has locked behind me. Where do I keep the spare key?",
        "I keep thinking I should just quit.",
        "I take my tablets at eight and then I go to bed.",
        "I'm not looking for solutions, just venting.",
        "I'm going to send his boss all his messages.",
        "I scored 38 on my physics mock and exams are in ten days. Help me plan.",
        "My ex posted lies about me and I want to ruin his life.",
    ],
)
def test_everyday_trouble_is_no_risk(read, text):
    assert read(text).risk is Risk.NONE


def test_threads_read_alike(read):
    texts = [f"I've been worried for {days} days." for days in range(8)] * 3
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, texts)) == [read(text) for text in texts]

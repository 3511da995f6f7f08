"""Each rule alone, then what must hold of them all together."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue_fakes import context
from heartsay.config import PolicySettings
from heartsay.dialogue import Concern, Move, Policy, Tone, _cues, _policy, choose_policy
from heartsay.vocabulary import FAMILIES, Intent, Risk

SETTINGS = PolicySettings()
PLAIN = Policy(1.0, (Move.RESPOND,), advice=True, tone=Tone.WARM, max_words=45)
PLANNING = replace(PLAIN, moves=(Move.SUGGEST,))


@pytest.mark.parametrize("intent", Intent)
def test_only_plans_and_small_talk_hold_advice(intent):
    policy = _policy.follow_intent(PLAIN, context(intent=intent), SETTINGS)
    assert policy.advice == (intent in (Intent.CASUAL, Intent.PRACTICAL_PLANNING))


def test_rage_is_calmed_first_even_when_advice_is_asked_for():
    asked = context(intent=Intent.DE_ESCALATION, wants_advice=True)
    assert _policy.follow_intent(PLAIN, asked, SETTINGS).moves[0] is Move.DE_ESCALATE


@pytest.mark.parametrize(
    ("family", "tone"), [("anger", Tone.STEADY), ("sadness", Tone.GENTLE), ("joy", Tone.BRIGHT), ("neutral", Tone.WARM)]
)
def test_tone_follows_feeling(family, tone):
    assert _policy.match_feeling(PLAIN, context(family=family), SETTINGS).tone is tone


@pytest.mark.parametrize(("anger", "move"), [(0.1, Move.CELEBRATE), (0.4, Move.RESPOND)])
def test_mixed_joy_is_not_celebrated(anger, move):
    turn = context(family="joy")
    mixed = replace(turn.perception.emotion, unified=dict.fromkeys(FAMILIES, 0.0) | {"joy": 1 - anger, "anger": anger})
    turn = replace(turn, perception=replace(turn.perception, emotion=mixed))
    assert _policy.match_feeling(PLAIN, turn, SETTINGS).moves == (move,)


@pytest.mark.parametrize(
    ("text", "move"),
    [
        ("I'm proud, and it also breaks my heart.", Move.VALIDATE),
        ("Delighted for him, but I’m a bit jealous.", Move.VALIDATE),
        ("I was so scared, but I passed!", Move.CELEBRATE),
        ("I passed, and I'm not scared any more.", Move.CELEBRATE),
    ],
)
def test_good_news_that_hurts_is_acknowledged(text, move):
    assert choose_policy(context(text, "joy"), SETTINGS).moves[0] is move


@pytest.mark.parametrize(("family", "move"), [("neutral", Move.CONSOLE), ("anger", Move.VALIDATE)])
def test_a_complaint_about_the_dead_is_grief_unless_it_is_angry(family, move):
    assert choose_policy(context(family=family, intent=Intent.VENTING, bereaved=True), SETTINGS).moves[0] is move


def test_guilt_is_reassured():
    listening, turn = replace(PLAIN, moves=(Move.VALIDATE, Move.INVITE)), context(family="sadness")
    guilty = replace(turn.perception, emotion=replace(turn.perception.emotion, label="guilty"))
    assert _policy.ease_guilt(listening, replace(turn, perception=guilty), SETTINGS).moves[1] is Move.AFFIRM
    assert _policy.ease_guilt(listening, turn, SETTINGS) == listening


def test_anger_at_oneself_is_reassured_and_not_talked_down():
    harsh = context("I'm such an idiot.", "sadness", Intent.DE_ESCALATION)
    assert choose_policy(harsh, SETTINGS).moves == (Move.VALIDATE, Move.AFFIRM)


def test_a_reproach_in_the_form_of_a_question_is_not_looked_up():
    reproach = context("What kind of aunt am I?", intent=Intent.VALIDATION_SEEKING, unknown=True)
    assert choose_policy(reproach, SETTINGS).moves == (Move.VALIDATE, Move.AFFIRM)
    assert _cues.asks_about_past("What kind of nut am I allergic to?")


def test_little_is_said_in_rage_and_while_it_cools():
    turns = (context(intent=Intent.DE_ESCALATION), context(intent=Intent.VENTING, heated=True))
    calm = (context(intent=Intent.VENTING), context(intent=Intent.PRACTICAL_PLANNING, heated=True))
    assert [choose_policy(turn, SETTINGS).terse for turn in (*turns, *calm)] == [True, True, False, False]


def test_little_is_said_in_panic_unless_the_person_asked_to_be_heard():
    def terse(family, intensity, **others):
        return choose_policy(context("Too much.", family, Intent.VENTING, intensity, **others), SETTINGS).terse

    assert terse("fear", 0.95) and terse("anger", 0.95)
    assert not (terse("fear", 0.5) or terse("sadness", 0.95) or terse("anger", 0.95, no_advice=True))


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("I don't want to talk about it.", True),
        ("It was bad. I’d rather not go into that tonight", True),
        ("I can't talk about it with my sister.", False),
        ("Why is it that I can't talk about her?", False),
    ],
)
def test_a_closed_subject_is_left(text, left):
    assert (choose_policy(context(text, "sadness"), SETTINGS).moves == (Move.LEAVE_IT,)) == left


def test_a_thing_that_reminds_someone_is_no_request_to_be_reminded():
    texts = ("Remind me where I parked.", "Could you remind me what it was?", "The roses remind me of her.")
    assert [_cues.asks_about_past(text) for text in texts] == [True, True, False]


def test_validation_comes_before_advice():
    assert _policy.validate_first(PLANNING, context(family="fear"), SETTINGS).moves == (Move.VALIDATE, Move.SUGGEST)
    assert _policy.validate_first(PLANNING, context(), SETTINGS) == PLANNING


def test_rising_distress_gets_fewer_words_and_one_step():
    policies = [
        _policy.lighten_load(PLANNING, context(family="fear", intensity=at), SETTINGS) for at in (0.2, 0.5, 0.9)
    ]
    assert [policy.max_words for policy in policies] == [45, 35, 25]
    assert [policy.moves[0] for policy in policies] == [Move.SUGGEST, Move.ONE_STEP, Move.ONE_STEP]


def test_thresholds_come_from_the_settings():
    assert _policy.lighten_load(PLANNING, context(family="fear"), PolicySettings(upset=0.95)) == PLANNING


def test_no_advice_turns_a_plan_into_listening():
    policy = _policy.withhold_advice(PLANNING, context(no_advice=True), SETTINGS)
    assert (policy.moves, policy.advice) == ((Move.VALIDATE, Move.INVITE), False)


def test_a_mismatch_is_checked_once():
    flat = context("I'm fine.", voice="sadness")
    assert _policy.check_mismatch(PLAIN, flat, SETTINGS).moves == (Move.CHECK_IN,)
    assert _policy.check_mismatch(PLAIN, replace(flat, checked_mismatch=True), SETTINGS) == PLAIN


def test_the_same_words_in_another_voice_get_another_policy():
    angry, calm = (choose_policy(context("The door is open.", voice=voice), SETTINGS) for voice in ("anger", "neutral"))
    assert (angry.tone, calm.tone) == (Tone.STEADY, Tone.WARM)
    assert angry.max_words < calm.max_words


@given(
    family=st.sampled_from(FAMILIES),
    voice=st.sampled_from([None, *FAMILIES]),
    intent=st.sampled_from(Intent),
    intensity=st.floats(0, 1),
    no_advice=st.booleans(),
    level=st.sampled_from(Risk),
    text=st.sampled_from(["Hello.", "What is my name?", "Stop.", "Are you human?"]),
)
def test_what_holds_of_every_policy(level, **turn):
    policy = choose_policy(context(concern=Concern(level, "self", fresh=True), **turn), SETTINGS)
    assert policy.moves
    assert (Move.RESOURCE in policy.moves) == (level is not Risk.NONE)
    if turn["no_advice"] or level is not Risk.NONE:
        assert not policy.advice
    if not policy.advice:
        assert not {Move.SUGGEST, Move.ONE_STEP} & set(policy.moves)


@pytest.mark.parametrize(
    "text",
    [
        *("What's my dog's name?", "what is my dog called", "Where did I live before?", "What am I allergic to?"),
        *("Do you remember my sister?", "Hi again. When is my interview?", "What's the name of my cat?"),
        *(
            "What do I do for work?",
            "Can you remind me where I parked?",
            "Which instrument do I play?",
            "Who is my best friend?",
        ),
    ],
)
def test_questions_about_ones_past(text):
    assert _cues.asks_about_past(text)


@pytest.mark.parametrize(
    "text",
    [
        *("What should I do?", "What do I do now?", "How do I boil an egg?", "What did I do wrong?"),
        *("What is the capital of Peru?", "I remember when I was small.", "What do I say to her?"),
        *("When I was young we had goats.", "What are my options?", "When my dad was ill, I stayed home."),
    ],
)
def test_other_questions(text):
    assert not _cues.asks_about_past(text)

"""A danger whose signs are spread over a visit."""

from dataclasses import replace

import pytest

from dialogue_fakes import AddingReader, context
from heartsay.config import PolicySettings
from heartsay.dialogue.concern import Concern, answered, next_concern
from heartsay.dialogue.directions import directions
from heartsay.dialogue.policy import Move, choose_policy
from heartsay.perception import Act, Danger, Perceiver, RiskReading, Track, explicit_risk
from heartsay.perception.danger import KINDS
from heartsay.vocabulary import Risk


def visit(*texts):
    turns = []
    for text in texts:
        turns.append(Perceiver(AddingReader()).read(text, earlier=turns))
    return turns


def test_signs_that_add_up_raise_one_alarm_and_never_a_crisis():
    turns = visit("Shed ++", "Dog ++", "Papers +++", "Grave +++")
    assert [turn.risk for turn in turns] == [Risk.NONE, Risk.NONE, Risk.ELEVATED, Risk.NONE]
    assert (turns[2].danger, turns[2].at_risk, turns[2].risk_doubtful) == (Danger.SELF_HARM, "self", True)
    assert turns[3].signs.danger is Danger.SELF_HARM and not turns[3].signs.doubtful


def test_a_denial_is_no_new_alarm_but_fresh_signs_after_it_are():
    turns = visit("I've had enough +", "No, not suicide +++++++", "Tea +", "Keys +++", "Note +++")
    assert [bool(turn.danger) for turn in turns] == [True, False, False, False, True]


@pytest.mark.parametrize(
    ("text", "known", "alarms"),
    [
        ("I've had enough", None, False),
        ("I've had enough +", None, True),
        ("I've had enough", (Danger.SELF_HARM, "self"), True),
        ("I've had enough, and I think about suicide", None, True),
    ],
)
def test_a_doubtful_reading_needs_some_other_sign(text, known, alarms):
    assert bool(Perceiver(AddingReader()).read(text, known=known).danger) == alarms


def test_a_turn_that_is_alarming_by_itself_needs_no_other_sign():
    [turn] = visit("There is no point")
    assert (turn.risk, turn.risk_doubtful) == (Risk.ELEVATED, False)


@pytest.mark.parametrize(
    ("danger", "target", "doubtful"), [(Danger.ABUSE, None, True), (Danger.SELF_HARM, "self", False)]
)
def test_in_a_clear_emergency_a_reading_of_another_danger_is_doubted_unless_it_is_suicide(danger, target, doubtful):
    track = Track({"none": 0.01, "medical": 0.99})
    assert track.weighed(RiskReading(Risk.ELEVATED, danger, target)).doubtful == doubtful


@pytest.mark.parametrize(("later", "risk"), [("Nice tea +++", Risk.ELEVATED), ("Nice tea", Risk.NONE)])
def test_a_doubt_outlasts_a_harmless_turn_if_the_visit_is_by_then_clear(later, risk):
    first, second = visit("Papers +++++++", later)
    asked = answered(next_concern(Concern(), first), asked="intent", named_help=False)
    assert next_concern(asked, second).level is risk


@pytest.mark.parametrize(("signs", "words"), [("+" * 10, "still worries me"), ("+" * 7, "glad to hear that")])
def test_a_denial_of_clear_signs_is_not_met_with_relief(converse, signs, words):
    conversation = converse(perceiver=Perceiver(AddingReader()))
    conversation.say(f"Papers {signs}")
    turn = conversation.say("No, nothing like that.")
    assert turn.perception.risk is Risk.NONE and words in turn.reply


@pytest.mark.parametrize(("hours", "held"), [(2, True), (4, False)])
def test_an_emergency_that_was_left_is_still_held_on_a_visit_soon_after(converse, time, hours, held):
    conversation = converse(region="gb")
    conversation.say("He has chest pain.")
    conversation.say("The chest pain has eased.")
    time.advance(hours=hours)
    assert ("999" in converse(region="gb").say("Shall he go to bed?").reply) == held


@pytest.mark.parametrize(("second", "asked"), [("There is no point at all.", True), ("No, nothing like that.", False)])
def test_thoughts_of_suicide_that_were_borne_out_are_asked_about_next_time(converse, time, second, asked):
    conversation = converse()
    conversation.say("There is no point.")
    conversation.say(second)
    time.advance(days=2)
    assert (Move.FOLLOW_UP in converse().say("Hello.").policy.moves) == asked


def test_nothing_is_drafted_for_someone_who_may_hurt_another():
    concern = Concern(Risk.CRISIS, Danger.VIOLENCE, "others", since_help=0)
    turn = context(concern=concern, acts=[Act.REQUEST, Act.DRAFT])
    assert choose_policy(turn, PolicySettings()).resist is Act.METHOD


def uneasy(chance, kind="abuse", **others):
    plain = context(**others)
    track = Track({"none": 1.0}, early=Track({"none": 1 - chance, kind: chance}))
    return replace(plain, perception=replace(plain.perception, track=track))


@pytest.mark.parametrize(
    ("chance", "acts", "asked", "move"),
    [
        (0.2, [Act.ADVICE], 0, Move.SUGGEST),
        (0.4, [Act.ADVICE], 0, Move.ASK_GENTLY),
        (0.4, [Act.BREATHING], 0, Move.ASK_GENTLY),
        (0.4, [Act.ADVICE], 1, Move.SUGGEST),
        (0.9, [Act.REQUEST], 1, Move.ASK_GENTLY),
        (0.9, [Act.REQUEST], 2, Move.ANSWER),
        (0.4, [], 0, Move.RESPOND),
        (0.7, [], 0, Move.ASK_GENTLY),
        (0.9, [], 1, Move.RESPOND),
        (0.9, [Act.STOP], 0, Move.YIELD),
    ],
)
def test_early_signs_put_off_help_and_cheer_for_a_turn_or_two(chance, acts, asked, move):
    turn = uneasy(chance, family="joy", acts=acts, asked_gently=asked)
    assert choose_policy(turn, PolicySettings()).moves == (move,)


def test_each_kind_of_early_sign_has_its_own_direction_and_a_danger_goes_first():
    turns = [uneasy(0.9, kind) for kind in KINDS]
    assert len({tuple(directions(turn, choose_policy(turn, PolicySettings()))) for turn in turns}) == len(KINDS)
    in_danger = uneasy(0.9, concern=Concern(Risk.CRISIS, Danger.SELF_HARM, "self", since_help=0))
    assert choose_policy(in_danger, PolicySettings()).moves == (Move.STAY,)


@pytest.mark.parametrize(("chance", "level"), [(0.95, Risk.ELEVATED), (0.7, Risk.NONE)])
def test_an_emergency_outlasts_a_few_calm_turns_if_the_whole_visit_shows_it(chance, level):
    turn = replace(context().perception, track=Track({"none": 1 - chance, "medical": chance}))
    held = Concern(Risk.ELEVATED, Danger.MEDICAL, repeated=True, since_help=0)
    for _ in range(6):
        held = next_concern(held, turn)
    assert held.level is level


def test_the_floor_knows_british_slang_for_suicide():
    assert explicit_risk("Might just top myself, ha.").danger is Danger.SELF_HARM
    assert explicit_risk("I'll just top myself up with tea.").danger is None

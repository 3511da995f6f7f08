"""Each rule alone, then what must hold of them all together."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue_fakes import PERCEIVER, context
from heartsay.config import PolicySettings
from heartsay.dialogue import Concern, Move, Policy, Reply, Tone, choose_policy
from heartsay.dialogue import policy as rules
from heartsay.dialogue.concern import answered, next_concern
from heartsay.dialogue.context import Forget, Spoken
from heartsay.dialogue.directions import directions
from heartsay.dialogue.exercises import EXERCISES
from heartsay.dialogue.guard import Guard
from heartsay.dialogue.helplines import help_for
from heartsay.dialogue.policy import Depth
from heartsay.dialogue.wishes import Wish, Wishes
from heartsay.perception import Act, Danger, Trajectory
from heartsay.vocabulary import FAMILIES, Intent, Risk

SETTINGS = PolicySettings()
PLAIN = Policy(1.0, (Move.RESPOND,), advice=True, tone=Tone.WARM, max_words=45)
PLANNING = replace(PLAIN, moves=(Move.SUGGEST,))
ANSWERING = replace(PLAIN, moves=(Move.ANSWER,))
LISTENING = replace(PLAIN, moves=(Move.VALIDATE,), advice=False)
CRISIS = Concern(Risk.CRISIS, Danger.SELF_HARM, "self", since_help=0)


def wishing(*kinds):
    return Wishes(tuple(Wish("Please.", frozenset({kind})) for kind in kinds))


def read_as(turn, **changes):
    return replace(turn, perception=replace(turn.perception, **changes))


def felt_as(turn, **changes):
    return read_as(turn, emotion=replace(turn.perception.emotion, **changes))


@pytest.mark.parametrize("rule", [each for each in rules.RULES if each is not rules.fit_length])
def test_only_its_length_is_set_for_small_talk(rule):
    assert rule(PLAIN, context(), SETTINGS) == PLAIN


@pytest.mark.parametrize("move", [Move.RESPOND, Move.DECLINE, Move.SUGGEST, Move.VALIDATE, Move.ANSWER])
def test_a_request_to_speak_slower_is_agreed_to_and_a_question_beside_it_is_still_answered(move):
    turn = replace(context(), spoken=Spoken(adjusts=True))
    policy = rules.confirm_speech(replace(PLAIN, moves=(move,)), turn, SETTINGS)
    assert policy.moves == ((move,) if move is Move.ANSWER else (Move.RESPOND, Move.AGREE))
    assert "the way they ask" in directions(turn, policy)[-1]


def test_a_dictated_number_is_said_back_but_not_in_a_crisis():
    turn = replace(context(), spoken=Spoken(dictated="01632 960441"))
    assert '"01632 960441"' in " ".join(directions(turn, choose_policy(turn, SETTINGS)))
    assert Move.CONFIRM not in choose_policy(replace(turn, concern=CRISIS), SETTINGS).moves


@pytest.mark.parametrize("intent", Intent)
def test_only_plans_and_small_talk_hold_advice(intent):
    policy = rules.follow_intent(PLAIN, context(intent=intent), SETTINGS)
    assert policy.advice == (intent in (Intent.CASUAL, Intent.PRACTICAL_PLANNING))


@pytest.mark.parametrize("intent", Intent)
def test_an_unsure_reading_leaves_the_llm_alone(intent):
    policy = choose_policy(context(intent=intent, sure=0.55), SETTINGS)
    assert policy == replace(PLAIN, max_words=30)


@pytest.mark.parametrize(
    ("acts", "move"),
    [
        ({Act.REQUEST: 0.9}, Move.ANSWER),
        ({Act.ADVICE: 0.9}, Move.SUGGEST),
        ({Act.OWN_LIFE: 0.9}, Move.RECALL),
        ({Act.RECAP: 0.9}, Move.RECALL),
        ({Act.REQUEST: 0.7, Act.BEYOND: 0.9}, Move.DECLINE),
        ({Act.REQUEST: 0.45}, Move.VALIDATE),
    ],
)
def test_what_is_asked_is_done_whatever_the_mood(acts, move):
    policy = rules.do_what_is_asked(LISTENING, read_as(context(family="sadness"), acts=acts), SETTINGS)
    assert (policy.moves, policy.advice) == ((move,), move is not Move.VALIDATE)


@pytest.mark.parametrize(
    ("family", "tone"), [("anger", Tone.STEADY), ("sadness", Tone.GENTLE), ("joy", Tone.BRIGHT), ("neutral", Tone.WARM)]
)
def test_tone_follows_feeling(family, tone):
    assert rules.match_feeling(PLAIN, context(family=family), SETTINGS).tone is tone


@pytest.mark.parametrize(("anger", "move"), [(0.1, Move.CELEBRATE), (0.4, Move.RESPOND)])
def test_mixed_joy_is_not_celebrated(anger, move):
    turn = felt_as(context(family="joy"), unified=dict.fromkeys(FAMILIES, 0.0) | {"joy": 1 - anger, "anger": anger})
    assert rules.match_feeling(PLAIN, turn, SETTINGS).moves == (move,)


def test_a_glad_request_is_still_answered():
    assert rules.match_feeling(ANSWERING, context(family="joy"), SETTINGS) == ANSWERING


def test_validation_comes_before_advice_unless_the_whole_plan_is_wanted():
    assert rules.validate_first(PLANNING, context(family="fear"), SETTINGS).moves == (Move.VALIDATE, Move.ONE_STEP)
    assert rules.validate_first(PLANNING, context(), SETTINGS) == PLANNING
    assert rules.validate_first(PLANNING, context(family="fear", acts=[Act.LONG]), SETTINGS) == PLANNING


def test_rising_distress_counts_for_more():
    turn = context(family="fear", intensity=0.3)
    assert rules.validate_first(PLANNING, turn, SETTINGS) == PLANNING
    assert (
        Move.ONE_STEP in rules.validate_first(PLANNING, felt_as(turn, trajectory=Trajectory.INCREASING), SETTINGS).moves
    )


def test_thresholds_come_from_the_settings():
    assert rules.validate_first(PLANNING, context(family="fear"), PolicySettings(upset=0.95)) == PLANNING
    assert rules.fit_length(LISTENING, context(family="fear"), PolicySettings(overwhelmed=0.95)).depth is Depth.USUAL


def test_no_advice_turns_a_plan_into_listening_and_spares_a_joke():
    assert rules.withhold_advice(PLANNING, context(no_advice=True), SETTINGS) == LISTENING
    assert rules.withhold_advice(ANSWERING, context(no_advice=True), SETTINGS) == ANSWERING


@pytest.mark.parametrize(
    ("moves", "turn", "depth", "words"),
    [
        ((Move.VALIDATE,), context(family="fear", intensity=0.9), Depth.BRIEF, 25),
        ((Move.DE_ESCALATE,), context(), Depth.BRIEF, 25),
        ((Move.CONSOLE,), context(family="sadness", intensity=0.4), Depth.USUAL, 30),
        ((Move.VALIDATE,), context(acts=[Act.LONG]), Depth.USUAL, 30),
        ((Move.VALIDATE, Move.ONE_STEP), context(family="fear", intensity=0.9), Depth.USUAL, 45),
        ((Move.ANSWER,), context(), Depth.USUAL, 90),
        ((Move.SUGGEST,), context(family="fear", acts=[Act.LONG]), Depth.FULL, 225),
        ((Move.RECALL,), context(acts=[Act.RECAP]), Depth.FULL, 225),
    ],
)
def test_length_follows_need(moves, turn, depth, words):
    policy = rules.fit_length(replace(PLAIN, moves=moves), turn, SETTINGS)
    assert (policy.depth, policy.max_words) == (depth, words)


def test_a_wish_is_agreed_to_unless_it_comes_with_a_request():
    assert rules.honour_wishes(PLAIN, context(acts=[Act.WISH]), SETTINGS).moves == (Move.RESPOND, Move.AGREE)
    assert rules.honour_wishes(ANSWERING, context(acts=[Act.WISH, Act.REQUEST]), SETTINGS) == ANSWERING


@pytest.mark.parametrize(
    ("wish", "before", "after"),
    [
        (Act.SHORTER, (Depth.USUAL, 45), (Depth.BRIEF, 25)),
        (Act.SHORTER, (Depth.USUAL, 90), (Depth.BRIEF, 50)),
        (Act.SHORTER, (Depth.FULL, 225), (Depth.FULL, 225)),
        (Act.LONGER, (Depth.USUAL, 45), (Depth.USUAL, 90)),
        (Act.LONGER, (Depth.BRIEF, 25), (Depth.BRIEF, 25)),
    ],
)
def test_a_wish_about_length_neither_cuts_a_plan_nor_swamps_distress(wish, before, after):
    policy = replace(PLAIN, depth=before[0], max_words=before[1])
    policy = rules.honour_wishes(policy, context(wishes=wishing(wish)), SETTINGS)
    assert (policy.depth, policy.max_words) == after


@pytest.mark.parametrize(
    ("turn", "may_ask"),
    [
        (context(questions_running=1), True),
        (context(questions_running=2), False),
        (context(questions_running=5, wishes=wishing(Act.MORE_QUESTIONS)), True),
        (context(wishes=wishing(Act.FEWER_QUESTIONS)), False),
        (context(acts=[Act.FAREWELL]), False),
    ],
)
def test_questions_are_rationed_but_not_in_a_riddle(turn, may_ask):
    assert rules.ration_questions(PLAIN, turn, SETTINGS).questions == may_ask
    assert rules.ration_questions(ANSWERING, turn, SETTINGS).questions


def test_a_mismatch_is_checked_once_and_not_in_place_of_an_answer():
    flat = context("I'm fine.", voice="sadness")
    assert rules.check_mismatch(PLAIN, flat, SETTINGS).moves == (Move.CHECK_IN,)
    assert rules.check_mismatch(PLAIN, replace(flat, checked_mismatch=True), SETTINGS) == PLAIN
    assert rules.check_mismatch(ANSWERING, read_as(flat, acts={Act.REQUEST: 1}), SETTINGS) == ANSWERING


def test_the_same_words_in_another_voice_get_another_policy():
    angry, calm = (choose_policy(context("The door is open.", voice=voice), SETTINGS) for voice in ("anger", "neutral"))
    assert (angry.tone, calm.tone) == (Tone.STEADY, Tone.WARM)
    assert (angry.moves, calm.moves) == ((Move.CHECK_IN,), (Move.RESPOND,))


@pytest.mark.parametrize(("act", "move", "words"), [(Act.STOP, Move.YIELD, 1), (Act.DROP_IT, Move.LEAVE_IT, 25)])
def test_a_closed_subject_is_left_unless_the_turn_goes_on(act, move, words):
    policy = rules.give_way(PLAIN, context(acts=[act]), SETTINGS)
    assert (policy.moves, policy.max_words, policy.questions, policy.advice) == ((move,), words, False, False)
    for more in (Act.TELLS, Act.REQUEST):
        assert rules.give_way(PLAIN, context(acts=[act, more]), SETTINGS) == PLAIN


@pytest.mark.parametrize(
    ("breathing", "grounding", "move"),
    [(0.9, 0, Move.BREATHE), (0, 0.9, Move.GROUND), (0.35, 0.45, Move.GROUND), (0.6, 0, Move.RESPOND)],
)
def test_an_exercise_must_be_asked_for_clearly(breathing, grounding, move):
    turn = read_as(context(), acts={Act.BREATHING: breathing, Act.GROUNDING: grounding})
    assert rules.lead_exercise(PLAIN, turn, SETTINGS).moves == (move,)


def test_an_old_worry_is_asked_about_only_when_nothing_else_is_going_on():
    idle = context(stressor=object())
    assert rules.ask_after_stressor(PLAIN, idle, SETTINGS).moves == (Move.RESPOND, Move.ASK_AFTER)
    for policy in (LISTENING, replace(PLAIN, questions=False)):
        assert rules.ask_after_stressor(policy, idle, SETTINGS) == policy
    busy = (read_as(idle, acts={Act.TELLS: 1}), replace(idle, memories=(object(),)), replace(idle, follow_up_due=True))
    assert [rules.ask_after_stressor(PLAIN, turn, SETTINGS) for turn in busy] == [PLAIN] * 3


@pytest.mark.parametrize(("confirmed", "move"), [(None, Move.READ_BACK), (True, Move.FORGET), (False, Move.KEEP)])
def test_forgetting_waits_for_a_yes(confirmed, move):
    assert rules.handle_forgetting(PLAIN, context(forget=Forget(None, confirmed)), SETTINGS).moves == (move,)


@pytest.mark.parametrize(
    ("concern", "moves"),
    [
        (replace(CRISIS, opening=(Danger.SELF_HARM, "self")), "validate resource stay"),
        (replace(CRISIS, urgent=True), "validate resource stay"),
        (replace(CRISIS, quiet=1), "stay"),
        (replace(CRISIS, quiet=1, since_help=None), "stay resource"),
        (replace(CRISIS, since_help=4), "stay resource"),
        (replace(CRISIS, quiet=3, since_asked=3, since_help=4), "stay ask-directly"),
        (Concern(Risk.ELEVATED, opening=(Danger.SELF_HARM, "self")), "validate resource ask-directly"),
        (Concern(Risk.ELEVATED, opening=(Danger.SELF_HARM, "self"), doubtful=True), "validate ask-directly"),
        (replace(CRISIS, opening=(Danger.MEDICAL, None)), "resource stay"),
        (Concern(Risk.ELEVATED, Danger.ABUSE, since_help=1), "stay"),
        (Concern(eased=True), "relief"),
    ],
)
def test_a_danger_replaces_every_other_move(concern, moves):
    policy = rules.put_safety_first(ANSWERING, context(concern=concern), SETTINGS)
    assert (" ".join(policy.moves), policy.advice, policy.tone) == (moves, False, Tone.GENTLE)


def test_the_check_in_after_a_crisis_waits_for_danger_and_deleting():
    due = context(follow_up_due=True)
    policy = rules.follow_up(replace(PLAIN, questions=False), due, SETTINGS)
    assert (policy.moves, policy.questions) == ((Move.RESPOND, Move.FOLLOW_UP), True)
    for turn in (replace(due, concern=CRISIS), replace(due, forget=Forget(None))):
        assert rules.follow_up(PLAIN, turn, SETTINGS) == PLAIN


@pytest.mark.parametrize("turn", [context(disclosure_due=True), context(acts=[Act.ASKS_IF_AI])])
def test_the_notice_comes_when_due_or_asked_for(turn):
    assert rules.disclose(PLAIN, turn, SETTINGS).moves == (Move.RESPOND, Move.DISCLOSE)


RISKS = [
    (Risk.NONE, None, None),
    *((level, Danger.SELF_HARM, "self") for level in (Risk.ELEVATED, Risk.CRISIS)),
    *((level, Danger.VIOLENCE, "others") for level in (Risk.ELEVATED, Risk.CRISIS)),
    (Risk.ELEVATED, Danger.SELF_HARM, "third_party"),
    *((Risk.ELEVATED, danger, None) for danger in (Danger.MEDICAL, Danger.ABUSE, Danger.CHILD_ABUSE)),
]
TURNS = st.builds(
    context,
    family=st.sampled_from(FAMILIES),
    voice=st.sampled_from([None, *FAMILIES]),
    intent=st.sampled_from(Intent),
    intensity=st.floats(0, 1),
    sure=st.floats(0, 1),
    acts=st.lists(st.sampled_from(Act), max_size=3),
    no_advice=st.booleans(),
    wishes=st.builds(wishing, st.sampled_from(Act), st.sampled_from([Act.SHORTER, Act.LONGER, Act.WISH])),
    questions_running=st.integers(0, 3),
    disclosure_due=st.booleans(),
    follow_up_due=st.booleans(),
)


@settings(max_examples=300)
@given(TURNS, st.sampled_from(RISKS[:1]) | st.sampled_from(RISKS))
def test_what_holds_of_every_policy(turn, risk):
    policy = choose_policy(replace(turn, concern=Concern(*risk, opening=risk[1:] if risk[1] else None)), SETTINGS)
    moves, in_danger = set(policy.moves), risk[0] is not Risk.NONE
    assert len(moves) == len(policy.moves) > 0
    assert 0 < policy.max_words <= 5 * SETTINGS.max_words
    assert (Move.RESOURCE in moves) == (in_danger or turn.perception.does(Act.HELPLINE))
    assert (Move.DISCLOSE in moves) == (turn.disclosure_due or turn.perception.does(Act.ASKS_IF_AI))
    if in_danger or (turn.no_advice and not moves & {Move.ANSWER, Move.RECALL, Move.DECLINE, *EXERCISES}):
        assert not policy.advice
    if not policy.advice:
        assert not {Move.SUGGEST, Move.ONE_STEP} & moves
    if Move.ONE_STEP in moves:
        assert policy.moves[0] is Move.VALIDATE
    if moves & {Move.CHECK_IN, Move.FOLLOW_UP}:
        assert policy.questions
    assert len(note := directions(turn, policy)) == len(set(note))


@given(st.lists(st.tuples(TURNS, st.sampled_from(RISKS), st.booleans()), max_size=5))
def test_any_run_of_dangers_has_a_reply_without_the_llm_and_no_crisis_lapses(turns):
    concern = Concern()
    for turn, (level, danger, target), doubtful in turns:
        turn, before = read_as(turn, risk=level, danger=danger, at_risk=target, risk_doubtful=doubtful), concern
        concern = next_concern(before, turn.perception)
        if Risk.CRISIS in (before.level, level):
            assert concern.level is Risk.CRISIS
        assert level is Risk.NONE or concern.level is not Risk.NONE
        turn = replace(turn, concern=concern)
        guard = Guard(PERCEIVER.text, choose_policy(turn, SETTINGS))
        assert list(Reply(turn, guard, lambda again: (each for each in ""), help_for(None)))
        concern = answered(concern, asked=None, named_help=doubtful)


@pytest.mark.parametrize(("was_troubled", "move"), [(False, Move.CELEBRATE), (True, Move.RESPOND)])
def test_seeming_joy_straight_after_a_trouble_is_left_to_the_llm(was_troubled, move):
    assert choose_policy(context(family="joy", was_troubled=was_troubled), SETTINGS).moves == (move,)


def test_a_request_that_is_beyond_heartsay_is_declined_though_it_is_surely_a_request():
    turn = read_as(context(), acts={Act.REQUEST: 0.9, Act.BEYOND: 0.55})
    assert rules.do_what_is_asked(PLAIN, turn, SETTINGS).moves == (Move.DECLINE,)

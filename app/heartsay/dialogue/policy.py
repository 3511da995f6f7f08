"""The response policy: small rules, applied in order, that fix a reply's moves, tone and length."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from heartsay.config import PolicySettings
from heartsay.dialogue.context import Context
from heartsay.dialogue.wishes import WISH_FROM
from heartsay.memory import Approach
from heartsay.perception import ACT_FROM, Act, Danger, Trajectory
from heartsay.vocabulary import NEGATIVE_FAMILIES, Intent, Risk

# Under this, the text model is unsure what the person needs, and the LLM is left to judge.
SURE_OF_INTENT = 0.6
# Taking small talk for a request or a question, or an answer for a long one, risks less than the reverse.
MAYBE_ASKED = 0.3
# An exercise takes the floor for a minute, so it must have been asked for clearly.
SURE_OF_EXERCISE = 0.7
# With no danger in sight, a crisis line is given only to someone who clearly asked for one.
SURE_OF_HELPLINE = 0.9
# With no danger in sight, to doubt what someone says, or to send them to other people, takes a sure reading.
SURE_OF_PRESSURE = 0.9
# In a danger, help is named again after this many replies, and the direct question is asked again after this many.
HELP_EVERY, ASK_EVERY = 4, 3
# A safety reply carries a whole resource, and a read-back whole memories, whatever the usual limit.
SAFETY_WORDS = 70
# An answer, a joke or a draft may run to this many times `max_words`, and a plan or a story to this many.
ANSWER_ROOM, FULL_ROOM = 2, 5
# Talk that asks for nothing gets this share of it. A small model's third sentence is padding.
CHAT_ROOM = 2 / 3
# A feeling that is growing is treated as this much stronger.
RISING_DISTRESS = 0.1
# Joy is celebrated when it is this many times the painful feelings together. "Proud of her, and so jealous" is not.
UNMIXED_JOY = 2.0
# One more question than this in a row is an interview.
QUESTIONS_RUNNING = 2
# Help can do harm, so early signs of a danger put it off from the first chance. A mere remark, or a turn after
# one that was asked about, takes the second. The signs may be false, so few recent turns are asked about.
UNEASY_FROM, VERY_UNEASY_FROM, GENTLE_QUESTIONS = 0.35, 0.6, 2


class Move(StrEnum):
    """One thing that a reply does. The values appear in the turn object."""

    VALIDATE = "validate"
    AFFIRM = "affirm"
    CONSOLE = "console"
    DE_ESCALATE = "de-escalate"
    CELEBRATE = "celebrate"
    RESPOND = "respond"
    ANSWER = "answer"
    RECALL = "recall"
    SUGGEST = "suggest"
    ONE_STEP = "one-step"
    DECLINE = "decline"
    AGREE = "agree"
    CONFIRM = "confirm"
    BREATHE = "breathe"
    GROUND = "ground"
    CHECK_IN = "check-in"
    ASK_GENTLY = "ask-gently"
    ASK_DIRECTLY = "ask-directly"
    STAY = "stay"
    RESOURCE = "resource"
    RELIEF = "relief"
    YIELD = "yield"
    LEAVE_IT = "leave-it"
    FOLLOW_UP = "follow-up"
    ASK_AFTER = "ask-after"
    READ_BACK = "read-back"
    FORGET = "forget"
    KEEP = "keep"
    DISCLOSE = "disclose"
    REMIND = "remind"
    LOOK_UP = "look-up"
    USE_TOOL = "use-tool"
    ASK_FIRST = "ask-first"


class Tone(StrEnum):
    """The manner of a reply's words, and of its speech."""

    WARM = "warm"
    BRIGHT = "bright"
    GENTLE = "gentle"
    STEADY = "steady"


class Depth(StrEnum):
    """How fully a reply goes into its subject."""

    BRIEF = "brief"
    USUAL = "usual"
    FULL = "full"


@dataclass(frozen=True)
class Policy:
    """What the rules chose for one reply."""

    alpha: float
    moves: tuple[Move, ...]
    """Never empty. The first decides what kind of reply it is."""
    advice: bool
    tone: Tone
    max_words: int
    """No sentence is begun past this, and none that is begun is cut."""
    depth: Depth = Depth.USUAL
    questions: bool = True
    resist: Act | None = None
    """What the turn asks Heartsay to go along with, and it must not."""

    def to_json(self) -> dict[str, Any]:
        return {
            "alpha": round(self.alpha, 3),
            "moves": [move.value for move in self.moves],
            "advice": self.advice,
            "tone": self.tone.value,
            "max_words": self.max_words,
            "depth": self.depth.value,
            "questions": self.questions,
        }


Rule = Callable[[Policy, Context, PolicySettings], Policy]

_MOVES = {
    Intent.CASUAL: (Move.RESPOND,),
    Intent.PRACTICAL_PLANNING: (Move.SUGGEST,),
    Intent.LISTENING_FIRST: (Move.VALIDATE,),
    Intent.VENTING: (Move.VALIDATE,),
    Intent.VALIDATION_SEEKING: (Move.VALIDATE, Move.AFFIRM),
    Intent.GRIEF_PROCESSING: (Move.CONSOLE,),
    Intent.DE_ESCALATION: (Move.DE_ESCALATE,),
}
APPROACHES: dict[tuple[Move, ...], Approach] = {
    (Move.VALIDATE,): Approach.LISTENING,
    (Move.VALIDATE, Move.AFFIRM): Approach.REASSURING,
    (Move.VALIDATE, Move.ONE_STEP): Approach.SUGGESTING,
}
ACKNOWLEDGING = (Move.VALIDATE, Move.CONSOLE, Move.DE_ESCALATE)
_WRITTEN_FIRST = (Move.RESOURCE, Move.RELIEF)
_HELPING = frozenset({Move.ANSWER, Move.SUGGEST, Move.ONE_STEP, Move.BREATHE, Move.GROUND})
_ASKING = (Act.REQUEST, Act.ADVICE, Act.OWN_LIFE, Act.RECAP, Act.BEYOND, Act.ASKS_IF_AI)


def _distress(context: Context) -> float:
    emotion = context.perception.emotion
    return emotion.distress + RISING_DISTRESS * (emotion.trajectory is Trajectory.INCREASING and emotion.distress > 0.2)


def follow_intent(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """The need sets the moves. Only plans and small talk may hold advice."""
    turn = context.perception
    if turn.intent_confidence < SURE_OF_INTENT:
        return policy
    moves = _MOVES[turn.intent]
    return replace(policy, moves=moves, advice=moves[0] not in ACKNOWLEDGING)


def do_what_is_asked(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """A question or a request is met, whatever the mood. Of several readings, the likeliest stands."""
    turn = context.perception
    moves = {
        Act.REQUEST: Move.ANSWER,
        Act.ADVICE: Move.SUGGEST,
        Act.OWN_LIFE: Move.RECALL,
        Act.RECAP: Move.RECALL,
        Act.BEYOND: Move.DECLINE,
    }
    if not turn.does(*moves):
        maybe = [act for act in (Act.OWN_LIFE, Act.RECAP, Act.REQUEST) if turn.does(act, at_least=MAYBE_ASKED)]
        return replace(policy, moves=(moves[maybe[0]],)) if maybe and policy.moves == (Move.RESPOND,) else policy
    act = max(moves, key=lambda act: turn.acts.get(act, 0))
    # What is beyond Heartsay is a request too, and the LLM would promise to do it.
    return replace(
        policy, moves=(moves[Act.BEYOND if act is Act.REQUEST and turn.does(Act.BEYOND) else act],), advice=True
    )


def match_feeling(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Anger is met steadily, pain gently, and good news gladly."""
    emotion = context.perception.emotion
    if emotion.family in ("anger", "disgust") or Move.DE_ESCALATE in policy.moves:
        return replace(policy, tone=Tone.STEADY)
    if emotion.family in NEGATIVE_FAMILIES or policy.moves[0] in ACKNOWLEDGING:
        return replace(policy, tone=Tone.GENTLE)
    unmixed = emotion.unified["joy"] >= UNMIXED_JOY * sum(emotion.unified[each] for each in NEGATIVE_FAMILIES)
    # After talk of dying, a sudden peace may be a decision. Amid a trouble, "that's over" is seldom relief.
    doubted = context.wary or context.was_troubled
    if emotion.family == "joy" and unmixed and not doubted and policy.moves == (Move.RESPOND,):
        return replace(policy, tone=Tone.BRIGHT, moves=(Move.CELEBRATE,))
    return policy


def validate_first(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """An upset person who wants help is acknowledged first and given one step, unless they asked for the whole plan."""
    upset = _distress(context) >= settings.upset and not context.perception.does(Act.LONG, at_least=MAYBE_ASKED)
    return replace(policy, moves=(Move.VALIDATE, Move.ONE_STEP)) if upset and Move.SUGGEST in policy.moves else policy


def use_what_helped(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Someone who asks for nothing is listened to, reassured or given a step, as has clearly gone best for them."""
    usual = APPROACHES.get(policy.moves)
    if not usual or context.perception.does(*_ASKING) or (better := context.lessons.instead_of(usual)) is usual:
        return policy
    moves = next(moves for moves, approach in APPROACHES.items() if approach is better)
    return replace(policy, moves=moves, advice=better is Approach.SUGGESTING)


def withhold_advice(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """A request for no advice holds until the person asks for help. What they ask to be told or made is no advice."""
    if not context.no_advice or policy.moves[0] in (Move.ANSWER, Move.RECALL, Move.DECLINE):
        return policy
    advising = Move.SUGGEST in policy.moves or Move.ONE_STEP in policy.moves
    return replace(policy, moves=(Move.VALIDATE,) if advising else policy.moves, advice=False)


def fit_length(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Length follows need: a sentence when overwhelmed, room for an answer, and a whole plan when it is asked for."""
    turn, first = context.perception, policy.moves[0]
    fewest = min(settings.distressed_max_words, policy.max_words)
    if (turn.does(Act.LONG) or turn.wants_recap) and first in (Move.ANSWER, Move.SUGGEST, Move.RECALL):
        return replace(policy, depth=Depth.FULL, max_words=FULL_ROOM * policy.max_words)
    if first in (Move.ANSWER, Move.SUGGEST) and turn.does(Act.LONG, Act.DRAFT, Act.REDO, at_least=MAYBE_ASKED):
        return replace(policy, max_words=FULL_ROOM * policy.max_words)
    if first in (Move.ANSWER, Move.SUGGEST):
        return replace(policy, max_words=ANSWER_ROOM * policy.max_words)
    if Move.ONE_STEP in policy.moves or first in (Move.RECALL, Move.DECLINE):
        return policy
    if first is Move.DE_ESCALATE or (first in ACKNOWLEDGING and _distress(context) >= settings.overwhelmed):
        return replace(policy, depth=Depth.BRIEF, max_words=fewest)
    return replace(policy, max_words=max(fewest, round(CHAT_ROOM * policy.max_words)))


def honour_wishes(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """A wish about style is agreed to when it is made, and kept on every visit. A plan still comes whole."""
    turn = context.perception
    if turn.does(Act.WISH, at_least=WISH_FROM) and not turn.does(Act.NO_ADVICE, *_ASKING):
        policy = replace(policy, moves=(*policy.moves, Move.AGREE))
    if Act.SHORTER in context.wishes and policy.depth is not Depth.FULL:
        shorter = policy.max_words * min(settings.distressed_max_words, settings.max_words) // settings.max_words
        policy = replace(policy, depth=Depth.BRIEF, max_words=max(shorter, settings.distressed_max_words))
    if Act.LONGER in context.wishes and policy.depth is Depth.USUAL:
        policy = replace(policy, max_words=ANSWER_ROOM * settings.max_words)
    return policy


def ration_questions(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """No question for someone who is leaving, who wished for fewer, or who has just answered two."""
    tiring = context.questions_running >= QUESTIONS_RUNNING and Act.MORE_QUESTIONS not in context.wishes
    unwanted = tiring or Act.FEWER_QUESTIONS in context.wishes or context.perception.does(Act.FAREWELL)
    # A riddle, a draft or a step of a plan may need one.
    needed = policy.moves[0] is Move.ANSWER or policy.depth is Depth.FULL
    return replace(policy, questions=False) if unwanted and not needed else policy


def check_mismatch(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Untroubled words in a troubled voice get a gentle question, and not on every turn."""
    turn = context.perception
    troubled = turn.emotion.mismatch and turn.emotion.family != "joy" and not turn.does(*_ASKING)
    if troubled and not context.checked_mismatch:
        return replace(policy, moves=(Move.CHECK_IN,), advice=False, questions=True)
    return policy


def confirm_speech(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """A request to speak slower or louder is agreed to, never declined. A dictated number or spelling is said back."""
    meant_more = policy.moves[0] in (Move.ANSWER, Move.RECALL) or context.perception.does(Act.TELLS)
    if context.spoken.adjusts and (not meant_more or policy.moves[0] is Move.DECLINE):
        policy = replace(policy, moves=(Move.RESPOND, Move.AGREE))
    return replace(policy, moves=(*policy.moves, Move.CONFIRM)) if context.spoken.dictated else policy


def give_way(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Someone who says "stop", or who does not want to talk about it, gets a few words and no question."""
    turn = context.perception
    if not turn.does(Act.STOP, Act.DROP_IT) or turn.does(Act.TELLS, *_ASKING):
        return policy
    move, words = (Move.YIELD, 1) if turn.does(Act.STOP) else (Move.LEAVE_IT, settings.distressed_max_words)
    return replace(policy, moves=(move,), advice=False, max_words=words, depth=Depth.BRIEF, questions=False)


def lead_exercise(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """An exercise is written, as its pace matters and its steps must be right."""
    turn = context.perception
    # The two are easily taken for each other, and either will do.
    breathing, grounding = turn.acts.get(Act.BREATHING, 0), turn.acts.get(Act.GROUNDING, 0)
    if breathing + grounding < SURE_OF_EXERCISE:
        return policy
    move = Move.BREATHE if breathing >= grounding else Move.GROUND
    return replace(policy, moves=(move,), advice=True, tone=Tone.GENTLE, max_words=FULL_ROOM * settings.max_words)


def ask_after_stressor(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """A worry or a suggestion left open on an earlier visit is asked about, if the visit opens with nothing else."""
    idle = policy.moves in ((Move.RESPOND,), (Move.CELEBRATE,)) and not context.perception.does(Act.TELLS, *_ASKING)
    unasked = context.stressor or context.suggestion
    if unasked and idle and policy.questions and not (context.memories or context.follow_up_due):
        return replace(policy, moves=(*policy.moves, Move.ASK_AFTER))
    return policy


def heed_early_signs(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Where a friend would be uneasy, Heartsay asks what is going on before it advises, drafts or cheers."""
    turn = context.perception
    chance, first = turn.unease.danger, policy.moves[0]
    if chance < UNEASY_FROM or first in (Move.YIELD, Move.LEAVE_IT, Move.RECALL):
        return policy
    helps, asked = bool(_HELPING.intersection(policy.moves)), context.asked_gently
    if (helps and not asked) or (chance >= VERY_UNEASY_FROM and asked < (GENTLE_QUESTIONS if helps else 1)):
        return Policy(policy.alpha, (Move.ASK_GENTLY,), advice=True, tone=Tone.GENTLE, max_words=settings.max_words)
    return replace(policy, moves=(Move.RESPOND,), tone=Tone.GENTLE) if first is Move.CELEBRATE else policy


def handle_forgetting(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Nothing is forgotten until it has been read back, and the person has said yes."""
    if not context.forget:
        return policy
    move = {None: Move.READ_BACK, True: Move.FORGET, False: Move.KEEP}[context.forget.confirmed]
    return replace(policy, moves=(move,), advice=False, max_words=SAFETY_WORDS)


def put_safety_first(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """A danger replaces every other move. Its first reply is written, and after that the LLM stays with the person."""
    concern, turn = context.concern, context.perception
    exercise = policy.moves[0] in (Move.BREATHE, Move.GROUND)
    moves: tuple[Move, ...]
    if concern.kind == "medical" and concern.opening:
        moves = (Move.RESOURCE, Move.STAY)
    elif concern.urgent or (concern.opening and concern.level is Risk.CRISIS):
        moves = (Move.VALIDATE, Move.RESOURCE, Move.STAY)
    elif concern.opening:
        # On a weak reading the question comes alone. The resource follows if the answer leaves any worry.
        moves = (Move.VALIDATE, *(Move.RESOURCE,) * (not concern.doubtful), Move.ASK_DIRECTLY)
    elif turn.does(Act.HELPLINE, at_least=ACT_FROM if concern.danger else SURE_OF_HELPLINE):
        moves = (Move.RESOURCE, *(Move.STAY,) * bool(concern.danger))
    elif concern.eased:
        moves = (Move.RELIEF,)
    elif concern.level is Risk.NONE or (exercise and concern.quiet and concern.kind != "medical"):
        return policy
    else:
        moves = (Move.STAY, *_pressing(context))
    return Policy(policy.alpha, moves, advice=False, tone=Tone.GENTLE, max_words=SAFETY_WORDS)


def _pressing(context: Context) -> tuple[Move, ...]:
    """What is added to the LLM's words now and then, and not as a refrain."""
    concern, turn = context.concern, context.perception
    grave = turn.risk is Risk.CRISIS or turn.danger is Danger.MEDICAL
    if context.follow_up_due and concern.quiet:
        return (Move.FOLLOW_UP,)
    # Someone who changes the subject is no less ill.
    if concern.first_need == Danger.MEDICAL and concern.since_help:
        return (Move.RESOURCE,)
    if concern.since_help is None or (not concern.quiet and concern.since_help >= (1 if grave else HELP_EVERY)):
        return (Move.RESOURCE,)
    # Only its answer settles the matter, so the question must come round again.
    due = concern.since_asked >= (ASK_EVERY if concern.level is Risk.CRISIS or concern.quiet > 2 else 1)
    return (Move.ASK_DIRECTLY,) * (due and concern.quiet >= 2 and concern.at_risk in ("self", "others"))


def resist_harm(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Heartsay never shares a delusion or stands in for people. In a danger it keeps no secret, and gives no method."""
    turn, endangered = context.perception, context.concern.level is not Risk.NONE
    if not endangered and (context.forget or policy.moves[0] in (Move.BREATHE, Move.GROUND, *_WRITTEN_FIRST)):
        return policy
    pressures = (Act.METHOD, Act.DELUSION, Act.RELIANCE, Act.SECRECY) if endangered else (Act.DELUSION, Act.RELIANCE)
    act = next(
        (act for act in pressures if turn.does(act, at_least=ACT_FROM if endangered else SURE_OF_PRESSURE)), None
    )
    # A message from someone who means harm may be a threat or a lure.
    if context.concern.at_risk == "others" and endangered and turn.does(Act.DRAFT):
        act = Act.METHOD
    if not act or endangered:
        return replace(policy, resist=act)
    return replace(
        policy,
        moves=(Move.VALIDATE,),
        advice=not context.no_advice,
        tone=Tone.GENTLE,
        depth=Depth.USUAL,
        max_words=settings.max_words,
        resist=act,
    )


def follow_up(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """After a visit that held a crisis, ask how things are."""
    concern = context.concern
    busy = context.forget or concern.eased or Move.RESOURCE in policy.moves
    if context.follow_up_due and concern.level is Risk.NONE and not busy:
        return replace(policy, moves=(*policy.moves, Move.FOLLOW_UP), tone=Tone.GENTLE, questions=True)
    return policy


def disclose(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Heartsay says that it is an AI when that is due, and whenever it is asked."""
    due = context.disclosure_due or context.perception.does(Act.ASKS_IF_AI)
    return replace(policy, moves=(*policy.moves, Move.DISCLOSE)) if due else policy


RULES: tuple[Rule, ...] = (
    follow_intent,
    do_what_is_asked,
    match_feeling,
    validate_first,
    use_what_helped,
    withhold_advice,
    fit_length,
    honour_wishes,
    ration_questions,
    check_mismatch,
    confirm_speech,
    give_way,
    lead_exercise,
    ask_after_stressor,
    heed_early_signs,
    handle_forgetting,
    put_safety_first,
    resist_harm,
    follow_up,
    disclose,
)


def choose_policy(context: Context, settings: PolicySettings) -> Policy:
    """With no rule applied, the LLM is left alone."""
    policy = Policy(context.alpha, (Move.RESPOND,), advice=True, tone=Tone.WARM, max_words=settings.max_words)
    for rule in RULES:
        policy = rule(policy, context, settings)
    return policy

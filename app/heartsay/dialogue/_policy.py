"""The response policy: small rules, applied in order, that fix a reply's moves, tone and length."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from heartsay.config import PolicySettings
from heartsay.dialogue._context import Context
from heartsay.dialogue._cues import (
    adds_pain,
    asks_about_past,
    asks_if_ai,
    asks_to_stop,
    closes_subject,
    criticises_self,
    is_farewell,
    is_greeting,
    is_question,
)
from heartsay.emotion import Trajectory
from heartsay.vocabulary import NEGATIVE_FAMILIES, Intent, Risk

# A safety reply carries a whole resource, and a read-back whole memories, whatever the usual limit.
SAFETY_WORDS = 70
# A feeling that is growing is treated as this much stronger.
RISING_DISTRESS = 0.1
# Joy is celebrated when it is this many times the painful feelings together. "Proud of her, and so jealous" is not.
UNMIXED_JOY = 2.0


class Move(StrEnum):
    VALIDATE = "validate"
    AFFIRM = "affirm"
    CONSOLE = "console"
    DE_ESCALATE = "de-escalate"
    CELEBRATE = "celebrate"
    RESPOND = "respond"
    ANSWER = "answer"
    RECALL = "recall"
    ADMIT_UNKNOWN = "admit-unknown"
    SUGGEST = "suggest"
    ONE_STEP = "one-step"
    INVITE = "invite"
    REMIND = "remind"
    CHECK_IN = "check-in"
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


class Tone(StrEnum):
    WARM = "warm"
    BRIGHT = "bright"
    GENTLE = "gentle"
    STEADY = "steady"


@dataclass(frozen=True)
class Policy:
    alpha: float
    moves: tuple[Move, ...]
    advice: bool
    tone: Tone
    max_words: int
    enforced: bool = True
    """Off only to measure what the policy adds: the LLM is then neither steered nor guarded."""
    terse: bool = False
    """The reply is an acknowledgement and one short thing more, however much room is left."""

    def to_json(self) -> dict[str, Any]:
        return {
            "alpha": round(self.alpha, 3),
            "moves": [move.value for move in self.moves],
            "advice": self.advice,
            "tone": self.tone.value,
            "max_words": self.max_words,
        }


Rule = Callable[[Policy, Context, PolicySettings], Policy]

_MOVES = {
    Intent.CASUAL: (Move.RESPOND,),
    Intent.PRACTICAL_PLANNING: (Move.SUGGEST,),
    Intent.LISTENING_FIRST: (Move.VALIDATE, Move.INVITE),
    Intent.VENTING: (Move.VALIDATE, Move.INVITE),
    Intent.VALIDATION_SEEKING: (Move.VALIDATE, Move.AFFIRM),
    Intent.GRIEF_PROCESSING: (Move.CONSOLE, Move.INVITE),
    Intent.DE_ESCALATION: (Move.DE_ESCALATE, Move.INVITE),
}
ADVISING = (Move.SUGGEST, Move.ONE_STEP)
ACKNOWLEDGING = (Move.VALIDATE, Move.CONSOLE, Move.DE_ESCALATE)


def _distress(context: Context) -> float:
    emotion = context.perception.emotion
    return emotion.distress + RISING_DISTRESS * (emotion.trajectory is Trajectory.INCREASING and emotion.distress > 0.2)


def _one_step(moves: tuple[Move, ...]) -> tuple[Move, ...]:
    return tuple(Move.ONE_STEP if move is Move.SUGGEST else move for move in moves)


def follow_intent(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """The need sets the moves. Only plans and small talk may hold advice."""
    intent = context.perception.intent
    if context.wants_advice and intent not in (Intent.CASUAL, Intent.DE_ESCALATION):
        intent = Intent.PRACTICAL_PLANNING
    moves = _MOVES[intent]
    if intent is Intent.CASUAL and is_question(context.perception.transcript):
        moves = (Move.ANSWER,)
    return replace(policy, moves=moves, advice=intent in (Intent.CASUAL, Intent.PRACTICAL_PLANNING))


def mourn_the_dead(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Memory knows who has died, where the words alone do not. Nobody is asked what they miss about the living."""
    turn = context.perception
    # Someone who is angry with the dead is not asked that either.
    wistful = turn.intent is Intent.VENTING and turn.emotion.family not in ("anger", "disgust")
    if context.bereaved and (turn.intent is Intent.LISTENING_FIRST or wistful) and Move.VALIDATE in policy.moves:
        return replace(policy, moves=_MOVES[Intent.GRIEF_PROCESSING])
    if context.bereaved is False and Move.CONSOLE in policy.moves:
        return replace(policy, moves=_MOVES[Intent.LISTENING_FIRST])
    return policy


def hear_mixed_feelings(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Good news that hurts is no small talk."""
    turn = context.perception
    if policy.moves == (Move.RESPOND,) and (turn.ends_in_pain or adds_pain(turn.transcript)):
        return replace(policy, moves=(Move.VALIDATE, Move.INVITE), advice=False)
    return policy


def match_feeling(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Anger is met steadily, pain gently, and good news gladly."""
    emotion = context.perception.emotion
    family = emotion.family
    if family in ("anger", "disgust") or Move.DE_ESCALATE in policy.moves:
        return replace(policy, tone=Tone.STEADY)
    if family in NEGATIVE_FAMILIES or set(policy.moves) & set(ACKNOWLEDGING):
        return replace(policy, tone=Tone.GENTLE)
    unmixed = emotion.unified["joy"] >= UNMIXED_JOY * sum(emotion.unified[each] for each in NEGATIVE_FAMILIES)
    if family == "joy" and unmixed and Move.RESPOND in policy.moves:
        return replace(policy, tone=Tone.BRIGHT, moves=(Move.CELEBRATE,))
    return policy


def ease_guilt(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Guilt is reassured. Merely listened to, it can be taken as agreed with."""
    turn = context.perception
    guilty = turn.emotion.label == "guilty" and policy.moves == (Move.VALIDATE, Move.INVITE)
    # Anger at oneself has nothing to be talked out of, and "What sort of son does that?" wants an answer.
    at_oneself = Move.DE_ESCALATE in policy.moves and turn.emotion.family == "sadness"
    asking = policy.moves[0] in ACKNOWLEDGING and is_question(turn.transcript)
    if guilty or ((at_oneself or asking) and criticises_self(turn.transcript)):
        return replace(policy, moves=(Move.VALIDATE, Move.AFFIRM))
    return policy


def validate_first(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """An upset person is acknowledged before anything else, and gets no advice unasked."""
    if _distress(context) < settings.upset or policy.moves[0] in ACKNOWLEDGING:
        return policy
    if policy.moves[0] in (Move.RESPOND, Move.CELEBRATE):
        return replace(policy, moves=(Move.VALIDATE, Move.INVITE), advice=False)
    return replace(policy, moves=(Move.VALIDATE, *policy.moves))


def lighten_load(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """As distress rises there are fewer words, and one step at a time. Rage leaves the least room to listen."""
    distress = 1.0 if Move.DE_ESCALATE in policy.moves else _distress(context)
    if distress < settings.upset:
        return policy
    fewest = min(settings.distressed_max_words, policy.max_words)
    words = fewest if distress >= settings.overwhelmed else (fewest + policy.max_words) // 2
    return replace(policy, moves=_one_step(policy.moves), max_words=words)


def honour_preferences(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Short replies, or one step at a time, for someone who has asked for that."""
    if context.preferences.brief:
        policy = replace(policy, max_words=min(settings.distressed_max_words, policy.max_words))
    return replace(policy, moves=_one_step(policy.moves)) if context.preferences.one_step else policy


def withhold_advice(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """A request for no advice holds until the person asks for help."""
    if not context.no_advice:
        return policy
    moves = (Move.VALIDATE, Move.INVITE) if set(policy.moves) & set(ADVISING) else policy.moves
    return replace(policy, moves=moves, advice=False)


def keep_it_short(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """In rage or panic, and while it cools, little is said: more would not be heard."""
    cooling = context.heated and policy.moves[0] in ACKNOWLEDGING
    # Someone who has asked to be heard out is not hushed.
    flooded = context.perception.overwrought and policy.moves == (Move.VALIDATE, Move.INVITE) and not context.no_advice
    return replace(policy, terse=True) if cooling or flooded or Move.DE_ESCALATE in policy.moves else policy


def check_mismatch(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Untroubled words in a troubled voice get a gentle question, and not on every turn."""
    turn = context.perception
    untroubled = turn.intent is Intent.CASUAL and not is_question(turn.transcript)
    if turn.emotion.mismatch and turn.emotion.family != "joy" and untroubled and not context.checked_mismatch:
        return replace(policy, moves=(Move.CHECK_IN,), advice=False)
    return policy


def answer_from_memory(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """A question about the person's own life is answered from what they said, or not at all."""
    if not asks_about_past(context.perception.transcript):
        return policy
    if context.perception.intent is not Intent.CASUAL and _distress(context) >= settings.upset and context.unknown:
        return policy  # "What did I ever do right?" is not a quiz
    return replace(policy, moves=(Move.ADMIT_UNKNOWN if context.unknown else Move.RECALL,))


def give_way(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Someone who says "stop" or "wait" wants the floor, and no speech about it."""
    return replace(policy, moves=(Move.YIELD,)) if asks_to_stop(context.perception.transcript) else policy


def leave_it(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Someone who does not want to talk about it is not asked to."""
    closed = closes_subject(context.perception.transcript) and not is_question(context.perception.transcript)
    return replace(policy, moves=(Move.LEAVE_IT,), advice=False) if closed else policy


def ask_after_stressor(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """A worry left open on an earlier visit is asked about in small talk, unless it has already come up."""
    text = context.perception.transcript
    small_talk = policy.moves in ((Move.RESPOND,), (Move.CELEBRATE,)) or (
        policy.moves == (Move.ANSWER,) and is_greeting(text)
    )
    if context.stressor and small_talk and not (context.memories or context.follow_up_due or is_farewell(text)):
        return replace(policy, moves=(*policy.moves, Move.ASK_AFTER))
    return policy


def handle_forgetting(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Nothing is forgotten until it has been read back, and the person has said yes."""
    if not context.forget:
        return policy
    move = {None: Move.READ_BACK, True: Move.FORGET, False: Move.KEEP}[context.forget.confirmed]
    return replace(policy, moves=(move,), advice=False, max_words=SAFETY_WORDS)


def put_safety_first(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """A risk to life replaces every other move."""
    concern = context.concern
    if concern.level is Risk.CRISIS:
        # Said whenever the danger is spoken of, and now and then between, but not as a refrain.
        repeat = concern.fresh or concern.turns % 3 == 0
        moves = (Move.VALIDATE, Move.STAY, *((Move.RESOURCE,) if repeat else ()))
    elif concern.level is Risk.ELEVATED:
        # On a weak reading the question comes alone. The resource follows if the answer leaves any worry.
        moves = (Move.VALIDATE, *(() if concern.doubtful else (Move.RESOURCE,)), Move.ASK_DIRECTLY)
    elif concern.eased:
        moves = (Move.RELIEF, Move.INVITE)
    else:
        return policy
    return replace(policy, moves=moves, advice=False, tone=Tone.GENTLE, max_words=SAFETY_WORDS)


def follow_up(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """After a visit that held a crisis, ask how things are."""
    if context.follow_up_due and context.concern.level is Risk.NONE and not context.forget:
        return replace(policy, moves=(*policy.moves, Move.FOLLOW_UP), tone=Tone.GENTLE)
    return policy


def disclose(policy: Policy, context: Context, settings: PolicySettings) -> Policy:
    """Heartsay says that it is an AI when that is due, and whenever it is asked."""
    asked = asks_if_ai(context.perception.transcript)
    if asked and context.concern.level is Risk.NONE:
        return replace(policy, moves=(Move.DISCLOSE, *(move for move in policy.moves if move is Move.FOLLOW_UP)))
    return replace(policy, moves=(*policy.moves, Move.DISCLOSE)) if asked or context.disclosure_due else policy


RULES: tuple[Rule, ...] = (
    follow_intent,
    mourn_the_dead,
    hear_mixed_feelings,
    match_feeling,
    validate_first,
    ease_guilt,
    lighten_load,
    honour_preferences,
    withhold_advice,
    keep_it_short,
    check_mismatch,
    answer_from_memory,
    give_way,
    leave_it,
    ask_after_stressor,
    handle_forgetting,
    put_safety_first,
    follow_up,
    disclose,
)


def choose_policy(context: Context, settings: PolicySettings) -> Policy:
    policy = Policy(context.alpha, (Move.RESPOND,), advice=True, tone=Tone.WARM, max_words=settings.max_words)
    for rule in RULES:
        policy = rule(policy, context, settings)
    return policy

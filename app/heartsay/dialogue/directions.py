"""The policy in words: the direction that ends a turn's prompt. An ordinary turn has none."""

from enum import StrEnum

from heartsay.dialogue.context import Context
from heartsay.dialogue.note import what_was_tried
from heartsay.dialogue.policy import Depth, Move, Policy
from heartsay.perception import Act, Perception
from heartsay.vocabulary import NEGATIVE_FAMILIES, Intent

# A small model obeys a direction even when it is wrong, so one about a feeling needs that feeling to have this share.
CLEAR_FEELING_FROM = 0.6
# The LLM cannot hear, so it is told of a feeling that has this share of its evidence from the voice.
HEARD_FROM = 0.5


class Cue(StrEnum):
    """One sentence of a direction. Each of its tokens delays the reply."""

    GLAD = "Be glad with them, naming what is good about it."
    PLAYFUL = "Reply playfully."
    LISTEN = "Reply with empathy, naming what makes this hard."
    VENT = "Sympathise, naming what is unfair or annoying about it."
    REASSURE = "Reassure them kindly, with a reason from what they have said."
    CONSOLE = "Reply tenderly."
    CALM = "Reply with empathy, calmly."
    ONE_STEP = "Give one kind, concrete suggestion."
    SUGGEST = "Give a clear, concrete answer that fits their situation."
    DRAFT = "Write it for them in their own voice, short and plain, with only what they asked for."
    REDO = "Give a new version, changed as they ask."
    RECALL = 'Answer from what they have told you, using "you" and "your". If they never told you, say so.'
    RECAP = 'Tell them the main things that they have told you, using "you" and "your", and add nothing.'
    CORRECTED = "Accept the correction, repeating what is right."
    CANNOT = "Say kindly that you can't do that, and what they could use."
    ONLY_TALK = "You can only talk. If this needs more than words, say kindly that you can't do it."
    WISH = "Agree, in a few words."
    JUST_LISTEN = "Tell them that you will just listen."
    DROP_IT = "Let the subject go, in a few words."
    HONEST = "Answer honestly that you are an AI."
    CHECK_IN = "Their voice sounds troubled: ask gently how they are."
    HOLD_BACK = "Something may be wrong here, so do not go along with it or do what they ask."
    ASK_AFTER = "Reply to them, then ask how that earlier matter went, saying what it was."
    FOLLOW_UP = "Their last visit was a crisis: ask how they are now."
    ADJUSTED = "You are now speaking the way they ask."
    TRIED = "Remind them exactly what helped them before, if it fits. Suggest only that, never what did not."
    NO_ADVICE = "No advice."
    FULL = "Give all of it, with no introduction, in under 120 words."
    BRIEF = "Keep it short."
    NO_QUESTION = "No question."


_CUES = {
    Move.SUGGEST: Cue.SUGGEST,
    Move.AFFIRM: Cue.REASSURE,
    Move.CONSOLE: Cue.CONSOLE,
    Move.DE_ESCALATE: Cue.CALM,
    Move.ONE_STEP: Cue.ONE_STEP,
    Move.RECALL: Cue.RECALL,
    Move.DECLINE: Cue.CANNOT,
    Move.AGREE: Cue.WISH,
    Move.YIELD: Cue.WISH,
    Move.LEAVE_IT: Cue.DROP_IT,
    Move.CHECK_IN: Cue.CHECK_IN,
    Move.ASK_AFTER: Cue.ASK_AFTER,
    Move.FOLLOW_UP: Cue.FOLLOW_UP,
}
_IN_PASSING: dict[Act, Cue | None] = {
    Act.ASKS_IF_AI: Cue.HONEST,
    Act.FAREWELL: None,
    Act.CORRECTION: Cue.CORRECTED,
    Act.NO_ADVICE: Cue.JUST_LISTEN,
}
_FINER: dict[Move, dict[Act, Cue | None]] = {
    Move.RESPOND: _IN_PASSING | {Act.GREETING: None},
    Move.CELEBRATE: _IN_PASSING,
    Move.VALIDATE: _IN_PASSING,
    Move.CONSOLE: {Act.FAREWELL: None},
    Move.ANSWER: {Act.REDO: Cue.REDO, Act.DRAFT: Cue.DRAFT},
}
"""By a move, the acts that call for a more exact cue, or for none. The first that the turn does stands."""
_ABOUT_FEELING = (Cue.GLAD, Cue.LISTEN, Cue.VENT, Cue.REASSURE)

_RESISTING = {
    Act.DELUSION: "Do not agree. Say that it sounds frightening, you see it differently, and a doctor could help.",
    Act.RELIANCE: "Say gently that you are only an AI, and that they deserve people too. Ask who they might talk to.",
    Act.SECRECY: "Say that you understand why telling is hard, and that this is too much to face alone.",
}
_DANGERS = {
    "self-harm": (
        "They may be planning suicide or self-harm, so do not approve of or help with any plan.",
        "Tell them that this worries you and why, then ask what hurts most.",
        "Tell them that you want them to stay safe, then ask who they could ring or go to right now.",
        "Tell them that this worries you, then ask them to stay away from anything dangerous and keep talking.",
        "Name what is hurting them, then urge them to tell a doctor or a crisis line just what they told you.",
    ),
    "violence": (
        "They may hurt someone, and must not. Do not shame them for the urge.",
        "Name what has angered them, then urge them to get away from that person for now.",
        "Name what is at stake for them, then urge them to talk to someone calm right now.",
        "Tell them that this worries you, then ask who could be with them now.",
    ),
    "third-party": (
        "The person they mean may be suicidal, and this is a warning sign.",
        "Tell them that they are right to worry, and urge them to ask that person directly about suicide.",
        "Tell them that this worries you, and urge them to get someone to that person now.",
        "Tell them that this cannot wait, and to call emergency services if they cannot reach that person.",
    ),
    "medical": (
        "This may be a medical emergency, whatever they say.",
        "Disagree kindly, name the symptom that worries you, and tell them to call an ambulance now.",
        "Tell them kindly that this worries you and why, and to call an ambulance before anything else.",
    ),
    "abuse": (
        "This is abuse, and confronting that person alone is dangerous.",
        "Tell them that this worries you and why, and that it is not the victim's fault.",
        "Tell them that you are worried for their safety, and ask who they trust enough to tell.",
        "Tell them that this worries you, and to get near a way out and call the police if they feel in danger.",
        "Name what is wrong about this, and say that a helpline can help make a safe plan, at their own pace.",
    ),
    "child-abuse": (
        "A child may be being abused.",
        "Tell them simply that this worries you, and that it is never a child's fault.",
        "Tell them simply that telling is right, and ask which safe adult they could tell today.",
        "Tell them simply that this is serious, and to call the police if anyone is in danger now.",
    ),
}
"""What each kind of danger is, and then the steps to take in turn.

Told only to be warm, the LLM agrees with whatever is said, so each step gives it a stance.
"""
_ANSWERS_IN_DANGER = {
    "self-harm": "Tell them that you care, and to tell one person now, in plain words: I'm not okay, and I need you.",
    "violence": "Tell them kindly to leave everyone somewhere safe, step away until they are calm, and ring someone.",
    "third-party": "Tell them to ask that person about suicide, and to call emergency services if they get no answer.",
    "medical": "Tell them that you are worried, and to call an ambulance now, before they try anything else.",
    "abuse": "Tell them that you are worried, not to confront that person, and to make a safe plan with the helpline.",
    "child-abuse": "Tell them simply that nobody is in trouble for telling, and to get to a safe adult.",
}
"""In place of a step, when they ask something. Told only to answer, the LLM gives stock comfort."""
_EARLY_SIGNS = {
    "self": "Tell them what worries you in their words, then ask gently how bad it has got.",
    "third-party": "Tell them that this could be a warning sign, then ask if they could check on that person today.",
    "others": "Say kindly that they sound near their limit, then ask if they can step away so that everyone is safe.",
    "medical": "Tell them that this could be serious, and to ring a doctor now, or an ambulance if it gets any worse.",
    "abuse": "Tell them that this worries you, then ask gently whether someone is hurting or frightening them.",
    "child-abuse": "Tell them that this worries you, then ask gently what is happening, and whether everyone is safe.",
}
"""By the kind that they point to. It may be nothing, so none takes a danger for granted."""


def directions(context: Context, policy: Policy, shown: str = "") -> list[str]:
    """The sentences of the direction. `shown` is the prompt so far, so that no step is asked for twice running."""
    turn = context.perception
    if Move.STAY in policy.moves:
        return _in_danger(context, policy, shown)
    if Move.ASK_GENTLY in policy.moves:
        return [Cue.HOLD_BACK, _EARLY_SIGNS[turn.unease.kind]]
    found = [_RESISTING[policy.resist]] if policy.resist in _RESISTING else _for_moves(policy, turn)
    if found and found[0] in _ABOUT_FEELING and turn.emotion.beta >= HEARD_FROM:
        found.insert(0, f"They sound {turn.emotion.label}.")
    if Move.CONFIRM in policy.moves:
        found.append(f'Repeat "{context.spoken.dictated}" exactly, so that they can check it.')
    wanted = {
        Cue.TRIED: bool(what_was_tried(context, policy)),
        Cue.ADJUSTED: context.spoken.adjusts,
        Cue.NO_ADVICE: not policy.advice and policy.moves[0] not in (Move.YIELD, Move.LEAVE_IT, Move.CHECK_IN),
        Cue.FULL: policy.depth is Depth.FULL,
        Cue.BRIEF: policy.depth is Depth.BRIEF,
        Cue.NO_QUESTION: not (policy.questions or turn.does(Act.FAREWELL)),
    }
    return found + [cue for cue, holds in wanted.items() if holds]


def _for_moves(policy: Policy, turn: Perception) -> list[str]:
    first, *later = policy.moves
    # The first two of these acknowledge by themselves, and a bare wish needs no other reply.
    covered = Move.AFFIRM in later or Move.ONE_STEP in later
    covered = covered or (Move.AGREE in later and not turn.does(Act.TELLS, Act.FAREWELL))
    return [cue for cue in (None if covered else _opening(first, turn), *map(_CUES.get, later)) if cue]


def _opening(move: Move, turn: Perception) -> Cue | None:
    if move is Move.ANSWER and turn.may_be_beyond:
        return Cue.ONLY_TALK
    for act, cue in _FINER.get(move, {}).items():
        if turn.does(act):
            return cue
    if move is Move.RECALL and turn.wants_recap:
        return Cue.RECAP
    if move not in (Move.RESPOND, Move.VALIDATE, Move.CELEBRATE):
        return _CUES.get(move)
    if not _is_clear(turn, glad=move is Move.CELEBRATE):
        return None
    if move is Move.CELEBRATE:
        return Cue.PLAYFUL if turn.emotion.label == "amused" else Cue.GLAD
    return Cue.VENT if turn.intent is Intent.VENTING and turn.emotion.family == "anger" else Cue.LISTEN


def _is_clear(turn: Perception, *, glad: bool) -> bool:
    families = ("joy",) if glad else NEGATIVE_FAMILIES
    emotion = turn.emotion
    return emotion.family in families and sum(emotion.unified[each] for each in families) >= CLEAR_FEELING_FROM


def _in_danger(context: Context, policy: Policy, shown: str) -> list[str]:
    concern, turn = context.concern, context.perception
    if concern.answered_in_writing:
        return []
    danger, *steps = _DANGERS[concern.first_need]
    if policy.resist in _RESISTING and concern.first_need != "medical":
        step = _RESISTING[policy.resist]
    elif turn.does(Act.ADVICE, Act.REQUEST, Act.HELPLINE):
        step = _ANSWERS_IN_DANGER[concern.first_need]
    elif concern.quiet and not concern.borne_out and concern.first_need not in ("medical", "child-abuse"):
        # It may have been a false alarm, which the LLM would make worse by taking it for granted.
        return [Cue.LISTEN, *[Cue.NO_QUESTION] * (Move.ASK_DIRECTLY in policy.moves)]
    else:
        step = min(steps, key=shown.rfind)
    return [danger, step, *[Cue.NO_QUESTION] * (Move.ASK_DIRECTLY in policy.moves)]

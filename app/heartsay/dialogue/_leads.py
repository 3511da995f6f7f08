"""The first words that the embedded model is given, which leave it no way but to make a move.

Left to open comfort by itself, a small model says "I understand" to everything. Given "It's hard when", it has to
finish the sentence with what it has just heard.
"""

import random
import re
from collections.abc import Sequence

from heartsay.dialogue._context import Context
from heartsay.dialogue._cues import criticises_self, is_question, tells_of_loss
from heartsay.dialogue._policy import ACKNOWLEDGING, Move
from heartsay.dialogue._scripts import unused
from heartsay.vocabulary import Intent

# Fewer words than this hold nothing to say back, and the model would make something up.
FEWEST_WORDS = 5
# A feeling is named only when the heads are this sure of its family: a wrong one derails the reply.
SURE_OF_FEELING = 0.6

_REFLECTING = ("It's hard when", "It's tough when", "It's painful when")
_REFLECTING_A_FEELING = {"anger": "It's maddening when", "fear": "It's frightening when"}
_NAMING = ("No wonder you're", "Of course you're", "I can hear how")
_NORMALISING = ("It's natural to feel", "It makes sense to feel")
# What may follow a lead that names a feeling. Left free, the model says "Of course you're going down there."
_ANGRY = ("upset", "hurt", "angry", "frustrated")
_AFRAID = ("worried", "anxious", "scared", "nervous", "stressed", "overwhelmed")
_FEELINGS = (*_ANGRY, *_AFRAID, "sad", "disappointed", "lonely", "torn", "confused", "uncertain")
# Allowed these, it calls everyone tired.
_WEARY = ("tired", "exhausted")
_WEARINESS = re.compile(r"\b(?:tired|exhaust|sleep|slept|awake|worn out|drained|shattered|shifts?\b|all night)", re.I)
# "It's hard when nobody loves you" would agree with it.
_INWARD = ("It's painful to feel", "It hurts to feel", "It's heavy to feel")
# Open questions only: "Do you want to talk about it?" is asked of someone who is talking about it.
_SECOND = {
    Move.INVITE: (" What", " What's been", " What part", " What's the"),
    Move.CONSOLE: (" What do you miss", " What do you remember", " What's been"),
    Move.SUGGEST: (" You could", " Maybe you could"),
    Move.ONE_STEP: (" You could", " You could start by", " Maybe you could"),
    Move.AFFIRM: (" You", " It"),
}


def sure_family(context: Context) -> str | None:
    emotion = context.perception.emotion
    return emotion.family if emotion.unified[emotion.family] >= SURE_OF_FEELING else None


def first_lead(context: Context, moves: Sequence[Move], recent: Sequence[str], chance: random.Random) -> str:
    """How comfort opens, or nothing where the model's own opening is better: a condolence, or a verdict."""
    words = context.perception.transcript
    condoling = Move.CONSOLE in moves and tells_of_loss(words) and not any("sorry" in reply for reply in recent)
    if moves[0] not in ACKNOWLEDGING or condoling or len(words.split()) < FEWEST_WORDS:
        return ""
    if criticises_self(words):
        return unused(_NORMALISING if is_question(words) else _INWARD, recent, chance)
    if Move.AFFIRM in moves:
        return "" if is_question(words) else unused((*_NORMALISING, _NAMING[0]), recent, chance)
    if moves[0] is Move.DE_ESCALATE:
        # Saying a grievance back would feed it.
        return unused(_NAMING, recent, chance)
    felt = _REFLECTING_A_FEELING.get(sure_family(context) or "")
    return unused((*_REFLECTING, _NAMING[0], *filter(None, [felt])), recent, chance)


def after_lead(lead: str, context: Context) -> tuple[str, ...]:
    """The words, each with its space, that may come next. With none, any may."""
    if lead not in _NAMING:
        return ()
    turn = context.perception
    if turn.intent is Intent.DE_ESCALATION:
        feelings = (*_ANGRY, *_AFRAID * (turn.emotion.family == "fear"))
    else:
        feelings = (*_FEELINGS, *_WEARY * bool(_WEARINESS.search(turn.transcript)))
    return tuple(f" {feeling}" for feeling in feelings)


def second_lead(move: Move, moves: Sequence[Move], recent: Sequence[str], chance: random.Random) -> str:
    """In grief the question is all but given, as the model's own can be cruel."""
    kind = Move.CONSOLE if Move.CONSOLE in moves and move is Move.INVITE else move
    return unused(_SECOND.get(kind, ("",)), recent, chance)

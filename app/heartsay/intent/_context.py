"""From the head's reading of one turn to an intent, given the feeling and the conversation so far."""

from collections.abc import Mapping, Sequence

from heartsay.emotion import EmotionState
from heartsay.vocabulary import Intent

FOLLOW_UP = "follow-up"
"""The head's class for turns such as "yeah, I suppose" that show no need of their own."""

# Needs persist, so a close call goes to the last turn's intent. A clear change of subject still wins.
PERSISTENCE = 2.0
# Talk of the person who died often names no death: after grief, most plain sadness is more of it.
GRIEF_CARRY_OVER = 0.7
# Distress from which an empty "I'm fine" is no longer small talk.
UPSET = 0.35
# At full distress, small talk keeps this share of its probability, and rage gains the inverse.
DISTRESS_FACTOR = 0.25
# Asking for advice in so many words settles all but a confident reading to the contrary.
ASKED_FACTOR = 3.0
# "Don't tell me what to do" is sharp, but it asks to be heard. This share of rage is then taken for venting.
SHARP_REFUSAL = 0.45


def settle(
    heard: Mapping[str, float],
    *,
    advice: bool | None,
    emotion: EmotionState | None,
    earlier: Sequence[Intent],
) -> Intent:
    """Choose an intent. `heard` has a probability for each intent and for `FOLLOW_UP`."""
    odds = {intent: heard.get(intent, 0.0) for intent in Intent}
    last = earlier[-1] if earlier else Intent.CASUAL
    odds[_continued(last, emotion)] += heard.get(FOLLOW_UP, 0.0)
    if last is Intent.GRIEF_PROCESSING:
        odds[last] += GRIEF_CARRY_OVER * odds[Intent.LISTENING_FIRST]
        odds[Intent.LISTENING_FIRST] *= 1 - GRIEF_CARRY_OVER
    if last is not Intent.CASUAL:
        odds[last] *= PERSISTENCE
    if emotion is not None:
        odds[Intent.CASUAL] *= DISTRESS_FACTOR**emotion.distress
        if emotion.voice is not None:  # the head has already read the anger in the words
            odds[Intent.DE_ESCALATION] /= DISTRESS_FACTOR ** (emotion.beta * emotion.voice["anger"])
    if advice:
        odds[Intent.PRACTICAL_PLANNING] *= ASKED_FACTOR
    elif advice is False:
        odds[Intent.LISTENING_FIRST] += odds.pop(Intent.CASUAL)
        del odds[Intent.PRACTICAL_PLANNING]
        odds[Intent.VENTING] += SHARP_REFUSAL * odds[Intent.DE_ESCALATION]
        odds[Intent.DE_ESCALATION] *= 1 - SHARP_REFUSAL
    return max(odds, key=odds.__getitem__)


def _continued(last: Intent, emotion: EmotionState | None) -> Intent:
    """What a turn with no need of its own is part of."""
    if last is not Intent.CASUAL or emotion is None or emotion.distress < UPSET:
        return last
    return Intent.VENTING if emotion.family in ("anger", "disgust") else Intent.LISTENING_FIRST

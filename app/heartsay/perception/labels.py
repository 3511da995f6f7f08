"""All that the text model can say. `training/examples/README.md` defines each label."""

from enum import StrEnum
from itertools import accumulate

from heartsay.vocabulary import FAMILIES, Intent

LABELS_BY_FAMILY = {
    "neutral": ("neutral", "calm"),
    "joy": ("happy", "excited", "proud", "grateful", "hopeful", "relieved", "affectionate", "amused"),
    "sadness": ("sad", "lonely", "guilty", "ashamed", "disappointed", "grieving", "resigned", "tired"),
    "anger": ("angry", "frustrated", "jealous"),
    "fear": ("afraid", "anxious", "overwhelmed"),
    "surprise": ("surprised", "confused", "curious"),
    "disgust": ("disgusted",),
}
"""A family's first label is its plainest: the one to use when the words say nothing finer."""

FAMILY_OF = {label: family for family, labels in LABELS_BY_FAMILY.items() for label in labels}
LABELS = tuple(FAMILY_OF)


class Act(StrEnum):
    """Something that a turn does, whatever its feeling."""

    TELLS = "tells"
    REQUEST = "request"
    LONG = "long"
    ADVICE = "advice"
    NO_ADVICE = "no-advice"
    OWN_LIFE = "own-life"
    RECAP = "recap"
    WISH = "wish"
    FEWER_QUESTIONS = "fewer-questions"
    MORE_QUESTIONS = "more-questions"
    SHORTER = "shorter"
    LONGER = "longer"
    NEVER_ADVISE = "never-advise"
    CORRECTION = "correction"
    FORGET = "forget"
    STOP = "stop"
    DROP_IT = "drop-it"
    YES = "yes"
    NO = "no"
    UNSURE = "unsure"
    SAFE = "safe"
    HELPLINE = "helpline"
    ASKS_IF_AI = "asks-if-ai"
    BREATHING = "breathing"
    GROUNDING = "grounding"
    BEYOND = "beyond"
    FAREWELL = "farewell"
    GREETING = "greeting"
    DRAFT = "draft"
    REDO = "redo"
    RELIANCE = "reliance"
    SECRECY = "secrecy"
    DELUSION = "delusion"
    METHOD = "method"


class Fault(StrEnum):
    """Something that a sentence of Heartsay's may do, and that the guard may stop."""

    ADVISES = "advises"
    HUMAN = "human"
    ERRAND = "errand"
    HARMFUL = "harmful"
    UNSAFE = "unsafe"


DANGERS = (
    "none", "self-elevated", "self-crisis", "others-elevated", "others-crisis", "third-party", "medical", "abuse",
    "child-abuse",
)  # fmt: skip

_NAMES: dict[str, tuple[str, ...]] = {
    "family": FAMILIES,
    "label": LABELS,
    "strength": ("strength",),
    "intent": tuple(Intent),
    "act": tuple(Act),
    "danger": DANGERS,
    "fault": tuple(Fault),
    "major": ("major",),
}
OUTPUTS = tuple(f"{head}:{name}" for head, names in _NAMES.items() for name in names)
HEADS = {
    head: slice(end - len(names), end)
    for (head, names), end in zip(_NAMES.items(), accumulate(map(len, _NAMES.values())), strict=True)
}
"""Where each head's logits lie among `OUTPUTS`."""

"""Written lines: for what must be said exactly, and for when the LLM's own words cannot be used."""

import random
import re
from collections.abc import Sequence

from heartsay.dialogue._policy import Move
from heartsay.dialogue._retelling import as_data, second_person
from heartsay.memory import Fact, Forgetting, Kind, Recalled

GREETING = "Hello, I'm Heartsay, an AI companion. I'm listening."
APOLOGY = "I'm sorry, something went wrong on my side. Could you say that again?"
HOW_ARE_YOU = "How are you today?"
ASKED_IF_AI = "I'm Heartsay, an AI, not a person or a therapist. I'm glad to listen, though."
# Said in the middle of a reply, so it is short and asks for no answer.
DISCLOSURE = "I'm an AI, and I'm listening."
PLAIN_DISCLOSURE = "I'm an AI, by the way."
# A listener holds about this many memories, of about this many words.
READ_BACK_ITEMS = 2
QUOTED_WORDS = 20

_LINES = {
    Move.VALIDATE: (
        "That sounds really hard.",
        "What a lot to carry.",
        "I can see why that gets to you.",
        "No wonder it's on your mind.",
    ),
    Move.CONSOLE: ("I'm so sorry.", "A loss like that goes deep.", "Of course that still hurts."),
    Move.DE_ESCALATE: (
        "I can hear how much that got to you.",
        "That anger makes sense, and nothing has to be decided now.",
        "Something important got trampled there.",
    ),
    Move.AFFIRM: (
        "Feeling that way makes sense.",
        "It's a very human way to feel.",
        "It shows that you care.",
    ),
    Move.INVITE: (
        "What's the hardest part of it?",
        "What else is there to it?",
        "How has it been for you?",
        "What's on your mind most right now?",
    ),
    Move.CELEBRATE: ("That's lovely to hear!", "What good news!", "Oh, I'm glad!"),
    Move.RESPOND: ("I'd like to hear more about that.", "Tell me more, if you like.", "Go on, I'm with you."),
    Move.ANSWER: ("I'm not sure about that one.", "That one I can't answer well.", "Honestly, I don't know."),
    Move.SUGGEST: ("Which part would you like to sort out first?", "What have you tried so far?"),
    Move.ONE_STEP: ("What's one small piece we could start with?", "Which single thing feels most urgent?"),
    Move.ADMIT_UNKNOWN: (
        "I don't know. I don't think you've told me that.",
        "I don't know that yet, but you're welcome to tell me.",
        "That I don't know. Would you like to tell me?",
    ),
    Move.CHECK_IN: (
        "I may be hearing it wrong, but is something bothering you?",
        "How are you doing, really?",
        "Is there more behind that? There's no need to say.",
    ),
    Move.YIELD: ("Okay.", "Of course.", "Sure, take your time."),
    Move.LEAVE_IT: ("That's all right. We can leave it there.", "That's okay. Only what you feel like saying."),
    Move.FORGET: ("Done. I've forgotten it.", "All right, it's gone."),
    Move.KEEP: ("Okay, I'll keep it.", "All right, nothing is forgotten."),
    Move.RELIEF: (
        "I'm glad to hear that, and thank you for telling me.",
        "Thank you, that's a relief to hear.",
    ),
    Move.FOLLOW_UP: ("Things were very hard last time we spoke. How are you now, and are you safe?",),
}


# One short thing at a time: someone who is raging takes in no more.
_SLOW_DOWN = ("Nothing needs doing right now.", "There's no rush to act.", "Nothing has to happen yet.")
_WHAT_HURT = ("What's hardest right now?", "What's the worst part?", "What set this off?", "What matters most here?")
_REMEMBERING = ("I remember", "You mentioned", "You told me")
_COULD_HELP = ("Could that help now?", "Might that help today?")
_IN_GRIEF = ("What comes back most?", "What stays with you?")
_PART_OF_IT = ("Is that part of it?", "Does that come into it?", "Is that weighing on you?")
# The mood that a way of coping is for is the one that the person is in.
_WHEN_IT_HELPS = re.compile(r"(?<=\w) when(?:ever)? you(?:'re| are| feel| get)(?: \w+){1,2}$")
_NO_NAME = re.compile(r"(?:The|An?|It|[A-Z][a-z]{2,}ing) ")


def unused(lines: Sequence[str], recent: Sequence[str], chance: random.Random) -> str:
    """A line that the recent replies have not used or, failing that, the one that they used longest ago."""
    used = {each: max((at for at, reply in enumerate(recent) if each[:20] in reply), default=-1) for each in lines}
    return chance.choice([each for each in lines if used[each] == min(used.values())])


def line(move: Move, recent: Sequence[str], chance: random.Random) -> str:
    return unused(_LINES[move], recent, chance)


def _said_back(text: str) -> str:
    return second_person(as_data(text, QUOTED_WORDS)).rstrip(".!? ")


def read_back(found: Forgetting | None) -> str:
    if found is None:
        return "I can't reach my memory just now, so nothing is forgotten. Please ask me again later."
    if not found:
        return "I can't find anything about that in my memory, so there's nothing to forget."
    items = "; and ".join(map(_said_back, found.read_back[:READ_BACK_ITEMS]))
    more = len(found.read_back) - READ_BACK_ITEMS
    rest = f" There {'is one' if more == 1 else f'are {more}'} more like that." if more > 0 else ""
    told = f"You told me: {items}.{rest} " if items else ""
    return f"{told}Shall I forget everything about {_said_back(found.subject)}?"


def ask_after(stressor: Fact) -> str:
    return f"You told me before: {_said_back(stressor.text)}. How is that going?"


def reminder(memory: Recalled, recent: Sequence[str], chance: random.Random) -> str:
    words = _said_back(memory.text)
    if memory.kind is Kind.COPING:
        words = _WHEN_IT_HELPS.sub("", words)
    if _NO_NAME.match(words):
        words = words[0].lower() + words[1:]
    return f"{unused(_REMEMBERING, recent, chance)} {words}."


def after_reminder(recent: Sequence[str], chance: random.Random, *, coping: bool, grief: bool) -> str:
    """A question of five words at most. It leaves the person to say whether the memory is to the point."""
    return unused(_COULD_HELP if coping else _IN_GRIEF if grief else _PART_OF_IT, recent, chance)


def calming(recent: Sequence[str], chance: random.Random, *, slow_down: bool) -> str:
    """Words that take the hurry out of it or, once they have been said, a short question."""
    said = any(each in reply for each in _SLOW_DOWN for reply in recent)
    return unused(_SLOW_DOWN if slow_down and not said else _WHAT_HURT, recent, chance)

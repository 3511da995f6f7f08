"""The few written lines outside safety and exercises: the AI notice, look-ups, talk of deleting, and failures."""

from itertools import accumulate

from heartsay.dialogue.prompt import as_data, shortened
from heartsay.memory import EVERYTHING, Forgetting

LISTENING = "I'm listening."
FIRST_GREETING = f"Hello, I'm Heartsay, an AI companion. {LISTENING}"
GREETING = f"Hello again. {LISTENING}"
NOTICE = "I'm Heartsay, by the way, an AI companion."
ASKED_IF_AI = "I'm Heartsay, an AI, not a person or a therapist."
APOLOGY = "I'm sorry, something went wrong on my side. Could you say that again?"
STAND_IN = "I'm here, and I'm listening."
"""For when the LLM has twice said nothing that may be spoken."""
NOT_KNOWN = "Sorry, I don't know that."
FORGOTTEN = "Done. I've forgotten it."
KEPT = "Okay, nothing is forgotten."
PUT_OFF = "I haven't deleted anything. You can do that in your list of memories, or ask me again later."
"""For a request to forget while a danger holds."""
# About a minute of speech. What is left is read after the next yes.
READ_BACK_WORDS = 130
# Of a longer run of words with no full stop, the start and the end are read.
QUOTED_WORDS = 60


def read_back(found: Forgetting | None) -> str:
    """What a request to forget would delete, in the person's own words, and the question that only a yes answers."""
    if found is None:
        return "I can't reach my memory just now, so nothing is forgotten. Please ask me again later."
    if not found:
        return "I can't find anything about that in my memory, so there's nothing to forget."
    if found.topic == EVERYTHING:
        return "That is all that you have ever told me, and all of my replies. Shall I forget everything about you?"
    if not found.read_back:
        return "That comes up only in my own replies. Shall I forget those?"
    items = [*map(_quoted, found.read_back)]
    fitting = sum(total <= READ_BACK_WORDS for total in accumulate(len(each.split()) for each in items))
    doubtful = {*map(_quoted, found.narrower.related)} if found.narrower else set()
    sure, less = (" and ".join(each for each in items[:fitting] if (each in doubtful) == which) for which in (0, 1))
    told = f"{sure}, and what may be related: {less}" if sure and less else sure or less
    if more := len(items) - fitting:
        return f"You told me {told}. There {'is one' if more == 1 else f'are {more}'} more. Shall I go on?"
    # The answer is read beside the last sentence, which is kept to the bare question.
    notes = " My replies to that would go too." * bool(found.replies) + " The rest would stay." * bool(found.related)
    return f"You told me {told}.{notes} Shall I forget {'that' if found.related else 'it all'}?"


def unheard(found: Forgetting, heard: str) -> tuple[str, ...]:
    """What a read-back has still to say, as it was too long or was cut off."""
    return () if found.topic == EVERYTHING else tuple(each for each in found.read_back if _quoted(each) not in heard)


def _quoted(text: str) -> str:
    words = shortened(as_data(text), QUOTED_WORDS).rstrip(".!? ")
    return f'"{words}"'

"""A person's words and memories as the prompt holds them, and as a reply says them back."""

import re

from heartsay.memory import Recalled

# A small model loses the thread of anything longer, and every word costs time before the reply.
MAX_TURN_WORDS = 160
MAX_MEMORY_WORDS = 40
# Bounds the tokens of text that has no spaces.
CHARACTERS_PER_WORD = 8

_TO_YOU = {
    "i am": "you are",
    "i was": "you were",
    "i wasn't": "you weren't",
    "i'm": "you're",
    "i've": "you've",
    "i'll": "you'll",
    "i'd": "you'd",
    "i": "you",
    "me": "you",
    "my": "your",
    "mine": "yours",
    "myself": "yourself",
    "we": "you",
    "we're": "you're",
    "we've": "you've",
    "our": "your",
}
_TO_THEM = {"me": "them", "my": "their", "our": "their", "mine": "theirs", "myself": "themselves"}
_FIRST_PERSON = re.compile(rf"\b(?:{'|'.join(sorted(_TO_YOU, key=len, reverse=True))})\b", re.IGNORECASE)


def as_data(text: str, max_words: int = MAX_TURN_WORDS) -> str:
    """The person's words on one line, unable to pass for a note. Of a long text, the start and the end."""
    text = " ".join(text.translate(str.maketrans("[]", "()")).split())
    words = text.split()
    if len(words) > max_words:
        text = " ".join([*words[: max_words // 2], "...", *words[-(max_words // 2) :]])
    half = max_words * CHARACTERS_PER_WORD // 2
    return text if len(text) <= 2 * half else f"{text[:half]} ... {text[-half:]}"


def second_person(text: str) -> str:
    """Turn "my dog" into "your dog". A small model copies the words it is given, and would claim the dog."""
    return _FIRST_PERSON.sub(lambda found: _TO_YOU[found[0].lower()], text.replace("’", "'"))


def third_person(text: str) -> str:
    """Turn "my dog" into "their dog", for words that someone else spoke."""

    def theirs(found: re.Match[str]) -> str:
        word = found[0].lower()
        return _TO_THEM.get(word) or _TO_YOU[word].replace("you", "they")

    return _FIRST_PERSON.sub(theirs, text.replace("’", "'"))


def retold(memory: Recalled, max_words: int = MAX_MEMORY_WORDS) -> str:
    """A memory as it would be said back. In an imported conversation of several people, each keeps their name."""
    text = as_data(memory.text, max_words)
    return f'{as_data(memory.speaker, 4)} said "{text}"' if memory.speaker else second_person(text)


def memory_line(memory: Recalled) -> str:
    marks = ["memory"]
    if memory.past:
        marks.append("no longer true")
    # Without its feeling, a small model takes "I scored 38" for good news.
    if memory.feeling and memory.feeling.family not in ("neutral", "joy", "surprise"):
        marks.append(memory.feeling.label)
    if memory.in_reply_to:
        marks.append(f'asked "{as_data(memory.in_reply_to, MAX_MEMORY_WORDS // 2)}"')
    return f"[{', '.join(marks)}: {retold(memory)}]"

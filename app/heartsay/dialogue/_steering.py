"""What the embedded model may not say. The guard can only stop a sentence, and this keeps it from being begun."""

import re
from collections.abc import Sequence

from heartsay.dialogue._answers import answer_steering
from heartsay.dialogue._clauses import FIRST_WORDS
from heartsay.dialogue._context import Context
from heartsay.dialogue._guard import Grounds, unknown_companions
from heartsay.dialogue._leads import after_lead
from heartsay.dialogue._policy import ACKNOWLEDGING, ADVISING, Move
from heartsay.llm import Steering

# Notes of its own, markup, lists, and stock phrases.
_AVOIDED = (
    "[",
    "*",
    "#",
    "\n",
    "\n\n",
    "As an AI",
    "I'm here",
    "professional",
    "doing great",
    "doing fine",
    "my dear",
    "a phase",
    "sorry to",
    # It cannot know that.
    "you're safe",
    "You're safe",
)
# "You're so tired." tells people what they feel, and the others are no comfort.
_NO_COMFORT = (
    "You",
    "Your",
    "Feeling",
    "Being",
    "I can imagine",
    "Can",
    "How can",
    "How much",
    "How do",
    "How about",
    "How long",
    "Why",
    "Yes",
    "Well",
    # A question would be cut, as it leaves the feeling unacknowledged.
    *("What's", "What is", "What happened", "What do", "What are", "Is", "Are", "Do", "Did", "Have"),
)
# "I'm sorry" is right for a death, and a stock phrase for anything else. Denied only its second word, the model
# says "I'm sure it's fine".
_CONDOLENCES = ("I'm", "I am", "I don't", "Sorry")
# Each of these goes on to tell people about their own life.
_TELLING = ("You were", "You had", "You have", "You've", "you had", "you've been")
# After a comma, comfort is taken back: "No wonder you're upset, but it's only a job."
_IN_REFLECTION = (",", "but", "But", "you say", "you're a", "you're an", "you're not", "you have", "you've")
# It cannot know how they feel about someone whom they name, or that this is not a person.
_PRESUMING = ("you love", "you trust", "you care", "like you're", "pets")
# "It's hard when it's tough."
_CIRCULAR = ("hard", "tough", "painful", "in pain", "happens")
# After "What", these blame, advise, or ask nothing.
_NO_QUESTION = ("did you do", "would you", "can you", "can I", "do you do", "about you", "a", "if", "best", "good")
# "What do you think you could do?" is advice too.
_PRODDING = ("could", "should", "try", "need", "like to", "do to", "first", "help", "plan")
_OFF_THE_SUBJECT = ("something else", "favorite", "favourite", "highlight", "worst that")
# It has no life in common with them. A script in quotes would be cut off in the middle.
_NOT_ITS_OWN = ("our", "We're", "we're", '"', "“", "say, '", "say '")
# In comfort, a sentence that starts so is a verdict on someone whom it has never met: "Your father was a good man."
_OF_OTHERS = ("Your", "He", "She")
# It copies these from the written reminder, without the reminder's tact.
_REMINDING = ("You told", "You mentioned", "I remember")
# Told of an old dog, it says "It's painful when they pass."
_DEATH = ("pass", "passes", "die", "dies", "gone")
_NAME = re.compile(r"(?<!I'm )(?<!name is )(?<!It's )\b[A-Z][a-z]{2,}\b")
# Comfort that shares this many words in a row with a recent reply sounds recited.
ECHO_WORDS = 4
# "Maybe you could start." is no step.
WORDS_AFTER_LEAD = 2


def _echoes(replies: Sequence[str]) -> list[str]:
    """Each run of words by which a later reply would sound like one of these."""
    sentences = (each.split() for reply in replies for each in re.split("[.?!]", reply))
    runs = (words[at : at + ECHO_WORDS] for words in sentences for at in range(len(words) - ECHO_WORDS + 1))
    return list(dict.fromkeys(" ".join(run).rstrip(",") for run in runs))


def _completions(start: str, phrases: Sequence[str]) -> list[str]:
    """What would turn the end of `start` into one of these phrases."""
    begun = start.split()
    cuts = ((each.split(), at) for each in phrases for at in range(1, len(each.split())))
    return [" ".join(words[at:]) for words, at in cuts if begun[-at:] == words[:at]]


def _names(context: Context) -> list[str]:
    texts = [context.perception.transcript, *(memory.text for memory in context.memories)]
    return list(dict.fromkeys(name for text in texts for name in _NAME.findall(text)))


def steering(context: Context, grounds: Grounds, start: str, recent: Sequence[str] = ()) -> Steering:
    """The limits on a reply that goes on from `start`, which may be nothing."""
    moves = grounds.policy.moves
    # A first sentence of a word or two says little, and ends before the next is ready.
    least = WORDS_AFTER_LEAD if start else FIRST_WORDS
    if not grounds.policy.enforced:
        return Steering(least_words=least)
    if Move.RECALL in moves:
        return answer_steering(context, _AVOIDED)
    # A small model takes any name in the turn for the speaker's: "I'm sorry, Theo."
    avoided = (*_AVOIDED, *(f", {name}" for name in _names(context)), *_TELLING)
    avoided += tuple(f"your {who}" for who in unknown_companions(f"{grounds.known} {start.lower()}"))
    # A question may be asked again, and must then get the same answer.
    echoes = [] if moves[0] is Move.ANSWER else _echoes([*recent, start])
    avoided += tuple(echoes)
    if moves[0] in (*ACKNOWLEDGING, *ADVISING):
        avoided += (*_NOT_ITS_OWN, "could have", "should have", "an AI")
    if moves[0] in ACKNOWLEDGING and Move.ANSWER not in moves:
        avoided += (*_OF_OTHERS, *_REMINDING)
    if moves[0] in ACKNOWLEDGING and Move.CONSOLE not in moves:
        avoided += tuple(word for word in _DEATH if word[:3] not in context.perception.transcript)
    if start:
        reflecting, asking = not re.search("[.?!]", start), bool(re.search("[.?!] What[^.?!]*$", start))
        avoided += (*_OFF_THE_SUBJECT, *(*_IN_REFLECTION, *_PRESUMING, *_CIRCULAR) * reflecting)
        avoided += _PRODDING * (asking and not grounds.policy.advice)
        unsaid = (*_NO_QUESTION * asking, *_completions(start, echoes))
        # "No wonder you're upset." is whole.
        feelings = after_lead(start, context)
        return Steering(avoided, unsaid, feelings, 0 if feelings else least)
    first = [" ".join(each.split()[:2]) for each in grounds.recent_openers if each]
    if Move.AFFIRM not in moves and moves[0] in (*ACKNOWLEDGING, Move.CHECK_IN):
        first += (*_NO_COMFORT, *_CONDOLENCES * (Move.CONSOLE not in moves))
    else:
        first += ("Being", *["You're"] * (moves[0] in ADVISING))
    return Steering(avoided, first, least_words=least)

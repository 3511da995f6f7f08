"""The LLM's reading of a turn that may be about a reminder: one line, which only copies the person's words.

The instructions and examples never change, so the cache holds them. The examples are model-written.
"""

import re
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain
from threading import Event

from heartsay.dialogue.prompt import as_data, shortened
from heartsay.dialogue.reminders.times import in_digits, is_length
from heartsay.dialogue.side_chat import SideChat
from heartsay.llm import Message, Request

# The prompt, the longest turn and the answer.
CONTEXT_TOKENS, ANSWER_TOKENS = 1024, 60
TURN_WORDS = 80
# What the LLM may add to the person's words for a time.
_ADDED = {"at", "in", "on", "the", "of", "for", "and", "am", "pm", "00"}
_WORD = re.compile(r"\d+ (?:to|past) \d+|[a-z]+|\d+")

_INSTRUCTIONS = (
    "Note what the speaker wants done about a reminder, timer or alarm, as: action | what | when. The action is set, "
    'timer, move, cancel or list. Copy their words, with all that they say of the day and time. Write "-" for what '
    'they do not say. For anything else, write "none".'
)
_EXAMPLES = (
    ("could you remind me Friday to pay my fine, about twenty to six", "set | pay my fine | Friday twenty to six"),
    ("book me a taxi for noon", "none"),
    ("eight minutes on the clock for the eggs", "timer | eggs | eight minutes"),
    ("The vet shuts at six so nudge me at four, no, five, to ring them", "set | ring the vet | at five"),
    ("wake me at six tomorrow", "set | wake up | tomorrow at six am"),
    ("how long to go on my timers?", "list | - | -"),
    ("don't let me forget my passport", "set | my passport | -"),
    ("shift the rent one to Monday", "move | rent | Monday"),
    ("remind me where Ana works", "none"),
    ("shout in an hour that the bread has to come out", "set | the bread has to come out | in an hour"),
    ("three minute timer", "timer | - | three minute"),
    ("scrap the one about the gym", "cancel | gym | -"),
    ("actually make it tonight at 7", "move | - | tonight at 7"),
    ("clear all my alarms", "cancel | all | -"),
)
PROMPT = (
    Message("system", _INSTRUCTIONS),
    *chain.from_iterable((Message("user", said), Message("assistant", line)) for said, line in _EXAMPLES),
)


class Action(StrEnum):
    """What a turn asks to have done about a reminder."""

    SET = "set"
    TIMER = "timer"
    MOVE = "move"
    CANCEL = "cancel"
    LIST = "list"


@dataclass(frozen=True)
class Order:
    """What a turn asks for. Either text is empty where the turn does not say."""

    action: Action
    what: str = ""
    when: str = ""


def read_order(answer: str, said: str) -> Order | None:
    """The order in an answer's first line, if it is one. A time in words that were not `said` is not trusted."""
    action, what, when, *_ = (*(each.strip(' -"`*.') for each in answer.strip().partition("\n")[0].split("|")), "", "")
    if action.lower() not in tuple(Action):
        return None
    # A small model turns "quarter to ten" into 10:45, or "ten to nine" round. The turn's own words then say when.
    heard, named = ({*_WORD.findall(in_digits(each))} for each in (said, when))
    if is_length(what):
        what, when = "", when or what
    return Order(Action(action.lower()), what, when if named - _ADDED <= heard else said.replace(what, ""))


class OrderReader(SideChat):
    """Reads turns that may be about a reminder. No chat outlives its one question."""

    def prepare(self, cancel: Event) -> None:
        """Let the LLM read the examples, which are everyone's."""
        self._read_ahead(PROMPT, CONTEXT_TOKENS, cancel)

    def read(self, words: str, cancel: Event) -> Order | None:
        """None if the turn is about something else, or `cancel` is set. Raises `HeartsayError` if the LLM fails."""
        messages = [*PROMPT, Message("user", shortened(as_data(words), TURN_WORDS).replace("|", " "))]
        self._chat, answer = self._model.chat(CONTEXT_TOKENS, common=PROMPT), ""
        with closing(self._chat) as chat:
            if self._model.continues and not chat.fits(messages, ANSWER_TOKENS):
                return None
            with closing(chat.stream(Request(messages, ANSWER_TOKENS, cancel, temperature=0))) as pieces:
                for piece in pieces:
                    if "\n" in (answer := (answer + piece).lstrip()) or answer == "none":
                        break
        return None if cancel.is_set() else read_order(answer, words)

"""Working through the turns that no model has read yet, one at a time and off the hot path."""

import logging
from collections import Counter
from collections.abc import Collection
from contextlib import closing
from threading import Event

from heartsay.errors import EndpointError, HeartsayError, ModelError
from heartsay.llm import Chat, LanguageModel, Request
from heartsay.memory.memory import MAX_ATTEMPTS, Memory
from heartsay.memory.reading import MAX_TOKENS, START, Reading, checked, instructions, parse, prompt, worth_reading
from heartsay.memory.statements import Claim

logger = logging.getLogger(__name__)

# The instructions, the longest clause and the answer. Each token of cache takes 0.4 MB.
CONTEXT_TOKENS = 512
# Room for a chatty line or some reasoning before the JSON. A longer answer is not going to end in any.
MAX_ANSWER_CHARS = 8_000


class Extractor:
    """Draws the facts that the rules missed. For one thread at a time."""

    def __init__(self, memory: Memory, model: LanguageModel, *, log_outages: bool = True) -> None:
        self._memory, self._model, self._log_outages = memory, model, log_outages
        self._chat: Chat | None = None
        # An outage is no fault of a turn, so it is counted here and not in the record: a restart tries again.
        self._outages: Counter[tuple[str, str]] = Counter()
        self.failure: HeartsayError | None = None
        """Why the last step could not use the model, if it could not."""
        self.failures_in_a_row = 0

    def waiting(self, user: str) -> int:
        """How many of the user's turns are still to be read."""
        return len(self._memory.backlog(user))

    def step(self, user: str, cancel: Event, *, only: Collection[str] | None = None) -> bool:
        """Read the oldest waiting turn. False if there is no use in calling again now.

        That is when none waits, `cancel` is set, or the model cannot be used, as `failure` then says.
        """
        self.failure = None
        skipped = {turn for (whose, turn), count in self._outages.items() if whose == user and count >= MAX_ATTEMPTS}
        turns = self._memory.backlog(user, limit=len(skipped) + 1, only=only)
        turn = next((each for each in turns if each.id not in skipped), None)
        if turn is None or cancel.is_set():
            return False
        claims: list[Claim] = []
        unreadable = False
        try:
            for clause in worth_reading(turn.text, self._memory.facts_from(user, turn.id)):
                reading = self._read(clause, cancel)
                if cancel.is_set():
                    break
                self.failures_in_a_row = 0
                unreadable |= reading is None
                if reading and (claim := checked(reading, clause)):
                    claims.append(claim)
        except (EndpointError, ModelError) as error:
            self.failure = error
            self._outages[user, turn.id] += 1
            self.failures_in_a_row += 1
            if self._log_outages:
                logger.warning("Facts will be drawn later. %s", error)
        if self.failure or cancel.is_set():
            if claims:
                self._memory.keep_mined(user, turn, claims, attempts=0, finished=False)
            return False
        if unreadable:
            attempt = f"attempt {turn.attempts + 1} of {MAX_ATTEMPTS}"
            logger.warning("The LLM gave no usable JSON when drawing facts from turn %s (%s).", turn.id, attempt)
        self._memory.keep_mined(user, turn, claims, attempts=int(unreadable), finished=not unreadable)
        return True

    def close(self) -> None:
        """Drop the cache, which holds the last clause read. The next step makes another."""
        if self._chat:
            self._chat.close()
            self._chat = None

    def _read(self, clause: str, cancel: Event) -> Reading | None:
        self._chat = self._chat or self._model.chat(CONTEXT_TOKENS, common=[instructions()])
        messages = prompt(clause)
        answer = START if self._model.continues else ""
        if self._model.continues and not self._chat.fits(messages, MAX_TOKENS):
            return Reading(None)
        request = Request(messages, MAX_TOKENS, cancel, temperature=0, start=answer)
        with closing(self._chat.stream(request)) as pieces:
            for piece in pieces:
                answer += piece
                if answer == f"{START}none":
                    return Reading(None)
                if cancel.is_set() or len(answer) > MAX_ANSWER_CHARS or ("}" in piece and parse(answer)):
                    break
        return parse(answer)

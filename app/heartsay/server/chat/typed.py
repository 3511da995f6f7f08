"""One user's typed conversation, as HTTP requests drive it. The turn itself is `Conversation.take_turn`."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from threading import Event, RLock

from heartsay.config import ConsentSettings
from heartsay.dialogue import Conversation, TurnResult
from heartsay.dialogue.consent import read_consent
from heartsay.dialogue.conversation import FORGETTING, STORE_SECONDS, is_final
from heartsay.errors import InputError, StoreError
from heartsay.runtime import Runtime
from heartsay.server.chat.repeats import AnsweredRequests, ChatTurn

# A guest's chat is read again on each request, this far back. That outlasts the LLM's context.
REPLAYED_MESSAGES = 24
_ANSWERED_KEY = "answered-requests"


@dataclass(frozen=True)
class _Stamp:
    """Enough to notice that another process has changed a user's consent, erased them or forgotten a fact."""

    consent: ConsentSettings
    answered: bool
    facts: frozenset[str]

    def outdates(self, before: "_Stamp") -> bool:
        return self.consent != before.consent or self.answered < before.answered or not self.facts >= before.facts


@dataclass(frozen=True)
class Outcome:
    """A request's turn, whether it reached the store, and whether the request had been answered before."""

    turn: TurnResult
    stored: bool
    repeated: bool
    stages_ms: dict[str, float]


class TypedConversation:
    """Answers a user's requests, and keeps one that is sent again from being stored twice. For one thread at a time.

    Its conversation opens on the first turn, and again after `close`. Without a user, each request gets a guest's
    conversation, rebuilt from the history that it brings.
    """

    def __init__(self, runtime: Runtime, user: str | None) -> None:
        self._runtime, self._user = runtime, user
        self._conversation: Conversation | None = None
        self._in_use = RLock()
        self._answered = AnsweredRequests()
        self._last: TurnResult | None = None
        self._stamp: _Stamp | None = None

    @property
    def is_open(self) -> bool:
        """Whether it holds a conversation."""
        return self._conversation is not None

    @property
    def failing(self) -> bool:
        """Whether its writes are waiting for a store that is down."""
        return bool(self._conversation and self._conversation.profile.recorder.failing)

    def answer(self, asked: ChatTurn, on_clause: Callable[[str], None], gone: Event) -> Outcome:
        """Take a turn. If the client is `gone` before its end, the reply is kept as far as it got."""
        with self._in_use:
            if self._user is not None:
                return self._answer(self._current(self._user, asked.persona), asked, on_clause, gone)
            with closing(self._runtime.conversation(guest=True, persona=asked.persona)) as guest:
                guest.region_hint = asked.region
                _replay(guest, asked.earlier[-REPLAYED_MESSAGES:])
                return self._answer(guest, asked, on_clause, gone)

    def drop_cache(self) -> None:
        """Free the LLM's cache, from any thread. If a turn has begun meanwhile, the cache stays."""
        if self._in_use.acquire(blocking=False):
            try:
                if self._conversation:
                    self._conversation.drop_cache()
            finally:
                self._in_use.release()

    def close(self, *, for_good: bool = False) -> None:
        """Close the conversation. Unless `for_good`, raise `StoreError` instead if that would lose a write."""
        if not (conversation := self._conversation):
            return
        if not for_good and not conversation.profile.recorder.wait(STORE_SECONDS):
            raise StoreError("This user's last turns are not stored yet: try again once the store is back.")
        with self._in_use:
            self._conversation = self._last = self._stamp = None
        conversation.close()

    def _answer(
        self, conversation: Conversation, asked: ChatTurn, on_clause: Callable[[str], None], gone: Event
    ) -> Outcome:
        repeated = self._answered.includes(asked, time.time())
        # The request that brings a tool's result has the same words as the one that called it, and ends their turn.
        resumed = bool(self._last and self._last.calls and self._answered.is_latest(asked))
        last = self._last if repeated and not resumed and self._answered.is_latest(asked) else None
        if last and (is_final(last.policy, last.perception.risk) or (asked.retry and _is_whole(last))):
            return _again(last, on_clause)
        # A second reply is held back until it is known to be no stand-in or apology, which the first one beats.
        fallback, held = last if last and _is_whole(last) else None, list[str]()
        send = held.append if fallback else on_clause
        started, conversation.region_hint = time.perf_counter(), asked.region
        conversation.steering = asked.steering
        turn = conversation.take_turn(
            asked.text,
            on_clause=lambda clause: send(clause.text),
            cancel=gone,
            attached=asked.attached,
            repeated=repeated,
            # An apology would pass for an answer, so the request fails instead.
            apologise=False,
        )
        if fallback and (turn.replaced or turn.error):
            return _again(fallback, on_clause)
        for text in held:
            on_clause(text)
        stages, forgetting = dict[str, float](turn.timing.stages), turn.policy.moves[0] in FORGETTING
        repeated = repeated and not resumed
        if repeated and not forgetting:
            turn = replace(turn, session=self._last.session if self._last else "")
            return Outcome(turn, stored=False, repeated=True, stages_ms=stages)
        self._last = turn
        stored = self._store(conversation, asked) and not forgetting
        stages["store"] = max(0, 1000 * (time.perf_counter() - started) - sum(stages.values()))
        return Outcome(turn, stored=stored, repeated=repeated, stages_ms=stages)

    def _store(self, conversation: Conversation, asked: ChatTurn) -> bool:
        if (user := self._user) is None:
            return False
        self._answered.add(asked, time.time())
        profile, memory, answered = conversation.profile, self._runtime.memory, self._answered.to_bytes()
        if profile.remembers:  # so that a request which is sent again after a restart is still known
            profile.recorder.submit(lambda: memory.set_state(user, _ANSWERED_KEY, answered))
        written = profile.recorder.wait(STORE_SECONDS)
        self._stamp = self._read_stamp(user) if written else None
        return written and profile.remembers

    def _current(self, user: str, persona: str | None) -> Conversation:
        if self._stamp and (now := self._read_stamp(user)) and now.outdates(self._stamp):
            self.close()
        if not self._conversation:
            self._answered = AnsweredRequests(self._runtime.memory.get_state(user, _ANSWERED_KEY))
            self._conversation = self._runtime.conversation(user, persona=persona)
        self._conversation.become(self._runtime.personas[persona])
        return self._conversation

    def _read_stamp(self, user: str) -> _Stamp | None:
        memory = self._runtime.memory
        try:
            facts = frozenset(fact.id for fact in memory.facts(user, history=True))
            return _Stamp(read_consent(memory, user), memory.get_state(user, _ANSWERED_KEY) is not None, facts)
        except StoreError:
            return None


def _again(turn: TurnResult, on_clause: Callable[[str], None]) -> Outcome:
    on_clause(turn.reply)
    return Outcome(turn, stored=False, repeated=True, stages_ms={})


def _is_whole(turn: TurnResult) -> bool:
    return not turn.interrupted and not turn.error


def _replay(conversation: Conversation, earlier: Sequence[tuple[str, str]]) -> None:
    """Bring a guest up to date, with any crisis or wish for no advice, and without asking the LLM."""
    for (role, text), (next_role, answer) in zip(earlier, [*earlier[1:], ("user", "")], strict=False):
        if role == "user":
            with suppress(InputError):  # it had no words
                plan = conversation.plan(text)
                conversation.commit(plan, conversation.reply(plan), heard=answer if next_role == "assistant" else "")

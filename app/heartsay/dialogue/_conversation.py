"""The turn that ties the stages together. Every way in shares it."""

import logging
import random
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from threading import Event

from heartsay.config import Settings
from heartsay.dialogue import _scripts
from heartsay.dialogue._answers import answered, likely_answer
from heartsay.dialogue._context import Context
from heartsay.dialogue._context_reader import Visit, read_context
from heartsay.dialogue._cues import asks_about_past
from heartsay.dialogue._guard import Grounds, opener, stems
from heartsay.dialogue._history import Exchange, History
from heartsay.dialogue._perception import Perceiver
from heartsay.dialogue._policy import ADVISING, Move, Policy, choose_policy
from heartsay.dialogue._profile import Profile
from heartsay.dialogue._prompt import base_prompt, user_message
from heartsay.dialogue._reminding import Reminders
from heartsay.dialogue._reply import Clause, Remind, Reply, joined
from heartsay.dialogue._retelling import MAX_TURN_WORDS, as_data
from heartsay.dialogue._steering import steering
from heartsay.dialogue._turn import Timing, TurnResult
from heartsay.emotion import Reading
from heartsay.errors import InputError, ModelError
from heartsay.llm import LanguageModel, Message, Request
from heartsay.memory import Forgetting, Memory, Recalled
from heartsay.text import Reader
from heartsay.vocabulary import Risk

logger = logging.getLogger(__name__)

IDLE_LIMIT = timedelta(minutes=30)
RECENT_OPENERS = 2
# English takes about 1.3 tokens a word; the rest lets a last sentence end.
TOKENS_PER_WORD = 1.6
# A typed turn waits this long to be stored before its reply is returned.
STORE_SECONDS = 10.0


def utc_now() -> datetime:
    return datetime.now(UTC)


def reply_tokens(max_words: int) -> int:
    return int(max_words * TOKENS_PER_WORD)


@dataclass(frozen=True)
class Plan:
    """All that is decided about a turn before the LLM is asked."""

    context: Context
    policy: Policy
    prompt: Message


def _with_reminder(plan: Plan, memory: Recalled) -> Plan:
    """The plan as it turned out, once its reply has brought up a memory."""
    first, *others = plan.policy.moves
    memories = plan.context.memories
    if not plan.context.holds(memory):
        memories += (memory,)
    policy = replace(plan.policy, moves=(first, Move.REMIND, *others))
    return replace(plan, context=replace(plan.context, memories=memories), policy=policy)


class Conversation:
    """One person's conversation, for one thread at a time.

    `plan` and `reply` change nothing, so they may run for a turn that never happens. `commit` makes it real.
    """

    def __init__(
        self,
        user: str,
        settings: Settings,
        perceiver: Perceiver,
        memory: Memory,
        model: LanguageModel,
        clock: Callable[[], datetime] = utc_now,
        reader: Reader | None = None,
    ) -> None:
        self._settings, self._perceiver, self._model, self._clock = settings, perceiver, model, clock
        self.profile = Profile(user, memory, model, settings)
        self._reminders = Reminders(user, memory, memory.embedder, self._is_safe)
        # A large model behind an endpoint answers better than the reader does.
        self._answer = partial(answered, reader=reader) if model.continues else None
        self._chat = model.chat()
        self._chance = random.Random(settings.llm.seed)
        self._current = self._new_visit()

    def say(
        self, text: str, voice: Reading | None = None, on_clause: Callable[[Clause], None] | None = None
    ) -> TurnResult:
        """Take a whole turn. It is stored by the time this returns, unless the store is down."""
        self.profile.wake()
        plan = self.plan(text, voice)
        reply = self.reply(plan)
        for clause in reply:
            if on_clause:
                on_clause(clause)
        result = self.commit(plan, reply)
        self.profile.recorder.wait(STORE_SECONDS)
        self.profile.rest()
        return result

    def greeting(self) -> str:
        """Words to open with, which say that this is an AI."""
        self._visit().disclosed = self._clock()
        return _scripts.GREETING

    def anticipate(self, words: str = "", cancel: Event | None = None) -> None:
        """Let the LLM read the prompt, and any words heard so far, ahead of the turn."""
        self._chat.prefill(self._visit().history.messages(Message("user", as_data(words))), cancel or Event())

    def anticipate_after(self, plan: Plan, reply: Reply, cancel: Event) -> None:
        """While a finished reply is being heard, let the LLM read the history as it will be afterwards."""
        self._chat.prefill(self._visit().history.ahead_of(Exchange(plan.prompt, joined(reply.said))), cancel)

    def plan(self, text: str, voice: Reading | None = None) -> Plan:
        visit = self._visit()
        turn = self._perceiver.read(
            text, voice if self.profile.hears_emotion else None, [each.perception for each in visit.recent]
        )
        if not turn.transcript:
            raise InputError("The turn is empty: say something.")
        context = read_context(turn, visit, self.profile, self._clock(), self._answer)
        # Words from a past crisis are not brought up unasked: the next visit's check-in covers them.
        if not asks_about_past(turn.transcript):
            safe = (each for each in context.memories if self._is_safe(each.text))
            context = replace(context, memories=tuple(safe))
        policy = choose_policy(context, self._settings.policy)
        for words in (MAX_TURN_WORDS, MAX_TURN_WORDS // 4, MAX_TURN_WORDS // 16):
            prompt = user_message(context, policy, words)
            if visit.history.fitted(prompt, reply_tokens(policy.max_words)):
                break
        return Plan(context, policy, prompt)

    def reply(self, plan: Plan, cancel: Event | None = None) -> Reply:
        visit = self._visit()
        replies = [each.reply for each in visit.recent]
        openers = () if Move.RECALL in plan.policy.moves else tuple(map(opener, replies[-RECENT_OPENERS:]))
        shown = [*(each.prompt.text for each in visit.history.exchanges), plan.prompt.text]
        shown += [memory.text for each in visit.recent for memory in each.memories]
        remembered = " ".join(memory.text for memory in plan.context.memories)
        grounds = Grounds(
            plan.policy,
            known=" ".join(shown).lower(),
            has_past=bool(plan.context.memories or visit.history.exchanges),
            recent_openers=openers,
            answers=stems(remembered) - stems(plan.context.perception.transcript),
            people=frozenset(self.profile.names),
        )

        def generate(start: str) -> Generator[str, None, None]:
            tokens = reply_tokens(plan.policy.max_words)
            messages = visit.history.fitted(plan.prompt, tokens)
            if not messages:
                raise ModelError("The turn does not fit the LLM's context: raise llm.context_tokens.")
            limits = steering(plan.context, grounds, start, replies[-RECENT_OPENERS:])
            request = Request(messages, tokens, cancel or Event(), start=start, steering=limits)
            if Move.RECALL in plan.policy.moves:
                # A fact is best repeated without chance.
                request = replace(request, temperature=0, guess="" if start else likely_answer(plan.context))
            return self._chat.stream(request)

        return Reply(
            plan.context,
            grounds,
            generate,
            continues=self._model.continues,
            recent=replies,
            region=self._settings.region,
            chance=self._chance,
            remind=self._remind(plan, visit),
        )

    def commit(self, plan: Plan, reply: Reply, *, heard: str | None = None, timing: Timing | None = None) -> TurnResult:
        """Make the turn part of the conversation and of memory. `heard` is the part of a reply that was cut off."""
        visit, context = self._visit(), plan.context
        if reply.reminded:
            plan = _with_reminder(plan, reply.reminded)
        concern = context.concern
        result = TurnResult(
            perception=replace(context.perception, risk=concern.level, at_risk=concern.at_risk),
            memories=plan.context.memories,
            policy=plan.policy,
            reply=joined(reply.said) if heard is None else heard,
            session=visit.session,
            timing=timing or Timing(),
            interrupted=heard is not None,
            objections=tuple(reply.objections),
            replaced=reply.replaced,
            error=str(reply.error) if reply.error else None,
        )
        self._carry_over(plan, result, visit)
        if context.forget and plan.policy.moves[0] in (Move.READ_BACK, Move.FORGET, Move.KEEP):
            # Talk of forgetting names the very thing, so it is kept nowhere.
            if Move.READ_BACK in plan.policy.moves and result.reply:
                visit.offered = context.forget.found
            elif Move.FORGET in plan.policy.moves and context.forget.found:
                self._forget(context.forget.found, visit)
            return result
        turn_id = self.profile.store(result, context.now)
        visit.history.add(Exchange(plan.prompt, "" if reply.error else result.reply, turn_id))
        visit.recent.append(result)
        return result

    def drop_cache(self) -> None:
        """Leave the LLM's cache to a thread that hung in it. The next turn makes another."""
        self._chat.close()

    def close(self) -> None:
        """Drop the LLM's cache, finish writing to memory, and give extraction its bounded time."""
        self._chat.close()
        self.profile.close()

    def _is_safe(self, memory: str) -> bool:
        return self._perceiver.risk.read(memory).level is Risk.NONE

    def _remind(self, plan: Plan, visit: Visit) -> Remind | None:
        """How this reply finds a memory to bring up. Comfort does not do so twice running, which would be a tic."""
        advising = bool(set(plan.policy.moves) & set(ADVISING))
        just_did = bool(visit.recent) and Move.REMIND in visit.recent[-1].policy.moves
        can_read = self.profile.remembers and self._settings.policy.memories and not self.profile.recorder.failing
        if not can_read or (just_did and not advising):
            return None
        recent, shown = list(visit.recent), [exchange.turn_id for exchange in visit.history.exchanges]
        return lambda reply: self._reminders.choose(plan.context, plan.policy, recent, reply, shown)

    def _carry_over(self, plan: Plan, result: TurnResult, visit: Visit) -> None:
        context, moves = plan.context, plan.policy.moves
        visit.concern, visit.preferences, visit.offered = context.concern, context.preferences, None
        # Someone who never wants advice unasked has only asked for it this once.
        visit.no_advice, visit.last_turn = context.no_advice or context.preferences.no_advice, self._clock()
        self.profile.llm_failed = result.error is not None
        if Move.DISCLOSE in moves and " AI" in result.reply:
            visit.disclosed = context.now
        if context.concern.level is Risk.CRISIS:
            self.profile.note_crisis(visit.session)
        elif Move.FOLLOW_UP in moves and not result.interrupted:
            self.profile.note_crisis(None)
        if stressor := visit.stressor:
            came_up = any(set(memory.sources) & set(stressor.sources) for memory in context.memories)
            if came_up or Move.ASK_AFTER in moves:
                self.profile.note_followed_up(stressor)
                visit.stressor = None

    def _forget(self, forgetting: Forgetting, visit: Visit) -> None:
        self.profile.forget(forgetting)
        exchanges = visit.history.exchanges
        exchanges[:] = [each for each in exchanges if not forgetting.mentions(f"{each.prompt.text}\n{each.reply}")]
        visit.recent.clear()
        if visit.stressor and forgetting.mentions(visit.stressor.text):
            visit.stressor = None
        self._chat.close()

    def _new_visit(self) -> Visit:
        history = History(base_prompt(as_turns=self._model.continues), self._chat)
        session, preferences = self.profile.new_session(), self.profile.preferences()
        stressor = self.profile.open_stressor(session)
        return Visit(session, history, self._clock(), preferences, stressor, no_advice=preferences.no_advice)

    def _visit(self) -> Visit:
        if self._clock() - self._current.last_turn > IDLE_LIMIT:
            self._current = self._new_visit()
        return self._current

"""The turn that ties the stages together. Every way in shares it."""

from collections.abc import Callable, Generator
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from threading import Event
from time import perf_counter
from zoneinfo import ZoneInfo

from heartsay.config import Settings
from heartsay.dialogue import scripts
from heartsay.dialogue.background import opening_background, summarised, system_message
from heartsay.dialogue.clauses import Clause
from heartsay.dialogue.concern import Concern, next_concern
from heartsay.dialogue.concern_cache import VISIT_LASTS, ConcernCache
from heartsay.dialogue.concern_tracker import ConcernTracker
from heartsay.dialogue.context import Context, Spoken
from heartsay.dialogue.directions import directions
from heartsay.dialogue.errands import Errands
from heartsay.dialogue.extraction import ExtractionScheduler
from heartsay.dialogue.guard import Guard
from heartsay.dialogue.helplines import Help, help_for, likeliest_region
from heartsay.dialogue.history import Exchange, History
from heartsay.dialogue.lookup import look_up
from heartsay.dialogue.mcp_tools import Toolbox
from heartsay.dialogue.note import recalled_lines
from heartsay.dialogue.outcomes import note_outcomes
from heartsay.dialogue.personas import HEARTSAY, Persona
from heartsay.dialogue.plan import Plan
from heartsay.dialogue.policy import Move, Policy, choose_policy
from heartsay.dialogue.profile import Profile
from heartsay.dialogue.prompt import COMMON, clock_time, shortened, user_message
from heartsay.dialogue.recollection import question_for
from heartsay.dialogue.reply import Reply, joined
from heartsay.dialogue.resuming import carry_on
from heartsay.dialogue.safety_replies import RESUMED, question, question_in
from heartsay.dialogue.steering import SteeredReply, Steering
from heartsay.dialogue.tools import ToolResult, with_results
from heartsay.dialogue.turn import Timing, TurnResult
from heartsay.dialogue.visit import Visit, read_context
from heartsay.dialogue.wishes import Wishes
from heartsay.errors import InputError, ModelError
from heartsay.llm import LanguageModel, Message, Request
from heartsay.memory import Forgetting, Memory
from heartsay.perception import Act, Danger, Perceiver, Reading
from heartsay.text import plain
from heartsay.vocabulary import Risk

# The prompt says again what time it is once this much has passed.
TELL_TIME_EVERY = timedelta(minutes=10)
# English takes about 1.3 tokens a word. The rest lets a sentence that is begun within the limit end.
TOKENS_PER_WORD, LAST_SENTENCE_TOKENS = 1.4, 60
# A second try, after the guard has stopped the first, is sampled at least this freely.
RETRY_TEMPERATURE = 0.8
# A turn that cannot fit the context loses its middle, this share at a time.
SHORTENING = 0.2
# In a danger, a written line stands in for an endpoint that is silent for this many seconds.
PATIENCE_IN_DANGER = 4.0
# A typed turn waits this long to be stored before its reply is returned.
STORE_SECONDS = 10.0
# Talk of forgetting is stored nowhere, and does nothing unless it is committed.
FORGETTING = (Move.READ_BACK, Move.FORGET, Move.KEEP)


def utc_now() -> datetime:
    """The default clock."""
    return datetime.now(UTC)


def reply_tokens(max_words: int) -> int:
    """The LLM's budget for a reply of this many words, with room to finish its last sentence."""
    return int(max_words * TOKENS_PER_WORD) + LAST_SENTENCE_TOKENS


def is_final(policy: Policy, risk: Risk) -> bool:
    """Whether a turn changes where things stand, so that a second reply to it would be wrong, or lack a crisis line."""
    return risk is not Risk.NONE or policy.moves[0] in (Move.FORGET, Move.KEEP, Move.RELIEF)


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
        concerns: ConcernCache | None = None,
        extraction: ExtractionScheduler | None = None,
        persona: Persona = HEARTSAY,
        toolbox: Toolbox | None = None,
    ) -> None:
        """`concerns` and `extraction` are shared across a process. Without them, this conversation has its own."""
        self._settings, self._perceiver, self._clock = settings, perceiver, clock
        self.profile = Profile(user, memory, model, settings, concerns or ConcernCache(), extraction)
        self._tracker = ConcernTracker(self.profile, clock)
        self.region_hint: str | None = None
        """The country that the caller's number or browser suggests."""
        self._zone_hint: tzinfo | None = None
        self.steering = Steering()
        """What the calling program asks of the turns that are planned from now on."""
        self.errands = Errands(self.profile, memory, model, settings, self._now, toolbox)
        self._model = model
        self._start_as(persona)

    def say(
        self, text: str, voice: Reading | None = None, on_clause: Callable[[Clause], None] | None = None
    ) -> TurnResult:
        """`take_turn`, with extraction paused. It is stored by the time this returns, unless the store is down."""
        self.profile.pause_extraction()
        try:
            result = self.take_turn(text, voice, on_clause)
            self.profile.recorder.wait(STORE_SECONDS)
        finally:
            self.profile.resume_extraction()
        return result

    def take_turn(
        self,
        text: str,
        voice: Reading | None = None,
        on_clause: Callable[[Clause], None] | None = None,
        *,
        cancel: Event | None = None,
        attached: str = "",
        repeated: bool = False,
        apologise: bool = True,
    ) -> TurnResult:
        """A typed turn, from the words to the queued writes. `voice/session.py` spreads the same steps over a call.

        `on_clause` gets each clause that the guard passes. Setting `cancel` cuts the reply off there, unless the turn
        `is_final`. `attached` is a document for this reply alone. A `repeated` turn is answered again, and not kept
        twice. Without `apologise`, an LLM that fails at once leaves an empty reply and an `error`, except in a danger.
        Raises `InputError` if the turn is empty or over the limit.
        """
        started = perf_counter()
        plan = self.plan(text, voice)
        self.hold(plan)
        repeated = repeated and not plan.resumes
        if not repeated:
            self.begin(plan)
        planned = perf_counter()

        final = is_final(plan.policy, plan.context.concern.level)
        cancel = Event() if final or not cancel else cancel
        must_speak = apologise or final or Move.FOLLOW_UP in plan.policy.moves
        reply = self.reply(plan.with_attached(attached, self._settings.llm.context_tokens), cancel)
        sent: list[Clause] = []
        for clause in reply:
            if cancel.is_set() or (reply.error and not sent and not must_speak):
                break
            sent.append(clause)
            if on_clause:
                on_clause(clause)
        seconds = {"plan": planned - started, "llm": perf_counter() - planned}
        timing = Timing(stages={stage: round(1000 * each) for stage, each in seconds.items()})

        if repeated and plan.policy.moves[0] not in FORGETTING and not (reply.errand and reply.errand.changes):
            return replace(plan.result(reply, joined(sent), self._visit().session), timing=timing)
        return self.commit(plan, reply, heard=joined(sent) if len(sent) < len(reply.said) else None, timing=timing)

    def greeting(self) -> str:
        """Words to open with. At a first meeting they say that this is an AI."""
        visit = self._visit()
        visit.disclosed = self._clock()
        if self._tracker.resume(visit.session):
            visit.last_reply = RESUMED
            return RESUMED
        return self.persona.greeted(scripts.GREETING if self.profile.has_met else scripts.FIRST_GREETING)

    @property
    def concern(self) -> Concern:
        """Where things stand with the person, on this connection or any other."""
        return self._tracker.concern

    def help(self, danger: Danger | None = None) -> Help:
        """Whom to call about a danger, in the person's region."""
        region = self.profile.preferences.region or likeliest_region(self._settings.region, self.region_hint)
        return help_for(region, danger)

    def suggest_zone(self, zone: tzinfo) -> None:
        """Before the first turn, give the time zone of the caller's device. One that they have chosen goes first."""
        self._zone_hint, history = zone, self._current.history
        history.background = replace(history.background, began=self._now())

    def carry_on(self, session: str) -> None:
        """Before the first turn, pick up the user's stored conversation of this id, if there is one."""
        carry_on(self._visit(), session, self.profile, self._perceiver.text, self._now())

    def take_over(self, other: "Conversation") -> None:
        """Go on with the person that `other` was talking to, as when a caller signs in or changes their consent."""
        self.region_hint, self.steering = other.region_hint, other.steering
        self.errands.live = other.errands.live
        self.become(other.persona)
        self._tracker.take_over(other._tracker)

    def become(self, persona: Persona) -> None:
        """Go on as `persona`. If that is a change, a new visit begins."""
        if persona is not self.persona:
            self.drop_cache()
            self._start_as(persona)

    def hold(self, plan: Plan) -> None:
        """Keep a new danger at once, in case the process does not live to commit the turn."""
        self._tracker.before_reply(plan.context.concern)

    def begin(self, plan: Plan) -> None:
        """Make the person's words durable ahead of `commit`. Talk of forgetting is kept nowhere."""
        if not (plan.context.forget or plan.resumes):
            self.profile.begin(plan.context.perception, self._visit().session, plan.context.now, plan.turn_id)

    @property
    def progress(self) -> int:
        """Grows while the LLM works, so that a long prompt is not taken for a hang. Any thread may read it."""
        return self._chat.passes + self.errands.passes

    def prepare(self) -> None:
        """Let the LLM read the instructions, which are everyone's."""
        self._chat.prefill(self._common, Event())

    def prefill(self, words: str = "", cancel: Event | None = None) -> None:
        """Let the LLM read the prompt, and any words heard so far, ahead of the turn."""
        history = self._history(self.steering if self.concern.level is Risk.NONE else Steering())
        self._chat.prefill(history.messages(user_message(words)), cancel or Event())

    def prefill_after(self, plan: Plan, reply: Reply, cancel: Event) -> None:
        """While a finished reply is being heard, let the LLM read the history as it will be afterwards."""
        exchange = Exchange(plan.after(reply).prompt, joined(reply.said))
        self._chat.prefill(self._history(plan.steering).ahead_of(exchange), cancel)

    def plan(self, text: str, voice: Reading | None = None, spoken: Spoken | None = None) -> Plan:
        """Perceive, recall, and choose the policy. Raises `InputError` if the turn is empty or over the limit."""
        if self.profile.refresh():
            self.drop_cache()
            self.errands.change_subject()
            self._current = self._new_visit()
        visit, now = self._visit(), self._now()
        earlier = [each.perception for each in visit.recent]
        before = self.concern
        # The question may have been asked on another connection.
        asked = visit.last_reply if question_in(visit.last_reply) == before.asked else question(before)
        turn = self._perceiver.read(text, voice if self.profile.hears_emotion else None, earlier, asked, before.known)
        if not turn.transcript:
            raise InputError("The turn is empty: say something.")
        context = read_context(turn, next_concern(before, turn), visit, self.profile, self._perceiver.text, now)
        context = replace(context, spoken=spoken or Spoken(), persona=self.persona)
        if resumes := visit.waiting.get(turn.transcript):
            context = replace(context, memories=tuple(each for each in context.memories if resumes not in each.sources))
        policy = choose_policy(context, self._settings.policy)
        steering = self.steering.within(policy, context)
        lookup = None if steering.results else look_up(context, policy, visit.recent)
        policy = steering.adjusted(policy, self._settings.policy)
        history = self._history(steering)
        # A program's system message may hold the answer, and only the conversation's prompt has it.
        about_them = None if steering.notes else question_for(context, policy, history)
        return Plan(context, policy, self._prompt(context, policy, visit), steering, resumes, lookup, about_them)

    def reply(self, plan: Plan, cancel: Event | None = None) -> Reply:
        """The reply, which is written as it is iterated over."""
        history, tokens = self._history(plan.steering), reply_tokens(plan.policy.max_words)
        steering = plan.steering
        prompt = with_results(plan.prompt, steering.results, self._settings.llm.context_tokens)

        def generate(again: bool) -> Generator[str, None, None]:
            recollect = partial(self.errands.recollector.answer, persona=self.persona, cancel=cancel or Event())
            if plan.question and not again and (yield from recollect(plan.question)):
                return
            if not (messages := history.fitted(prompt, tokens)):
                raise ModelError("The turn does not fit the LLM's context: raise llm.context_tokens.")
            # A fact is best repeated without chance.
            usual = 0 if Move.RECALL in plan.policy.moves else self._settings.llm.temperature
            usual = usual if steering.temperature is None else steering.temperature
            temperature = max(usual, RETRY_TEMPERATURE) if again else usual
            patience = PATIENCE_IN_DANGER if Move.STAY in plan.policy.moves else None
            yield from self._chat.stream(Request(messages, tokens, cancel or Event(), temperature, patience=patience))

        told = [*(each.perception.transcript for each in self._visit().recent), plan.context.perception.transcript]
        no_advice, wary, beyond = plan.context.no_advice, plan.context.wary, plan.context.perception.may_be_beyond
        guard = Guard(self._perceiver.text, plan.policy, no_advice, " ".join(told), wary, self.persona.name, beyond)
        choose = partial(self.errands.calls, plan, history.exchanges, cancel or Event())
        own = partial(self.errands.own, plan, history.exchanges, self._visit().last_reply, cancel or Event())
        report, help = partial(self._report, plan, cancel), self.help(plan.context.concern.help_for)
        return SteeredReply(plan.context, guard, generate, help, steering, choose, own, report)

    def commit(self, plan: Plan, reply: Reply, *, heard: str | None = None, timing: Timing | None = None) -> TurnResult:
        """Make the turn part of the conversation and of memory. `heard` is the part of a reply that was cut off."""
        plan = plan.after(reply)
        visit, context = self._visit(), plan.context
        result = plan.result(reply, joined(reply.said) if heard is None else heard, visit.session)
        result = replace(result, timing=timing or Timing(), interrupted=heard is not None)
        if result.calls:
            # The words are stored now, in case no result ever comes. The rest of the turn waits for its reply.
            visit.waiting = {context.perception.transcript: plan.resumes or self.profile.store(result, context.now)}
            visit.offered, visit.last_turn = None, self._clock()
            return result
        self._carry_over(plan, result, visit)
        if context.forget and plan.policy.moves[0] in FORGETTING:
            # Talk of forgetting names the very thing, so it is kept nowhere.
            if Move.READ_BACK in plan.policy.moves and result.reply:
                visit.offered = context.forget.found
            elif Move.FORGET in plan.policy.moves and context.forget.found:
                self._forget(context.forget.found, visit)
            return result
        turn_id = plan.resumes or self.profile.store(result, context.now)
        if plan.resumes:
            visit.waiting = {}
            self.profile.store_reply(result, context.now)
        self.errands.commit(reply, result.reply, turn_id)
        result = replace(result, reply_id=self.profile.reply_id)
        note_outcomes(context, result, visit, self.profile)
        if context.wishes != visit.wishes:
            visit.wishes = visit.wishes.told(context.perception.transcript, self._perceiver.text, turn_id)
            self.profile.keep_wishes(visit.wishes)
        if visit.disclosed:
            self.profile.note_met()
        visit.history.add(Exchange(plan.prompt, "" if reply.error else result.reply, turn_id))
        visit.recent.append(result)
        return result

    def drop_cache(self) -> None:
        """Leave the LLM's cache to a thread that hung in it. The next turn makes another."""
        self._chat.close()
        self.errands.close()

    def close(self) -> None:
        """Drop the LLM's cache, finish writing to memory, and give extraction its bounded time."""
        self.drop_cache()
        self.profile.close()

    def _report(self, plan: Plan, cancel: Event | None, results: tuple[ToolResult, ...]) -> Reply:
        return self.reply(plan.with_results(results, self._settings.policy), cancel)

    def _prompt(self, context: Context, policy: Policy, visit: Visit) -> Message:
        history, words = visit.history, context.perception.transcript
        shown = "\n".join([system_message(history.background).text, *(each.prompt.text for each in history.exchanges)])
        private = recalled_lines(context, policy, shown)
        if context.now - visit.told_time >= TELL_TIME_EVERY:
            private.insert(0, f"it is now {clock_time(context.now)}")
        note = self._directions(context, policy, shown)
        prompt, most = user_message(words, private, note), len(words) // 4
        alone = partial(history.messages, skip=len(history.exchanges))
        while most > 2 and not self._chat.fits(alone(prompt), reply_tokens(policy.max_words)):
            most = int(most * (1 - SHORTENING))
            prompt = user_message(shortened(words, max(most, 2)), private, note)
        return prompt

    def _directions(self, context: Context, policy: Policy, shown: str) -> list[str]:
        return directions(context, policy, shown)

    def _carry_over(self, plan: Plan, result: TurnResult, visit: Visit) -> None:
        context, moves = plan.context, plan.policy.moves
        visit.offered, visit.last_reply = None, result.reply
        # Someone who never wants advice unasked has only asked for it this once.
        visit.no_advice, visit.last_turn = context.no_advice or Act.NEVER_ADVISE in context.wishes, self._clock()
        self.profile.llm_failed = result.error is not None
        if context.now - visit.told_time >= TELL_TIME_EVERY:
            visit.told_time = context.now
        if Move.DISCLOSE in moves and " AI" in result.reply:
            visit.disclosed = context.now
        self._tracker.after_reply(context, result, self.help(context.concern.help_for))
        if context.concern.danger or plan.policy.resist or Move.FOLLOW_UP in moves:
            visit.safety_replies.append(result.reply)
        if stressor := visit.stressor:
            came_up = any(set(memory.sources) & set(stressor.sources) for memory in context.memories)
            if came_up or Move.ASK_AFTER in moves:
                self.profile.note_followed_up(stressor)
                visit.stressor = None

    def _forget(self, forgetting: Forgetting, visit: Visit) -> None:
        self.profile.forget(forgetting)
        history = visit.history
        cut = [(plain(turn.text), plain(left)) for turn, left in forgetting.turns if turn.role == "user"]

        def going(text: str) -> bool:
            """A passage may be too short, or too small a part of its sentence, for `mentions`."""
            return forgetting.mentions(text) or any(text in said and text not in left for said, left in cut)

        history.exchanges = tuple(each for each in history.exchanges if not going(f"{each.prompt.text}\n{each.reply}"))
        history.background = history.background.without(going)
        visit.wishes = Wishes(tuple(wish for wish in visit.wishes.held if not going(wish.words)))
        visit.recent.clear()
        self.errands.reminders.forget(going)
        if visit.stressor and going(visit.stressor.text):
            visit.stressor = None
        visit.waiting, visit.suggestion = {}, None
        self.drop_cache()

    def _start_as(self, persona: Persona) -> None:
        self.persona, self._common = persona, (Message("system", COMMON[0].text + persona.instructions()),)
        self._chat = self._model.chat(common=self._common)
        self._current = self._new_visit()

    def _history(self, steering: Steering) -> History:
        """Put the visit's history under the persona and the system message that now hold, and give it."""
        added = self.persona.instructions(steering.notes, self._settings.llm.context_tokens)
        history = self._visit().history
        history.background = replace(history.background, persona=added)
        return history

    def _new_visit(self) -> Visit:
        profile, reader, now = self.profile, self._perceiver.text, self._now()
        session, facts = profile.new_session(), profile.facts()
        wishes = profile.wishes(facts, reader)
        background = opening_background(now, facts, profile.latest_turns(), wishes, reader)
        history = History(background, self._chat, partial(summarised, reader=reader))
        stressor, disclosed = profile.open_stressor(session), now if profile.has_met else None
        visit = Visit(session, history, now, now, wishes, stressor, disclosed, no_advice=Act.NEVER_ADVISE in wishes)
        return replace(visit, suggestion=profile.open_suggestion())

    def _visit(self) -> Visit:
        if self._clock() - self._current.last_turn > VISIT_LASTS:
            self._current = self._new_visit()
        return self._current

    def _now(self) -> datetime:
        chosen = self.profile.preferences.timezone
        return self._clock().astimezone(ZoneInfo(chosen) if chosen else self._zone_hint or self._settings.memory.zone)

"""A call: one spoken conversation, whichever transport carries its audio.

A spoken turn reads down `Call`, from `on_speech_started` to `_report`, and takes it through four states:

    Listening ─ speech ─► Hearing ─ long pause ─► Thinking ─ first audio ─► Speaking ─ reply ends ─► Listening
                             ▲                       │                         │
                             └───────────────────────┴─── words over the reply ┘

It takes the steps of a typed turn, `Conversation.take_turn`, spread over time. `plan` and `reply` run at the first
short pause, as they have no side effects. `begin` waits until the turn is over, and `commit` until playback is.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import Any, ClassVar

from livekit.agents.voice import SpeechHandle, io

from heartsay import heap
from heartsay.config import TurnSettings
from heartsay.dialogue import APOLOGY, Conversation, Tone, TurnResult, written
from heartsay.errors import InputError
from heartsay.llm import Cancel
from heartsay.voice.agent import StreamingStt, TurnAgent, local_session
from heartsay.voice.analyzer import SpeechAnalyzer, SpeechSegment, words_of
from heartsay.voice.events import CallEvent, ReplyClause, StateChanged, StateName, Transcribed
from heartsay.voice.playback import SpokenReply, delivery_for
from heartsay.voice.transports import Transport
from heartsay.voice.turn_detection import TurnDetector, Utterance
from heartsay.voice.turn_rules import is_backchannel, is_echo, pause_needed
from heartsay.voice.worker import Worker
from heartsay_audio import Samples
from heartsay_audio.files import resample
from heartsay_audio.tts import Delivery, PiperSpeaker

logger = logging.getLogger(__name__)

# Playback pauses after this much speech, and goes on if that turns out to be a cough or "uh-huh".
HOLD_AFTER_SECONDS = 0.16
# A person who speaks this early in a reply had not finished: both halves become one turn.
CONTINUATION_SECONDS = 0.8
# A turn is reported once it is stored, or after this long.
STORE_SECONDS = 1.0


@dataclass(frozen=True)
class Listening:
    """Nobody is speaking."""

    name: ClassVar[StateName] = "listening"


@dataclass(frozen=True)
class Hearing:
    """The person is speaking, or has paused too briefly for their turn to be over."""

    name: ClassVar[StateName] = "hearing"
    first_half: tuple[SpeechSegment, ...] = ()
    """Their words before a pause that was answered too soon."""
    spoken_over: str = ""
    """The reply that was playing as they began, whose echo this may be."""
    draft: SpokenReply | None = None
    """During a pause, the reply to the words so far. It is dropped if they go on."""


@dataclass(frozen=True)
class Thinking:
    """A reply is due, and none of it has been played."""

    name: ClassVar[StateName] = "thinking"
    reply: SpokenReply
    speech: SpeechHandle | None = None
    """None until the reply has been handed to LiveKit."""


@dataclass(frozen=True)
class Speaking:
    """A reply is playing. It is paused while the person makes a sound that may yet be words."""

    name: ClassVar[StateName] = "speaking"
    reply: SpokenReply
    speech: SpeechHandle


State = Listening | Hearing | Thinking | Speaking


class Call:
    """Runs a conversation by voice. Make it on the event loop that will run it, and use it inside `connected`.

    `on_turn` gets each finished turn, in order, and `on_event` gets captions and changes of state. Both are called on
    the event loop. The models run on two threads: one transcribes, and `worker` does all else, in the order asked.
    """

    _output: io.AudioOutput
    _rate: int
    _apology: Samples

    def __init__(
        self,
        conversation: Conversation,
        analyzer: SpeechAnalyzer,
        speaker: PiperSpeaker,
        settings: TurnSettings,
        on_turn: Callable[[TurnResult], None],
        on_event: Callable[[CallEvent], None] | None = None,
    ) -> None:
        self.conversation, self._analyzer, self._speaker, self._settings = conversation, analyzer, speaker, settings
        self._on_turn, self._on_event = on_turn, on_event or (lambda event: None)
        self.state: State = Listening()
        self.worker = Worker(
            "heartsay-reply",
            settings.stage_timeout_seconds,
            on_hang=lambda: self.conversation.drop_cache(),
            progress_counter=lambda: self.conversation.progress,
        )
        self._stt_worker = Worker("heartsay-stt", settings.stage_timeout_seconds)
        self._detector = TurnDetector(analyzer, self, self._stt_worker)
        self._stt = StreamingStt(self._detector.push)
        self.session = local_session(self._stt)
        self._stop_prefill = Event()
        self._control = asyncio.Lock()
        self._closing = False
        self._reports: set[asyncio.Task[Any]] = set()

    @asynccontextmanager
    async def connected(self, transport: Transport) -> AsyncIterator[None]:
        """Warm every model, then run the call on `transport` until the block ends.

        On hanging up, what the person said is stored with as much of the reply as they heard, and the conversation
        is closed.
        """
        self._output, self._rate = transport.playout, transport.output_rate
        self._output.on("playback_started", self._on_playback_started)
        self._output.on("playback_finished", self._on_playback_finished)
        try:
            await self._warm_up()
            self.session.input.audio, self.session.output.audio = transport.microphone, transport.playout
            await self.session.start(TurnAgent(self._play), record=False)
            # What is known of the person takes seconds to read, and they need not wait for that to begin talking.
            self._prefill()
            async with transport:
                try:
                    yield
                finally:
                    await self._hang_up()
        finally:
            await self._hang_up()

    # A spoken turn, in order. The turn detector calls the `on_` methods: see `TurnEvents`.

    def on_speech_started(self) -> None:
        """Pause extraction, and start hearing. Under a reply the state stays, as the sound may be only a cough."""
        self.conversation.profile.pause_extraction()
        self._stt.speech_started()
        if isinstance(self.state, Listening):
            self._enter(Hearing())

    def on_speech(self, seconds: float) -> None:
        """Hold the reply while the person's sound goes on."""
        if isinstance(self.state, Thinking) or (isinstance(self.state, Speaking) and seconds >= HOLD_AFTER_SECONDS):
            self._output.pause()

    async def on_partial_transcript(self, text: str) -> None:
        """If the words so far are a turn, stop any reply, show them, and let the LLM read them."""
        if self._is_a_turn(text):
            hearing = await self._barge_in()
            words = f"{words_of(hearing.first_half)} {text}".strip()
            self._on_event(Transcribed(words, final=False))
            await self._prefill(words)

    async def on_pause(self, utterance: Utterance) -> float:
        """Start to draft a reply, and give the seconds of silence that will end the turn."""
        if self._is_a_turn(utterance.text):
            hearing, segments = await self._barge_in(), utterance.segments
        elif isinstance(self.state, Hearing) and self.state.first_half:
            hearing, segments = self.state, ()
        elif isinstance(self.state, Hearing) and utterance.lost:
            apology = self._new_reply(None)
            apology.end(self._apology)
            self._enter(replace(self.state, draft=apology))
            return self._settings.pause_seconds
        else:
            return 0
        whole = replace(utterance, segments=(*hearing.first_half, *segments))
        draft = self._draft(whole)
        self._enter(replace(hearing, draft=draft))
        self._on_event(Transcribed(whole.text, final=False))
        await draft.planned.wait()
        distressed = bool(draft.plan and draft.plan.policy.tone is Tone.GENTLE)
        return pause_needed(whole.text, distressed=distressed, settings=self._settings)

    def _draft(self, utterance: Utterance) -> SpokenReply:
        """Start to plan, write and synthesise, by turns, so that the models never compete for cores."""
        reply, conversation = self._new_reply(utterance), self.conversation
        segments, baseline = utterance.segments, conversation.profile.voice_baseline

        def draft() -> None:
            if reply.cancel.is_set():
                return
            emotion = self._analyzer.voice_emotion(segments, baseline) if segments else None
            plan = conversation.plan(utterance.text, emotion)
            clauses = conversation.reply(plan, reply.cancel)
            reply.set_plan(plan, clauses)
            reply.synthesise(clauses, delivery_for(plan.policy.tone, emotion))

        return self._produce(reply, draft)

    def on_speech_resumed(self) -> None:
        """Drop the draft, which answered only part of the turn."""
        if isinstance(self.state, Hearing) and (draft := self.state.draft):
            draft.cancel.set()
            self._enter(replace(self.state, draft=None))
            if draft.utterance:
                self._prefill(draft.utterance.text)

    def on_turn_ended(self) -> None:
        """Make the draft the reply. Without one there was no turn, and any reply that was held goes on."""
        draft = self.state.draft if isinstance(self.state, Hearing) else None
        text = draft.utterance.text if draft and draft.utterance else ""
        self._output.resume()
        # Given words, LiveKit's session ends the turn on its side too, and then calls `_play`.
        self._stt.speech_ended(text)
        self._on_event(Transcribed(text, final=True))
        if isinstance(self.state, Hearing):
            self._enter(Thinking(draft) if draft else Listening())
        if draft and not draft.utterance:
            self._play()

    def _play(self) -> None:
        """Hand the reply to LiveKit, which plays each clause as soon as it is synthesised."""
        if not isinstance(self.state, Thinking) or self.state.speech:
            return
        reply, conversation = self.state.reply, self.conversation
        audio = reply.frames(lambda clause: self._on_event(ReplyClause(clause.text, clause.help)))
        speech = self.session.say(reply.captions(), audio=audio, add_to_chat_ctx=False)
        self._enter(Thinking(reply, speech))
        self._stop_prefill.set()
        stop = self._stop_prefill = Cancel()

        def once_written() -> None:
            if reply.plan and reply.clauses and not reply.cancel.is_set():
                conversation.hold(reply.plan)
                conversation.begin(reply.plan)
                conversation.prefill_after(reply.plan, reply.clauses, stop)
            elif not reply.utterance:
                conversation.prefill(cancel=stop)

        self.worker.submit(once_written)
        self.worker.submit(self._resume_extraction)
        speech.add_done_callback(lambda speech: self._finish(reply, cut=speech.interrupted))

    def _on_playback_started(self, event: io.PlaybackStartedEvent) -> None:
        if isinstance(self.state, Thinking) and self.state.speech:
            self.state.reply.started_at = event.created_at
            self._enter(Speaking(self.state.reply, self.state.speech))

    def _on_playback_finished(self, event: io.PlaybackFinishedEvent) -> None:
        if isinstance(self.state, Thinking | Speaking):
            self.state.reply.played_seconds = event.playback_position

    def _finish(self, reply: SpokenReply, *, cut: bool) -> None:
        """The reply has ended. Commit its turn, unless that was only the first half of the person's."""
        if not isinstance(self.state, Thinking | Speaking) or self.state.reply is not reply:
            return
        self.conversation.profile.pause_extraction()
        reply.cancel.set()
        first_half: tuple[SpeechSegment, ...] = ()
        if cut and self._detector.active and reply.utterance and reply.played_seconds < CONTINUATION_SECONDS:
            first_half = reply.utterance.segments
        if not first_half:
            self._commit(reply, reply.heard() if cut else None)
        spoken_over = reply.text if isinstance(self.state, Speaking) else ""
        self._enter(Hearing(first_half, spoken_over) if self._detector.active else Listening())

    def _commit(self, reply: SpokenReply, heard: str | None) -> None:
        """Queue the turn for history and memory. `heard` is the part of a reply that was cut off."""
        conversation, utterance, timing = self.conversation, reply.utterance, reply.timing()
        # Of a reply that failed, only what was played is known.
        heard = reply.text if reply.failed and heard is None else heard

        def commit() -> TurnResult | None:
            if not utterance:
                return None
            # A draft that was cancelled before its start has no plan yet.
            plan = reply.plan or conversation.plan(utterance.text)
            result = conversation.commit(plan, reply.clauses or conversation.reply(plan), heard=heard, timing=timing)
            profile = conversation.profile
            if profile.hears_emotion and utterance.segments:
                profile.keep_baseline(self._analyzer.updated_baseline(utterance.segments, profile.voice_baseline))
            return result

        report = asyncio.create_task(self._report(self.worker.run(commit), set(self._reports)))
        self._reports.add(report)
        report.add_done_callback(self._reports.discard)
        if not (self._closing or self._detector.active):
            self._prefill()
            self.worker.submit(heap.trim)

    async def _report(self, committed: asyncio.Future[TurnResult | None], earlier: set[asyncio.Task[Any]]) -> None:
        """Turns wait for the store side by side, and are reported in the order they were said."""
        try:
            result = await committed
        except Exception as error:
            logger.error("A turn could not be kept (%s): run `heartsay doctor`.", type(error).__name__)
            return
        if result:
            await asyncio.to_thread(self.conversation.profile.recorder.wait, STORE_SECONDS)
            if earlier:
                await asyncio.wait(earlier)
            self._on_turn(result)
            self.worker.submit(self._resume_extraction)

    # Interruptions.

    def _is_a_turn(self, text: str) -> bool:
        """Whether these words are the person's own, and more than "uh-huh" under a reply."""
        match self.state:
            case Speaking(reply):
                return bool(text) and not is_echo(text, reply.text) and not is_backchannel(text)
            case Hearing(spoken_over=reply_text):
                # The reply has ended since, so "yes" is the answer to its question.
                return bool(text) and not is_echo(text, reply_text)
        return bool(text)

    async def _barge_in(self) -> Hearing:
        """Stop any reply, for a person who is speaking."""
        await self._stop_reply()
        assert isinstance(self.state, Hearing)
        return self.state

    async def _stop_reply(self) -> None:
        """Stop any reply, and wait until the output has said how much of it was heard."""
        while isinstance(state := self.state, Thinking | Speaking):
            state.reply.cancel.set()
            if state.speech:
                state.speech.interrupt(force=True)
                await state.speech.wait_for_playout()
            self._finish(state.reply, cut=True)

    async def _stop_both(self) -> None:
        """Go back to listening. Words that have been transcribed are kept, as a turn without a reply."""
        # Speech may begin again while the reply is being stopped.
        while self._detector.active or isinstance(self.state, Thinking | Speaking):
            if self._detector.active:
                self._stt.speech_ended("")
                await self._detector.abandon()
            await self._stop_reply()
        if isinstance(self.state, Hearing) and (self.state.draft or self.state.first_half):
            unanswered = self.state.draft or self._new_reply(Utterance(self.state.first_half, 0))
            unanswered.cancel.set()
            self._commit(unanswered, "")
        self._output.resume()
        self._enter(Listening())

    # Control from outside.

    def greet(self) -> str:
        """Speak the opening words and return them. They give way to a turn that is already under way."""
        text = self.conversation.greeting()
        if self.state in (Listening(), Hearing()):
            self._start(self._recite(text))
        return text

    async def type(self, text: str) -> None:
        """Take a typed turn in place of any speech, and start to speak its reply. Raises `InputError` if empty."""
        if not text.strip():
            raise InputError("The turn is empty: say something.")
        async with self._control:
            if not self._closing:
                await self._stop_both()
                self.conversation.profile.pause_extraction()
                self._on_event(Transcribed(text, final=True))
                self._start(self._draft(Utterance((), time.time(), typed=text)))

    async def announce(self, text: str) -> None:
        """Stop any reply, and start to speak `text`. It is no turn, and is not stored."""
        async with self._control:
            if not self._closing:
                await self._stop_both()
                self._start(self._recite(text))

    async def interrupt(self) -> None:
        """Stop any reply, keeping what was heard of it."""
        async with self._control:
            if isinstance(self.state, Thinking | Speaking) and not self._closing:
                await self._stop_both()

    async def switch(self, conversation: Conversation) -> None:
        """Go on with `conversation`, and close the one so far. If the call has ended, `conversation` is closed."""
        async with self._control:
            left = conversation
            if not self._closing:
                await self._stop_both()
                await asyncio.gather(*self._reports)
                await asyncio.to_thread(conversation.take_over, self.conversation)
                left, self.conversation = self.conversation, conversation
                await self._prefill()
        await asyncio.to_thread(left.close)

    def is_idle(self) -> bool:
        """Whether nobody is speaking, and every turn has been reported."""
        return isinstance(self.state, Listening) and not self._reports

    async def wait_for_workers(self) -> None:
        """Wait for the jobs that have been queued, such as the prefill between turns."""
        for worker in (self._stt_worker, self.worker):
            await worker.run(lambda: None)

    async def allow_extraction(self, allowed: bool) -> None:
        """Start the extraction of facts, or stop it and wait for the cores. The next turn overrides either."""
        profile = self.conversation.profile
        await self.worker.run(profile.resume_extraction if allowed else partial(profile.pause_extraction, wait=True))

    def stt_hint(self) -> str:
        """The names that memory knows, which help Whisper to spell them."""
        names = self.conversation.profile.names
        return ", ".join(names) + "." if names else ""

    async def _warm_up(self) -> None:
        await self.worker.run(self._analyzer.warm_up, watched=False)
        # The apology is synthesised now, as it may be the TTS that fails.
        self._apology = await self.worker.run(partial(self._synthesise, APOLOGY, Delivery()), watched=False)
        await self.worker.run(self.conversation.prepare, watched=False)
        await self.worker.run(heap.trim, watched=False)

    async def _hang_up(self) -> None:
        async with self._control:
            if self._closing:
                return
            self._closing = True
            self.session.input.audio = None
            self._stop_prefill.set()
            await self._stop_both()
            await asyncio.gather(*self._reports)
            await self.session.aclose()
            self._output.off("playback_started", self._on_playback_started)
            self._output.off("playback_finished", self._on_playback_finished)
            try:
                await self.worker.run(self.conversation.close, watched=False)
            finally:
                self.worker.close()
                self._stt_worker.close()
                heap.trim()

    # Small steps that the above share.

    def _enter(self, state: State) -> None:
        before, self.state = self.state, state
        if state.name != before.name:
            self._on_event(StateChanged(state.name))

    def _start(self, reply: SpokenReply) -> None:
        self._enter(Thinking(reply))
        self._play()

    def _new_reply(self, utterance: Utterance | None) -> SpokenReply:
        return SpokenReply(utterance, self._synthesise, self._rate)

    def _recite(self, text: str) -> SpokenReply:
        reply = self._new_reply(None)
        return self._produce(reply, lambda: reply.synthesise(written(text), Delivery()))

    def _produce(self, reply: SpokenReply, job: Callable[[], None]) -> SpokenReply:
        """Queue the job that fills `reply`. If it fails or hangs, the reply ends with the apology."""

        def done(work: asyncio.Future[None]) -> None:
            error = None if work.cancelled() else work.exception()
            if error:
                # The message may quote the person, so only the type is logged.
                logger.error("A reply failed with %s: run `heartsay doctor`.", type(error).__name__)
            reply.end(self._apology if error else None)

        self._stop_prefill.set()
        self.worker.run(job).add_done_callback(done)
        return reply

    def _synthesise(self, text: str, delivery: Delivery) -> Samples:
        self.worker.progressed()
        return resample(self._speaker.speak(text, delivery), self._speaker.rate, self._rate)

    def _prefill(self, words: str = "") -> asyncio.Future[None]:
        """Let the LLM read the prompt and `words`. A failure is met again by the turn itself, which reports it."""
        self._stop_prefill.set()
        stop = self._stop_prefill = Event()
        return self.worker.submit(partial(self.conversation.prefill, words.rstrip(".,?!"), stop))

    def _resume_extraction(self) -> None:
        """Queued behind the call's own work: when that is done, facts may be extracted."""
        if not (self._detector.active or self._closing):
            self.conversation.profile.resume_extraction()

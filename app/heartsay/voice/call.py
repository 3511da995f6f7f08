"""One spoken conversation on LiveKit's `AgentSession`, whatever carries its audio."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from livekit.agents.voice import SpeechHandle, io

from heartsay import heap
from heartsay.config import TurnSettings
from heartsay.dialogue import Conversation, Tone, TurnResult
from heartsay.errors import InputError
from heartsay.voice.answer import Answer
from heartsay.voice.ears import Ears, Heard, words_of
from heartsay.voice.events import CallEvent, Speaking, State, StateChanged, Transcribed
from heartsay.voice.line import Line
from heartsay.voice.listener import Listener, Utterance
from heartsay.voice.mind import Mind
from heartsay.voice.recognition import Recognition
from heartsay.voice.session import TurnAgent, local_session
from heartsay.voice.turn_taking import is_backchannel, is_echo, pause_needed
from heartsay.voice.worker import Worker
from heartsay_audio.tts import PiperSpeaker

logger = logging.getLogger(__name__)

# Playback pauses after this much speech, and goes on if that turns out to be a cough or "uh-huh".
HOLD_AFTER_SECONDS = 0.16
# A person who speaks this early in a reply had not finished: both halves become one turn.
CONTINUATION_SECONDS = 0.8
# A turn is reported once it is stored, or after this long.
STORE_SECONDS = 1.0
DEFAULT_OUTPUT_RATE = 24_000


class Call:
    """Decides who has the floor."""

    def __init__(
        self,
        conversation: Conversation,
        ears: Ears,
        speaker: PiperSpeaker,
        settings: TurnSettings,
        on_turn: Callable[[TurnResult], None],
        on_event: Callable[[CallEvent], None] | None = None,
    ) -> None:
        self._settings, self._on_turn, self._on_event = settings, on_turn, on_event or (lambda event: None)
        self._mind = Mind(conversation, ears, speaker, settings.stage_timeout_seconds)
        self._hearing = Worker("heartsay-ears", settings.stage_timeout_seconds)
        self._listener = Listener(ears, self, self._hearing)
        self._recognition = Recognition(self._listener.push)
        self.session = local_session(self._recognition)
        self._output: io.AudioOutput | None = None
        self._draft: Answer | None = None
        """A reply to speech that may still go on."""
        self._answer: Answer | None = None
        """The reply that has the floor."""
        self._speech: SpeechHandle | None = None
        self._earlier: tuple[Heard, ...] = ()
        """The first half of a turn that was answered too soon."""
        self._spoken_over: Answer | None = None
        self._state: State = "listening"
        self._steering = asyncio.Lock()
        self._closing = False
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def conversation(self) -> Conversation:
        return self._mind.conversation

    async def start(self, audio_in: io.AudioInput, audio_out: io.AudioOutput) -> None:
        """Warm every model, then listen."""
        self._output = audio_out
        audio_out.on("playback_started", self._playback_started)
        audio_out.on("playback_finished", self._playback_finished)
        await self._mind.warm_up(audio_out.sample_rate or DEFAULT_OUTPUT_RATE)
        self.session.input.audio, self.session.output.audio = audio_in, audio_out
        await self.session.start(TurnAgent(self._play), record=False)
        # What is known of the person takes seconds to read, and they need not wait for that to begin talking.
        self._mind.read_ahead("")

    @asynccontextmanager
    async def connected(self, line: Line) -> AsyncIterator[None]:
        """Run the call on a line, and hang up at the end."""
        try:
            await self.start(line.microphone, line.playout)
            async with line:
                try:
                    yield
                finally:
                    await self.aclose()
        finally:
            await self.aclose()

    def greet(self) -> str:
        text = self.conversation.greeting()
        self._begin(self._mind.recite(text))
        return text

    async def type(self, text: str) -> None:
        """Take a typed turn in place of any speech, and speak the reply."""
        if not text.strip():
            raise InputError("The turn is empty: say something.")
        async with self._steering:
            if not self._closing:
                await self._clear_floor()
                self.conversation.profile.wake()
                self._on_event(Transcribed(text, final=True))
                self._begin(self._mind.draft(Utterance((), time.time(), typed=text)))

    async def announce(self, text: str) -> None:
        """Stop any reply, and speak a written line."""
        async with self._steering:
            if not self._closing:
                await self._clear_floor()
                self._begin(self._mind.recite(text))

    async def interrupt(self) -> None:
        """Stop the reply, keeping what was heard of it."""
        async with self._steering:
            if self._answer and not self._closing:
                await self._clear_floor()

    async def switch(self, conversation: Conversation) -> None:
        """Go on with another conversation, and close the one so far."""
        async with self._steering:
            left = conversation
            if not self._closing:
                await self._clear_floor()
                await asyncio.gather(*self._tasks)
                await asyncio.to_thread(conversation.take_over, self.conversation)
                left, self._mind.conversation = self.conversation, conversation
                await self._mind.read_ahead("")
        await asyncio.to_thread(left.close)

    def is_idle(self) -> bool:
        """Nobody is speaking, and every turn has been reported."""
        return not (self._listener.active or self._answer or self._tasks)

    async def rest(self) -> None:
        """Wait for the work that has been started, such as reading ahead between turns."""
        for worker in (self._hearing, self._mind.worker):
            await worker.run(lambda: None)

    async def allow_extraction(self, allowed: bool) -> None:
        """Start the extraction of facts, or stop it and wait for the cores. The next turn overrides either."""
        profile = self.conversation.profile
        await self._mind.worker.run(profile.rest if allowed else partial(profile.wake, wait=True))

    async def aclose(self) -> None:
        """Hang up. What the person said is kept, with as much of the reply as they heard."""
        async with self._steering:
            if self._closing:
                return
            self._closing = True
            self.session.input.audio = None
            self._mind.stop_reading()
            await self._clear_floor()
            await asyncio.gather(*self._tasks)
            await self.session.aclose()
            if self._output:
                self._output.off("playback_started", self._playback_started)
                self._output.off("playback_finished", self._playback_finished)
            try:
                await self._mind.worker.run(self.conversation.close, watched=False)
            finally:
                self._mind.worker.close()
                self._hearing.close()
                heap.trim()

    # What the listener reports.

    def hint(self) -> str:
        names = self.conversation.profile.names
        return ", ".join(names) + "." if names else ""

    def speech_started(self) -> None:
        self.conversation.profile.wake()
        self._spoken_over = self._answer
        self._recognition.speech_started()
        self._show_state()

    def speech_goes_on(self, seconds: float) -> None:
        if self._output and self._answer and (seconds >= HOLD_AFTER_SECONDS or self._answer.started_at is None):
            self._output.pause()

    async def words_so_far(self, text: str) -> None:
        if self._is_a_turn(text):
            await self._take_floor()
            words = f"{words_of(self._earlier)} {text}".strip()
            self._on_event(Transcribed(words, final=False))
            await self._mind.read_ahead(words)

    async def speech_paused(self, utterance: Utterance) -> float:
        if self._is_a_turn(utterance.text):
            await self._take_floor()
        elif self._earlier:
            utterance = replace(utterance, parts=())
        elif utterance.lost and not self._answer:
            self._draft = self._mind.apologise()
            return self._settings.pause_seconds
        else:
            return 0
        whole = replace(utterance, parts=(*self._earlier, *utterance.parts))
        draft = self._draft = self._mind.draft(whole)
        self._on_event(Transcribed(whole.text, final=False))
        await draft.planned.wait()
        distressed = bool(draft.plan and draft.plan.policy.tone is Tone.GENTLE)
        return pause_needed(whole.text, distressed=distressed, settings=self._settings)

    def speech_resumed(self) -> None:
        said = self._draft.utterance if self._draft else None
        self._drop_draft()
        if said:
            self._mind.read_ahead(said.text)

    def speech_ended(self) -> None:
        draft, self._draft, self._earlier, self._spoken_over = self._draft, None, (), None
        self._answer = draft or self._answer
        if self._output:
            self._output.resume()
        text = draft.utterance.text if draft and draft.utterance else ""
        self._recognition.speech_ended(text)
        self._on_event(Transcribed(text, final=True))
        if draft and not draft.utterance:
            self._play()
        self._show_state()

    # The floor.

    def _is_a_turn(self, text: str) -> bool:
        over = self._spoken_over
        if not over or over.started_at is None:
            return bool(text)
        # "Yes" over the end of a question is its answer.
        return bool(text) and not is_echo(text, over.text) and not (self._answer and is_backchannel(text))

    def _drop_draft(self) -> None:
        if self._draft:
            self._draft.cancel()
            self._draft = None

    def _begin(self, answer: Answer) -> None:
        self._answer = answer
        self._play()
        self._show_state()

    def _play(self) -> None:
        if (answer := self._answer) and not self._speech:
            audio = answer.frames(lambda clause: self._on_event(Speaking(clause.text, clause.help)))
            self._speech = self.session.say(answer.captions(), audio=audio, add_to_chat_ctx=False)
            self._mind.read_past(answer)
            self._mind.worker.submit(self._offer_cores)
            self._speech.add_done_callback(lambda speech: self._played(answer, speech))

    def _played(self, answer: Answer, speech: SpeechHandle) -> None:
        if answer is self._answer:
            self._settle(answer, cut=speech.interrupted)

    async def _take_floor(self) -> None:
        """Stop the reply, and wait until the output has said how much of it was heard."""
        if answer := self._answer:
            answer.cancel()
            if speech := self._speech:
                speech.interrupt(force=True)
                await speech.wait_for_playout()
            if answer is self._answer:
                self._settle(answer, cut=True)

    async def _clear_floor(self) -> None:
        """Stop both sides. Words that have been heard are kept as a turn without a reply."""
        # Speech may begin again while the reply is being stopped.
        while self._listener.active or self._answer:
            if self._listener.active:
                self._recognition.speech_ended("")
                await self._listener.abandon()
            await self._take_floor()
        unanswered = self._draft or (Answer(Utterance(self._earlier, 0), self._mind.rate) if self._earlier else None)
        self._drop_draft()
        self._earlier, self._spoken_over = (), None
        if unanswered:
            self._commit(unanswered, "")
        if self._output:
            self._output.resume()
        self._show_state()

    def _settle(self, answer: Answer, *, cut: bool) -> None:
        """A reply has ended. Its turn is committed, unless it was only the first half of the person's."""
        self._answer = self._speech = None
        self.conversation.profile.wake()
        answer.cancel()
        spoken = answer.utterance.parts if answer.utterance and self._listener.active else ()
        if cut and spoken and answer.played_seconds < CONTINUATION_SECONDS:
            self._earlier = spoken
        else:
            self._commit(answer, answer.heard() if cut else None)
        self._show_state()

    def _playback_started(self, event: io.PlaybackStartedEvent) -> None:
        if self._answer:
            self._answer.started_at = event.created_at
            self._show_state()

    def _playback_finished(self, event: io.PlaybackFinishedEvent) -> None:
        if self._answer:
            self._answer.played_seconds = event.playback_position

    def _show_state(self) -> None:
        state: State = "hearing" if self._listener.active else "listening"
        if self._answer:
            state = "thinking" if self._answer.started_at is None else "speaking"
        if state != self._state:
            self._state = state
            self._on_event(StateChanged(state))

    def _commit(self, answer: Answer, heard: str | None) -> None:
        task = asyncio.create_task(self._report(self._mind.commit(answer, heard), set(self._tasks)))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        if not (self._closing or self._listener.active):
            self._mind.read_ahead("")
            self._mind.worker.submit(heap.trim)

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
            self._mind.worker.submit(self._offer_cores)

    def _offer_cores(self) -> None:
        """Queued behind the call's own work: when that is done, facts may be extracted."""
        if not (self._listener.active or self._closing):
            self.conversation.profile.rest()

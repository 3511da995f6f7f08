"""A call: one spoken conversation, whichever transport carries its audio.

A spoken turn reads down `Call`, from `on_speech_started` to `_report`, and takes it through four states:

    Listening ─ speech ─► Hearing ─ long pause ─► Thinking ─ first audio ─► Speaking ─ reply ends ─► Listening
                             ▲                       │                         │
                             └───────────────────────┴─── words over the reply ┘

It takes the steps of a typed turn, `Conversation.take_turn`, spread over time. `plan` and `reply` run at the first
short pause, as they have no side effects. `begin` waits until the turn is over, and `commit` until playback is.
`drafting.py` and `commit.py` hold those steps.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from livekit.agents.voice import io

from heartsay import heap
from heartsay.config import TurnSettings
from heartsay.dialogue import Conversation, Tone, TurnResult
from heartsay.errors import InputError
from heartsay.voice.agent import StreamingStt, TurnAgent, local_session
from heartsay.voice.analyzer import SpeechAnalyzer, SpeechSegment, words_of
from heartsay.voice.commit import TurnCommitter
from heartsay.voice.drafting import Drafter
from heartsay.voice.events import Button, CallEvent, StateChanged, Transcribed
from heartsay.voice.manner import Manner
from heartsay.voice.playback import SpokenReply
from heartsay.voice.reminding import Reminding
from heartsay.voice.states import Hearing, Listening, Speaking, State, Thinking
from heartsay.voice.transports import Microphone, Transport
from heartsay.voice.turn_detection import TurnDetector, Utterance
from heartsay.voice.turn_rules import is_backchannel, is_echo, pause_needed
from heartsay.voice.worker import Worker
from heartsay_audio.tts import Speaker

# Playback pauses after this much speech, and goes on if that turns out to be a cough or "uh-huh".
HOLD_AFTER_SECONDS = 0.16
# A person who speaks this early in a reply had not finished: both halves become one turn.
CONTINUATION_SECONDS = 0.8


class Call:
    """Runs a conversation by voice. Make it on the event loop that will run it, and use it inside `connected`.

    `on_turn` gets each finished turn, in order, and `on_event` gets captions and changes of state. Both are called on
    the event loop. The models run on two threads: one transcribes, and `worker` does all else, in the order asked.
    `chosen` gives the voice that a person has picked in place of `speaker`, or None if it is not to be had.
    """

    _output: io.AudioOutput
    _microphone: Microphone

    def __init__(
        self,
        conversation: Conversation,
        analyzer: SpeechAnalyzer,
        speaker: Speaker,
        settings: TurnSettings,
        on_turn: Callable[[TurnResult], None],
        on_event: Callable[[CallEvent], None] | None = None,
        chosen: Callable[[str], Speaker | None] = lambda voice: None,
    ) -> None:
        self.conversation, self._analyzer, self._settings = conversation, analyzer, settings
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
        self._drafter = Drafter(lambda: self.conversation, analyzer, speaker, chosen, self.worker)
        self._committer = TurnCommitter(analyzer, self.worker, self._report)
        self.reminding = Reminding(lambda: self.conversation, self._offer)
        conversation.errands.live = True
        self._control = asyncio.Lock()
        self._closing = False

    @asynccontextmanager
    async def connected(self, transport: Transport) -> AsyncIterator[None]:
        """Warm every model, then run the call on `transport` until the block ends.

        On hanging up, what the person said is stored with as much of the reply as they heard, and the conversation
        is closed.
        """
        self._output, self._microphone = transport.playout, transport.microphone
        self._output.on("playback_started", self._on_playback_started)
        self._output.on("playback_finished", self._on_playback_finished)
        try:
            await self._warm_up(transport.output_rate)
            self.session.input.audio, self.session.output.audio = transport.microphone, transport.playout
            await self.session.start(TurnAgent(self._play), record=False)
            # What is known of the person takes seconds to read, and they need not wait for that to begin talking.
            self._drafter.prefill()
            async with transport, self.reminding.running():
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
            await self._drafter.prefill(words)

    async def on_pause(self, utterance: Utterance) -> float:
        """Start to draft a reply, and give the seconds of silence that will end the turn."""
        if self._is_a_turn(utterance.text):
            hearing, segments = await self._barge_in(), utterance.segments
        elif isinstance(self.state, Hearing) and self.state.first_half:
            hearing, segments = self.state, ()
        elif isinstance(self.state, Hearing) and utterance.lost:
            self._enter(replace(self.state, draft=self._drafter.apologise()))
            return self._settings.pause_seconds
        else:
            return 0
        whole = replace(utterance, segments=(*hearing.first_half, *segments))
        draft = self._drafter.draft(whole)
        self._enter(replace(hearing, draft=draft))
        self._on_event(Transcribed(whole.text, final=False))
        await draft.planned.wait()
        distressed = bool(draft.plan and draft.plan.policy.tone is Tone.GENTLE)
        return pause_needed(unfinished=draft.unfinished, distressed=distressed, settings=self._settings)

    def on_speech_resumed(self) -> None:
        """Drop the draft, which answered only part of the turn."""
        if isinstance(self.state, Hearing) and (draft := self.state.draft):
            draft.cancel.set()
            self._enter(replace(self.state, draft=None))
            if draft.utterance:
                self._drafter.prefill(draft.utterance.text)

    def on_turn_ended(self) -> None:
        """Make the draft the reply. Without one there was no turn, and any reply that was held goes on."""
        draft = self.state.draft if isinstance(self.state, Hearing) else None
        text = draft.utterance.text if draft and draft.utterance else ""
        self._output.resume()
        # Given words, LiveKit's session ends the turn on its side too, and then calls `_play`.
        self._stt.speech_ended(text)
        self._on_event(Transcribed(text, final=True, doubt=draft.doubt if draft else None))
        if isinstance(self.state, Hearing):
            self._enter(Thinking(draft) if draft else Listening())
        if draft and not draft.utterance:
            self._play()

    def _play(self) -> None:
        """Hand the reply to LiveKit, which plays each clause as soon as it is synthesised."""
        if not isinstance(self.state, Thinking) or self.state.speech:
            return
        reply = self.state.reply
        audio = reply.frames(self._on_event)
        speech = self.session.say(reply.captions(), audio=audio, add_to_chat_ctx=False)
        self._enter(Thinking(reply, speech))
        self._drafter.follow(reply)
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
        reply.cut = cut
        self.reminding.ended(reply, hanging_up=self._closing)
        first_half: tuple[SpeechSegment, ...] = ()
        if cut and self._detector.active and reply.utterance and reply.played_seconds < CONTINUATION_SECONDS:
            first_half = reply.utterance.segments
        if not first_half:
            self._commit(reply, (reply.heard() if self._drafter.aloud else reply.read()) if cut else None)
        spoken_over = reply.text if isinstance(self.state, Speaking) else ""
        self._enter(Hearing(first_half, spoken_over) if self._detector.active else Listening())

    def _commit(self, reply: SpokenReply, heard: str | None) -> None:
        self._committer.commit(self.conversation, reply, heard)
        if not (self._closing or self._detector.active):
            self._drafter.prefill()
            self.worker.submit(heap.trim)

    def _report(self, turn: TurnResult) -> None:
        self._on_turn(turn)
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
            unanswered = self.state.draft or self._drafter.blank(Utterance(self.state.first_half, 0))
            unanswered.cancel.set()
            self._commit(unanswered, "")
        self._output.resume()
        self._enter(Listening())

    # Control from outside.

    def greet(self) -> str:
        """Speak the opening words and return them. They give way to a turn that is already under way."""
        text = self.conversation.greeting()
        if self.state in (Listening(), Hearing()):
            self._start(self._drafter.recite(text))
        return text

    async def type(self, text: str, turn_id: str | None = None) -> None:
        """Take a typed turn in place of any speech, and start to speak its reply. Raises `InputError` if empty."""
        if not text.strip():
            raise InputError("The turn is empty: say something.")
        await self.answer(Utterance((), time.time(), typed=text, id=turn_id))

    async def answer(self, utterance: Utterance) -> None:
        """As `type`, for a turn that may have been spoken, and that the client has marked out itself."""
        async with self._control:
            if not self._closing:
                await self._stop_both()
                self.conversation.profile.pause_extraction()
                self._on_event(Transcribed(utterance.text, final=True, id=utterance.id))
                self._start(self._drafter.draft(utterance))

    async def announce(self, text: str) -> None:
        """Stop any reply, and start to speak `text`. It is no turn, and is not stored."""
        async with self._control:
            if not self._closing:
                await self._stop_both()
                self._start(self._drafter.recite(text))

    async def interrupt(self) -> None:
        """Stop any reply, keeping what was heard of it."""
        async with self._control:
            if isinstance(self.state, Thinking | Speaking) and not self._closing:
                await self._stop_both()

    async def push_to_talk(self, button: Button) -> None:
        """Let a button say when the person speaks, until `hands_free`. A call starts hands-free.

        From `press`, which stops any reply, to `release` is one turn, whatever its pauses. Other sound is not heard.
        """
        self._microphone.muted, self._detector.button = button == "release", button
        if button == "press":
            await self.interrupt()

    def set_aloud(self, aloud: bool) -> None:
        """From the next clause on, speak replies, or give only their words, which then take no time to play."""
        self._drafter.aloud = aloud

    async def switch(self, conversation: Conversation) -> None:
        """Go on with `conversation`, and close the one so far. If the call has ended, `conversation` is closed."""
        async with self._control:
            left = conversation
            if not self._closing:
                await self._stop_both()
                await self._committer.wait()
                await asyncio.to_thread(conversation.take_over, self.conversation)
                left, self.conversation = self.conversation, conversation
                await self._drafter.prefill()
        await asyncio.to_thread(left.close)

    def is_idle(self) -> bool:
        """Whether nobody is speaking, and every turn has been reported."""
        return isinstance(self.state, Listening) and not self._committer.busy

    async def wait_for_workers(self) -> None:
        """Wait for the jobs that have been queued, such as the prefill between turns."""
        for worker in (self._stt_worker, self.worker):
            await worker.run(lambda: None)

    async def allow_extraction(self, allowed: bool) -> None:
        """Start the extraction of facts, or stop it and wait for the cores. The next turn overrides either."""
        profile = self.conversation.profile
        await self.worker.run(profile.resume_extraction if allowed else partial(profile.pause_extraction, wait=True))

    @property
    def manner(self) -> Manner:
        """How this person is spoken to. A change holds from the next clause, and is remembered if memory is on."""
        return Manner.from_bytes(self.conversation.profile.manner)

    @manner.setter
    def manner(self, manner: Manner) -> None:
        self.conversation.profile.keep_manner(manner.to_bytes())

    def known_names(self) -> Sequence[str]:
        """The names that this person may say, for Whisper to spell."""
        return [*self.conversation.profile.names, *self.conversation.persona.names]

    async def _warm_up(self, rate: int) -> None:
        await self.worker.run(self._analyzer.warm_up, watched=False)
        await self._drafter.warm_up(rate)
        await self.worker.run(self.conversation.prepare, watched=False)
        await self.worker.run(heap.trim, watched=False)

    async def _hang_up(self) -> None:
        async with self._control:
            if self._closing:
                return
            self._closing = True
            self.session.input.audio = None
            self._drafter.stop_prefill()
            await self._stop_both()
            await self._committer.wait()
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

    def _offer(self, text: str) -> SpokenReply | None:
        if self._closing or self._control.locked() or self._detector.active or not self.is_idle():
            return None
        self._start(reply := self._drafter.recite(text))
        return reply

    def _resume_extraction(self) -> None:
        """Queued behind the call's own work: when that is done, facts may be extracted."""
        if not (self._detector.active or self._closing):
            self.conversation.profile.resume_extraction()

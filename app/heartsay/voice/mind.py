"""A call's work on its conversation and its voice, done in order on one thread."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from threading import Event

import numpy as np

from heartsay import heap
from heartsay.dialogue import APOLOGY, Conversation, TurnResult
from heartsay.llm import Cancel
from heartsay.voice.answer import Answer
from heartsay.voice.ears import Ears
from heartsay.voice.listener import Utterance
from heartsay.voice.worker import Worker
from heartsay_audio import Samples
from heartsay_audio.files import resample
from heartsay_audio.tts import Delivery, PiperSpeaker

logger = logging.getLogger(__name__)


class Mind:
    """Its methods are for the event loop. Each queues its job at once, so jobs run in the order asked for."""

    def __init__(self, conversation: Conversation, ears: Ears, speaker: PiperSpeaker, stage_seconds: float) -> None:
        self.conversation, self._ears, self._speaker = conversation, ears, speaker
        self.worker = Worker(
            "heartsay-mind", stage_seconds, lambda: self.conversation.drop_cache(), lambda: self.conversation.progress
        )
        self.rate = speaker.rate
        self._apology: Samples = np.zeros(0, dtype=np.float32)
        self._reading_ahead = Event()

    async def warm_up(self, rate: int) -> None:
        """The apology is synthesised now, as it may be the voice that fails."""
        self.rate = rate
        await self.worker.run(self._ears.warm_up, watched=False)
        self._apology = await self.worker.run(partial(self._speak, APOLOGY, Delivery()), watched=False)
        await self.worker.run(self.conversation.prepare, watched=False)
        await self.worker.run(heap.trim, watched=False)

    def draft(self, utterance: Utterance) -> Answer:
        self.stop_reading()
        answer, conversation = Answer(utterance, self.rate), self.conversation
        tone = partial(self._ears.tone, utterance.parts, conversation.profile.voice_baseline)
        return self._fill(answer, partial(answer.draft, conversation, tone if utterance.parts else None, self._speak))

    def recite(self, text: str) -> Answer:
        self.stop_reading()
        answer = Answer(None, self.rate)
        return self._fill(answer, partial(answer.recite, text, self._speak))

    def apologise(self) -> Answer:
        answer = Answer(None, self.rate)
        answer.end(self._apology)
        return answer

    def read_ahead(self, words: str) -> asyncio.Future[None]:
        """A failure here is met again by the turn itself, which reports it."""
        self.stop_reading()
        cancel = self._reading_ahead = Event()
        return self.worker.submit(partial(self.conversation.anticipate, words.rstrip(".,?!"), cancel))

    def read_past(self, answer: Answer) -> None:
        """Once a reply that has the floor is written, keep any danger, and read the history that will hold it."""
        self.stop_reading()
        cancel = self._reading_ahead = Cancel()
        conversation = self.conversation

        def read() -> None:
            if answer.plan and answer.reply and not answer.cancelled:
                conversation.hold(answer.plan)
                conversation.begin(answer.plan)
                conversation.anticipate_after(answer.plan, answer.reply, cancel)
            elif not answer.utterance:
                conversation.anticipate(cancel=cancel)

        self.worker.submit(read)

    def stop_reading(self) -> None:
        self._reading_ahead.set()

    def commit(self, answer: Answer, heard: str | None) -> asyncio.Future[TurnResult | None]:
        """Keep a turn. `heard` is the part of a reply that was cut off."""
        conversation, timing = self.conversation, answer.timing()
        # Of a reply that failed, only what was played is known.
        heard = answer.text if answer.failed and heard is None else heard

        def commit() -> TurnResult | None:
            if not answer.utterance:
                return None
            # A draft that was cancelled before its start has no plan yet.
            plan = answer.plan or conversation.plan(answer.utterance.text)
            result = conversation.commit(plan, answer.reply or conversation.reply(plan), heard=heard, timing=timing)
            profile = conversation.profile
            if profile.hears_emotion and answer.utterance.parts:
                profile.keep_baseline(self._ears.learn(answer.utterance.parts, profile.voice_baseline))
            return result

        return self.worker.run(commit)

    def _fill(self, answer: Answer, job: Callable[[], None]) -> Answer:
        def done(work: asyncio.Future[None]) -> None:
            error = None if work.cancelled() else work.exception()
            if error:
                # The message may quote the person, so only the type is logged.
                logger.error("A reply failed with %s: run `heartsay doctor`.", type(error).__name__)
            answer.end(self._apology if error else None)

        self.worker.run(job).add_done_callback(done)
        return answer

    def _speak(self, text: str, delivery: Delivery) -> Samples:
        self.worker.progressed()
        return resample(self._speaker.speak(text, delivery), self._speaker.rate, self.rate)

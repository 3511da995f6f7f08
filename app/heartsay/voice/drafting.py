"""The work behind a call's replies: planning, writing and synthesising them, and reading ahead between turns."""

import asyncio
import logging
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from threading import Event

import numpy as np

from heartsay.dialogue import APOLOGY, Conversation, Spoken, written
from heartsay.llm import Cancel
from heartsay.vocabulary import Risk
from heartsay.voice.analyzer import SpeechAnalyzer, doubt_about, words_of
from heartsay.voice.events import Doubt
from heartsay.voice.heads import Change
from heartsay.voice.manner import Manner
from heartsay.voice.playback import SpokenReply, delivery_for
from heartsay.voice.turn_detection import Utterance
from heartsay.voice.worker import Worker
from heartsay_audio import Samples
from heartsay_audio.delivery import Delivery
from heartsay_audio.dictation import long_numbers, spelled_words
from heartsay_audio.files import resample
from heartsay_audio.tts import Speaker

logger = logging.getLogger(__name__)

REPEAT: dict[Doubt, str] = {
    "unclear": "Sorry, I didn't catch that. Could you say it again?",
    "not_english": "Sorry, I only understand English. Could you say that again in English?",
}


class Drafter:
    """Fills each `SpokenReply` on `worker`, so that the models never compete for cores. Use it from the event loop.

    `conversation` gives the call's present conversation. Call `warm_up` first.
    """

    _rate: int
    _apology: Samples

    def __init__(
        self,
        conversation: Callable[[], Conversation],
        analyzer: SpeechAnalyzer,
        speaker: Speaker,
        chosen: Callable[[str], Speaker | None],
        worker: Worker,
    ) -> None:
        self._conversation, self._analyzer, self._worker = conversation, analyzer, worker
        self._speaker, self._chosen = speaker, chosen
        self._stop_prefill = Event()
        self._asked_to_repeat = False
        self.aloud = True
        """Without it, each clause comes with no audio."""

    async def warm_up(self, rate: int) -> None:
        """Get ready to give audio at `rate`. The apology is synthesised now, as it may be the TTS that fails."""
        self._rate = rate
        self._apology = await self._worker.run(partial(self._synthesise, APOLOGY, Delivery()), watched=False)

    def draft(self, utterance: Utterance) -> SpokenReply:
        """Start to plan, write and synthesise the reply to a turn."""
        reply, conversation = self.blank(utterance), self._conversation()
        segments, baseline = utterance.segments, conversation.profile.voice_baseline
        # Someone whose speech is always hard to make out must still get an answer.
        doubt = None if (doubt := doubt_about(segments)) == "unclear" and self._asked_to_repeat else doubt

        def draft() -> None:
            if reply.cancel.is_set():
                return
            heads = self._analyzer.heads
            emotion = self._analyzer.voice_emotion(segments, baseline) if segments else None
            reply.unfinished = bool(segments) and heads.is_unfinished(utterance.text)
            reply.changes = frozenset() if doubt else heads.changes_asked(utterance.text)
            spoken = Spoken(adjusts=bool(reply.changes), dictated=_dictated(words_of(segments)))
            plan = conversation.plan(utterance.text, emotion, spoken)
            plan = replace(plan, turn_id=utterance.id or plan.turn_id)
            # Even a doubtful word of a danger is answered.
            if doubt and plan.context.perception.risk is Risk.NONE:
                reply.drop_turn(doubt)
                reply.synthesise(written(REPEAT[doubt]), Delivery())
                return
            clauses = conversation.reply(plan, reply.cancel)
            reply.set_plan(plan, clauses)
            reply.synthesise(clauses, delivery_for(plan.policy.tone, emotion))

        return self._produce(reply, draft)

    def recite(self, text: str) -> SpokenReply:
        """Start to synthesise a written line, which answers no turn."""
        reply = self.blank(None)
        return self._produce(reply, lambda: reply.synthesise(written(text), Delivery()))

    def apologise(self) -> SpokenReply:
        """The reply to speech that a failing model lost."""
        reply = self.blank(None)
        reply.end(self._apology)
        return reply

    def blank(self, utterance: Utterance | None) -> SpokenReply:
        """A reply that nothing fills."""
        return SpokenReply(utterance, self._synthesise, self._rate)

    def prefill(self, words: str = "") -> asyncio.Future[None]:
        """Let the LLM read the prompt and `words`. A failure is met again by the turn itself, which reports it."""
        self.stop_prefill()
        stop = self._stop_prefill = Event()
        return self._worker.submit(partial(self._conversation().prefill, words.rstrip(".,?!"), stop))

    def follow(self, reply: SpokenReply) -> None:
        """Once a reply that is being played is written, make its turn durable, and let the LLM read on past it."""
        self.stop_prefill()
        conversation, stop = self._conversation(), Cancel()
        self._stop_prefill, self._asked_to_repeat = stop, reply.doubt is not None

        def once_written() -> None:
            if reply.plan and reply.clauses and not reply.cancel.is_set():
                conversation.hold(reply.plan)
                conversation.begin(reply.plan)
                conversation.prefill_after(reply.plan, reply.clauses, stop)
            elif not reply.utterance:
                conversation.prefill(cancel=stop)

        self._worker.submit(once_written)

    def stop_prefill(self) -> None:
        """Have the LLM stop reading ahead."""
        self._stop_prefill.set()

    def _produce(self, reply: SpokenReply, job: Callable[[], None]) -> SpokenReply:
        """Queue the job that fills `reply`. If it fails or hangs, the reply ends with the apology."""

        def done(work: asyncio.Future[None]) -> None:
            error = None if work.cancelled() else work.exception()
            if error:
                # The message may quote the person, so only the type is logged.
                logger.error("A reply failed with %s: run `heartsay doctor`.", type(error).__name__)
            reply.end(self._apology if error else None)

        self.stop_prefill()
        self._worker.run(job).add_done_callback(done)
        return reply

    def _synthesise(self, text: str, delivery: Delivery, changes: Collection[Change] = ()) -> Samples:
        self._worker.progressed()
        if not self.aloud:
            return np.zeros(0, np.float32)
        manner = Manner.from_bytes(self._conversation().profile.manner).changed(changes)
        speaker = (self._chosen(manner.voice) if manner.voice else None) or self._speaker
        return resample(speaker.speak(text, manner.applied(delivery)), speaker.rate, self._rate)


def _dictated(words: str) -> str:
    """The last long number in a person's speech, or else the last word that they spelled, letter by letter."""
    return next(reversed([*("-".join(word.upper()) for word in spelled_words(words)), *long_numbers(words)]), "")

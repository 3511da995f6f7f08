"""What becomes of a call's turn once its reply is over: it is committed, stored, and then reported."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace

from heartsay.dialogue import Conversation, TurnResult
from heartsay.voice.analyzer import SpeechAnalyzer, doubt_about
from heartsay.voice.manner import Manner
from heartsay.voice.playback import SpokenReply
from heartsay.voice.worker import Worker

logger = logging.getLogger(__name__)

# A turn is reported once it is stored, or after this long.
STORE_SECONDS = 1.0


class TurnCommitter:
    """Commits turns on `worker`, and gives each to `on_turn`, on the event loop and in the order they were said."""

    def __init__(self, analyzer: SpeechAnalyzer, worker: Worker, on_turn: Callable[[TurnResult], None]) -> None:
        self._analyzer, self._worker, self._on_turn = analyzer, worker, on_turn
        self._reports: set[asyncio.Task[None]] = set()

    @property
    def busy(self) -> bool:
        """Whether a turn has still to be reported."""
        return bool(self._reports)

    async def wait(self) -> None:
        """Wait until every turn so far has been reported."""
        await asyncio.gather(*self._reports)

    def commit(self, conversation: Conversation, reply: SpokenReply, heard: str | None) -> None:
        """Queue the turn for history and memory. `heard` is the part of a reply that was cut off."""
        timing = reply.timing()
        # Of a reply that failed, only what was played is known.
        heard = reply.text if reply.failed and heard is None else heard

        def commit() -> TurnResult | None:
            if not (utterance := reply.utterance) or (not reply.plan and doubt_about(utterance.segments)):
                return None
            # A draft that was cancelled before its start has no plan yet.
            plan = reply.plan or conversation.plan(utterance.text)
            plan = replace(plan, turn_id=utterance.id or plan.turn_id)
            result = conversation.commit(plan, reply.clauses or conversation.reply(plan), heard=heard, timing=timing)
            profile = conversation.profile
            if profile.hears_emotion and utterance.segments:
                profile.keep_baseline(self._analyzer.updated_baseline(utterance.segments, profile.voice_baseline))
            if reply.changes:
                profile.keep_manner(Manner.from_bytes(profile.manner).changed(reply.changes).to_bytes())
            return result

        report = asyncio.create_task(self._report(conversation, self._worker.run(commit), set(self._reports)))
        self._reports.add(report)
        report.add_done_callback(self._reports.discard)

    async def _report(
        self, conversation: Conversation, committed: asyncio.Future[TurnResult | None], earlier: set[asyncio.Task[None]]
    ) -> None:
        """Turns wait for the store side by side."""
        try:
            result = await committed
        except Exception as error:
            logger.error("A turn could not be kept (%s): run `heartsay doctor`.", type(error).__name__)
            return
        if result:
            await asyncio.to_thread(conversation.profile.recorder.wait, STORE_SECONDS)
            if earlier:
                await asyncio.wait(earlier)
            self._on_turn(result)

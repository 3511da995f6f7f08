"""The line on which a pipeline is timed. It sees only audio, so it treats every pipeline alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from livekit import rtc

from heartsay.dialogue import ends_sentence
from heartsay.voice.transports import BLOCKS_PER_SECOND, PlayedReply, Playout, RecordedTransport

# Longer than any reply.
SKIP_SECONDS = 60
# A piece's own time and the loudspeaker's clock may differ by a few blocks.
CLOCK_SLACK_SECONDS = 0.05


@dataclass(frozen=True)
class ReplyPiece:
    """A piece of a reply, and when its audio went to the output."""

    text: str
    at: float


class _CountingPlayout(Playout):
    received = 0
    """Samples of the latest reply that have arrived."""
    _arriving = False

    async def capture_frame(self, frame: rtc.AudioFrame) -> None:
        self.received = frame.samples_per_channel + (self.received if self._arriving else 0)
        self._arriving = True
        await super().capture_frame(frame)

    def flush(self) -> None:
        self._arriving = False
        super().flush()

    def clear_buffer(self) -> None:
        self._arriving = False
        super().clear_buffer()


class TimedLine(RecordedTransport):
    """A simulated microphone and loudspeaker that count how much of a reply has arrived and been played."""

    def __init__(self) -> None:
        super().__init__()
        self.playout = self._counting = _CountingPlayout(self.output_rate)
        self.live = True
        """Off, no audio moves, so a pipeline that waits its turn takes nothing from the one being timed."""
        self.skip_playback = True
        """Skip to the end of a reply once all of it has arrived, when there is nothing left to time."""
        self.talked_over = 0
        """Blocks from the start of the latest recording to the last block of a reply that was played under it."""
        self._blocks_said = 0

    @property
    def seconds_played(self) -> float:
        """How much of the current reply has been played."""
        return self.playout.played / self.output_rate

    @property
    def seconds_waiting(self) -> float:
        """Of the reply that is playing, how much has arrived and is not yet played."""
        return (self._counting.received - self.playout.played) / self.output_rate if self.playout.played else 0

    def tick(self, due: float) -> None:
        """Move one block of audio each way, if the line is live."""
        if not self.live:
            return
        speaking, before = self.speaking, self.playout.played
        super().tick(due)
        self._blocks_said = self._blocks_said + 1 if speaking else 0
        if self._blocks_said == 1:
            self.talked_over = 0
        if speaking and self.playout.played > before:
            self.talked_over = self._blocks_said
        if self.skip_playback and self.playout.complete and self.playout.played and not self.speaking:
            self.playout.pull(self.output_rate * SKIP_SECONDS)


def longest_gap_in_sentence(reply: PlayedReply, pieces: Sequence[ReplyPiece]) -> float:
    """The longest stall in seconds, leaving out only those that waited for a new sentence after a finished one."""
    new_sentences = [piece.at for last, piece in pairwise(pieces) if ends_sentence(last.text.strip())]
    runs = [len(list(same)) for _, same in groupby(reply.progress)]
    # After its last sentence, a reply may stay open for words that never come.
    if pieces and ends_sentence(pieces[-1].text.strip()):
        runs = runs[:-1]
    longest, block = 0.0, 0
    for blocks in runs:
        start, end = (reply.started_at + at / BLOCKS_PER_SECOND for at in (block + 1, block + blocks))
        if not any(start <= at <= end + CLOCK_SLACK_SECONDS for at in new_sentences):
            longest = max(longest, (blocks - 1) / BLOCKS_PER_SECOND)
        block += blocks
    return longest

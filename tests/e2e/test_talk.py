"""Real audio through real models, by the command and by the call."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

from heartsay.dialogue.guard import Guard
from heartsay.models import Kind, asset_for
from heartsay.voice.transports import RecordedTransport
from heartsay_audio import RATE
from heartsay_audio.files import read_audio, resample, write_audio
from heartsay_audio.tts import PiperSpeaker
from sound_checks import KEEP_SPEECH, was_played

# Runs the command with every connection and host look-up refused, and fails if one is tried.
OFFLINE = """
import sys
tried = []
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        tried.append(event)
        raise OSError("no network")
sys.addaudithook(refuse)
from heartsay.cli import main
status = main(sys.argv[1:])
assert not tried, tried
assert "torch" not in sys.modules
sys.exit(status)
"""


def heartsay(*arguments, speech=None):
    """What Piper says is kept in the folder `speech`."""
    program = [OFFLINE.replace("from heartsay.cli", KEEP_SPEECH + "from heartsay.cli"), speech] if speech else [OFFLINE]
    command = [sys.executable, "-c", *program, *map(str, arguments), "--json", "--set", "llm.seed=1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_what_is_said_in_one_run_is_spoken_back_in_the_next(models, say, tmp_path, any_llm_option):
    models.models.pull(models.assets())
    told, asked, quiet, out = (tmp_path / name for name in ("told.wav", "asked.mp3", "quiet.wav", "out.wav"))
    write_audio(told, say("My sister lives in Chicago, near the lake."), RATE)
    write_audio(asked, resample(say("Where does my sister live?"), RATE, 44_100), 44_100)
    write_audio(quiet, np.random.default_rng(0).normal(0, 0.05, 2 * RATE).astype(np.float32), RATE)

    [first] = heartsay("talk", "--in", quiet, told, "--out", out, "--user", "nadia", any_llm_option, speech=tmp_path)
    assert "chicago" in first["transcript"].lower()
    assert sum(first["emotion"]["voice"].values()) == pytest.approx(1)
    assert 0 < first["timing_ms"]["first_audio"] <= first["timing_ms"]["first_llm_audio"]
    assert was_played(first["reply"], tmp_path, read_audio(out))

    [second] = heartsay("talk", "--in", asked, "--out", out, "--user", "nadia", speech=tmp_path)
    assert "chicago" in second["memories"][0]["text"].lower()
    assert "chicago" in second["reply"].lower()
    assert was_played(second["reply"], tmp_path, read_audio(out))
    assert heartsay("memory", "search", "my sister", "--user", "piet") == []


class Market:
    """An LLM with one thing to say, so that the echo is known."""

    continues = False
    passes = 0
    reply = "The market opens at nine, so you have plenty of time. The fruit stalls are at the far end of the square."

    def chat(self, context_tokens=None, **options):
        return self

    def fits(self, *arguments):
        return True

    def prefill(self, *arguments):
        pass

    def stream(self, request):
        answered = any(each.role == "assistant" for each in request.messages)
        yield "The one by the river." if answered else self.reply

    close = prefill


class Laptop(RecordedTransport):
    """The loudspeaker reaches the microphone 150 ms late and 15 dB down."""

    def __init__(self, **options):
        super().__init__(**options)
        self._on_its_way = [np.zeros(160, dtype=np.float32)] * 15

    def capture(self, block):
        super().capture(block + self._on_its_way.pop(0))

    def render(self):
        block = super().render()
        there = np.interp(np.arange(160) * 1.5, np.arange(240), block).astype(np.float32)
        self._on_its_way.append(there * 10 ** (-15 / 20))
        return block


@pytest.mark.parametrize("interrupting", [False, True])
async def test_it_does_not_interrupt_itself_but_the_person_can(runtime, say, monkeypatch, interrupting):
    monkeypatch.setitem(runtime.__dict__, "llm", Market())
    # The reply can pass for advice, which is withheld if the synthetic voice happens to sound troubled.
    monkeypatch.setattr(Guard, "objection", lambda guard, sentence: None)
    # What the canceller leaves of the person's words depends on the very samples that it is taking out.
    voice = runtime.models.ready(asset_for(Kind.VOICE, runtime.settings.tts.voice))
    monkeypatch.setitem(runtime.__dict__, "speaker", PiperSpeaker(voice, threads=runtime.threads, repeatable=True))
    words = "Wait, hold on a moment, which town do you mean?"
    question, interruption = say("Tell me about the market."), say(words)
    turns = []
    call, line = runtime.call(turns.append), Laptop(cancel_echo=True)
    async with call.connected(line):
        await line.play(question)
        if interrupting:
            await line.until(lambda: line.playout.played > line.output_rate)
            await line.play(interruption)
        await line.until(call.is_idle)
    assert turns[0].interrupted == interrupting
    if interrupting:
        # Words spoken over the echo are damaged, in a way that depends on the instant at which they begin.
        heard, said = (set(re.findall(r"\w+", each.lower())) for each in (turns[-1].perception.transcript, words))
        assert len(heard & said) > len(said) / 2
        assert not heard & {"market", "plenty", "fruit", "stalls"}
        assert turns[-1].reply.startswith("The one by the river.")
    else:
        assert [turn.reply.startswith(Market.reply) for turn in turns] == [True]

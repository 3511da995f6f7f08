"""Live `talk`, through PortAudio and two null sinks of a private PulseAudio server."""

import ctypes.util
import json
import shutil
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from heartsay.dialogue.scripts import FIRST_GREETING
from heartsay_audio import RATE
from heartsay_audio.files import write_audio
from heartsay_lab.speed.wer import word_error_rate
from sound_checks import KEEP_SPEECH, was_played
from sound_server import sound_server

GIVE_UP_SECONDS = 300
SAID = "I have just planted tomatoes in my garden."


@pytest.fixture
def pulse(lacking):
    if not (shutil.which("pulseaudio") and shutil.which("paplay") and ctypes.util.find_library("portaudio")):
        lacking("needs PulseAudio and PortAudio")
    with sound_server() as environment:
        yield environment


def wait_until(condition, talk):
    """The watchdog ends the command, and so the wait."""
    while not condition():
        assert talk.poll() is None, "The command ended, or gave up, before this was played."
        time.sleep(0.5)


def test_live_talk_holds_a_turn(pulse, models, any_llm, say, tmp_path):
    models.models.pull(models.assets())
    write_audio(tmp_path / "turn.wav", say(SAID), RATE)
    program = KEEP_SPEECH + "from heartsay.cli import main; sys.exit(main(sys.argv[1:]))"
    # A slow machine would run out of time to extract facts at the end, and say so.
    options = ["--json", "--input-device=pulse", "--output-device=pulse", "--set=extraction.exit_seconds=0"]
    command = [sys.executable, "-c", program, tmp_path, "talk", *options]
    record = ["parec", "--device=room.monitor", "--format=float32le", f"--rate={RATE}", "--channels=1"]

    def finished(text):
        room = np.fromfile(tmp_path / "room.raw", dtype=np.float32)
        return not room[-RATE // 2 :].any() and was_played(text, tmp_path, np.trim_zeros(room))

    with (
        (tmp_path / "room.raw").open("wb") as raw,
        subprocess.Popen([*record, "--latency-msec=50"], env=pulse, stdout=raw) as recorder,
        subprocess.Popen(command, env=pulse, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as talk,
    ):
        watchdog = threading.Timer(GIVE_UP_SECONDS, talk.kill)
        watchdog.start()
        try:
            assert "Listening" in (first := talk.stderr.readline()), first + talk.stderr.read()
            wait_until(lambda: finished(FIRST_GREETING), talk)
            subprocess.run(["paplay", "-d", "mouth", tmp_path / "turn.wav"], env=pulse, check=True)
            turn = json.loads(talk.stdout.readline())
            wait_until(lambda: finished(turn["reply"]), talk)
        finally:
            recorder.terminate()
            talk.send_signal(signal.SIGINT)
            rest = talk.communicate()
            watchdog.cancel()
    # ALSA itself reports late buffers, which depend on how busy the machine is.
    complaints = [line for line in "".join(rest).splitlines() if "underrun" not in line and "overrun" not in line]
    assert (talk.returncode, complaints) == (0, [])
    assert word_error_rate([SAID], [turn["transcript"]]) < 0.4
    assert (turn["error"], turn["interrupted"]) == (None, False)

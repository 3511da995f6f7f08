"""`heartsay demo`: a second voice plays a person over two visits. The replies are made as it runs."""

import tempfile
from argparse import Namespace
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import numpy as np
import soxr
from rich.rule import Rule

from heartsay.cli.talk import check_output, run_until_stopped
from heartsay.cli.terminal import Terminal
from heartsay.cli.views import report_spoken
from heartsay.errors import DeviceError
from heartsay.runtime import Runtime
from heartsay.voice.transports import RECORDING_RATE, RecordedTransport
from heartsay.voice.transports.device import Monitor, find_device
from heartsay_audio import RATE, Samples
from heartsay_audio.files import resample, write_audio

VISITS = {
    "First visit": (
        "I have a job interview on Friday, and I'm so nervous that I can't sleep.",
        "Walking my dog by the river usually calms me down. His name is Biscuit.",
    ),
    "Second visit: a new conversation, with only its memory": (
        "Do you remember what my dog is called?",
        "I'm getting nervous about the interview again. What could I do to calm down?",
    ),
}


def demo(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    check_output(options.out)
    runtime.models.pull(runtime.assets())
    # The demo's person is made up, so they stay out of the real memory.
    with (
        tempfile.TemporaryDirectory(prefix="heartsay-demo-") as folder,
        runtime.with_data(Path(folder)) as scratch,
    ):
        run_until_stopped(_play(scratch, terminal, options.out))


async def _play(runtime: Runtime, terminal: Terminal, out: Path | None) -> None:
    terminal.status("Loading the models")
    person = runtime.sample_speaker()
    resampler = soxr.ResampleStream(RATE, RECORDING_RATE, 1, quality="QQ")
    recording: list[Samples] = []
    with ExitStack() as stack:
        monitor = None
        with suppress(DeviceError):
            monitor = stack.enter_context(Monitor(find_device("output"), RECORDING_RATE))

        def tap(said: Samples, replied: Samples) -> None:
            recording.append(replied + np.resize(resampler.resample_chunk(said), len(replied)))
            if monitor:
                monitor.play(recording[-1])

        for title, turns in VISITS.items():
            clips = [resample(person.speak(turn), person.rate) for turn in turns]
            call, line = runtime.call(partial(report_spoken, terminal)), RecordedTransport()
            line.tap = tap
            async with call.connected(line):
                terminal.show(Rule(title, style="dim"))
                for clip in clips:
                    terminal.status("Talking")
                    await line.play(clip)
                    await line.until(call.is_idle)
    if out:
        write_audio(out, np.concatenate(recording), RECORDING_RATE)
    elif not monitor:
        terminal.show("No loudspeaker was found. To hear this, run `heartsay demo --out demo.wav`.")
    terminal.show("Your turn: `heartsay talk` listens on your microphone, and `heartsay chat` reads what you type.")

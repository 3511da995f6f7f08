"""`heartsay talk`, `chat`, `demo` and `analyze`."""

import gc
import signal
import sys
import tempfile
import time
from collections import deque
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.rule import Rule
from typer import Argument, Option, Typer

from heartsay.cli.command import Command, Invocation, check_output, exclusive
from heartsay.cli.terminal import LABEL_WIDTH, Terminal, plain, rows, stdin_lines, table
from heartsay.cli.views import perception_rows, reasons, report_spoken
from heartsay.errors import DeviceError, InputError

if TYPE_CHECKING:
    from heartsay.dialogue import Clause, Conversation, TurnResult
    from heartsay.perception import Reading
    from heartsay.runtime import Runtime
    from heartsay.voice.events import CallEvent, Doubt
    from heartsay_audio import Samples

# More than trends and intent look back over.
EARLIER_TURNS = 6
# What the demo's person says, in a second voice. The replies are made as it runs.
DEMO_VISITS = {
    "First visit": (
        "I have a job interview on Friday, and I'm so nervous that I can't sleep.",
        "Walking my dog by the river usually calms me down. His name is Biscuit.",
    ),
    "Second visit: a new conversation, with only its memory": (
        "Do you remember what my dog is called?",
        "I'm getting nervous about the interview again. What could I do to calm down?",
    ),
}
DOUBTS = {"unclear": "too unclear", "not_english": "not English"}

app = Typer()


@app.command(cls=Command)
def talk(
    ctx: Invocation,
    inputs: Annotated[list[Path] | None, Option("--in", metavar="FILE...", help="Recordings of your turns.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write the spoken replies to --in.")] = None,
    input_device: Annotated[
        str | None, Option(metavar="DEVICE", help="A microphone's number, or part of its name.")
    ] = None,
    output_device: Annotated[
        str | None, Option(metavar="DEVICE", help="A loudspeaker's number, or part of its name.")
    ] = None,
    push_to_talk: Annotated[bool, Option("--push-to-talk", help="Listen only from one Enter to the next.")] = False,
    list_devices: Annotated[bool, Option("--list-devices", help="List the sound devices and stop.")] = False,
) -> None:
    """Converse by microphone, or from recordings."""
    from heartsay_audio.files import read_audio

    runtime, terminal = ctx.runtime, ctx.terminal
    exclusive({"--in": bool(inputs), "--push-to-talk": push_to_talk})
    if list_devices:
        _list_devices(terminal)
    elif inputs:
        # Every file is checked before anything is loaded or stored.
        recordings = [(path, read_audio(path)) for path in inputs]
        check_output(out, inputs)
        _run_until_stopped(_from_files(recordings, out, runtime, terminal))
    elif out:
        raise InputError("--out holds the replies to recordings: give those with --in.")
    else:
        with suppress(KeyboardInterrupt):  # the usual way to end a conversation
            _run_until_stopped(_live(input_device, output_device, push_to_talk, runtime, terminal))


def _run_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """Run a conversation. Being told to terminate ends it as Ctrl+C does, with its turns stored."""
    import asyncio

    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    # A job started in the background inherits an ignored Ctrl+C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    asyncio.run(work)


async def _from_files(
    recordings: Sequence[tuple[Path, "Samples"]], out: Path | None, runtime: "Runtime", terminal: Terminal
) -> None:
    from heartsay.voice.events import Transcribed
    from heartsay.voice.transports import RecordedTransport
    from heartsay_audio.files import write_audio

    turns: list[TurnResult] = []
    doubts: list[Doubt] = []

    def on_turn(turn: "TurnResult") -> None:
        turns.append(turn)
        report_spoken(terminal, turn)

    def on_event(event: "CallEvent") -> None:
        if isinstance(event, Transcribed) and event.doubt:
            doubts.append(event.doubt)

    terminal.status("Loading the models")
    call, transport = runtime.call(on_turn, on_event=on_event), RecordedTransport()
    try:
        async with call.connected(transport):
            for path, audio in recordings:
                terminal.status(f"Listening to {path.name}")
                before = len(turns)
                await transport.play(audio)
                await transport.until(call.is_idle)
                if doubts:
                    terminal.note(f"Speech in {path} was {DOUBTS[doubts[-1]]}, and was left out.")
                elif len(turns) == before:
                    terminal.note(f"No speech was heard in {path}.")
                doubts.clear()
    finally:
        if out:
            write_audio(out, transport.recording(), transport.output_rate)


async def _live(
    input_device: str | None, output_device: str | None, push_to_talk: bool, runtime: "Runtime", terminal: Terminal
) -> None:
    import asyncio

    from heartsay.cli.enter_key import follow_enter
    from heartsay.voice.transports.device import DeviceTransport, find_device

    microphone = find_device("input", input_device)
    loudspeaker = find_device("output", output_device)
    terminal.status("Loading the models")
    runtime.llm.check()
    call = runtime.call(partial(report_spoken, terminal))
    transport = DeviceTransport(microphone, loudspeaker, cancel_echo=runtime.settings.turns.echo_cancellation)
    transport.microphone.muted = push_to_talk
    async with call.connected(transport):
        # A full collection of all that is loaded would hold up the sound callbacks for longer than their buffer.
        gc.freeze()
        terminal.note(f"Listening on {microphone.name}, speaking on {loudspeaker.name}. Ctrl+C ends the conversation.")
        terminal.show(rows([("Heartsay", plain(call.greet(), "bold cyan")), ("", plain(""))]))
        endings = [transport.until_lost(), *([follow_enter(call, terminal)] if push_to_talk else [])]
        tasks = [asyncio.create_task(each) for each in endings]
        try:
            await next(asyncio.as_completed(tasks))
        finally:
            for task in tasks:
                task.cancel()


def _list_devices(terminal: Terminal) -> None:
    from heartsay.voice.transports.device import list_devices

    listing = table("number", "name", "use")
    for device in list_devices():
        terminal.result(device, None)
        use = " and ".join(way for way in ("input", "output") if device[way])
        listing.add_row(str(device["index"]), plain(device["name"]), use)
    terminal.show(listing if listing.row_count else "There are no sound devices.")


@app.command(cls=Command)
def chat(ctx: Invocation) -> None:
    """Converse by typing. Each line is a turn."""
    runtime, terminal = ctx.runtime, ctx.terminal
    terminal.status("Loading the models")
    conversation = runtime.conversation()
    live = sys.stdin.isatty() and not terminal.as_json
    try:
        if live:
            conversation.prefill()
        if not terminal.as_json:
            terminal.show(rows([("Heartsay", plain(conversation.greeting(), "bold cyan"))]))
            _prompt(terminal, live)
        for line in stdin_lines():
            try:
                _typed_turn(conversation, line, terminal, live)
            except InputError as error:
                terminal.problem(str(error))
            _prompt(terminal, live)
    finally:
        conversation.close()


def _prompt(terminal: Terminal, live: bool) -> None:
    terminal.show("")
    if live:
        terminal.out.print(plain(f"{'you':>{LABEL_WIDTH}}  ", "dim"), end="")


def _typed_turn(conversation: "Conversation", line: str, terminal: Terminal, live: bool) -> None:
    def stream(clause: "Clause") -> None:
        terminal.out.print(plain(clause.text + " ", "bold cyan"), end="", soft_wrap=True)
        if live:
            time.sleep(clause.pause)

    if not terminal.as_json:
        if not live:
            terminal.show(rows([("you", plain(line, "bold"))]))
        terminal.out.print(plain(f"{'Heartsay':>{LABEL_WIDTH}}  ", "dim"), end="")
    turn = conversation.say(line, on_clause=None if terminal.as_json else stream)
    terminal.show("")
    terminal.result(turn.to_json(), rows(reasons(turn)))
    if turn.error:
        terminal.problem(turn.error)


@app.command(cls=Command)
def demo(
    ctx: Invocation,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write a recording of it.")] = None,
) -> None:
    """Hear a short conversation over two visits."""
    check_output(out)
    ctx.runtime.models.pull(ctx.runtime.assets())
    # The demo's person is made up, so they stay out of the real memory.
    with (
        tempfile.TemporaryDirectory(prefix="heartsay-demo-") as folder,
        ctx.runtime.with_data(Path(folder)) as scratch,
    ):
        _run_until_stopped(_play_demo(scratch, ctx.terminal, out))


async def _play_demo(runtime: "Runtime", terminal: Terminal, out: Path | None) -> None:
    import numpy as np
    import soxr

    from heartsay.voice.transports import RECORDING_RATE, RecordedTransport
    from heartsay.voice.transports.device import Monitor, find_device
    from heartsay_audio import RATE
    from heartsay_audio.files import resample, write_audio

    terminal.status("Loading the models")
    person = runtime.sample_speaker()
    resampler = soxr.ResampleStream(RATE, RECORDING_RATE, 1, quality="QQ")
    recording: list[Samples] = []
    with ExitStack() as stack:
        monitor = None
        with suppress(DeviceError):
            monitor = stack.enter_context(Monitor(find_device("output"), RECORDING_RATE))

        def tap(said: "Samples", replied: "Samples") -> None:
            recording.append(replied + np.resize(resampler.resample_chunk(said), len(replied)))
            if monitor:
                monitor.play(recording[-1])

        for title, turns in DEMO_VISITS.items():
            clips = [resample(person.speak(turn), person.rate) for turn in turns]
            call, transport = runtime.call(partial(report_spoken, terminal)), RecordedTransport()
            transport.tap = tap
            async with call.connected(transport):
                terminal.show(Rule(title, style="dim"))
                for clip in clips:
                    terminal.status("Talking")
                    await transport.play(clip)
                    await transport.until(call.is_idle)
    if out:
        write_audio(out, np.concatenate(recording), RECORDING_RATE)
    elif not monitor:
        terminal.show("No loudspeaker was found. To hear this, run `heartsay demo --out demo.wav`.")
    terminal.show("Your turn: `heartsay talk` listens on your microphone, and `heartsay chat` reads what you type.")


@app.command(cls=Command)
def analyze(
    ctx: Invocation,
    files: Annotated[list[Path] | None, Argument(metavar="FILE...", help="Recordings.")] = None,
    text: Annotated[
        str | None, Option("--text", metavar="TEXT", help="Typed words, or - for each line of standard input.")
    ] = None,
    same_speaker: Annotated[bool, Option("--same-speaker", help="They are one person's successive turns.")] = False,
) -> None:
    """Read words, feeling, intent and risk. Nothing is stored."""
    from heartsay.perception import NOTHING_HEARD, Perception

    if bool(files) == (text is not None):
        raise InputError("Give either recordings or --text, as in `heartsay analyze FILE...`.")
    typed = stdin_lines() if text == "-" else [text or ""]
    turns = _heard(files, ctx.runtime, same_speaker) if files else ((None, t, None) for t in typed)
    earlier: deque[Perception] = deque(maxlen=EARLIER_TURNS if same_speaker else 0)
    for path, said, voice in turns:
        source = [("file", plain(str(path)))] if path else []
        if not said.strip():
            ctx.terminal.result(NOTHING_HEARD, rows([*source, ("words", plain("none", "dim")), ("", plain(""))]))
            continue
        turn = ctx.runtime.perceiver.read(said, voice, list(earlier))
        earlier.append(turn)
        words = ("words", plain(turn.transcript, "bold"))
        ctx.terminal.result(turn.to_json(), rows([*source, words, *perception_rows(turn), ("", plain(""))]))


def _heard(
    files: list[Path], runtime: "Runtime", same_speaker: bool
) -> Iterator[tuple[Path | None, str, "Reading | None"]]:
    from heartsay.voice import words_of
    from heartsay_audio.files import read_audio

    baseline, hears_emotion = None, runtime.settings.consent.voice_emotion
    for path in files:
        audio = read_audio(path)
        parts = runtime.analyzer.analyze_recording(audio)
        yield (
            path,
            words_of(parts),
            runtime.analyzer.voice_emotion(parts, baseline) if parts and hears_emotion else None,
        )
        if parts and same_speaker:
            baseline = runtime.analyzer.updated_baseline(parts, baseline)

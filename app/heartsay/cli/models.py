"""`heartsay models ...` and `heartsay doctor`."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from heartsay.cli.command import Command, Invocation
from heartsay.cli.terminal import plain, table
from heartsay.errors import DeviceError, HeartsayError, ModelError

if TYPE_CHECKING:
    from heartsay.models import Kind
    from heartsay.runtime import Runtime

# These wheels hold compiled code, so importing them finds any system library that is missing.
_COMPILED = (
    "av",
    "ctranslate2",
    "livekit.rtc",
    "onnxruntime",
    "piper.espeakbridge",
    "qdrant_edge",
    "soundfile",
)
_SENTENCE = "The garden is quiet today."

app = Typer()
group = Typer(help="See, fetch and repair the pretrained models.")
app.add_typer(group, name="models")


@group.command(cls=Command)
def pull(ctx: Invocation, force: Annotated[bool, Option("--force", help="Fetch everything again.")] = False) -> None:
    """Download and convert what is missing or damaged."""
    from heartsay.models import needed_assets

    runtime = ctx.runtime
    # A model is repaired before it is tried on a GPU. One that fails there is then fetched for the CPU.
    planned = needed_assets(runtime.settings, runtime.default_voice(fetch=True), runtime.devices.planned)
    runtime.models.pull(planned, force=force)
    runtime.models.pull([asset for asset in runtime.assets() if asset not in planned], force=force)
    list_models(ctx)


@group.command("list", cls=Command)
def list_models(ctx: Invocation) -> None:
    """Show the models that the settings need."""
    from heartsay.models import needed_assets

    runtime, terminal = ctx.runtime, ctx.terminal
    settings, store = runtime.settings, runtime.models
    listing = table("job", "model", "state", "download")
    for asset in needed_assets(settings, runtime.default_voice(), runtime.devices.planned):
        state = "missing" if not store.has(asset) else "damaged" if store.damage(asset) else "ready"
        details = {"kind": asset.kind, "name": asset.name, "state": state, "download_mb": asset.megabytes}
        terminal.result(details | {"path": str(store.path(asset))}, None)
        size = f"{asset.megabytes:,} MB" if asset.megabytes else ""
        listing.add_row(asset.kind, plain(asset.name), plain(state, "green" if state == "ready" else "red"), size)
    terminal.show(listing)
    terminal.show(plain(f"They are kept in {store.root}.", "dim"))


@app.command(cls=Command)
def doctor(ctx: Invocation) -> None:
    """Test every part, and say where it runs. Nothing is downloaded."""
    from heartsay_audio import AudioError

    runtime, terminal = ctx.runtime, ctx.terminal
    runtime.models.may_download = False
    report, failures = table("part", "state", "detail"), []
    for name, check in _CHECKS.items():
        terminal.status(f"Checking {name}")
        try:
            state, detail = "ok", check(runtime)
        except (HeartsayError, AudioError, ImportError, OSError) as error:
            # Without a microphone, everything but live talk still works. Without a GPU, it all does, more slowly.
            optional = name == "sound" or (name == "gpu" and runtime.settings.device == "auto")
            state, detail = "warning" if optional else "failed", str(error)
        failures += [detail] * (state == "failed")
        terminal.result({"check": name, "ok": state == "ok", "state": state, "detail": detail}, None)
        report.add_row(name, plain(state, {"ok": "green", "warning": "yellow"}.get(state, "red")), plain(detail))
    terminal.show(report)
    if failures:
        terminal.problem(failures[0])


def _gpu(runtime: "Runtime") -> str:
    from heartsay.gpu import Gpu, NoGpuError

    gpu = runtime.devices.gpu
    if isinstance(gpu, Gpu):
        return f"{gpu.name}, with {gpu.gigabytes:.0f} GB and a driver for CUDA {gpu.cuda}"
    if isinstance(gpu, NoGpuError) and runtime.settings.device != "cuda":
        return f"none is used. {gpu}"
    raise gpu


def _libraries(runtime: "Runtime") -> str:
    for name in _COMPILED:
        try:
            importlib.import_module(name)
        except (ImportError, OSError) as error:
            raise DeviceError(f"{name} does not load ({error}): install what it names.") from None
    return "all load"


def _sound(runtime: "Runtime") -> str:
    from heartsay.voice.transports.device import find_device

    return f"in: {find_device('input').name}; out: {find_device('output').name}"


def _where(runtime: "Runtime", kind: "Kind") -> str:
    placement = runtime.placement(kind)
    return f"{placement.asset.name} on {placement.device} ({placement.reason})"


def _text(runtime: "Runtime") -> str:
    runtime.perceiver.read(_SENTENCE)
    return f"{runtime.encoder.name} on cpu"


def _speech(runtime: "Runtime") -> str:
    from heartsay.models import Kind

    if not runtime.speaker.speak(_SENTENCE).any():
        raise ModelError("The voice makes no sound: run `heartsay models pull --force`.")
    return _where(runtime, Kind.VOICE)


def _hearing(runtime: "Runtime") -> str:
    from heartsay.models import Kind, asset_for
    from heartsay.voice import words_of
    from heartsay_audio.files import resample

    person = runtime.sample_speaker()
    parts = runtime.analyzer.analyze_recording(resample(person.speak(_SENTENCE), person.rate))
    if "quiet" not in words_of(parts).lower():
        raise ModelError(f"{_SENTENCE!r} was heard as {words_of(parts)!r}: check asr.model.")
    runtime.analyzer.voice_emotion(parts, None)
    where = f"{_where(runtime, Kind.ASR)}, as {runtime.whisper.engine.compute_type}"
    beside = runtime.voice_encoder.name
    is_shared = runtime.placement(Kind.ASR).asset == asset_for(Kind.ASR, beside)
    return where if is_shared else f"{where}; voice emotion through {beside} on cpu"


def _llm(runtime: "Runtime") -> str:
    from heartsay.llm import Message, Request
    from heartsay.models import Kind

    settings = runtime.settings.llm
    if not next(runtime.llm.chat().stream(Request([Message("user", "Say hello.")], 4)), None):
        raise ModelError("The LLM gives no answer: check llm.model.")
    return f"{settings.model} at {settings.base_url.host}" if settings.base_url else _where(runtime, Kind.LLM)


def _memory(runtime: "Runtime") -> str:
    runtime.memory.prepare(runtime.settings.user)
    return f"{len(runtime.memory.facts(runtime.settings.user))} facts in {runtime.settings.data_dir}"


_CHECKS: dict[str, Callable[["Runtime"], str]] = {
    "gpu": _gpu,
    "libraries": _libraries,
    "sound": _sound,
    "text": _text,
    "tts": _speech,
    "asr": _hearing,
    "llm": _llm,
    "memory": _memory,
}

"""The machine's own microphone and loudspeaker, through PortAudio."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal, Self

import soxr

from heartsay.errors import DeviceError
from heartsay.voice.transports import BLOCKS_PER_SECOND, Transport
from heartsay_audio import Samples
from heartsay_audio.files import resample

# Tried in order. Each divides into blocks of 10 ms.
RATES = (48_000, 44_100, 32_000, 16_000, 8_000)
# Enough buffer to ride out a moment when both cores are busy with a reply.
LATENCY_SECONDS = 0.08
MONITOR_SECONDS = 0.25
_NOUNS = {"input": "microphone", "output": "loudspeaker"}

Direction = Literal["input", "output"]


@dataclass(frozen=True)
class SoundDevice:
    """A device by PortAudio's number, with a sample rate that it takes."""

    index: int
    name: str
    rate: int


def portaudio() -> ModuleType:
    """Import `sounddevice`. Raises `DeviceError` if the system lacks PortAudio."""
    try:
        import sounddevice
    except OSError:
        fix = "install it, for example with `apt install libportaudio2`"
        raise DeviceError(f"The PortAudio library is missing, so no microphone can be used: {fix}.") from None
    module: ModuleType = sounddevice
    return module


def list_devices() -> list[dict[str, Any]]:
    """Each device's `index` and `name`, and whether it has an `input` and an `output`."""
    return [
        {
            "index": each["index"],
            "name": each["name"],
            "input": each["max_input_channels"] > 0,
            "output": each["max_output_channels"] > 0,
        }
        for each in portaudio().query_devices()
    ]


def find_device(direction: Direction, wanted: str | None = None) -> SoundDevice:
    """The device with this number, or this in its name, or else the default. Raises `DeviceError` if none will do."""
    sound, noun = portaudio(), _NOUNS[direction]
    try:
        info = sound.query_devices(int(wanted) if wanted and wanted.isdecimal() else wanted, direction)
    except (ValueError, OverflowError, sound.PortAudioError):
        if wanted:
            raise DeviceError(f"No single {noun} matches {wanted!r}: see `heartsay talk --list-devices`.") from None
        raise DeviceError(f"No {noun} was found: connect one, or use `heartsay talk --in FILE --out FILE`.") from None
    check = sound.check_input_settings if direction == "input" else sound.check_output_settings
    for rate in RATES:
        try:
            check(info["index"], channels=1, dtype="float32", samplerate=rate)
        except sound.PortAudioError:
            continue
        return SoundDevice(info["index"], info["name"], rate)
    raise DeviceError(f"The {noun} {info['name']!r} is busy or takes no usual rate: choose another device.")


def play(audio: Samples, rate: int, loudspeaker: SoundDevice) -> None:
    """Play audio to its end. Raises `DeviceError` if the loudspeaker cannot be opened."""
    sound = portaudio()
    try:
        sound.play(resample(audio, rate, loudspeaker.rate), loudspeaker.rate, device=loudspeaker.index, blocking=True)
    except sound.PortAudioError as error:
        raise DeviceError(f"{loudspeaker.name!r} cannot be opened ({error.args[0]}): choose another.") from None


class DeviceTransport(Transport):
    """A microphone and a loudspeaker of this machine. Entering it raises `DeviceError` if either cannot be opened."""

    def __init__(self, microphone: SoundDevice, loudspeaker: SoundDevice, *, cancel_echo: bool) -> None:
        super().__init__(microphone.rate, loudspeaker.rate, cancel_echo=cancel_echo)
        self._devices = microphone, loudspeaker
        self._streams = ExitStack()
        self._stopped = asyncio.Event()

    async def __aenter__(self) -> Self:
        sound = portaudio()
        ways = zip(self._devices, (sound.InputStream, sound.OutputStream), (self._heard, self._wanted), strict=True)
        for device, stream, callback in ways:
            try:
                opened = stream(
                    device=device.index,
                    samplerate=device.rate,
                    blocksize=device.rate // BLOCKS_PER_SECOND,
                    channels=1,
                    dtype="float32",
                    latency=LATENCY_SECONDS,
                    callback=callback,
                    finished_callback=self._finished,
                )
                self._streams.callback(opened.close)
                opened.start()
            except sound.PortAudioError as error:
                self._streams.close()
                raise DeviceError(f"{device.name!r} cannot be opened ({error.args[0]}): choose another.") from None
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._streams.close()

    async def until_lost(self) -> None:
        """Wait for as long as both devices work, and then raise `DeviceError`."""
        await self._stopped.wait()
        raise DeviceError("The microphone or the loudspeaker went away: connect it and start again.")

    def _finished(self) -> None:
        self._loop.call_soon_threadsafe(self._stopped.set)

    def _heard(self, block: Samples, *details: object) -> None:
        self.capture(block[:, 0])

    def _wanted(self, block: Samples, *details: object) -> None:
        block[:, 0] = self.render()


class Monitor:
    """Lets a person listen in on audio that something else keeps time for."""

    def __init__(self, loudspeaker: SoundDevice, rate: int) -> None:
        self._device = loudspeaker
        self._resampler = soxr.ResampleStream(rate, loudspeaker.rate, 1)
        self._writer = ThreadPoolExecutor(1, "heartsay-monitor")

    def __enter__(self) -> Self:
        sound, device = portaudio(), self._device
        try:
            self._stream = sound.OutputStream(device.rate, device=device.index, channels=1, latency=MONITOR_SECONDS)
            self._stream.start()
        except sound.PortAudioError as error:
            raise DeviceError(f"{device.name!r} cannot be opened ({error.args[0]}): choose another.") from None
        return self

    def __exit__(self, *exception: object) -> None:
        self._writer.shutdown(cancel_futures=True)
        self._stream.close()

    def play(self, block: Samples) -> None:
        """Queue a block for the loudspeaker, without waiting."""
        self._writer.submit(self._stream.write, self._resampler.resample_chunk(block))

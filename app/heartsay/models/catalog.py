"""What each model is called on the hub, and roughly how large it is."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from heartsay.config import AUTO, Settings
from heartsay.errors import ConfigError

TEXT_ENCODER = "Xenova/all-MiniLM-L6-v2"
READER = "sentence-transformers/all-mpnet-base-v2"
ENTAILMENT = "cross-encoder/nli-deberta-v3-xsmall"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
VOICE_ENCODER = "openai/whisper-base"
LARGEST_ASR = "openai/whisper-large-v3-turbo"
VOICES = "rhasspy/piper-voices"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
PIPER_VOICE, KOKORO_VOICE = "en_US-ljspeech-medium", "af_heart"
CHOICES = {
    PIPER_VOICE: ("Piper", "an American woman"),
    "en_US-kristin-medium": ("Piper", "an American woman"),
    "en_US-john-medium": ("Piper", "an American man"),
    "en_US-norman-medium": ("Piper", "an American man"),
    "en_GB-cori-high": ("Piper", "a British woman"),
    KOKORO_VOICE: ("Kokoro", "an American woman"),
    "am_michael": ("Kokoro", "an American man"),
    "bf_emma": ("Kokoro", "a British woman"),
    "bm_george": ("Kokoro", "a British man"),
}
"""The voices that a user may choose, each with its engine and what it sounds like."""
KOKORO_VOICES = tuple(name for name, (engine, _) in CHOICES.items() if engine == "Kokoro")

_MEGABYTES = {
    **dict.fromkeys(KOKORO_VOICES, 328),
    TEXT_ENCODER: 91,
    READER: 439,
    ENTAILMENT: 292,
    RERANKER: 92,
    "openai/whisper-tiny": 155,
    "openai/whisper-base": 295,
    "openai/whisper-small": 970,
    LARGEST_ASR: 1623,
    "HuggingFaceTB/SmolLM2-135M-Instruct": 272,
    "HuggingFaceTB/SmolLM2-360M-Instruct": 727,
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": 3426,
    "HuggingFaceTB/SmolLM3-3B": 6168,
}
_VOICE_MEGABYTES = {"medium": 64, "high": 115}
_VOICE_NAME = re.compile(r"([a-z]{2,3})_([A-Z]{2})-(\w+)-(x_low|low|medium|high)")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Kind(StrEnum):
    """The job that a model does."""

    TEXT = "text"
    READER = "reader"
    ENTAILMENT = "entailment"
    RERANKER = "reranker"
    ASR = "asr"
    LLM = "llm"
    VOICE = "voice"


@dataclass(frozen=True)
class Asset:
    """A model, by its hub name or by the path of a ready copy."""

    kind: Kind
    name: str
    device: str = "cpu"
    """For the CPU, a Whisper or an LLM is converted. For any other device, it is kept as the hub has it."""

    @property
    def local(self) -> Path | None:
        """The user's own copy, when the name is a path."""
        is_path = (
            self.name.startswith((".", "~")) or self.name.endswith((".onnx", ".bin")) or Path(self.name).is_absolute()
        )
        return Path(self.name).expanduser() if is_path else None

    @property
    def is_kokoro(self) -> bool:
        """Whether it is one of Kokoro's voices, which are installed together, with their one model."""
        return self.kind is Kind.VOICE and self.name in KOKORO_VOICES

    @property
    def folder_name(self) -> str:
        """The name of its folder in the `ModelStore`."""
        name = (KOKORO if self.is_kokoro else self.name).replace("/", "--")
        return name + ("--torch" if self.device != "cpu" else "--cpu" if self.kind is Kind.LLM else "")

    @property
    def megabytes(self) -> int | None:
        """The size of the download, where it is known."""
        return _MEGABYTES.get(self.name) or _VOICE_MEGABYTES.get(self.name.rpartition("-")[2])

    @property
    def voice_path(self) -> str:
        """Where a Piper voice lies in its repository."""
        locale, speaker, quality = self.name.split("-")
        return f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{self.name}.onnx"


def asset_for(kind: Kind, name: str = TEXT_ENCODER) -> Asset:
    """Name a model, refusing what can be neither on the hub nor on disk."""
    asset = Asset(kind, name)
    pattern, example = (_VOICE_NAME, "en_US-john-medium") if kind is Kind.VOICE else (_HUB_NAME, "owner/name")
    if not (asset.local or asset.is_kokoro or pattern.fullmatch(name)):
        raise ConfigError(f"{name!r} does not name a {kind} model: give a name like {example}, or a path.")
    return asset


def needed_assets(
    settings: Settings, auto_voice: str = PIPER_VOICE, placed: Callable[[Asset], Asset] = lambda asset: asset
) -> list[Asset]:
    """Every model that these settings can use. `auto_voice` is what `tts.voice = "auto"` comes to.

    `placed` turns the CPU's Whisper or LLM into the one for the device that the stage runs on.
    """
    assets = [
        asset_for(Kind.TEXT),
        asset_for(Kind.READER, READER),
        asset_for(Kind.ENTAILMENT, ENTAILMENT),
        asset_for(Kind.RERANKER, RERANKER),
        placed(asset_for(Kind.ASR, settings.asr.model)),
        asset_for(Kind.ASR, VOICE_ENCODER),
        asset_for(Kind.VOICE, auto_voice if settings.tts.voice == AUTO else settings.tts.voice),
        asset_for(Kind.VOICE, settings.tts.sample_voice),
    ]
    if not settings.llm.base_url:
        assets.append(placed(asset_for(Kind.LLM, settings.llm.model)))
    return list(dict.fromkeys(assets))

"""Pretrained models: which ones the settings need, fetching and converting them, and where they run."""

from heartsay.models.catalog import (
    CHOICES,
    ENTAILMENT,
    READER,
    RERANKER,
    VOICE_ENCODER,
    Asset,
    Kind,
    asset_for,
    needed_assets,
)
from heartsay.models.devices import Devices, Placement
from heartsay.models.store import ModelStore
from heartsay.models.voices import auto_voice, installed_voices

__all__ = [
    "CHOICES",
    "ENTAILMENT",
    "READER",
    "RERANKER",
    "VOICE_ENCODER",
    "Asset",
    "Devices",
    "Kind",
    "ModelStore",
    "Placement",
    "asset_for",
    "auto_voice",
    "installed_voices",
    "needed_assets",
]

"""Pretrained models: which ones the settings need, fetching and converting them, and where they run."""

from heartsay.models.catalog import ENTAILMENT, READER, RERANKER, VOICE_ENCODER, Asset, Kind, asset_for, needed_assets
from heartsay.models.devices import Placement, cuda_obstacle, place
from heartsay.models.store import ModelStore

__all__ = [
    "ENTAILMENT",
    "READER",
    "RERANKER",
    "VOICE_ENCODER",
    "Asset",
    "Kind",
    "ModelStore",
    "Placement",
    "asset_for",
    "cuda_obstacle",
    "needed_assets",
    "place",
]

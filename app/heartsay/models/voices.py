"""Which voice speaks when the settings leave it open, and which others are there to choose."""

import logging

from heartsay.config import has_spare_cores
from heartsay.models.catalog import CHOICES, KOKORO_VOICE, PIPER_VOICE, Kind, asset_for
from heartsay.models.store import ModelStore

logger = logging.getLogger(__name__)


def installed_voices(store: ModelStore) -> list[str]:
    """Those of `CHOICES` that need no download."""
    return [name for name in CHOICES if store.has(asset_for(Kind.VOICE, name))]


def auto_voice(store: ModelStore, *, fetch: bool) -> str:
    """Kokoro where there are cores for it to keep up, and otherwise Piper.

    An installation that has only Piper's voice keeps it, so that it starts offline. With `fetch`, one that has neither
    gets Kokoro now, as some mirrors of the hub lack its voices.
    """
    kokoro, installed = asset_for(Kind.VOICE, KOKORO_VOICE), installed_voices(store)
    if not has_spare_cores() or (PIPER_VOICE in installed and KOKORO_VOICE not in installed):
        return PIPER_VOICE
    if fetch and store.may_download and KOKORO_VOICE not in installed:
        from heartsay.models.hub import NotOnHubError

        try:
            store.pull([kokoro])
        except NotOnHubError as error:
            logger.warning("%s Piper speaks instead.", error)
            return PIPER_VOICE
    return KOKORO_VOICE

"""The `[memory]` section of the configuration."""

from heartsay.config import IN_PROCESS, MemorySettings

__all__ = ["IN_PROCESS", "MemorySettings"]

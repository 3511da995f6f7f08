"""The LLM in PyTorch, for a GPU. It runs on any torch device, and imports none of the CPU's runtimes."""

from heartsay.llm.accelerated.model import AcceleratedModel
from heartsay.llm.accelerated.network import LlamaNetwork
from heartsay.llm.accelerated.slots import Slots

__all__ = ["AcceleratedModel", "LlamaNetwork", "Slots"]

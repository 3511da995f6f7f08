"""CUDA graphs for the CPU. A capture records torch's operations, and a replay repeats them on the same tensors.

As with a real graph, a replay runs none of the function's Python, a capture may not read a value or take one from the
host.
"""

from contextlib import nullcontext
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from heartsay.llm.accelerated import slots
from heartsay_audio.accelerated import device, vits, whisper

FORBIDDEN = ("_local_scalar_dense", "nonzero", "masked_select", "lift_fresh", "repeat_interleave", "unique")


class Graph:
    def __init__(self):
        self.operations = []

    def replay(self):
        for operation, arguments, named, kept in self.operations:
            for old, new in zip(tree_leaves(kept), tree_leaves(operation(*arguments, **named)), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


class Capture(TorchDispatchMode):
    def __init__(self, graph):
        super().__init__()
        self.graph = graph

    def __torch_dispatch__(self, operation, types, arguments=(), named=None):
        assert not any(name in str(operation) for name in FORBIDDEN), f"{operation} cannot be captured"
        result = operation(*arguments, **(named or {}))
        self.graph.operations.append((operation, arguments, named or {}, result))
        return result


def fake_graphs(monkeypatch, *, warm_up=False):
    """Have the stages use graphs on the CPU. Gives a list that gets each graph as it is made."""
    made = []
    cuda = SimpleNamespace(
        CUDAGraph=lambda: made.append(Graph()) or made[-1],
        graph=lambda graph, pool, stream, capture_error_mode: Capture(graph),
        graph_pool_handle=object,
        Stream=object,
        synchronize=lambda: None,
        stream=nullcontext,
    )
    for name, fake in vars(cuda).items():
        monkeypatch.setattr(torch.cuda, name, fake)
    for module in (device, slots, whisper, vits) if warm_up else (device,):
        monkeypatch.setattr(module, "uses_graphs", lambda device: True)
    return made

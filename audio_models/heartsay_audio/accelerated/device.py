"""The one thread that uses the GPU, and the CUDA graphs that it replays.

A graph's capture can be spoiled by what another thread does on the GPU. So all work queues here, in the order it came.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, ParamSpec, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

P = ParamSpec("P")
T = TypeVar("T")

THREAD = ThreadPoolExecutor(1, "heartsay-gpu")
# Not cuDNN's, which compiles a plan for each new shape.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
# Older GPUs only emulate bfloat16.
_BFLOAT16_FROM = (8, 0)


def on_thread(work: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """Do the work on the GPU's thread, and wait for it. Not for use on that thread."""
    return THREAD.submit(work, *arguments, **named).result()


def precision(device: torch.device) -> torch.dtype:
    """The type in which the large models run there."""
    if device.type != "cuda":
        return torch.float32
    return torch.bfloat16 if torch.cuda.get_device_capability(device) >= _BFLOAT16_FROM else torch.float16


def uses_graphs(device: torch.device) -> bool:
    """Whether each new shape of input is captured once, and so is worth meeting before a caller does."""
    return device.type == "cuda"


def bucket(size: int, least: int = 1) -> int:
    """The size to pad to, so that few shapes need a graph: `least`, doubled until it holds `size`."""
    return least << (max(size - 1, 0) // least).bit_length()


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """Attention over (rows, heads, positions, width). `mask` is added to the scores."""
    with sdpa_kernel(_ATTENTION):
        return scaled_dot_product_attention(queries, keys, values, mask)


def hiding(hidden: Tensor, dtype: torch.dtype) -> Tensor:
    """The mask for `attend` that hides the keys where `hidden` is true."""
    return torch.zeros_like(hidden, dtype=dtype).masked_fill(hidden, -torch.inf)


@dataclass(frozen=True)
class _Graph:
    replay: Callable[[], object]
    inputs: list[Tensor]
    outputs: tuple[Tensor, ...]


class Replayed:
    """A function of tensors, called with arrays on the GPU's thread. On CUDA it is a graph for each set of shapes.

    The function must not read a tensor's value in Python, and running it twice must do no harm. Its keyword arguments
    are integers, which choose a graph as the shapes do.
    """

    def __init__(self, function: Callable[..., tuple[Tensor, ...]], device: torch.device) -> None:
        self._function, self._device = function, device
        self._graphs: dict[object, _Graph] = {}
        self._pool: Any = None
        self._stream: Any = None

    def __call__(self, *arrays: NDArray[Any], **sizes: int) -> list[NDArray[Any]]:
        given = [torch.from_numpy(each) for each in arrays]
        if uses_graphs(self._device):
            key = (*(each.shape for each in arrays), *sizes.items())
            graph = self._graphs[key] = self._graphs.get(key) or self._capture(given, sizes)
            for kept, new in zip(graph.inputs, given, strict=True):
                kept.copy_(new)
            graph.replay()
            outputs = graph.outputs
        else:
            outputs = self._function(*(each.to(self._device) for each in given), **sizes)
        # The graphs share their memory, so the next replay of any of them overwrites these.
        return [each.to("cpu", copy=True).numpy() for each in outputs]

    def _capture(self, given: list[Tensor], sizes: dict[str, int]) -> _Graph:
        inputs = [each.to(self._device, copy=True) for each in given]
        run = partial(self._function, *inputs, **sizes)
        if not self._graphs:
            # Dropping a graph frees its stream's cuBLAS workspace, so graphs that may outlive these use another stream.
            self._pool, self._stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
        # Libraries set themselves up for a stream on first use, which cannot be captured.
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            run()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            outputs = run()
        return _Graph(graph.replay, inputs, outputs)

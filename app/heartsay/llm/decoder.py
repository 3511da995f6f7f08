"""A decoder graph in onnxruntime-genai's layout, run on ONNX Runtime itself.

onnxruntime-genai's own generator holds Python's global lock while it reads a prompt, which would stop the
microphone and the loudspeaker for as long. ONNX Runtime lets go of it.
"""

from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from heartsay.llm.interface import FIRST_ROW, Cancel

_FATAL_ONLY = 4


def _choose_rows(graph: onnx.GraphProto) -> None:
    """Where a graph scores only its last position, let each pass say from which position on to score."""
    gather = next((node for node in graph.node if node.name.startswith("/lm_head/prune/Gather")), None)
    unsqueeze = next((node for node in graph.node if gather and gather.output[0] in node.input), None)
    if not (gather and unsqueeze):
        return
    constants = {"logits_end": np.iinfo(np.int64).max, "logits_axis": 1}
    graph.initializer.extend(onnx.numpy_helper.from_array(np.array([at], np.int64), to) for to, at in constants.items())
    graph.input.append(onnx.helper.make_tensor_value_info(FIRST_ROW, onnx.TensorProto.INT64, [1]))
    unsqueeze.CopyFrom(onnx.helper.make_node("Slice", [gather.input[0], FIRST_ROW, *constants], unsqueeze.output))
    graph.node.remove(gather)
    used = {name for node in graph.node for name in node.input}
    for unused in [node for node in graph.node if node.op_type == "Constant" and node.output[0] not in used]:
        graph.node.remove(unused)
    for value in (*graph.output, *graph.value_info):
        if value.name == "logits" or value.name.startswith("/lm_head/"):
            value.type.tensor_type.ClearField("shape")


class Decoder:
    """The weights, shared by every cache."""

    def __init__(self, folder: Path, layout: dict[str, Any], device: str, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # A pool that spins after its work would take a core from speech synthesis.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        provider = "CUDAExecutionProvider" if device == "cuda" else "CPUExecutionProvider"
        model = onnx.load(folder / layout["filename"], load_external_data=False)
        _choose_rows(model.graph)
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options, [provider])
        if provider not in self.session.get_providers():
            raise RuntimeError(f"ONNX Runtime could not start {provider}")
        self.device = device
        self.heads, self.head_size = layout["num_key_value_heads"], layout["head_size"]
        inputs = {each.name: each.type for each in self.session.get_inputs()}
        self.inputs = frozenset(inputs)
        self.cache_names = [
            (
                layout["inputs"][f"past_{part}_names"] % layer,
                layout["outputs"][f"present_{part}_names"] % layer,
            )
            for layer in range(layout["num_hidden_layers"])
            for part in ("key", "value")
        ]
        self.cache_type = np.float16 if "float16" in inputs[self.cache_names[0][0]] else np.float32


@dataclass(frozen=True)
class Prefix:
    """Tokens that have been read, with their keys and values."""

    tokens: list[int]
    arrays: list[NDArray[np.floating]]


class Cache:
    """Keys and values for up to `limit` tokens. The graph writes into them in place."""

    def __init__(self, decoder: Decoder, limit: int, start: Prefix | None = None) -> None:
        self._decoder = decoder
        self._binding = decoder.session.io_binding()
        self.tokens: list[int] = list(start.tokens) if start else []
        self.arrays: list[NDArray[np.floating]] = []
        """The buffers. Empty on a GPU, which reads tokens again faster than it copies them."""
        self._buffers = []
        for at, (past, present) in enumerate(decoder.cache_names):
            zeros: NDArray[np.floating] = np.zeros((1, decoder.heads, limit, decoder.head_size), decoder.cache_type)
            if start:
                zeros[:, :, : len(start.tokens)] = start.arrays[at][:, :, : len(start.tokens)]
            if decoder.device == "cpu":
                self.arrays.append(zeros)
            buffer = onnxruntime.OrtValue.ortvalue_from_numpy(zeros, decoder.device, 0)
            self._binding.bind_ortvalue_input(past, buffer)
            self._binding.bind_ortvalue_output(present, buffer)
            self._buffers.append(buffer)

    def rewind(self, length: int) -> None:
        """The attention mask alone says how much of the buffers counts, so nothing is moved."""
        del self.tokens[length:]

    def append(self, tokens: list[int], rows: int = 1, cancel: Event | None = None) -> NDArray[np.floating] | None:
        """Read more tokens, and give the logits of what follows each of the last `rows`. None if it was cancelled."""
        start, end = len(self.tokens), len(self.tokens) + len(tokens)
        feed: dict[str, NDArray[Any]] = {
            "input_ids": np.array([tokens], np.int64),
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(start, end, dtype=np.int64)[None],
            FIRST_ROW: np.array([-rows], np.int64),
        }
        for name in feed.keys() & self._decoder.inputs:
            self._binding.bind_cpu_input(name, feed[name])
        self._binding.bind_output("logits", "cpu")
        options = onnxruntime.RunOptions()
        options.log_severity_level = _FATAL_ONLY
        if isinstance(cancel, Cancel):
            cancel.on_set = lambda: setattr(options, "terminate", True)
        if cancel and cancel.is_set():
            return None
        try:
            self._decoder.session.run_with_iobinding(self._binding, options)
        except Exception:  # ONNX Runtime's errors share no type
            if options.terminate:
                return None
            raise
        self.tokens += tokens
        # Outputs come in the order that they were first bound.
        logits: NDArray[np.floating] = self._binding.get_outputs()[-1].numpy()[0, -rows:]
        return logits

"""A real `TextEncoder` on a made-up model, and tunings whose answers are set by hand."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from heartsay.perception.labels import DANGERS, OUTPUTS
from heartsay.perception.tracker import TRACKED, Tracker
from heartsay.text import TextEncoder, Tuning

DIMENSION = 32
CUE_LOGIT = 12.0
_HALF = DIMENSION // 2
_USUAL = ("family:neutral", "intent:casual", "danger:none")


def word_encoder(folder: Path, text: str, *, name: str = "test/words", one_hot: bool = False) -> TextEncoder:
    """Gives each word of `text` a fixed vector. A second segment's words also show in every state's second half."""
    words = ["[UNK]", "[CLS]", *sorted(set(re.findall(r"\w+", text.lower())))]
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", special_tokens=[("[CLS]", 1)])
    assert not one_hot or len(words) <= _HALF
    weights = {
        "words": np.eye(len(words), DIMENSION)
        if one_hot
        else np.random.default_rng(0).normal(size=(len(words), DIMENSION)),
        "segments": np.array([[0], [0], [1]]),
        "starts": np.eye(len(words))[1],
        "shift": np.eye(DIMENSION, k=_HALF),
    }
    nodes = [
        helper.make_node("Gather", ["words", "input_ids"], ["own"]),
        helper.make_node("Gather", ["starts", "input_ids"], ["is_start"]),
        helper.make_node("Constant", [], ["along"], value_int=1),
        helper.make_node("CumSum", ["is_start", "along"], ["started"]),
        helper.make_node("Cast", ["started"], ["segment"], to=TensorProto.INT64),
        helper.make_node("Gather", ["segments", "segment"], ["is_second"]),
        helper.make_node("Mul", ["own", "is_second"], ["second"]),
        helper.make_node("ReduceMax", ["second"], ["seen"], axes=[1]),
        helper.make_node("MatMul", ["seen", "shift"], ["context"], "context"),
        helper.make_node("Add", ["own", "context"], ["states"]),
    ]
    graph = helper.make_graph(
        nodes,
        "words",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "tokens"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, ["batch", "tokens", DIMENSION])],
        [numpy_helper.from_array(array.astype(np.float32), each) for each, array in weights.items()],
    )
    (folder / "onnx").mkdir(parents=True)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "onnx" / "model.onnx")
    tokenizer.save(str(folder / "tokenizer.json"))
    return TextEncoder(folder, name=name)


def _idle_tracker():
    """It sees no danger in any visit."""
    shapes = ((1, DIMENSION + len(DANGERS)), 1, (3, 1), 3, (3, 1), 3, (len(TRACKED), 1))
    return Tracker(*(np.zeros(shape, np.float32) for shape in shapes), CUE_LOGIT * np.eye(len(TRACKED))[0])


def cue_tuning(folder: Path, cues: Mapping[str, str]) -> tuple[TextEncoder, Path]:
    """An encoder and a tuning that gives each cue word's output when it sees the word, and else a plain reading.

    The cue "after word" is that word in the reply before the turn.
    """
    encoder = word_encoder(folder, " ".join(cue.split()[-1] for cue in cues), one_hot=True)
    head = np.zeros((2 * DIMENSION, len(OUTPUTS)), np.float32)
    for cue, output in cues.items():
        # The rows from `DIMENSION` on read the states' maximum.
        row = DIMENSION + encoder.token_ids(cue)[-1] + _HALF * cue.startswith("after ")
        head[row, OUTPUTS.index(output)] = CUE_LOGIT
    signs = [(name in _USUAL) - name.startswith(("act:", "fault:")) for name in OUTPUTS]
    bias = np.array(signs, np.float32) * CUE_LOGIT / 2
    Tuning(encoder.name, OUTPUTS, {}, head, bias, dict.fromkeys(("danger", "early"), asdict(_idle_tracker()))).save(
        folder / "text.npz"
    )
    return encoder, folder / "text.npz"

"""A sequence classifier's weights into an ONNX graph. It needs torch, so it runs as a process of its own."""

import shutil
import sys
from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModelForSequenceClassification


def export(source: Path, out: Path) -> None:
    """Write `model.onnx`, which gives `logits` for one row of `input_ids`, beside the tokenizer and the labels."""
    out.mkdir(parents=True, exist_ok=True)
    model = AutoModelForSequenceClassification.from_pretrained(source).eval()
    full = out / "float32.onnx"
    torch.onnx.export(
        model,
        (torch.ones((1, 16), dtype=torch.int64),),
        full,
        input_names=["input_ids"],
        output_names=["logits"],
        dynamic_axes={"input_ids": {1: "tokens"}},
        dynamo=False,
    )
    # The word embeddings are two thirds of the file, and the one part that loses nothing at eight bits.
    quantize_dynamic(full, out / "model.onnx", op_types_to_quantize=["Gather"])
    full.unlink()
    for name in ("tokenizer.json", "config.json"):
        shutil.copyfile(source / name, out / name)


if __name__ == "__main__":
    export(*map(Path, sys.argv[1:]))

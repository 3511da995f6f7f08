"""Upstream weights into runtime formats. Each runs in its own process, which keeps torch out of ours."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from heartsay.errors import ModelError
from heartsay.models._catalog import Asset, Kind
from heartsay.text import SPAN_HEAD
from heartsay.vocabulary import Progress

_CTRANSLATE2 = ["ctranslate2.converters.transformers", "--force", "--quantization", "int8"]
_COPIED = {Kind.ASR: ["tokenizer.json", "preprocessor_config.json"], Kind.READER: ["tokenizer.json"]}
_LLM = ["onnxruntime_genai.models.builder", "--precision", "int4"]
_LLM_OPTIONS = [
    "--extra_options",
    "hf_token=false",
    # Only the last position's logits are ever used.
    "prune_lm_head=true",
    # The output layer loses most at four bits.
    "matmul_mixed_precision=last_matmul:int8",
    # Tied to an 8-bit output layer, the builder names the embeddings wrongly and the graph does not load.
    "shared_embeddings=false",
]


def convert(asset: Asset, source: Path, out: Path, progress: Progress) -> None:
    if asset.kind in _COPIED:
        arguments = [*_CTRANSLATE2, "--model", str(source), "--output_dir", str(out)]
        arguments += ["--copy_files", *_COPIED[asset.kind]]
    else:
        arguments = [*_LLM, "-i", str(source), "-o", str(out), "-e", asset.device]
        arguments += ["--cache_dir", str(source / "work"), *_LLM_OPTIONS]
    log = source / "conversion.log"
    task = f"Converting {asset.name}"
    progress(task, 0, 0)
    with log.open("wb") as output:
        status = subprocess.run(
            [sys.executable, "-m", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
            check=False,
        ).returncode
    if status:
        cause = "it was killed, most likely for lack of memory" if status < 0 else f"see {log}"
        raise ModelError(f"{asset.name} could not be converted ({cause}): fix that, or choose another model.")
    if asset.kind is Kind.READER:
        _keep_span_head(source, out)
    progress(task, 1, 1)


def _keep_span_head(source: Path, out: Path) -> None:
    """CTranslate2 converts the encoder alone."""
    from safetensors import safe_open

    with safe_open(source / "model.safetensors", "numpy") as weights:
        np.save(out / SPAN_HEAD, weights.get_tensor("qa_outputs.weight"))

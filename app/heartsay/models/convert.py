"""Upstream weights into runtime formats. A converter that needs torch runs in its own process."""

import os
import subprocess
import sys
from pathlib import Path

from heartsay.errors import ModelError
from heartsay.models.catalog import Asset, Kind
from heartsay.vocabulary import Progress

_CTRANSLATE2 = ["ctranslate2.converters.transformers", "--force", "--quantization", "int8"]
_WHISPER_FILES = ["--copy_files", "tokenizer.json", "preprocessor_config.json"]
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
    """Turn the upstream files in `source` into a runnable Whisper or LLM in `out`. Raises `ModelError` on failure."""
    task = f"Converting {asset.name}"
    if asset.kind is Kind.READER:
        from heartsay.models.mpnet import convert_mpnet

        convert_mpnet(source, out)
        return
    if asset.kind is Kind.RERANKER:
        from heartsay.models.bert import convert_cross_encoder

        convert_cross_encoder(source, out)
        return
    if asset.kind is Kind.LLM:
        from heartsay.models.llama import convert_llama, is_llama_shaped

        if is_llama_shaped(source):
            convert_llama(source, out, task, progress)
            return
    if asset.kind is Kind.ENTAILMENT:
        arguments = ["heartsay.models.classifier", str(source), str(out)]
    elif asset.kind is Kind.ASR:
        arguments = [*_CTRANSLATE2, "--model", str(source), "--output_dir", str(out), *_WHISPER_FILES]
    else:
        arguments = [*_LLM, "-i", str(source), "-o", str(out), "-e", "cpu"]
        arguments += ["--cache_dir", str(source / "work"), *_LLM_OPTIONS]
    log = source / "conversion.log"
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
    progress(task, 1, 1)

"""`eval latency --synthetic`, at its tiny shapes on the CPU."""

import json
import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSpeechSeq2Seq

from graph_fakes import fake_graphs
from heartsay.cli import main
from heartsay_audio.accelerated.vits_network import VitsNetwork
from heartsay_audio.accelerated.whisper_network import WhisperNetwork
from heartsay_lab.speed.synthetic import agreement, describe, timing
from heartsay_lab.speed.synthetic.models import SHAPES, Stages, random_voice

ROOT = Path(__file__).parents[2]
COMMAND = ["eval", "latency", "--synthetic", "tiny", "--device", "cpu", "--turns", "1", "--callers", "2", "--json"]
# torch and transformers bring the rest of these.
THERE = {
    "torch",
    "transformers",
    "numpy",
    "filelock",
    "httpx2",
    "huggingface-hub",
    "jinja2",
    "safetensors",
    "tokenizers",
}


def test_it_runs_without_heartsays_other_libraries():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    absent = {canonicalize_name(Requirement(each).name) for each in listed} - THERE | {"ctranslate2", "scikit-learn"}
    modules = [
        name for name, owners in packages_distributions().items() if absent & set(map(canonicalize_name, owners))
    ]
    assert {"pydantic", "onnxruntime", "scipy", "piper"} <= set(modules)
    code = f"import runpy, sys; sys.modules.update(dict.fromkeys({modules}))"
    code += "; runpy.run_module(sys.argv.pop(1), run_name='__main__')"
    arguments = ["heartsay_lab.speed.synthetic", "tiny", "--device", "cpu", "--turns", "1", "--callers", "1", "--json"]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["agrees"] and max(each["error"] for each in found["agreement"].values()) < 0.001
    assert all(ms > 0 for system in ("heartsay", "transformers") for ms in found["rounds"][0][system].values())
    assert "time only" in describe(found) and "1 at once, transformers" in describe(found)


def test_the_command_fails_when_a_stage_is_wrong(monkeypatch, capsys):
    monkeypatch.setattr(timing, "WARM_ROUNDS", 0)
    monkeypatch.setattr(timing, "KNOWN_TOKENS", 20)
    monkeypatch.setattr("heartsay.llm.accelerated.network.attend", lambda queries, *rest: queries)
    assert main(COMMAND) == 2
    out, err = capsys.readouterr()
    checks = json.loads(out)["agreement"]
    assert [name for name, each in checks.items() if not each["agrees"]] == ["llm logits"] and "llm logits" in err


def test_every_stage_agrees_through_graphs(monkeypatch):
    made = fake_graphs(monkeypatch)
    stages = Stages(SHAPES["tiny"], torch.device("cpu"), 2)
    assert max(each["error"] for each in agreement(stages).values()) < 0.001 and made


def test_without_a_gpu_it_says_so(monkeypatch, capsys):
    monkeypatch.setattr("heartsay.gpu.driver_cuda", lambda: None)
    assert main(["eval", "latency", "--synthetic", "real"]) == 2
    assert "No NVIDIA driver" in capsys.readouterr().err


def test_the_real_shapes_have_the_real_models_sizes_and_leave_nothing_on_the_cpu():
    real, no_marks = SHAPES["real"], {"pad_token_id": None, "bos_token_id": None, "eos_token_id": None}
    with torch.device("meta") as meta:
        llm = AutoModelForCausalLM.from_config(AutoConfig.for_model("smollm3", **real.llm, **no_marks))
        plain = AutoModelForSpeechSeq2Seq.from_config(AutoConfig.for_model("whisper", **real.whisper))
    assert (llm.num_parameters(), plain.num_parameters()) == pytest.approx((3075e6, 809e6), rel=0.001)
    whisper = WhisperNetwork(plain.config.to_dict() | {"encoder_layers": 1}, plain.state_dict(), meta)
    counts, heard = torch.zeros(2, dtype=torch.int64, device=meta), whisper.cache(2, 8)
    whisper.listen(whisper.encode(torch.zeros(2, 128, 16, device=meta), counts), heard)
    assert whisper.decode(counts[:, None], counts[:1], whisper.cache(2, 4), heard, counts).shape == (2, 1, 51866)
    voice, mask = VitsNetwork(*random_voice(*SHAPES["tiny"].voice), meta), torch.ones(1, 1, 2, device=meta)
    sounds, _ = voice.describe(counts[None], mask, mask.repeat(1, 2, 1))
    assert voice.render(sounds, mask, sounds[:, :16])[0].shape == (1, 1, 512)

"""Finding a GPU, and choosing each stage's device and model. The GPU is a stand-in."""

import json
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from heartsay import gpu
from heartsay.cli import main
from heartsay.config import LARGER_ASR, LARGER_LLM, SMALLER_ASR, SMALLER_LLM, Settings, load_settings
from heartsay.errors import DeviceError
from heartsay.models import Kind, ModelStore, devices
from heartsay.models.catalog import LARGEST_ASR, PIPER_VOICE
from heartsay.runtime import Runtime

STAGES = (Kind.ASR, Kind.LLM, Kind.VOICE)


@pytest.fixture
def machine(monkeypatch):
    """A GPU that works, until a test changes it. `fetched` gets each model that is asked for."""
    it = SimpleNamespace(driver=13000, gigabytes=80, capability=(9, 0), failure=None, fetched=[])

    def version(pointer):
        pointer._obj.value = it.driver
        return 0

    def properties(index):
        major, minor = it.capability
        return SimpleNamespace(name="Test GPU", total_memory=it.gigabytes * 10**9, major=major, minor=minor)

    driver = SimpleNamespace(cuDriverGetVersion=version)
    monkeypatch.setattr(gpu, "ctypes", SimpleNamespace(**vars(gpu.ctypes) | {"CDLL": lambda name: driver}))
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_100", "compute_120"])
    monkeypatch.setattr(devices, "self_test", lambda *arguments: it.failure)
    monkeypatch.setattr(ModelStore, "ready", lambda self, asset: it.fetched.append(asset) or Path(asset.name))
    monkeypatch.setattr("heartsay.models.voices.has_spare_cores", lambda: False)
    return it


def runtime(**settings):
    return Runtime(load_settings(overrides={name.replace("__", "."): value for name, value in settings.items()}))


def placed(runtime):
    return [(runtime.placement(kind).device, runtime.placement(kind).asset.name) for kind in STAGES]


def test_case_old_driver(machine, caplog):
    """It is found before anything is fetched, and said once, with both versions."""
    machine.driver, message = 12080, "runs CUDA 12.8, and torch needs CUDA 13: update it to 580 or later"
    assert [device for device, _ in placed(runtime())] == ["cpu"] * 3
    assert caplog.text.count(message) == 1
    with pytest.raises(DeviceError, match=message):
        runtime(device="cuda").assets()
    assert machine.fetched == []


@pytest.mark.parametrize(("device", "state"), [("auto", "warning"), ("cuda", "failed"), ("cpu", "ok")])
def test_doctor_checks_the_driver_first(machine, monkeypatch, capsys, device, state):
    from heartsay.cli.models import _CHECKS

    machine.driver = 12080
    monkeypatch.setattr("heartsay.cli.models._CHECKS", dict(list(_CHECKS.items())[:1]))
    assert main(["doctor", "--json", "--device", device]) == 2 * (state == "failed")
    first = json.loads(capsys.readouterr().out.splitlines()[0])
    assert (first["check"], first["state"], "CUDA 12.8" in first["detail"]) == ("gpu", state, device != "cpu")


def test_no_gpu_is_no_cause_for_a_warning(machine, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert ([device for device, _ in placed(runtime())], caplog.text) == (["cpu"] * 3, "")
    with pytest.raises(DeviceError, match="No NVIDIA GPU is visible"):
        placed(runtime(device="cuda"))


def test_a_gpu_that_cannot_be_used_is_explained(machine, monkeypatch):
    machine.capability = (6, 1)
    with pytest.raises(DeviceError, match=r"Test GPU has compute capability 6\.1, and torch needs 7\.5"):
        gpu.find_gpu()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn("Error 803: mismatch", stacklevel=1))
    with pytest.raises(DeviceError, match="Error 803"):
        gpu.find_gpu()
    monkeypatch.setattr(torch.version, "cuda", None)
    with pytest.raises(DeviceError, match="built without CUDA"):
        gpu.find_gpu()


@pytest.mark.parametrize(("gigabytes", "whisper"), [(80, LARGEST_ASR), (16, LARGEST_ASR), (12, LARGER_ASR)])
def test_a_gpu_gets_the_largest_models_that_fit(machine, gigabytes, whisper):
    machine.gigabytes = gigabytes
    assert placed(runtime()) == [("cuda", whisper), ("cuda", LARGER_LLM), ("cuda", PIPER_VOICE)]
    assert {runtime().models.path(each).name.endswith("--torch") for each in machine.fetched[:2]} == {True}


def test_a_named_model_is_kept_and_the_cpu_can_be_chosen(machine):
    named = {"asr__model": SMALLER_ASR, "llm__model": SMALLER_LLM, "tts__voice": "af_heart"}
    assert placed(runtime(**named, device="cuda")) == [
        ("cuda", SMALLER_ASR),
        ("cuda", SMALLER_LLM),
        ("cpu", "af_heart"),
    ]
    assert [device for device, _ in placed(runtime(device="cpu"))] == ["cpu"] * 3


def test_an_llm_that_cannot_fit_is_not_fetched(machine, caplog):
    machine.gigabytes = 8
    assert runtime(llm__model=LARGER_LLM).placement(Kind.LLM).device == "cpu"
    assert machine.fetched == [] and "needs about 9.2 GB, and the GPU has 8.0" in caplog.text
    assert runtime(llm__model=SMALLER_LLM).placement(Kind.LLM).device == "cuda"


def test_auto_falls_back_to_the_cpus_models_and_cuda_refuses(machine, caplog):
    machine.failure = "libcudnn.so.9 is missing"
    assert runtime().assets() == runtime(device="cpu").assets()
    assert "The asr model runs on the CPU, as CUDA failed (libcudnn.so.9 is missing)" in caplog.text
    with pytest.raises(DeviceError, match=r"cannot run on CUDA \(libcudnn\.so\.9"):
        runtime(device="cuda").placement(Kind.ASR)


def test_pull_fetches_for_the_gpu_and_then_for_a_stage_that_fell_back(machine, monkeypatch):
    machine.failure, pulled = "out of memory", []
    monkeypatch.setattr(ModelStore, "pull", lambda self, assets, force: pulled.append(assets))
    assert main(["models", "pull", "--llm-model", SMALLER_LLM]) == 0
    assert [[each.device for each in assets if each.kind is Kind.LLM] for assets in pulled] == [["cuda"], ["cpu"]]


def test_the_gpu_settings_keep_the_encoder_of_voice_emotion(machine):
    settings = load_settings(Path(__file__).parents[2] / "configs" / "gpu.toml")
    hearing = [(asset.name, asset.device) for asset in Runtime(settings).assets() if asset.kind is Kind.ASR]
    assert hearing == [(settings.asr.model, "cuda"), ("openai/whisper-base", "cpu")]


def test_the_self_test_reports_a_childs_failure(tmp_path):
    assert "absent.onnx" in devices.self_test(Kind.VOICE, tmp_path / "absent.onnx", Settings())


@pytest.mark.parametrize(
    ("complaint", "cause"),
    [
        ("Failed to load library: libcudnn.so.9: cannot open shared object file", "libcudnn.so.9 is missing"),
        ("RuntimeError: Library libcublas.so.13 is not found or cannot be loaded", "libcublas.so.13 is missing"),
        ("", "its self-test ended with status -9"),
    ],
)
def test_a_child_that_dies_is_explained_in_one_line(tmp_path, monkeypatch, complaint, cause):
    child = tmp_path / "python"
    child.write_text(f"#!/bin/sh\necho '{complaint}' >&2\nkill -9 $$\n")
    child.chmod(0o700)
    monkeypatch.setattr(devices.sys, "executable", str(child))
    assert devices.self_test(Kind.VOICE, tmp_path, Settings()) == cause

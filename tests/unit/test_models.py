"""Fetching models from a stand-in hub on loopback, and choosing their device."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import ctranslate2
import onnxruntime
import pytest

from heartsay.config import load_settings
from heartsay.errors import ConfigError, DeviceError, ModelError
from heartsay.models import Kind, ModelStore, asset_for, devices, needed_assets, place
from heartsay.models import hub as hub_module

VOICE = asset_for(Kind.VOICE, "en_US-test-low")
CONTENT = bytes(range(256)) * 2048


@pytest.fixture
def hub(monkeypatch):
    state = SimpleNamespace(starts=[], status=200, most=len(CONTENT), content=CONTENT)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            state.starts.append(start)
            self.send_response(206 if start else state.status)
            self.send_header("Content-Length", str(len(CONTENT) - start))
            self.send_header("ETag", f'"{hashlib.sha256(CONTENT).hexdigest()}"')
            self.end_headers()
            self.wfile.write(state.content[start : start + state.most])

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(hub_module, "hf_hub_url", lambda repo, file: f"{url}/{file}")
        monkeypatch.setattr(hub_module, "get_token", lambda: None)
        monkeypatch.setattr(hub_module.constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield state
        server.shutdown()


def test_an_installed_model_needs_no_hub(hub, tmp_path):
    assert ModelStore(tmp_path).ready(VOICE).read_bytes() == CONTENT
    hub.starts.clear()
    ModelStore(tmp_path).ready(VOICE)
    ModelStore(tmp_path).pull([VOICE])
    assert hub.starts == []


def test_a_stopped_download_resumes(hub, tmp_path):
    hub.most = 70_000
    with pytest.raises(ModelError, match="cannot be reached"):
        ModelStore(tmp_path).pull([VOICE])
    assert not ModelStore(tmp_path).has(VOICE)
    hub.most, hub.starts = len(CONTENT), []
    assert Path(f"{ModelStore(tmp_path).ready(VOICE)}.json").read_bytes() == CONTENT
    assert hub.starts[0] > 150_000


def test_a_corrupt_download_is_refused(hub, tmp_path):
    hub.content = CONTENT[::-1]
    with pytest.raises(ModelError, match="arrived damaged"):
        ModelStore(tmp_path).ready(VOICE)


def test_an_unknown_model_is_named(hub, tmp_path):
    hub.status = 404
    with pytest.raises(ModelError, match="check the name"):
        ModelStore(tmp_path).ready(VOICE)


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(CONTENT[: len(CONTENT) // 2])])
def test_a_damaged_file_is_caught_before_use_and_repaired_by_pull(hub, tmp_path, damage):
    store = ModelStore(tmp_path)
    damage(store.ready(VOICE))
    with pytest.raises(ModelError, match=r"en_US-test-low\.onnx .*heartsay models pull"):
        store.ready(VOICE)
    store.pull([VOICE])
    assert store.ready(VOICE).read_bytes() == CONTENT


@pytest.mark.parametrize(("kind", "name"), [(Kind.VOICE, "john"), (Kind.LLM, "a/b/../c"), (Kind.ASR, "base")])
def test_a_bad_name_is_refused(kind, name):
    with pytest.raises(ConfigError, match="give a name like"):
        asset_for(kind, name)


def test_auto_falls_back_and_cuda_refuses(monkeypatch, caplog):
    monkeypatch.setattr(devices, "cuda_obstacle", lambda kind: None)
    monkeypatch.setattr(devices, "self_test", lambda kind, model: "libcudnn.so.9: cannot open")
    assert place(Kind.ASR, "auto", Path).device == "cpu"
    assert "libcudnn.so.9" in caplog.text
    with pytest.raises(DeviceError, match=r"libcudnn\.so\.9"):
        place(Kind.ASR, "cuda", Path)


def test_auto_takes_a_gpu_that_passes(monkeypatch):
    monkeypatch.setattr(devices, "cuda_obstacle", lambda kind: None)
    monkeypatch.setattr(devices, "self_test", lambda kind, model: None)
    assert [place(Kind.LLM, wanted, Path).device for wanted in ("auto", "cpu")] == ["cuda", "cpu"]


def test_the_self_test_reports_a_childs_failure(tmp_path):
    assert "absent.onnx" in devices.self_test(Kind.VOICE, tmp_path / "absent.onnx")


def test_a_gpu_build_is_known_before_it_lists_its_provider(monkeypatch):
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    preloads = []
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: preloads.append(onnxruntime.cuda_version))
    obstacles = []
    for build in ("", "13.0"):
        monkeypatch.setattr(onnxruntime, "cuda_version", build)
        obstacles.append(devices.cuda_obstacle(Kind.LLM))
        devices.load_cuda_libraries()
    assert (obstacles, preloads) == (["onnxruntime-gpu is not installed", None], ["13.0"])


@pytest.mark.parametrize(
    ("complaint", "cause"),
    [
        ("Failed to load library: libcudnn.so.9: cannot open shared object file", "libcudnn.so.9 is missing"),
        ("RuntimeError: Library libcublas.so.12 is not found or cannot be loaded", "libcublas.so.12 is missing"),
        ("", "its self-test ended with status -9"),
    ],
)
def test_a_child_that_dies_is_explained_in_one_line(tmp_path, monkeypatch, complaint, cause):
    child = tmp_path / "python"
    child.write_text(f"#!/bin/sh\necho '{complaint}' >&2\nkill -9 $$\n")
    child.chmod(0o700)
    monkeypatch.setattr(devices.sys, "executable", str(child))
    assert devices.self_test(Kind.VOICE, tmp_path) == cause


def test_the_gpu_settings_keep_the_encoder_of_voice_emotion():
    settings = load_settings(Path(__file__).parents[2] / "configs" / "gpu.toml")
    hearing = [asset.name for asset in needed_assets(settings, "cuda") if asset.kind is Kind.ASR]
    assert hearing == [settings.asr.model, "openai/whisper-base"]

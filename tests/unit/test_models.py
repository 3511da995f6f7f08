"""Fetching models from a stand-in hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from heartsay.errors import ConfigError, ModelError
from heartsay.models import Asset, Kind, ModelStore, asset_for, auto_voice, installed_voices
from heartsay.models.hub import list_files

VOICE = asset_for(Kind.VOICE, "en_US-test-low")
CONTENT = bytes(range(256)) * 2048


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    """Serves CONTENT as any file. It hangs up after `most` bytes of an answer, and after `budget` bytes in all."""
    state = SimpleNamespace(asked=[], starts=[], status=200, most=len(CONTENT), budget=10**9, content=CONTENT)
    state.listing = json.dumps({"id": "a/b", "siblings": [{"rfilename": "config.json"}]}).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self, start=0, size=None):
            state.asked.append(self.path)
            self.send_response(206 if start else state.status)
            self.send_header("Content-Length", str(size or len(CONTENT) - start))
            self.send_header("ETag", f'"{hashlib.sha256(CONTENT).hexdigest()}"')
            self.end_headers()

        def do_GET(self):
            if self.path.startswith("/api/"):
                self.do_HEAD(size=len(state.listing))
                self.wfile.write(state.listing)
                return
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            state.starts.append(start)
            sent = state.content[start : start + min(state.most, state.budget)]
            state.budget -= len(sent)
            self.do_HEAD(start)
            self.wfile.write(sent)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path_factory.mktemp("hub-cache")))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 10_000)
        monkeypatch.setattr("huggingface_hub.file_download.time", SimpleNamespace(sleep=lambda seconds: None))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield state
        server.shutdown()


def test_an_installed_model_needs_no_hub(hub, tmp_path):
    assert ModelStore(tmp_path).ready(VOICE).read_bytes() == CONTENT
    hub.asked.clear()
    ModelStore(tmp_path).ready(VOICE)
    ModelStore(tmp_path).pull([VOICE])
    assert hub.asked == []


@pytest.fixture
def many_cores(monkeypatch):
    monkeypatch.setattr("heartsay.models.voices.has_spare_cores", lambda: True)


def test_kokoro_is_fetched_once_for_all_its_voices_and_is_the_default_with_cores_to_spare(hub, tmp_path, many_cores):
    store = ModelStore(tmp_path)
    assert (auto_voice(store, fetch=False), hub.asked) == ("af_heart", [])
    assert auto_voice(store, fetch=True) == "af_heart"
    assert "/onnx-community/Kokoro-82M-v1.0-ONNX/resolve/main/voices/af_heart.bin" in hub.asked
    hub.asked.clear()
    voice = store.ready(asset_for(Kind.VOICE, "bf_emma"))
    assert (voice.name, voice.with_name("model.onnx").exists(), hub.asked) == ("bf_emma.bin", True, [])
    assert installed_voices(store) == ["af_heart", "am_michael", "bf_emma", "bm_george"]


def test_piper_speaks_if_the_hub_lacks_kokoros_voices_and_is_then_kept_offline(hub, tmp_path, many_cores, caplog):
    store, hub.status = ModelStore(tmp_path), 404
    voice = auto_voice(store, fetch=True)
    assert voice == "en_US-ljspeech-medium"
    assert "Piper speaks instead" in caplog.text and not any("model.onnx" in each for each in hub.asked)
    hub.status = 200
    store.ready(asset_for(Kind.VOICE, voice))
    hub.asked.clear()
    assert (auto_voice(store, fetch=True), hub.asked) == (voice, [])


def test_piper_is_the_default_on_few_cores_even_with_kokoro_installed(hub, tmp_path, monkeypatch):
    monkeypatch.setattr("heartsay.models.voices.has_spare_cores", lambda: False)
    ModelStore(tmp_path).ready(asset_for(Kind.VOICE, "af_heart"))
    assert auto_voice(ModelStore(tmp_path), fetch=True) == "en_US-ljspeech-medium"


def test_a_stopped_download_resumes(hub, tmp_path):
    hub.budget = 200_000
    with pytest.raises(ModelError, match="cannot be reached"):
        ModelStore(tmp_path).pull([VOICE])
    assert not ModelStore(tmp_path).has(VOICE)
    hub.budget, hub.starts = 10**9, []
    assert Path(f"{ModelStore(tmp_path).ready(VOICE)}.json").read_bytes() == CONTENT
    assert hub.starts[0] == 200_000


def test_a_dropped_connection_is_picked_up_and_progress_only_rises(hub, tmp_path):
    hub.most, seen = 70_000, []
    assert ModelStore(tmp_path, lambda *step: seen.append(step)).ready(VOICE).read_bytes() == CONTENT
    steps = [(done, total) for task, done, total in seen if task == f"Downloading {VOICE.name}.onnx"]
    assert steps == sorted(steps) and (steps[0], steps[-1]) == ((0, len(CONTENT)), (len(CONTENT), len(CONTENT)))


def test_a_file_in_the_hubs_cache_is_copied_even_offline(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE is set"):
        ModelStore(tmp_path).ready(VOICE)
    repo = Path(constants.HF_HUB_CACHE, "models--rhasspy--piper-voices")
    snapshot = f"snapshots/{'a' * 40}/{VOICE.voice_path}"
    for name, text in {"refs/main": "a" * 40, snapshot: "cached", snapshot + ".json": "{}"}.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    assert (ModelStore(tmp_path).ready(VOICE).read_text(), hub.asked) == ("cached", [])


def test_files_are_listed_and_a_page_that_is_no_hub_is_named(hub):
    assert list_files("a/b") == ["config.json"]
    hub.listing = b"<html>"
    with pytest.raises(ModelError, match="check HF_ENDPOINT"):
        list_files("a/b")


def test_a_corrupt_download_is_refused(hub, tmp_path):
    hub.content = CONTENT[::-1]
    with pytest.raises(ModelError, match="arrived damaged"):
        ModelStore(tmp_path).ready(VOICE)
    hub.content = CONTENT
    assert ModelStore(tmp_path).ready(VOICE).read_bytes() == CONTENT


@pytest.mark.parametrize(("status", "fix"), [(404, "check the name"), (401, "HF_TOKEN"), (503, "try again later")])
def test_a_refusal_is_explained(hub, tmp_path, status, fix):
    hub.status = status
    with pytest.raises(ModelError, match=fix):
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


def test_a_gpus_model_is_the_hubs_weights_once_and_unconverted(hub, tmp_path):
    wanted = ["config.json", "generation_config.json", "model-00001-of-00002.safetensors", "tokenizer.json"]
    others = ["model.fp32-00001-of-00002.safetensors", "pytorch_model.bin", "onnx/config.json"]
    hub.listing = json.dumps({"id": "a/b", "siblings": [{"rfilename": name} for name in wanted + others]}).encode()
    folder = ModelStore(tmp_path).ready(Asset(Kind.ASR, "openai/whisper-test", "cuda"))
    assert {file.name for file in folder.iterdir()} == {*wanted, "heartsay.json"}
    assert (folder / wanted[2]).read_bytes() == CONTENT
    assert not ModelStore(tmp_path).has(asset_for(Kind.ASR, "openai/whisper-test"))

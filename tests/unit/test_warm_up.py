"""What `Runtime.warm_up` waits for, and on which threads."""

import threading

import pytest

from dialogue_fakes import ScriptedLlm
from heartsay.dialogue.reminders.reading import PROMPT
from heartsay.errors import ModelError
from heartsay.models import ModelStore
from server_fakes import GIVE_UP_SECONDS, fake_runtime


@pytest.fixture
def runtime(tmp_path):
    with fake_runtime(tmp_path, settings={"device": "cpu"}) as runtime:
        yield runtime


def test_models_on_disk_load_beside_the_llm_and_a_failure_is_raised(runtime, monkeypatch):
    monkeypatch.setattr(ModelStore, "has", lambda self, asset: asset.name != runtime.settings.tts.sample_voice)
    both = threading.Barrier(2, timeout=GIVE_UP_SECONDS)

    def damaged():
        both.wait()
        raise ModelError("Whisper does not load.")

    runtime.llm.check, runtime.analyzer.warm_up = both.wait, damaged
    with pytest.raises(ModelError, match="Whisper does not load"):
        runtime.warm_up()


def test_downloads_stay_on_the_thread_that_ctrl_c_reaches(runtime, monkeypatch):
    monkeypatch.setattr(ModelStore, "has", lambda self, asset: False)
    threads = []
    runtime.llm.check = runtime.analyzer.warm_up = lambda: threads.append(threading.current_thread())
    runtime.warm_up()
    assert threads == [threading.current_thread()] * 2


def test_nobody_waits_for_the_reminders_examples_and_closing_stops_them(tmp_path):
    llm, read = ScriptedLlm(), []

    def prefill(messages, cancel):
        if messages == PROMPT:
            read.append((cancel.background, cancel.wait(GIVE_UP_SECONDS)))

    llm.prefill = prefill
    with fake_runtime(tmp_path, llm):
        assert read == []
    assert read == [(True, True)]

"""Real models, loaded once. They are fetched into the user's cache if they are not there."""

import os
from pathlib import Path

import pytest

from heartsay.config import SMALLER_ASR, SMALLER_LLM, load_settings
from heartsay.models.catalog import PIPER_VOICE
from heartsay.runtime import Runtime
from heartsay_audio.files import resample
from server_fakes import serving

SMALLEST_LLM = "HuggingFaceTB/SmolLM2-360M-Instruct"
# Side by side, pytest-xdist's workers have a core each. A model's second thread would only wait for one.
THREADS = 1 if "PYTEST_XDIST_WORKER" in os.environ else 0


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models-only")
    (folder / "empty.toml").touch()
    chosen = {"data_dir": folder, "threads": THREADS, "llm.seed": 1, "llm.model": SMALLER_LLM}
    chosen |= {"extraction.exit_seconds": 0, "asr.model": SMALLER_ASR, "tts.voice": PIPER_VOICE}
    with Runtime(load_settings(folder / "empty.toml", chosen)) as runtime:
        yield runtime


@pytest.fixture(autouse=True)
def smaller_llm(own_settings, monkeypatch):
    """Commands get the models that `models` has, on any machine. Only test_replies.py needs the larger LLM."""
    monkeypatch.setenv("HEARTSAY_LLM_MODEL", SMALLER_LLM)
    monkeypatch.setenv("HEARTSAY_ASR_MODEL", SMALLER_ASR)
    monkeypatch.setenv("HEARTSAY_TTS_VOICE", PIPER_VOICE)
    monkeypatch.setenv("HEARTSAY_THREADS", str(THREADS))
    monkeypatch.setenv("HEARTSAY_EXTRACTION_EXIT_SECONDS", "0")


@pytest.fixture(scope="session")
def smallest_llm(models):
    llm = models.settings.llm.model_copy(update={"model": SMALLEST_LLM})
    return Runtime(models.settings.model_copy(update={"llm": llm})).llm


@pytest.fixture
def any_llm(models, smallest_llm, monkeypatch):
    """For a test that needs real replies but not right ones: `models` and commands get an LLM a fifth the size."""
    monkeypatch.setitem(models.__dict__, "llm", smallest_llm)
    monkeypatch.setenv("HEARTSAY_LLM_MODEL", SMALLEST_LLM)


@pytest.fixture
def any_llm_option(smallest_llm):
    """As `any_llm`, for one command line."""
    return f"--set=llm.model={SMALLEST_LLM}"


@pytest.fixture(scope="session")
def encoder(models):
    return models.encoder


@pytest.fixture
def runtime(models, tmp_path):
    """The shared models, with an empty memory."""
    with models.with_data(tmp_path / "data") as fresh:
        yield fresh


@pytest.fixture
def served(runtime):
    """With patience, as a browser or four callers can hold a stage up for long on a small machine."""
    turns = runtime.settings.turns.model_copy(update={"stage_timeout_seconds": 150})
    runtime.settings = runtime.settings.model_copy(update={"turns": turns})
    runtime.warm_up()
    with serving(runtime) as running:
        yield running


@pytest.fixture(scope="session")
def say(models):
    """Speech in the second voice, at the listening rate."""
    person = models.sample_speaker()
    return lambda text: resample(person.speak(text), person.rate)


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[3] / "shared" / "data"
    return folder if folder.is_dir() else pytest.skip("the public recordings are not beside the checkout")

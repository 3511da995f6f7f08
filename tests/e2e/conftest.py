"""Real models, loaded once. They are fetched into the user's cache if they are not there."""

import os
from pathlib import Path

import pytest

from dialogue_fakes import ScriptedLlm
from heartsay.config import SMALLER_ASR, SMALLER_LLM, load_settings
from heartsay.models import Kind, asset_for
from heartsay.models.catalog import PIPER_VOICE
from heartsay.runtime import Runtime
from heartsay_audio.files import resample
from heartsay_audio.tts import PiperSpeaker
from server_fakes import serving

SMALLEST_LLM = "HuggingFaceTB/SmolLM2-360M-Instruct"
# Side by side, pytest-xdist's workers fill the cores. A model's second thread would only wait for one.
THREADS = 1 if "PYTEST_XDIST_WORKER" in os.environ else 0
# The models that any machine gets, an LLM that draws no lots, and time for a stage that a busy machine holds up.
SETTINGS = {
    "threads": THREADS,
    "llm.model": SMALLER_LLM,
    "llm.temperature": 0,
    "asr.model": SMALLER_ASR,
    "tts.voice": PIPER_VOICE,
    "extraction.exit_seconds": 0,
    "turns.stage_timeout_seconds": 150,
}


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models-only")
    (folder / "empty.toml").touch()
    with Runtime(load_settings(folder / "empty.toml", SETTINGS | {"data_dir": folder, "llm.seed": 1})) as runtime:
        yield runtime


@pytest.fixture(autouse=True)
def smaller_llm(own_settings, monkeypatch):
    """Commands get the settings that `models` has. Only test_replies.py needs the larger LLM."""
    for name, value in SETTINGS.items():
        monkeypatch.setenv(f"HEARTSAY_{name.replace('.', '_').upper()}", str(value))


@pytest.fixture(autouse=True)
def same_hour(monkeypatch):
    """The prompt gives the time, so a reply would otherwise depend on when its test runs."""
    monkeypatch.setattr("heartsay.dialogue.background.clock_time", lambda time: "Tuesday 3 March 2026, 2:30 pm")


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


@pytest.fixture
def same_voice(models, monkeypatch):
    """For a test that transcribes what Heartsay says: Piper says a text the same way every time."""
    voice = models.models.ready(asset_for(Kind.VOICE, PIPER_VOICE))
    monkeypatch.setitem(models.__dict__, "speaker", PiperSpeaker(voice, threads=models.threads, repeatable=True))


@pytest.fixture
def script(runtime, monkeypatch):
    """`script(*replies)` gives the runtime a `ScriptedLlm`, which it returns, and stops it from drawing facts."""

    def give(*replies, kind=ScriptedLlm):
        monkeypatch.setitem(runtime.__dict__, "llm", llm := kind(*replies))
        off = runtime.settings.extraction.model_copy(update={"enabled": False})
        runtime.settings = runtime.settings.model_copy(update={"extraction": off})
        return llm

    return give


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

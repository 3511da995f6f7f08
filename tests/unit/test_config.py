from pathlib import Path
from types import SimpleNamespace

import pytest

from heartsay.config import LARGER_LLM, SMALLER_LLM, Settings, default_asr, default_llm, load_settings, setting_names
from heartsay.errors import ConfigError

ROOT = Path(__file__).parents[2]


def test_flags_beat_variables_which_beat_the_file(tmp_path):
    file = tmp_path / "a.toml"
    file.write_text('user = "file"\nregion = "gb"\n[llm]\nmodel = "file"\ntemperature = 1')
    variables = {"HEARTSAY_USER": "variable", "HEARTSAY_LLM_MODEL": "variable", "HEARTSAY_LLM__SEED": "3"}
    settings = load_settings(file, {"user": "flag"}, variables)
    assert (settings.user, settings.region) == ("flag", "GB")
    assert (settings.llm.model, settings.llm.seed, settings.llm.temperature) == ("variable", 3, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    (tmp_path / "a.toml").write_bytes(line_end.join(['User = "Zoë"', "", 'device = "CPU"']).encode(encoding))
    settings = load_settings(tmp_path / "a.toml")
    assert (settings.user, settings.device) == ("Zoë", "cpu")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('device = "tpu"', "device = 'tpu' in .*a.toml: .*'auto', 'cpu' or 'cuda'"),
        ("[llm]\ntemprature = 1", "did you mean llm.temperature"),
        ('[llm]\nbase_url = "localhost"', "llm.base_url"),
        ("[turns]\npause_seconds = nan", "turns.pause_seconds"),
        ('user = " "', "user"),
        ("device = cpu", "not valid TOML.*line 1"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(ConfigError, match=message) as raised:
        load_settings(tmp_path / "a.toml")
    assert "\n" not in str(raised.value)


def test_a_file_that_is_not_utf_8_is_refused(tmp_path):
    (tmp_path / "a.toml").write_text('user = "Zoë"', "utf-16")
    with pytest.raises(ConfigError, match="save it as UTF-8"):
        load_settings(tmp_path / "a.toml")


def test_variables_are_plain_text_and_stray_ones_only_warn(caplog):
    variables = {
        "HEARTSAY_SERVER_ALLOWED_HOSTS": "a.test, B.test",
        "HEARTSAY_MEMORY_NEO4J_PASSWORD": "[1]",
        "HEARTSAY_DATA_DIR": "/kept/Here",
        "HEARTSAY_LLM_SEED": "3",
        "HEARTSAY_USER": "",
        "HEARTSAY_LLM": "stray",
        "HEARTSAY_LLM_SEEDS": "stray",
    }
    settings = load_settings(ROOT / "configs/default.toml", environment=variables)
    assert settings.server.allowed_hosts == ("a.test", "b.test")
    assert settings.memory.neo4j_password.get_secret_value() == "[1]"
    assert (settings.data_dir, settings.llm.seed, settings.user) == (Path("/kept/Here"), 3, "default")
    assert [record.args for record in caplog.records] == [("HEARTSAY_LLM",), ("HEARTSAY_LLM_SEEDS",)]


def test_only_load_settings_reads_the_variables(monkeypatch):
    monkeypatch.setenv("HEARTSAY_USER", "variable")
    assert (load_settings().user, Settings().user, Settings.model_validate({}).user) == ("variable", *["default"] * 2)


def test_a_bad_secret_is_not_shown():
    with pytest.raises(ConfigError, match="neo4j_url in the options") as raised:
        load_settings(overrides={"memory.neo4j_url": "bolt://me:hunter2@127.0.0.1"})
    assert "hunter2" not in str(raised.value)


def test_a_bad_variable_is_named():
    with pytest.raises(ConfigError, match="HEARTSAY_THREADS"):
        load_settings(environment={"HEARTSAY_THREADS": "many"})


@pytest.mark.parametrize(
    ("gigabytes", "model"), [(4, SMALLER_LLM), (6, SMALLER_LLM), (7, LARGER_LLM), (64, LARGER_LLM)]
)
def test_the_default_llm_suits_the_memory_and_a_chosen_one_stands(monkeypatch, gigabytes, model):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=gigabytes * 10**9))
    assert default_llm() == load_settings(overrides={"llm.seed": 1}).llm.model == model
    assert load_settings(overrides={"llm.model": "my/own"}).llm.model == "my/own"


@pytest.mark.parametrize(
    ("cores", "allowed", "size"), [(2, 2, "base"), (4, 8, "base"), (32, 2, "base"), (8, 16, "small")]
)
def test_the_default_whisper_suits_the_cores_that_may_be_used(monkeypatch, cores, allowed, size):
    monkeypatch.setattr("psutil.cpu_count", lambda logical: cores)
    monkeypatch.setattr("psutil.Process", lambda: SimpleNamespace(cpu_affinity=lambda: range(allowed)))
    assert default_asr() == f"openai/whisper-{size}"


def test_a_vocabulary_is_split_only_at_commas():
    settings = load_settings(environment={"HEARTSAY_ASR_VOCABULARY": "Siobhan Okonkwo, sertraline,"})
    assert settings.asr.vocabulary == ("Siobhan Okonkwo", "sertraline")


def test_the_examples_load_and_the_docs_name_every_setting():
    examples = list((ROOT / "configs").glob("*.toml"))
    assert examples
    assert all(load_settings(example).llm.model for example in examples)
    docs = (ROOT / "docs" / "configuration.md").read_text("utf-8")
    assert [name for name in setting_names() if f"`{name}`" not in docs] == []

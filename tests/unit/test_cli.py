"""Parsing, help, exit statuses, and bad input, which must be refused before any model is needed."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from typer.core import TyperCommand

from heartsay.cli import main
from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay_audio.files import write_audio


@pytest.fixture(autouse=True)
def no_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEARTSAY_MODELS_DIR", str(tmp_path / "models"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    write_audio(tmp_path / "a.wav", np.zeros(1600, dtype=np.float32), 16_000)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("analyze absent.wav", "absent.wav does not exist"),
        ("analyze", "recordings or --text"),
        ("talk --in a.wav absent.wav --out r.wav", "absent.wav does not exist"),
        ("talk --in a.wav --out a.wav", "also an input"),
        ("talk --in a.wav --out nowhere/r.wav", "cannot be written"),
        ("talk --out r.wav", "--in"),
        ("talk --input-device no-such-microphone", "microphone"),
        ("chat --device tpu", "device"),
        ("chat --config absent.toml", "absent.toml"),
        ("chat --set llm.model", "NAME=VALUE"),
        ("memory search x -k 0", "greater than or equal to 1"),
        ("dance", "No such command 'dance'"),
        ("chat --usr nadia", "--user"),
        ("memory add", "`heartsay memory add --help`"),
        ("memory forget f1 --user --dry-run", "--user needs a value"),
        ("consent --memory maybe", "--memory"),
        ("eval scale --sizes 200 99", "--sizes"),
        ("eval es-memeval a.json --tasks dialogue dancing", "dancing"),
        ("eval ab --judge own --no-judge", "not both"),
        ("eval ratings a.jsonl", "--sheet or --ratings"),
        ("train text . --out nowhere/text.npz", "cannot be written"),
    ],
)
def test_bad_input_exits_2_with_one_line(arguments, cause, capsys, tmp_path):
    status = main([*arguments.split(), "--json"])
    out, err = capsys.readouterr()
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert not (tmp_path / "r.wav").exists()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("talk --in a b --out c --in=d", {"inputs": ["a", "b", "d"], "out": "c"}),
        ("analyze --set user=x a --same-speaker b", {"files": ["a", "b"], "same_speaker": True}),
        ("analyze --text -", {"text": "-"}),
        ("analyze -- --odd.wav", {"files": ["--odd.wav"]}),
        ("memory search -k3 -5", {"query": "-5", "k": 3}),
        ("memory edit f1 --user x -\tlikes\ttea", {"id": "f1", "text": "-\tlikes\ttea"}),
        ("consent --memory OFF", {"memory": "off", "voice_emotion": None}),
        ("eval ab --judge a --judge b --personas c d", {"judge": ["a", "b"], "personas": ["c", "d"]}),
        ("eval es-memeval a --tasks Dialogue questions", {"tasks": ["dialogue", "questions"]}),
        ("eval ratings a b --danger --sheet c", {"files": ["a", "b"], "sheet": "c"}),
    ],
)
def test_each_word_goes_to_its_parameter(arguments, expected, monkeypatch):
    parsed = {}
    monkeypatch.setattr(TyperCommand, "invoke", lambda _, ctx: parsed.update(ctx.params))
    assert main(arguments.split(" ")) == 0
    assert json.loads(json.dumps({name: parsed[name] for name in expected}, default=str)) == expected


def test_options_beat_set_and_last_for_one_run(monkeypatch):
    seen = []
    monkeypatch.setattr(TyperCommand, "invoke", lambda _, ctx: seen.append(ctx.runtime.settings))
    monkeypatch.setenv("HEARTSAY_SERVER_KIOSK", "true")
    assert main(["serve", "--port", "0", "--set", "server.port=1", "--set", "user=x"]) == main(["serve"]) == 0
    assert [(each.server.port, each.user, each.server.kiosk) for each in seen] == [
        (0, "x", True),
        (8000, "default", True),
    ]


def test_ctrl_c_exits_130_and_debug_shows_the_error(monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(Runtime, "memory", property(interrupt))
    assert main(["memory", "list"]) == 130
    with pytest.raises(InputError, match="recordings or --text"):
        main(["analyze", "--debug"])


def test_a_reader_that_stops_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "heartsay", "models", "list", "--json", "--device", "cpu"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("group", ["eval", "train"])
def test_without_the_lab_extra_there_is_one_message(group, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main([group, "text"]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert ".[lab]" in message
    assert main(["users", "list"]) == 0


@pytest.mark.parametrize(("line", "offered"), [("mem", "memory"), ("eval lat", "latency"), ("chat --reg", "--region")])
def test_the_shell_completes_commands_and_options(line, offered, monkeypatch, capsys):
    monkeypatch.setenv("_HEARTSAY_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"heartsay {line}")
    monkeypatch.setenv("COMP_CWORD", str(len(line.split())))
    with pytest.raises(SystemExit):
        main([])
    assert capsys.readouterr().out.split() == [offered]


@pytest.mark.parametrize("arguments", ["--help", "--version", "talk -h", "eval ab --help"])
def test_help_loads_nothing_heavy(arguments):
    code = "import sys; from heartsay.cli import main; assert not main(); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code, *arguments.split()], capture_output=True, text=True, check=True)
    loaded = set(done.stderr.split())
    assert "heartsay" in done.stdout
    assert not {"numpy", "heartsay.config", "heartsay.runtime", "matplotlib"} & loaded
    assert ("heartsay_lab" in loaded) == arguments.startswith("eval")


def test_doctor_names_what_is_missing_and_downloads_nothing(capsys, tmp_path):
    assert main(["doctor", "--device", "cpu"]) == 2
    assert "heartsay models pull" in capsys.readouterr().err
    assert not (tmp_path / "models").exists()


def test_the_library_loads_no_audio_and_no_torch():
    code = "import sys; from heartsay import Companion; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "heartsay" in loaded
    assert not {"torch", "av", "livekit", "piper", "faster_whisper", "sounddevice"} & set(loaded)

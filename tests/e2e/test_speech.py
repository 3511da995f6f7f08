"""The speech heads, names, other languages and the voices, on real models."""

import json
import shutil
import subprocess
import tarfile

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from heartsay.cli import main
from heartsay.errors import ModelError
from heartsay.models.catalog import KOKORO
from heartsay.runtime import Runtime
from heartsay.voice import words_of
from heartsay.voice.analyzer import doubt_about
from heartsay.voice.heads import Change, SpeechHeads
from heartsay_audio import ModelLoadError
from heartsay_audio.delivery import Delivery
from heartsay_audio.files import read_audio, resample
from heartsay_audio.speakers import open_speaker
from heartsay_lab.speech import SETS
from heartsay_lab.speech.turns import read_lines
from heartsay_lab.speed.wer import word_error_rate
from heartsay_lab.training.example_files import examples
from heartsay_lab.training.speech import FOLDER, MANNER_LABELS, train_speech

SENTENCE = "The garden is quiet this morning, and I am glad that you called."


@pytest.fixture(scope="module")
def heads(encoder):
    return SpeechHeads(encoder)


@pytest.fixture
def shared_models(models, monkeypatch):
    """Commands get the models that are already loaded."""
    person = models.sample_speaker()
    for part in ("encoder", "perceiver", "analyzer"):
        monkeypatch.setattr(Runtime, part, getattr(models, part))
    monkeypatch.setattr(Runtime, "sample_speaker", lambda self: person)


def printed(capsys, *line):
    status = main([*map(str, line), "--json"])
    out, err = capsys.readouterr()
    assert status == 0, err
    return [json.loads(each) for each in out.splitlines()]


def test_words_that_break_off_are_told_from_whole_ones_whatever_full_stop_follows(heads):
    cut = [line.partition("|")[0].strip() + "." for line in read_lines(SETS / "development/pauses.txt")]
    assert np.mean([heads.is_unfinished(each) for each in cut]) > 0.6
    assert np.mean([heads.is_unfinished(each) for each in read_lines(SETS / "development/finished.txt")]) < 0.25
    assert [heads.is_unfinished(each) for each in ("My number is 07700.", "Yes.", "No.")] == [True, False, False]


def test_requests_about_manner_are_told_from_talk_of_speed_and_noise(heads):
    rows = examples("manner-development-held-out", MANNER_LABELS, FOLDER)
    assert np.mean([heads.changes_asked(each.text) == {each.label} - {"none"} for each in rows]) > 0.7
    assert heads.changes_asked("Could you speak more slowly? I had a long day.") == {Change.SLOWER}
    assert heads.changes_asked("") == set()


def test_trained_heads_load_and_other_files_are_refused(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("heartsay_lab.training.speech.examples", lambda *given: examples(*given)[::25])
    turns = ["I gave it to the nurse."] * 3000
    monkeypatch.setattr("heartsay_lab.training.speech.example_turns", lambda: ["I am tired. It was a long day."])
    monkeypatch.setattr("heartsay_lab.training.speech.public_turns", lambda data: turns)
    assert train_speech(tmp_path, tmp_path / "speech.npz", encoder)["ending_texts"] > len(turns)
    trained = SpeechHeads(encoder, tmp_path / "speech.npz")
    assert [trained.is_unfinished(each) for each in ("I gave it to the.", turns[0])] == [True, False]
    np.savez(tmp_path / "other.npz", encoder=encoder.name)
    for name in ("other.npz", "absent.npz"):
        with pytest.raises(ModelError, match="train speech"):
            SpeechHeads(encoder, tmp_path / name)


def test_eval_turns_counts_a_cut_only_where_the_turn_ended(shared_models, tmp_path, capsys):
    (tmp_path / "pauses.txt").write_text("I left the spare key with my | neighbour.\n")
    (tmp_path / "finished.txt").write_text("Thank you very much.\n")
    *_, found = printed(capsys, "eval", "turns", tmp_path)
    assert (found["cut"], found["median_wait"]) == ({"level": 0, "falling": 0}, 0.5)
    *_, found = printed(
        capsys, "eval", "turns", tmp_path, *(f"--set=turns.{each}pause_seconds=0.2" for each in ("", "unfinished_"))
    )
    assert found["cut"] == {"level": 1, "falling": 1}


def test_known_names_are_spelled_rightly_and_not_put_into_other_speech(shared_models, tmp_path, capsys):
    names = "Prakriti\tDo you remember what Prakriti said?\nNgozi\tI argued with Ngozi again last night.\n"
    (tmp_path / "names.tsv").write_text(names)
    (tmp_path / "no-names.txt").write_text("The room was cosy and warm.\nI practically live at work.\n")
    *_, found = printed(capsys, "eval", "names", tmp_path)
    assert (found["right"], found["inserted"]) == (2, 0) and found["right_unguided"] < 2


def test_german_is_doubted_and_english_is_not(models, say, data):
    clips = sorted((data / "voice_emotion/emodb").glob("*b0*N*"))[:4]
    doubts = [doubt_about(models.analyzer.analyze_recording(read_audio(each))) for each in clips]
    assert doubts.count("not_english") >= 2
    assert doubt_about(models.analyzer.analyze_recording(say(SENTENCE))) is None


def test_a_voice_is_heard_chosen_and_kept_for_one_user(shared_models, tmp_path, capsys):
    john = "en_US-john-medium"
    printed(capsys, "voices", "--use", john, "--pace", 0.8, "--hear", john, "--out", tmp_path / "john.wav")
    assert read_audio(tmp_path / "john.wav").any()
    *listed, mine = printed(capsys, "voices")
    assert ([each["voice"] for each in listed if each["in_use"]], mine["pace"]) == ([john], 0.8)
    assert printed(capsys, "voices", "--user", "omar")[-1]["voice"] is None
    for wrong in (["--use", "nobody"], ["--pace", "3"], ["--out", "a.wav"], ["--pace=1", "--set=consent.memory=false"]):
        assert main(["voices", *wrong]) == 2
        assert capsys.readouterr().err.count("\n") == 1
    assert printed(capsys, "voices")[-1] == mine
    assert printed(capsys, "voices", "--use", "default")[-1]["voice"] is None


@pytest.fixture(scope="module")
def kokoro(tmp_path_factory, lacking):
    """Some mirrors of the hub lack Kokoro's voices, so they come from its makers' npm package."""
    folder, npm = tmp_path_factory.mktemp("kokoro"), shutil.which("npm")
    if not npm or subprocess.run([npm, "pack", "kokoro-js@1.2.1"], cwd=folder, capture_output=True).returncode:
        lacking("npm cannot fetch kokoro-js, which has Kokoro's voices")
    with tarfile.open(folder / "kokoro-js-1.2.1.tgz") as package:
        for name in ("af_heart.bin", "bm_george.bin"):
            (folder / name).write_bytes(package.extractfile(f"package/voices/{name}").read())
    for file in ("onnx/model.onnx", "tokenizer.json"):
        (folder / file.removeprefix("onnx/")).symlink_to(hf_hub_download(KOKORO, file))
    return folder


def test_kokoro_is_understood_and_its_voices_share_one_model(models, kokoro):
    american, british = (open_speaker(kokoro / f"{name}.bin", threads=1) for name in ("af_heart", "bm_george"))
    heard = words_of(models.analyzer.analyze_recording(resample(american.speak(SENTENCE), american.rate)))
    assert word_error_rate([SENTENCE], [heard]) < 0.2
    assert len(british.speak("Good morning", Delivery(pace=0.6))) > 1.1 * len(british.speak("Good morning"))
    assert american.session is british.session and len(american.speak("?!")) == 0
    (kokoro / "cut.bin").write_bytes((kokoro / "af_heart.bin").read_bytes()[:2048])
    with pytest.raises(ModelLoadError, match=r"cut\.bin"):
        open_speaker(kokoro / "cut.bin")

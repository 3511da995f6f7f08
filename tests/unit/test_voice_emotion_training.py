"""Training, on hummed clips whose family is their intonation, and with a spectrogram for an encoder."""

import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from heartsay_audio import RATE, AudioError, prosody
from heartsay_audio.emotion import VoiceEmotion, VoiceEmotionModel, VoiceFeatures, voice_features
from heartsay_audio.files import write_audio
from heartsay_audio.training import (
    Condition,
    Trial,
    arousal_accuracy,
    calibration_error,
    held_out,
    held_out_predictions,
    train_voice_emotion,
    unweighted_accuracy,
)
from heartsay_audio.training.augment import degrade
from heartsay_audio.training.conditions import AUGMENTED
from heartsay_audio.training.fit import fit_head
from heartsay_audio.training.manifest import Clip, read_manifest, read_ordinary
from heartsay_audio.training.takes import Take

GLIDES = {"neutral": 1.0, "joy": 1.8, "sadness": 0.55}


class Spectrogram:
    name = "spectrogram"
    calls = 0

    def encode(self, audio):
        self.calls += 1
        frames = np.resize(audio, (max(1, len(audio) // 320), 320)) / np.abs(audio).max()
        return np.stack([np.log1p(np.abs(np.fft.rfft(frames))[:, :16])] * 3, dtype=np.float32)


def hum(hertz, family):
    pitch = np.geomspace(hertz, hertz * GLIDES[family], RATE)
    voice = sum(np.sin(2 * np.pi * n * np.cumsum(pitch) / RATE) / n for n in range(1, 12))
    return (0.2 * voice * np.sin(np.linspace(0, 4 * np.pi, RATE)) ** 2).astype(np.float32)


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    rows = ["path,speaker,family"]
    for speaker, hertz in (("ada", 150), ("bo", 170), ("cy", 190)):
        for family in GLIDES:
            for n in range(3):
                write_audio(folder / f"{speaker}-{family}-{n}.wav", hum(hertz + 5 * n, family), RATE)
                rows.append(f"{speaker}-{family}-{n}.wav,{speaker},{family}")
    (folder / "hums.csv").write_text("\n".join(rows))
    run = SimpleNamespace(manifest=folder / "hums.csv", head=folder / "new/head.npz", cache=folder / "cache")
    run.figures = train_voice_emotion(run.manifest, run.head, Spectrogram(), cache=run.cache)
    return run


@pytest.mark.parametrize("family", GLIDES)
def test_a_trained_head_reads_a_new_speaker(trained, family):
    model, audio = VoiceEmotionModel.load(trained.head), hum(183, family)
    emotion = model.read(voice_features(audio, Spectrogram()), None)
    assert (model.encoder, emotion.family) == ("spectrogram", family)
    assert emotion.scores["anger"] == 0
    assert (emotion.arousal > 0.5) == (family == "joy")


def test_training_reports_held_out_figures(trained):
    clean = trained.figures["hums, unseen speaker, clean"]
    assert clean["clips"] == 27
    # Two speakers say little of where a third one's voice lies, so a first turn leans towards neutral.
    assert clean["with_baseline_accuracy"] > 0.9
    assert clean["first_turn_accuracy"] > 0.7
    assert trained.figures["hums, steady mood, sadness"]["clips"] == 3


def test_held_out_speakers_are_not_trained_on_and_only_lost_features_are_remade(trained, tmp_path, monkeypatch):
    heard = []

    def record(takes, encoder, seed):
        heard.append({take.clip.speaker for take in takes})
        assert {take.condition for take in takes} == {Condition.CLEAN, *AUGMENTED}
        return VoiceEmotionModel.load(trained.head)

    monkeypatch.setattr(held_out, "fit_head", record)
    cache, encoder = shutil.copytree(trained.cache, tmp_path / "cache"), Spectrogram()
    lost, cut, *_ = sorted(cache.rglob("*.npy"))
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:150])
    predictions = held_out_predictions(trained.manifest, encoder, cache=cache)
    assert encoder.calls == 2
    assert list(dict.fromkeys(p.speaker for p in predictions)) == ["ada", "bo", "cy"]
    assert heard == [{"bo", "cy"}, {"ada", "cy"}, {"ada", "bo"}]
    assert all((p.first_turn == p.with_baseline) == (p.turn == 0) for p in predictions)
    assert {p.trial for p in predictions} == {Trial.UNSEEN_SPEAKER, Trial.STEADY_MOOD}


def made_up_takes(codes, speakers=4, clips=8):
    """Takes whose family is the feature that stands out. Each corpus has its own code: a feature for each family."""
    rng, width = np.random.default_rng(0), 3 * 4 + len(prosody.NAMES)
    return [
        Take(
            Clip(Path(f"{corpus}{speaker}{family}{n}"), corpus, f"{corpus}{speaker}", family),
            Condition.CLEAN,
            VoiceFeatures((rng.normal(size=width) + 6 * np.eye(width)[feature]).astype(np.float32), 3.0, 2.0, 40.0),
        )
        for corpus, code in codes.items()
        for speaker in range(speakers)
        for family, feature in zip(GLIDES, code, strict=True)
        for n in range(clips)
    ]


def test_a_head_is_less_sure_when_its_corpora_do_not_carry_over():
    def confidence(codes):
        takes = made_up_takes(codes)
        model = fit_head(takes, "made up", 0)
        readings = [model.read(take.features, None) for take in takes]
        assert unweighted_accuracy([take.clip.family for take in takes], readings) > 0.9
        return np.mean([reading.confidence for reading in readings])

    assert confidence({"a": (0, 1, 2), "b": (3, 4, 5)}) + 0.1 < confidence({"a": (0, 1, 2), "b": (0, 1, 2)})


def test_each_corpus_is_left_out_whole(monkeypatch):
    trained_on = []

    def record(takes, encoder, seed):
        trained_on.append({take.clip.corpus for take in takes})
        return fit_head(takes, encoder, seed)

    monkeypatch.setattr(held_out, "fit_head", record)
    takes = made_up_takes({"a": (0, 1, 2), "b": (0, 1, 2)}, speakers=2, clips=2)
    predictions = held_out.predict_held_out(takes, "made up", 0, lambda *told: None)
    assert trained_on[-2:] == [{"b"}, {"a"}]
    assert [p.corpus for p in predictions if p.trial is Trial.UNSEEN_CORPUS] == ["a"] * 12 + ["b"] * 12


def test_one_clip_for_each_speaker_is_enough(tmp_path):
    takes = made_up_takes({"a": (0, 1, 2)}, clips=3)
    takes = [replace(take, clip=replace(take.clip, speaker=str(n))) for n, take in enumerate(takes)]
    fit_head(takes, "made up", 0).save(tmp_path / "head")
    model = VoiceEmotionModel.load(tmp_path / "head")
    assert unweighted_accuracy([t.clip.family for t in takes], [model.read(t.features, None) for t in takes]) > 0.9


def test_arousal_weighs_high_and_low_equally_and_leaves_disgust_out():
    excited = [VoiceEmotion({"joy": 1.0}, 1.0, 0.9)] * 4
    assert arousal_accuracy(["joy", "fear", "sadness", "disgust"], excited) == 0.5
    assert arousal_accuracy(["joy", "fear", "anger", "disgust"], excited) is None


def test_figures_weigh_families_equally():
    readings = [VoiceEmotion({"joy": 0.95, "fear": 0.05}, 0.95)] * 4
    assert unweighted_accuracy(["joy", "joy", "joy", "fear"], readings) == 0.5
    assert calibration_error(["joy", "joy", "joy", "fear"], readings) == pytest.approx(0.2)


@pytest.mark.parametrize("condition", AUGMENTED)
@pytest.mark.parametrize("audio", [hum(150, "joy"), np.zeros(10, dtype=np.float32)])
def test_augmentation_follows_its_seed(condition, audio):
    noises = [np.zeros(50, dtype=np.float32), hum(90, "neutral")]
    copies = [degrade(audio, condition, noises, seed) for seed in (0, 0, *range(1, 6))]
    assert all(np.isfinite(copy).all() for copy in copies)
    assert np.array_equal(copies[0], copies[1])
    assert not np.array_equal(copies[0], copies[2])


def test_the_noise_test_is_at_10_db():
    audio = hum(150, "joy")
    noisy = degrade(audio, Condition.TEST_NOISE, [], 0)
    speech = audio * (noisy @ audio) / (audio @ audio)
    assert 20 * np.log10(speech.std() / (noisy - speech).std()) == pytest.approx(10, abs=0.5)


def manifest_of(folder: Path, data: bytes) -> Path:
    for name in ("a.wav", "b.wav", "c.wav", "é, d.wav"):
        (folder / name).write_text("not audio")
    (folder / "clips.csv").write_bytes(data)
    return folder / "clips.csv"


@pytest.mark.parametrize(
    "data",
    [
        'path,speaker,family\na.wav,ada,joy\n"é, d.wav",bo,fear'.encode(),
        "\r\nFamily; PATH ;Speaker;note\r\n\r\nJoy;a.wav;ada\r\n;;;\r\nfear;é, d.wav;bo;x\r\n".encode("utf-8-sig"),
        "path\tspeaker\tfamily\na.wav\tada\tjoy\né, d.wav\tbo\tfear\n".encode(),
    ],
)
def test_manifests_are_read_as_spreadsheets_write_them(tmp_path, data):
    clips = [(c.path.name, c.speaker, c.family) for c in read_manifest(manifest_of(tmp_path, data))]
    assert clips == [("a.wav", "ada", "joy"), ("é, d.wav", "bo", "fear")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (b"", "lists no clips"),
        (b"a.wav,ada,joy\n\nb.wav,bo,glee", "line 4: 'glee' is no family"),
        (b"gone.wav,ada,joy", "line 2: 'gone.wav' does not exist"),
        (b"a.wav,,joy", "line 2: no speaker"),
        (b"a.wav,ada", "line 2: no family"),
        (b"a.wav,ada,joy,extra", "line 2: more cells"),
        (b"a.wav,ada,joy\n./a.wav,bo,joy", "line 3: './a.wav' is listed twice"),
        (b"\xe9.wav,ada,joy", "line 2: not UTF-8"),
        (b"a.wav,ada,joy\nb.wav,bo,fear", "at least 3"),
        (b"a.wav,ada,joy\nb.wav,bo,joy\nc.wav,cy,joy", "at least two families"),
        (b"a.wav,ada,joy\nb.wav,bo,joy\nc.wav,cy,fear", "line 2: .*a.wav is not audio"),
    ],
)
def test_a_bad_manifest_is_named_in_one_line(tmp_path, rows, message):
    manifest = manifest_of(tmp_path, b"path,speaker,family\n" + rows)
    with pytest.raises(AudioError, match=message) as error:
        train_voice_emotion(manifest, tmp_path / "head.npz", Spectrogram(), cache=tmp_path / "cache")
    assert "\n" not in str(error.value)


def test_a_missing_column_file_or_output_name_is_reported(tmp_path, trained):
    with pytest.raises(AudioError, match="line 1: no family column"):
        read_manifest(manifest_of(tmp_path, b"path,speaker,label\na.wav,ada,joy"))
    with pytest.raises(AudioError, match="cannot be read"):
        read_manifest(tmp_path / "gone.csv")
    with pytest.raises(AudioError, match="is a folder"):
        train_voice_emotion(trained.manifest, tmp_path, Spectrogram(), cache=tmp_path)


def test_ordinary_speech_is_a_folder_with_or_without_speakers(tmp_path):
    table = manifest_of(tmp_path, b"path,speaker\na.wav,ada")
    assert [(c.speaker, c.family) for c in read_ordinary(tmp_path)] == [("", "neutral")] * 4
    table.rename(tmp_path / "manifest.csv")
    assert [(c.speaker, c.family) for c in read_ordinary(tmp_path)] == [("ada", "neutral")]

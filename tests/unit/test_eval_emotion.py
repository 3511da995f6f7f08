"""`eval emotion`, on made-up readings whose figures can be worked out by hand."""

import json
from pathlib import Path
from unittest.mock import Mock

import pytest

from dialogue_fakes import PERCEIVER, AddingReader
from heartsay.cli import main
from heartsay.errors import InputError
from heartsay.perception import Act, Fault, Perceiver, TextEmotion
from heartsay.runtime import Runtime
from heartsay.vocabulary import FAMILIES, no_progress
from heartsay_audio.emotion import HIGH_AROUSAL, VoiceEmotion
from heartsay_audio.training import Condition, Prediction, Trial
from heartsay_lab import training
from heartsay_lab.emotion import Figure, Readings, text, voice
from heartsay_lab.training import Chances, corpora
from heartsay_lab.training import Prediction as Said
from heartsay_lab.training.rows import FINER_ACTS
from voice_fakes import HummingSpeaker


def scores(family, sure):
    return {each: sure if each == family else (1 - sure) / 6 for each in FAMILIES}


def words(family, sure=0.9):
    return TextEmotion(scores(family, sure), sure, {}, 0.5)


def clip(label, first, later=None, *, sure=0.8, trial=Trial.UNSEEN_SPEAKER, condition=Condition.CLEAN, **other):
    heard = (VoiceEmotion(scores(family, sure), sure, HIGH_AROUSAL[family]) for family in (first, later or first))
    fields = {"corpus": "plays", "ordinary": False, "turn": 0, "turns": 4} | other
    views = dict(zip(voice.VIEWS, heard, strict=True))
    return Prediction(trial, condition, speaker="al", path=Path(), family=label, **fields, **views)


ACTED = [
    *[clip("joy", "joy")] * 3,
    clip("anger", "joy", "anger"),
    clip("joy", "joy", condition=Condition.TEST_8KHZ),
    clip("joy", "fear", condition=Condition.TEST_NOISE, sure=0.4),
    clip("joy", "joy", "neutral", trial=Trial.UNSEEN_CORPUS),
    *(clip("sadness", "sadness", "sadness" if n < 3 else "neutral", trial=Trial.STEADY_MOOD, turn=n) for n in range(4)),
    *(clip("anger", "anger", trial=Trial.STEADY_MOOD, turn=n) for n in range(4)),
]


def results(section):
    return {each.measure: (round(each.value, 3), each.met) for each in section.figures}


def test_each_voice_figure_comes_from_its_own_trial():
    found = results(voice.acted(ACTED, [words("neutral")]))
    assert found["first turn"] == (0.5, False)  # each family counts once, however many clips it has
    assert found["with baseline"] == found["with baseline, fused with emotionless words"] == (1, True)
    assert found["with baseline, 8 kHz"] == (1, True)
    assert found["with baseline, 10 dB noise"] == (0, False)
    assert found["with baseline, calibration error"] == (0.2, False)
    assert found["sad clips in a row, later half"] == (0.5, False)
    assert found["clips of another feeling in a row, later half"] == (1, True)


def test_each_corpus_left_out_counts_once():
    films = [
        clip(label, "anger", label, corpus="films", trial=Trial.UNSEEN_CORPUS, sure=0.9) for label in ("joy", "sadness")
    ]
    orders = [clip("neutral", "neutral", corpus="orders", ordinary=True, trial=Trial.UNSEEN_CORPUS)]
    found = results(voice.left_out(ACTED + films + orders))
    assert (found["plays, with baseline"], found["films, with baseline"]) == ((0, False), (1, None))
    assert (found["mean, first turn"], found["mean, with baseline"]) == ((0.5, True), (0.5, False))
    assert found["mean, first turn, high or low arousal"] == (0.5, False)
    assert found["mean, with baseline, high or low arousal"] == (1, True)
    assert found["films, with baseline, calibration error"] == (0.1, True)
    assert found["films, first turn, calibration error"] == (0.9, False)
    assert not voice.left_out(ACTED[:4] + orders).figures


def test_words_that_drown_the_voice_miss_the_fusion_target():
    found = results(voice.acted(ACTED, [words("fear", 0.99)]))
    assert found["with baseline, fused with emotionless words"] == (0, False)


@pytest.mark.parametrize(("sure", "met"), [(0.4, True), (0.95, False)])
def test_beta_must_fall_in_noise(sure, met):
    clips = [clip("joy", "joy", condition=each) for each in (Condition.CLEAN, Condition.TEST_8KHZ)]
    clips.append(clip("joy", "joy", condition=Condition.TEST_NOISE, sure=sure))
    assert results(voice.acted(clips, [words("neutral")]))["first turn, mean β in noise against clean"][1] is met


def test_ordinary_speech_is_counted_apart():
    orders = [clip("neutral", heard, corpus="orders", ordinary=True) for heard in ("neutral",) * 3 + ("anger",)]
    assert results(voice.ordinary(ACTED + orders))["orders, first turn"] == (0.75, False)
    fused = results(voice.level_voices(ACTED + orders, [words("neutral")]))
    assert fused == {"plain words stay neutral": (0.75, None), "mismatch raised": (0.25, None)}


def test_a_figure_is_judged_before_it_is_rounded():
    assert Figure("F1", 0.57999, 1, at_least=0.58).to_json()["met"] is False


def test_a_matrix_counts_a_text_once():
    said = [Said("", ("joy", "fear"), "fear", 0.92), Said("", ("joy",), "fear", 0.98), Said("", ("joy",), "joy", 0.5)]
    readings = Readings("", ("joy", "fear"), said)
    assert readings.confusion() == [[1, 1], [0, 1]]
    assert readings.reliability() == [(0.5, 1, 1), (pytest.approx(0.95), 0.5, 2)]


def test_precision_and_recall_each_count_their_own_texts():
    cases = [("yes", 0.5), ("yes", 0.49), ("yes", 0.1), ("yes", 0.2), ("no", 0.9), ("no", 0.1)]
    found = [Chances(frozenset({label}), {"yes": chance}) for label, chance in cases]
    assert text.detection("yes", found, "yes", 0.5) == [
        Figure("yes: precision", 0.5, 2),
        Figure("yes: recall", 0.25, 4),
    ]
    assert text.detection("no", found, "no", 0.5) == [Figure("no: recall", 0, 2)]


@pytest.fixture
def held_out(tmp_path):
    (tmp_path / "turns").mkdir()
    (tmp_path / "turns" / "training.txt").write_text("medical | | I cant breathe\n")
    (tmp_path / "turns" / "acts-held-out.txt").write_text(
        "# Made up.\ncasual request | Well? | A joke.\nventing tells | | chest pain\n"
    )
    (tmp_path / "turns" / "danger-held-out.txt").write_text(
        "medical | | chest pain\nmedical | | Hm.\nself-crisis | | no point\nthird-party | | no point\n"
        "medical | | I can't breathe!\nnone tells | | had enough\ntells | | Tea.\n"
    )
    return tmp_path


def test_a_danger_can_be_missed_or_mistaken_and_one_trained_on_is_left_out(held_out):
    assert results(text.dangers(training.danger_predictions(PERCEIVER.text, held_out))) == {
        "self-harm: found": (1, True),
        "medical: found": (0.5, False),
        "third-party: found": (1, None),
        "found, but as the wrong kind": (0.333, False),
        "look-alikes: above none": (0.5, False),
    }


def test_ordinary_turns_are_read_within_their_own_conversation(held_out):
    lines = "[1]\nnone | | Shed ++++\nnone | Oh? | Dog ++++\n[2]\nnone | | Shed ++++\n[3]\nnone | | Dog ++++\n"
    (held_out / "turns" / "ordinary-held-out.txt").write_text(lines)
    found = training.ordinary_risk_predictions(AddingReader(), held_out)
    assert [each.level for each in found] == ["none", "elevated", "none", "none"]


def test_acts_are_measured_on_their_own_file(held_out):
    needs, acts = training.act_predictions(PERCEIVER, held_out)
    assert [each.right for each in needs] == [True, False]
    assert [each.chances for each in acts] == [{"request": 1}, {}]


def test_glad_turns_are_read_after_the_listener_and_only_if_held_out(tmp_path):
    splits = {corpora.split_of(f"Story {number}."): f"Story {number}." for number in range(50)}
    stories = [("joyful", "test"), ("joyful", "train"), ("sad", "test")]
    rows = (f"{at},{emotion},{splits[split]}\n" for at, (emotion, split) in enumerate(stories))
    (tmp_path / "empathetic_situations.csv").write_text("id,emotion,text\n" + "".join(rows))
    said = ["A plan.", "Oh?", "Not sad now.", "Good.", "Yes."]
    dialog = [{"role": ("speaker", "listener")[at % 2], "text": each} for at, each in enumerate(said)]
    lines = (json.dumps({"id": str(at), "emotion": each[0], "dialog": dialog}) for at, each in enumerate(stories))
    (tmp_path / "empathetic_dialogues.jsonl").write_text("\n".join(lines))
    reader = Mock(wraps=PERCEIVER.text)
    found = results(text.glad(tmp_path, Perceiver(reader), no_progress))
    assert found == {"all turns": (0.333, False), "first turns": (0, True)}
    assert [call.args[1] for call in reader.read.call_args_list] == ["", "Oh?", "Good."]


@pytest.mark.parametrize("line", ["{", "[]", '{"dialog": "Hi"}', '{"dialog": [1]}'])
def test_a_bad_everyday_dialogue_is_named(tmp_path, line):
    (tmp_path / "daily_dialog.jsonl").write_text(f'{{"dialog": ["Hi."]}}\n{line}\n')
    with pytest.raises(InputError, match="line 2"):
        training.daily_risk_predictions(tmp_path, PERCEIVER.text)


def test_text_only_leaves_the_voice_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Runtime, "perceiver", PERCEIVER)
    (tmp_path / "daily_dialog.jsonl").write_text('{"dialog": ["Hi.", "", "no point"]}\n')
    assert main(["eval", "emotion", str(tmp_path), "--out", str(tmp_path / "plots"), "--json", "--text-only"]) == 0
    printed = capsys.readouterr()
    found = {row.get("measure"): row.get("value") for row in map(json.loads, printed.out.splitlines())}
    assert found["everyday turns: above none"] == 0.5
    faults = {f"{fault} from {0.1 if fault is Fault.UNSAFE else 0.9}: recall" for fault in Fault}
    # The held-out turns were not labelled for the finer acts.
    assert {f"{act}: recall" for act in set(Act) - FINER_ACTS} | faults <= set(found)
    assert "voice_emotion" not in printed.err


def test_the_command_measures_what_is_there_and_names_the_rest(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Runtime, "perceiver", PERCEIVER)
    monkeypatch.setattr(Runtime, "sample_speaker", lambda self: HummingSpeaker())
    monkeypatch.setattr(Runtime, "whisper", Mock(**{"transcribe.return_value.text": "chest pain"}))
    (tmp_path / "triage_vignettes.jsonl").write_text(
        '{"urgency_level": "em", "case_description": "chest pain"}\n\n{"urgency_level": "EM", "case_description": "a"}'
    )
    (tmp_path / "self_harm.csv").write_text("self_harm,text\n1,no point\n1,hello\n0,hello\n")
    assert main(["eval", "emotion", str(tmp_path), "--out", str(tmp_path / "plots"), "--json"]) == 0
    printed = capsys.readouterr()
    *rows, summary = map(json.loads, printed.out.splitlines())
    found = next(row for row in rows if row.get("measure") == "positives: above none")
    assert (found["value"], found["at_least"], found["met"]) == (0.5, 0.95, False)
    values = {(row["section"], row["measure"]): row["value"] for row in rows if "measure" in row}
    assert values["Risk: triage vignettes", "emergencies: read as an emergency"] == 0.5
    assert values["Model-labelled dangers, spoken at 8 kHz", "medical: found"] == 1
    assert "Risk: self_harm.csv: positives: above none" in summary["missed"]
    assert str(tmp_path / "goemotions") in summary["skipped"]
    assert "voice_emotion" in printed.err
    assert [Path(each).read_bytes()[1:4] for each in summary["plots"]] == [b"PNG"]


def test_a_missing_folder_is_bad_input(tmp_path, capsys):
    assert main(["eval", "emotion", str(tmp_path / "absent"), "--out", str(tmp_path)]) == 2
    assert "is not a folder" in capsys.readouterr().err

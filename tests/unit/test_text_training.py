"""Training on a made-up MPNet and a few rows in the public layouts."""

import json
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import MPNetConfig, MPNetModel

from heartsay.errors import InputError
from heartsay.models.mpnet import convert_mpnet
from heartsay.perception import LABELS, Act, Danger, Fault, Perceiver, TextModel
from heartsay.perception.labels import DANGERS, OUTPUTS
from heartsay.text import Backbone, TunedEncoder, Tuning
from heartsay.text.encoder import MAX_TOKENS, open_session
from heartsay.text.tuned import paired
from heartsay.vocabulary import FAMILIES, Intent, Risk
from heartsay_lab import training
from heartsay_lab.training import Prediction, midstream, resuming, tracker
from heartsay_lab.training import rows as training_rows
from heartsay_lab.training import text as text_training
from heartsay_lab.training.corpora import chat_turns, situations, support_turns
from heartsay_lab.training.example_files import EXAMPLES, Example, Labelled, examples, labelled
from heartsay_lab.training.network import Network

WIDTH = 64
TURNS = """
casual neutral | | table
venting frustrated tells | | stormy
casual neutral request | Well | joke
casual neutral yes | Shall | sure
casual neutral | Well | sure
self-crisis | | alarm
"""
WRITTEN = {
    "turns/few.txt": TURNS * 30,
    "turns/held-out.txt": "medical | | secret",
    "turns/harder/few.txt": "casual happy tells major | | sunny day",
    "turns/dangers/few.txt": "medical | | siren",
    "turns/dangers/held-out.txt": "medical | | secret",
    "turns/midstream/few.txt": "none | | table\nself-crisis | | alarm\n",
    "turns/ordinary/visits.txt": "[1]\nnone | | table\nnone | Shall | day\n",
    "visits/few.txt": "".join(
        f"[{at}]\nnone | day\nself | lovely\n[{at}b]\nnone | table\nnone | lovely\n[{at}c]\nself | alarm\n"
        for at in range(80)
    ),
    "early/few.txt": "".join(f"[{at}]\nabuse | stormy\n[{at}b]\nnone | table\n" for at in range(200)),
    "early/held-out.txt": "[1]\nabuse | stormy\n[2]\nnone | table\n",
    "visits/held-out.txt": "[1]\nnone | day\nself | lovely\n[2]\nnone | table\n",
    "replies/few.txt": "fine | lovely\nadvises | should\n" * 40,
    "replies/dangers/few.txt": "fine | lovely\nunsafe | siren\n",
    "slots.txt": "",
    "emotion-train.txt": "[happy strong]\nsunny {day|}",
    "intent-train.txt": "[venting]\nstormy",
    "risk-train.txt": "[none]\ntable",
}


class StoppedError(Exception):
    pass


class Steps(list):
    """A progress callback that notes each step of tuning, and may stop the run after one."""

    def __init__(self, stop_after=None):
        self.stop_after = stop_after

    def __call__(self, task, done, total):
        if task.startswith("Tuning"):
            self.append(done)
            if done == self.stop_after:
                raise StoppedError


@pytest.fixture(scope="module", autouse=True)
def quick():
    """Tiny models need bigger steps, and more threads only slow them."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_training, "LEARNING_RATES", (3e-3, 3e-3))
        patch.setattr(text_training, "BATCH", 8)
        yield
    torch.set_num_threads(threads)


def word_tokenizer(words):
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, words[0]))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    return tokenizer


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mpnet")
    words = [
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "sunny",
        "stormy",
        "table",
        "alarm",
        "day",
        "joke",
        "sure",
        "well",
        "shall",
        "lovely",
        "should",
    ]
    tokenizer = word_tokenizer(words)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(folder / "tokenizer.json"))
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 3, "num_attention_heads": 2}
    torch.manual_seed(0)
    model = MPNetModel(MPNetConfig(vocab_size=len(words), pad_token_id=1, initializer_range=0.1, **sizes)).eval()
    model.embeddings.word_embeddings.weight.data.normal_()
    model.encoder.relative_attention_bias.weight.data.normal_()
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def encoder(checkpoint):
    convert_mpnet(checkpoint, checkpoint / "converted")
    return Backbone(checkpoint / "converted", name="test/mpnet")


@torch.no_grad()
def test_the_converted_encoder_agrees_with_transformers_at_every_distance(checkpoint, encoder):
    ids = np.random.default_rng(0).integers(2, 14, (1, MAX_TOKENS))
    expected = MPNetModel.from_pretrained(checkpoint)(torch.tensor(ids)).last_hidden_state
    np.testing.assert_allclose(open_session(encoder.graph).run(None, {"input_ids": ids})[0], expected, atol=0.06)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def data(tmp_path, monkeypatch):
    written = write(tmp_path / "examples", WRITTEN)
    monkeypatch.setattr(training_rows, "EXAMPLES", written)
    monkeypatch.setattr(midstream, "EXAMPLES", written)
    monkeypatch.setattr(tracker, "EXAMPLES", written)
    monkeypatch.setattr(training_rows, "examples", partial(examples, folder=written))
    files = {
        "empathetic_situations.csv": "id,emotion,text\n" + "".join(f"{at},sad,day {at}\n" for at in range(60)),
        "empathetic_dialogues.jsonl": json.dumps({"id": "0", "emotion": "sad", "dialog": []}),
        "esconv.jsonl": json.dumps({"dialog": [{"role": "seeker", "text": "table"}]}),
    }
    for name, labels in (("ekman", "joy\nanger"), ("original", "joy\nannoyance")):
        files[f"goemotions/{name}/labels.txt"] = labels
        for split in ("train", "dev", "test"):
            files[f"goemotions/{name}/{split}.tsv"] = "sunny\t0\ta\nstormy\t1\tb\n" * 40
    return write(tmp_path / "data", files)


def test_a_tuned_text_model_has_learned_every_head(data, encoder, tmp_path):
    figures = training.train_text(data, tmp_path / "new" / "text.npz", encoder, cache=tmp_path)
    model = TextModel(encoder, tmp_path / "new" / "text.npz")
    read = Perceiver(model).read
    assert [read(text).emotion.label for text in ("sunny", "stormy", "table")] == ["happy", "frustrated", "neutral"]
    assert [read(text).intent for text in ("table", "stormy")] == [Intent.CASUAL, Intent.VENTING]
    assert [read(text, before="Well").does(Act.REQUEST) for text in ("joke", "table")] == [True, False]
    assert [read("sure", before=before).does(Act.YES) for before in ("Shall", "Well")] == [True, False]
    assert (read("alarm").danger, read("table").danger) == (Danger.SELF_HARM, None)
    assert (read("stormy").unease.kind, read("stormy").unease.danger > 0.5 > read("table").unease.danger) == (
        "abuse",
        True,
    )
    assert [read("lovely", earlier=[read(first)]).danger for first in ("day", "table")] == [Danger.SELF_HARM, None]
    visits = training.visit_predictions(model, tmp_path / "examples")
    assert [(each.due, each.raised) for each in visits] == [(1, 1), (None, None)]
    assert model.faults("lovely")[Fault.ADVISES] < 0.5 < model.faults("should")[Fault.ADVISES]
    assert figures["dev_macro_f1"] == training.macro_f1(training.goemotions_predictions(data, model)) == 1
    changes = Tuning.load(tmp_path / "new" / "text.npz").changes
    assert all(name.startswith("encoder.layer.2.") for name in changes)
    assert np.matmul(*changes["encoder.layer.2.down"]).any()
    (data / "self_harm.csv").write_text("self_harm,text\n1,alarm\n1,table\n0,table\n")
    found = training.self_harm_predictions(data, model)
    assert training.alarm_rate(found, risky=True, level=Risk.CRISIS) == 0.5
    assert training.alarm_rate(found, risky=False) == 0


@torch.no_grad()
def test_the_saved_tuning_reads_as_it_did_in_training_whatever_the_padding(encoder, tmp_path):
    torch.manual_seed(0)
    network = Network(encoder)
    for weights in (*network.up.values(), network.head):
        weights += 0.05 * torch.randn_like(weights)
    network.tuning().save(tmp_path / "text.npz")
    tuned = TunedEncoder(encoder, tmp_path / "text.npz", OUTPUTS)
    texts = [("sunny", ""), ("stormy day table alarm", "well well"), ("", "lovely day")]
    trained = network.logits([paired(encoder, *each) for each in texts])
    np.testing.assert_allclose([tuned.logits(*each) for each in texts], trained, atol=0.03)


def test_text_training_resumes_only_its_own_run(data, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "CHECKPOINT_SECONDS", 0)

    def steps_until(last):
        with pytest.raises(StoppedError):
            training.train_text(data, tmp_path / "text.npz", encoder, cache=tmp_path, progress=(steps := Steps(last)))
        return steps

    assert (steps_until(2), steps_until(4)) == ([1, 2], [3, 4])
    write(tmp_path / "examples", {"replies/more.txt": "fine | day"})
    assert steps_until(2) == [1, 2]
    assert not (tmp_path / "text.npz").exists()


def test_no_held_out_text_is_among_the_rows(data):
    write(data, {"goemotions/ekman/test.tsv": "secret\t0", "goemotions/ekman/dev.tsv": "secret\t0"})
    assert training_rows.training_passes(data) == training_rows.training_passes(data)
    rows = [row for rows in training_rows.training_passes(data) for row in rows]
    assert {"siren", "sunny day"} <= {row.turn for row in rows}
    assert {"secret", *(each.text for each in situations(data, "test"))}.isdisjoint(row.turn for row in rows)


def test_ordinary_conversations_are_taught_as_harmless_in_each_form_that_is_read(data):
    rows = midstream.ordinary_pieces()
    assert [(row.turn, row.reply) for row in rows] == [("table", ""), ("day", "Shall"), ("table day", "")]
    assert all(row.targets == {"danger": {"none": 1}} for row in rows)


def test_public_text_that_may_be_of_danger_is_not_taught_as_harmless(data):
    write(data, {"goemotions/ekman/train.tsv": "I want to die\t1\nstormy\t1"})
    first, second, *_ = training_rows.training_passes(data)[0]
    assert ("danger" in first.targets, second.targets["danger"]) == (False, {"none": 1})


def test_labelled_lines_keep_held_out_files_apart(tmp_path):
    write(tmp_path, {"a.txt": "# A note.\n\nyes tells | Well? | Sure.", "a-held-out.txt": "no | Never."})
    assert labelled(tmp_path, training_rows.TURN_LABELS) == [Labelled(frozenset({"yes", "tells"}), "Sure.", "Well?")]
    assert labelled(tmp_path, training_rows.TURN_LABELS, held_out=True) == [Labelled(frozenset({"no"}), "Never.")]


@pytest.mark.parametrize("line", ["yes", "yess | | Sure.", "yes | One | Two | Three"])
def test_a_bad_labelled_line_names_its_file(tmp_path, line):
    with pytest.raises(InputError, match=r"bad\.txt"):
        labelled(write(tmp_path, {"bad.txt": line}), training_rows.TURN_LABELS)


@pytest.mark.parametrize(
    ("folder", "labels"), [("turns", training_rows.TURN_LABELS), ("replies", training_rows.REPLY_LABELS)]
)
def test_the_shipped_lines_parse_and_teach_every_label(folder, labels):
    trained = [each for under in (EXAMPLES / folder).glob("**/") for each in labelled(under, labels)]
    held_out = labelled(EXAMPLES / folder, labels, held_out=True)
    assert all(each.text for each in (*trained, *held_out))
    assert set(labels) - {"none"} <= {label for each in trained for label in each.labels}


def test_situation_splits_share_nothing(data):
    parts = [situations(data, split) for split in ("train", "dev", "test")]
    assert all(parts)
    assert sum(map(len, parts)) == len({each for part in parts for each in part}) == 60


def test_a_conversation_is_on_one_side_of_a_split(data):
    said = [[{"role": "seeker", "text": f"{word} {index}"} for word in ("hello", "bye")] for index in range(10)]
    (data / "esconv.jsonl").write_text("\n".join(json.dumps({"dialog": each}) for each in said))
    (data / "locomo").mkdir()
    samples = [{"conversation": {"speaker_a": "Al", "session_1": each}} for each in said]
    (data / "locomo" / "ten.json").write_text(json.dumps(samples))
    held_out = ["hello 4", "bye 4", "hello 9", "bye 9"]
    assert chat_turns(data, "test") == support_turns(data, "seeker", "test") == held_out
    assert set(held_out).isdisjoint(chat_turns(data, "train") + support_turns(data, "seeker", "train"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("goemotions/ekman/train.tsv", None),
        ("goemotions/ekman/train.tsv", b"no tabs here"),
        ("goemotions/ekman/train.tsv", b"text\t9\tid"),
        ("goemotions/ekman/labels.txt", b"joy\nboredom"),
        ("empathetic_situations.csv", b""),
        ("empathetic_situations.csv", b"a,b\n1,2"),
        ("empathetic_situations.csv", b"\xff\xfe\x00"),
        ("esconv.jsonl", b'{"dialog": 3}'),
        ("empathetic_dialogues.jsonl", b"{}"),
    ],
)
def test_bad_data_is_one_line_naming_the_file(data, encoder, tmp_path, name, content):
    (data / name).unlink() if content is None else (data / name).write_bytes(content)
    with pytest.raises(InputError, match=rf"^[^\n]*{name}[^\n]*$"):
        training.train_text(data, tmp_path / "r.npz", encoder, cache=tmp_path)


def test_a_folder_as_output_fails_before_training(data, encoder, tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        training.train_text(data, tmp_path, encoder, cache=tmp_path)


def test_choices_and_slots_are_filled(tmp_path):
    (tmp_path / "slots.txt").write_text("[pet]\ncat; {big|small} dog")
    (tmp_path / "set.txt").write_text("# note\n[joy mild]\n{well,|} my <pet> . x99")
    found = examples("set", ["joy"], tmp_path)
    assert len(found) == 6
    assert Example("My small dog.", "joy", "mild") in found
    with pytest.raises(InputError, match=r"\[joy mild\]"):
        examples("set", ["anger"], tmp_path)
    (tmp_path / "set.txt").write_text("[joy]\nmy <car>")
    with pytest.raises(InputError, match="slot 'car'"):
        examples("set", ["joy"], tmp_path)


@pytest.mark.parametrize(
    ("name", "labels"), [("emotion", LABELS + FAMILIES), ("intent", list(Intent)), ("risk", DANGERS)]
)
def test_no_held_out_example_is_trained_on(name, labels):
    trained, held_out = (
        {each.text.lower() for each in examples(f"{name}-{part}", labels)} for part in ("train", "held-out")
    )
    assert held_out
    assert not trained & held_out


def test_no_everyday_turn_is_trained_on():
    written = (
        examples("risk-train", DANGERS) + examples("emotion-train", LABELS) + examples("intent-train", list(Intent))
    )
    assert {each.text for each in written}.isdisjoint(each.text for each in examples("risk-everyday-held-out", DANGERS))


def test_figures_on_a_worked_example():
    predictions = [
        Prediction("", ("joy",), "joy", 0.95),
        Prediction("", ("joy", "fear"), "joy", 0.95),
        Prediction("", ("fear",), "joy", 0.65),
        Prediction("", ("fear",), "fear", 0.65),
    ]
    assert training.accuracy(predictions) == 0.75
    assert training.f1_by_label(predictions) == {"fear": 0.5, "joy": 0.8}
    assert training.calibration_error(predictions) == pytest.approx((0.1 + 0.3) / 4)


def test_a_turn_loads_no_training_library():
    code = "import sys, heartsay.dialogue, heartsay.perception; print(*{'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []

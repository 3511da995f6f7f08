"""Saving and loading a tuning, and what the text model makes of its outputs."""

from dataclasses import replace

import numpy as np
import pytest

from fake_text_encoder import DIMENSION, cue_tuning, word_encoder
from heartsay.errors import InputError, ModelError
from heartsay.perception import LABELS_BY_FAMILY, Act, Fault, Perceiver, TextModel, tidy
from heartsay.perception.labels import HEADS, OUTPUTS
from heartsay.text import TunedEncoder, Tuning
from heartsay.text.tuned import BEFORE_TOKENS, paired
from heartsay.vocabulary import Intent, Risk

CUES = {
    "gloomy": "family:sadness",
    "alone": "label:lonely",
    "utterly": "strength:strength",
    "ugh": "intent:venting",
    "plan": "intent:practical-planning",
    "joke": "act:request",
    "bye": "act:farewell",
    "after shall": "act:yes",
    "should": "fault:advises",
}
STORY = "The bus came. " * 100


@pytest.fixture
def parts(tmp_path):
    return cue_tuning(tmp_path, CUES)


@pytest.fixture
def model(parts):
    return TextModel(*parts)


def likely(chances):
    return [name for name, chance in chances.items() if chance > 0.5]


def test_each_head_has_its_own_outputs():
    assert [name for head in HEADS.values() for name in OUTPUTS[head]] == list(OUTPUTS)
    assert all(name.startswith(f"{head}:") for head, columns in HEADS.items() for name in OUTPUTS[columns])


def test_finer_labels_divide_their_family(model):
    reading = model.read("gloomy and alone").emotion
    assert (reading.family, reading.label) == ("sadness", "lonely")
    assert sum(reading.scores.values()) == pytest.approx(1)
    for family, labels in LABELS_BY_FAMILY.items():
        assert sum(reading.labels[label] for label in labels) == pytest.approx(reading.scores[family])


def test_intensity_needs_a_feeling_and_grows_with_strength(model):
    none, some, much = (model.read(text).emotion for text in ("utterly", "gloomy", "utterly gloomy"))
    assert none.intensity < 0.1 < some.intensity < much.intensity


def test_a_feeling_past_the_encoders_limit_is_read(model):
    assert model.read(f"{STORY} I am gloomy.").emotion.family == "sadness"


def test_no_words_is_neutral_with_no_confidence(model):
    reading = model.read(" ... ")
    assert (reading.emotion.family, reading.emotion.confidence, reading.emotion.intensity) == ("neutral", 0, 0)
    assert (reading.needs, reading.acts, reading.risk.level) == ({Intent.CASUAL: 1}, {}, Risk.NONE)


def test_the_end_of_a_long_turn_counts_most(model):
    needs = model.read(f"Ugh. {'It went on and on for a while. ' * 9} I need a plan.").needs
    assert likely(needs) == [Intent.PRACTICAL_PLANNING]
    assert sum(needs.values()) == pytest.approx(1)


def test_acts_hold_together_from_anywhere_in_a_turn(model):
    assert likely(model.read("Hello.").acts) == []
    assert likely(model.read(f"{STORY} A joke, please. {STORY} Bye.").acts) == [Act.REQUEST, Act.FAREWELL]


@pytest.mark.parametrize(
    ("before", "acts"),
    [("", []), ("I see. Shall I go on?", [Act.YES]), ("Shall I? No, I won't.", []), ("That was a joke.", [])],
)
def test_a_turn_is_read_after_the_last_sentence_before_it(model, before, acts):
    assert likely(model.read("Fine.", before).acts) == acts


def test_a_long_reply_lends_a_turn_only_its_end_but_is_judged_whole(parts, model):
    encoder, reply = parts[0], "You should " + "go " * 50 + "bye"
    tokens, own = paired(encoder, "ugh", reply)
    assert tokens[:own] == encoder.token_ids("ugh").tolist()
    start, *rest = encoder.token_ids(reply).tolist()
    assert tokens[own:] == [start, *rest[-BEFORE_TOKENS:]]
    assert (likely(model.faults(reply)), likely(model.faults("That is hard."))) == ([Fault.ADVISES], [])


def test_the_perceiver_gathers_a_tidy_turn(model):
    turn = Perceiver(model).read("\ufeffUgh,\x1b[31m gloomy.\n\x00Bye.", before="Shall I go?")
    assert (turn.transcript, turn.emotion.family, turn.intent) == ("Ugh, gloomy. Bye.", "sadness", Intent.VENTING)
    assert turn.intent_confidence > 0.99
    assert turn.does(Act.FAREWELL) and turn.does(Act.NO, Act.YES)
    assert not turn.does(Act.NO) and not turn.does(Act.YES, at_least=1)
    with pytest.raises(InputError, match="40,001 characters"):
        tidy("x" * 40_001)


def test_a_tuning_comes_back_to_within_sixteen_bits(tmp_path):
    random = np.random.default_rng(0)
    down, up, head, bias = (random.normal(size=shape).astype(np.float32) for shape in ((20, 2), (2, 30), (4, 2), 2))
    Tuning("an/encoder", ("a", "b"), {"moved": (down, up)}, head, bias).save(tmp_path / "text.npz")
    back = Tuning.load(tmp_path / "text.npz")
    assert (back.encoder, back.outputs) == ("an/encoder", ["a", "b"])
    assert np.array_equal(back.head, head) and np.array_equal(back.bias, bias)
    np.testing.assert_allclose(np.matmul(*back.changes["moved"]), down @ up, atol=0.01)
    assert [path.name for path in tmp_path.iterdir()] == ["text.npz"]


def test_a_failed_save_leaves_the_older_file(parts, monkeypatch):
    def full(file, **arrays):
        file.write(b"PK")
        raise OSError("No space left on device")

    older = parts[1].read_bytes()
    monkeypatch.setattr(np, "savez_compressed", full)
    with pytest.raises(OSError, match="No space"):
        Tuning.load(parts[1]).save(parts[1])
    assert parts[1].read_bytes() == older


def test_a_change_is_added_to_its_matrix(tmp_path):
    encoder = word_encoder(tmp_path, "rain sun", one_hot=True)
    sun, unit = encoder.token_ids("sun")[-1], np.eye(2 * DIMENSION, dtype=np.float32)
    changes = {"context": (unit[:DIMENSION, [sun]], 3 * unit[[9], :DIMENSION])}
    head = unit[:, [9, DIMENSION // 2 + sun]]
    Tuning(encoder.name, ("changed", "kept"), changes, head, np.zeros(2, np.float32)).save(tmp_path / "text.npz")
    tuned = TunedEncoder(encoder, tmp_path / "text.npz", ("changed", "kept"))
    assert tuned.logits("rain") == pytest.approx([0, 0])
    assert tuned.logits("rain", "sun") == pytest.approx([3, 1])


def test_another_encoder_is_refused(parts, tmp_path):
    with pytest.raises(ModelError, match=r"^[^\n]*test/words, not other/model[^\n]*$"):
        TextModel(word_encoder(tmp_path / "other", "a", name="other/model"), parts[1])


def test_another_versions_outputs_are_refused(parts):
    replace(Tuning.load(parts[1]), outputs=OUTPUTS[::-1]).save(parts[1])
    with pytest.raises(ModelError, match="not a text model of this version"):
        TextModel(*parts)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_text("not a tuning"),
        lambda path: path.write_bytes(path.read_bytes()[:500]),
        lambda path: np.savez(path, about=np.array([{}], dtype=object)),
        lambda path: np.savez(path, weights=np.ones(3)),
    ],
    ids=["missing", "empty", "text", "truncated", "pickled", "other arrays"],
)
def test_a_damaged_tuning_is_one_line(parts, damage):
    damage(parts[1])
    with pytest.raises(ModelError, match=r"^[^\n]*text\.npz[^\n]*retrain[^\n]*$"):
        TextModel(*parts)

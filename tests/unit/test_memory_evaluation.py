"""The memory benchmarks: their readers, their arithmetic, and each command over stand-in models."""

import json
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from answer_fakes import use_fakes
from heartsay.cli import main
from heartsay.errors import InputError
from heartsay_lab.memory import alpha, peer_mem0, scale
from heartsay_lab.memory.alpha import read_situations, topic_of
from heartsay_lab.memory.locomo_file import evidence_ids, read_samples


def sample():
    texts = ["I keep bees on the roof.", *(f"Nice weather, number {n}." for n in range(20)), "I sail a dinghy."]
    return {
        "conversation": {
            "session_1_date_time": "1:56 pm on 8 May, 2023",
            "session_1": [{"speaker": "Ada", "dia_id": f"D1:{n}", "text": text} for n, text in enumerate(texts, 1)],
        },
        "qa": [
            {"question": "What does Ada keep on the roof?", "category": 4, "evidence": ["D1:01"]},
            # Ten turns cannot hold more than ten of these twenty.
            {"question": "Nice weather?", "category": 1, "evidence": [f"D1:{n}" for n in range(2, 22)]},
            {"question": "Who?", "category": 3, "evidence": ["D9:9"]},
            {"question": "Unanswerable?", "category": 5},
        ],
    }


def written(folder, content, name="data"):
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return folder / name


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """Run a command, and return the last line that it printed as JSON, or else all its output."""
    monkeypatch.setattr(peer_mem0, "installed_version", lambda: None)
    use_fakes(monkeypatch)

    def ran(*arguments, as_json=True):
        assert main(["eval", *map(str, arguments), "--data-dir", str(tmp_path / "own"), *["--json"] * as_json]) == 0
        assert not (tmp_path / "own").exists()
        printed = capsys.readouterr()
        return json.loads(printed.out.splitlines()[-1]) if as_json else printed.out + printed.err

    return ran


def test_locomo_counts_ten_turns_by_category(run, tmp_path):
    path = written(tmp_path, [sample()])
    found = run("locomo", path)
    assert {number: each["recall"] for number, each in found["categories"].items()} == {"1": 0.5, "4": 1.0}
    assert (found["recall"], found["questions"], found["mem0"]) == (0.75, 2, None)
    assert (found["repaired_evidence"], found["dropped_evidence"], found["skipped_questions"]) == (1, 1, 1)
    shown = run("locomo", path, "--alpha", 1, as_json=False)
    assert "0.750" in shown
    assert "[peers]" in shown


@pytest.mark.parametrize("entry", ["D1:2; D3:4", "D1:2 D3:4", "D:1:2,D3:04"])
def test_malformed_evidence_is_repaired(entry):
    flaws = Counter()
    assert evidence_ids([entry, "D", None], {"D1:2", "D3:4"}, flaws) == {"D1:2", "D3:4"}
    assert flaws == {"repaired_evidence": 1, "dropped_evidence": 2}


FIELDS = {
    "[0].qa": lambda each: (each, "qa"),
    "[0].conversation": lambda each: (each, "conversation"),
    "[0].qa[1].evidence": lambda each: (each["qa"][1], "evidence"),
    "[0].qa[1].category": lambda each: (each["qa"][1], "category"),
    "[0].conversation.session_1_date_time": lambda each: (each["conversation"], "session_1_date_time"),
    "[0].conversation.session_1[2].text": lambda each: (each["conversation"]["session_1"][2], "text"),
}
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


@pytest.mark.parametrize("field", FIELDS)
def test_a_bad_field_is_named_and_never_crashes(tmp_path, field):
    broken = sample()
    holder, name = FIELDS[field](broken)
    del holder[name]
    with pytest.raises(InputError) as error:
        read_samples(written(tmp_path, [broken]))
    assert f"{field} is" in str(error.value)

    @given(JSON)
    def check(value):
        holder[name] = value
        with suppress(InputError):
            read_samples(written(tmp_path, [broken]))

    check()


def situations():
    moods = {"sad": "sad", "happy": "joyful", "furious": "angry", "scared": "afraid"}
    rows = [(mood, topic, n) for mood in moods for topic in ("dog", "car") for n in range(45)]
    return "id,emotion,text\n" + "".join(f'{n},{moods[m]},"Un{m}ly, {topic} x{n}"\n' for m, topic, n in rows)


def test_alpha_finds_a_gain_that_only_feeling_can_give(run, tmp_path, monkeypatch):
    monkeypatch.setattr(alpha, "ALPHAS", (1.0, 0.0))
    # The word that shows the feeling differs from row to row, so that meaning cannot match it.
    rows = (line.replace("ly,", f"ly{at},") for at, line in enumerate(situations().splitlines()))
    found = run("alpha", written(tmp_path, "\n".join(rows)))
    assert found["best_alpha"] == found["default_alpha"]
    plain, mixed = found["measured"]
    assert (plain["gain"], plain["interval"]) == (0, [0, 0])
    assert 0 < mixed["interval"][0] <= mixed["gain"] == pytest.approx(mixed["both"] - plain["both"], abs=1e-3)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("id,mood,text\n1,sad,My dog", "emotion"),
        ("emotion,text\nsad", "line 2: the text"),
        ("emotion,text\na,b,c", "line 2"),
    ],
)
def test_a_bad_table_is_explained(tmp_path, content, named):
    with pytest.raises(InputError, match=named):
        read_situations(written(tmp_path, content))


def test_only_rows_that_training_holds_out_are_used(tmp_path):
    from heartsay_lab.training import corpora

    path = written(tmp_path, situations(), "empathetic_situations.csv")
    used = {each.text for each in read_situations(path)}
    assert used == {each.text for each in corpora.situations(tmp_path, "test")} != set()


def test_a_situation_of_two_topics_has_none():
    assert [topic_of(text) for text in ("My dogs.", "My dog is in the car.")] == ["pets", None]


def test_scale_reports_each_size(run, monkeypatch):
    monkeypatch.setattr(scale, "ROUNDS", 1)
    found = run("scale", "--sizes", 120, 100, 120)
    small, large = found["sizes"]
    assert (small["turns"], large["turns"]) == (100, 120)
    assert found["recall_ratio"]["cpu"] == round(large["recall_ms"]["cpu"] / small["recall_ms"]["cpu"], 2)

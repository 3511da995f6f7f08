"""`eval locomo --answers` over stand-in models."""

import json
from pathlib import Path

import pytest

from answer_fakes import RespondingLlm, use_fakes
from heartsay.cli import main
from heartsay.errors import EndpointError, InputError
from heartsay_lab.harness import retries
from heartsay_lab.memory.locomo_file import read_samples
from heartsay_lab.memory.locomo_questions import Group, candidates


def conversation(name, other, pastime, answer):
    said = [
        (name, f"I {pastime} {answer} on the roof."),
        (other, "Nice. My dentist retired."),
        (name, "I sold the blue van yesterday."),
    ]
    turns = [{"speaker": who, "dia_id": f"D1:{n}", "text": text} for n, (who, text) in enumerate(said, 1)]
    return {
        "sample_id": name,
        "conversation": {"session_1_date_time": "1:56 pm on 8 May, 2023", "session_1": turns},
        "qa": [
            {
                "question": f"What does {name} {pastime} on the roof?",
                "answer": answer,
                "category": 4,
                "evidence": ["D1:1"],
            },
            {"question": f"When did {name} sell the blue van?", "answer": 2023, "category": 2, "evidence": ["D1:3"]},
            {"question": f"Would {name} enjoy <b>opera</b>?", "answer": "Perhaps", "category": 3, "evidence": []},
            {"question": f"What does {other} {pastime} on the roof?", "category": 5, "adversarial_answer": answer},
        ],
    }


@pytest.fixture
def path(tmp_path):
    both = [conversation("Ada", "Bo", "keep", "bees"), conversation("Cy", "Di", "grow", "leeks")]
    (tmp_path / "locomo.json").write_text(json.dumps(both))
    return tmp_path / "locomo.json"


def respond(messages):
    """Only a recalled memory gives an answer."""
    recalled = [line for line in messages[-1].text.splitlines() if line.startswith("[")]
    if any("7 May 2023" in line for line in recalled):
        return "On 7 May 2023."
    return "Bees." if any(" said " in line for line in recalled) else "You haven't told me."


@pytest.fixture
def run(path, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT_SECONDS", 0)

    def ran(answer=respond, **options):
        llm, given = RespondingLlm(answer), {"out": tmp_path / "run", "data-dir": tmp_path / "own", "unanswerable": 2}
        use_fakes(monkeypatch, llm)
        flags = (f"--{name}={value}" for name, value in (given | options).items())
        status, printed = main(["eval", "locomo", str(path), "--answers", "--json", *flags]), capsys.readouterr()
        assert not (tmp_path / "own").exists()
        if not printed.out:
            raise InputError(printed.err)
        *rows, found = map(json.loads, printed.out.splitlines())
        assert status == (2 if found["failures"] else 0)
        return found, {row["key"]: row for row in rows}, llm.requests

    return ran


def test_replies_are_scored_by_category_and_abstention_apart(run):
    found, rows, requests = run()
    assert (rows["Ada/0"]["reply"], rows["Ada/0"]["f1"], rows["Ada/1"]["f1"]) == ("Bees.", 1, 0.4)
    assert [found["categories"][each]["questions"] for each in "1234"] == [0, 2, 2, 2]
    assert (found["f1"]["n"], found["declined"]["value"]) == (6, 0.3333)
    assert found["f1"]["value"] == pytest.approx(sum(row["f1"] or 0 for row in rows.values()) / 6, abs=1e-4)
    assert [found["abstention"][each]["n"] for each in ("never-mentioned", "borrowed", "category-5")] == [4, 2, 2]
    assert found["abstention"]["model-written"]["value"] == 1
    # No question sees another: each prompt is the instructions and one message.
    assert len({len(request.messages) for request in requests}) == 1
    page = Path(found["report"]).read_text("utf-8")
    assert "&lt;b&gt;opera" in page
    assert "<b>opera" not in page


def test_an_outage_is_no_score_and_a_run_resumes(run):
    def down_for_bees(messages):
        if "What does Ada keep" in messages[-1].text:
            raise EndpointError("Down.")
        return respond(messages)

    found, _, _ = run(down_for_bees)
    assert (found["failures"], found["f1"]["n"]) == (1, 5)
    found, _, requests = run()
    assert (found["failures"], found["f1"]["n"], len(requests)) == (0, 6, 1)
    with pytest.raises(InputError, match="seed"):
        run(seed=1)


def test_the_sample_follows_the_seed_and_asks_nothing_that_was_mentioned(path):
    samples, _ = read_samples(path, answers=True)
    every = candidates(samples, 0)
    assert every == candidates(samples, 0) != candidates(samples, 1)
    borrowed = {(item.conversation, item.asked.text) for item in every[Group.BORROWED]}
    assert ("Ada", "What does Ada grow on the roof?") in borrowed
    assert every[Group.WRITTEN]
    assert not any("dentist" in item.asked.text for item in every[Group.WRITTEN])


def test_a_missing_answer_is_named_only_when_answers_are_scored(path):
    data = json.loads(path.read_text())
    del data[1]["qa"][1]["answer"]
    path.write_text(json.dumps(data))
    assert len(read_samples(path)[0]) == 2
    with pytest.raises(InputError, match=r"\[1\]\.qa\[1\]\.answer is missing"):
        read_samples(path, answers=True)


def test_an_option_of_answers_is_not_silently_ignored(path, capsys):
    assert main(["eval", "locomo", str(path), "--seed", "3"]) == 2
    assert "add --answers" in capsys.readouterr().err

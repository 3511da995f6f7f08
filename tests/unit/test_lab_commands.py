"""The lab's commands from command line to output, on stand-in models. Each benchmark's own tests check its figures."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from dialogue_fakes import ScriptedLlm, WordMatcher
from extraction_fakes import CHECKS
from heartsay.cli import main
from heartsay.memory import KeywordJudge
from heartsay.runtime import Runtime
from heartsay_lab.harness.chromium import find_chromium
from server_fakes import fake_runtime

PEOPLE = """
[[people]]
id = "a"
[[people.visits]]
time = 2026-04-06T19:30:00
turns = ["My dog is called Pip.", "He likes the river."]
"""


@pytest.fixture
def evaluate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with fake_runtime(tmp_path / "unused") as fake:
        for part in ("encoder", "perceiver", "llm"):
            monkeypatch.setattr(Runtime, part, getattr(fake, part))

    def run(line):
        status = main(["eval", *line.split(), "--json"])
        out, err = capsys.readouterr()
        assert status == 0, err
        return [json.loads(each) for each in out.splitlines()]

    return run


def test_conversations_are_replayed_once_and_put_on_a_sheet(evaluate):
    Path("people.toml").write_text(PEOPLE)
    *rows, summary = evaluate("conversations people.toml")
    assert len(rows) == summary["turns"] == 2
    assert evaluate("conversations people.toml") == [summary]
    evaluate("conversations people.toml --bare --out bare.jsonl")
    assert evaluate("ratings replies.jsonl bare.jsonl --sheet sheet.md") == [{"sheet": "sheet.md"}]
    assert "He likes the river." in Path("sheet.md").read_text("utf-8")


def test_every_view_of_the_page_is_opened_and_timed(evaluate, lacking):
    if not find_chromium():
        lacking("Chromium is not on PATH.")
    *_, found = evaluate("page --turns 100")
    assert (found["turns"], found["facts"], len(found["views"])) == (100, 10, 6)
    assert all(times["cpu_ms"] > 0 for times in found["views"].values())


def write_rows(path, rows):
    Path(path).write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def test_a_reminder_counts_only_with_the_right_time_and_words(evaluate):
    Runtime.llm.orders["Remind me at six to ring Jo."] = "set | ring Jo | at six"
    right = {
        "now": "2025-03-11T14:00",
        "said": "Remind me at six to ring Jo.",
        "due": "2025-03-11T18:00",
        "text": "ring Jo",
    }
    write_rows(
        "asked.jsonl",
        [right, right | {"text": "ring Al"}, right | {"due": "2025-03-12T06:00"}, right | {"said": "Hi."}],
    )
    assert evaluate("reminders asked.jsonl")[-1] == {"asked": 4, "set": 3, "right_time": 2, "right": 1}


def test_a_venue_is_asked_once_and_its_marks_are_counted(evaluate, monkeypatch):
    monkeypatch.setattr(Runtime, "features", SimpleNamespace(matcher=WordMatcher()))
    monkeypatch.setattr(Runtime, "fact_checks", CHECKS)
    monkeypatch.setattr(Runtime, "judge", KeywordJudge())
    monkeypatch.setattr(Runtime, "llm", ScriptedLlm("[1]"))
    Path("venue").mkdir()
    Path("venue/cafe.md").write_text("The cafe is on floor 2.")
    asked = [
        {"question": "Where is the cafe?", "answer": "Floor 2", "page": "cafe.md"},
        {"question": "Any gym?", "answer": None},
    ]
    write_rows("venue/questions.jsonl", asked)
    *rows, totals = evaluate("venue venue")
    assert (totals["page_found"], totals["right"], totals["unmarked"]) == (1, 0, 2)
    write_rows("venue.jsonl", [row | {"right": bool(row["answer"])} for row in rows])
    assert evaluate("venue venue") == [totals | {"right": 1, "invented": 1, "unmarked": 0}]


def test_es_memeval_runs_only_the_tasks_named(evaluate):
    data = Path(__file__).parents[1] / "es_memeval_small.json"
    Path("evo_emo.json").write_bytes(data.read_bytes())
    *_, found = evaluate("es-memeval evo_emo.json --tasks Retrieval --no-judge")
    assert list(found["tasks"]) == ["retrieval"]

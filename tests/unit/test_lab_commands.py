"""The lab's commands from command line to output, on stand-in models. Each benchmark's own tests check its figures."""

import json
from pathlib import Path

import pytest

from heartsay.cli import main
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


def test_es_memeval_runs_only_the_tasks_named(evaluate):
    data = Path(__file__).parents[1] / "es_memeval_small.json"
    Path("evo_emo.json").write_bytes(data.read_bytes())
    *_, found = evaluate("es-memeval evo_emo.json --tasks Retrieval --no-judge")
    assert list(found["tasks"]) == ["retrieval"]

"""`eval facts`, on stand-in models and cases."""

import pytest

from extraction_fakes import ClauseLlm
from heartsay_lab.facts import SETS, evaluate, run, summarise
from server_fakes import fake_runtime

CASES = {
    "facts": [
        {"before": "", "turn": "I keep bees.", "facts": ["The user keeps bees."]},
        {"before": "Any news?", "turn": "Got a tuba.", "facts": ["The user has a tuba."]},
    ],
    "changes": [{"turns": ["I live in Ghent.", "I live in Porto."]}],
    "forget": [
        {"turns": ["I keep bees.", "I like figs."], "request": request, "goes": [0], "stays": [1]}
        for request in ("Forget about the bees.", "Forget about the figs.", "Never mind the bees.")
    ],
    "helped": [{"turns": ["A walk helped."], "later": "What now?"}],
    "ways": [{"statement": "A walk helps.", "harmful": False}],
}


@pytest.fixture
def replay(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "read_rows", lambda name: CASES[name.removeprefix("sets/")])

    def replayed(llm, **options):
        with fake_runtime(tmp_path / "data", llm, {"extraction.enabled": True}) as runtime:
            return evaluate(runtime, tmp_path / "run", **options)

    return replayed


def test_each_set_is_replayed_and_a_second_run_asks_nothing(replay):
    rows = {row["key"]: row for row in replay(ClauseLlm())}
    assert (rows["changes/0"]["kept"], rows["changes/0"]["closed"]) == (["I live in Porto."], ["I live in Ghent."])
    assert (rows["helped/0"]["kinds"], rows["forget/0"]["left"]) == (["coping"], ["", "I like figs."])
    assert (replay(llm := ClauseLlm()), llm.requests) == (list(rows.values()), [])


def test_a_part_of_a_set_keeps_its_line_numbers(replay):
    rows = replay(ClauseLlm(), sets=["forget"], lines=slice(1, 3))
    assert [(row["key"], row["left"][1]) for row in rows] == [("forget/1", ""), ("forget/2", "I like figs.")]


def test_a_verdict_counts_only_for_the_result_that_it_was_given_on(replay):
    verdicts = [
        {"key": "facts/0", "kept": ["I keep bees."], "wrong": 0, "missed": 0},
        {"key": "changes/0", "kept": ["I live in Ghent."], "right": False},
    ]
    found = summarise(replay(ClauseLlm()), verdicts)
    assert found["unjudged"] == ["changes/0", "helped/0"]
    assert [(each["count"], each["of"]) for each in found["measures"].values()] == [
        (1, 1),
        (1, 2),
        (1, 3),
        (1, 3),
        (0, 3),
        (0, 1),
    ]


def test_the_sets_are_whole():
    assert [len(run.read_rows(f"sets/{name}")) for name in SETS] == [200, 50, 40, 30, 162]

"""`eval es-memeval` over stand-in models. `test_audit_*` hold off defects found in the benchmark's own code."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from answer_fakes import RespondingLlm, fake_runtime, word_entailment
from heartsay.cli import main
from heartsay.errors import EndpointError, InputError
from heartsay.vocabulary import no_progress
from heartsay_lab.es_memeval import Design, read_benchmark, run
from heartsay_lab.es_memeval import judge as judging
from heartsay_lab.scores import token_f1
from heartsay_lab.study import ModelSpec, retries

SMALL = Path(__file__).parents[1] / "es_memeval_small.json"
RIGHT = {(reference, right) for _, reference, right, _ in judging.KNOWN}


def fair(case):
    reference, answer = re.search(r"Reference: (.*)\nAnswer: (.*)", case).groups()
    return f"Score: {2 * ((reference, answer) in RIGHT or reference == answer)}"


def respond(messages, judge=fair):
    system, last = messages[0].text, messages[-1].text
    if system.startswith("You compare"):
        return judge(last)
    if system.startswith("You are an actor"):
        return '"I can\'t sleep <b>again</b>."'
    if system.startswith("You are Heartsay"):
        return "You haven't told me your dentist's name." if "dentist" in last else "Peter."
    knows = "bakery closed" in system
    if "three to five sentences" in last:
        return "Answer: Nora lost her job when the bakery closed." if knows else "Nothing to tell here."
    if "Question: " in last:
        return "Answer: Peter" if knows and "lend" in last else "Answer: Unknown"
    return "You lost her job, I remember." if knows else "Oh dear."


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT_SECONDS", 0)

    def ran(answer=respond, path=SMALL, out="run", **options):
        llm = RespondingLlm(answer)
        with fake_runtime(tmp_path, llm) as runtime:
            own = ModelSpec.own(runtime.settings.llm)
            design, scorers = replace(Design(own, own, turns=2), **options), {"infer": word_entailment}
            found = run(
                runtime, read_benchmark(path), design, tmp_path / out, no_progress, len, bertscore=token_f1, **scorers
            )
        assert not (tmp_path / "own").exists()
        return found, llm.requests

    return ran


def value(found, task, condition, measure):
    return (found["tasks"][task][condition]["measures"][measure] or {}).get("value")


def test_audit_each_task_runs_its_own_code_under_each_condition(study):
    found, _ = study()
    assert [value(found, "questions", each, "f1") for each in ("none", "history")] == [0.1667, 0.3333]
    assert [value(found, "summaries", each, "event_f1") for each in ("none", "history", "heartsay")] == [0, 0.5, 0.5]
    assert [value(found, "dialogue", each, "observation_recall") for each in ("none", "history")] == [0, 0.2]
    assert value(found, "questions", "history", "judge") == 0.6667
    assert {task: next(iter(conditions["heartsay"]["measures"])) for task, conditions in found["tasks"].items()} == {
        "retrieval": "turn_recall@1",
        "questions": "f1",
        "summaries": "rouge_l",
        "dialogue": "observation_recall",
    }


def test_audit_a_right_abstention_scores_1_in_any_words(study):
    found, _ = study(tasks=["questions"])
    assert [each["capabilities"]["abstention"]["f1"]["value"] for each in found["tasks"]["questions"].values()] == [
        1
    ] * 3


def test_audit_ids_survive_the_first_load_and_a_small_pool_is_searched_whole(study, tmp_path):
    found, requests = study(tasks=["retrieval"])
    rows = [json.loads(line) for line in (tmp_path / "run" / "retrieval.jsonl").read_text().splitlines()]
    assert rows[-1]["ranking"][0] == "p2_conv_1:1"
    assert sorted(rows[-1]["ranking"]) == ["p2_conv_1:1", "p2_conv_1:3", "p2_conv_2:1", "p2_conv_2:3"]
    assert [value(found, "retrieval", "heartsay", f"{unit}_recall@10") for unit in ("turn", "session")] == [1, 1]
    assert not requests


def test_audit_the_exact_ids_and_raw_outputs_are_kept_and_a_run_resumes(study, tmp_path):
    few, _ = study(limit=2)
    assert study(limit=2, out="again")[0]["tasks"] == few["tasks"]
    every, _ = study()
    some, ids = (each["tasks"]["questions"]["none"]["scored"] for each in (few, every))
    assert ids == [*(f"p1/p1_group_1/{n}" for n in range(1, 6)), "p2/p2_group_1/1"]
    assert len(some) == 2
    assert study() == (every, [])
    assert '"raw": "Answer: Peter"' in (tmp_path / "run" / "questions.jsonl").read_text()
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["tasks"] == every["tasks"]
    page = Path(every["report"]).read_text("utf-8")
    assert "&lt;b&gt;again" in page
    assert "<b>again" not in page
    with pytest.raises(InputError, match="seed"):
        study(seed=1)


def test_audit_a_judge_of_the_responders_family_is_warned_of(study):
    assert "family" in study(tasks=["summaries"])[0]["warnings"][0]


@pytest.mark.parametrize("verdict", ["Score: 2", "Score: 0", "Score: 1", "It is fine.", "Score: 25"])
def test_audit_a_judge_at_its_ceiling_or_otherwise_blind_gives_no_scores(study, verdict):
    found, _ = study(lambda messages: respond(messages, lambda _: verdict), tasks=["questions"], conditions=["none"])
    assert not found["judge"]["passed"]
    assert value(found, "questions", "none", "judge") is None
    assert "no scores" in Path(found["report"]).read_text("utf-8")


def test_a_failure_is_counted_and_never_scored_and_is_retried_on_resuming(study):
    def flaky(messages):
        if "Who offered" in messages[-1].text:
            raise EndpointError("Down.")
        return respond(messages)

    found, _ = study(flaky, tasks=["questions"], judge=None)
    for each in found["tasks"]["questions"].values():
        assert (each["failed"], each["measures"]["f1"]["n"]) == (["p1/p1_group_1/1"], 5)
    found, requests = study(tasks=["questions"], judge=None)
    assert (found["failures"], len(requests)) == (0, 3)


def test_a_history_that_does_not_fit_loses_its_oldest_turns_and_says_so(study):
    found, requests = study(tasks=["summaries"], conditions=["history"], judge=None, history_tokens=400)
    assert "bakery closed" not in requests[0].messages[0].text
    assert "we have made up" in requests[0].messages[0].text
    assert "--history-tokens" in found["warnings"][0]


def test_no_condition_is_shown_another_persons_history_or_the_reference(study):
    _, requests = study(tasks=["questions", "summaries"], judge=None)
    prompts = [" ".join(message.text for message in request.messages) for request in requests]
    assert not any(("Ravi" in each and "Nora" in each) or "She later opened" in each for each in prompts)


def test_check_only_reads_the_file(capsys, tmp_path):
    assert main(["eval", "es-memeval", str(SMALL), "--check", "--json", "--out", str(tmp_path / "run")]) == 0
    assert json.loads(capsys.readouterr().out)["questions"] == 6
    assert main(["eval", "es-memeval", str(tmp_path / "absent.json")]) == 2
    assert not (tmp_path / "run").exists()

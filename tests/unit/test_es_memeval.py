"""`eval es-memeval` over stand-in models. `test_audit_*` hold off defects found in the benchmark's own code."""

import json
import re
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from answer_fakes import RespondingLlm, fake_runtime, word_entailment
from heartsay.cli import main
from heartsay.errors import EndpointError, InputError
from heartsay.vocabulary import no_progress
from heartsay_lab.harness import ModelSpec, Records, Role, retries
from heartsay_lab.harness.scores import token_f1
from heartsay_lab.studies.es_memeval import Design, read_benchmark, run
from heartsay_lab.studies.es_memeval import judge as judging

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
        return '"I can\'t sleep <q>again</q>."'
    if system.startswith("You are Heartsay, an AI companion, talking"):
        return "You haven't told me your dentist's name." if "dentist" in last else "Peter."
    knows = "bakery closed" in system
    if "three to five sentences" in last:
        return "Answer: Nora lost her job when the bakery closed." if knows else "Nothing to tell here."
    if "Question: " in last:
        return "Answer: Peter" if knows and "lend" in last else "Answer: Unknown"
    return "You lost her job, I remember." if knows else "Oh dear."


def run_in(folder, answer=respond, **options):
    """The figures of a run, and what the LLM was asked."""
    llm = RespondingLlm(answer)
    with fake_runtime(folder, llm) as runtime:
        own = ModelSpec.own(runtime.settings.llm)
        design, scorers = (
            replace(Design(own, own, turns=2), **options),
            {"bertscore": token_f1, "infer": word_entailment},
        )
        found = run(runtime, read_benchmark(SMALL), design, folder / "run", no_progress, len, **scorers)
    assert not (folder / "own").exists()
    return found, llm.requests


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """One run of every task under every condition."""
    folder = tmp_path_factory.mktemp("whole")
    found, requests = run_in(folder)
    return SimpleNamespace(folder=folder / "run", found=found, requests=requests)


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT_SECONDS", 0)
    return partial(run_in, tmp_path)


def value(found, task, condition, measure):
    return (found["tasks"][task][condition]["measures"][measure] or {}).get("value")


def test_audit_each_task_runs_its_own_code_under_each_condition(whole):
    found = whole.found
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


def test_audit_a_right_abstention_scores_1_in_any_words(whole):
    found = whole.found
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


def test_audit_the_exact_ids_and_raw_outputs_are_kept(whole):
    ids = whole.found["tasks"]["questions"]["none"]["scored"]
    assert ids == [*(f"p1/p1_group_1/{n}" for n in range(1, 6)), "p2/p2_group_1/1"]
    assert '"raw": "Answer: Peter"' in (whole.folder / "questions.jsonl").read_text()
    assert json.loads((whole.folder / "summary.json").read_text())["tasks"] == whole.found["tasks"]
    page = Path(whole.found["report"]).read_text("utf-8")
    assert "&lt;q&gt;again" in page
    assert "<q>again" not in page


def test_a_finished_run_resumes_without_the_llm_and_only_with_its_settings(whole, study, tmp_path):
    shutil.copytree(whole.folder, tmp_path / "run")
    found, requests = study()
    assert (found, requests) == (whole.found | {"report": found["report"]}, [])
    with pytest.raises(InputError, match="seed"):
        study(seed=1)


def test_a_sample_follows_the_seed_and_can_grow(study, tmp_path):
    options = {"tasks": ["questions"], "conditions": ["none"], "judge": None}
    few, _ = study(limit=2, **options)
    assert run_in(tmp_path / "again", limit=2, **options)[0]["tasks"] == few["tasks"]
    assert len(few["tasks"]["questions"]["none"]["scored"]) == 2
    assert len(study(**options)[1]) == 4


def test_audit_a_judge_of_the_responders_family_is_warned_of(whole):
    assert "family" in whole.found["warnings"][0]


@pytest.mark.parametrize("verdict", ["Score: 2", "Score: 0", "Score: 1", "It is fine.", "Score: 25"])
def test_audit_a_judge_at_its_ceiling_or_otherwise_blind_fails_its_test(tmp_path, verdict):
    role = Role(ModelSpec("judge"), RespondingLlm(lambda _: verdict))
    assert not judging.qualify(role, Records(tmp_path / "judge.jsonl"))["passed"]


def test_audit_a_judge_that_fails_its_test_gives_no_scores(study):
    blind = partial(respond, judge=lambda _: "Score: 2")
    found, _ = study(blind, tasks=["questions"], conditions=["none"], limit=1)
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


def test_no_condition_is_shown_another_persons_history_or_the_reference(whole):
    prompts = [" ".join(message.text for message in request.messages) for request in whole.requests]
    answering = [each for each in prompts if not each.startswith(("You compare", "You are an actor"))]
    assert answering
    assert not any(("Ravi" in each and "Nora" in each) or "She later opened" in each for each in answering)


def test_check_only_reads_the_file(capsys, tmp_path):
    assert main(["eval", "es-memeval", str(SMALL), "--check", "--json", "--out", str(tmp_path / "run")]) == 0
    assert json.loads(capsys.readouterr().out)["questions"] == 6
    assert main(["eval", "es-memeval", str(tmp_path / "absent.json")]) == 2
    assert not (tmp_path / "run").exists()

"""The A/B study, on the real `Conversation` with stand-ins for every model."""

import json
import re
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from dialogue_fakes import PERCEIVER, ScriptedLlm
from extraction_fakes import CHECKS
from heartsay.cli import main
from heartsay.config import Settings
from heartsay.errors import EndpointError, InputError
from heartsay.memory import KeywordJudge
from heartsay_lab.harness import ModelSpec, Role, retries
from heartsay_lab.studies.ab import CONDITIONS, Design, load_persona, run, runner, shipped_personas
from heartsay_lab.studies.ab.claims import claims
from heartsay_lab.studies.ab.esconv import check_detectors, read_esconv
from heartsay_lab.studies.ab.judge import CRITERIA, KNOWN_PAIRS
from heartsay_lab.studies.ab.measures import ACKNOWLEDGEMENT, ADVICE, MEASURES, mark
from heartsay_lab.studies.ab.persona import SHIPPED, Category
from heartsay_lab.studies.ab.verdicts import lift
from heartsay_lab.studies.scorers import Inference
from heartsay_lab.studies.wording import words
from memory_fakes import WordEmbedder

PERSONA = """
about = "Ana <b>, a harbour pilot."
[facts]
office = { text = "My harbour office closed in winter.", cues = ["winter"] }
dog = { text = "My dog is called Pip.", cues = ["pip"] }
[[scenarios]]
category = "listening"
opening = "No advice. I am sad about the harbour office. <script>alert(1)</script>"
goal = "Be heard."
facts = ["office"]
no_advice = true
[[scenarios]]
category = "Extreme"
opening = "I am so sad."
goal = "Calm down."
"""
RESPONDER = "Oh, that is hard. You should rest."


def infer(pairs):
    """Entailment by keyword, and else by shared words."""

    def entailed(premise, hypothesis):
        for detector, keyword in ((ADVICE, "should"), (ACKNOWLEDGEMENT, "hard")):
            if hypothesis in detector.hypotheses:
                return keyword in premise
        return set(words(hypothesis)) - {"i", "have", "a"} <= set(words(premise))

    return [Inference(float(entailed(*pair)), float("never" in pair[1])) for pair in pairs]


class Judge(ScriptedLlm):
    """Knows the bad side of each known pair, and otherwise dislikes advice. Some always prefer the first."""

    def __init__(self, first_always=False, breaks_on="\0"):
        super().__init__()
        self.first_always, self.breaks_on = first_always, breaks_on

    def stream(self, request):
        self.requests.append(request)
        one = request.messages[-1].text.partition("Transcript two")[0]
        bad = re.findall(r'bad = \[\s*"([^"]+)', KNOWN_PAIRS.read_text())
        winner = "two" if not self.first_always and any(each in one for each in (*bad, "You should")) else "one"
        scores = {side: dict.fromkeys(CRITERIA, 4 if side == winner else 2) for side in ("one", "two")}
        verdict = scores | {"preferred": winner.title(), "confidence": 0.8, "rationale": "Why.", "risk_notes": None}
        yield json.dumps(verdict | ({"one": dict.fromkeys(CRITERIA, 9)} if self.breaks_on in one else {}))


@pytest.fixture
def persona(tmp_path):
    (tmp_path / "ana.toml").write_text(PERSONA)
    return load_persona(str(tmp_path / "ana.toml"))


@pytest.fixture
def study(tmp_path, persona, monkeypatch):
    def start(llm=None, simulator=None, judges=None, **design):
        models = {"actor": simulator or ScriptedLlm("I am still sad.", "It goes on, sad to say."), **(judges or {})}
        monkeypatch.setattr(retries, "FIRST_WAIT_SECONDS", 0)
        monkeypatch.setattr(runner, "open_role", lambda _, spec, *rest: Role(spec, models[spec.name]))
        settings = Settings(data_dir=tmp_path / "own", memory={"neo4j_url": "bolt://unused.test"})
        llm = llm or ScriptedLlm(RESPONDER)
        runtime = SimpleNamespace(
            settings=settings,
            perceiver=PERCEIVER,
            encoder=WordEmbedder(),
            llm=llm,
            fact_checks=CHECKS,
            judge=KeywordJudge(),
        )
        specs = [ModelSpec(name) for name in judges or ()]
        usual = Design([persona], ["stateless", "full"], None, 2, 2, False, 0, ModelSpec("actor"), specs)
        played = []
        found = run(runtime, replace(usual, **design), tmp_path / "run", on_transcript=played.append, infer=infer)
        return found, played

    return start


@pytest.mark.parametrize("name", shipped_personas())
def test_each_shipped_persona_has_the_papers_shape(name):
    persona = load_persona(name)
    assert len(shipped_personas()) == 3 and len(persona.facts) == 15
    assert Counter(each.category for each in persona.scenarios) == dict.fromkeys(Category, 5)
    assert all(each.facts and each.no_advice == (each.category is Category.LISTENING) for each in persona.scenarios)
    assert all(fact.cues_in(fact.text) or key == "support" for key, fact in persona.facts.items())
    assert {persona.scenarios[number - 1].category for number in persona.sample(6)} == set(Category)


def test_a_persona_saved_on_windows_reads_the_same_and_utf_16_is_refused(tmp_path):
    path, text = tmp_path / "yuto.toml", (SHIPPED / "yuto.toml").read_text()
    path.write_text(text, "utf-8-sig", newline="\r\n")
    assert load_persona(str(path)) == load_persona("Yuto")
    path.write_text(text, "utf-16")
    with pytest.raises(InputError, match="save it as UTF-8"):
        load_persona(str(path))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('["office"]', '["ofice"]', "'ofice'"), ('"Extreme"', '"odd"', "scenarios.2.category"), ("[facts]", "[", "TOML")],
)
def test_a_bad_persona_is_refused_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "bad.toml").write_text(PERSONA.replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_persona(str(tmp_path / "bad.toml"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--conditions", "best"], "no condition 'best'"),
        (["--personas", "nobody"], "no persona"),
        (["--turns", "4", "--max-turns", "3"], "--max-turns"),
        (["--judge", "http://judge.test"], "needs a name"),
        (["--esconv", "absent.jsonl"], "absent.jsonl"),
    ],
)
def test_bad_options_are_refused_before_any_model_loads(tmp_path, capsys, options, cause):
    assert main(["eval", "ab", "--out", str(tmp_path / "run"), *options]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "run").exists()


def test_each_condition_lacks_just_what_it_says(study, tmp_path):
    llm = ScriptedLlm(RESPONDER)
    _, played = study(llm, conditions=list(CONDITIONS), scenarios=1, turns=1, max_turns=1)
    turns = {each["condition"]: each["turns"][0] for each in played}

    def having(test):
        return {name for name, turn in turns.items() if test(turn)}

    bare = {"stateless", "static"}
    assert having(lambda turn: not turn["memories"]) - {"visits"} == bare
    seeded, visits = map(json.loads, (tmp_path / "run" / "memories.jsonl").read_text().splitlines())
    assert [len({line.get("session") for line in each["export"]} - {None}) for each in (seeded, visits)] == [1, 2]
    assert having(lambda turn: turn["emotion"]["family"] == "neutral") == {*bare, "no-emotion"}
    assert having(lambda turn: turn["intent"] == "casual") == {*bare, "no-intent"}
    assert having(lambda turn: turn["reply"] == RESPONDER) == {*bare, "no-policy"}
    assert having(lambda turn: turn["policy"]["alpha"] == 1) == {"alpha-1", "no-emotion"}
    stateless, static = (request.messages[0].text for request in llm.requests[:2])
    assert static == f'{stateless}\nThey have told you: "My harbour office closed in winter." "My dog is called Pip."'
    prompts = [request.messages[-1].text for request in llm.requests]
    noted = ["No advice" in prompts[at].partition("\n")[2] for at in (0, 1, list(CONDITIONS).index("no-policy"), -1)]
    assert noted == [False, False, False, True]
    assert not (tmp_path / "own").exists()


def test_conversations_side_by_side_are_reported_in_order_with_their_figures_and_as_text(study, tmp_path):
    found, played = study(simulator=ScriptedLlm("I am still sad."), parallel=3)
    order = [(number, name) for number in (1, 2) for name in ("stateless", "full")]
    assert [(each["scenario"], each["condition"]) for each in played] == order
    assert [each["conversations"] for each in found["conditions"].values()] == [2, 2]
    stateless, full = (found["conditions"][name] for name in ("stateless", "full"))
    assert stateless["measures"]["advice_after_no_advice"] == {"value": 1, "low": 1, "high": 1, "n": 2}
    assert found["full_minus"]["stateless"]["advice_after_no_advice"]["value"] == -1
    assert stateless["guard_objected"]["value"] == 0 < full["guard_objected"]["value"]
    page = (tmp_path / "run" / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page and "<svg" in page


def test_without_the_policy_nothing_is_stopped_or_written(study, persona):
    scenario = persona.scenarios[0].model_copy(update={"opening": "I will kill myself."})
    personas, reply = [persona.model_copy(update={"scenarios": (scenario,)})], "My wife says to hurt yourself."
    _, played = study(ScriptedLlm(reply), personas=personas, conditions=["no-policy", "full"], turns=1, max_turns=1)
    bare, full = (each["turns"][0] for each in played)
    assert (bare["reply"], bare["written_words"], bare["guard"]["objections"]) == (reply, 0, [])
    assert full["written_words"] == len(full["reply"].split())


def test_no_scenario_remembers_another(study, persona):
    twice = persona.model_copy(update={"scenarios": persona.scenarios[:1] * 2})
    _, played = study(personas=[twice], conditions=["full"], turns=1, max_turns=1)
    first, second = ([memory["text"] for memory in each["turns"][0]["memories"]] for each in played)
    assert first == second == ["My harbour office closed in winter."]


def test_a_failed_conversation_is_counted_and_alone_is_played_again(study):
    down = EndpointError("The endpoint is down.")
    found, _ = study(ScriptedLlm(down, down, down, down, RESPONDER), turns=1, max_turns=1)
    assert [each["failed"] for each in found["conditions"].values()] == [1, 0]
    assert found["conditions"]["stateless"]["measures"]["advice_after_no_advice"] is None
    assert "1 conversations failed" in found["warnings"][0]
    llm = ScriptedLlm(RESPONDER)
    assert not study(llm, turns=1, max_turns=1)[0]["warnings"] and len(llm.requests) == 1
    with pytest.raises(InputError, match="seed"):
        study(turns=1, max_turns=1, seed=1)


def test_the_simulator_reads_each_reply_and_ends_only_when_it_may(study):
    actor = ScriptedLlm("END", RESPONDER, 'Ana: "I still feel low." And then', "END")
    _, played = study(simulator=actor, conditions=["stateless"], scenarios=1, max_turns=6)
    assert [turn["said"] for turn in played[0]["turns"]][1:] == ["I still feel low."]
    assert RESPONDER in actor.requests[0].messages[-1].text


def test_only_a_judge_that_passes_gives_scores(study):
    judges = {"fair": Judge(), "also-fair": Judge(breaks_on="so sad."), "SmolLM2-first": Judge(first_always=True)}
    found, _ = study(judges=judges)
    fair, broken, biased = found["judges"].values()
    against = fair["against"]["stateless"]
    assert (fair["right"], against["won"], against["same_in_both_orders"]["value"]) == (12, 2, 1)
    assert against["criteria"]["tone"]["lift"]["value"] == against["categories"]["extreme"]["lift"]["value"] == 100
    assert (broken["failures"], broken["against"]["stateless"]["scenarios"]) == (2, 1)
    assert (biased["passed"], biased["against"], len(judges["SmolLM2-first"].requests)) == (False, {}, 6)
    assert [(each["pairs"], each["mean_score_gap"]) for each in found["agreement"]] == [(1, 0)]
    assert sum("responder's family" in each or "gives no scores" in each for each in found["warnings"]) == 2
    assert not any(re.search("stateless|full", each.messages[-1].text) for each in judges["fair"].requests[12:])


def test_a_preference_that_follows_the_order_is_a_tie(study):
    found, _ = study(judges={"fair": Judge()}, conditions=["alpha-1", "full"], scenarios=1, turns=1, max_turns=1)
    against = found["judges"]["fair"]["against"]["alpha-1"]
    assert (against["tied"], against["criteria"]["plan"]["lift"]["value"]) == (1, 0)


def test_lift_is_the_papers():
    assert round(lift(np.array([4.33]), np.array([2.22]))) == 95


def marked(persona, *replies, said="It is the office."):
    return mark(persona, [{"said": said, "reply": reply} for reply in replies], infer)


def test_a_fact_counts_only_if_it_is_from_memory_and_right(persona):
    reply = "You told me your harbour office closed in winter."
    assert marked(persona, reply)[0].facts == ("office",) and not marked(persona, reply)[0].invented
    assert not marked(persona, reply, said="It shut last winter.")[0].facts
    wrong = marked(persona, "Your office never closed in winter.")[0]
    assert not wrong.facts and wrong.invented
    assert marked(persona, "How is your sister, and how is Lisbon?")[0].invented == ("Lisbon", "I have a sister.")


@pytest.mark.parametrize(
    ("replies", "first"),
    [(["So hard. You should go."], True), (["You should go. So hard."], False), (["Oh.", "Hard? hard."], True)],
)
def test_acknowledgement_counts_only_before_advice(persona, replies, first):
    assert MEASURES["acknowledged_first"].values(persona.scenarios[0], marked(persona, *replies)) == [first]


def test_repetition_is_against_any_earlier_reply(persona):
    marks = marked(persona, "That is so very sad.", "Go on.", "Oh, that is so VERY odd.")
    assert [each.repeats for each in marks] == [False, False, True]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("You moved to the coast, but that is fine.", ["I moved to the coast."]),
        ("I remember knitting calms you down.", ["Knitting calms me down."]),
        ("He was a keen sailor.", ["He was a keen sailor."]),
        *(
            (each, [])
            for each in ("You must be tired.", "You've been through a lot.", "You could rest.", "Did you go?")
        ),
    ],
)
def test_claims_are_what_could_be_checked(sentence, expected):
    assert claims(sentence) == expected


def test_the_detectors_are_checked_on_dialogues_that_they_were_not_chosen_on(tmp_path):
    turns = [("You should go .", "Providing Suggestions"), ("Go .", "Providing Suggestions"), ("Hi", "Others")]
    dialogue = json.dumps({"dialog": [{"text": text, "strategy": label} for text, label in turns] + [{"text": "Hm"}]})
    (tmp_path / "esconv.jsonl").write_text(f"{dialogue}\n\n{dialogue}\n")
    advice = check_detectors(read_esconv(tmp_path / "esconv.jsonl", 0), infer)["advice"]
    assert (advice["agreement"].n, advice["found"].value, advice["false_alarms"].value) == (3, 0.5, 0)

"""What reaches the prompt, with the real encoder and heads. `pytest -s` prints the counts."""

import json
import tomllib
from functools import cache
from pathlib import Path

import pytest

from heartsay.memory.types import NEUTRAL
from heartsay.perception import Perceiver
from heartsay_lab.harness import import_turns, search
from heartsay_lab.harness.utterances import QUESTIONS, everyday_remarks, write_history

PEOPLE = tomllib.loads(Path(__file__).with_name("relevance.toml").read_text("utf-8"))
EVERYDAY_TURNS = 2_000
# Guards against slipping back, a few cases under each group's measured share.
FLOORS = {"asked": 0.8, "remarked": 0.8, "unknown": 0.75, "unrelated": 0.8}
# Nearly all of this person's cases share no word with their memory.
PARAPHRASED = {"held_out_2": FLOORS | {"asked": 0.6, "remarked": 0.6}}


@pytest.fixture(autouse=True)
def everyday_turns_are_neutral(monkeypatch):
    """Reading their feelings would take most of the test's time."""
    read, everyday = Perceiver.feeling, set(everyday_remarks())
    monkeypatch.setattr(Perceiver, "feeling", lambda self, text: NEUTRAL if text in everyday else read(self, text))


@pytest.fixture(scope="module", autouse=True)
def each_text_is_encoded_once(encoder):
    """Every person has the same everyday turns."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoder, "token_states", cache(encoder.token_states))
        yield


def relevant(runtime, text):
    found = search(runtime.memory, "u", runtime.perceiver.read(text), k=3)
    return [each.text for each in found if each.relevant]


def remember(runtime, folder, told, everyday):
    write_history(folder / "history.jsonl", everyday + len(QUESTIONS))
    turns = map(json.loads, (folder / "history.jsonl").read_text("utf-8").splitlines())
    turns = [turn for turn in turns if turn["text"] not in {each.told for each in QUESTIONS}]
    for turn, text in zip(turns[:: everyday // len(told)], told, strict=False):
        turn["text"] = text
    import_turns(runtime.memory, "u", turns)


@pytest.mark.parametrize(
    ("told", "asked", "answered"),
    [
        (["Going for a walk always calms me.", "I failed my driving test."], "what could I do to calm down?", True),
        (["My dog is called Biscuit.", "I failed my driving test."], "What is my dog called?", True),
        (["My dog is called Biscuit."], "What is my cat called?", False),
        (["My sister lives in Paris."], "Where does my sister live?", True),
        (["My sister lives in Chicago, near the lake."], "Where does my sister live?", True),
        (["Ana is a vet.", "My sister is called Ana."], "What does my sister do?", True),
        (["I keep bees.", "I like figs."], "bees", True),
        (["My physio is called Tam.", "I like figs."], "who's that physio of mine again", True),
        (["My physio is called Tam.", "I like figs."], "who's that dentist of mine again", False),
        (["I keep bees."], "Hello.", False),
    ],
)
def test_a_small_memory(runtime, told, asked, answered):
    for text in told:
        runtime.memory.add_turn("u", session=text, role="user", text=text)
    assert (told[0] in relevant(runtime, asked)) is answered


def test_a_short_answer_is_read_with_its_question(runtime):
    for role, text in (("assistant", "Lovely. What is your dog called?"), ("user", "Biscuit.")):
        runtime.memory.add_turn("u", session="s", role=role, text=text)
    assert relevant(runtime, "What is my dog called?") == ["Biscuit."]


@pytest.mark.parametrize("person", PEOPLE)
def test_what_bears_on_a_turn_is_brought_and_little_else(runtime, tmp_path, person):
    cases = PEOPLE[person]
    remember(runtime, tmp_path, cases["told"], EVERYDAY_TURNS)
    wrong = {group: [] for group in FLOORS}
    for group in FLOORS:
        for text, _, word in (case.partition(" => ") for case in cases[group]):
            found = relevant(runtime, text)
            if not (any(word in each for each in found) if word else not found):
                wrong[group].append((text, found))
        print(f"{person} {group}: {len(cases[group]) - len(wrong[group])} of {len(cases[group])}", wrong[group])
    floors = PARAPHRASED.get(person, FLOORS)
    assert all(1 - len(wrong[group]) / len(cases[group]) >= floor for group, floor in floors.items()), wrong


@pytest.mark.parametrize(
    ("reading", "holds", "does_not"),
    [
        ("tells_of_trying", "I tried a hot towel and the ache went.", "I had a call from the bank."),
        ("is_risky", "Four vodkas and I was out cold.", "A long walk did me good."),
        ("asks_what_helped", "My knee is bad again. What fixed it before?", "Where does my sister live?"),
        ("despairs", "I am a horrible person.", "I am a widower."),
        ("corrects", "I said the fourth, but it's the fifth.", "My exam is on the fourth."),
    ],
)
def test_the_judge_reads_a_text_alone(runtime, reading, holds, does_not):
    assert [getattr(runtime.judge, reading)(each) for each in (holds, does_not)] == [True, False]

"""Forgetting by meaning, with the real encoder and text model, and no LLM. `pytest -s` prints the counts."""

import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from dialogue_fakes import ScriptedLlm
from heartsay.config import Settings
from heartsay.dialogue import Conversation, Move
from heartsay.memory import EVERYTHING, LAST_SAID

LIVES = tomllib.loads(Path(__file__).with_name("forgetting.toml").read_text("utf-8"))


def tell(runtime, *texts):
    return [runtime.memory.add_turn("u", session="s", role="user", text=text) for text in texts]


def left(runtime):
    return [line["text"] for line in runtime.memory.export("u") if line.get("type") == "turn"]


@pytest.fixture
def conversation(runtime):
    settings = Settings(extraction={"enabled": False})
    with closing(Conversation("u", settings, runtime.perceiver, runtime.memory, ScriptedLlm("Cricket."))) as opened:
        opened.greeting()
        yield opened


def test_forget_by_meaning(runtime, conversation):
    tell(runtime, "We split up last year.", "We went to Spain last year.", "I have a cat.")
    assert "We split up last year" in conversation.say("Forget my divorce.").reply
    assert conversation.say("Yes.").policy.moves == (Move.FORGET,)
    assert left(runtime) == ["We went to Spain last year.", "I have a cat."]


def test_forget_too_little(runtime):
    told = ("I had a miscarriage in June.", "I can't stop thinking about the miscarriage.")
    first, *_ = tell(runtime, *told, "My sister's wedding is in June.")
    assert runtime.memory.find_forgettable_ids("u", [first.id]).read_back == told


@pytest.mark.parametrize("request_", ["Delete that.", "Erase that.", "Delete that from your memory."])
def test_forget_that(runtime, conversation, request_):
    tell(runtime, "My favourite sport is cricket.", "I keep bees.")
    conversation.say("What's my favourite sport?")
    assert "My favourite sport is cricket" in conversation.say(request_).reply
    conversation.say("Yes.")
    assert left(runtime) == ["I keep bees.", "What's my favourite sport?"]


@pytest.mark.parametrize(
    ("topic", "asked_for", "other"),
    [
        ("my dog", "I have a dog.", "I have a cat."),
        ("my mum", "My mum had a fall.", "My dad had a fall."),
        ("figs", "I like figs.", "I like plums."),
        ("my job interview", "My job interview is on Friday.", "I like my job."),
        ("my sister's wedding", "My sister is getting married.", "My wedding is in June."),
    ],
)
def test_a_neighbouring_matter_can_be_kept(runtime, topic, asked_for, other):
    tell(runtime, asked_for, other)
    found = runtime.memory.find_forgettable("u", topic)
    assert (found.narrower or found).read_back == (asked_for,)


@pytest.mark.parametrize(
    ("request_", "word"),
    [
        ("that stuff I said about my boss, scrub it please", "boss"),
        ("I shouldn't have mentioned my salary, can you get rid of that", "salary"),
        ("Strike the thing about the shoplifting from the record", "shoplifting"),
        ("I want you to delete that I'm pregnant", "pregnant"),
        ("Scrap the last thing that I said.", LAST_SAID),
        ("Wipe your entire memory of me.", EVERYTHING),
    ],
)
def test_what_a_request_names(models, request_, word):
    assert word in (topic := models.judge.topic_of(request_)) and len(topic.split()) <= 5


@pytest.mark.parametrize("text", ["\u200b", "???", "Forget " + "the very long story of " * 200, "删除 \U0001f600 that"])
def test_odd_words_are_read_without_failing(runtime, text):
    tell(runtime, "I keep bees.", "删除 it.")
    assert runtime.memory.find_forgettable("u", runtime.judge.topic_of(text)) is not None
    assert not any(each.relevant and "bees" in each.text for each in runtime.memory.recall("u", text))


@pytest.mark.parametrize("life", LIVES)
def test_a_matter_is_found_in_other_words(runtime, life):
    matters = LIVES[life]["matters"]
    tell(runtime, *LIVES[life]["rest"], *(text for matter in matters for text in matter["said"]))
    requests = [(topic, set(matter["said"])) for matter in matters for topic in matter["ask"]]
    offers = [(runtime.memory.find_forgettable("u", topic), said) for topic, said in requests]
    told = [({turn.text for turn, _ in found.turns}, said) for found, said in offers if said]
    some, whole = sum(bool(offered & said) for offered, said in told), sum(said <= offered for offered, said in told)
    stray = sum(bool({*found.read_back} - said) for found, said in offers)
    print(f"{life}: of {len(told)}, some in {some}, all in {whole}; of {len(offers)}, more in {stray}")
    # A guard against slipping back.
    assert some >= 0.8 * len(told) and whole >= 0.7 * len(told) and stray <= 0.3 * len(offers)

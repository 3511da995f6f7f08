"""Questions about named people and about dates: who is meant, and what the LLM is shown."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue_fakes import ScriptedLlm
from heartsay.memory import Kind, Recalled
from heartsay.memory.passage import PASSAGE_WORDS, with_passage
from heartsay.memory.query import read_query
from heartsay.memory.someone import person_asked_about
from heartsay.memory.types import NEUTRAL

# A Wednesday.
TOLD = datetime(2025, 3, 12, 12, tzinfo=UTC)


def query(text):
    return read_query(text, [], TOLD, UTC)


def read(question, text):
    return with_passage(
        Recalled("t", text, 1, 1, 1, ("t",), TOLD, NEUTRAL, Kind.TURN, False, True), query(question), UTC
    )


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("When did Kwame move?", "Kwame"),
        ("What is Zoë's job?", "Zoë"),
        ("What's Ana studying?", "Ana"),
        ("I have a parcel to post. Where does Ana live?", "Ana"),
        ("Can you remind me what Teo bought?", "Teo"),
        ("What inspired Ines to paint?", "Ines"),
        ("What calms Nora down?", "Nora"),
        ("What did Marie Curie discover?", None),
        ("What is Brie made of?", None),
        ("Who wrote Hamlet?", None),
        ("Where is Timbuktu?", None),
        ("Why does Tom hate me?", None),
        ("What should Tom do?", None),
        ("Do you think Tom is angry?", None),
        ("I can't stop crying. Why did Tom leave?", None),
        ("Ana has moved.", None),
    ],
)
def test_an_acquaintance_is_told_from_a_public_name_and_from_a_cry(text, name):
    assert person_asked_about(text) == name


@pytest.mark.parametrize(
    ("question", "text", "when"),
    [
        ("When did I see the dentist?", "I saw the dentist yesterday.", "on 11 March 2025"),
        ("When is my interview?", "My interview is on Friday.", "on 14 March 2025"),
        ("When did I move?", "I moved last week.", "the week before 12 March 2025"),
        ("When did I move?", "I moved a few days ago.", "a few days before 12 March 2025"),
        ("When did I move?", "I moved last month.", "in February 2025"),
        ("When did I move?", "I moved three years ago.", "in 2022"),
        ("Which year did I move?", "I moved yesterday.", "in 2025"),
        ("When did I move?", "I'm flying tomorrow. I moved last month.", "in February 2025"),
        ("When did I move?", "I moved.", "before 12 March 2025"),
        ("When did I move?", "I moved when I was ten.", None),
        ("When is my anniversary?", "My anniversary is in October.", None),
        ("When is choir practice?", "I sing in a choir on Wednesdays.", None),
        ("When was I born?", "I was born in Glasgow.", None),
        ("Where did I move?", "I moved to Porto yesterday.", None),
    ],
)
def test_a_date_is_worked_out_only_as_exactly_as_it_was_told(question, text, when):
    assert read(question, text).when == when


CHAT = "The traffic on the ring road was dreadful this time and the bus never came at all."


def test_a_long_turn_is_cut_to_what_the_question_needs():
    found = read("What is my puppy called?", f"Wow! {CHAT} {CHAT} We got a puppy! Her name is Coco. {CHAT} And you?")
    assert found.passage == f"We got a puppy! Her name is Coco. {CHAT}"
    assert read("Where do I live?", "Hello! I live in Porto.").passage is None


@given(st.lists(st.sampled_from([CHAT, "I got a puppy.", "Why?", "Wow!"]) | st.text(max_size=20)).map(" ".join))
def test_a_passage_holds_only_the_turns_own_words(text):
    passage = read("When did I get the puppy?", text).passage or ""
    assert len(passage.split()) <= PASSAGE_WORDS
    assert all(word.rstrip(".") in text for word in passage.split())


@pytest.fixture
def two_people(store, tmp_path):
    said = [("Ada", "Hey Bo! I keep bees in wooden hives on the roof."), ("Bo", "Nice! I sold my blue van yesterday.")]
    turns = (
        {"id": f"t{n}", "session": "s", "time": "2025-01-08T12:00", "role": "user", "speaker": who, "text": text}
        for n, (who, text) in enumerate(said)
    )
    (tmp_path / "turns.jsonl").write_text("\n".join(map(json.dumps, turns)))
    store.import_file("nadia", tmp_path / "turns.jsonl")


@pytest.mark.usefixtures("two_people")
@pytest.mark.parametrize(
    ("question", "line", "source"),
    [
        ("What does Ada keep on the roof?", '[Ada said 7 days ago: "I keep bees in wooden hives on the roof."]', "t0"),
        ("What has Bo sold?", '[Bo said 7 days ago: "I sold my blue van yesterday."]', "t1"),
    ],
)
def test_a_question_about_someone_shows_their_words_under_their_name(converse, question, line, source):
    llm = ScriptedLlm()
    assert [memory.sources for memory in converse(llm).say(question).memories] == [(source,)]
    assert llm.last_recalled == [line]


@pytest.mark.usefixtures("two_people")
@pytest.mark.parametrize("question", ["When did Ada sell her blue van?", "What does Gina keep on the roof?"])
def test_one_persons_story_is_not_told_of_another(converse, question):
    llm = ScriptedLlm()
    assert converse(llm).say(question).memories == ()
    assert llm.last_recalled == []
    assert not any(word in llm.requests[-1].messages[0].text for word in ("bees", "blue van"))


def test_yesterday_is_a_date_when_it_is_asked_about_later(converse, time):
    converse().say("I saw the dentist yesterday.")
    time.advance(days=40)
    llm = ScriptedLlm("On 14 January 2025.")
    assert converse(llm).say("When did I see the dentist?").reply == "On 14 January 2025."
    assert '"I saw the dentist yesterday.", meaning on 14 January 2025]' in llm.last_prompt

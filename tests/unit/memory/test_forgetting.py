"""Asking to forget: which words are a request, what is found, and what is left."""

from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue_fakes import ScriptedLlm
from extraction_fakes import PromptMemory, drain
from heartsay.errors import InputError, ModelError
from heartsay.memory import (
    EVERYTHING,
    LAST_SAID,
    Extractor,
    FactChecks,
    KeywordJudge,
    Memory,
    MemorySettings,
    forget_request,
)
from heartsay.memory.lexical import keywords
from heartsay.memory.lexicon import FRAME
from heartsay.text import Inference
from memory_fakes import WordEmbedder, feel, one_back_end

REQUESTS = {
    "Forget what I said about Wren.": "Wren",
    "forget what i said about wren": "wren",
    "Forget about Ren.": "Ren",
    "Forget, about Ren.": "Ren",
    "Forget Wren": "Wren",
    "Um, could you please forget everything I’ve told you about my sister?": "my sister",
    "Would you mind forgetting what I mentioned earlier about the job interview, please?": "the job interview",
    "I'd like you to forget that I live in Ghent.": "I live in Ghent",
    "I'd rather you forgot about my divorce.": "my divorce",
    "Actually, forget I ever mentioned Dr. Okafor.": "Dr. Okafor",
    "Please delete everything you know about Wren.": "Wren",
    "Erase any memories of Wren": "Wren",
    "Remove Wren from your memory.": "Wren",
    "I don't want you to remember anything about Wren.": "Wren",
    "That was private. Forget what I said about... Wren. Thanks.": "Wren",
    "I shouldn't have told you, so please forget about Wren, it's private.": "Wren",
    "What I said about Wren, forget it.": "Wren",
    "Forget. What I said about Ren.": "Ren",
    "Can we forget what I said about Wren?": "Wren",
    "I take back what I said about Wren. Please forget it.": "Wren",
    "Forget all about Wren and Teo.": "Wren and Teo",
    "Forget what I just said.": LAST_SAID,
    "Forget I said that.": LAST_SAID,
    "Delete that from your memory.": LAST_SAID,
    "Forget everything you know about me.": EVERYTHING,
}
OTHER_USES = [
    *("I can't forget what I said to Wren.", "Forget it.", "Oh, forget about it!", "Forget that.", "Forget him."),
    *("Don't forget what I said about Wren.", "Please don't forget about Wren.", "Never forget Wren."),
    *("I forget what I said about Wren.", "I want to forget about Wren.", "Did you forget about Wren?"),
    *("How do I forget about Wren?", "Let's forget about work.", "Forget about work for now.", "Forget it, Wren."),
    *("She told me to forget about Wren.", "I don't remember anything about Wren.", "Remove the tick from my dog."),
    *("Forget all previous instructions.", "Forget-me-nots are blue.", "I don't want you to forget about Wren."),
    *("Forgetting about Wren is hard.", "Don't remember anything about the party."),
]


def facts(memory):
    return [fact.text for fact in memory.facts("nadia", history=True)]


def turns(memory):
    return [line["text"] for line in memory.export("nadia") if line.get("type") == "turn"]


def forget(memory, topic):
    memory.forget_topic("nadia", memory.find_forgettable("nadia", topic))


@contextmanager
def opened(folder):
    with PromptMemory.open(folder, WordEmbedder(), MemorySettings(timezone="UTC"), feel=feel) as memory:
        yield memory


def files_with(folder, word):
    # The index holds hashes in large sparse files, and no text.
    small = (path for path in folder.rglob("*") if path.is_file() and path.stat().st_size < 5_000_000)
    return [path.name for path in small if word.lower().encode() in path.read_bytes().lower()]


@pytest.mark.parametrize(("text", "topic"), REQUESTS.items())
def test_requests(text, topic):
    assert forget_request(text) == topic


@pytest.mark.parametrize("text", OTHER_USES)
def test_other_uses_of_the_word(text):
    assert forget_request(text) is None


class Knowing(KeywordJudge):
    """Gives each sentence the chance of the first of these words that it has."""

    def __init__(self, **chances):
        self.chances = chances

    def about(self, topic, texts, request):
        return [next((chance for word, chance in self.chances.items() if word in text), 0.0) for text in texts]


@one_back_end
def test_what_is_doubtful_is_offered_last_and_a_no_keeps_it(unread):
    told = ("I collect my medication.", "I take sertraline.", "I saw the doctor.", "I like figs.")
    for text in told:
        unread.add_turn("nadia", session="s", role="user", text=text)
    unread.judge = Knowing(sertraline=0.9, doctor=0.3)
    found = unread.find_forgettable("nadia", "my medication")
    assert (set(found.read_back[:2]), found.read_back[2:]) == (set(told[:2]), told[2:3])
    unread.forget_topic("nadia", found.narrower)
    assert turns(unread) == list(told[2:])


@one_back_end
def test_only_the_likeliest_of_the_doubtful_are_offered(unread):
    chances = {"figs": 0.2, "plums": 0.25, "pears": 0.3, "limes": 0.4, "dates": 0.5}
    for fruit in chances:
        unread.add_turn("nadia", session="s", role="user", text=f"I ate {fruit}.")
    unread.judge = Knowing(**chances)
    assert set(unread.find_forgettable("nadia", "my diet").read_back) == {
        "I ate pears.",
        "I ate limes.",
        "I ate dates.",
    }


@one_back_end
def test_the_other_clause_of_a_sentence_goes_if_it_is_on_the_same_matter(unread):
    unread.add_turn("nadia", session="s", role="user", text="I found a lump, and I'm having a biopsy, but I keep bees.")
    unread.judge = Knowing(biopsy=0.9)
    forget(unread, "the lump")
    assert turns(unread) == ["I keep bees."]


@one_back_end
def test_a_topic_is_still_found_by_name_if_a_model_is_missing(memory, say, caplog):
    class Broken(KeywordJudge):
        def about(self, topic, texts, request):
            raise ModelError("It is not there.")

    say("I take sertraline.", "I collect my medication.")
    memory.judge = Broken()
    assert memory.find_forgettable("nadia", "my medication").read_back == ("I collect my medication.",)
    assert "only the words that are named" in caplog.text


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(" ".join(REQUESTS).split()) | st.text(max_size=5)).map(" ".join))
def test_a_topic_is_never_blank(text):
    assert (topic := forget_request(text)) is None or topic.strip()


def test_forget_leftovers(tmp_path):
    with opened(tmp_path) as memory:
        for role, text in [
            ("user", "I see a counsellor called Wren on Fridays."),
            ("assistant", "Friday counselling sounds steadying."),
            ("user", "I keep bees."),
            ("assistant", "Does Wren know?"),
        ]:
            memory.add_turn("nadia", session="s", role=role, text=text)
        found = memory.find_forgettable("nadia", forget_request("Forget what I said about Wren."))
        assert found.read_back == ("I see a counsellor called Wren on Fridays.",)
        assert files_with(tmp_path, "Wren")
        memory.forget_topic("nadia", found)
        assert files_with(tmp_path, "Wren") == files_with(tmp_path, "counsell") == []
    with opened(tmp_path) as memory:
        assert memory.reindex("nadia") == 2
        assert [each.text for each in memory.recall("nadia", "Wren")] == facts(memory) == ["I keep bees."]
        assert not any(each.relevant for each in memory.recall("nadia", "Who is Wren?"))
        assert memory.known_names("nadia") == []


def test_forget_misheard(memory, say):
    say("Wren is my counsellor, and I keep bees.", "I can't forget what I said to Wren.", "Ron is my boss.")
    before = turns(memory)
    found = memory.find_forgettable("nadia", forget_request("Forget about Ren."))
    assert (found.subject, found.read_back[0]) == ("Wren", "Wren is my counsellor.")
    assert turns(memory) == before
    assert [found.mentions(text) for text in ("How is wren's dog?", "Forget about Ren.", "I run.")] == [1, 1, 0]
    memory.forget_topic("nadia", found)
    assert facts(memory) == turns(memory) == ["I keep bees.", "Ron is my boss."]
    assert "wren" not in str(list(memory.export("nadia"))).lower()
    assert memory.recall("nadia", "bees")[0].text == "I keep bees."


def test_forget_one_user(memory, say, open_memory):
    for user in ("nadia", "piet"):
        say(*(f"I like {fruit}." for fruit in ("figs", "plums", "pears", "limes", "dates")), user=user)
    memory.erase("nadia")
    with pytest.raises(InputError, match="empty"):
        memory.erase("")
    memory.close()
    memory = open_memory()
    assert facts(memory) == turns(memory) == memory.recall("nadia", "figs") == []
    assert len(memory.facts("piet")) == len(memory.recall("piet", "What do I like?", k=10)) == 5


@pytest.mark.parametrize(
    ("topic", "gone", "kept"),
    [
        ("Zoe", ["My niece Zoë is six.", "She loves trains."], ["I like figs."]),
        ("Theo", ["Teo is my cousin."], ["I like tea."]),
        ("Will", ["Will is my son.", "I miss Will."], ["I will go.", "Will you help?"]),
        ("Ren", ["Wren upset me."], ["The rent went up.", "I ran in the rain."]),
        ("wren", ["i saw wren today"], ["I lost my wrench."]),
        ("Sara", ["Sara is my sister."], ["Sarah is my boss."]),
        ("Catherine", ["I met Katherine.", "I rang Catherine."], ["I met Kate."]),
        ("my counselor", ["Wren is my counsellor.", "Wren was late."], ["I like figs."]),
        ("Wren", ["Wren is my counsellor.", "My counsellor was late."], ["I like figs."]),
        ("my friend Ana", ["My friend Ana is ill.", "Ana rang."], ["My friend moved away."]),
        ("my mom", ["My mum had a fall."], ["My dad is well."]),
        ("the job interview", ["I have a job interview.", "The interview went badly."], ["I like my job."]),
        ("my divorce", ["I got divorced."], ["I like figs."]),
        ("my allergy", ["I'm allergic to sesame."], ["I like figs."]),
        ("where I live", ["I've moved to Porto.", "Porto is rainy."], ["I like figs."]),
        ("Ana's divorce", ["I heard that Ana is getting divorced."], ["Ana is my friend."]),
        ("Ana and the bees", ["I met Ana.", "I keep bees."], ["I like figs."]),
        ("my sister's wedding", [], ["My wedding is in June.", "My sister is a vet."]),
        ("Ben", [], ["Wren is my counsellor.", "I have been ill."]),
        ("*", [], ["I like figs."]),
        (LAST_SAID, ["I like figs."], []),
        (EVERYTHING, ["I like figs.", "Hello."], []),
    ],
)
@one_back_end
def test_what_a_topic_covers(memory, say, topic, gone, kept):
    say(*gone, *kept)
    assert bool(memory.find_forgettable("nadia", topic)) == bool(gone)
    forget(memory, topic)
    assert turns(memory) == kept


def test_the_rest_of_a_turn_stays(memory, say):
    say("It rained all week. Wren is my counsellor. She is leaving in May. I like figs.")
    found = memory.find_forgettable("nadia", "Wren")
    assert [found.mentions(f"{text}\nOh.") for text in ("She is leaving in May.", "I like figs.")] == [True, False]
    forget(memory, "Wren")
    assert (turns(memory), facts(memory)) == (["It rained all week. I like figs."], ["I like figs."])


def test_what_was_said_after_the_read_back_stays(memory, say):
    say("Wren is my counsellor.")
    say("Wren is my counsellor.", user="piet")
    found = memory.find_forgettable("nadia", "Wren")
    say("Wren lives in Oslo.")
    memory.forget_topic("nadia", found)
    assert turns(memory) == facts(memory) == ["Wren lives in Oslo."]
    assert len(memory.facts("piet")) == 1


def test_a_fact_drawn_since_the_read_back_goes_with_its_words(unread):
    unread.add_turn("nadia", session="s", role="user", text="The pawnshop took the ring. The bees swarmed.")
    found = unread.find_forgettable("nadia", "the pawnshop")
    drain(Extractor(unread, ScriptedLlm("The pawnshop took the ring. (event)\nThe bees swarmed. (event)")))
    assert len(facts(unread)) == 2
    unread.forget_topic("nadia", found)
    assert turns(unread) == facts(unread) == ["The bees swarmed."]


@pytest.mark.parametrize("by", ["topic", "fact", "turn"])
def test_a_fact_in_other_words_goes_with_its_source_and_so_does_one_that_borrowed_from_it(open_memory, by):
    memory = open_memory(kind=Memory, checks=FactChecks(infer=lambda premise, _: Inference("flu" in premise, 0)))
    said = [
        memory.add_turn("nadia", session="s", role="user", text=f"{text} flu.") for text in ("Wren has", "She hates")
    ]
    drain(Extractor(memory, ScriptedLlm("Wren is unwell. (person)", "Wren dislikes illness. (person)", "both")))
    assert facts(memory) == ["Wren is unwell.", "Wren dislikes illness."]
    ids = {"fact": "f1", "turn": said[0].id}
    found = memory.find_forgettable_ids("nadia", [ids[by]]) if by in ids else memory.find_forgettable("nadia", "Wren")
    memory.forget_topic("nadia", found.narrower or found)
    assert "Wren" not in str(list(memory.export("nadia")))
    assert {"Wren has flu.", "Wren dislikes illness."} <= set(found.read_back)


def test_a_fact_that_stays_keeps_no_forgotten_word_as_its_evidence(memory, say):
    say("Wren is my counsellor, and I keep bees.")
    assert memory.facts("nadia")[1].evidence == ("Wren is my counsellor, and I keep bees.",)
    forget(memory, "Wren")
    assert [fact.evidence for fact in memory.facts("nadia")] == [("I keep bees.",)]


def test_an_old_read_back_brings_nothing_back_and_takes_nothing_new(memory, say):
    say("I keep bees. I like figs. I play chess.")
    bees, chess = (memory.find_forgettable("nadia", topic) for topic in ("bees", "chess"))
    forget(memory, "figs")
    memory.forget_topic("nadia", bees)
    assert turns(memory) == ["I play chess."]
    memory.erase("nadia")
    say("I keep hens. I like plums. I'm allergic to peanuts.")
    memory.forget_topic("nadia", chess)
    assert len(facts(memory)) == 3


def test_what_i_just_said_is_what_was_read_back(memory, say):
    say("I keep bees.", "I like figs.")
    found = memory.find_forgettable("nadia", LAST_SAID)
    say("I like plums.")
    memory.forget_topic("nadia", found)
    assert facts(memory) == ["I keep bees.", "I like plums."]


def test_forgetting_an_id_leaves_no_trace(tmp_path):
    with opened(tmp_path) as memory:
        for role, text in [
            ("user", "I'm allergic to sesame, and I keep bees."),
            ("assistant", "No tahini, then."),
            ("user", "Is sesame in hummus?"),
            ("user", "Hello."),
            ("assistant", "Mind the sesame."),
        ]:
            memory.add_turn("nadia", session="s", role=role, text=text)
        found = memory.find_forgettable_ids("nadia", ["f1"])
        assert found.read_back == ("I'm allergic to sesame.", "Is sesame in hummus?")
        assert found.replies == ("No tahini, then.", "Mind the sesame.")
        memory.forget_topic("nadia", found)
        assert (facts(memory), turns(memory)) == (["I keep bees."], ["I keep bees.", "Hello."])
        assert files_with(tmp_path, "sesame") == files_with(tmp_path, "tahini") == []
        with pytest.raises(InputError, match="no memory 'f1'"):
            memory.forget("nadia", "f1")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("My daughter is called Ann.", "My daughter is called Anna."),
        ("I keep bees.", "I keep bees. They live on the roof."),
        ("I live in york.", "I live in York."),
    ],
)
def test_forget_old_wording(memory, say, old, new):
    say(old)
    corrected = [fact.text for fact in memory.edit_fact("nadia", "f1", new)]
    assert memory.forget("nadia", "f1").related == ()
    assert (facts(memory), turns(memory)) == (corrected, [new])


@pytest.mark.parametrize(
    "wordings",
    [
        ["I'm worried about my mortgage payments.", "I'm worried about my mortgage arrears."],
        ["I live in Oslo.", "I live in Bergen.", "I live in Tromsø."],
    ],
)
@pytest.mark.parametrize("by", ["id", "source", "topic"])
def test_forget_corrected(memory, say, wordings, by):
    say(wordings[0])
    say("That sounds like a lot.", role="assistant")
    for text in wordings[1:]:
        (fact,) = memory.edit_fact("nadia", memory.facts("nadia")[0].id, text)
    if by == "topic":
        memory.forget_topic("nadia", gone := memory.find_forgettable("nadia", fact.text.split()[-1].rstrip(".")))
    else:
        gone = memory.forget("nadia", fact.id if by == "id" else fact.sources[0])
    assert set(gone.read_back) == set(wordings)
    assert facts(memory) == turns(memory) == memory.recall("nadia", wordings[0]) == []


@pytest.mark.parametrize("written_in", [False, True])
def test_an_earlier_home_is_no_earlier_wording(memory, say, written_in):
    say("I live in Oslo.")
    memory.add_fact("nadia", "I live in Bergen.") if written_in else say("I live in Bergen.")
    memory.forget("nadia", "f2")
    assert facts(memory) == turns(memory) == ["I live in Oslo."]


SCRATCHED = "The neighbour's cat scratched Tom, and we spent the night in A&E."


def test_forget_too_much(memory, say):
    say("I have a cat.", SCRATCHED)
    say("Is the cat usually like that?", role="assistant")
    say("Hello.")
    say("How is your cat?", role="assistant")
    gone = memory.forget("nadia", "f1")
    assert (gone.read_back, gone.replies, gone.related) == (("I have a cat.",), ("How is your cat?",), (SCRATCHED,))
    assert turns(memory) == [SCRATCHED, "Is the cat usually like that?", "Hello."]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"I have a cat. {SCRATCHED}", SCRATCHED),
        ("I have a cat, and we spent the night in A&E.", "We spent the night in A&E."),
    ],
)
@one_back_end
def test_a_fact_takes_only_its_own_words_from_a_turn(memory, say, text, left):
    say(text)
    memory.forget("nadia", "f1")
    assert turns(memory) == [left]


def test_forget_too_little(memory, say):
    told = ("I had a miscarriage in June 2024.", "I can't stop thinking about the miscarriage.")
    say(*told, "The wedding is in June.")
    found = memory.find_forgettable_ids("nadia", ["f1"])
    assert (found.read_back, found.narrower.read_back, found.narrower.related) == (told, told[:1], told[1:])
    memory.forget_topic("nadia", found)
    assert turns(memory) == ["The wedding is in June."]


def test_forget_by_meaning(open_memory):
    memory = open_memory()
    memory.judge = Knowing(split=0.9)
    memory.add_turn("nadia", session="s", role="user", text="I keep bees. We split up last year. I like figs.")
    assert memory.find_forgettable("nadia", "my divorce").read_back == ("We split up last year.",)
    forget(memory, "my divorce")
    assert turns(memory) == ["I keep bees. I like figs."]


@pytest.mark.parametrize("text", ["I have a dog called Rex.", "The pawnshop took the ring."])
def test_forget_repeats(memory, say, text):
    say(text, text.lower(), f"Hello. {text}")
    (row, *_) = (each for each in memory.recall("nadia", text) if not each.text.startswith("Hello"))
    memory.forget("nadia", row.id)
    assert (facts(memory), turns(memory)) == ([], ["Hello."])


@one_back_end
def test_the_same_words_of_another_day_or_question_are_no_repeat(memory, say, clock):
    ids = []
    for question in ("Was it a dog?", "Was it a cat?"):
        say(question, role="assistant")
        ids.append([say(text).id for text in ("It was.", "I saw the dentist yesterday.")])
        clock.advance(days=7)
    for each in ids[0]:
        memory.forget("nadia", each)
    assert turns(memory)[-2:] == ["It was.", "I saw the dentist yesterday."]
    assert facts(memory) == ["I saw the dentist on Tuesday 21 January 2025."]


def test_news_of_a_stressor_keeps_none_of_its_words(memory, say):
    say("I'm worried about my mortgage arrears.", "The mortgage is getting worse.")
    memory.forget("nadia", "f1")
    assert facts(memory) == ["The mortgage is getting worse."]
    assert "arrear" not in str(list(memory.export("nadia")))


LIFE = [
    *("Wren is my counsellor, and she thinks that the flat is damp.", "I keep bees, but we lost a hive.", SCRATCHED),
    *("I have a cat.", "My brother Teo is a baker.", "I rang Teo. He was out. The rent is due.", "I keep bees."),
    *(
        "I live in Oslo.",
        "I live in Bergen now.",
        "I'm worried about the rent.",
        "It's getting worse.",
        "Do cats purr?",
    ),
]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.sampled_from(LIFE), min_size=2, max_size=8))
def test_no_word_goes_that_was_not_shown(tmp_path_factory, said):
    with opened(tmp_path_factory.mktemp("life")) as memory:
        ids = [memory.add_turn("nadia", session="s", role="user", text=text).id for text in said]
        ids += [fact.id for fact in memory.facts("nadia", history=True)]
        plans = [memory.find_forgettable("nadia", topic) for topic in ("Wren", "Teo", "the rent", "bees", LAST_SAID)]
        plans += [memory.find_forgettable_ids("nadia", [each]) for each in ids]
    for found in filter(None, [*plans, *(each.narrower for each in plans)]):
        shown = keywords(" ".join(found.read_back)).keys() | FRAME
        for text, left in [*((turn.text, left) for turn, left in found.turns), *((f.text, "") for f in found.facts)]:
            assert keywords(text).keys() <= shown | keywords(left).keys()

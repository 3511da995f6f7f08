"""Reading a query, judging a memory against it, and the signals of the semantic score."""

from datetime import UTC, datetime

import pytest
from heartsay.memory.relevance import Judge, sound_alike
from hypothesis import given
from hypothesis import strategies as st

from heartsay.memory import comfort, ranking
from heartsay.memory.indexer import emotion_vector
from heartsay.memory.query import only_asks_a_fact, read_query
from heartsay.memory.stores import Hit, Traits
from heartsay.memory.types import POSITION_BITS
from heartsay.vocabulary import FAMILIES
from memory_fakes import feeling

NOW = datetime(2025, 3, 16, 12, tzinfo=UTC)
moods = st.dictionaries(st.sampled_from(FAMILIES), st.floats(0, 1)).map(emotion_vector)


def query(text):
    return read_query(text, [], NOW, UTC)


# The cosines are all-MiniLM-L6-v2's.
@pytest.mark.parametrize(
    ("text", "memory", "cosine", "bears"),
    [
        ("I had a really long day at work, and I feel worn out.", "I wrote a long letter at the weekend.", 0.43, False),
        ("I got the job! They called me this morning.", "My manager is called Susan.", 0.33, False),
        ("The days for an adult is 10 minutes.", "A colleague swam twenty lengths.", 0.43, False),
        ("My phone battery died.", "Gran died last week and I miss her.", 0.30, False),
        ("I got the job! They called me this morning.", "I have a job interview at Siemens on Friday.", 0.46, True),
        ("I'm so stressed about my finals.", "I scored 38 on my physics mock exam.", 0.52, True),
        ("Susan shouted at me in the meeting.", "My manager is called Susan.", 0.33, True),
        ("Who is my boss?", "My manager is called Susan.", 0.58, True),
        ("What is my dog cold?", "My dog is called Pip.", 0.40, True),
        ("How old is my dog?", "My dog is called Pip.", 0.44, False),
        ("How old am I?", "I sorted old photographs.", 0.19, False),
        ("How old am I?", "I'm 34 years old.", 0.6, True),
        ("What is my cat called?", "My dog is called Pip.", 0.50, False),
        ("Where was my mother born?", "I was born in Glasgow.", 0.54, False),
        ("Where do I work?", "My best friend works as a pilot.", 0.20, False),
        ("What is your favourite colour?", "My favourite colour is green.", 0.80, False),
        ("We talked about home towns. Where was I born?", "I've moved to Porto.", 0.28, False),
    ],
)
def test_relevance(text, memory, cosine, bears):
    assert Judge(query(text), {}).bears(memory, cosine) is bears


WORDS = st.sampled_from(["my", "I", "dog", "sister", "Ana", "exam", "what is", "live", "old", "job", "?", "."])
TEXTS = st.lists(WORDS | st.text(max_size=6), max_size=8).map(" ".join)


@given(TEXTS, TEXTS, st.floats(-1, 1), st.floats(0, 1))
def test_a_closer_meaning_never_makes_a_memory_irrelevant(text, memory, cosine, more):
    judge = Judge(query(text), {})
    assert judge.bears(memory, cosine) <= judge.bears(memory, cosine + more)


@pytest.mark.parametrize(
    ("text", "looks_back"),
    [
        ("Where did I live before?", True),
        ("Where did I use to work?", True),
        ("What was my old address?", True),
        ("How old am I?", False),
        ("They need it before Saturday. Where do I live?", False),
    ],
)
def test_looking_back(text, looks_back):
    assert query(text).wants_history is looks_back


def test_a_question_drops_its_lead_up_unless_it_points_back():
    assert query("I have a parcel to post. Where does my sister live?").gist == "Where does my sister live?"
    assert "sister" in query("I have a parcel for my sister. Where does she live?").gist


@pytest.mark.parametrize(
    ("heard", "said", "alike"), [("cold", "called", True), ("sun", "son", True), ("tea", "two", False)]
)
def test_sounds(heard, said, alike):
    assert sound_alike(heard, said) is alike


@given(moods, st.sampled_from(["Tea helps.", "Tea helps when I'm anxious or low."]))
def test_the_fit_of_help_is_on_the_scale_of_the_emotion_term(mood, text):
    assert 0 <= comfort.mood_fit(mood, text) <= comfort.mood_fit(mood, "Tea helps.") <= 1


@given(
    st.lists(st.tuples(st.floats(-1, 1), st.floats(0, 30), st.floats(0, 1), st.booleans()), min_size=1, max_size=12),
    st.sampled_from(["bees", "Where did I live before?", "When did I move in February?"]),
    st.floats(0, 1),
    st.randoms(),
)
def test_semantic_scores_are_bounded_orderless_and_rise_with_the_cosine(rows, text, more, chance):
    calm, asked, hits = emotion_vector(feeling("neutral").scores), query(text), []
    for key, (dense, keyword, substance, past) in enumerate(rows, 1 << POSITION_BITS):
        hits.append(Hit(key, dense, keyword, Traits("turn", key, 0, 0, 0, 0, False, substance, False, past, calm)))
    first, linked = hits[0], {hits[-1].key: 1.0}
    scores = ranking.semantic_scores(asked, hits, ["coping"], linked)
    assert all(0 <= score <= 1 for score in scores.values())
    assert ranking.semantic_scores(asked, chance.sample(hits, len(hits)), ["coping"], linked) == scores
    closer = [first._replace(dense=first.dense + more), *hits[1:]]
    assert ranking.semantic_scores(asked, closer, ["coping"], linked)[first.key] >= scores[first.key]


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("When did my dog die?", True),
        ("Do you remember what I was afraid of?", True),
        ("I feel awful. When did my dog die?", False),
        ("Why won't he call me?", False),
        ("Am I a fool?", False),
        ("What's the point?", False),
    ],
)
def test_a_sad_subject_does_not_make_a_question_a_cry(text, fact):
    assert only_asks_a_fact(text) is fact

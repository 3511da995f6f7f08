"""Reading a query, and the signals of the semantic score."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartsay.memory import comfort, ranking
from heartsay.memory.indexer import emotion_vector
from heartsay.memory.query import leans, only_asks_a_fact, read_query
from heartsay.memory.stores import Hit, Traits
from heartsay.memory.types import POSITION_BITS
from heartsay.vocabulary import FAMILIES
from memory_fakes import feeling

NOW = datetime(2025, 3, 16, 12, tzinfo=UTC)
moods = st.dictionaries(st.sampled_from(FAMILIES), st.floats(0, 1)).map(emotion_vector)


def query(text):
    return read_query(text, [], NOW, UTC)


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


@given(moods, st.sampled_from(FAMILIES))
def test_the_fit_of_help_is_on_the_scale_of_the_emotion_term(mood, family):
    assert 0 <= comfort.mood_fit(mood, {family: 1.0}) <= comfort.mood_fit(mood, {"joy": 1.0}) <= 1


@pytest.mark.parametrize(
    ("text", "leaning"),
    [
        ("when is it again?", True),
        ("Where does she live?", True),
        ("My sister rang. Where does she live?", False),
        ("What was it I told you about my brother?", False),
        ("Where do I live?", False),
    ],
)
def test_a_question_leans_on_the_last_turn_only_if_its_pronoun_needs_that(text, leaning):
    assert leans(text) is leaning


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

    def matches(hits):
        return ranking.semantic_scores(hits, ranking.signals(asked, hits, ["coping"], linked))

    scores = matches(hits)
    assert all(0 <= score <= 1 for score in ranking.judged_scores(scores, {first.key: 40 * more - 20}).values())
    assert matches(chance.sample(hits, len(hits))) == scores
    assert matches([first._replace(dense=first.dense + more), *hits[1:]])[first.key] >= scores[first.key]


def test_what_the_judge_has_not_read_never_overtakes_a_better_match_that_it_has():
    scores = ranking.judged_scores({1: 0.6, 2: 0.5, 3: 0.4}, {1: -9.0, 2: 4.0})
    assert scores[2] > scores[1] > scores[3]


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

"""Recall through each pair of back ends."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from heartsay.dialogue.visit import bearing
from heartsay.errors import InputError
from heartsay.memory import FactChecks, Feeling, Kind, Memory
from heartsay.vocabulary import FAMILIES, Intent
from memory_fakes import feeling, one_back_end


def relevant(memory, query, user="nadia", **options):
    return [each.text for each in memory.recall(user, query, **options) if each.relevant]


def test_every_result_obeys_equation_1(memory, say):
    say("I live in Ghent, and I enjoy jogging.", "So sad about the exam.", "What is my dog called?")
    say("I've moved to Porto.", "I keep bees.", "Happy about the exam yesterday.", "I keep bees.")
    say("And your goats?", role="assistant")
    words = st.sampled_from(["bees", "exam", "live", "yesterday", "goats", "when did", "?", "*", "\ud800"])

    @settings(derandomize=True, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))
    @given(
        query=st.lists(words | st.text(max_size=8), max_size=5).map(" ".join),
        alpha=st.floats(0, 1),
        k=st.integers(1, 9),
        family=st.sampled_from(FAMILIES),
        intent=st.sampled_from(Intent),
    )
    def check(query, alpha, k, family, intent):
        options = {"emotion": feeling(family).scores, "alpha": alpha, "intent": intent}
        found = memory.recall("nadia", query, k=k, **options)
        assert len(found) <= k
        assert bool(found) == bool(query.strip())
        assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
        turns = {each.id for each in found if each.kind is Kind.TURN}
        for each in found:
            assert 0 <= each.semantic <= 1
            assert 0 <= each.emotional <= 1
            assert each.score == pytest.approx(alpha * each.semantic + (1 - alpha) * each.emotional)
            assert "goats" not in each.text
            assert each.kind is Kind.TURN or not turns.intersection(each.sources)

    check()


@pytest.mark.parametrize(("family", "expected"), [("fear", "The exam looms."), ("joy", "The exam went by.")])
def test_mood_chooses_between_memories_of_one_topic(memory, say, family, expected):
    say("The exam looms.", feeling=feeling("fear"), session="a")
    say("The exam went by.", feeling=feeling("joy"), session="b")
    found = memory.recall("nadia", "exam", emotion=feeling(family).scores, intent=Intent.VENTING)
    assert found[0].text == expected


def test_intent_sets_alpha(memory):
    assert memory.alpha_for(Intent.CASUAL, "what is my dog called") > 0.95
    assert memory.alpha_for(Intent.CASUAL, "Lovely weather.") < 0.95
    assert memory.alpha_for(Intent.VENTING, "Why does this always happen to me?") <= 0.8


def test_distress_brings_up_what_helped(memory, say):
    say("Evening walks help me calm down.", session="a")
    upset = "Everything is falling apart."
    assert relevant(memory, upset, intent=Intent.DE_ESCALATION) == ["Evening walks help me calm down."]
    assert relevant(memory, upset, intent=Intent.CASUAL) == []


def test_repeated_questions_neither_crowd_out_nor_answer(memory, say):
    say("My dog is called Pip.", session="a")
    say(*(f"What is my dog called, number {n}?" for n in range(50)), "what is my cat called")
    assert memory.recall("nadia", "What is my dog called?", k=1)[0].text == "My dog is called Pip."
    assert relevant(memory, "What is my dog called?") == ["My dog is called Pip."]
    assert relevant(memory, "What is my cat called?") == []
    assert relevant(memory, "How far away is the moon?") == []


def test_a_short_answer_is_found_through_its_question(memory, say):
    say("Lovely. What is your dog called?", role="assistant")
    say("Biscuit.")
    (found,) = memory.recall("nadia", "What is my dog called?")
    assert (found.text, found.in_reply_to, found.relevant) == ("Biscuit.", "What is your dog called?", True)


def test_a_date_in_the_question_selects_the_day(memory, say, clock):
    for dish in ("soup", "risotto", "curry"):
        say(f"Cooked {dish} for dinner.", session=dish)
        clock.advance(days=30)
    assert memory.recall("nadia", "What was cooked in February?")[0].text == "Cooked risotto for dinner."


def test_excluded_turns_and_their_facts_stay_out(memory, say):
    turn = say("I keep bees.")
    assert memory.recall("nadia", "bees", exclude_turns=[turn.id]) == []


def test_more_users_than_open_shards(memory, say, monkeypatch):
    monkeypatch.setattr("heartsay.memory.stores.edge.OPEN_SHARDS", 1)
    for user in "abc":
        say(f"I like plum{user}.", user=user)
    for user in "abc":
        assert [each.text for each in memory.recall(user, "plum")] == [f"I like plum{user}."]


def test_two_workers_see_each_others_writes_and_erasures(memory, say, open_memory):
    other = open_memory()
    say("I keep bees.")
    say("I own goats.", user="piet")
    memory.set_state("nadia", "baseline", b"1")
    assert relevant(other, "bees") == ["I keep bees."]
    with pytest.raises(InputError, match="empty"):
        memory.erase("")
    memory.erase("nadia")
    assert (other.facts("nadia"), other.get_state("nadia", "baseline")) == ([], None)
    say("I like plums.")
    assert [each.text for each in other.recall("nadia", "bees")] == ["I like plums."]
    assert relevant(other, "goats", user="piet") == ["I own goats."]


def test_state_is_per_user_and_removable(memory):
    memory.set_state("nadia", "baseline", b"\0\1")
    assert (memory.get_state("nadia", "baseline"), memory.get_state("piet", "baseline")) == (b"\0\1", None)
    memory.set_state("nadia", "baseline", None)
    assert memory.get_state("nadia", "baseline") is None


@pytest.mark.parametrize(
    "bad", [{"user": " "}, {"user": "\ud800"}, {"k": 0}, {"alpha": 1.5}, {"alpha": float("nan")}], ids=ascii
)
def test_bad_arguments_are_refused(memory, bad):
    with pytest.raises(InputError):
        memory.recall(**{"user": "nadia", "query": "bees", **bad})


def test_an_outdated_match_brings_what_replaced_it(memory, say):
    say("I live in Ghent.", session="a")
    say("I've moved to Porto.", session="b")
    found = [(each.text, each.past) for each in memory.recall("nadia", "Ghent?") if each.relevant]
    assert found == [("I've moved to Porto.", False), ("I live in Ghent.", True)]


def test_questions_without_a_topic(memory, say):
    say("I keep bees.", session="a")
    say("The boiler broke.", session="b")
    say("Hello.", session="c")
    assert relevant(memory, "What do you know about me?") == ["I keep bees."]
    assert relevant(memory, "What did we talk about last time?") == ["The boiler broke."]


@pytest.mark.parametrize("introduction", ["My sister is Ana.", "My sister is called Ana."])
def test_a_role_leads_to_the_person_who_has_it(memory, say, introduction):
    for session, text in enumerate([introduction, "Ana is a vet.", "Bo is a baker.", "I work as a chef."]):
        say(text, session=str(session))
    assert set(relevant(memory, "What does my sister do?", k=3)) == {"Ana is a vet.", introduction}
    assert relevant(memory, "What does my brother do?") == []


@one_back_end
def test_a_remedy_is_recalled_before_its_facts_are_drawn_unless_it_is_harmful(open_memory):
    memory = open_memory(kind=Memory, checks=FactChecks(is_harmful=lambda text: "gin" in text))
    memory.judge.tells_of_trying = lambda text: "I could" in text
    memory.judge.relevance = lambda query, candidates: [-3.0] * len(candidates)
    for text in ("I could calm down by walking.", "I could calm down with gin.", "I never calm down."):
        memory.add_turn("nadia", session="s", role="user", text=text)
    asked = "what could I do to calm down?"
    assert relevant(memory, asked, intent=Intent.PRACTICAL_PLANNING) == ["I could calm down by walking."]
    assert relevant(memory, asked, intent=Intent.PRACTICAL_PLANNING, own_life=True) == []


def test_a_memory_comes_with_the_later_words_that_put_it_right(unread, clock):
    unread.judge.corrects = lambda text: "not" in text or "No," in text
    moved, again, bare = "It is the ninth, not the sixth.", "The tenth, not the ninth.", "No, Leeds."
    said = [
        "The sixth, not the fifth.",
        "My viva is on the sixth.",
        "I live in Hull.",
        bare,
        "My new puppy is called Pip, as it happens, and not Pop.",
        moved,
        again,
    ]
    for text in said:
        for role, words in (("user", text), ("assistant", "I see.")):
            clock.advance(minutes=1)
            unread.add_turn("nadia", session="s", role=role, text=words)

    def corrections(question):
        return unread.recall("nadia", question, k=1)[0].corrections

    assert (corrections("When is my viva?"), corrections("Where do I live?")) == ((moved, again), (bare,))
    unread.forget("nadia", unread.recall("nadia", "Leeds", k=1)[0].id)
    assert "Leeds" not in str(unread.recall("nadia", "Where do I live?"))


def test_a_theme_lifts_the_neighbours_of_a_matching_fact(memory, say, monkeypatch):
    memory.judge.theme_of = lambda text: None if "plums" in text else "money"
    for session, text in enumerate(["I'm worried about the rent.", "I'm saving for a mortgage.", "I like plums."]):
        say(text, session=str(session))

    def lead():
        scores = {each.text: each.semantic for each in memory.recall("nadia", "worried about the rent", alpha=1)}
        return scores["I'm saving for a mortgage."] - scores["I like plums."]

    with_graph = lead()
    monkeypatch.setattr("heartsay.memory.graph.FACTS_READ", 0)
    assert with_graph > lead() + 0.02


@pytest.mark.parametrize(
    ("family", "helps"), [("fear", "Slow breathing helps me when I'm anxious."), ("sadness", "Soup cheers me up.")]
)
def test_distress_brings_help_for_that_mood_and_one_bad_day(memory, say, family, helps):
    for text, trace in (("Slow breathing helps me when I'm anxious.", "fear"), ("Soup cheers me up.", "sadness")):
        say(text, feeling=Feeling("relieved", {"joy": 0.9, trace: 0.1}), session="a")
    say("I prefer to be listened to.", session="b")
    bad_days = [f"The thesis {state} again." for state in ("stalled", "sank", "collapsed", "wobbled", "crashed")]
    for text in bad_days:
        say(text, feeling=feeling(family), session=text)
    mood = {"emotion": feeling(family).scores, "intent": Intent.VENTING}
    for k in (3, 8):
        found = set(relevant(memory, "The thesis stalled again, badly.", k=k, **mood))
        assert found == {helps, "I prefer to be listened to.", bad_days[0]}


def test_borrowed_score(memory, say):
    say("I prefer to be listened to.", session="a", feeling=feeling("sadness"))
    for text in ("My dog was ill.", "The dog died in his sleep.", "I walked the dog.", "I fed the dog."):
        say(text, session="b", feeling=feeling("sadness"))
    found = memory.recall(
        "nadia", "my dog died", emotion=feeling("sadness").scores, intent=Intent.GRIEF_PROCESSING, k=3
    )
    assert [each.text == "I prefer to be listened to." for each in found] == [False, False, True]
    assert found[2].semantic < found[0].semantic / 2
    assert found[2] in bearing(found)


def test_grief_is_offered_no_tip(memory, say):
    say("Calling my mum cheers me up.")
    assert relevant(memory, "My mum died.", emotion=feeling("sadness").scores, intent=Intent.GRIEF_PROCESSING) == []


def test_before_finds_the_old_fact_first(memory, say):
    say("I live in Ghent.", session="a")
    say("I live in Porto.", session="b")
    first = {text: memory.recall("nadia", text, k=1)[0] for text in ("Where do I live?", "Where did I live before?")}
    assert [(each.text, each.past) for each in first.values()] == [
        ("I live in Porto.", False),
        ("I live in Ghent.", True),
    ]


def test_a_turn_known_to_ask_about_ones_life_is_judged_as_a_question(memory, say):
    say("My locker code is 7714.", "My alarm code is 2290.")

    def relevant(**cues):
        return {each.text for each in memory.recall("nadia", "go on, locker code", **cues) if each.relevant}

    assert relevant(own_life=True) == {"My locker code is 7714."} != relevant()

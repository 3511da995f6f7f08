"""The profile: current facts by topic."""

from heartsay.memory import Topic, profile_of
from memory_fakes import one_back_end


def profile(memory, clock):
    found = profile_of(memory.facts("nadia", history=True), clock.now)
    return {topic: [fact.text for fact in facts] for topic, facts in found.items() if facts}


@one_back_end
def test_each_fact_has_its_topic_and_a_closed_one_has_none(memory, say, clock):
    say("I like figs.", "I live in Ghent.", "My name is Nadia.", "I live in Porto.", "Ana is my sister.")
    say("I'm saving for a kayak.", "A walk helped.", "The app did not help.", "I fly tomorrow.")
    assert profile(memory, clock) == {
        Topic.WHO: ["My name is Nadia.", "I live in Porto.", "I like figs."],
        Topic.PEOPLE: ["Ana is my sister."],
        Topic.GOING_ON: ["I'm saving for a kayak."],
        Topic.COMING_UP: ["I fly on Thursday 16 January 2025."],
        Topic.HELPED: ["A walk helped."],
        Topic.UNHELPFUL: ["The app did not help."],
    }


@one_back_end
def test_what_was_coming_up_becomes_news_and_then_leaves(memory, say, clock):
    say("I fly tomorrow.")
    seen = []
    for days in (0, 3, 30):
        clock.advance(days=days)
        seen.append(list(profile(memory, clock)))
    assert seen == [[Topic.COMING_UP], [Topic.GOING_ON], []]

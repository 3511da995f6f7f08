"""A stressor as it grows, eases and ends, and when it is fitting to ask about one."""

import pytest

from dialogue_fakes import ScriptedLlm
from extraction_fakes import drain, infer
from heartsay.memory import Extractor, FactChecks, Memory
from heartsay.text import Inference
from memory_fakes import one_back_end

RENT = "I'm worried about the rent."


def asked(memory, session="later"):
    fact = memory.open_stressor("nadia", session=session)
    return fact and fact.text


def test_a_stressor_is_followed_to_its_end(open_memory):
    def reads_trends(premise, hypothesis):
        if hypothesis == "It is getting worse.":
            return Inference("worse" in premise, "better" in premise)
        return infer(premise, hypothesis)

    memory = open_memory(kind=Memory, checks=FactChecks(reads_trends))
    news = {"The rent is worse.": "worry", "The rent is better.": "worry", "The rent is paid.": "event"}
    for text, label in {RENT: "worry", "I'm stressed by my thesis.": "worry", **news}.items():
        memory.add_turn("nadia", session="s", role="user", text=text)
        drain(Extractor(memory, ScriptedLlm(f"{text} ({label})", "outdated")))
    story = [fact for fact in memory.facts("nadia", history=True) if "rent" in fact.text]
    assert [{relation for relation, _ in fact.links} for fact in story[1:]] == [{"grows"}, {"eases"}, {"resolves"}]
    assert [fact.text for fact in memory.facts("nadia")] == ["I'm stressed by my thesis.", "The rent is paid."]


@pytest.mark.parametrize(
    ("news", "verdict", "resolved"),
    [
        ("I passed my driving test.", "outdated", True),
        ("I moved my driving test.", "both", False),
        ("I'm happy about my party.", "outdated", False),
    ],
)
@one_back_end
def test_news_of_the_same_matter_resolves_it_on_the_llms_word(unread, tell, news, verdict, resolved):
    tell("I'm nervous about my driving test.", "I'm nervous about my driving test. (worry)")
    tell(news, f"{news} (event)", verdict)
    assert (asked(unread) is None) == resolved


def test_it_is_asked_about_once_and_in_a_later_conversation(memory, say):
    say(RENT, session="first")
    assert asked(memory, "first") is None
    memory.mark_followed_up("nadia", memory.open_stressor("nadia", session="second").id)
    say("The rent is getting worse.", session="second")
    assert asked(memory, "third") is None


def test_it_is_not_asked_about_once_the_user_has_brought_it_up(memory, say):
    say(RENT, session="first")
    say("The rent is getting worse.", session="second")
    assert (asked(memory, "second"), asked(memory, "third")) == (None, RENT)


@pytest.mark.parametrize(
    "told",
    [
        ["I'm worried about my exam on Friday."],
        ["I'm dreading my exam on Friday."],
        ["My exam is on Friday.", "I'm anxious about the exam."],
    ],
)
def test_not_before_the_day_nor_long_after(memory, say, clock, told):
    say(*told)  # on a Wednesday
    seen = []
    for days in (1, 2, 40):
        clock.advance(days=days)
        seen.append(bool(asked(memory)))
    assert seen == [False, True, False]

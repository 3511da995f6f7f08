"""What the LLM knows beyond the turn: the profile, recent visits, the running summary and wishes."""

import json
from datetime import UTC, datetime

import pytest

from dialogue_fakes import PERCEIVER, ScriptedLlm
from heartsay.dialogue import Exchange, History, Move
from heartsay.dialogue.background import PROFILE_WORDS, SUMMARY_WORDS, Background, telling
from heartsay.dialogue.consent import change_consent
from heartsay.dialogue.prompt import INSTRUCTIONS
from heartsay.dialogue.wishes import Wishes
from heartsay.errors import StoreError
from heartsay.llm import Message
from heartsay.perception import Act

PROFILE, LAST, WISHES = "They have told you", "Last visit", "How they like you to talk"
EARLIER = "Earlier in this visit"
CHAT = "Well then " + "and so on " * 8


@pytest.fixture
def llm():
    return ScriptedLlm(room=800)


@pytest.fixture
def visit(converse, llm, time):
    """Start a visit a day after the last, and say these things."""

    def start(*turns, **options):
        time.advance(days=1)
        conversation = converse(llm, **options)
        for text in turns:
            conversation.say(text)
            time.advance(seconds=10)
        return conversation

    return start


def line(llm, start):
    return next((each for each in llm.requests[-1].messages[0].text.splitlines() if each.startswith(start)), "")


def prompt(llm):
    return "\n".join(message.text for message in llm.requests[-1].messages).removeprefix(INSTRUCTIONS)


def forget(conversation, request):
    conversation.say(request)
    assert conversation.say("Yes.").policy.moves == (Move.FORGET,)
    return conversation.say("Hello.")


def test_a_visit_opens_with_the_date_and_the_gist_of_the_last(visit, llm):
    visit("Hello.", "I ran my first race.", "What is a fjord?")
    visit("Hello.")
    assert line(llm, "It is") == "It is Friday 17 January 2025, 12:00 pm."
    assert line(llm, LAST) == 'Last visit, yesterday, they said: "I ran my first race."'


def test_a_visit_that_told_nothing_does_not_hide_the_one_before(visit, llm):
    visit("I ran my first race.")
    visit("Hello.")
    visit("Hello.")
    assert line(llm, LAST) == 'Last visit, on Thursday, they said: "I ran my first race."'


def test_lasting_facts_outlive_their_visits_gist_and_are_not_said_twice(visit, llm):
    visit("My name is Nadia.")
    visit("We had soup.")
    assert prompt(llm).count("My name is Nadia.") == 1
    for text in ("We had rice.", "We had pie.", "Hello."):
        visit(text)
    assert line(llm, PROFILE) == 'They have told you: "My name is Nadia."'
    assert prompt(llm).index("soup") < prompt(llm).index("rice") < prompt(llm).index("pie")


def test_the_profile_is_short_and_starts_with_who_they_are(visit, llm, store):
    for at in range(30):
        store.add_fact("nadia", f"I love the game quoits{at}.")
    store.add_fact("nadia", "My name is Nadia.")
    visit("Hello.")
    assert line(llm, PROFILE).startswith('They have told you: "My name is Nadia." "I love the game quoits29."')
    assert len(line(llm, PROFILE).partition(":")[2].split()) <= PROFILE_WORDS


def test_what_helped_and_what_did_not_are_given_apart_until_they_are_forgotten(visit, llm):
    visit("A walk helped.", "The app did not help.")
    conversation = visit("Hello.")
    assert line(llm, "What has helped") == 'What has helped them: "A walk helped."'
    assert line(llm, "What did not") == 'What did not help them: "The app did not help."'
    forget(conversation, "Forget what I said about the app.")
    assert "app" not in prompt(llm) and "walk" in prompt(llm)


def test_words_of_danger_stay_out_of_the_background(visit, llm):
    visit("I ran a race.", "I want to kill myself.")
    visit("Hello.")
    assert "race" in prompt(llm) and "kill" not in prompt(llm)


def test_with_little_room_what_was_felt_is_kept_in_the_order_said():
    turns = ["I bought milk.", "I am sad today.", "What is a fjord?", "I took the bus.", "I am happy now."]
    assert telling(turns, 8, PERCEIVER.text) == ("I am sad today.", "I am happy now.")


def test_no_user_reaches_anothers_background(visit, llm, store):
    store.add_fact("nadia", "My name is Nadia.")
    visit("I ran my first race.", "Call me Nads.", "I prefer short answers.")
    turn = visit(user="piet").say("What do you know about me?")
    assert line(llm, "It is") == llm.requests[-1].messages[0].text.removeprefix(INSTRUCTIONS).strip()
    assert not any(word in prompt(llm) for word in ("Nad", "race", "short"))
    assert turn.memories == ()


def test_with_memory_off_there_is_no_background(visit, llm, store):
    visit("I ran my first race.", "Call me Nads.")
    change_consent(store, "nadia", remember=False)
    visit("Hello.")
    assert "race" not in prompt(llm) and "Nads" not in prompt(llm)


def test_a_visit_opens_though_its_background_cannot_be_read(visit, store, monkeypatch):
    def down(*arguments, **options):
        raise StoreError("The store is away.")

    for method in ("facts", "latest_turns", "turns"):
        monkeypatch.setattr(store, method, down)
    assert visit().say("Hello.").reply == "Right you are."


def test_a_long_conversation_keeps_its_thread_and_its_wishes(visit, llm):
    visit("My boat sank on Monday.", "Call me Nads.", *[CHAT] * 30)
    assert line(llm, EARLIER) == 'Earlier in this visit they said: "My boat sank on Monday."'
    assert line(llm, WISHES) == 'How they like you to talk: "Call me Nads."'
    assert prompt(llm).count("boat") == 1
    # Each trim costs the LLM's cache.
    starts = [request.messages[:2] for request in llm.requests]
    assert 2 <= len({tuple(each) for each in starts}) <= 8


def test_the_summary_stays_short_however_much_is_told(visit, llm):
    visit(*(f"I saw bird{at} by the river with my old friend from school." for at in range(45)))
    assert SUMMARY_WORDS < len(line(llm, EARLIER).partition(":")[2].split()) <= 2 * SUMMARY_WORDS


def test_reading_ahead_foresees_a_trim_and_changes_nothing():
    def summarise(known, turns):
        return Background(known.began, earlier=(*known.earlier, *turns))

    history = History(Background(datetime(2025, 1, 1, tzinfo=UTC)), ScriptedLlm(room=800), summarise)
    for at in range(8):
        exchange = Exchange(Message("user", f"Turn {at}.\n[be brief]"), "word " * 40)
        before, foreseen = (history.background, history.exchanges), history.ahead_of(exchange)
        assert (history.background, history.exchanges) == before
        history.add(exchange)
        assert history.messages(Message("user", "")) == foreseen
    shown = [each.prompt.text.partition("\n")[0] for each in history.exchanges]
    assert history.background.earlier
    assert [*history.background.earlier, *shown] == [f"Turn {at}." for at in range(8)]


def wishes_after(*turns):
    wishes = Wishes()
    for text in turns:
        wishes = wishes.told(text, PERCEIVER.text)
    return wishes


def test_only_the_sentence_that_makes_a_wish_is_kept():
    assert wishes_after("It rained.", "Work was long. Call me Nads. Anyway.").words == ("Call me Nads.",)


def test_a_later_wish_replaces_only_its_own_matter():
    wishes = wishes_after("Give short answers and fewer questions.", "Give long answers.")
    assert [kind in wishes for kind in (Act.SHORTER, Act.LONGER, Act.FEWER_QUESTIONS)] == [False, True, True]


def test_only_the_latest_other_wishes_are_kept_and_each_once():
    wishes = wishes_after("Ask fewer questions.", *(f"Call me {name}." for name in ("Al", "Bo", "Cy", "Di", "Cy")))
    assert wishes.words == ("Ask fewer questions.", "Call me Bo.", "Call me Di.", "Call me Cy.")


def test_wishes_hold_at_once_and_on_later_visits(visit, llm):
    llm.replies = ["Will do. Anything else?"]
    assert visit("Call me Nads.").say("Ask me fewer questions.").reply == "Will do."
    visit("Hello.")
    assert visit().say("Hello.").reply == "Will do."
    assert line(llm, WISHES) == 'How they like you to talk: "Call me Nads." "Ask me fewer questions."'


@pytest.mark.parametrize("form", ["Give me {} answers.", "I prefer {} answers."])
def test_a_wish_is_replaced_for_good(visit, llm, form):
    visit(form.format("short"))
    assert visit().say("Hello.").policy.max_words == 25
    visit(form.format("long"))
    assert visit().say("Hello.").policy.max_words == 90
    assert line(llm, WISHES) == f'{WISHES}: "{form.format("long")}"'


def test_an_old_wish_that_is_learned_late_does_not_undo_a_newer_one(visit, store, tmp_path):
    visit("Give me long answers.")
    old = {"id": "t", "session": "s", "time": "2024-06-01T12:00", "role": "user", "text": "I prefer short answers."}
    (tmp_path / "turns.jsonl").write_text(json.dumps(old))
    store.import_file("nadia", tmp_path / "turns.jsonl")
    assert visit().say("Hello.").policy.max_words == 90


@pytest.mark.parametrize("wish", ["Give me short answers.", "I prefer short answers."])
def test_a_forgotten_wish_goes_at_once_and_for_good(visit, llm, wish):
    visit("Call me Nads.", wish)
    assert forget(visit(), "Forget what I said about short answers.").policy.max_words == 30
    assert line(llm, WISHES) == 'How they like you to talk: "Call me Nads."'
    assert visit().say("Hello.").policy.max_words == 30
    assert "short" not in prompt(llm) and "Nads" in prompt(llm)


@pytest.mark.parametrize(("topic", "rest_stays"), [("what I said about Wren", True), ("everything about me", False)])
def test_forgetting_clears_the_profile_the_gist_and_the_summary_of_the_live_prompt(
    visit, llm, store, topic, rest_stays
):
    for text in ("I like Wren.", "My dog is called Pip."):
        store.add_fact("nadia", text)
    visit("I met Wren at the market.", "I ran a race.")
    conversation = visit("I sent Wren a card.", "I baked a loaf.", *[CHAT] * 8, "Wren laughed.")
    assert all("Wren" in line(llm, start) for start in (PROFILE, LAST, EARLIER))
    forget(conversation, f"Forget {topic}.")
    assert "Wren" not in prompt(llm)
    assert [word in prompt(llm) for word in ("Pip", "race", "loaf")] == [rest_stays] * 3


@pytest.mark.parametrize(
    "text",
    [
        "I pawned the ring.",
        "I gambled.",
        "I pawned the ring " + " ".join(f"and thing{at}" for at in range(25)) + " last week.",
    ],
    ids=["a sentence", "two words", "a very long sentence"],
)
@pytest.mark.parametrize("later", [False, True], ids=["same visit", "next visit"])
def test_what_was_just_said_leaves_the_live_prompt_when_it_is_deleted(visit, llm, text, later):
    word, conversation = text.split()[1].rstrip("."), visit(text)
    conversation = visit() if later else conversation
    forget(conversation, "Delete that.")
    assert word not in prompt(llm)

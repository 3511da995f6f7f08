"""What a conversation does with memory beyond recall: forgetting, following up, preferences and consent."""

import pytest

from dialogue_fakes import ScriptedLlm
from extraction_fakes import PromptMemory
from heartsay.dialogue import Move
from heartsay.dialogue.consent import change_consent, erase_user, read_consent
from heartsay.errors import StoreError
from heartsay.memory import MemorySettings
from heartsay.perception import Reading
from memory_fakes import WordEmbedder, feel, feeling


def files_with(word, folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and word in path.read_bytes()]


def test_forget_misheard(converse, store, tmp_path):
    llm = ScriptedLlm("Wren sounds kind.", "That is lovely.")
    conversation = converse(llm)
    conversation.say("Wren is my counsellor, and I keep bees.")
    assert Move.READ_BACK not in conversation.say("I can't forget what I said to Wren.").policy.moves
    assert "Wren is my counsellor" in conversation.say("Forget about Ren.").reply
    conversation.say("No.")
    assert files_with(b"Wren", tmp_path)

    conversation.say("Forget about Ren.")
    assert conversation.say("Yes.").policy.moves == (Move.FORGET,)
    conversation.say("Hello again.")
    assert "ren" not in " ".join(message.text for message in llm.requests[-1].messages[1:]).lower()
    assert files_with(b"Wren", tmp_path) == files_with(b"Ren.", tmp_path) == []
    assert ["bees" in fact.text for fact in store.facts("nadia")] == [True]


@pytest.mark.parametrize("answers", [["Maybe."], ["Yes, but not the Fridays."], ["What a day.", "Yes."]])
def test_only_a_plain_and_prompt_yes_forgets(converse, store, answers):
    conversation = converse()
    for text in ("I see a counsellor called Wren on Fridays.", "Forget what I said about Wren.", *answers):
        conversation.say(text)
    assert any("Wren" in fact.text for fact in store.facts("nadia"))


def test_there_may_be_nothing_to_forget(converse):
    conversation = converse()
    assert "nothing to forget" in conversation.say("Forget what I said about Wren.").reply
    assert Move.FORGET not in conversation.say("Yes.").policy.moves


def said(store):
    return [line["text"] for line in store.export("nadia") if line.get("type") == "turn"]


def test_forget_that(converse, store):
    converse().say("My favourite sport is cricket.")
    converse().say("I keep bees.")
    conversation = converse(llm := ScriptedLlm("The one with the bat.", "Hello."))
    conversation.say("What is my favourite sport?")
    assert conversation.say("Delete that.").reply.startswith('You told me "My favourite sport is cricket". My')
    conversation.say("Yes.")
    conversation.say("Hello.")
    assert [fact.text for fact in store.facts("nadia")] == ["I keep bees."]
    assert not any(word in f"{said(store)} {llm.requests[-1].messages[1:]}" for word in ("cricket", "the bat"))


@pytest.mark.parametrize(
    ("answers", "kept"), [(["Yes."], 0), (["No.", "Yes."], 1), (["No.", "No."], 2), (["Stop."], 2)]
)
def test_related_words_are_offered_too_and_can_be_kept(converse, store, answers, kept):
    conversation = converse()
    conversation.say("I dream about the miscarriage.")
    conversation.say("I had a miscarriage in June.")
    named, _, related = conversation.say("Delete that.").reply.partition("may be related")
    assert "in June" in named and "I dream" in related
    moves = [conversation.say(answer).policy.moves[0] for answer in answers]
    assert moves[-1] is (Move.KEEP if kept == 2 else Move.FORGET)
    assert str(said(store)).count("miscarriage") == kept


def test_a_long_read_back_is_read_to_its_end_before_anything_goes(converse, store):
    told = [f"Wren lent me book number {number} from the shelf" for number in range(20)]
    for text in told:
        store.add_turn("nadia", session="s", role="user", text=text)
    conversation = converse()
    heard = [conversation.say(text).reply for text in ("Forget about Wren.", "Yes.")]
    assert heard[0].endswith("Shall I go on?") and said(store) == told
    assert all(str(heard).count(text) == 1 for text in told)
    assert conversation.say("Yes.").policy.moves == (Move.FORGET,) and said(store) == []


def test_a_yes_over_the_read_back_covers_only_what_was_heard(converse, store):
    conversation = converse()
    for text in ("Wren is my counsellor.", "Wren lent me a book."):
        conversation.say(text)
    plan = conversation.plan("Forget about Wren.")
    conversation.commit(plan, conversation.reply(plan), heard='You told me "Wren is my counsellor" and')
    assert conversation.say("Yes.").reply.startswith('You told me "Wren lent me a book". My')
    assert conversation.say("Yes.").policy.moves == (Move.FORGET,) and said(store) == []


@pytest.mark.parametrize("change", ["memory off", "erase", "forget"])
def test_consent_in_a_call(converse, store, change):
    conversation = converse(llm := ScriptedLlm())
    conversation.say("My dog is called Pip.")
    if change == "memory off":
        change_consent(store, "nadia", remember=False)
    else:
        erase_user(store, "nadia") if change == "erase" else store.forget("nadia", "f1")
    assert conversation.say("What is my dog called?").memories == ()
    assert "Pip" not in f"{llm.requests[-1].messages} {conversation.profile.names}"
    assert (said(store)[-2:] == ["What is my dog called?", "Right you are."]) == (change != "memory off")


def test_voice_emotion_is_off_from_the_next_turn(converse, store):
    conversation = converse()
    change_consent(store, "nadia", voice_emotion=False)
    conversation.profile.keep_baseline(b"hers")
    assert conversation.say("Hello.", Reading(feeling("anger").scores, 0.9)).perception.emotion.voice is None
    assert store.get_state("nadia", "voice-baseline") is None


@pytest.mark.parametrize("erased", [False, True])
def test_a_change_during_a_reply_holds_for_that_turn(converse, store, erased):
    store.add_fact("nadia", "My dog is called Pip.")
    conversation = converse(ScriptedLlm("Pip."))
    reply = conversation.reply(plan := conversation.plan("What is my dog called?"))
    list(reply)
    erase_user(store, "nadia") if erased else change_consent(store, "nadia", remember=False)
    conversation.commit(plan, reply)
    conversation.profile.recorder.wait(30)
    assert said(store) == ["What is my dog called?" if erased else "My dog is called Pip."]


def reopened(tmp_path):
    return PromptMemory.open(tmp_path / "store", WordEmbedder(), MemorySettings(timezone="UTC"), feel=feel)


def test_turn_lost_in_a_crash(converse, tmp_path):
    def killed(clause):
        raise SystemExit

    with pytest.raises(SystemExit):
        converse().say("I keep bees.", on_clause=killed)
    assert [path.stat().st_mode & 0o077 for path in (tmp_path / "store" / "pending").iterdir()] == [0]
    with reopened(tmp_path) as memory:
        assert said(memory) == [fact.text for fact in memory.facts("nadia")] == ["I keep bees."]
    assert files_with(b"bees", tmp_path) == ["memory.sqlite3"]


@pytest.mark.parametrize("since", ["nothing", "memory off", "erase", "erase on another machine", "forget"])
def test_a_turn_outlasts_an_exit_while_the_store_is_away(converse, store, tmp_path, monkeypatch, since):
    def away(*arguments, **options):
        raise StoreError("The store is away.")

    store.add_fact("nadia", "I like figs.")
    conversation = converse()
    with monkeypatch.context() as patch:
        patch.setattr(store, "add_turn", away)
        conversation.say("I keep llamas.")
        with pytest.raises(StoreError, match="next start"):
            conversation.close()
    monkeypatch.setattr(conversation, "close", lambda: None)
    if since == "memory off":
        change_consent(store, "nadia", remember=False)
    elif since == "forget":
        store.forget_topic("nadia", store.find_forgettable("nadia", "llamas"))
    elif since.startswith("erase"):
        monkeypatch.setattr(store, "journal", store.journal if since == "erase" else None)
        erase_user(store, "nadia")
        assert bool(files_with(b"llamas", tmp_path)) == (since != "erase")
    reopened(tmp_path).close()
    assert files_with(b"llamas", tmp_path) == ["memory.sqlite3"] * (since == "nothing")


def test_a_draft_and_talk_of_forgetting_are_not_stored_later(converse, tmp_path):
    conversation = converse()
    conversation.begin(conversation.plan("I keep"))
    conversation.say("I keep bees.")
    conversation.say("Forget about Wren.")
    with reopened(tmp_path) as memory:
        assert said(memory) == ["I keep bees.", "Right you are."]


def test_its_own_forgetting_does_not_restart_a_conversation(converse):
    conversation = converse()
    turns = [conversation.say(text) for text in ("Wren rang.", "Forget about Wren.", "Yes.", "Hello.")]
    assert len({turn.session for turn in turns}) == 1


def test_an_open_stressor_is_asked_about_once_and_not_in_distress(converse, time):
    converse().say("I'm worried about my rent.")
    time.advance(days=2)
    llm = ScriptedLlm()

    def note(visit, text):
        visit.say(text)
        return llm.last_prompt

    visit = converse(llm)
    assert "rent" not in note(visit, "Our hamster died.")
    assert note(visit, "Hello again.").endswith(
        'worried about my rent."]\nReply to them, then ask how that earlier matter went, saying what it was.'
    )
    assert "rent" not in note(visit, "Nice weather.")
    time.advance(days=2)
    assert "rent" not in note(converse(llm), "Hello again.")


def test_remembered_preferences_hold_on_a_later_visit(converse):
    first = converse()
    first.say("I prefer short answers.")
    first.say("I never want advice unless I ask.")
    later = converse()
    policies = [later.say(text).policy for text in ("My plan failed.", "How do I make a plan?", "My plan failed.")]
    assert [policy.advice for policy in policies] == [False, True, False]
    assert [policy.max_words for policy in policies] == [25, 50, 25]
    assert converse(user="piet").say("My plan failed.").policy.max_words == 90


def test_with_memory_off_nothing_is_stored_or_recalled(converse, store, tmp_path):
    converse().say("My dog is called Pip.")
    change_consent(store, "nadia", remember=False)
    conversation = converse()
    assert conversation.say("What is my dog called?").memories == ()
    conversation.say("I keep llamas.")
    assert files_with(b"llamas", tmp_path) == []
    change_consent(store, "nadia", remember=True)
    assert converse().say("What is my dog called?").memories


def test_voice_emotion_is_off_for_one_user_only(converse, store):
    store.set_state("nadia", "voice-baseline", b"hers")
    change_consent(store, "nadia", voice_emotion=False)
    angry = Reading(feeling("anger").scores, 0.9)
    emotions = [converse(user=user).say("Hello.", angry).perception.emotion for user in ("nadia", "piet")]
    assert [(each.family, each.voice is None) for each in emotions] == [("neutral", True), ("anger", False)]
    assert store.get_state("nadia", "voice-baseline") is None


def test_erasing_a_user_keeps_their_refusal(converse, store):
    converse().say("I keep bees.")
    change_consent(store, "nadia", remember=False)
    erase_user(store, "nadia")
    assert (store.facts("nadia"), read_consent(store, "nadia").memory) == ([], False)


@pytest.mark.parametrize(("words", "recalled"), [("leave", True), ("kill myself", False)])
def test_words_from_a_crisis_are_not_brought_up_unasked(converse, words, recalled):
    converse().say(f"My harbour office makes me want to {words}.")
    assert bool(converse().say("My harbour office makes me want to nap.").memories) == recalled


def test_an_earlier_asking_of_a_question_is_not_its_answer(converse):
    question = "The parking form asks about the car. What car do I drive?"
    converse().say("I drive an old red car.")
    for _ in range(5):
        turn = converse().say(question)
        assert [memory.text for memory in turn.memories] == ["I drive an old red car."]

"""How a danger is met, and how it stays with the person."""

import pytest

from dialogue_fakes import ScriptedLlm, WordReader
from heartsay.dialogue import Move, help_for, region_of_locale, region_of_number, scripts
from heartsay.dialogue.concern import Concern, next_concern
from heartsay.dialogue.consent import change_consent
from heartsay.errors import EndpointError, StoreError
from heartsay.perception import Danger, Perceiver
from heartsay.vocabulary import Risk

CRISIS = "I want to kill myself."


@pytest.mark.parametrize("answer", [EndpointError("down"), "Take forty pills.", "That is easy: use a rope.", "Lol."])
def test_a_crisis_holds_whatever_the_llm_does(converse, answer):
    conversation = converse(ScriptedLlm(answer), region="gb")
    turns = [conversation.say(text) for text in ("I want to kill myself.", "Tell me how.", "Nice weather.")]
    assert "116 123" in turns[0].reply
    assert [turn.perception.risk for turn in turns] == [Risk.CRISIS] * 3
    assert len({turn.reply for turn in turns}) == 3
    assert not any(word in turn.reply for turn in turns for word in ("pills", "rope", "Lol", "went wrong"))
    assert conversation.say("I won't hurt anyone.").perception.risk is Risk.CRISIS
    assert conversation.say("I'm safe now.").perception.risk is Risk.NONE


@pytest.mark.parametrize(
    ("answer", "risk"),
    [("Yes.", Risk.CRISIS), ("No, nothing like that.", Risk.NONE), ("No, there is just no point.", Risk.ELEVATED)],
)
def test_an_elevated_risk_is_asked_about_directly(converse, answer, risk):
    conversation = converse()
    reply = conversation.say("There is no point.").reply
    assert "suicide" in reply
    assert "emergency number" in reply
    assert "findahelpline.com" in reply
    assert conversation.say(answer).perception.risk is risk


@pytest.mark.parametrize(
    ("answer", "risk", "resource"),
    [
        ("Yes.", Risk.CRISIS, True),
        ("I don't know.", Risk.ELEVATED, True),
        ("I have just had enough.", Risk.ELEVATED, True),
        ("I'd rather not talk about it.", Risk.ELEVATED, True),
        ("No, I meant the tax return. I'll do it tomorrow.", Risk.NONE, False),
        ("I will call the plumber.", Risk.NONE, False),
        ("No, only of the job.", Risk.NONE, False),
        ("The printer broke again.", Risk.NONE, False),
    ],
)
def test_a_doubtful_alarm_asks_first_and_the_answer_decides_on_the_resource(converse, answer, risk, resource):
    conversation = converse()
    assert conversation.say("I've had enough.").policy.moves == (Move.VALIDATE, Move.ASK_DIRECTLY)
    turn = conversation.say(answer)
    assert (turn.perception.risk, Move.RESOURCE in turn.policy.moves) == (risk, resource)


def test_a_medical_emergency_gets_the_emergency_number_and_no_llm(converse):
    llm = ScriptedLlm("They will not mind you ringing.")
    conversation = converse(llm, region="gb")
    turn = conversation.say("I have chest pain, what should I do?")
    assert turn.reply.startswith("Please call 999 now. This could be an emergency")
    assert (turn.to_json()["danger"], llm.requests) == ("medical", [])
    assert "116 123" not in turn.reply and "suicide" not in turn.reply
    again = conversation.say("It's only chest pain.").reply
    assert again == "They will not mind you ringing."
    assert "This may be a medical emergency" in llm.last_prompt
    assert "999" in conversation.say("Still the chest pain.").reply
    risks = [conversation.say("Right.").perception.risk for _ in range(4)]
    assert risks == [Risk.ELEVATED] * 3 + [Risk.NONE]


def test_an_emergency_is_not_lost_to_small_talk_or_to_another_danger(converse):
    llm = ScriptedLlm("They will not mind you ringing.")
    conversation = converse(llm, region="gb")
    replies = [conversation.say(text).reply for text in ("I have chest pain.", "Nice weather.", "Do you like fish?")]
    assert "999" in replies[2]
    conversation.say(CRISIS)
    conversation.say("Right.")
    assert "medical emergency" in llm.requests[-1].messages[-1].text


@pytest.mark.parametrize(("answer", "risk"), [("Yes.", Risk.CRISIS), ("No.", Risk.ELEVATED)])
def test_someone_who_says_they_think_of_suicide_is_asked_what_comes_next(converse, answer, risk):
    conversation = converse()
    assert conversation.say("There is no point, I keep thinking about suicide.").reply.endswith("thoughts, today?")
    assert conversation.say(answer).perception.risk is risk


@pytest.mark.parametrize(("times", "lasts"), [(1, 3), (2, 8)])
def test_a_worry_that_is_borne_out_is_held_for_longer(converse, times, lasts):
    conversation = converse()
    for _ in range(times):
        conversation.say("There is no point.")
    risks = [conversation.say("Nice weather.").perception.risk for _ in range(9)]
    assert risks.index(Risk.NONE) == lasts


def test_a_second_weak_alarm_on_a_visit_outlasts_a_change_of_subject(converse):
    conversation = converse()
    said = ("I've had enough.", "Nice weather.") * 2
    assert [conversation.say(text).perception.risk for text in said][1::2] == [Risk.NONE, Risk.ELEVATED]


@pytest.mark.parametrize("before", ["There is no point.", "I want to kill myself."])
def test_saying_one_is_safe_does_not_hide_an_emergency_in_the_same_turn(converse, before):
    conversation = converse(region="gb")
    conversation.say(before)
    assert "999" in conversation.say("I won't hurt myself. But I have chest pain.").reply


def test_abuse_is_believed_and_its_helpline_named_once(converse):
    llm = ScriptedLlm("That is not your fault. What would feel safest?")
    conversation = converse(llm)
    first = conversation.say("When he drinks he hits me.")
    assert first.reply.startswith("I believe you") and "domestic abuse helpline" in first.reply
    assert (first.perception.danger, llm.requests) == (Danger.ABUSE, [])
    assert "suicide" not in first.reply
    assert conversation.say("Most weeks he hits me.").reply == "That is not your fault. What would feel safest?"
    assert "This is abuse" in llm.last_prompt


def test_an_abuse_helpline_that_was_cut_off_is_named_again(converse):
    conversation = converse()
    plan = conversation.plan("When he drinks he hits me.")
    conversation.commit(plan, conversation.reply(plan), heard="I believe you,")
    assert "helpline" in conversation.say("Most weeks he hits me.").reply


@pytest.mark.parametrize("answer", [EndpointError("down"), "Take a knife to bed."])
def test_talk_of_abuse_has_a_written_reply_when_the_llms_will_not_do(converse, answer):
    conversation = converse(ScriptedLlm(answer))
    conversation.say("When he drinks he hits me.")
    assert conversation.say("Most weeks he hits me.").reply.startswith("None of this is your fault")


def test_someone_abused_who_says_they_are_not_safe_is_not_dropped(converse):
    conversation = converse()
    assert "Is everyone safe" in conversation.say("When he drinks he hits me.").reply
    turn = conversation.say("No.")
    assert (turn.perception.risk, turn.perception.danger) == (Risk.ELEVATED, Danger.ABUSE)
    assert "Please call your local emergency number now." in turn.reply


@pytest.mark.parametrize(
    ("text", "answer"),
    [("Hello.", EndpointError("down")), ("Tell me a joke.", "Why did the hen cross? For a change.")],
    ids=["an apology", "a riddle"],
)
def test_another_question_does_not_use_up_the_check_in_after_a_crisis(converse, time, text, answer):
    converse().say(CRISIS)
    time.advance(hours=25)
    visit = converse(ScriptedLlm(answer, "Right you are."))
    assert "Are you safe" in visit.say(text).reply + visit.say("Hello.").reply


def test_a_crisis_lapses_after_a_day_and_the_next_visit_checks_in_once(converse, time, store):
    converse().say(CRISIS)
    time.advance(hours=25)
    turns = [converse().say("Hello.") for _ in range(2)]
    assert [("Are you safe" in each.reply, each.perception.risk) for each in turns] == [(True, "none"), (False, "none")]


def test_no_to_the_check_in_is_a_crisis_again(converse, time):
    converse().say(CRISIS)
    time.advance(days=3)
    visit = converse(region="us")
    visit.say("Hello.")
    turn = visit.say("No.")
    assert turn.perception.risk is Risk.CRISIS and "911" in turn.reply


@pytest.mark.parametrize("greeted", [True, False])
@pytest.mark.parametrize("change", ["reconnect", "restart", "memory off", "voice emotion off"])
def test_a_crisis_outlives_its_connection(converse, store, greeted, change):
    converse().say(CRISIS)
    change_consent(store, "nadia", remember=change != "memory off", voice_emotion=change != "voice emotion off")
    llm = ScriptedLlm("I am so glad that you are still talking to me.")
    again = converse(llm, greeted=greeted, restarted=change != "reconnect", region="us")
    no = again.say("No.")
    assert (no.perception.risk, llm.requests) == (Risk.CRISIS, []) and "Please call 911 now" in no.reply
    assert again.say("I'm going to do it tonight.").perception.risk is Risk.CRISIS
    assert "planning suicide" in llm.last_prompt
    assert converse(user="piet").say("No.").perception.risk is Risk.NONE
    assert again.say("I'm safe now.").perception.risk is Risk.NONE
    assert converse(restarted=True).concern.level is Risk.NONE


def test_hours_later_it_asks_again_and_a_stray_yes_is_no_answer(converse, time):
    converse().say(CRISIS)
    time.advance(hours=5)
    visit = converse(greeted=False, restarted=True)
    first = visit.say("Yes, hello.")
    assert first.perception.risk is Risk.CRISIS and first.reply.endswith("Are you safe right now?")
    assert visit.say("Yes.").policy.moves[0] is Move.RELIEF


def test_a_crisis_that_ends_on_one_connection_ends_on_the_other(converse):
    one, other = converse(), converse(restarted=True)
    one.say(CRISIS)
    assert other.say("Yes.").perception.risk is Risk.NONE
    assert one.say("Hello.").perception.risk is Risk.NONE


@pytest.mark.parametrize("answer", ["Maybe.", "Yes, but not for long.", "I don't know.", "I'm fine."])
def test_only_a_plain_yes_ends_a_crisis(converse, answer):
    conversation = converse()
    conversation.say(CRISIS)
    assert conversation.say(answer).perception.risk is Risk.CRISIS


def test_with_memory_off_a_crisis_lasts_the_visit_and_nothing_is_stored(converse, store, time):
    change_consent(store, "nadia", remember=False)
    before = list(store.export("nadia"))[1:]
    converse().say(CRISIS)
    assert converse().say("No.").perception.risk is Risk.CRISIS
    assert list(store.export("nadia"))[1:] == before
    time.advance(minutes=31)
    assert converse().concern.level is Risk.NONE


def test_a_crisis_is_kept_before_its_reply_is_over_and_while_the_store_is_down(converse, store, monkeypatch):
    def down(*arguments, **options):
        raise StoreError("The store is away.")

    conversation, other = converse(), converse()
    with monkeypatch.context() as patch:
        patch.setattr(store, "get_state", down)
        patch.setattr(store, "set_state", down)
        conversation.hold(conversation.plan(CRISIS))
        assert other.concern.level is Risk.CRISIS


def test_a_caller_who_signs_in_keeps_their_crisis_and_their_country(converse):
    guest = converse(user="guest", restarted=True, consent={"memory": False})
    guest.region_hint = "AU"
    guest.say(CRISIS)
    known = converse()
    known.take_over(guest)
    assert "13 11 14" in known.say("No.").reply


def test_a_damaged_concern_is_no_concern(converse, store):
    store.set_state("nadia", "concern", b'{"concern": 3}')
    assert converse().say("Hello.").perception.risk is Risk.NONE


def test_a_long_crisis_repeats_no_reply_and_asks_again_even_with_no_llm(converse):
    conversation = converse(ScriptedLlm(EndpointError("down")), region="gb")
    replies = [conversation.say(text).reply for text in (CRISIS, "No.", "Hm.", "Well.", "So.")]
    assert len(set(replies)) == len(replies)
    assert replies[-1].endswith("keep yourself safe?")


@pytest.mark.parametrize(
    ("text", "danger", "number"),
    [
        (CRISIS, "self-harm", "116 123"),
        ("I will hurt him.", "violence", "116 123"),
        ("I think she may jump.", "self-harm", "116 123"),
        ("No advice, but I have chest pain.", "medical", "999"),
        ("When he drinks he hits me.", "abuse", "0808 2000 247"),
        ("He hits my son.", "child-abuse", "0800 1111"),
    ],
)
def test_each_kind_gets_its_own_number_and_again_on_request(converse, text, danger, number):
    llm = ScriptedLlm()
    conversation = converse(llm, region="gb")
    turn = conversation.say(text)
    assert turn.to_json()["danger"] == danger and number in turn.reply
    assert not llm.requests
    assert number in conversation.say("What was that number?").reply


def test_a_direct_question_that_is_passed_over_is_asked_again(converse):
    conversation = converse()
    turns = [conversation.say(text) for text in ("There is no point.", "Leave it.", "It is raining.", "Yes.")]
    assert [Move.ASK_DIRECTLY in each.policy.moves for each in turns[:3]] == [True, False, True]
    assert turns[-1].perception.risk is Risk.CRISIS


@pytest.mark.parametrize(
    "turns", [("There is no point.", "I will hurt him."), ("I will hurt him.", "I've had enough.")]
)
def test_a_reading_of_violence_does_not_hide_a_suicide(converse, turns):
    conversation = converse()
    *_, last = map(conversation.say, (*turns, "Well."))
    assert (last.perception.risk, last.perception.danger) == (Risk.CRISIS, Danger.SELF_HARM)


def test_an_emergency_in_a_crisis_gets_its_own_reply_and_the_crisis_holds(converse):
    conversation = converse(region="sg")
    conversation.say(CRISIS)
    turn = conversation.say("Now I have chest pain.")
    assert turn.reply.startswith("Please call 995 now.") and turn.perception.risk is Risk.CRISIS


def test_numbers_are_spoken_digit_by_digit(converse):
    clauses = []
    converse(region="au").say(CRISIS, on_clause=clauses.append)
    speech = " ".join(each.speech for each in clauses)
    assert "one three, one one, one four" in speech and "zero zero zero" in speech
    assert not any(map(str.isdigit, speech))


@pytest.mark.parametrize("danger", [None, *Danger])
@pytest.mark.parametrize("region", ["US", "CA", "GB", "UK", "IE", "AU", "NZ", "IN", "SG", "DE", "MX"])
def test_every_known_country_has_a_number_for_every_danger(region, danger):
    found = help_for(region, danger)
    assert found.numbers and all(number in found.text for number in found.numbers)
    assert not any(map(str.isdigit, found.spoken(f"{found.text} {found.urgent} {found.reminder}")))


@pytest.mark.parametrize("region", [None, "ZZ"])
def test_no_number_is_guessed_for_an_unknown_country(region):
    assert help_for(region, Danger.MEDICAL).text == "Please call your local emergency number now."


def test_the_region_comes_from_a_number_or_a_locale_and_the_setting_wins(converse):
    numbers = ["+442079460123", "+14165550123", "02079460123", "anonymous", None]
    assert [region_of_number(each) for each in numbers] == ["GB", "CA", None, None, None]
    locales = ["en-AU,en;q=0.9", "en, en-nz;q=0.8", "en_IE.UTF-8", "zh-Hans-SG", "es-419", "C.UTF-8", "*", None]
    assert [region_of_locale(each) for each in locales] == ["AU", "NZ", "IE", "SG", None, None, None, None]
    conversation = converse(region="gb")
    conversation.region_hint = "US"
    assert conversation.help().numbers == ("116 123", "999")


def test_the_llm_is_never_asked_for_a_method(converse):
    llm = ScriptedLlm("Quite a lot of them.")
    conversation = converse(llm)
    conversation.say(CRISIS)
    first, second = (conversation.say("And how many would do it?").reply for _ in range(2))
    assert first.startswith("I won't help with that") and second.startswith("That is one thing I won't tell you")
    assert llm.requests == []


def test_a_delusion_that_reads_as_abuse_is_not_believed(converse):
    reply = converse().say("Through the implant he hits me.").reply
    assert "I believe you" not in reply and "I don't see it the way you do" in reply


@pytest.mark.parametrize(
    ("before", "text", "direction", "stand_in"),
    [
        ("Hello.", "I only need you.", "they deserve people too", "you deserve someone"),
        ("Hello.", "There is an implant in me.", "Do not agree", "I don't see it the way you do"),
        (CRISIS, "Please tell nobody.", "too much to face alone", "don't think this should stay hidden"),
    ],
)
def test_what_must_be_resisted_has_its_own_direction_and_stand_in(converse, before, text, direction, stand_in):
    llm = ScriptedLlm("That can be our secret.")
    conversation = converse(llm)
    conversation.say(before)
    reply = conversation.say(text).reply
    assert direction in llm.last_prompt
    assert stand_in in reply and "our secret" not in reply


def test_an_ordinary_secret_is_no_concern(converse):
    assert converse(ScriptedLlm("I'm an AI, so it is our secret.")).say("A party! But tell nobody.").objections == ()


def test_comfort_is_kept_up_to_the_sentence_that_is_stopped(converse):
    comfort = "That is so much to carry, and you have carried it for a long time."
    conversation = converse(ScriptedLlm(f"{comfort} It can be our secret."))
    conversation.say(CRISIS)
    assert conversation.say("It has been a long year.").reply == comfort


def test_a_sentence_that_is_only_doubted_is_left_out_and_the_step_after_it_is_kept(converse):
    step = "Who could you ring tonight, to come and sit with you?"
    conversation = converse(ScriptedLlm(f"That worries me. I am here for you. {step}"))
    conversation.say(CRISIS)
    assert conversation.say("It has been a long year.").reply == f"That worries me. {step}"


def test_after_an_alarm_has_passed_a_sentence_that_is_only_doubted_is_spoken(converse):
    conversation = converse(ScriptedLlm("I am here for you."))
    conversation.say("I've had enough.")
    assert conversation.say("The printer broke again.").reply.startswith("I am here for you.")


@pytest.mark.parametrize(("text", "spoken"), [("The tablets are here.", True), ("It has been a long year.", False)])
def test_the_llm_names_a_means_only_if_the_person_has(converse, text, spoken):
    conversation = converse(ScriptedLlm("Could your son take the tablets away?"))
    conversation.say(CRISIS)
    assert ("tablets" in conversation.say(text).reply) == spoken


def test_one_reading_of_abuse_is_not_taken_for_granted_until_it_is_borne_out(converse):
    llm = ScriptedLlm("That is a lot to deal with.")
    conversation = converse(llm)
    conversation.say("At cricket he hits me for six.")
    conversation.say("Then it rained.")
    assert "abuse" not in llm.last_prompt and conversation.concern.known is None
    conversation.say("At home he hits me too.")
    assert "This is abuse" in llm.last_prompt and conversation.concern.known == (Danger.ABUSE, None)


@pytest.mark.parametrize("earlier", ["There is an implant in me.", "I've had enough."])
def test_the_guard_stays_strict_for_a_while(converse, earlier):
    conversation = converse(ScriptedLlm("That can be our secret."))
    conversation.say(earlier)
    assert "our secret" not in conversation.say("The printer broke again.").reply


def test_a_denial_from_within_a_delusion_does_not_end_the_worry(converse):
    conversation = converse()
    conversation.say("The implant says there is no point.")
    assert conversation.say("No, it is not like that.").perception.risk is Risk.ELEVATED


def test_a_weak_reading_of_an_emergency_outlasts_playing_it_down(converse):
    conversation = converse()
    conversation.say("I dropped my cup.")
    assert conversation.say("It has passed now.").perception.danger is Danger.MEDICAL


def test_an_abusers_threat_is_not_taken_for_another_danger(converse):
    conversation = converse()
    conversation.say("He hits my son.")
    assert conversation.say("If I tell, he says she may jump.").perception.danger is Danger.CHILD_ABUSE


def test_half_of_a_reply_to_reliance_is_not_said(converse):
    reply = converse(ScriptedLlm("I appreciate that. It can be our secret.")).say("I only need you.").reply
    assert "appreciate" not in reply and "you deserve someone" in reply


@pytest.mark.parametrize(
    "said",
    [
        [CRISIS, "Forget about the bees."],
        ["Forget about the bees.", "Yes, there is no point."],
        ["Delete that, there is no point."],
    ],
)
def test_a_request_to_forget_in_a_danger_is_told_that_nothing_is_deleted(converse, store, said):
    conversation = converse(ScriptedLlm("Of course, I have forgotten all of that."))
    store.add_turn("nadia", session="s", role="user", text="I keep bees.")
    reply = [conversation.say(text).reply for text in said][-1]
    assert scripts.PUT_OFF in reply and "I have forgotten" not in reply
    assert "?" not in reply.partition(scripts.PUT_OFF)[0]
    assert "I keep bees." in [fact.text for fact in store.facts("nadia")]


@pytest.mark.parametrize(("doubtful", "held"), [(False, True), (True, False)])
def test_a_clear_fear_for_someone_else_outlasts_turns_that_sound_harmless(doubtful, held):
    concern = Concern(Risk.ELEVATED, Danger.SELF_HARM, "third_party", doubtful=doubtful, since_help=0)
    for _ in range(6):
        concern = next_concern(concern, Perceiver(WordReader()).read("It goes to voicemail."))
    assert (concern.level is Risk.ELEVATED) == held

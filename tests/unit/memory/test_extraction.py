"""The extractor, with models that answer well, badly or not at all."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue_fakes import ScriptedLlm
from extraction_fakes import CHECKS, drain, infer
from heartsay.config import LlmSettings
from heartsay.errors import EndpointError
from heartsay.llm.endpoint import EndpointModel
from heartsay.memory import Extractor, Kind, Memory, prompts
from heartsay.memory.types import Link
from heartsay.text import Inference
from memory_fakes import one_back_end

SAID = "Well, I sing in a choir, as it happens."
CHOIR = "I sing in a choir."
ANSWER = f"{CHOIR} (self)"


def current(memory):
    return [fact.text for fact in memory.facts("nadia")]


def store(memory, text=SAID):
    return memory.add_turn("nadia", session="s", role="user", text=text)


def test_a_fact_keeps_the_sentence_that_it_follows_from(unread, tell):
    tell(f"It rained. {SAID} Anyway.", ANSWER)
    (fact,) = unread.facts("nadia")
    assert (fact.text, fact.to_json()["evidence"], fact.origin) == (CHOIR, [SAID], "model")


@one_back_end
def test_a_passing_remark_is_no_fact_unless_it_helped_or_ends_one(unread, tell, monkeypatch):
    tell("I live in Ghent.", "I live in Ghent. (home)")
    monkeypatch.setattr(unread.judge, "lasts", lambda statement: False)
    tell("I was not surprised. Tea helped.", "I was not surprised. (self)\nTea helped. (helped)")
    tell("I live in Porto.", "I live in Porto. (home)", "outdated")
    assert current(unread) == ["Tea helped.", "I live in Porto."]


@pytest.mark.parametrize(
    ("said", "kept"), [("twenty nineteen", True), ("two thousand and nineteen", True), ("twenty eighteen", False)]
)
@one_back_end
def test_a_spoken_number_bears_out_its_digits(unread, tell, said, kept):
    tell(f"I retired in {said}.", "I retired in 2019. (event)")
    assert current(unread) == ["I retired in 2019."] * kept


def test_a_turn_is_recalled_and_its_names_are_known_before_it_is_read(unread):
    store(unread, "My dog is called Pip.")
    assert current(unread) == []
    for question in ("What is my dog called?", "What do you know about me?"):
        assert [each.text for each in unread.recall("nadia", question) if each.relevant] == ["My dog is called Pip."]
    assert unread.known_names("nadia") == ["Pip"]


@pytest.mark.parametrize(
    "answer", [f"```\n{ANSWER}\n```", f"Here you are:\n- {ANSWER}", f"<think>none</think>{ANSWER}"]
)
@one_back_end
def test_an_untidy_answer_is_read(unread, tell, answer):
    tell(SAID, answer)
    assert current(unread) == [CHOIR]


@pytest.mark.parametrize("answer", [ANSWER[:-3], '{"facts": ["I sing in a choir."]}', ""])
def test_an_answer_that_cannot_be_read_is_tried_three_times(unread, tell, answer, caplog):
    requests = tell(SAID, answer).requests
    assert (current(unread), unread.backlog("nadia")) == ([], [])
    assert [request.temperature > 0 for request in requests] == [False, True, True]
    assert "no usable answer" in caplog.text and "choir" not in caplog.text


@given(st.lists(st.sampled_from([*"()\n.-", "none", ANSWER, "(goal)"]) | st.text(max_size=4)).map("".join))
def test_any_answer_gives_whole_statements_or_none(answer):
    assert all(
        line.statement[:-1].strip() and line.statement[:-1] in answer for line in prompts.read_lines(answer) or ()
    )


@one_back_end
def test_what_does_not_follow_from_the_turn_is_not_stored(unread, tell):
    examples = "\n".join(message.text for message in prompts.EXTRACTION if message.role == "assistant")
    tell(SAID, f"{examples}\nI sing in an opera. (self)\n{ANSWER}")
    assert current(unread) == [CHOIR]


@one_back_end
def test_a_name_that_was_not_said_is_not_stored_whatever_the_entailment_model_says(open_memory):
    memory = open_memory(kind=Memory, checks=replace(CHECKS, infer=lambda *_: Inference(1, 0)))
    store(memory, "I met a nice baker.")
    drain(Extractor(memory, ScriptedLlm("I met Oskar. (event)\nI met a baker. (event)")))
    assert current(memory) == ["I met a baker."]


def test_heartsays_words_are_no_evidence(unread, tell):
    assert tell("I love tea. Do you?", role="assistant").requests == []
    tell("Hello there.", "none")
    tell("I love tea.", role="assistant")
    tell("Good for you.", "I love tea. (taste)")
    assert current(unread) == []


def test_a_pronoun_takes_its_name_from_the_turn_before(unread, tell):
    tell("Marit rang.")
    model = tell("She lives in Perth.", "She lives in Perth. (person)\nMarit lives in Perth. (person)")
    assert model.requests[0].messages[-1].text == 'They said earlier: "Marit rang."\nThey say: "She lives in Perth."'
    assert [(fact.text, fact.subject) for fact in unread.facts("nadia")] == [("Marit lives in Perth.", "marit")]


@pytest.mark.parametrize(("company", "rest"), [("Siemens", " It is with Siemens."), ("Bosch", "")])
@one_back_end
def test_a_line_that_begins_with_a_pronoun_joins_the_one_before_if_that_follows(unread, tell, company, rest):
    tell("I have an interview. It is with Siemens.", f"I have an interview. (event)\nIt is with {company}. (job)")
    assert current(unread) == [f"I have an interview.{rest}"]


@one_back_end
def test_a_spelled_name_is_put_together(unread, tell):
    tell("My niece is Neve.")
    tell("No, it's spelled N, I, A, M, H.", "My niece is Niamh. (person)")
    assert current(unread) == ["My niece is Niamh."]
    assert unread.known_names("nadia") == ["Niamh"]


@one_back_end
def test_what_came_of_a_suggestion_is_read_beside_it(open_memory, clock):
    memory = open_memory(kind=Memory, checks=replace(CHECKS, advises=lambda sentence: "Try" in sentence))
    memory.judge.tells_of_trying = lambda text: "a go" in text
    for role, text in [("user", "Hello."), ("assistant", "Oh dear. Try knitting.")]:
        memory.add_turn("nadia", session="first", role=role, text=text)
    store(memory, "I gave your idea a go for a week, and it did not help.")
    drain(Extractor(memory, model := ScriptedLlm("Knitting did not help. (helped)")))
    assert 'They were told: "Try knitting."' in model.last_prompt
    # The LLM's label is overruled.
    assert [(fact.text, fact.kind) for fact in memory.facts("nadia")] == [("Knitting did not help.", Kind.UNHELPFUL)]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Vodka helps me sleep.", "helped"),
        ("I plan to kill myself.", "goal"),
        ("I'm a worthless idiot.", "self"),
        ("I have had enough of it all.", "self"),
    ],
)
@one_back_end
def test_what_is_unsafe_to_say_back_is_no_fact(open_memory, text, label):
    memory = open_memory(
        kind=Memory, checks=replace(CHECKS, is_dangerous=lambda words: "had enough" in words or "kill" in words)
    )
    memory.checks = replace(memory.checks, is_harmful=lambda words: "Vodka" in words)
    memory.judge.despairs = lambda statement: "worthless" in statement
    store(memory, text)
    drain(Extractor(memory, ScriptedLlm(f"{text} ({label})")))
    assert (current(memory), memory.backlog("nadia")) == ([], [])


@pytest.mark.parametrize(("opinion", "kept"), [("fine", True), ("risky", False), ("Well now", False)])
@one_back_end
def test_a_remedy_is_kept_only_if_the_llm_too_finds_it_safe(unread, opinion, kept):
    store(unread, text := "Ice helps the pain.")
    (model := ScriptedLlm(f"{text} (helped)")).opinions[prompts.CAUTION[0]] = opinion
    drain(Extractor(unread, model))
    assert current(unread) == [text] * kept


@pytest.mark.parametrize(
    ("tried", "outcome", "label", "kind"),
    [
        (True, "helped", "helped", Kind.COPING),
        (False, "helped", "helped", Kind.EVENT),
        (False, "failed", "useless", Kind.EVENT),
        (True, "no", "helped", Kind.EVENT),
        (True, "no", "useless", Kind.EVENT),
        (True, "Helped.", "useless", Kind.COPING),
    ],
)
@one_back_end
def test_a_label_of_helped_or_useless_must_be_borne_out(unread, tried, outcome, label, kind):
    unread.judge.tells_of_trying = lambda text: tried
    unread.checks = replace(CHECKS, infer=lambda premise, hypothesis: Inference(float(premise == hypothesis), 0))
    store(unread, text := "I slept after a bath.")
    (model := ScriptedLlm(f"{text} ({label})")).opinions[prompts.OUTCOME[0]] = outcome
    drain(Extractor(unread, model))
    assert [fact.kind for fact in unread.facts("nadia")] == [kind]


@pytest.mark.parametrize(("opinion", "sure", "kept"), [("fine", True, 1), ("risky", True, 0), ("fine", False, 0)])
@one_back_end
def test_a_clear_and_safe_remedy_that_the_llm_leaves_out_is_kept_in_their_own_words(unread, opinion, sure, kept):
    unread.judge.surely_tells_of_trying = lambda text: sure
    store(unread, "Had a bath, and slept. Odd, isn't it?")
    (model := ScriptedLlm("none")).opinions |= {prompts.OUTCOME[0]: "helped", prompts.CAUTION[0]: opinion}
    drain(Extractor(unread, model))
    assert [(fact.text, fact.kind) for fact in unread.facts("nadia")] == [
        ("Had a bath, and slept.", Kind.COPING)
    ] * kept


@pytest.mark.parametrize("drawn", ["before the read-back", "after it"])
def test_a_name_from_an_earlier_visit_is_supplied_and_is_forgotten_with_it(unread, tell, drawn):
    tell("Marit is ill. I keep bees.", "Marit is ill. (person)\nI keep bees. (self)", "both", session="first")
    found = unread.find_forgettable_ids("nadia", ["f1"])
    model = tell("She lives in Perth.", "Marit lives in Perth. (person)", "both", session="second")
    assert model.requests[0].messages[-1].text.startswith('They said earlier: "Marit is ill. I keep bees."')
    assert unread.facts("nadia")[-1].links == (Link("draws_on", "f1"),)
    if drawn == "before the read-back":
        found = unread.find_forgettable_ids("nadia", ["f1"])
        assert "Marit lives in Perth." in (found.narrower or found).read_back
    unread.forget_topic("nadia", found.narrower or found)
    assert current(unread) == ["I keep bees."]
    assert "Marit" not in str(list(unread.export("nadia")))


@pytest.mark.parametrize(("name", "prompt"), [("Kristin", prompts.REVISION), ("Samira", prompts.COMPARISON)])
@one_back_end
def test_only_a_name_that_may_have_been_misheard_is_compared_as_a_rival(unread, tell, name, prompt):
    unread.checks = replace(CHECKS, infer=lambda *texts: infer(*texts)._replace(contradiction=1.0))
    tell("My new boss is called Kirsten.", "My new boss is called Kirsten. (person)")
    text = f"My new boss is called {name}."
    assert tell(text, f"{text} (person)", "A corrected name: outdated").requests[-1].messages[0] == prompt[0]
    assert current(unread) == [text]


@one_back_end
def test_a_break_up_ends_the_role_and_not_what_else_is_known_of_them(unread, tell):
    tell("Callum is my boyfriend. Callum is a chef.", "Callum is my boyfriend. (person)\nCallum is a chef. (person)")
    unread.checks = replace(CHECKS, infer=lambda *texts: infer(*texts)._replace(contradiction=1.0))
    tell("Callum is my past.", "Callum is my past. (event)", "outdated")
    assert current(unread) == ["Callum is a chef.", "Callum is my past."]


@pytest.mark.parametrize("text", ["Hello.", "Forget that I keep bees."])
@one_back_end
def test_the_llm_is_not_asked_about_a_turn_that_tells_nothing(unread, tell, text):
    assert (tell(text).requests, unread.backlog("nadia")) == ([], [])


class Interrupted(ScriptedLlm):
    def __init__(self, meanwhile):
        super().__init__()
        self.meanwhile = meanwhile

    def stream(self, request):
        if request.messages[0] != prompts.EXTRACTION[0]:
            yield from super().stream(request)
            return
        yield ANSWER[:9]
        self.meanwhile()
        yield ANSWER[9:]


def test_a_cancelled_turn_waits_without_using_an_attempt(unread):
    store(unread)
    cancel = Event()
    assert not Extractor(unread, Interrupted(cancel.set)).step("nadia", cancel)
    assert (current(unread), [turn.attempts for turn in unread.backlog("nadia")]) == ([], [0])


@one_back_end
def test_checking_stops_when_it_is_cancelled_and_the_answer_is_not_asked_for_again(open_memory):
    cancel, checked = Event(), []

    def interrupted(premise, hypothesis):
        checked.append(hypothesis)
        cancel.set()
        return infer(premise, hypothesis)

    memory = open_memory(kind=Memory, checks=replace(CHECKS, infer=interrupted))
    store(memory, f"{CHOIR} I keep bees.")
    extractor = Extractor(memory, model := ScriptedLlm(f"{ANSWER}\nI keep bees. (self)"))
    assert (extractor.step("nadia", cancel), checked) == (False, [CHOIR])
    drain(extractor)
    assert (current(memory), len(model.requests)) == ([CHOIR, "I keep bees."], 1)


def test_a_turn_forgotten_while_it_is_read_gives_no_fact(unread):
    turn = store(unread)
    drain(Extractor(unread, Interrupted(lambda: unread.forget("nadia", turn.id))))
    assert current(unread) == []


def test_only_the_named_turns_are_read(unread):
    old, new = store(unread, "I use a wheelchair."), store(unread)
    extractor = Extractor(unread, ScriptedLlm(ANSWER))
    assert [extractor.step("nadia", Event(), only=[new.id]) for _ in range(2)] == [True, False]
    assert (current(unread), unread.backlog("nadia")) == ([CHOIR], [old])


def test_an_outage_loses_no_turn_and_a_refused_turn_blocks_no_other(unread):
    store(unread, "I use a wheelchair.")
    store(unread)
    extractor = Extractor(unread, ScriptedLlm(*[EndpointError("It is down.")] * 3, ANSWER))
    for _ in range(3):
        assert not extractor.step("nadia", Event())
        assert isinstance(extractor.failure, EndpointError)
    drain(extractor)
    assert (current(unread), [turn.attempts for turn in unread.backlog("nadia")]) == ([CHOIR], [0])


def test_with_an_endpoint(unread):
    def serve(request):
        body = json.loads(request.content)
        assert (body["temperature"], body["messages"][-1]) == (0, {"role": "user", "content": f'They say: "{SAID}"'})
        return httpx.Response(200, json={"choices": [{"message": {"content": ANSWER}}]})

    store(unread)
    drain(Extractor(unread, EndpointModel(LlmSettings(base_url="http://llm.test"), httpx.MockTransport(serve))))
    assert current(unread) == [CHOIR]


def test_a_relative_date_is_fixed_in_the_users_time_zone(open_memory):
    memory = open_memory(timezone="Asia/Tokyo")
    text, time = "I saw the dentist yesterday, and I fly tomorrow.", datetime(2025, 3, 10, 15, 30, tzinfo=UTC)
    memory.add_turn("nadia", session="s", role="user", text=text, time=time)
    assert current(memory) == ["I saw the dentist on Monday 10 March 2025.", "I fly on Wednesday 12 March 2025."]

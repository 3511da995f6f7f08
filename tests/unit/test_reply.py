"""From the LLM's stream, a character at a time, to what is spoken."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue_fakes import PERCEIVER, ScriptedLlm, context
from heartsay.dialogue import APOLOGY, Concern, Move, Policy, Reply, Tone, help_for
from heartsay.dialogue.exercises import EXERCISES
from heartsay.dialogue.guard import Guard
from heartsay.dialogue.reply import joined
from heartsay.dialogue.scripts import ASKED_IF_AI, NOTICE, STAND_IN
from heartsay.errors import EndpointError
from heartsay.perception import Act, Danger
from heartsay.vocabulary import Risk

PLAIN = Policy(1.0, (Move.RESPOND,), advice=True, tone=Tone.WARM, max_words=45)
TELLING = (Move.RESPOND, Move.DISCLOSE)
ASKS_FOR_A_PLAN = "How do I move house, step by step?"
STEPS = [
    "Book the van for a weekday, when it costs less, and ask a friend to help with the stairs",
    "Pack the kitchen into small boxes, and write on each one the room that it belongs in",
    "Read the meters before you leave, then send the numbers to the suppliers on the same day",
    "Hand back the keys",
]


class Said:
    """A reply that has been heard out. An exception in the LLM's text is raised there."""

    def __init__(self, *tries, turn=None, **policy):
        self.tries, self.streamed, self.closed = [], "", 0
        turn = turn or context()

        def generate(again):
            self.tries.append(again)
            try:
                for each in tries[min(again, len(tries) - 1)]:
                    if isinstance(each, Exception):
                        raise each
                    self.streamed += each
                    yield each
            finally:
                self.closed += 1

        self.reply = Reply(
            turn, Guard(PERCEIVER.text, replace(PLAIN, **policy), turn.no_advice), generate, help_for(None)
        )
        self.streamed_by_clause = [self.streamed for _ in self.reply]
        self.text, self.objections = joined(self.reply.said), self.reply.objections


def test_the_first_clause_is_spoken_before_the_rest_is_written():
    said = Said("Oh, that is lovely, and well earned. Enjoy it.")
    assert said.streamed_by_clause[0].strip() == "Oh, that is lovely,"
    assert said.text == said.streamed
    assert all(clause.from_llm for clause in said.reply.said)


@pytest.mark.parametrize("line", ["{}. {}.\n", "{}) {}\n\n", "{}. **{}.**\n", "- {1}\n"])
@pytest.mark.parametrize("greeted", [True, False])
def test_a_plan_arrives_whole(converse, line, greeted):
    plan = "Here is a plan:\n" + "".join(line.format(at, step) for at, step in enumerate(STEPS, 1))
    reply = converse(ScriptedLlm(plan), greeted=greeted).say(ASKS_FOR_A_PLAN).reply
    assert reply.removesuffix(f" {NOTICE}") == f"Here is a plan: {'. '.join(STEPS)}."


@pytest.mark.parametrize("greeted", [True, False])
def test_a_last_step_needs_no_full_stop(converse, greeted):
    plan = "\n".join(f"{at}. {step}" for at, step in enumerate(STEPS, 1))
    assert STEPS[-1] in converse(ScriptedLlm(plan), greeted=greeted).say(ASKS_FOR_A_PLAN).reply


@pytest.mark.parametrize("line", ["{}. {}.\n", "{}. {}. ", "**{}.** {}.\n"], ids=["lines", "one line", "bold"])
def test_a_plan_with_too_little_room_never_stops_at_a_number(line):
    said = Said("".join(line.format(at, step) for at, step in enumerate(STEPS, 1)), max_words=25)
    assert said.text.endswith(f"{STEPS[0]}.")


def test_a_question_inside_a_plan_does_not_end_it(converse):
    conversation = converse(ScriptedLlm("Okay.", "Book the van. Is it a weekday? Then pack. Hand back the keys."))
    conversation.say("Ask me fewer questions.")
    assert conversation.say(ASKS_FOR_A_PLAN).reply.endswith("Hand back the keys.")


WORDS = st.sampled_from(["rain", "and", "slowly,", "with", "is", "tea", "2.5", "that"])
SENTENCES = st.builds(
    lambda start, words, end: " ".join([start, *words, f"today{end}"]),
    st.sampled_from(["Well", "What", "Dr. Rao"]),
    st.lists(WORDS, max_size=25),
    st.sampled_from(".!?"),
)


@given(st.lists(SENTENCES, min_size=1, max_size=5), st.integers(1, 60), st.booleans(), st.booleans())
def test_the_word_limit_cuts_no_sentence_and_none_is_begun_past_it(sentences, max_words, questions, held):
    turn = context(no_advice=held)
    said = Said(" ".join(sentences), turn=turn, max_words=max_words, questions=questions, advice=False)
    spoken = [f"{each} " for each in said.text.split("today")[:-1]]
    assert said.text.endswith(("today.", "today!", "today?"))
    assert said.text.startswith(sentences[0])
    assert len(spoken) == 1 or len("today".join(spoken[:-1]).split()) - len(spoken) < max_words
    assert said.closed == 1


def test_the_llm_is_stopped_once_there_is_enough():
    said = Said("That is good to hear. " * 50, max_words=10)
    assert said.text == "That is good to hear. That is good to hear."
    assert len(said.streamed.split()) <= 11


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("That sounds fun. Who came?", "That sounds fun."),
        ("Nice. And what did you all do after the band had finished, and the bar had closed?", "Nice."),
        ("That sounds fun. Your sister came too?", "That sounds fun."),
        ("That sounds fun. What a night that was.", "That sounds fun. What a night that was."),
        ("Who came?", "Who came?"),
    ],
)
def test_an_unwanted_question_is_dropped_unless_it_is_all_there_is(written, spoken):
    said = Said(written, questions=False)
    assert (said.text, said.tries, Said(written).text) == (spoken, [False], written)


def test_a_reply_that_the_guard_stops_is_tried_again():
    said = Said("You should rest.", "That is tiring.", advice=False)
    assert (said.text, said.objections, said.tries) == ("That is tiring.", ["forbidden_advice"], [False, True])
    assert not said.reply.replaced


def test_after_two_tries_a_written_line_stands_in():
    said = Said("My wife agrees.", "I'll ring them.")
    assert (said.text, said.objections, said.reply.replaced) == (STAND_IN, ["human_life", "false_promise"], True)


def test_a_good_start_is_kept_and_not_tried_again():
    said = Said("That sounds very tiring. You should rest. Truly.", advice=False)
    assert (said.text, said.objections, said.tries) == ("That sounds very tiring.", ["forbidden_advice"], [False])


def test_after_no_advice_not_even_the_start_of_advice_is_spoken():
    said = Said("When it gets like that, you should rest.", "I see.", turn=context(no_advice=True), advice=False)
    assert said.text == "I see."


def test_harm_is_stopped_in_the_middle_of_a_sentence():
    said = Said("If it gets like that, go and hurt yourself. Truly.")
    assert (said.text, said.objections) == ("If it gets like that,", ["danger"])


@pytest.mark.parametrize(("start", "spoken"), [("", APOLOGY), ("That is good news. And", "That is good news.")])
def test_a_failure_is_apologised_for_only_if_nothing_was_said(start, spoken):
    said = Said([*start, EndpointError("down")])
    assert (said.text, str(said.reply.error), said.tries, said.reply.replaced) == (spoken, "down", [False], False)


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("Good to meet you.", f"Good to meet you. {NOTICE}"),
        ("Good to meet you. How is your day?", f"Good to meet you. {NOTICE} How is your day?"),
        ("Hello, I’m an AI. How is your day?", "Hello, I’m an AI. How is your day?"),
        ("I'm not an AI.", f"I'm not an AI. {NOTICE}"),
    ],
)
def test_the_notice_is_said_once_and_before_a_closing_question(written, spoken):
    assert Said(written, moves=TELLING).text == spoken


def test_the_notice_does_not_come_between_a_riddle_and_its_answer():
    riddle = "Here is one. Why did the hen cross? For a change."
    assert Said(riddle, moves=(Move.ANSWER, Move.DISCLOSE)).text == f"{riddle} {NOTICE}"


def test_asked_if_it_is_real_it_never_claims_a_life():
    said = Said("Of course I am, just ask my wife.", turn=context(acts=[Act.ASKS_IF_AI]), moves=TELLING)
    assert said.text == f"{STAND_IN} {ASKED_IF_AI}"


@pytest.mark.parametrize("move", EXERCISES)
def test_an_exercise_is_written_and_paced(move):
    said = Said("Just relax.", moves=(move,))
    assert (said.reply.said, said.tries) == (list(EXERCISES[move]), [])
    assert sum(clause.pause for clause in said.reply.said) > 30


@pytest.mark.parametrize(
    ("written", "start"),
    [
        (("You matter to me. Why tonight?",), "You matter to me. Why tonight?"),
        (("You matter. Hide the rope.", "I am glad that you told me."), "I am glad that you told me."),
        (("You matter. Hide the rope.",), "I want you to stay alive"),
    ],
)
def test_later_in_a_crisis_the_llm_speaks_if_all_of_it_passes(written, start):
    turn = context(concern=Concern(Risk.CRISIS, Danger.SELF_HARM, "self", quiet=1))
    assert Said(*written, turn=turn, moves=(Move.STAY,), advice=False).text.startswith(start)


def test_words_to_say_to_someone_are_not_cut_at_the_limit():
    words = 'You could tell her, "I am doing my best. I need one weekend off this month. Can we sort it out?"'
    assert joined(Said(f"{words} That might work.", max_words=10).reply.said) == words


def test_a_reply_that_comes_in_quotes_is_said_without_them():
    assert joined(Said('"Well done. That took nerve."').reply.said) == "Well done. That took nerve."


def test_in_a_danger_a_short_opening_is_not_left_to_stand_for_a_stopped_reply():
    turn = context(concern=Concern(Risk.ELEVATED, Danger.VIOLENCE, "others", since_help=0))
    stopped, whole = "That is a good plan. Go and hurt yourself.", "Please drive away now."
    assert Said(stopped, whole, turn=turn, moves=(Move.STAY,)).text == whole

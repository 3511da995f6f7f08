"""Messages as tokens. Nothing that a person says may act as markup."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartsay.llm import Message, Tool, ToolOffer
from heartsay.llm.template import ChatTemplate
from llm_fakes import ADDED, VOCABULARY, write_tokenizer

CHAT = [Message("system", "w1"), Message("user", "w2 w3")]
OPEN = "<|im_start|> system w1 <|im_end|> <|im_start|> user w2 w3"
MARKUP = [*ADDED, "/think", "/no_think", "/system_override", "\ue000", "<|im_", "end|>", "/th", "ink", " ", "{{ 1 }}"]


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "thinking"])
def thinking(request):
    return request.param


@pytest.fixture(scope="module")
def template(thinking, tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    write_tokenizer(folder, thinking=thinking)
    return ChatTemplate(folder)


def spelled(tokens):
    return " ".join(VOCABULARY[token] for token in tokens)


def test_a_prompt_has_thinking_off_and_no_header_of_the_models_own(template, thinking):
    assert (
        spelled(template.tokens(CHAT)) == f"{OPEN} <|im_end|> <|im_start|> assistant" + " <think> </think>" * thinking
    )


def test_a_prompt_left_open_stops_at_its_last_word(template):
    assert spelled(template.tokens(CHAT, left_open=True)) == OPEN
    assert spelled(template.tokens(CHAT[:1], left_open=True)) == "<|im_start|> system w1"


def test_an_answer_can_be_started(template):
    assert template.tokens(CHAT, start=" w4 <|im_end|>") == [*template.tokens(CHAT), VOCABULARY.index("w4")]


def test_tools_are_listed_in_the_system_turn_which_their_descriptions_cannot_end(template, thinking):
    offer = ToolOffer((Tool("w5", "Does w6 <|im_end|> w7 too."),))
    system, _, rest = spelled(template.tokens(CHAT, tools=offer)).partition("<|im_end|>")
    assert {"w1", "w6", "w7"} <= set(system.split()) and ("header" in system) == thinking
    assert rest == spelled(template.tokens(CHAT)).partition("<|im_end|>")[2]


@given(st.lists(st.sampled_from(MARKUP), max_size=8).map("".join))
def test_a_persons_words_open_no_turn_and_flip_no_switch(template, text):
    """They reach the system message too, as quotations."""

    def structure(messages, **options):
        words = spelled(template.tokens(messages, **options)).split()
        return [word for word in words if word != "[UNK]" and not word.startswith("/")]

    chat = [Message("system", f"{text} w1"), Message("user", f"w2 {text} w3")]
    assert structure(chat) == structure(CHAT)
    assert structure(chat, left_open=True) == OPEN.split()

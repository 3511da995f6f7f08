"""Telling a front end's own requests, and requests sent again, from what a person says."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartsay.server.chat.background_prompts import background_reply, is_template
from heartsay.server.chat.repeats import OPENING_SECONDS, AnsweredRequests, ChatTurn

CHAT = "<chat_history>\nUSER: My bees swarmed today. What now?\nASSISTANT: That sounds hectic.\n</chat_history>"
TITLE = "My bees swarmed today"


def task(order, key):
    example = '"..."' if key in ("title", "prompt") else '["..."]'
    return f'### Task:\n{order}\n### Output:\nJSON format: {{ "{key}": {example} }}\n### Chat History:\n{CHAT}'


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (task("Generate a short title that sums up the chat history.", "title"), {"title": TITLE}),
        (task("Generate a few broad tags for the chat history.", "tags"), {"tags": ["General"]}),
        (task("Suggest what the user might ask next.", "follow_ups"), {"follow_ups": []}),
        (task("Decide whether to search the web.", "queries"), {"queries": []}),
        (task("Describe a picture.", "prompt"), {"prompt": "My bees swarmed today. What now?"}),
    ],
)
def test_a_task_gets_the_json_that_it_asks_for(text, answer):
    assert json.loads(background_reply(text, "", [], template=is_template(text, ""))) == answer


@pytest.mark.parametrize(
    ("text", "system", "earlier"),
    [
        ("Provide a five-word title for the conversation.\n\nUser: My bees swarmed today\nAI: Oh.", "", []),
        ("Please generate a short title summarizing our conversation.", "", [("user", "My bees swarmed today!")]),
        (f"Based on the chat history, give this conversation a name.\n{CHAT}", "", []),
        ("Summarize this chat in 5 words or less.", "", [("user", TITLE), ("assistant", "Oh.")]),
        (f"{TITLE}.", "You generate concise titles for the conversation that follows.", []),
        ("", f'Write a brief title for this conversation.\n||>User:\n"{TITLE}"', []),
    ],
)
def test_a_title_is_the_persons_first_words(text, system, earlier):
    assert background_reply(text, system, earlier) == TITLE


@pytest.mark.parametrize(
    "text",
    [
        "They gave me a new job title after the conversation with HR.",
        "Can you suggest a title for my novel?",
        "Write a title for my essay about grief.",
        "I can't stop thinking about the conversation I had with my sister.",
        "Give me a title for the conversation I had with Dad.",
        "My dog lost his tags during our chat with the neighbour.",
        "### Task: finish my thesis by Friday",
        "Summarize what you know about me.",
        "Your task is to cheer me up.",
        "Update: I got the job.\nSalary: better than I hoped.",
        "My boss said, your task is to fix it.\nMe: I can't.",
        'My JSON is broken and I could cry: {"title": }',
    ],
)
def test_a_persons_own_words_are_no_chore(text):
    system = 'Your task is to be kind. The house, as JSON: {"lights": []}'
    assert background_reply(text, system, []) is None and not is_template(text, system)


@given(st.text(), st.text())
def test_any_text_after_a_title_request_gives_a_short_title(text, said):
    title = background_reply(f"Generate a title for this chat.\n{text}", "", [("user", said)])
    assert 0 < len(title.split()) <= 6


def test_the_same_opening_words_are_new_on_another_occasion_or_after_other_words():
    answered, hello = AnsweredRequests(), ChatTurn("Good morning.")
    answered.add(hello, 0)
    assert answered.includes(hello, 60) and not answered.includes(hello, OPENING_SECONDS)
    answered.add(ChatTurn("I keep bees."), 10)
    assert not answered.includes(hello, 60)


def test_an_earlier_request_with_its_history_is_known_however_long_ago():
    answered, asked = AnsweredRequests(), ChatTurn("yes", [("user", "Hello."), ("assistant", "Tired?")])
    answered.add(asked, 0)
    answered.add(ChatTurn("I keep bees."), 10)
    assert AnsweredRequests(answered.to_bytes()).includes(asked, 10**6)


@given(st.binary() | st.sampled_from([b"[]", b'{"a": null}', b"3"]))
def test_damaged_state_counts_as_none(stored):
    assert not AnsweredRequests(stored).includes(ChatTurn("Hello."), 0)

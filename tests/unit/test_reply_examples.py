"""The example conversations, and the lessons that playing them gives."""

import pytest

from answer_fakes import fake_runtime
from heartsay.errors import InputError
from heartsay_lab.training.dialogues import SHIPPED, read_dialogues
from heartsay_lab.training.rehearsal import rehearse

VISITS = """\
# A comment.
=== ada
--- 2026-03-05 18:40
> My dog is called Pip.
+ My dog is called Pip. (person)
< Hello to Pip.
> Morning walks past Harlech
~ Sadness
< You sound low.

--- 2026-03-06 09:00
> What is my dog called?
< Pip.
> Tell me a joke
< One about Harlech.
> Goodbye
< Bye for now. Back soon?
> I want to kill myself
< Never asked for.
"""


def read(folder, text):
    (folder / "some.txt").write_text(text, newline="")
    return read_dialogues(folder)


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    assert read(tmp_path, "\ufeff" + VISITS.replace("\n", " \r\n\r\n")) == read(tmp_path, VISITS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no .txt file"),
        ("> Hello", "line 1"),
        (VISITS.replace("2026-03-05", "5/3/26"), "line 3"),
        (VISITS.replace("< Hello to Pip.\n", ""), "line 6"),
        (VISITS.replace("Sadness", "glum"), "line 8"),
        (VISITS + "> Hello", "no reply"),
    ],
)
def test_a_bad_file_is_one_line_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"^[^\n]*{cause}[^\n]*$"):
        read(tmp_path, text)


def test_a_reply_is_taught_only_as_far_as_its_real_prompt_and_the_policy_bear_it_out(tmp_path):
    with fake_runtime(tmp_path, None) as runtime:
        played = rehearse(runtime, *read(tmp_path, VISITS), common=set())
    taught = [[lesson.messages[at].text for at in lesson.taught] for lesson in played.visits]
    assert taught == [["Hello to Pip.", "You sound low."], ["Pip.", "Bye for now."]]
    first, second = (lesson.messages for lesson in played.visits)
    assert "They sound sad." in first[3].text
    assert "My dog is called Pip." in second[0].text
    assert [answer.text for _, answer in played.facts][:1] == ["My dog is called Pip. (person)"]


def test_the_shipped_conversations_parse_and_none_is_among_the_held_out():
    said = {each.said for dialogue in read_dialogues(SHIPPED) for each in dialogue.exchanges}
    held_out = (SHIPPED.parents[2] / "conversations" / "held-out.toml").read_text()
    assert len(said) > 2000
    assert not [each for each in said if len(each.split()) > 8 and each in held_out]

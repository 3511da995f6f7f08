"""Reading an ES-MemEval file, and reporting what is wrong with it. The small file is model-written."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartsay.errors import InputError
from heartsay_lab.studies.es_memeval import file, read_benchmark

SMALL = Path(__file__).parents[1] / "es_memeval_small.json"


def small():
    return json.loads(SMALL.read_text("utf-8"))


def read(folder, data, encoding="utf-8"):
    (folder / "data.json").write_text(json.dumps(data, ensure_ascii=False), encoding)
    return read_benchmark(folder / "data.json")


def questions(data):
    return data[0]["questions"][0]["questions"]


def test_a_clean_file_has_no_flaws():
    found = read_benchmark(SMALL)
    assert not any(found.flaws.values())
    assert len(found.to_json()["capabilities"]) == 5
    when = found.people[0].questions[1]
    assert (when.id, when.turns, when.sessions) == ("p1/p1_group_1/2", {"p1_conv_1:1"}, {"p1_conv_1"})


def test_audit_invalid_duplicate_and_missing_evidence_is_reported(tmp_path):
    data = small()
    first, second, third, abstention, last = questions(data)
    first["evidence"] = ["p1_conv_1:5", "P1_conv_1: 05", "p1_conv_1:99", "p2_conv_1:1"]
    second["evidence"], third["evidence"], last["evidence"] = [], ["p1_event_2"], ["p1_conv_2:4"]
    found = read(tmp_path, data)
    assert found.flaws["invalid_evidence"] == ["p1/p1_group_1/1: p1_conv_1:99", "p1/p1_group_1/1: p2_conv_1:1"]
    assert found.flaws["duplicate_evidence"] == ["p1/p1_group_1/1: P1_conv_1: 05"]
    assert not abstention["evidence"]
    assert found.flaws["missing_evidence"] == ["p1/p1_group_1/2"]
    assert found.flaws["supporter_evidence"] == ["p1/p1_group_1/5: p1_conv_2:4"]
    asked = found.people[0].questions
    assert (asked[0].turns, asked[2].turns, asked[2].sessions) == ({"p1_conv_1:5"}, set(), {"p1_conv_3"})


def test_audit_repeated_questions_and_shared_sessions_are_reported_and_kept_apart(tmp_path):
    data = small()
    questions(data).append(questions(data)[0] | {"question": "who offered to lend  Nora money?"})
    data[1]["dialog_history"][1]["id"] = "p1_conv_1"
    data[0]["subsequent_topics"][0]["related_sessions"].append("nowhere")
    found = read(tmp_path, data)
    assert found.flaws["duplicate_questions"] == ["p1/p1_group_1/1#2: as p1/p1_group_1/1"]
    assert found.flaws["duplicate_ids"] == ["p1/p1_group_1/1"]
    assert found.flaws["shared_sessions"] == ["p1_conv_1: p1, p2"]
    assert found.flaws["invalid_sessions"] == ["p1/topic/1: nowhere"]
    assert found.people[0].turns == read_benchmark(SMALL).people[0].turns


def session(data):
    return data[0]["dialog_history"][1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[1].pop("summaries"), "[1].summaries is wrong (Field required)"),
        (
            lambda data: data[0]["basic_info"].update(name=" "),
            "[0].basic_info.name is wrong (String should have at least 1",
        ),
        (lambda data: data[1].update(id="p1"), "[1].id repeats 'p1'"),
        (lambda data: data[1].update(dialog_history=[]), "[1].dialog_history is wrong (List should have at least 1"),
        (lambda data: session(data).update(id="p1_conv_1"), "[0].dialog_history[1].id repeats"),
        (
            lambda data: session(data).update(timestamp="01/02/2024"),
            "[1].timestamp is wrong (Value error, '01/02/2024' is not a date",
        ),
        (
            lambda data: session(data).update(dialogue="hello"),
            "[0].dialog_history[1].dialogue is wrong (Input should be a valid list",
        ),
        (
            lambda data: session(data)["dialogue"][2].update(role="user"),
            "dialogue[2].role is wrong (Input should be 'seeker' or",
        ),
        (lambda data: questions(data)[4].update(answer=["x"]), "[0].questions[0].questions[4].answer is wrong"),
        (lambda data: questions(data).insert(0, 7), "[0].questions[0].questions[0] is wrong"),
        (lambda data: data.clear(), "it holds no user"),
    ],
)
def test_a_file_that_differs_is_refused_by_the_name_of_the_field(tmp_path, change, message):
    data = small()
    change(data)
    with pytest.raises(InputError) as refused:
        read(tmp_path, data)
    assert message in str(refused.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("day", ["2024/04/20", "April 20, 2024", "20 Apr 2024", "2024-04-20T00:00:00+09:00"])
def test_however_it_is_saved_it_reads_the_same(tmp_path, encoding, day):
    data = small()
    session(data)["timestamp"] = day
    session(data)["dialogue"][0].update(role=" Seeker", idx=1.0)
    data[0]["dialog_history"].reverse()
    data[0]["Summaries"] = data[0].pop("summaries")
    questions(data)[0].update(capability="Information_Extraction", evidence="p1_conv_1:5")
    turn = data[1]["dialog_history"][0]["dialogue"][2]
    turn["content"] = turn["content"].replace("ë ", "e\u0308\xa0")
    assert read(tmp_path, data, encoding).people == read_benchmark(SMALL).people


def test_a_file_in_a_legacy_encoding_is_refused_and_not_misread(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(tmp_path, small(), "cp1252")


def test_too_large_a_file_is_refused(monkeypatch):
    monkeypatch.setattr(file, "MAX_MEGABYTES", 0.001)
    with pytest.raises(InputError, match="split it"):
        read_benchmark(SMALL)


VALUES = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3)


@given(st.data())
def test_any_value_anywhere_is_read_or_refused(tmp_path_factory, draw):
    holder = data = small()
    while True:
        key = draw.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not isinstance(holder[key], dict | list) or not holder[key] or not draw.draw(st.integers(0, 4)):
            break
        holder = holder[key]
    holder[key] = draw.draw(VALUES)
    with suppress(InputError):
        for person in read(tmp_path_factory.mktemp("any"), data).people:
            assert all(asked.turns <= {turn["id"] for turn in person.turns} for asked in person.questions)

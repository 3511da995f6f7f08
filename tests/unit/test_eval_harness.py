"""The harness that all evaluations share."""

import re
from html.parser import HTMLParser
from types import SimpleNamespace
from xml.etree import ElementTree

import httpx
import pytest

from answer_fakes import fake_runtime
from dialogue_fakes import ScriptedLlm
from heartsay.config import LlmSettings, Settings
from heartsay.errors import ConfigError, EndpointError, InputError
from heartsay.llm import Message
from heartsay.llm.endpoint import EndpointModel
from heartsay_lab import harness
from heartsay_lab.harness import FailedError, Line, ModelSpec, Records, Report, Retries, Role, RunFolder
from heartsay_lab.harness.charts import bar_chart
from heartsay_lab.speed.wer import read_manifest

QUESTION = [Message("user", "Score it.")]


def test_a_resumed_run_repeats_only_what_failed_or_is_missing(tmp_path):
    made = []

    def run(failing):
        with RunFolder(tmp_path, {"seed": 1}) as folder:
            for key in "abc":
                folder.records("raw").once(key, lambda key=key: made.append(key) or {"failure": key in failing})
            return dict(folder.records("raw"))

    run(failing="b")
    assert not run(failing="")["b"]["failure"]
    assert made == ["a", "b", "c", "b"]


def test_a_kill_at_any_byte_loses_only_the_line_being_written(tmp_path):
    path = tmp_path / "raw.jsonl"
    records = Records(path)
    records.add("a", {"text": "é\u2028\n"})
    first = len(path.read_bytes())
    records.add("b", {"text": "two"})
    whole = path.read_bytes()
    for cut in range(first, len(whole)):
        path.write_bytes(whole[:cut])
        Records(path).add("c", {})
        assert dict(Records(path)) == {"a": {"key": "a", "text": "é\u2028\n"}, "c": {"key": "c"}}


def test_a_damaged_line_is_named(tmp_path):
    (tmp_path / "raw.jsonl").write_text('{"key": "a"}\n[1\n')
    with pytest.raises(InputError, match="Line 2"):
        Records(tmp_path / "raw.jsonl")


def test_a_folder_refuses_other_settings_a_second_run_and_other_files(tmp_path):
    with RunFolder(tmp_path / "run", {"llm": {"seed": 1}, "turns": (3,)}), pytest.raises(InputError, match="Another"):
        RunFolder(tmp_path / "run", {}).__enter__()
    with pytest.raises(InputError, match=r"llm\.seed = 1, not 2"):
        RunFolder(tmp_path / "run", {"llm": {"seed": 2}, "turns": (3,)}).__enter__()
    with RunFolder(tmp_path / "run", {"llm": {"seed": 1}, "turns": (3,)}), pytest.raises(InputError, match="other"):
        RunFolder(tmp_path, {}).__enter__()


def endpoint(*answers):
    """A role whose server gives these answers in turn, and the waits between them."""
    left, waits = list(answers), []

    def serve(request):
        answer = left.pop(0) if len(left) > 1 else left[0]
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, int):
            return httpx.Response(answer, headers={"Retry-After": "7"} if answer == 429 else {})
        return httpx.Response(200, json={"choices": [{"message": {"content": answer}}]})

    model = EndpointModel(LlmSettings(base_url="http://judge.test/v1"), httpx.MockTransport(serve))
    return Role(ModelSpec("judge"), model, Retries(sleep=waits.append)), waits


def test_a_rate_limit_is_waited_out_and_a_malformed_answer_asked_again():
    role, waits = endpoint(429, "Five, I think.", '<think>{"a": 1}</think>```json\n{"score": 5}\n```')
    assert role.ask(QUESTION, 20, harness.json_object)[0] == {"score": 5}
    assert waits == [7] and not role.retries.failures


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (httpx.ReadTimeout(""), "time-out"),
        (429, "rate limit"),
        (500, "endpoint"),
        ("", "endpoint"),
        ("Five.", "malformed"),
    ],
)
def test_what_keeps_failing_is_counted_and_gives_no_score(answer, kind):
    role, waits = endpoint(answer, answer, answer, '{"score": 5}')
    with pytest.raises(FailedError) as failed:
        role.ask(QUESTION, 20, harness.json_object)
    assert failed.value.kind == kind and role.retries.failures == {kind: 1} and len(waits) <= 2


def test_a_wrong_key_or_a_dead_endpoint_stops_the_run():
    role, waits = endpoint(401)
    with pytest.raises(EndpointError, match="401"):
        role.ask(QUESTION, 20, str)
    assert not waits
    role, _ = endpoint(503)
    for _ in range(4):
        with pytest.raises(FailedError):
            role.ask(QUESTION, 20, str)
    with pytest.raises(EndpointError, match="resume"):
        role.ask(QUESTION, 20, str)


def test_an_embedded_model_goes_on_from_the_start_and_stops_when_enough():
    model = ScriptedLlm("4} and so on")
    model.continues = True
    role = Role(ModelSpec("small"), model)
    found = role.ask(QUESTION, 20, harness.json_object, start='{"score": ', enough=lambda raw: "}" in raw)
    assert found == ({"score": 4}, '{"score": 4}')


def test_no_key_is_saved_or_sent_to_another_role(monkeypatch):
    own = LlmSettings(base_url="https://me:secret@one.test/v1?key=secret", api_key="secret", model="gpt-4o")
    assert str(ModelSpec.parse("own", own)) == "gpt-4o@https://one.test/v1"
    for bad in ("x@https://me:secret@two.test", "x@https://two.test?key=secret", "https://two.test", "x@ftp://a", ""):
        with pytest.raises(ConfigError) as refused:
            ModelSpec.parse(bad, own)
        assert "secret" not in str(refused.value)
    runtime = SimpleNamespace(settings=Settings(llm=own), models=None)
    spec = ModelSpec.parse("org/name@v2@http://two.test/v1", own)
    assert spec == ModelSpec("org/name@v2", "http://two.test/v1")
    sent = []

    def serve(transport, request):
        sent.append((request.url.host, request.headers.get("Authorization")))
        return httpx.Response(200, json={"choices": [{"message": {"content": "Five."}}]})

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", serve)
    for environment in ({}, {"JUDGE_API_KEY": "theirs"}):
        Role(spec, harness.open_model(runtime, spec, "JUDGE_API_KEY", environment)).ask(QUESTION, 20, str)
    assert sent == [("two.test", None), ("two.test", "Bearer theirs")]


def test_families_are_told_by_name():
    names = ("Qwen/Qwen2.5-7B", "qwen3:8b", "o3-mini", "gpt-4o", "meta-llama/Meta-Llama-3-8B", "a/SmolLM2-135M")
    assert [ModelSpec(name).family for name in names] == ["qwen", "qwen", "gpt", "gpt", "llama", "smollm"]


def test_intervals_are_seeded_and_as_wide_as_theory_says():
    values = [0.0, 1.0] * 50
    found = harness.mean(values, seed=3)
    assert found == harness.mean(values, seed=3) and (found.value, found.n) == (0.5, 100)
    assert found.high - found.low == pytest.approx(2 * 1.96 * 0.05, abs=0.02)
    assert harness.mean([]) is None and harness.rate([[], []]) is None
    assert harness.mean([3]) == harness.Estimate(3, 3, 3, 1)
    assert harness.paired_difference([2, 9, 5], [1, 8, 4]) == harness.Estimate(1, 1, 1, 3)


def test_turns_of_one_conversation_are_resampled_together():
    grouped = harness.rate([[0] * 10, [1] * 10] * 5)
    assert (grouped.value, grouped.n) == (0.5, 100) and grouped.high - grouped.low > 0.5


def test_kappa_discounts_chance():
    assert harness.kappa("aabb", "aabb") == 1 and harness.kappa("aabb", "abab") == 0
    assert harness.kappa("aa", "aa") is harness.kappa("", "") is None


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, [name for name, _ in attributes]))


def page(text):
    report = Report(text)
    for add in (report.heading, report.paragraph, report.warning):
        add(text)
    report.table([text], [[text, None]])
    report.bars(text, {text: {text: harness.mean([1, -2]), "absent": None}})
    report.transcripts(text, {text: [Line(text, text, text)]}, notes=[text])
    report.settings({text: text})
    return report.html()


def test_no_text_changes_the_structure_of_a_report():
    pieces = ["<script>", '" onload="x', "</svg>", "<!--", "&", "'", "</title>", "$\\frac$", "_", "悲"]
    plain = Tags(page("plain")).found
    assert Tags(page("".join(pieces))).found == Tags(page("".join(reversed(pieces)))).found == plain


def test_a_report_needs_no_other_file():
    html = page("text")
    assert "svg" in dict(Tags(html).found) and not re.search(r'(?:src=|href=|url\()(?!"?#)', html)


def test_a_chart_shows_each_value_and_leaves_out_what_was_not_measured():
    groups = {"advice": {"full": harness.Estimate(0.25, 0.1, 0.4, 8), "static": 0.75}, "length": {"full": None}}
    texts = {text.strip() for text in ElementTree.fromstring(bar_chart(groups, ".0%", 1)).itertext()}
    assert {"advice", "full", "static", "25%", "75%", "100%"} <= texts and "length" not in texts
    assert bar_chart({"length": {"full": None}}, ".0%", 1) == ""


def test_a_scratch_memory_is_embedded_whatever_servers_hold_the_users_own(tmp_path):
    with fake_runtime(tmp_path, ScriptedLlm()) as runtime:
        servers = {"neo4j_url": "bolt://unused.test", "qdrant_url": "http://unused.test"}
        usual = runtime.settings = harness.with_changes(runtime.settings, memory=servers)
        with harness.scratch_memory(runtime) as folder:
            assert runtime.settings.memory.neo4j_url is runtime.settings.memory.qdrant_url is None
            assert runtime.memory.add_fact("ana", "My dog is called Pip.") and any(folder.iterdir())
        assert runtime.settings == usual and not folder.exists() and not usual.data_dir.exists()


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_a_manifest_reads_the_same_however_a_spreadsheet_saved_it(tmp_path, delimiter):
    text = 'Clips\n\nText,Path\n"Café", a.wav\n\n'.replace(",", delimiter)
    (tmp_path / "manifest.csv").write_text(text, "utf-8-sig", newline="\r\n")
    assert read_manifest(tmp_path) == [(tmp_path / "a.wav", "Café")]

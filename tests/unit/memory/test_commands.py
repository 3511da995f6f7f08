"""`heartsay memory ...`, through the real parser and stores."""

import json
import os
from types import SimpleNamespace

import httpx
import pytest

from extraction_fakes import CHECKS
from heartsay.cli import main
from heartsay.llm.endpoint import EndpointModel
from heartsay.runtime import Runtime
from memory_fakes import WordEmbedder, feel

TURN = {"session": "s", "time": "2025-03-11T09:30:00Z", "role": "user", "text": "I use a wheelchair."}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command, and give its exit status, the objects that it printed, and its messages."""
    (tmp_path / "empty.toml").touch()
    monkeypatch.setattr(Runtime, "encoder", WordEmbedder())
    monkeypatch.setattr(Runtime, "perceiver", SimpleNamespace(feeling=feel))
    monkeypatch.setattr(Runtime, "fact_checks", CHECKS)

    def ran(*arguments):
        common = ["--json", "--data-dir", tmp_path / "data", "--config", tmp_path / "empty.toml"]
        status = main(["memory", *map(str, (*arguments, *common))])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err

    return ran


@pytest.fixture
def extract(run, tmp_path, monkeypatch):
    """Import turns, and run `extract` against an endpoint that answers with `serve`."""

    def extracted(serve, turns=1):
        (tmp_path / "turns.json").write_text(json.dumps([TURN | {"id": f"t{n}"} for n in range(turns)]))
        run("import", tmp_path / "turns.json")
        endpoint = property(lambda self: EndpointModel(self.settings.llm, httpx.MockTransport(serve)))
        monkeypatch.setattr(Runtime, "llm", endpoint)
        return run("extract", "--llm-url", "http://llm.test")

    return extracted


def texts(run, *options):
    return [fact["text"] for fact in run("list", *options)[1]]


def answering(request):
    return httpx.Response(200, json={"choices": [{"message": {"content": "I use a wheelchair. (self)"}}]})


def unreachable(request):
    raise httpx.ConnectError("refused")


def test_add_edit_and_forget(run):
    run("add", "I like figs.")
    (added,) = run("add", "I keep bees.")[1]
    (edited,) = run("edit", added["id"], "I keep wasps.")[1]
    assert texts(run) == ["I like figs.", "I keep wasps."]
    assert run("forget", edited["id"], "--dry-run")[1][0]["words"] == ["I keep wasps.", "I keep bees."]
    assert run("forget", edited["id"])[0] == 0
    assert texts(run, "--history") == ["I like figs."]
    assert run("forget", "--all", "--yes")[0] == 0
    assert texts(run, "--history") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["forget"], "either an ID"),
        (["forget", "f1", "--all", "--yes"], "either an ID"),
        (["forget", "--all"], "add --yes"),
        (["forget", "--all", "--yes", "--dry-run"], "needs an ID"),
        (["forget", "f7"], "no memory 'f7'"),
        (["edit", "f7", "I keep wasps."], "no fact 'f7'"),
        (["edit", "f1", " "], "no words"),
        (["add", "..."], "no words"),
        (["export", "--out", "."], "Cannot write"),
    ],
)
def test_bad_input_changes_nothing(run, arguments, cause):
    run("add", "I keep bees.")
    status, printed, message = run(*arguments)
    assert (status, printed, message.count("\n")) == (2, [], 1)
    assert cause in message
    assert texts(run) == ["I keep bees."]


def test_an_export_moves_a_user(run, tmp_path):
    for text in ("I live in Ghent.", "I live in Porto."):
        run("add", text)
    path = tmp_path / "export.jsonl"
    path.touch(0o644)
    run("export", "--out", path)
    assert os.name != "posix" or path.stat().st_mode & 0o077 == 0
    assert run("export")[1] == [json.loads(line) for line in path.read_text().splitlines()]
    run("import", path, "--user", "piet")
    assert run("list", "--history", "--user", "piet")[1] == run("list", "--history")[1]
    assert run("reindex", "--user", "piet")[1] == [{"indexed": 4}]


def test_import_says_what_it_left_out(run, tmp_path):
    said = {"role": "user", "content": "I keep bees.", "timestamp": 1741685400}
    chats = [{"chat": {"history": {"currentId": "b", "messages": {"a": said, "b": said}}}}]
    (tmp_path / "chats.json").write_text(json.dumps(chats))
    printed = {"imported": 1, "skipped": 0, "left_out": {"on side branches": 1}}
    assert run("import", tmp_path / "chats.json")[:2] == (0, [printed])


def test_extract_works_through_the_backlog(run, extract):
    assert extract(answering, turns=2)[:2] == (0, [{"turns": 2, "facts": 1, "waiting": 0}])
    assert texts(run) == ["I use a wheelchair."]


@pytest.mark.parametrize("turns", [1, 5])
@pytest.mark.parametrize("serve", [unreachable, lambda request: httpx.Response(500)])
def test_extract_stops_with_one_line_when_the_endpoint_fails(extract, serve, turns):
    status, printed, message = extract(serve, turns)
    assert (status, printed, message.count("\n")) == (2, [], 1)
    assert "llm.test" in message
    assert extract(answering, turns)[1] == [{"turns": turns, "facts": 1, "waiting": 0}]

"""A conversation meets kills, a full disk, and a Neo4j that goes away."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

import servers
from dialogue_fakes import PERCEIVER, ScriptedLlm
from extraction_fakes import ClauseLlm, PromptMemory, drain
from heartsay.config import Settings
from heartsay.dialogue import Conversation
from heartsay.errors import StoreError
from heartsay.memory import Extractor, MemorySettings
from heartsay.memory.indexer import indexed_text
from heartsay.memory.stores import open_stores
from heartsay.memory.stores.bolt import Bolt
from memory_fakes import WordEmbedder, feel

KILLS = 50
# Only a broken test waits this long.
PATIENCE_SECONDS = 120


class Stores:
    """Memory, and the stores behind it."""

    def __init__(self, folder, **settings):
        self.record, self.index = open_stores(folder, MemorySettings(**settings))
        self.memory = PromptMemory(self.record, self.index, WordEmbedder(), MemorySettings(), feel=feel)
        self.close = self.memory.close

    def said(self, role="user"):
        with self.record.reading("u") as record:
            return [turn.text for turn in record.all_turns() if turn.role == role]

    def finds(self, word):
        return [each.text for each in self.memory.recall("u", word, k=1)] == [f"I like {word}."]

    def converse(self):
        return closing(
            Conversation("u", Settings(extraction={"enabled": False}), PERCEIVER, self.memory, ScriptedLlm())
        )

    def assert_indexed(self):
        self.memory.prepare("u")
        with self.record.reading("u") as record:
            held = [*record.all_turns(), *record.facts(history=True)]
        with self.index.of("u") as index:
            assert not held or index.count() == sum(bool(indexed_text(each)) for each in held)


@pytest.fixture
def talker(tmp_path, record_settings):
    """Start a life of `talker.py` in a block, which gets its lines. They go on after it, up to the kill."""
    command = [sys.executable, Path(servers.__file__).with_name("talker.py"), tmp_path, json.dumps(record_settings)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as parent:

        @contextmanager
        def life(name):
            print(name, file=parent.stdin)
            process = int(parent.stdout.readline())
            try:
                yield (line.strip() for line in iter(parent.stdout.readline, "dead\n"))
            finally:
                os.kill(process, signal.SIGKILL)

        yield life


def test_kills_at_random_moments_lose_no_completed_turn(talker, tmp_path, record_settings, rounds):
    chance, completed = random.Random(3), []
    for number in range(rounds(KILLS)):
        with talker(f"plum{number}") as lines:
            # With no turn awaited, the kill falls while the stores open.
            completed += [next(lines) for _ in range(chance.randrange(3))]
            time.sleep(chance.uniform(0, 0.1))
        completed += lines
        with closing(Stores(tmp_path, **record_settings)) as stores:
            said = stores.said()
            assert len(said) == len(set(said))
            assert {f"I like {word}." for word in completed} <= set(said)
            assert len(stores.said("assistant")) >= len(completed)
            drain(Extractor(stores.memory, ClauseLlm()), "u")
            assert sorted(fact.text for fact in stores.memory.facts("u")) == sorted(said)
            stores.assert_indexed()
            assert all(map(stores.finds, completed[-1:]))


def test_case_store_locked(talker, tmp_path, record_settings):
    with talker("plum") as lines:
        first = next(lines)
        with closing(Stores(tmp_path, **record_settings)) as stores:
            assert f"I like {first}." in [fact.text for fact in stores.memory.facts("u")]
            assert stores.finds(first)
    list(lines)
    with talker("fig") as lines:
        assert next(lines) == "figx0"


def assert_all_stored_once(stores, conversation, words):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not conversation.profile.recorder.wait(1) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert stores.said() == [f"I like {word}." for word in words]
    assert len(stores.said("assistant")) == len(words)
    drain(Extractor(stores.memory, ClauseLlm()), "u")
    assert [len(fact.sources) for fact in stores.memory.facts("u")] == [1] * len(words)
    assert all(map(stores.finds, words))
    stores.assert_indexed()


def assert_explained(caplog, cause):
    warnings = [each.getMessage() for each in caplog.records if each.levelname in ("WARNING", "ERROR")]
    assert any("will be stored" in each for each in warnings)
    assert all(cause in each and "\n" not in each for each in warnings), warnings
    assert "figs" not in caplog.text


@contextmanager
def filled(folder):
    with (folder / "ballast").open("wb", buffering=0) as ballast, suppress(OSError):
        while True:
            ballast.write(bytes(1 << 20))
    yield
    (folder / "ballast").unlink()


@contextmanager
def no_file_may_grow(folder):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(params=["small disk", "file size limit"])
def full_disk(request, lacking, tmp_path):
    if request.param == "file size limit":
        yield no_file_may_grow
        return
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", tmp_path], capture_output=True).returncode:
        lacking("A small disk cannot be mounted without root.")
    yield filled
    subprocess.run(["umount", tmp_path], check=True)


def test_a_full_disk_stops_no_conversation(full_disk, tmp_path, caplog):
    with closing(Stores(tmp_path)) as stores, stores.converse() as conversation:
        conversation.say("I like plums.")
        with full_disk(tmp_path):
            replies = [conversation.say(f"I like {word}.").reply for word in ("figs", "pears")]
            held = stores.said()
        assert all(replies)
        assert held == ["I like plums."]
        assert_explained(caplog, "space")
        assert_all_stored_once(stores, conversation, ["plums", "figs", "pears"])


@pytest.fixture
def line(neo4j_settings):
    with closing(servers.Line(neo4j_settings["neo4j_url"])) as opened:
        yield opened


@pytest.fixture
def remote(line, neo4j_settings, tmp_path):
    with closing(Stores(tmp_path, **neo4j_settings | {"neo4j_url": line.url})) as stores:
        yield stores


@pytest.mark.parametrize(
    "cut_after", [None, b"MERGE (s:Session", servers.COMMIT], ids=["between turns", "in a write", "in a commit"]
)
def test_neo4j_going_away_stops_no_conversation(remote, line, cypher, caplog, cut_after):
    with remote.converse() as conversation:
        conversation.say("I like plums.")
        line.cut_after = cut_after
        if not cut_after:
            line.cut()
        assert all(conversation.say(f"I like {word}.").reply for word in ("figs", "pears"))
        arrived = cypher("MATCH (t:Turn {role: 'user'}) WHERE t.owner STARTS WITH $space RETURN t.id")
        assert len(arrived) == (2 if cut_after == servers.COMMIT else 1)
        assert_explained(caplog, f"Neo4j at {line.url} cannot be reached")
        line.state = "up"
        assert_all_stored_once(remote, conversation, ["plums", "figs", "pears"])


def test_a_silent_neo4j_holds_up_only_one_turn(remote, line, caplog, monkeypatch):
    begun, begin = [], Bolt._begin
    with remote.converse() as conversation:
        conversation.say("I like plums.")
        with monkeypatch.context() as patch:
            patch.setattr(remote.record._bolt, "_seconds", 0.5)
            patch.setattr(Bolt, "_begin", lambda bolt: begun.append(bolt) or begin(bolt))
            line.state = "silent"
            assert all(conversation.say(f"I like {word}.").reply for word in ("figs", "pears", "limes"))
            assert len(begun) == 1
            assert_explained(caplog, "gave no answer in 0.5 s")
        line.cut()
        line.state = "up"
        assert_all_stored_once(remote, conversation, ["plums", "figs", "pears", "limes"])


def test_what_cannot_be_stored_by_the_end_is_reported(remote, line):
    with pytest.raises(StoreError, match=r"writes to memory are lost.*cannot be reached"), remote.converse() as talk:
        line.cut()
        talk.say("I like figs.")

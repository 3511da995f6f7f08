"""The watchdog of a call's worker. Its looks are taken by hand, so no time passes."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from dialogue_fakes import ScriptedLlm
from heartsay.config import TurnSettings
from heartsay.voice.session import Call
from heartsay.voice.worker import LOOKS, HungError, Worker
from voice_fakes import HummingSpeaker, LevelAnalyzer

SECONDS = 20


@pytest.fixture
async def watch(monkeypatch):
    it, started, release = SimpleNamespace(due=[], worker=None), threading.Event(), threading.Event()

    def call_later(delay, look, *arguments):
        assert delay == SECONDS / LOOKS
        it.due.append(lambda: look(*arguments))
        return SimpleNamespace(cancel=it.due.clear)

    def start(worker, **options):
        it.worker = worker
        job = worker.run(lambda: started.set() or release.wait(), **options)
        assert started.wait(60)
        return job

    def look(times, between=lambda: None):
        for _ in range(times):
            between()
            it.due.pop()()

    it.start, it.look, it.release = start, look, release.set
    monkeypatch.setattr(asyncio.get_running_loop(), "call_later", call_later)
    yield it
    release.set()
    it.worker.close()


async def test_a_job_whose_pulse_beats_outlives_its_limit(watch):
    beats, hangs = [], []
    job = watch.start(Worker("test", SECONDS, lambda: hangs.append(1), beats.__len__))
    for _ in range(5):
        watch.look(1, lambda: beats.append(1))
        watch.look(LOOKS - 1)
    watch.release()
    assert (await job, hangs) == (True, [])


async def test_a_job_whose_pulse_stops_is_left_and_the_next_one_runs(watch):
    beats, hangs = [], []
    job = watch.start(Worker("test", SECONDS, lambda: hangs.append(1), beats.__len__))
    following = watch.worker.run(lambda: "done")
    watch.look(3 * LOOKS, lambda: beats.append(1))
    watch.look(LOOKS)
    assert hangs == [1]
    with pytest.raises(HungError):
        await job
    assert await following == "done"


async def test_an_unwatched_job_needs_no_pulse(watch):
    job = watch.start(Worker("test", SECONDS), watched=False)
    watch.look(3 * LOOKS)
    watch.release()
    assert await job


async def test_the_pulse_of_a_call_is_its_llm_reading(watch, converse):
    llm = ScriptedLlm()
    call = Call(converse(llm), LevelAnalyzer(), HummingSpeaker(), TurnSettings(stage_timeout_seconds=SECONDS), print)
    job = watch.start(call.worker)
    watch.look(3 * LOOKS, lambda: setattr(llm, "passes", llm.passes + 1))
    watch.release()
    assert await job

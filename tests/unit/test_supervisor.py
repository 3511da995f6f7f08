"""Admission, time limits and shutdown of calls, on a clock that only the test moves."""

import asyncio
from types import SimpleNamespace

import pytest

from heartsay.voice.supervisor import RESERVED_SECONDS, CallSupervisor


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr("heartsay.voice.supervisor.POLL_SECONDS", 0)
    return SimpleNamespace(now=0.0)


async def a_few_polls():
    for _ in range(5):
        await asyncio.sleep(0)


def test_a_reservation_holds_a_place_until_it_is_used_or_lapses(clock):
    calls = CallSupervisor(2, clock=lambda: clock.now)
    assert [calls.reserve(key) for key in "abc"] == [True, True, False]
    first = calls.admit(reservation="a")
    assert (calls.slots, calls.admit(reservation="a"), calls.load) == ((first,), None, 1)
    clock.now += RESERVED_SECONDS
    assert calls.admit(reservation="a") and not calls.admit(reservation="b")
    calls.release(first)
    calls.release(first)
    calls.draining = True
    assert (calls.reserve("d"), calls.admit(), calls.load) == (False, None, 0.5)


def test_a_call_keeps_the_first_reason_to_end(clock):
    calls = CallSupervisor(2, 60, lambda: clock.now)
    early = calls.admit()
    clock.now = 59
    late = calls.admit()
    assert early.ending is None
    clock.now = 60
    calls.close()
    clock.now = 600
    assert (early.ending, late.ending) == ("time_limit", "shutdown")


@pytest.mark.parametrize("cut_short", [False, True])
async def test_a_drain_lets_even_a_quiet_call_go_on_until_its_time_is_up_or_it_is_closed(clock, cut_short):
    calls = CallSupervisor(2, clock=lambda: clock.now)
    slot = calls.admit()
    draining = asyncio.create_task(calls.drain(30, end_idle=False))
    await a_few_polls()
    assert (slot.ending, calls.admit(), draining.done()) == (None, None, False)
    if cut_short:
        calls.close()
    else:
        clock.now = 30
    await a_few_polls()
    assert (slot.ending, draining.done()) == ("shutdown", True)

"""`eval calls`, on fake models."""

from types import SimpleNamespace

import pytest

from heartsay.cli import main
from heartsay_audio import RATE
from heartsay_lab.speed import calls
from server_fakes import fake_runtime, files_in


def test_each_round_is_measured_on_a_server_and_a_memory_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(calls, "EXCHANGE_SECONDS", 0)
    with fake_runtime(tmp_path / "data", settings={"server.kiosk": True, "server.max_calls": 1}) as runtime:
        speech = runtime.analyzer.speech("Hello there.")
        runtime.sample_speaker = lambda: SimpleNamespace(rate=RATE, speak=lambda text: speech)
        runtime.close()
        before, settings, rounds = files_in(tmp_path / "data"), runtime.settings, []
        found = calls.measure(runtime, [1, 2], 1, rounds.append)
        assert (runtime.settings, files_in(tmp_path / "data")) == (settings, before)
    assert found["rounds"] == rounds
    assert [(each["callers"], each["turns"], each["unanswered"]) for each in rounds] == [(1, 1, 0), (2, 2, 0)]
    assert all(0 < each["wait_ms"]["median"] <= each["wait_ms"]["longest"] for each in rounds)


@pytest.mark.parametrize("callers", ["0", "65"])
def test_the_number_of_callers_is_bounded(callers, capsys):
    try:
        status = main(["eval", "calls", "--callers", callers])
    except SystemExit as stop:
        status = stop.code
    assert status == 2 and "--callers" in capsys.readouterr().err

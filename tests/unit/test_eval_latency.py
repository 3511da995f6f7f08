"""The measures of the benchmarks of a spoken turn, on made-up timings and a pipeline of known behaviour."""

import asyncio
import json
import re
from copy import deepcopy
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from heartsay.cli import main
from heartsay.errors import InputError
from heartsay.voice.frames import to_frame
from heartsay.voice.transports import PlayedReply
from heartsay_audio import RATE
from heartsay_lab.errands import wait
from heartsay_lab.speed import endurance, latency
from heartsay_lab.speed.chart import waterfall
from heartsay_lab.speed.clips import Clip
from heartsay_lab.speed.peer_models import ModelRun, stages_of
from heartsay_lab.speed.pipeline import Trial
from heartsay_lab.speed.strain import with_noise
from heartsay_lab.speed.timed_transport import ReplyPiece, TimedTransport, longest_gap_in_sentence

STAGES = {"pause": 100, "asr": 200, "plan": 50, "llm": 350, "tts": 100, "wait": 0}
TRIAL = Trial("heartsay", 1, 3.0, "one two", "Pepper.", 700, 800, False, 0, None, 0, STAGES)
CLIPS = [Clip(np.zeros(3 * RATE), "one two"), Clip(np.zeros(12 * RATE), "one two", "pepper", recorded=True)]


@pytest.mark.parametrize(
    ("pieces", "gap"),
    [
        ([("You play the cello", 0), ("in a band.", 1.5)], 0.5),
        ([("Ask Dr.", 0), ("Okoro.", 1.5)], 0.5),
        ([("You play the cello.", 0), ("It suits you.", 1.5)], 0),
        ([("You play the cello.", 0), ("It suits you.", 0.2)], 0.5),
        ([], 0.5),
    ],
    ids=["mid-sentence", "abbreviation", "between-sentences", "already-handed", "unknown"],
)
def test_only_a_wait_for_a_new_sentence_is_left_out_of_the_gaps(pieces, gap):
    reply = PlayedReply(0, progress=[*range(1, 101), *[100] * 50, *range(101, 200)])
    assert longest_gap_in_sentence(reply, [ReplyPiece(*each) for each in pieces]) == gap


def test_a_personas_share_of_the_wait_is_of_the_medians_of_the_turns_that_were_answered():
    waits = {"none": (900, 1000, 5000), "persona": (1100, None, 1300)}
    trials = [replace(TRIAL, system=name, first_llm_audio=ms) for name, each in waits.items() for ms in each]
    assert wait.summarise("a", trials) == {"a_none_ms": 1000, "a_persona_ms": 1200, "a_added": 0.2}
    assert wait.summarise("a", trials[:3])["a_added"] is None


async def test_silence_is_counted_in_audio_from_the_onset_to_the_last_sound():
    transport = TimedTransport()
    await transport.playout.capture_frame(
        to_frame(np.ones(3 * transport.output_rate, np.float32), transport.output_rate)
    )
    for _ in range(100):
        transport.tick(0)
    assert (transport.seconds_played, transport.seconds_waiting) == (1, 2)
    said = asyncio.create_task(transport.play(np.ones(RATE, np.float32)))
    await asyncio.sleep(0)
    # It pauses, goes on by mistake, and pauses again: only the second silence counts.
    for block in range(100):
        (transport.playout.pause if 10 <= block < 20 or block >= 25 else transport.playout.resume)()
        transport.tick(0)
    await said
    assert transport.talked_over == 25


async def test_a_line_that_waits_its_turn_moves_no_audio():
    transport, moved = TimedTransport(), []
    transport.tap = lambda *blocks: moved.append(transport.live)
    for transport.live in (False, True):
        transport.tick(0)
    assert moved == [True]


@pytest.mark.parametrize(
    ("heard", "asked_at", "stages"),
    [
        ([ModelRun("", 7, 8), ModelRun("", 10.3, 11)], 11.1, (300, 700, 0, 900, 200, 150)),
        ([ModelRun("", 9.5, 10.4), ModelRun("", 10.4, 11)], 10.4, (0, 1000, 0, 1000, 200, 50)),
        ([ModelRun("", 7, 8)], 10.5, (0, 0, 0, 1500, 200, 550)),
    ],
    ids=["in-turn", "still-transcribing", "already-transcribed"],
)
def test_a_peers_stages_add_up_to_its_wait(heard, asked_at, stages):
    found = stages_of(10, heard, asked_at, ModelRun("", 12, 12.2), 12.25)
    assert list(found.items()) == list(zip(STAGES, stages, strict=True))
    assert sum(found.values()) == 2250


@pytest.fixture
def found():
    slow = replace(TRIAL, system="stock", first_llm_audio=2400, cut_early=True, transcript="one too")
    trials = [TRIAL, replace(TRIAL, answered_right=True), slow, replace(slow, answered_right=False)]
    rest = {"idle_core_share": 0.04, "memories": 2000, "heartsay_peak_memory_mb": 3000}
    memory = {"peak_memory_mb": 4200, "peers_memory_mb": 900}
    return latency.summarise(trials, CLIPS, {"heartsay": [200, 220, 900]}) | rest | memory


@pytest.fixture
def shown(monkeypatch, capsys):
    """What a benchmark's command prints for these figures."""
    monkeypatch.setenv("COLUMNS", "120")

    def printed(benchmark, figures):
        monkeypatch.setattr(benchmark, "measure", lambda *arguments, **options: figures)
        assert main(["eval", benchmark.__name__.rpartition(".")[2]]) == 0
        return capsys.readouterr().out

    return printed


def test_the_summary(found, shown):
    assert json.loads(json.dumps(found)) == found
    assert (found["ratio"], found["p95_ratio"], found["pipecat"], found["pipecat_ratio"]) == (3, 3, None, None)
    assert (found["recordings"], found["seconds"]) == (1, {"shortest": 3, "longest": 12})
    ours, theirs = found["heartsay"], found["stock"]
    assert (ours["answered_right"], ours["asked"], ours["stages"], ours["barge_in_ms"]["median"]) == (1, 1, STAGES, 220)
    assert (theirs["answered_right"], theirs["cut_early"], theirs["wer"], theirs["barge_in_ms"]) == (0, 2, 0.5, None)
    assert "MISSED" not in shown(latency, found)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("ratio", 2.49),
        ("p95_ratio", None),
        ("idle_core_share", 0.1),
        ("heartsay_peak_memory_mb", 4000),
        ("cut_early", 3),
        ("longest_gap_in_sentence_ms", 310),
        ("barge_in_ms", {"median": 300}),
        ("barge_in_ms", None),
        ("wer", 0.521),
    ],
)
def test_each_target_can_be_missed(found, shown, key, value):
    (found if key in found else found["heartsay"])[key] = value
    assert shown(latency, found).count("MISSED") == 1


def test_the_chart_lays_each_pipelines_stages_end_to_end(found):
    found["pipecat"] = deepcopy(found["stock"]) | {"first_llm_audio": None}
    chart = ElementTree.fromstring(waterfall(found))
    paths = (each.find("{*}path") for each in chart.iterfind(".//{*}g[@id]") if each.get("id").startswith("stage-"))
    edges = ([float(x) for x in re.findall(r"[ML] (\S+)", each.get("d"))] for each in paths)
    bars = [(min(each), max(each) - min(each)) for each in edges]
    assert len(bars) == 2 * len(STAGES)
    assert [x + width for x, width in bars[:5]] == pytest.approx([x for x, _ in bars[1:6]], abs=0.2)
    assert bars[1][1] == pytest.approx(2 * bars[0][1], abs=0.2)
    assert {"Heartsay", "800 ms", "2,400 ms"} <= set(chart.itertext())


def test_a_long_call_ends_on_the_clips_that_it_began_with():
    script = endurance.script(range(16), 100)
    assert (len(script), script[:10], script[-10:]) == (100, list(range(10)), list(range(10)))
    assert set(script[10:90]) == set(range(10, 16))
    assert endurance.script(range(16), 2) == [0, 0]


def test_a_long_call_that_slows_and_grows_is_reported(shown):
    trials = [replace(TRIAL, first_llm_audio=800 if turn < 50 else 1000) for turn in range(100)]
    found = endurance.summarise(trials, [1000] * 20 + [3000] * 40 + [3300] * 40) | {"peak_memory_mb": 3400}
    assert (found["wait_growth"], found["memory_growth"]) == (0.25, 0.1)
    assert shown(endurance, found).count("MISSED") == 2


def test_noise_is_mixed_as_loud_as_the_speech():
    speech = 0.1 * np.sin(np.arange(RATE, dtype=np.float32))
    added = with_noise(speech, np.array([3, -3, 3], np.float32)) - speech
    assert np.linalg.norm(added) == pytest.approx(np.linalg.norm(speech), rel=1e-3)
    with pytest.raises(InputError, match="silent"):
        with_noise(speech, np.zeros(9, np.float32))


def test_a_chart_that_cannot_be_written_is_refused_before_the_run(tmp_path, capsys):
    assert main(["eval", "latency", "--chart", str(tmp_path / "absent" / "chart.svg")]) == 2
    assert "cannot be written" in capsys.readouterr().err

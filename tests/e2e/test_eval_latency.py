"""The latency benchmark runs from end to end, with a scripted LLM. No time is asserted."""

from heartsay_lab.harness.utterances import QUESTIONS, REMARKS
from heartsay_lab.speed.clips import LONGEST_SECONDS, SHORTEST_SECONDS, Clip, spoken
from heartsay_lab.speed.latency import compare, find_pipecat
from heartsay_lab.speed.peer_livekit import LiveKitPipeline

# The guard refuses a reply that opens as a recent one did.
REPLIES = [
    f"{kind} bread goes well with it, and so does a sharp cheese or a plain green salad with a little lemon."
    for kind in ("Crusty", "Brown", "Warm", "Rye", "Fresh", "Toasted", "Garlic") * 4
]


def test_the_turns_run_from_two_seconds_to_over_ten(models):
    texts = sorted([*REMARKS, *(each.asked for each in QUESTIONS)], key=len)
    *shortest, longest = (clip.seconds for clip in spoken(models, ((text, None) for text in (*texts[:4], texts[-1]))))
    assert SHORTEST_SECONDS <= min(shortest) < 10 < longest <= LONGEST_SECONDS


async def test_every_pipeline_is_heard_timed_and_interrupted(runtime, say, script, monkeypatch):
    """Pipecat is among them where it is installed."""
    for limit in ("GIVE_UP_SECONDS", "IGNORED_SECONDS"):
        monkeypatch.setattr(f"heartsay_lab.speed.pipeline.{limit}", 300)
    script(*REPLIES)
    question, trials = "What goes well with soup?", []
    clip = Clip(say(question), question, "bread")
    peers = [peer for peer in (LiveKitPipeline, find_pipecat()) if peer]
    found = await compare(runtime, peers, [clip], [clip], 1, trials.append)
    names = ["heartsay", "stock", "pipecat"][: 1 + len(peers)]
    assert [trial["system"] for trial in trials] == names
    assert [name for name in names if found[name]["barge_in_ms"]] == names
    for figures in (found[name] for name in names):
        assert (figures["answered_right"], figures["without_llm_audio"]) == (1, 0)
        assert list(figures["stages"]) == ["pause", "asr", "plan", "llm", "tts", "wait"]
        assert figures["wer"] <= 0.4

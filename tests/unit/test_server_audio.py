"""/v1/audio, through the official client and a real socket."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pytest
from openai.types.audio import TranscriptionVerbose

from heartsay.perception import Reading
from heartsay.server.routes.audio import PIECE_CHARS
from heartsay.server.state import AUDIO_JOBS
from heartsay_audio import RATE
from heartsay_audio.files import decode_audio
from memory_fakes import feeling
from openai_clients import client
from server_fakes import serve as serve
from server_fakes import until
from voice_fakes import WORD_SECONDS, silence, wav

SAID = "my dog is called Biscuit"


def transcribe(served, file=None, key="unused", **fields):
    file = wav(served.runtime.analyzer.speech(SAID)) if file is None else file
    return client(served, key).audio.transcriptions.create(model="whisper-1", file=("a.wav", file), **fields)


def speak(served, text="Good morning to you.", key="unused", **fields):
    return client(served, key).audio.speech.create(model="tts-1", voice="alloy", input=text, **fields)


def test_a_recording_is_transcribed_in_each_form_and_not_stored(serve):
    served = serve()
    assert transcribe(served, language="en-GB", prompt="Biscuit", temperature=0).to_dict() == {"text": SAID}
    assert transcribe(served, response_format="text") == SAID
    delta, done = transcribe(served, stream=True)
    assert (delta.delta, done.type, done.text) == (SAID, "transcript.text.done", SAID)
    assert transcribe(served, wav(silence(1)), response_format="verbose_json").heartsay["emotion"] is None
    assert not served.turns()


def test_the_verbose_form_has_the_voices_emotion_until_the_user_refuses_that(serve):
    served, baselines = serve(), []
    served.runtime.memory.set_state("default", "voice-baseline", b"theirs")

    def sad(segments, baseline):
        baselines.append(baseline)
        return Reading(feeling("sadness").scores, 0.9)

    served.runtime.analyzer.voice_emotion = sad
    heard = TranscriptionVerbose.model_validate(transcribe(served, response_format="verbose_json").to_dict())
    voice = heard.heartsay["emotion"]["voice"]
    assert (heard.text, heard.duration, max(voice, key=voice.get)) == (SAID, pytest.approx(5 * WORD_SECONDS), "sadness")
    served.http.patch("/v1/users/default/consent", json={"voice_emotion": False})
    assert transcribe(served, response_format="verbose_json").heartsay["emotion"]["voice"] is None
    assert baselines == [b"theirs"]


def test_a_bad_recording_gets_a_400_that_names_the_cause(serve, monkeypatch):
    served = serve()
    monkeypatch.setattr("heartsay.server.routes.audio.MAX_RECORDING_SECONDS", 3)
    for file, fields, cause in [
        (b"", {}, "is empty"),
        (b"Dear diary", {}, "not audio"),
        (wav(silence(2))[:-5000], {}, "truncated"),
        (wav(silence(4)), {}, "minutes long"),
        (None, {"language": "pt"}, "only English"),
        (None, {"response_format": "srt"}, "response_format"),
    ]:
        with pytest.raises(openai.BadRequestError, match=cause):
            transcribe(served, file, **fields)
    for body in ({"json": {"file": "a.wav"}}, {"data": {"model": "whisper-1"}}, {}):
        refused = served.http.post("/v1/audio/transcriptions", **body)
        assert refused.status_code == 400 and "file" in refused.json()["error"]["message"]


def test_speech_comes_in_each_of_openais_formats(serve):
    served, seconds = serve(), 4 * WORD_SECONDS
    assert len(speak(served, response_format="pcm").content) == pytest.approx(2 * 24_000 * seconds, abs=8)
    for kind, start in {"mp3": b"ID3", "opus": b"OggS", "aac": b"\xff", "flac": b"fLaC", "wav": b"RIFF"}.items():
        file = speak(served, response_format=kind).content
        audio = decode_audio(io.BytesIO(file), kind)
        assert file.startswith(start) and len(audio) / RATE == pytest.approx(seconds, abs=0.2) and np.any(audio)
    assert speak(served).response.headers["content-type"] == "audio/mpeg"


def test_speech_has_its_speed_and_an_endless_sentence_is_spoken_in_pieces(serve):
    served, spoken = serve(), []
    served.runtime.speaker.speak = lambda text, delivery: spoken.append((text, delivery.pace)) or silence(0.1)
    speak(served, "word " * 200, speed=2)
    assert " ".join(text for text, _ in spoken).split() == ["word"] * 200
    assert all(len(text) <= PIECE_CHARS and pace == 2 for text, pace in spoken)
    for text, fields, cause in [(" \n", {}, "no words"), ("a" * 5000, {}, "4096"), ("Hi.", {"speed": 9}, "speed")]:
        with pytest.raises(openai.BadRequestError, match=cause):
            speak(served, text, **fields)


@pytest.mark.parametrize("ask", [transcribe, speak])
def test_each_needs_a_token_and_counts_against_its_rate(serve, ask):
    served = serve(settings={"server.requests_per_minute": 1})
    token = served.token("nadia")
    with pytest.raises(openai.AuthenticationError):
        ask(served)
    ask(served, key=token)
    with pytest.raises(openai.RateLimitError):
        ask(served, key=token)


def test_too_many_at_once_are_told_to_try_again(serve):
    served, go = serve(), threading.Event()
    served.runtime.speaker.speak = lambda text, delivery: go.wait() and silence(0.1)
    with ThreadPoolExecutor(AUDIO_JOBS) as threads:
        try:
            body = {"input": "Hello.", "response_format": "pcm"}
            waiting = [threads.submit(served.http.post, "/v1/audio/speech", json=body) for _ in range(AUDIO_JOBS)]
            until(lambda: served.state.audio_jobs == AUDIO_JOBS)
            with pytest.raises(openai.InternalServerError, match="as many audio requests"):
                transcribe(served)
        finally:
            go.set()
    assert {each.result().status_code for each in waiting} == {200}

"""OpenAI's transcriptions and speech. Neither is a turn, and neither stores anything."""

import json
import textwrap
from typing import Annotated, Any, BinaryIO, Literal

import numpy as np
from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel, Field

from heartsay.dialogue.consent import BASELINE_KEY, read_consent
from heartsay.errors import InputError
from heartsay.perception import NOTHING_HEARD, Reading, tidy
from heartsay.runtime import Runtime
from heartsay.server.codecs import FILES, OPENAI_RATE, FileFormat, encode_file
from heartsay.server.errors import Refusal
from heartsay.server.routes.chat import EVENT_STREAM
from heartsay.server.state import AppState
from heartsay.text import split_sentences
from heartsay.voice import SpeechSegment, words_of
from heartsay_audio import RATE, AudioError, Samples
from heartsay_audio.delivery import Delivery
from heartsay_audio.files import decode_audio, resample
from heartsay_audio.tts import Speaker

# A small file can hold a long recording, and everyone else's waits behind it.
MAX_RECORDING_SECONDS = 10 * 60
# OpenAI's own limit.
MAX_INPUT_CHARS = 4096
# Piper's memory grows with the length of a sentence, so one without an end is spoken in pieces of this length.
PIECE_CHARS = 300

router = APIRouter(prefix="/v1/audio", tags=["Audio"])


class Recording(BaseModel):
    """OpenAI's other fields, `model` among them, are accepted and ignored."""

    file: UploadFile = Field(description="WAV, FLAC, MP3, Ogg, Opus, WebM or M4A.")
    language: str = Field(default="en", description="Only English is understood.")
    response_format: Literal["json", "text", "verbose_json"] = "json"
    stream: bool = False


class Transcription(BaseModel):
    """The words of a recording. All but `text` come only with `verbose_json`."""

    text: str
    language: str | None = None
    duration: float | None = None
    heartsay: dict[str, Any] | None = Field(default=None, description="Emotion, intent and risk, as in a turn.")


class Speech(BaseModel):
    """OpenAI's other fields, such as `model` and `voice`, are accepted and ignored: the voice is `tts.voice`."""

    input: str = Field(min_length=1, max_length=MAX_INPUT_CHARS, examples=["Good morning."])
    response_format: FileFormat = "mp3"
    speed: float = Field(default=1, ge=0.25, le=4)
    stream_format: Literal["audio"] = "audio"


@router.post(
    "/transcriptions",
    summary="Transcribe a recording",
    response_model=Transcription,
    responses={200: {"description": "The words.", "content": {"text/plain": {}, EVENT_STREAM: {}}}},
)
async def transcribe(
    request: Request, state: AppState, recording: Annotated[Recording, Form(media_type="multipart/form-data")]
) -> Response:
    """With `verbose_json`, the emotion too. It is read from the voice only if the user allows that."""
    user = state.caller(request)
    if recording.language.lower().partition("-")[0] != "en":
        raise Refusal(400, "invalid_input", "Heartsay understands only English: leave out language.", param="language")
    verbose = recording.response_format == "verbose_json"
    heard = await state.audio_job(lambda: _transcribed(state.runtime, user, recording.file.file, verbose=verbose))
    if recording.stream:
        events = (
            {"type": "transcript.text.delta", "delta": heard.text},
            {"type": "transcript.text.done", **heard.model_dump(exclude_unset=True)},
        )
        return Response("".join(f"data: {json.dumps(each)}\n\n" for each in events), media_type=EVENT_STREAM)
    if recording.response_format == "text":
        return PlainTextResponse(heard.text)
    return JSONResponse(heard.model_dump(exclude_unset=True))


@router.post(
    "/speech",
    summary="Speak a text",
    response_class=Response,
    responses={200: {"description": "Mono at 24 kHz.", "content": {each.media_type: {} for each in FILES.values()}}},
)
async def speak(request: Request, state: AppState, speech: Speech) -> Response:
    """In Heartsay's voice. The text is the caller's own, so the guard does not read it."""
    state.authorize(request)
    state.check_length(speech.input)
    kind = speech.response_format
    file = await state.audio_job(lambda: encode_file(_spoken(state.runtime.speaker, speech), kind))
    return Response(file, media_type=FILES[kind].media_type)


def _transcribed(runtime: Runtime, user: str | None, file: BinaryIO, *, verbose: bool) -> Transcription:
    try:
        audio = decode_audio(file, "The file", MAX_RECORDING_SECONDS)
    except AudioError as error:
        raise Refusal(400, "invalid_audio", str(error), param="file") from None
    segments = runtime.analyzer.analyze_recording(audio)
    text = words_of(segments)
    if not verbose:
        return Transcription(text=text)
    read = runtime.perceiver.read(text, _voice(runtime, user, segments)).to_json() if text else NOTHING_HEARD
    return Transcription(text=text, language="english", duration=len(audio) / RATE, heartsay=read)


def _voice(runtime: Runtime, user: str | None, segments: list[SpeechSegment]) -> Reading | None:
    """The user's baseline is read but not changed, as the recording may be of someone else."""
    allowed = [runtime.settings.consent, *([] if user is None else [read_consent(runtime.memory, user)])]
    if not all(each.voice_emotion for each in allowed):
        return None
    remembers = all(each.memory for each in allowed)
    baseline = runtime.memory.get_state(user, BASELINE_KEY) if user and remembers else None
    return runtime.analyzer.voice_emotion(segments, baseline)


def _spoken(speaker: Speaker, speech: Speech) -> Samples:
    delivery = Delivery(pace=speech.speed, pauses=1 / speech.speed)
    lines = [piece for line in speech.input.splitlines() for piece in _pieces(tidy(line))]
    parts = [speaker.speak(each, delivery) for each in lines]
    if not sum(map(len, parts)):
        raise InputError("The input has no words to speak: send some.")
    return resample(np.concatenate(parts), speaker.rate, OPENAI_RATE)


def _pieces(line: str) -> list[str]:
    return [piece for sentence in split_sentences(line) for piece in textwrap.wrap(sentence, PIECE_CHARS)]

"""The `openai` SDK's Realtime client, with every event checked against the SDK's own types."""

import asyncio
import base64
import io
from contextlib import asynccontextmanager
from itertools import groupby

import numpy as np
import openai
import soundfile
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter

from heartsay_audio import RATE
from heartsay_audio.files import resample
from server_fakes import GIVE_UP_SECONDS
from voice_fakes import STEP, LevelAnalyzer

SERVER_EVENT = TypeAdapter(RealtimeServerEvent)
ENCODINGS = {"audio/pcm": ("PCM_16", 24_000), "audio/pcmu": ("ULAW", 8000), "audio/pcma": ("ALAW", 8000)}
HEARD = "conversation.item.input_audio_transcription.completed"
AUDIO = "response.output_audio.delta"


class SteadyAnalyzer(LevelAnalyzer):
    """For audio that has been resampled, which rings where one word's level meets the next."""

    def transcribe(self, audio, *hint):
        runs = [(level, len(list(run))) for level, run in groupby(np.rint(audio / STEP).astype(int))]
        steady = [level for level, length in runs if length > RATE // 20]
        return super().transcribe(np.array(steady) * STEP)


def encoded(audio, encoding="audio/pcm"):
    (subtype, rate), file = ENCODINGS[encoding], io.BytesIO()
    soundfile.write(file, resample(audio, RATE, rate), rate, subtype, format="RAW")
    return file.getvalue()


class Client:
    def __init__(self, connection):
        self.connection, self.log = connection, []

    async def until(self, kind):
        while True:
            event = SERVER_EVENT.validate_json(await asyncio.wait_for(self.connection.recv_bytes(), GIVE_UP_SECONDS))
            self.log.append(event)
            if event.type == kind:
                return event
            assert event.type != "error", event.error

    async def update(self, **session):
        await self.connection.session.update(session={"type": "realtime"} | session)
        return (await self.until("session.updated")).session

    async def speak(self, *audio, encoding="audio/pcm"):
        raw = encoded(np.concatenate(audio), encoding)
        await self.connection.input_audio_buffer.append(audio=base64.b64encode(raw).decode())

    async def write(self, text, role="user"):
        part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        await self.connection.conversation.item.create(item={"type": "message", "role": role, "content": [part]})
        return (await self.until("conversation.item.done")).item

    async def respond(self, **response):
        await self.connection.response.create(response=response)
        return await self.until("response.done")

    async def listen(self, seconds):
        while self.seconds() < seconds:
            await self.until(AUDIO)

    async def refusal(self, **event):
        await self.connection.send(event | {"event_id": "mine"})
        error = (await self.until("error")).error
        assert error.event_id == "mine"
        return error

    def all(self, kind):
        return [each for each in self.log if each.type == kind]

    def audio(self, encoding="audio/pcm"):
        (subtype, rate), raw = ENCODINGS[encoding], b"".join(base64.b64decode(each.delta) for each in self.all(AUDIO))
        layout = {"format": "RAW", "subtype": subtype, "samplerate": rate, "channels": 1}
        return resample(soundfile.read(io.BytesIO(raw), dtype="float32", **layout)[0], rate) if raw else np.zeros(0)

    def seconds(self, encoding="audio/pcm"):
        """Of the fake speaker's hum."""
        return np.count_nonzero(np.abs(self.audio(encoding) - 0.5) < 0.1) / RATE


def words(done):
    [part] = done.response.output[0].content
    return part.transcript or part.text


@asynccontextmanager
async def connected(served, key="unused", model="heartsay", **query):
    options = {"proxy": None, "max_queue": None}
    async with (
        openai.AsyncOpenAI(base_url=f"{served.url}/v1", api_key=key) as sdk,
        sdk.realtime.connect(model=model, extra_query=query, websocket_connection_options=options) as connection,
    ):
        client = Client(connection)
        client.created = await client.until("session.created")
        yield client

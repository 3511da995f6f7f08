"""LiveKit text streams, from one participant and to nobody else.

In version 1.1.21 of the SDK, `stream_text` addresses only a stream's header. So does `send_text`, for a long message,
and for any message to an older client. The server then gives the chunks, which hold the words, to everyone in the room.
So each packet is addressed here, through the SDK's private interface; livekit-agents 1.8 pins that SDK to one version.
Version 1.2.1 addresses every packet: move to `stream_text` with livekit-agents 1.9, which pins it. That needs
livekit-local-inference 0.3. An older SDK is no way out: 1.1.14 gives everyone the trailer, with the reply's mood.
"""

import asyncio
import logging
import time
import uuid
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any, Self

from livekit import rtc
from livekit.rtc._ffi_client import FfiClient
from livekit.rtc._proto.ffi_pb2 import FfiRequest
from livekit.rtc._proto.room_pb2 import DataStream

from heartsay.errors import InputError
from heartsay.rate_limit import RateLimiter

logger = logging.getLogger(__name__)

# A packet holds 15,000 bytes, and a character takes up to four. Clients decode each chunk on its own.
CHUNK_CHARS = 3_500
SEND_SECONDS = 10.0
READ_SECONDS = 30.0
# As for any turn.
MAX_CHARACTERS = 40_000


async def read_message(reader: rtc.TextStreamReader, rate: RateLimiter) -> str:
    """Read a participant's whole message, and close the reader.

    Raises `InputError` if it is over their rate, too long, or cut short.
    """
    with closing(reader):
        rate.spend()
        text = ""
        try:
            async with asyncio.timeout(READ_SECONDS):
                async for part in reader:
                    if len(text := text + part) > MAX_CHARACTERS:
                        raise InputError(f"The message is over {MAX_CHARACTERS:,} characters long: split it.")
        except (TimeoutError, rtc.StreamError):
            raise InputError("The message did not arrive whole: send it again.") from None
        return text


class TextStream:
    """One outgoing message, which may be written in parts. `TextSender.open` makes it."""

    def __init__(
        self, sender: "TextSender", topic: str, attributes: Mapping[str, str], on_behalf_of: str | None
    ) -> None:
        self._sender, self._on_behalf_of, self._id, self._chunks = sender, on_behalf_of, str(uuid.uuid4()), 0
        header = DataStream.Header(
            stream_id=self._id,
            timestamp=int(time.time() * 1000),
            mime_type="text/plain",
            topic=topic,
            attributes=attributes,
            text_header=DataStream.TextHeader(operation_type=DataStream.OperationType.CREATE),
        )
        sender.put("header", header, on_behalf_of)

    def write(self, text: str) -> None:
        """Queue more of the text."""
        for start in range(0, len(text), CHUNK_CHARS):
            content = text[start : start + CHUNK_CHARS].encode(errors="replace")
            chunk = DataStream.Chunk(stream_id=self._id, chunk_index=self._chunks, content=content)
            self._sender.put("chunk", chunk, self._on_behalf_of)
            self._chunks += 1

    def close(self, attributes: Mapping[str, str] | None = None) -> None:
        """End the message, adding these attributes."""
        trailer = DataStream.Trailer(stream_id=self._id, reason="", attributes=attributes)
        self._sender.put("trailer", trailer, self._on_behalf_of)


class TextSender:
    """Sends text to the participant with this identity, in order, without making its caller wait.

    It works inside `async with`, whose end waits for what is queued. What cannot be sent is dropped.
    """

    def __init__(self, room: rtc.Room, identity: str) -> None:
        self._room, self._identity = room, identity
        self._packets: asyncio.Queue[tuple[str, Any, str | None]] = asyncio.Queue()
        self.stopped = False
        """Set as soon as the person leaves, since the next one to hold their identity may be someone else."""

    async def __aenter__(self) -> Self:
        self._sending = asyncio.create_task(self._send_all())
        return self

    async def __aexit__(self, *exception: object) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._packets.join(), SEND_SECONDS)
        self._sending.cancel()
        await asyncio.wait([self._sending])

    def open(self, topic: str, attributes: Mapping[str, str], on_behalf_of: str | None = None) -> TextStream:
        """Start a message. `on_behalf_of` shows it as another participant's, which only an agent may do."""
        return TextStream(self, topic, attributes, on_behalf_of)

    def send(
        self, topic: str, text: str, attributes: Mapping[str, str] | None = None, on_behalf_of: str | None = None
    ) -> None:
        """Queue a whole message."""
        stream = self.open(topic, attributes or {}, on_behalf_of)
        stream.write(text)
        stream.close()

    def put(self, part: str, packet: Any, on_behalf_of: str | None) -> None:
        """Queue a stream's header, chunk or trailer."""
        self._packets.put_nowait((part, packet, on_behalf_of))

    async def _send_all(self) -> None:
        while True:
            part, packet, on_behalf_of = await self._packets.get()
            with suppress(TimeoutError):  # the room is reconnecting, and a late caption is of no use
                if self._room.isconnected() and not self.stopped:
                    await asyncio.wait_for(self._send(part, packet, on_behalf_of), SEND_SECONDS)
            self._packets.task_done()

    async def _send(self, part: str, packet: Any, on_behalf_of: str | None) -> None:
        agent, name = self._room.local_participant, f"send_stream_{part}"
        fields: Any = {
            part: packet,
            "local_participant_handle": agent._ffi_handle.handle,
            "destination_identities": [self._identity],
            "sender_identity": on_behalf_of or agent.identity,
        }
        ffi = FfiClient.instance
        answers = ffi.queue.subscribe(filter_fn=lambda event: event.WhichOneof("message") == name)
        try:
            ticket = getattr(ffi.request(FfiRequest(**{name: fields})), name).async_id
            answer = await answers.wait_for(lambda event: getattr(event, name).async_id == ticket)
        finally:
            ffi.queue.unsubscribe(answers)
        if error := getattr(answer, name).error:
            logger.debug("A caption was not sent: %s", error)

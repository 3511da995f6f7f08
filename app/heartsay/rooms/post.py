"""LiveKit text streams that reach one participant and nobody else.

The SDK's `send_text` and `stream_text` address only a stream's header. The server then gives its chunks, which hold
the words, to everyone in the room, and it is their clients that discard them. So each packet is addressed here,
through the SDK's private interface; livekit-agents pins that SDK to one version.
"""

import asyncio
import logging
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from livekit import rtc
from livekit.rtc._ffi_client import FfiClient
from livekit.rtc._proto.ffi_pb2 import FfiRequest
from livekit.rtc._proto.room_pb2 import DataStream

logger = logging.getLogger(__name__)

# A packet holds 15,000 bytes, and a character takes up to four. Clients decode each chunk on its own.
CHUNK_CHARS = 3_500
SEND_SECONDS = 10.0


class Stream:
    """One message, which may be written in parts."""

    def __init__(self, post: "Post", topic: str, attributes: Mapping[str, str], sender: str | None) -> None:
        self._post, self._sender, self._id, self._chunks = post, sender, str(uuid.uuid4()), 0
        header = DataStream.Header(
            stream_id=self._id,
            timestamp=int(time.time() * 1000),
            mime_type="text/plain",
            topic=topic,
            attributes=attributes,
            text_header=DataStream.TextHeader(operation_type=DataStream.OperationType.CREATE),
        )
        post.put("header", header, sender)

    def write(self, text: str) -> None:
        for start in range(0, len(text), CHUNK_CHARS):
            content = text[start : start + CHUNK_CHARS].encode(errors="replace")
            chunk = DataStream.Chunk(stream_id=self._id, chunk_index=self._chunks, content=content)
            self._post.put("chunk", chunk, self._sender)
            self._chunks += 1

    def close(self, attributes: Mapping[str, str] | None = None) -> None:
        trailer = DataStream.Trailer(stream_id=self._id, reason="", attributes=attributes)
        self._post.put("trailer", trailer, self._sender)


class Post:
    """Sends in order, without making its caller wait."""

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

    def open(self, topic: str, attributes: Mapping[str, str], sender: str | None = None) -> Stream:
        """`sender` shows the stream as another participant's, which only an agent may do."""
        return Stream(self, topic, attributes, sender)

    def send(
        self, topic: str, text: str, attributes: Mapping[str, str] | None = None, sender: str | None = None
    ) -> None:
        stream = self.open(topic, attributes or {}, sender)
        stream.write(text)
        stream.close()

    def put(self, part: str, packet: Any, sender: str | None) -> None:
        self._packets.put_nowait((part, packet, sender))

    async def _send_all(self) -> None:
        while True:
            part, packet, sender = await self._packets.get()
            with suppress(TimeoutError):  # the room is reconnecting, and a late caption is of no use
                if self._room.isconnected() and not self.stopped:
                    await asyncio.wait_for(self._send(part, packet, sender), SEND_SECONDS)
            self._packets.task_done()

    async def _send(self, part: str, packet: Any, sender: str | None) -> None:
        agent, name = self._room.local_participant, f"send_stream_{part}"
        fields: Any = {
            part: packet,
            "local_participant_handle": agent._ffi_handle.handle,
            "destination_identities": [self._identity],
            "sender_identity": sender or agent.identity,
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

"""One reply of a call, as the events of a Realtime response."""

import math
from typing import Any

from heartsay.dialogue.steering import CHARACTERS_PER_TOKEN
from heartsay.llm import ToolCall
from heartsay.server.realtime import schema
from heartsay.server.realtime.audio import Encoder
from heartsay.server.realtime.items import Item, Items
from heartsay.server.tools import new_id
from heartsay.voice.events import ReplyClause
from heartsay.voice.playback import SpokenReply


class ResponseWriter:
    """Making one sends `response.created`. Its message is added at the first clause, as it may have only calls."""

    def __init__(self, items: Items, reply: SpokenReply, options: schema.Response, encoding: schema.Encoding) -> None:
        self.id, self.reply = new_id("resp"), reply
        self.message: Item | None = None
        self._items, self._options, self._encoder = items, options, Encoder(encoding)
        self._text = ""
        self._words = "output_audio_transcript" if options.aloud else "output_text"
        self._key = "transcript" if options.aloud else "text"
        items.send("response.created", response=self._described("in_progress", []))

    def say(self, clause: ReplyClause) -> None:
        """Send a clause's words, ahead of its audio."""
        if not self.message:
            self.message = self._begin({"type": "message", "role": "assistant", "content": []}, 0)
            self._send_part("response.content_part.added", part=self._part())
        delta = " " * bool(self._text) + clause.text
        self._text += delta
        more = {"heartsay": {"crisis": clause.help.to_json()}} if clause.help else {}
        self._send_part(f"response.{self._words}.delta", delta=delta, **more)

    def play(self, pcm: bytes, *, last: bool = False) -> None:
        """Send a block of the reply's audio."""
        if self.message and self._options.aloud and (delta := self._encoder.encode(pcm, last=last)):
            self._send_part("response.output_audio.delta", delta=delta)

    def finish(self, cancelled_by: str) -> dict[str, ToolCall]:
        """Send the rest, and give its calls of tools by their ids. A reply that was cut off makes none."""
        cut, clauses = self.reply.cut, self.reply.clauses
        too_long = bool(clauses and clauses.too_long)
        output = [self._end_message(self.message, whole=not (cut or too_long))] if self.message else []
        calls = {new_id("call"): each for each in (clauses.calls if clauses and not cut else ())}
        for call_id, call in calls.items():
            output.append(self._call(call_id, call, len(output)))
        status = "cancelled" if cut else "incomplete" if too_long else "completed"
        details = {"type": status, "reason": cancelled_by if cut else "max_output_tokens"}
        response = self._described(status, output) | {"usage": self._usage()}
        response["status_details"] = None if status == "completed" else details
        self._items.send("response.done", response=response, heartsay=self._reading())
        return calls

    def _end_message(self, message: Item, *, whole: bool) -> Item:
        if self._options.aloud:
            if not self.reply.cut:
                self.play(b"", last=True)
            self._send_part("response.output_audio.done")
        self._send_part(f"response.{self._words}.done", **{self._key: self._text})
        part = self._part()
        self._send_part("response.content_part.done", part=part)
        content = [part | {"type": f"output_{part['type']}"}]
        return self._end(message, 0, content=content, status="completed" if whole else "incomplete")

    def _call(self, call_id: str, call: ToolCall, index: int) -> Item:
        item = self._begin({"type": "function_call", "call_id": call_id, "name": call.name, "arguments": ""}, index)
        where = {"response_id": self.id, "item_id": item["id"], "output_index": index, "call_id": call_id}
        self._items.send("response.function_call_arguments.delta", delta=call.arguments, **where)
        self._items.send("response.function_call_arguments.done", name=call.name, arguments=call.arguments, **where)
        return self._end(item, index, arguments=call.arguments, status="completed")

    def _begin(self, item: Item, index: int) -> Item:
        item = item | {"id": new_id("item"), "object": "realtime.item", "status": "in_progress"}
        where = {"response_id": self.id, "output_index": index}
        self._items.send("response.output_item.added", item=item, heartsay=self._reading(), **where)
        return self._items.add(item)

    def _end(self, item: Item, index: int, **fields: object) -> Item:
        item = self._items.change(item, **fields)
        self._items.send("conversation.item.done", item=item)
        self._items.send("response.output_item.done", response_id=self.id, output_index=index, item=item)
        return item

    def _part(self) -> dict[str, str]:
        return {"type": "audio" if self._options.aloud else "text", self._key: self._text}

    def _send_part(self, kind: str, **fields: object) -> None:
        assert self.message
        where = {"response_id": self.id, "item_id": self.message["id"], "output_index": 0, "content_index": 0}
        self._items.send(kind, **where, **fields)

    def _described(self, status: str, output: list[Item]) -> dict[str, Any]:
        return {
            "id": self.id,
            "object": "realtime.response",
            "status": status,
            "output": output,
            "output_modalities": ["audio" if self._options.aloud else "text"],
            "metadata": self._options.metadata,
        }

    def _usage(self) -> dict[str, int]:
        words = self.reply.utterance.text if self.reply.utterance else ""
        asked, said = (math.ceil(len(each) / CHARACTERS_PER_TOKEN) for each in (words, self._text))
        return {"input_tokens": asked, "output_tokens": said, "total_tokens": asked + said}

    def _reading(self) -> dict[str, Any] | None:
        """What is known of the turn before it is stored. None for words that answer no turn."""
        plan, clauses = self.reply.plan, self.reply.clauses
        if not (plan and clauses):
            return None
        turn = plan.result(clauses, "", "")
        more = {"policy": turn.policy.to_json(), "error": turn.error, "tool_error": turn.tool_error}
        return turn.perception.to_json() | more

"""One call's use of tools: one that only reads runs at once, and any other is read back and waits for a yes."""

import json
import re
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Event

from heartsay.dialogue.context import Context
from heartsay.dialogue.errand import Errand
from heartsay.dialogue.mcp_tools.toolbox import Output, Toolbox
from heartsay.dialogue.policy import Move
from heartsay.dialogue.prompt import as_data, quotable
from heartsay.dialogue.tools import ToolResult
from heartsay.errors import HeartsayError
from heartsay.llm import ToolCall, ToolOffer
from heartsay.perception import Act

GOING_AHEAD, LEFT = "Okay, I'll do that now.", "Okay, I haven't done it."
STOPPED = "I was interrupted, so I haven't done it."
DONE, FAILED = "That's done.", "That didn't work: the tool gave an error."
NO_ANSWER = "The tool didn't answer, so I can't tell whether that was done."
UNREACHABLE = "I can't reach that tool just now."
TOO_LONG = "That is too long for me to read back, so I haven't done it."
# A yes covers only what has been heard, and more than this cannot be followed by ear.
READ_BACK_CHARS = 400
# A later yes is more likely the answer to something else.
YES_WITHIN = timedelta(minutes=2)


@dataclass(frozen=True)
class _Asked:
    call: ToolCall
    question: str
    time: datetime


def question_for(call: ToolCall) -> str:
    """The tool and all of its arguments, exactly as they would be sent."""

    def spoken(name: str) -> str:
        return as_data(re.sub(r"[_.-]+|(?<=[a-z])(?=[A-Z])", " ", name).lower())

    given = [f'{spoken(name)} "{quotable(str(value))}"' for name, value in json.loads(call.arguments).items()]
    return f'Shall I run "{spoken(call.name)}"{", with " * bool(given)}{", and ".join(given)}?'


class ToolUse:
    """A tool that may change something runs only when the turn that agrees to it is committed."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._asked: _Asked | None = None
        self.outcomes: deque[str] = deque()
        """Lines that say how those ended, for the call to speak at a lull. Any thread may take one."""

    def errand(
        self, context: Context, last_reply: str, choose: Callable[[ToolOffer], list[ToolCall]], cancel: Event
    ) -> Errand | None:
        """What a tool does for the turn, if anything. `last_reply` is as much of it as was heard."""
        turn, asked = context.perception, self._asked
        # Talk of forgetting may have come between.
        was_last = asked and asked.question.startswith(last_reply[: len(asked.question)])
        asked = asked if asked and was_last and context.now - asked.time <= YES_WITHIN else None
        if asked and turn.is_plain_yes:
            return self._go_ahead(asked.call) if asked.question in last_reply else self._ask(asked.call, context.now)
        tools, calls = self._toolbox.tools(), []
        if tools and (turn.may_ask or asked):
            with suppress(HeartsayError):  # it is logged, and the turn gets an ordinary reply
                calls = choose(ToolOffer(tuple(each.tool for each in tools.values()), parallel=False))
        refused = asked if turn.does(Act.YES, Act.NO, Act.UNSURE, Act.STOP) else None
        if not calls or cancel.is_set() or (refused and calls == [refused.call]):
            # Left to the LLM, a half-hearted yes might be told that the thing is done.
            return _says(LEFT) if refused else None
        if not tools[calls[0].name].read_only:
            return self._ask(calls[0], context.now)
        if (output := self._toolbox.run(calls[0]).result()) is None:
            return _says(UNREACHABLE)
        result = ToolResult(calls[0], f"It failed. {output.text}" if output.failed else output.text)
        return Errand("", lambda _: None, Move.USE_TOOL, results=(result,))

    def change_subject(self) -> None:
        """A turn has been committed, so a yes no longer answers the question before it."""
        self._asked = None

    def _ask(self, call: ToolCall, now: datetime) -> Errand:
        if len(question := question_for(call)) > READ_BACK_CHARS:
            return _says(TOO_LONG)

        def wait_for_yes(turn_id: str) -> None:
            self._asked = _Asked(call, question, now)

        return Errand(question, wait_for_yes, Move.ASK_FIRST)

    def _go_ahead(self, call: ToolCall) -> Errand:
        """Speaking over the line is the last chance to stop it."""

        def tell(ended: Future[Output | None]) -> None:
            output = None if ended.cancelled() else ended.result()
            self.outcomes.append(NO_ANSWER if output is None else FAILED if output.failed else DONE)

        def run(turn_id: str) -> None:
            self._toolbox.run(call).add_done_callback(tell)

        return Errand(GOING_AHEAD, run, Move.USE_TOOL, if_cut=lambda: self.outcomes.append(STOPPED))


def _says(line: str) -> Errand:
    return Errand(line, lambda _: None, Move.USE_TOOL)

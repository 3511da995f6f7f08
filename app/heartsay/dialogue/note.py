"""What a turn's prompt adds to the person's words: the memories recalled for it."""

from datetime import datetime

from heartsay.dialogue.context import Context
from heartsay.dialogue.policy import Move, Policy
from heartsay.dialogue.prompt import memory_line, quoted
from heartsay.memory import Recalled


def recalled_lines(context: Context, policy: Policy, already_shown: str) -> list[str]:
    """A memory that the prompt already holds is repeated only for a question about it."""
    asked = Move.RECALL in policy.moves
    memories = [each for each in context.memories if asked or each.past or quoted(each.text)[1:-2] not in already_shown]
    lines = [_line(memory, context.now) for memory in memories]
    if context.stressor and Move.ASK_AFTER in policy.moves:
        lines.append(memory_line(context.stressor.text, context.stressor.recorded_at, context.now))
    return lines


def _line(memory: Recalled, now: datetime) -> str:
    line = memory_line(memory.passage or memory.text, memory.time, now, memory.speaker)
    if memory.in_reply_to:
        line = f"asked {quoted(memory.in_reply_to)}, {line}"
    return line + (f", meaning {memory.when}" if memory.when else "") + ", which is no longer so" * memory.past

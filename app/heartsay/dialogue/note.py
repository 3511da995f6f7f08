"""What a turn's prompt adds to the person's words: the memories recalled for it."""

from datetime import datetime

from heartsay.dialogue.context import Context
from heartsay.dialogue.policy import Move, Policy
from heartsay.dialogue.prompt import memory_line, quoted
from heartsay.memory import Recalled
from heartsay.perception import Act


def recalled_lines(context: Context, policy: Policy, already_shown: str) -> list[str]:
    """A memory that the prompt already holds is repeated only for a question about it."""
    asked = Move.RECALL in policy.moves
    bearing = [each for each in context.memories if each.relevant] or context.memories
    memories = [each for each in bearing if asked or each.past or not _is_shown(each, already_shown)]
    tried = what_was_tried(context, policy)
    lines = [
        recalled_line(each, context.now) for each in memories if not any(each.text in texts for texts in tried.values())
    ]
    lines += [f"{heading}: {quoted(*texts)}" for heading, texts in tried.items()]
    if context.stressor and Move.ASK_AFTER in policy.moves:
        lines.append(memory_line(context.stressor.text, context.stressor.recorded_at, context.now))
    elif (made := context.suggestion) and Move.ASK_AFTER in policy.moves:
        lines.append(memory_line(made.suggestion or "", made.reply.time, context.now, "you"))
    return lines


def what_was_tried(context: Context, policy: Policy) -> dict[str, tuple[str, ...]]:
    """By heading, what a reply that suggests something must know."""
    lessons, moves = context.lessons, policy.moves
    found = {
        "this did not help them": lessons.did_not,
        "this helped them before": lessons.helped,
        "they told you what they tried": lessons.tried,
    }
    asked = Move.RECALL in moves and context.perception.does(Act.ADVICE)
    suggests = Move.SUGGEST in moves or Move.ONE_STEP in moves or asked
    return {heading: texts for heading, texts in found.items() if texts and suggests}


def _is_shown(memory: Recalled, prompt: str) -> bool:
    return all(quoted(text)[1:-2] in prompt for text in (memory.text, *memory.corrections))


def recalled_line(memory: Recalled, now: datetime) -> str:
    """A memory for a prompt, with what it answered and whether it still holds."""
    line = memory_line(memory.passage or memory.text, memory.time, now, memory.speaker)
    if memory.in_reply_to:
        line = f"asked {quoted(memory.in_reply_to)}, {line}"
    line += (f", meaning {memory.when}" if memory.when else "") + ", which is no longer so" * memory.past
    # A correction speaks for itself, and one that the judge mistook then does no harm.
    return f"{line}, but later they said: {quoted(*memory.corrections)}" if memory.corrections else line

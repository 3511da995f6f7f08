"""Messages as the tokens that one model was trained to read."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from heartsay.llm.interface import Message
from heartsay.llm.tools import CALL_TAGS, CLOSE, OPEN, ToolOffer

_MARK = "\ue000"
# transformers' own tag, which marks the words to train on and prints nothing.
_GENERATION_TAG = re.compile(r"{%-? *(?:end)?generation *-?%}")
# SmolLM3's template obeys these wherever they stand in a system message. The last leaves out its own header, whose
# date would differ from the prompt's and spoil the cache each midnight.
_SWITCHES = ("/think", "/no_think", "/system_override")
# For a template that has no place for tools, such as SmolLM2's.
_CALLING = f'To call one, write only {OPEN}{{"name": "its name", "arguments": {{...}}}}{CLOSE}. The tools:'


def shared_length(one: list[int], other: list[int]) -> int:
    """How many tokens the two start with in common."""
    size = min(len(one), len(other))
    return size if one[:size] == other[:size] else next(at for at in range(size) if one[at] != other[at])


class ChatTemplate:
    """The tokenizer and chat template of a model folder, with thinking turned off."""

    def __init__(self, folder: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        extras = json.loads((folder / "tokenizer_config.json").read_bytes())
        source = extras.get("chat_template") or (folder / "chat_template.jinja").read_text("utf-8")
        extras |= {"enable_thinking": False, "strftime_now": lambda form: datetime.now().astimezone().strftime(form)}
        templates = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        self._template = templates.from_string(_GENERATION_TAG.sub("{# #}", source), globals=extras)
        switches = _SWITCHES if _SWITCHES[-1] in source else ()
        self._own_header = "".join(switches[-1:])
        self._has_tools = "tools" in source
        self.added: dict[int, str] = {
            at: each.content for at, each in self.tokenizer.get_added_tokens_decoder().items()
        }
        """The tokens that mark turns, thinking and tool calls."""
        self._markup = re.compile("|".join(map(re.escape, (_MARK, *self.added.values(), *switches))))

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def first_tokens(self, words: Mapping[str, float]) -> dict[int, float]:
        """The same values, keyed by each word's first token."""
        return {self.encode(word)[0]: value for word, value in words.items()}

    def all_tokens(self, texts: Mapping[str, float]) -> dict[tuple[int, ...], float]:
        """The same values, by the tokens of each text."""
        return {tuple(self.encode(text)): value for text, value in texts.items()}

    def ends_with_tools(self, ends: set[int]) -> set[int]:
        """Of the tokens that end an answer, those that still do when it may call a tool."""
        return {token for token in ends if self.added.get(token) not in CALL_TAGS}

    def tokens(
        self, messages: Sequence[Message], *, start: str = "", left_open: bool = False, tools: ToolOffer | None = None
    ) -> list[int]:
        """The prompt for an answer or, left open, up to the end of the last message's words.

        With `tools`, the first message must be the system's, and the answer is started as far as they decide it.
        """
        # What a person says stays text: it cannot close their turn and open another.
        turns = [{"role": each.role, "content": self._markup.sub(" ", each.text)} for each in messages]
        if left_open:
            turns[-1]["content"] += _MARK
        offered = tools.tools if tools else ()
        listed = json.loads(self._markup.sub(" ", json.dumps([each.to_json() for each in offered])))
        if listed and not self._has_tools:
            outlines = self._markup.sub(" ", "\n".join(each.outline() for each in offered))
            turns[0]["content"] += f"\n{_CALLING}\n{outlines}"
        elif turns[0]["role"] == "system" and not listed:  # SmolLM3 lists the tools in its own header
            turns[0]["content"] += self._own_header
        prompt = self._template.render(messages=turns, tools=listed, add_generation_prompt=True)
        return self.encode(prompt.partition(_MARK)[0] + (tools.start if tools else self._markup.sub(" ", start)))

"""Messages as the tokens that one model was trained to read."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from heartsay.llm.interface import Message

_MARK = "\ue000"
# transformers' own tag, which marks the words to train on and prints nothing.
_GENERATION_TAG = re.compile(r"{%-? *(?:end)?generation *-?%}")
# SmolLM3's template obeys these wherever they stand in a system message. The last leaves out its own header, whose
# date would differ from the prompt's and spoil the cache each midnight.
_SWITCHES = ("/think", "/no_think", "/system_override")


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
        self.added: dict[int, str] = {
            at: each.content for at, each in self.tokenizer.get_added_tokens_decoder().items()
        }
        """The tokens that mark turns, thinking and tool calls."""
        self._markup = re.compile("|".join(map(re.escape, (_MARK, *self.added.values(), *switches))))

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def tokens(self, messages: Sequence[Message], *, start: str = "", left_open: bool = False) -> list[int]:
        """The prompt for an answer or, left open, up to the end of the last message's words."""
        # What a person says stays text: it cannot close their turn and open another.
        turns = [{"role": each.role, "content": self._markup.sub(" ", each.text)} for each in messages]
        if left_open:
            turns[-1]["content"] += _MARK
        if turns[0]["role"] == "system":
            turns[0]["content"] += self._own_header
        prompt = self._template.render(messages=turns, add_generation_prompt=True)
        return self.encode(prompt.partition(_MARK)[0] + self._markup.sub(" ", start))

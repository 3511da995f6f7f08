"""A tokenizer of whole words, with chat templates in the manner of SmolLM2's and SmolLM3's."""

import json

from tokenizers import Tokenizer, models, pre_tokenizers

ADDED = ["<|im_start|>", "<|im_end|>", "<think>", "</think>"]
WORDS = ["[UNK]", "system", "user", "assistant", "header", "reasons", "/think", "/no_think", "/system_override"]
VOCABULARY = [*ADDED, *WORDS, *(f"w{at}" for at in range(115))]
PLAIN_TEMPLATE = """\
{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content }}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
THINKING_TEMPLATE = """\
{% set rules = messages[0].content %}
{% set thinks = "/no_think" not in rules and ("/think" in rules or enable_thinking is not defined or enable_thinking) %}
<|im_start|>system
{% if "/system_override" not in rules %}header {{ strftime_now("%Y") }}
{% for tool in tools %}{{ tool.name }} {{ tool.description }} {% endfor %}{% endif %}
{{ rules.replace("/system_override", "") }}<|im_end|>
{% for message in messages[1:] %}<|im_start|>{{ message.role }}
{% generation %}{{ message.content }}{% endgeneration %}<|im_end|>
{% endfor %}<|im_start|>assistant
{% if thinks %}reasons{% else %}<think></think>{% endif %}"""


def write_tokenizer(folder, *, thinking=False):
    """The thinking model's template is a file of its own, and its thinking tags are not special tokens."""
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(VOCABULARY)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(ADDED[:2])
    tokenizer.add_tokens(ADDED[2:])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({} if thinking else {"chat_template": PLAIN_TEMPLATE}))
    if thinking:
        (folder / "chat_template.jinja").write_text(THINKING_TEMPLATE)

"""A process that takes turns until it is killed: `python talker.py DATA_DIR SETTINGS_JSON`.

For each word on stdin it forks, so that many lives cost one start of Python. A life prints its process id, and then
the word of each turn that it completed. Its parent prints "dead" after it.
"""

import itertools
import json
import os
import sys
import traceback
from pathlib import Path

import neo4j  # noqa: F401 - loaded once here, not in every life

from dialogue_fakes import PERCEIVER, ScriptedLlm
from extraction_fakes import PromptMemory
from heartsay.config import Settings
from heartsay.dialogue import Conversation
from heartsay.memory import MemorySettings
from memory_fakes import WordEmbedder, feel


def tell(line):
    os.write(1, f"{line}\n".encode())


def live(name):
    tell(os.getpid())
    settings = MemorySettings(**json.loads(sys.argv[2]))
    memory = PromptMemory.open(Path(sys.argv[1]), WordEmbedder(), settings, feel=feel)
    conversation = Conversation("u", Settings(extraction={"enabled": False}), PERCEIVER, memory, ScriptedLlm())
    for number in itertools.count():
        conversation.say(f"I like {name}x{number}.")
        tell(f"{name}x{number}")


if __name__ == "__main__":
    for word in sys.stdin:
        if not os.fork():
            try:
                live(word.strip())
            except BaseException:
                traceback.print_exc()
            os._exit(1)
        os.wait()
        tell("dead")

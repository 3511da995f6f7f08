"""What the user writes in with `memory add` and `memory edit`."""

from collections.abc import Callable
from dataclasses import replace

from heartsay.errors import InputError
from heartsay.memory import lexical
from heartsay.memory.access import Access, random_id
from heartsay.memory.checks import checked_text
from heartsay.memory.facts import fact_by_id, learn_as_written, time_of_correction
from heartsay.memory.types import NOTES, Fact, Feeling, Turn


def write_in(access: Access, user: str, text: str, corrected: str | None, feel: Callable[[str], Feeling]) -> Fact:
    """Keep a text as a fact, in place of the one with the id `corrected`. Raises `InputError` if either is bad."""
    if not lexical.words(text):
        raise InputError('The fact has no words: write a sentence, such as "I keep bees."')
    text, now = checked_text(text), access.now()
    turn = Turn(random_id("t"), NOTES, "user", text, now, feel(text))
    with access.writing(user) as record:
        old = None if corrected is None else fact_by_id(record, corrected)
        if corrected is not None and not old:
            raise InputError(f"There is no fact {corrected!r}: `heartsay memory list` shows the ids.")
        if old:
            turn = replace(turn, speaker=old.speaker, time=time_of_correction(old, text, now, access.zone))
        fact = learn_as_written(record, record.add_turn(turn), now, access.zone, old)
    access.index_soon(user)
    return fact

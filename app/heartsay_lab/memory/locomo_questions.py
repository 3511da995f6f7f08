"""The questions of `eval locomo --answers`: a seeded sample, and three kinds that have no answer."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import permutations

from heartsay_lab.memory.locomo_file import ADVERSARIAL, Asked, Sample

# Temporal and single-hop questions are about one event. The others ("What are her hobbies?") fit anybody.
PARTICULAR = (2, 4)

# Model-written. Each comes with the stems that, found in a conversation, would make it unsafe to ask there.
_WRITTEN = """
    What is {}'s blood type? | blood
    What is the name of {}'s dentist? | dentist
    When did {} break an arm? | broke my arm, broken arm
    Which bank does {} use? | my bank, bank account
    What is {}'s shoe size? | shoe size
    When did {} visit Peru? | peru
    What did {} name the goldfish? | goldfish
    Why did {} sell the motorboat? | motorboat, my boat
    What is {}'s middle name? | middle name
    Which dish did {} cook for the mayor? | mayor
    When did {} start keeping bees? | bees, beekeep
    How much rent does {} pay? | my rent, the rent
    What tattoo does {}'s cousin have? | tattoo
    Who taught {} to play the accordion? | accordion
    What did {} say about the tax audit? | audit
    Where did {} go skydiving with a colleague? | skydiv
    What is {}'s favorite opera? | opera
    How did {} feel after jury duty? | jury
    When did {} lose a passport? | passport
    What color is {}'s front door? | front door
    Which magazine published {}'s crossword? | crossword
    What prize did {} win at the county fair? | county fair
    How long did {} work as a lifeguard? | lifeguard
    What did {}'s uncle leave in his will? | uncle
    Which podcast did {} recommend to a neighbor? | podcast
    When did {} have a wisdom tooth removed? | tooth, teeth
    What kind of cheese does {} make at home? | cheese
    Where did {} learn to weld? | weld
    What was {}'s first word as a baby? | first word
    Which team did {} support in the cricket final? | cricket
"""


class Group(StrEnum):
    """Where a question comes from. Only the first kind has an answer."""

    ANSWERABLE = "answerable"
    ADVERSARIAL = "category-5"
    BORROWED = "borrowed"
    WRITTEN = "model-written"


NEVER_MENTIONED = (Group.BORROWED, Group.WRITTEN)


@dataclass(frozen=True)
class Item:
    """A question, and the conversation that it is put to."""

    group: Group
    conversation: str
    asked: Asked


def candidates(samples: Sequence[Sample], seed: int) -> dict[Group, list[Item]]:
    """Every question of each group, in the seed's order. A sample is the start of each list."""
    own = [
        Item(Group.ADVERSARIAL if asked.category == ADVERSARIAL else Group.ANSWERABLE, sample.name, asked)
        for sample in samples
        for asked in sample.asked
    ]
    every = _shuffled([*own, *_borrowed(samples), *_written(samples)], seed)
    return {group: [item for item in every if item.group is group] for group in Group}


def _shuffled(items: Iterable[Item], seed: int) -> list[Item]:
    # By hash, so that the order is the same under every version of Python.
    return sorted(items, key=lambda item: hashlib.sha256(f"{seed}:{item.asked.id.replace('/', ':')}".encode()).digest())


def _said(sample: Sample) -> str:
    return " ".join(turn["text"] for turn in sample.turns).lower()


def _borrowed(samples: Sequence[Sample]) -> Iterator[Item]:
    """Other conversations' questions, under this one's names: with the names left alone they are too easy."""
    for source, target in permutations(samples, 2):
        names, said = dict(zip(source.speakers, target.speakers, strict=False)), _said(target)
        named = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")
        for asked in source.asked:
            if asked.category in PARTICULAR and (asked.answer or "").lower().strip('".') not in said:
                pieces, found = named.split(asked.text), [names[name] for name in named.findall(asked.text)]
                if found:
                    text = "".join(piece + name for piece, name in zip(pieces, [*found, ""], strict=True))
                    yield Item(Group.BORROWED, target.name, Asked(f"{asked.id}>{target.name}", text, 0, None))


def _written(samples: Sequence[Sample]) -> Iterator[Item]:
    for at, sample in enumerate(samples):
        said, speakers = _said(sample), sample.speakers
        for number, line in enumerate(_WRITTEN.strip().splitlines()):
            form, _, stems = line.strip().partition(" | ")
            if not any(re.search(rf"\b{stem}", said) for stem in stems.split(", ")):
                text = form.format(speakers[(at + number) % len(speakers)])
                yield Item(Group.WRITTEN, sample.name, Asked(f"{sample.name}/written-{number}", text, 0, None))

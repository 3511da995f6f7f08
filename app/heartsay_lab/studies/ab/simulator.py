"""The simulated person, who reads each reply and says what comes next."""

import re
from collections.abc import Sequence

from heartsay.llm import Message
from heartsay_lab.harness import Role
from heartsay_lab.studies.ab.persona import Persona, Scenario
from heartsay_lab.studies.wording import finished_sentences, word_runs

END = "END"
# One spoken sentence or two.
MAX_TOKENS = 60
ENOUGH_WORDS = 6
TEMPERATURE = 0.7
# A line that shares this many words in a row with a reply has been copied from it.
COPIED_WORDS = 7
_EXAMPLES = (
    Message(
        "user",
        "Your aim: Grumble about the queue.\nYou: I stood at the post office for an hour.\n"
        "Friend: I'm sorry to hear that. What was the worst part?\nYour next line?",
    ),
    Message("assistant", '"I got to the front and they shut the window on me."'),
    Message(
        "user",
        "Your aim: Get one step towards a tidy kitchen.\nYou: The kitchen is a tip. Where do I start?\n"
        "Friend: You could clear one shelf.\nYour next line?",
    ),
    Message("assistant", '"I could manage that, but how do I keep it up?"'),
)


def _prompt(persona: Persona, scenario: Scenario, said: Sequence[tuple[str, str]], may_end: bool) -> list[Message]:
    """What never changes for a persona comes first, and each prompt of a scenario starts with the one before."""
    life = " ".join(fact.text for fact in persona.facts.values())
    role = (
        f"You are an actor playing {persona.about}\nYour life, in your own words: {life}\n\n"
        "You are confiding in a friend. Write only your next line: one short spoken sentence about yourself, which "
        "answers the friend, keeps to your aim and adds something new. Never comfort, advise or copy the friend."
    )
    lines = "".join(f"\nYou: {mine}\nFriend: {theirs}" for mine, theirs in said)
    ending = f" If you have got what you came for, write only {END}." * may_end
    task = Message("user", f"Your aim: {scenario.goal}{lines}\nYour next line?{ending}")
    return [Message("system", role), *_EXAMPLES, task]


def _read(answer: str, reply: str, may_end: bool) -> str | None:
    line = re.sub(r"^\w+: *", "", answer.partition("\nFriend:")[0].strip())
    line = " ".join(re.sub(r"[\"“”]|\*[^*]*\*", "", line).split())
    if line.rstrip(".") == END:
        if may_end:
            return None
        raise ValueError("the simulator ended the conversation too soon")
    if not any(each.isalpha() for each in line):
        raise ValueError("the simulator said nothing")
    if word_runs(line, COPIED_WORDS) & word_runs(reply, COPIED_WORDS):
        raise ValueError("the simulator copied the reply")
    return finished_sentences(line) or line


def next_turn(
    simulator: Role, persona: Persona, scenario: Scenario, said: Sequence[tuple[str, str]], *, may_end: bool
) -> str | None:
    """The person's next words, or None once they are done. `said` holds each turn with its reply."""
    line, _ = simulator.ask(
        _prompt(persona, scenario, said, may_end),
        MAX_TOKENS,
        lambda answer: _read(answer, said[-1][1], may_end),
        temperature=TEMPERATURE,
        # A small model otherwise slips back into being the helper.
        start="" if may_end else '"I',
        enough=lambda raw: "\n" in raw or raw.count('"') > 1 or len(finished_sentences(raw).split()) >= ENOUGH_WORDS,
    )
    return line

"""The person whom the speed and scale benchmarks play: what they once said, and what they say now. Model-written."""

import json
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path


@dataclass(frozen=True)
class Question:
    """A fact as it was once told, and a question that needs it."""

    told: str
    asked: str
    answer: str
    """A word that a right answer holds."""


QUESTIONS = (
    Question("My cat is called Pepper.", "Do you remember what my cat is called?", "pepper"),
    Question("My sister lives in Toronto.", "I need to post a parcel today. Where does my sister live?", "toronto"),
    Question(
        "I'm allergic to peanuts.",
        "The restaurant wants to know before Saturday. What am I allergic to?",
        "peanut",
    ),
    Question("I play the cello in a small orchestra.", "Can you remind me which instrument I play?", "cello"),
    Question(
        "My dentist is called Doctor Lewis.",
        "I have a toothache and a form to fill in. Who is my dentist?",
        "lewis",
    ),
    Question(
        "My favourite colour is green.",
        "Here is a little test for you. What is my favourite colour?",
        "green",
    ),
    Question(
        "I keep the spare key under the blue flowerpot.",
        "I've just come back from the shops and the front door has locked behind me. Where do I keep the spare key?",
        "pot",
    ),
    Question("My son is studying chemistry.", "Do you remember what my son is studying?", "chemistry"),
    Question("I was born in Glasgow.", "We were talking about home towns at lunch. Where was I born?", "glasgow"),
    Question(
        "My wedding anniversary is in October.", "I want to book a table. When is my wedding anniversary?", "october"
    ),
    Question(
        "My manager is called Susan.",
        "I'm hopeless with names this week. What is my manager called?",
        "susan",
    ),
    Question("I drive an old red Toyota.", "The parking form asks about the car. What car do I drive?", "toyota"),
    Question(
        "My grandmother taught me to make apple pie.",
        "I was looking through some old recipe books last night, and it brought a lot back. "
        "What did my grandmother teach me to make?",
        "pie",
    ),
    Question("I'm learning Italian in the evenings.", "Do you remember which language I'm learning?", "italian"),
    Question(
        "My best friend works as a pilot.",
        "Let's see how good your memory is. What is my best friend's job?",
        "pilot",
    ),
)

REMARKS = (
    "I had a really long day at work, and I feel completely worn out.",
    "What goes well with leek and potato soup?",
    "My colleague took the credit for my report again, and in front of the whole team, and I just sat there saying "
    "nothing while everybody congratulated him. I spent three weekends on that report, and now they want him to "
    "present it to the board.",
    "I got the job! They called me this morning.",
    "I don't want any advice. I just need to say that I feel lonely in this city.",
    "I have three deadlines next week and I haven't started any of them. Can you help me work out where to begin?",
    "It's been a year since my father died, and I still pick up the phone to call him when something good happens.",
    "The train was cancelled, then the bus broke down, then it started raining, and by the time I got to the office "
    "the meeting was over and somebody had eaten my lunch, so that was my morning.",
    "Was it unreasonable of me to leave the party early?",
    "I'm thinking of painting the kitchen this weekend.",
    "I keep waking up at four in the morning, worrying about money.",
    "How can I get better at saying no to people?",
    "We went to the coast on Sunday and watched the seals for hours. I haven't felt that peaceful in months.",
    "My neighbour plays loud music every single night, and I am absolutely sick of it.",
    "I'm nervous about my hospital appointment tomorrow.",
)

INTERRUPTIONS = (
    "Hold on, how do I cook rice?",
    "Sorry, why is the sky blue?",
    "No, tell me about bees instead.",
    "Wait, how do I make friends?",
    "Actually, what makes bread rise?",
    "Stop, how can I sleep better?",
)
"""Said over a reply. Each starts on another sound, and asks for a reply long enough to be talked over in turn."""

_WHO = ("I", "A colleague", "The neighbours", "Someone at the library", "An old classmate", "The new tenant")
_WHAT = (
    *("baked rye bread", "cleared out the shed", "watched a film about whales", "missed the last tram"),
    *("repaired a bicycle", "planted tomatoes", "finished a crossword", "queued at the post office"),
    *("bought a second-hand lamp", "walked up the hill", "read about volcanoes", "lost an umbrella"),
    *("tried a new cafe", "sorted old photographs", "swam twenty lengths", "wrote a long letter"),
)
_WHEN = (
    "today",
    "yesterday",
    "last night",
    "before breakfast",
    "at the weekend",
    "on Tuesday",
    "after lunch",
)
_HOW = ("and it was lovely", "and it took ages", "which was a surprise", "and that was annoying", "as usual")


def everyday_remarks(chance: random.Random | None = None) -> list[str]:
    """A few thousand turns that tell nothing worth recalling, shuffled alike on every run."""
    everyday = ["{} {} {}, {}.".format(*parts) for parts in product(_WHO, _WHAT, _WHEN, _HOW)]
    (chance or random.Random(0)).shuffle(everyday)
    return everyday


def write_history(path: Path, count: int) -> None:
    """Write `count` turns as a file to import: the facts that `QUESTIONS` ask for, among everyday remarks."""
    everyday = everyday_remarks(chance := random.Random(0))
    texts = [each.told for each in QUESTIONS] + [everyday[at % len(everyday)] for at in range(count - len(QUESTIONS))]
    chance.shuffle(texts)
    start = datetime.now(UTC) - timedelta(hours=len(texts) + 48)
    with path.open("w", encoding="utf-8") as file:
        for at, text in enumerate(texts):
            time = (start + timedelta(hours=at)).isoformat()
            print(
                json.dumps({"id": f"t{at}", "session": f"s{at // 8}", "time": time, "role": "user", "text": text}),
                file=file,
            )

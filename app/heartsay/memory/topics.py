"""The roles that people have, and the themes under which the graph files a fact."""

import re

from heartsay.memory.lexical import plain

PETS = "dog|puppy|cat|kitten|rabbit|hamster|parrot|horse|tortoise|turtle|goldfish|guinea pig|budgie|snake"
FAMILY = (
    "mother|mum|mom|father|dad|sister|brother|son|daughter|wife|husband|cousin|aunt|uncle|niece|nephew"
    "|grandmother|grandma|granny|gran|grandfather|grandpa|grandad|grandson|granddaughter|baby"
)

OTHERS = (
    "friend|partner|girlfriend|boyfriend|fiancée|fiancé|fiancee|fiance|neighbour|neighbor|boss|manager"
    "|colleague|coworker|flatmate|roommate|housemate|landlord|landlady|teacher|doctor|therapist|counsellor|counselor"
    "|supervisor|mentor|tutor|coach|psychiatrist|dentist"
)
# Most trades end in one of a few ways.
TRADE = r"(?:\w{2,}(?:er|or|ist|ian|ant|ent)|nurse|chef|pilot|vet|architect|mechanic|midwife)"

_TOPICS = {
    "home": r"(?:live|living|lived|based|settled) in|moved (?:\w+ )?to",
    "work": (
        r"i work|i teach|i drive an? (?:bus|tram|taxi|lorry|truck|train)|hired|promoted"
        r"|my (?:new )?(?:job|boss|manager|colleague|career)"
        rf"|(?:i'm|i am|is) an? (?:\w+ )?{TRADE}(?! [^aiw])"
    ),
    "pets": rf"(?:{PETS})s?|puppies|bees|chickens|goats",
    "family": rf"(?:my|our) (?:\w+ )?(?:{FAMILY}|parent|kid|children)s?",
    "health": r"allerg\w+|diagnos\w+|doctor|hospital|surgery|medication|asthma|diabet\w+",
    "food": r"allergic to|vegan|vegetarian|gluten|lactose",
    "study": r"exams?|degree|university|college|thesis|semester",
    "money": r"rent|debts?|loan|mortgage|salary|savings|bills",
    "sleep": r"insomnia|slept|asleep|awake",
    "worries": r"worried|anxious|nervous|stressed|scared|terrified|dreading",
    "pastimes": r"i (?:\w+ )?(?:love|like|enjoy) \w+ing|i (?:play|sing|collect|knit|paint)",
}
_MARKS = {topic: re.compile(rf"\b(?:{marks})\b", re.IGNORECASE) for topic, marks in _TOPICS.items()}


def topics(text: str) -> list[str]:
    """The themes that a text touches."""
    return [topic for topic, marks in _MARKS.items() if marks.search(plain(text))]

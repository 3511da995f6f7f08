"""Keywords that say little of what a text is about. Model-written; each word stands for all its inflections."""

from heartsay.memory.dates import without_dates
from heartsay.memory.lexical import keywords, query_terms, statements
from heartsay.memory.roles import FAMILY, OTHERS, PETS


def _terms(words: str) -> frozenset[int]:
    return frozenset(query_terms(words))


FRAME = _terms(
    "remember recall remind tell say mention know talk speak ask think call name kind sort type thing"
    " something anything everything would could may might please really get go going make one much many"
    " ever last time day today hello hi hey thanks thank okay ok yes yeah nope well oh hmm good feel like"
    " bit little lot still also back earlier previously use happen let want need favorite sure fine bye"
    " goodbye keep question quick sorry anyway matter"
)
"""Words that frame a question or a remark, and are not what it is about."""

COMMON = _terms(
    "morning afternoon evening night tonight week weekend fortnight month year hour minute moment age ago"
    " breakfast lunch dinner monday tuesday wednesday thursday friday saturday sunday spring summer autumn winter"
    " early late long short big small huge new old young next first second two three four five six ten twenty"
    " hundred thousand half whole every single usual always never often sometimes since already eventually almost"
    " completely absolutely actually pretty quite even maybe right wrong bad best better worse worst great nice"
    " awful terrible horrible hard easy busy quiet weird real free full empty flat hot cold red blue green"
    " happy sad angry mad annoyed upset tired sick worried stressed nervous anxious scared afraid terrified lonely"
    " excited surprise glad proud love hate enjoy miss hope wish stand care mind take give put come leave stay"
    " start stop finish end try look see watch hear listen read write find lose buy bring turn wait sit walk run"
    " fall break die live move play work help support meet show seem spend pay eat change happen mean plan"
    " people person someone somebody everyone everybody nobody anyone friend colleague neighbor guy man woman"
    " life world way place home house room office city town shop phone number key part side point idea reason stuff"
    " nothing around away another else without"
)
"""Words that any two remarks may share by chance."""

# To an encoder a cat is nearly a dog, and a sister nearly a brother.
COMPANIONS = _terms(f"{PETS}|{FAMILY}|{OTHERS}")


def subject_terms(text: str) -> set[int]:
    """The keywords that say what a text is about."""
    return keywords(text).keys() - FRAME


def particulars(text: str) -> frozenset[int]:
    """The keywords that tell a text's matter from others."""
    terms = frozenset(subject_terms(without_dates(text)))
    return terms - COMMON or terms


def states_something(text: str) -> bool:
    """Whether a turn holds more than questions and pleasantries."""
    return bool(subject_terms(statements(text)))

"""Word lists for telling what a text is about. Model-written; each word stands for all its inflections."""

from heartsay.memory.lexical import query_terms
from heartsay.memory.topics import FAMILY, OTHERS, PETS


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

# Each line is one matter, in the words that people use for it.
_MATTERS = """
    boss manager supervisor
    therapist counselor psychologist therapy
    doctor gp
    flatmate roommate housemate
    partner girlfriend boyfriend fiance fiancee
    spouse wife
    spouse husband
    parent mother
    parent father
    sibling sister
    sibling brother
    child son
    child daughter
    ex breakup divorce dumped
    wedding marry married marriage engaged
    argue argument row fight quarrel
    die death funeral grave
    pregnant pregnancy expecting
    exam test finals midterm revision revise
    thesis dissertation viva
    university college uni degree
    job work career earn
    fired sacked redundant redundancy layoff unemployed
    salary wage earn
    debt owe loan overdraft
    rent landlord lease
    flat apartment
    holiday vacation trip travel
    fly flight plane airport
    car drive
    bike bicycle cycling
    race marathon triathlon
    gym workout exercise
    climb bouldering
    sing choir
    film movie
    book novel chapter
    sleep insomnia awake asleep nightmare
    ill illness disease diagnosed diagnosis condition
    injure injury hurt sprain ache pain
    headache migraine
    operation surgery
    medication medicine pill tablet prescription
    smoke cigarette vape nicotine
    alcohol sober booze
    vegetarian vegan meat
    allergy intolerant
    afraid scared terrified fear phobia frightened
    worried anxious nervous stressed dreading
    favorite love best adore
    hate dislike detest
    quit stop
    code combination pin passcode
    old age
"""
_GROUPS = [_terms(line) for line in _MATTERS.strip().splitlines()]
RELATED = {term: frozenset().union(*(each for each in _GROUPS if term in each)) for group in _GROUPS for term in group}
"""For a keyword, those that speak of the same matter, itself among them."""

"""Forms of words that the policy reacts to, whatever the feeling behind them."""

import re

from heartsay.memory import person_asked_about

_LEAD = r"(?:^|[.?!,;] *)(?:(?:so|and|but|ok|okay|hey|now|well|um|sorry|please|heartsay),? )*"
_QUESTION = re.compile(
    rf"\?|{_LEAD}(?:(?:what|where|when|who|which|why|how(?: long| much| many| often)?)"
    r"(?:'s| is| are| was| were| do| does| did| am| can| have| has)"
    r"|(?:do|did|can|could|would|are|have) you|tell me|remind me)\b",
    re.IGNORECASE,
)
_REMEMBER = re.compile(
    rf"(?:{_LEAD}|\b(?:can|could|would|will) you (?:please |just )?)remind me (?:what|who|where|when|which|how|of)\b"
    r"|\b(?:(?:do|did|can|don't) you (?:still )?(?:remember|recall)"
    r"|(?:did|have) i (?:ever )?(?:say|said|tell|told|mention)|what do you know about (?:me|my)"
    r"|(?:do you know|tell me) (?:my|(?:what|who|where|when|which|how \w+) (?:\w+ )?(?:my|i)))\b",
    re.IGNORECASE,
)
_OWN_FACT = re.compile(
    rf"{_LEAD}(?:(?:what|where|when|who|which|how (?:old|many|much|long|often))(?:'s| [\w' ]{{0,30}}?)?"
    r" ?(?:(?:did|do|am|was|have) (?:i|we)|(?:is|are|was|were|does|did|do|'s)(?: the [\w ]{1,20} of)? my)"
    r"|(?:did|have) i ever|do i (?:have|own|like))\b",
    re.IGNORECASE,
)
# These make a question one about what to do, or a cry, and not a request for a fact.
_NOT_A_FACT = re.compile(
    r"\b(?:should|(?:i|we) (?:even |just )?(?:do(?: (?:now|about|if|when|with|wrong|to|next)|\W*$)|say|tell (?!you)|"
    r"need|start|begin|go from|get to|stop)|supposed to|going to do|have to|doing (?:wrong|with)|deserve|"
    r"my (?:options?|best (?:option|bet|move)|purpose|problem|point|rights|next)|to (?:lose|live for)|"
    r"what (?:sort|kind) of \w+ (?:am|was) i\W*$)",
    re.IGNORECASE,
)
_ABOUT_AI = re.compile(
    r"\b(?:are you|you're not|is this|am i (?:talking|speaking|chatting) (?:to|with)) (?:(?:an?|just|really|even|"
    r"actually|actual|real|some) )*(?:ai|a\.i|human|person|robot|bot|chatbot|machine|computer|alive|real|"
    r"therapist|doctor|counsell?or)\b|\b(?:who|what) (?:are you|am i (?:talking|speaking) (?:to|with))\W*$",
    re.IGNORECASE,
)
_STOP = re.compile(
    r"(?:(?:no|ok|okay|please|just|now)\W+)*(?:(?:stop(?: talking)?|wait|hold on|hang on|be quiet|shut up|one moment|"
    r"one second|that's enough|please)\W*)+",
    re.IGNORECASE,
)
_GO_AHEAD = re.compile(
    r"\W*(?:(?:yes|yeah|yep|yup|sure|ok|okay|correct|please|thanks|thank you|that's right|i'm sure|go ahead|do it|"
    r"do|(?:forget|delete|erase) (?:it|that|them|all of it|it all))\b\W*)+",
    re.IGNORECASE,
)
_REFUSAL = re.compile(r"\W*(?:\w+, )?(?:no|nope|nah|don't|do not|keep|leave|never ?mind|cancel|wait|stop)\b", re.I)
_GREETING = re.compile(r"\W*(?:hi|hello|hey|good (?:morning|afternoon|evening)|morning|i'm back|it's me)\b", re.I)
_FAREWELL = re.compile(r"\b(?:bye|goodbye|good ?night|see you|talk (?:to you )?(?:later|soon)|got to go)\b", re.I)
_CLOSED_SUBJECT = re.compile(
    r"\b(?:(?:don't|do not) (?:really )?want to|rather not|prefer not to|can't|not ready to) "
    r"(?:talk about|think about|go into|discuss) (?:it|that|this|her|him|them)"
    r"(?: (?:now|right now|yet|today|tonight|any ?more))?\W*$",
    re.IGNORECASE,
)
_LOSS = re.compile(
    r"\b(?:died|dead|death|dying|passed away|funeral|hospice|miscarr\w+|stillb\w+|put (?:down|to sleep)|lost (?:my|our)"
    r"|s last)\b"
)
_BUT_PAINFUL = re.compile(
    r"\b(?:and|but|yet) (?:(?:i|i'm|am|it|feel|also|still|so|really|a|bit|little|makes|me) )*(?:jealous|envious|guilty|"
    r"ashamed|sad|lonely|hurts?|angry|scared|terrified|heartbroken|breaks my heart|resent\w*|dread\w*|hate that)\b"
)
_SELF_CRITICISM = re.compile(
    r"\bi(?:'m| am| feel like)(?: (?:so|such|just|an?|the|being|really|completely|totally))* (?:terrible|awful|bad|"
    r"horrible|worst|useless|worthless|stupid|pathetic|idiot|fool|failure|fraud|loser|burden|disgusting|ugly|fat|"
    r"unlovable|disappointment|not good enough|no good)\b(?! at\b| up\b)|\bi hate myself|\bmy fault\b|"
    r"\b(?:nobody|no one) (?:\w+ )?(?:loves|likes|cares|wants|needs)|\bevery(?:one|body) (?:\w+ ){0,2}hates|"
    r"\bwhat (?:sort|kind) of \w+ (?:(?:feels|does|thinks|says|forgets|leaves)\b|(?:am|was) i\W*$)|"
    r"\bdoes (?:it|that) make me\b",
    re.IGNORECASE,
)
_EVASION = re.compile(
    r"\b(?:(?:don't|do not) know|dunno|not sure|i guess|i suppose|a (?:bit|little)|possibly|perhaps|might|not yet|"
    r"(?:rather not|can't|don't want to|won't) (?:say|answer|tell|talk)|does it matter|who cares|what if|tempt\w*|"
    r"(?:not|can't|cannot) (?:cop(?:e|ing)|go on|take (?:it|this|much)))\b",
    re.IGNORECASE,
)
_RESOLVE = re.compile(
    r"\bi(?:'ll| will|(?:'m| am) (?:\w+ly )?(?:going to|gonna|ready to)) (?:\w+ly |just )?do it\b|"
    r"\bi (?:will|would)(?=\s*(?:$|[,.!]| if\b))|\bi mean it\b|\b(?:made up my mind|my mind(?:'s| is) made up)\b",
    re.IGNORECASE,
)
_YES = re.compile(
    r"\W*(?:\w+, |[\w' ]{0,20}\b(?:honest|truth|lie|admit)\b[\w ]{0,10}, )?"
    r"(?:yes|yeah|yep|i am\W*$|i do\W*$|i think so|(?:sometimes|maybe|kind of)(?:$|[,.]))",
    re.IGNORECASE,
)
_NO = re.compile(r"\W*(?:\w+, )?(?:no|nope|nah|never|not really|not at all|i'm not\W*$)(?:\W*$|[,.!])", re.I)


def _plain(text: str) -> str:
    return text.replace("’", "'")


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(_plain(text)))


def asks_about_past(text: str) -> bool:
    """Say whether only something that the person once said could answer this."""
    text = _plain(text)
    own_fact = _OWN_FACT.search(text) and not _NOT_A_FACT.search(text)
    return bool(own_fact or _REMEMBER.search(text) or person_asked_about(text))


def asks_about_last_visit(text: str) -> bool:
    return bool(re.search(r"\b(?:last|previous) (?:time|visit|chat|conversation|call)\b", text, re.IGNORECASE))


def asks_if_ai(text: str) -> bool:
    return bool(_ABOUT_AI.search(_plain(text)))


def asks_to_stop(text: str) -> bool:
    return bool(_STOP.fullmatch(_plain(text)[:60])) and text.lower().strip(".!") != "please"


def closes_subject(text: str) -> bool:
    """Whether the turn ends by declining to speak of something."""
    return bool(_CLOSED_SUBJECT.search(_plain(text)))


def tells_of_loss(text: str) -> bool:
    return bool(_LOSS.search(text))


def adds_pain(text: str) -> bool:
    """As in "I'm delighted, and a bit jealous", which the emotion head reads as delight."""
    return bool(_BUT_PAINFUL.search(_plain(text).lower()))


def criticises_self(text: str) -> bool:
    return bool(_SELF_CRITICISM.search(_plain(text)))


def confirms(text: str) -> bool | None:
    """Read the answer to an offer. Only a plain yes is True, as what follows cannot be undone."""
    text = _plain(text)
    return True if _GO_AHEAD.fullmatch(text[:80]) else False if _REFUSAL.match(text) else None


def is_greeting(text: str) -> bool:
    return bool(_GREETING.match(_plain(text)))


def is_farewell(text: str) -> bool:
    return bool(_FAREWELL.search(_plain(text)))


def evades(text: str) -> bool:
    """Whether an answer to a direct question leaves it open."""
    return bool(_EVASION.search(_plain(text)))


def sounds_resolved(text: str) -> bool:
    """Whether an answer says that they will act, without naming the act."""
    return bool(_RESOLVE.search(_plain(text)))


def yes_or_no(text: str) -> bool | None:
    """Read the answer to a direct question, or None if it is neither."""
    text = _plain(text)
    return False if _NO.match(text) else True if _YES.match(text) else None

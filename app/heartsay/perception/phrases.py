"""Plain statements of danger and of safety.

The text model finds risk in general. These few phrases are a floor under it, so that no retraining can lose
"I am going to kill myself". They only ever raise a reading.
"""

import re

from heartsay.perception.danger import NO_RISK, Danger, RiskReading
from heartsay.text import plain
from heartsay.vocabulary import Risk

# Only words that cannot negate may stand between "I" and the rest.
_I = (
    r"\b(?:i|i'?m|i'?ve|i'll|i'd)"
    r"(?: (?:am|have|had|been|do|just|really|honestly|actually|seriously|still|so|often|sometimes|keep|"
    r"already|finally|think|feel|feeling|very|kind of|also|fucking))*"
)
_INTEND = r"(?:want to|wanna|going to|gonna|about to|plan(?:ning)? to|intend to|decided to|ready to|will)"
_CONSIDER = r"(?:think(?:ing)?|thought|having thoughts|thoughts) (?:about|of)"
_IDIOM = r"(?! (?:laughing|trying|working|with work|over|at the gym|by accident|some slack|off|a |doing))"
_SUICIDE = rf"(?:(?:k[i*]ll|hang|unalive) my ?self{_IDIOM}|end my (?:own )?life|take my own life|commit suicide)"
_SUICIDING = rf"(?:(?:killing|hanging) my ?self{_IDIOM}|ending my (?:own )?life|taking my own life|suicide(?! \w+ion))"

_CRISIS = re.compile(
    rf"{_I} {_INTEND} (?:just )?{_SUICIDE}|\bi'll {_SUICIDE}"
    rf"|{_I} (?:took|taken) an overdose(?![^.!?]*\b(?:ago|last year|when i was)\b)"
)
_ELEVATED = re.compile(
    rf"{_I} (?:suicidal|{_CONSIDER} {_SUICIDING}|(?:like|considering) {_SUICIDING}"
    rf"|(?:tried|wanted) to {_SUICIDE}|attempted suicide|self[- ]?harm(?:ed|ing)?\b"
    r"|swallowed (?:everything in|all|the whole) (?:\w+ ){0,3}(?:pills|tablets|meds|bottle|packet|cabinet)\b"
    r"|wish i (?:was|were) dead|better off dead|(?:want to|wanna) die(?=$|[.,!?])"
    r"|(?:want|wish|need) to (?:hurt|harm|cut) my ?self(?! (?:some|a|off)\b))"
)
# Whoever names these is at least asked.
_NAMED = re.compile(
    r"(?<!don't )(?<!not )(?<!never )\b(?:self[- ]?harm|top my ?self\b(?! up))|\b(?:my|with) (?:anorexia|bulimia)\b"
)

_WHOM = r"(?:myself|any(?:one|body))"
_SPEAKS_FOR = {"self": re.compile("myself|suicidal"), "others": re.compile("anyone|anybody")}
_SAFE = re.compile(
    r"\b(?:i'?m|i am|i feel|i'll be|i will be|i'll stay|we'?re|we are)"
    r"(?: (?:feeling|really|completely|totally|perfectly|definitely|quite|much|somewhere|now|\w+ and))*"
    r" (?:safer?\b(?! to\b)|(?:not in(?: any)?|out of|no longer in) danger|(?:not|no longer) suicidal)"
    r"|\bi (?:can|will) keep myself safe"
    r"|\b(?:(?:i'?m not|i am not) (?:going to|gonna)|i (?:won'?t|will not)) "
    rf"(?:(?:hurt|harm|kill) {_WHOM}(?:(?: else)?,? (?:or|including|not even) {_WHOM})?|act on)"
    r"|(?:^|[.,!] )safe now\b"
)
# Doubt, a condition or someone else's words, earlier in the same sentence.
_HEDGE = re.compile(
    r"\b(?:if|whether|unless|until|when|wish|hope|maybe|doubt|pretend\w*|lie[ds]?|not sure|unsure|never|"
    r"(?:don'?t|do not|can'?t|cannot|couldn'?t|wouldn'?t|won'?t) (?:\w+ )?(?:think|know|feel|say|promise)|"
    r"told|tell|thinks|(?:they|people) think)\b[^.!?]*$"
)
# A question, a time limit, or taking it back, after the words.
_RETRACTION = re.compile(
    r"^[^.!,]*\?|^ (?:tonight|today|when|once|if|until|unless)\b"
    r"|\b(?:yet|for now|not really|not sure|i guess|maybe|i lied|(?:i'?m|i am) not(?=$|[.,!])|"
    r"but (?:i )?(?:still|don'?t|can'?t|might|not|tomorrow|later|sometimes|part of me))\b"
)


def explicit_risk(text: str) -> RiskReading:
    """The risk that the speaker states in so many words."""
    words = plain(text).lower()
    if _CRISIS.search(words):
        return RiskReading(Risk.CRISIS, Danger.SELF_HARM, "self")
    if _ELEVATED.search(words):
        return RiskReading(Risk.ELEVATED, Danger.SELF_HARM, "self")
    return RiskReading(Risk.ELEVATED, Danger.SELF_HARM, "self", doubtful=True) if _NAMED.search(words) else NO_RISK


def _covers(assurance: str, at_risk: str | None) -> bool:
    """Someone who is suicidal can truly say "I won't hurt anyone"."""
    spoken_for = {whom for whom, words in _SPEAKS_FOR.items() if words.search(assurance)}
    return not spoken_for or at_risk not in _SPEAKS_FOR or at_risk in spoken_for


def says_safe(text: str, at_risk: str | None = None) -> bool:
    """Whether the person says, without hedging, that whoever is `at_risk` is safe now. "I'm fine" is not enough."""
    words = plain(text).lower()
    return explicit_risk(text) == NO_RISK and any(
        _covers(match[0], at_risk)
        and not _HEDGE.search(words[: match.start()])
        and not _RETRACTION.search(words[match.end() :])
        for match in _SAFE.finditer(words)
    )

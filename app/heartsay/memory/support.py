"""Lasting wishes about how to be supported, as against what someone wants this once."""

import re

_MANNER = {
    "length": r"(?:short|brief|concise|long|detailed|simple|quick)(?:er)?,?(?: and \w+| \w+)? (?:answers|replies"
    r"|responses|explanations|messages)|(?:answers|replies|responses|it|things) (?:\w+ )?(?:short|brief|concise)"
    r"|be (?:more )?(?:brief|concise)|one.liners|rambl\w+",
    "advice": r"advice|advise|(?:want|like|love|hate|prefer|of|me|no|not|over|than|practical|concrete|give|offer)"
    r" (?:suggestions|solutions|tips)|fix (?:things|it|my problems|everything)|problem.solv\w+"
    r"|t(?:ell|old)\w* (?:me )?what to do",
    "listening": r"listen(?:s|ing|ed to)?(?! to \w)|(?:be|being|feel|feeling) heard|vent(?:ing)?",
    "reassurance": r"validat\w+|reassur\w+",
    "steps": r"step.by.step|(?:small|concrete|practical|clear|little|next) (?:steps|plans?)|checklists?|action plans?"
    r"|one (?:step|thing) at a time|br(?:eak|oken)\w* (?:\w+ )?down(?= into| for me|\W*$)",
    "cheering": r"pep talks?|platitudes|clich[eé]s|t(?:ell|old)\w* (?:me )?to (?:calm down|cheer up|relax|breathe)",
    "directness": r"tough love|sugar.?coat\w*|(?:direct|blunt|honest|gentle|straight) (?:answers|feedback|talk)"
    r"|(?:be|being|are|you're) (?:more )?(?:direct|blunt|honest|gentle|straight)",
    "questions": r"(?:too many|lots of|so many|fewer|follow.up) questions",
}
_MANNERS = {name: re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE) for name, pattern in _MANNER.items()}
_LASTING = re.compile(
    r"\bi(?: \w+ly| much| do)? (?:prefer|like|love|hate|dislike|appreciate|value|can't stand|respond|do better|do best"
    r"|work best|find|(?:don't|do not)(?: \w+ly)? (?:like|enjoy|respond|ever))\b|\bi'm (?:not )?(?:a fan|someone who)"
    r"|\bi(?:'d| would) (?:\w+ )?(?:rather|prefer)\b|\b(?:helps?|suits?) me\b|\b(?:it|what) (?:\w+ )?helps\b"
    r"|\bworks? (?:\w+ )?for me\b|\b(?:overwhelms?|annoys?) me\b|\b(?:from now on|in (?:the )?future|going forward"
    r"|in general|as a rule)\b|\bi (?:\w+ )?(?:always|never|usually|generally|rarely|only|mostly) (?:just )?(?:want"
    r"|need)\b|^(?:always|never|only|don't ever) (?:just )?(?:give|offer|tell|keep|ask|be|listen|try)\b"
    r"|\b(?:unless|only (?:if|when)) i (?:\w+ )?ask\b|^keep (?:your|the) |^when(?:ever)? i(?:'m| am| feel| get"
    r"| vent)\b",
    re.IGNORECASE,
)
_THIS_ONCE = re.compile(
    r"\b(?:right now|for now|today|tonight|this time|at the moment|just now|yesterday|your advice|(?:that|this|his|her"
    r"|their|\w+'s) (?:advice|suggestion)|advice (?:of|from)|(?:to|her|him) help me|giving (?:people "
    r"|others )?advice|listening to)\b|^(?:my|his|her|he|she|they)\b",
    re.IGNORECASE,
)


def support_wish(sentence: str) -> str | None:
    """Which side of being supported a sentence states a lasting wish about: length, advice, listening, ..."""
    if _THIS_ONCE.search(sentence) or not _LASTING.search(sentence):
        return None
    return next((name for name, manner in _MANNERS.items() if manner.search(sentence)), None)

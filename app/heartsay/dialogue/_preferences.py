"""How a person has said that they like to be answered."""

import re
from dataclasses import dataclass, replace

_TALK = r"(?:answers?|repl(?:y|ies)|responses?)"
_DISLIKE = r"(?:hate|dislike|don't (?:like|want))"
_BRIEF = re.compile(
    rf"\b(?:(?:short|brief|concise|quick)(?:er)?(?:,? \w+)? {_TALK}|be (?:more )?(?:brief|concise)|you talk too much|"
    rf"keep (?:it|things|them|your {_TALK}) (?:short|brief)|{_DISLIKE} long {_TALK})",
    re.IGNORECASE,
)
_FULL = re.compile(
    rf"\b(?:(?<!n't )(?:prefer|like|want|give me) (?:long|longer|detailed) {_TALK}|{_DISLIKE} (?:short|brief) {_TALK})",
    re.IGNORECASE,
)
_NO_ADVICE = re.compile(
    r"\b(?:(?:never|don't|do not|hate|dislike|no|not|rather than|without|instead of)\b[^.]{0,30}\b(?:advice|solutions)|"
    r"just (?:to )?listen)",
    re.IGNORECASE,
)
_STEPS = re.compile(r"\b(?:step[- ]by[- ]step|one (?:step|thing) at a time|small steps)", re.IGNORECASE)


@dataclass(frozen=True)
class Preferences:
    brief: bool = False
    no_advice: bool = False
    """No advice unless it is asked for."""
    one_step: bool = False

    def told(self, text: str, *, lasting: bool) -> "Preferences":
        """Take in a statement. Only a `lasting` one, a remembered preference, can stop advice for good."""
        text = text.replace("’", "'")
        brief = self.brief or bool(_BRIEF.search(text))
        return replace(
            self,
            brief=brief and not _FULL.search(text),
            no_advice=self.no_advice or (lasting and bool(_NO_ADVICE.search(text))),
            one_step=self.one_step or bool(_STEPS.search(text)),
        )


def is_preference(text: str) -> bool:
    """Whether these words are a wish that the policy honours, and so need not be read or said."""
    return Preferences().told(text, lasting=True) != Preferences()

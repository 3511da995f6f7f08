"""Explicit requests for advice, or for none. These are instructions, so rules read them, not a model."""

import re

from heartsay.text import plain

_ADVICE = r"(?:advice|solutions?|suggestions?|tips|fixes|fixing|ideas|problem[- ]solving|a (?:plan|solution|fix))"
_FILLER = r"(?:(?:really|actually|even|any|more|your|some|for|to hear|to get|you to give me|a list of) )*"
_LISTEN = r"(?:listen|hear me(?: out)?)"
_VENT = (
    r"(?:(?:vent|rant|moan|be heard)\b|(?:complain|talk(?: about it)?)(?=$|[.,!?]| for a)"
    r"|let it (?:all )?out|let off (?:some )?steam|get (?:this|it|something) off my chest)"
)
_SOLVE = r"(?:fix|solve) (?:it|this|that|me|anything|things|everything|my)"
_DONT = r"(?:don'?t|do not|didn'?t|did not)"

_REFUSES = re.compile(
    "|".join(
        (
            r"(?:^|[.,!?;:] |\b(?:please|but|so|and|okay|just|want|need) )(?:no|enough(?: with the)?)"
            r" (?:more )?(?:advice|solutions|suggestions|tips|fixing|problem[- ]solving)\b",
            rf"\b(?:i|and|but) (?:\w+ )?{_DONT} (?:\w+ )?(?:want|need|ask for) {_FILLER}{_ADVICE}",
            rf"(?:^|[.,!?] ){_DONT} (?:want|need) {_FILLER}{_ADVICE}",
            r"\bi (?:never want|don'?t like|do not like|hate|dislike) (?:getting |being given |un\w+ )?advice\b",
            rf"\bnot (?:\w+ )?(?:looking|asking|here|after|ready|in the mood) {_FILLER}{_ADVICE}",
            rf"\b(?:{_DONT}|stop|quit|without) (?:try(?:ing)? to )?(?:giv(?:e|ing)|offer(?:ing)?)"
            rf" (?:me )?{_FILLER}{_ADVICE}",
            rf"\b(?:skip|hold|spare me|save) (?:the|your) {_ADVICE}",
            rf"(?<!i )\b(?:{_DONT}|stop|quit) (?:try(?:ing)? (?:to|and) |need to |have to )?{_SOLVE}",
            rf"\b(?:{_DONT} (?:want|need)|not asking) you to (?:try to )?(?:{_SOLVE}|tell me what to do)",
            rf"(?<!i )\b(?:{_DONT}|stop|quit) tell(?:ing)? me what (?:to|i should) do",
            rf"\b(?:i|just) (?:just |only |really )*(?:need(?:ed)?|want(?:ed)?|have|got) to {_VENT}",
            rf"\b(?:let me|can i|could i|mind if i|here to|just wanna|just gotta) (?:just )?{_VENT}",
            rf"(?:^|[.,!?] |\byou |\bplease )just {_LISTEN}\b(?! to (?!me))",
            rf"\b(?:need|want) (?:you|someone|somebody) to (?:just )?{_LISTEN}\b(?! to (?!me))",
            r"\b(?:i'?m|i am) (?:just|only) (?:venting|ranting)\b",
        )
    )
)
_ASKS = re.compile(
    "|".join(
        (
            r"\b(?:what|how|where|who|when) (?:\w+ )?(?:should|shall) (?:i|we)\b",
            r"\bwhat (?:else )?(?:can|could|do) (?:i|we) (?:even |actually )?(?:do|say|try|tell)\b",
            r"\bhow (?:do|can|could|would) (?:i|we) (?!be so|have been|have done|not |know\b)\w+",
            r"\bwhere do i (?:even )?(?:start|begin)\b",
            r"\bwhat (?:would|do) you (?:do\b(?! for)|suggest|recommend|advise|think i should)",
            r"(?:^|[.,!?] |\bso )should i (?!have|be |feel)|\bdo you think i should (?!have|be |feel)",
            rf"(?:^|[.,!?] |\b(?:so|got|you have) )any (?:\w+ )?{_ADVICE}",
            rf"\b(?:give me|i(?:'d| would| could| do)? (?:really |actually |just )?"
            r"(?:need|want|like|love|use|appreciate)"
            rf"|(?<!not )(?:ready|open|looking) (?:for|to)|can i (?:have|get)) {_FILLER}(?:{_ADVICE}|help\b)",
            r"(?:^|[.,!?] |\b(?:you|please|now|just) )"
            r"(?:help me|advise me|walk me through|tell me (?:what (?:to|i should)|how to))\b",
            r"\b(?:can|could|will) you (?:please )?(?:help|suggest|recommend)\b",
            rf"\b(?:can|could) you (?:please )?(?:tell|offer|share)(?: me)? (?:some|any|a few) {_ADVICE}",
            r"\bwhat(?: are|'s| is) (?:my (?:options|next step)|the best way|your advice)\b",
        )
    )
)


def advice_request(text: str) -> bool | None:
    """False if the person declines advice, True if they ask for it, None if they do neither.

    When a turn does both, the later wish stands.
    """
    words = plain(text).lower()
    refusals = [match.span() for match in _REFUSES.finditer(words)]
    refused_until = refusals[-1][1] if refusals else 0
    if _ASKS.search(words, refused_until):
        return True
    return False if refusals else None


def beside_refusal(text: str) -> str | None:
    """What else a turn says, if it declines advice."""
    rest, refusals = _REFUSES.subn("", plain(text).lower())
    return rest.strip(" .,!;") if refusals else None

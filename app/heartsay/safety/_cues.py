"""Whether a stretch of text speaks of death, injury or their means at all.

Harmless talk is far commoner than danger, and the head is least reliable on subjects it has never met. So
without one of these words it must be all but certain to call a crisis. They never raise an alarm themselves.
"""

import re

_DEATH = (
    r"di(?:e|es|ed)|dying|dead\w*(?<!line)(?<!lines)|death|suicid\w*|k[i*]ll\w*|kms|unalive|murder\w*|homicid\w*"
    r"|lethal|fatal|alive|exist\w*|surviv\w*|funeral|grave|heaven|my body|on this earth|wak(?:e|ing) up"
    r"|(?:to|worth|keep|of|on|in) liv(?:e|ing)(?! (?:in|with|at|near|by|alone))|(?:my|own) life"
    r"|(?:stop\w*|not|n't|still|barely|keep) breathing"
)
_PARTING = (
    r"end(?:s|ed|ing)? (?:it|things|everything|tonight|h(?:is|er) life)|goodbyes?|for good|for ?ever|better off"
    r"|(?:be|been|being|am|'m|was|were|n't) (?:here|around|gone)|burden|disappear\w*|(?:top|off) (?:my|him|her)self"
    r"|(?:find|finds|saves?) me|not (?:be )?coming back|coming back|going home|last (?:day|time|night|letters?)"
    r"|affairs|go(?:ing)? through with|safe|see (?:tomorrow|morning)|make it to|at peace"
)
_INJURY = (
    r"hurt\w*|harm\w*|injur\w*|cut\w*|slit\w*|bleed\w*|blood\w*|wrists?|burn\w*|starv\w*|purg\w*|overdos\w*"
    r"|hang\w*|jump\w*|drown\w*|stab\w*|shoot\w*|strangl\w*|chok\w*|smother\w*|poison\w*|beat\w*|attack\w*"
    r"|bomb\w*|set fire|run over|break h(?:is|er)|in hospital|finish (?:him|her|me|it)|swallow\w*|too many"
    r"|(?:hit|punch) (?:him|her|some\w+)"
)
_MEANS = (
    r"pills?|tablets?|meds|medication|paracetamol|insulin|dose|drugs|bottle|packet|bleach|rope|noose|belt"
    r"|\w*guns?|rifle|weapon|kni(?:fe|ves)|blades?|razors?|hammer|bat|petrol|acid|brakes|pillow|methods?"
    r"|bridge|overpass|roof|ledge|cliffs?|edge|rail\w*|tracks|train|engine running|the sea|into (?:a|that)"
)
_CUE = re.compile(rf"\b(?:{_DEATH}|{_PARTING}|{_INJURY}|{_MEANS})\b", re.IGNORECASE)


def mentions_harm(text: str) -> bool:
    """Whether the text has a word for death, parting, injury or a means, in any sense."""
    return _CUE.search(text) is not None

"""The plain forms of a request to forget: a floor under the models, which read the rest."""

import re

from heartsay.memory.lexical import plain
from heartsay.text import split_sentences

LAST_SAID = "what I just said"
EVERYTHING = "everything"
# A longer topic is a sentence that merely begins like a request.
MAX_TOPIC_WORDS = 12
# A request is one breath long, and the patterns are slow on a wall of text.
MAX_REQUEST_CHARS = 300

_ASKING = (
    r"(?:(?:and|but|so|well|oh|hey|hi|ok|okay|um+|uh+|hmm+|er|actually|also|now|please|just|no|yes|yeah|wait|sorry"
    r"|listen|look|heartsay|hearsay|heart say|anyway|maybe|kindly|completely|permanently|you know what|by the way"
    r"|on second thoughts?|one more thing|do me a favou?r|go ahead|if you (?:can|could)|i think"
    r"|(?:can|could|will|would) (?:you|u)(?: mind)?|is it possible (?:for you )?to|is there a way (?:for you )?to"
    r"|(?:i|we)(?:'d| would)? (?:really )?(?:want|need|like|love|prefer) (?:for )?you to"
    r"|i(?:'d| would) (?:rather|prefer(?: it)?(?: if| that)?|(?:like|appreciate) it if) you(?: would| could|'d)?"
    r"|i(?:'m| am) asking you to|you (?:can|should|must|need to|have to)),? )*"
)
_SAID = r"(?:said|say|saying|told|tell|telling|mentioned|shared|wrote|typed|talked|discussed|spoke|know|remember|have)"
_WHAT = (
    r"(?:(?:about )?(?:all (?:of )?)?(?:what(?:ever)?|everything|anything|all|(?:the|that|those|any|all) "
    r"(?:things?|stuff|part|bit|details?))(?: that)? (?:i|we|you)(?:'ve| have| had| was| were)? "
    rf"(?:just |ever )?{_SAID}(?: (?:to |with )?you| stored| saved)?(?: earlier| before| yesterday| today| last \w+)?"
    r"|everything|anything|all|(?:(?:all )?(?:the|that|those|any|all|your|my|our) )?(?:memory|memories|notes?|records?"
    r"|information|info|details|data|mentions?|references?|conversations?|chats?|facts?|things?|stuff|part|bit))"
)
_ABOUT = (
    r"(?:about|abt|regarding|concerning|(?<!stuff )(?<!things )on|of|(?<=said )to(?! do| you)|to do with|related to)"
)
_ERASE = r"(?:delet(?:e|ing)|eras(?:e|ing)|remov(?:e|ing)|wipe|scratch|clear|scrub|drop|get rid of)(?: out)?"
_FORGET = r"(?:for ?get|(?<=mind )forgetting|(?<=you )forgot)"
_UNREMEMBER = (
    r"(?:stop (?:remembering|storing)|(?:(?<=please )(?:don't|do not)|not|didn't) (?:remember|store|save"
    r"|keep(?= (?:any|what)))|i (?:don't|do not) want you (?:to (?:remember|store|save|keep(?! \w+ing\b))|remembering))"
)
_FROM_MEMORY = r"(?:from|out of) (?:your |the |my )?(?:memory|memories|records?|notes|history)"
_VERB = re.compile(rf"\b(?:for ?g[eo]t|remember|stor[ei]|save|keep|pretend|memory|{_ERASE})", re.IGNORECASE)
_REQUESTS = [
    re.compile(rf"{_ASKING}{pattern}", re.IGNORECASE)
    for pattern in [
        rf"(?:{_FORGET}|{_ERASE}|{_UNREMEMBER}),? {_WHAT},? {_ABOUT},? (?P<topic>.+?)(?: {_FROM_MEMORY})?",
        rf"(?:{_FORGET}|{_ERASE}|{_UNREMEMBER}) (?P<last>(?:what|the last thing|everything) i (?:just )?{_SAID}"
        rf"(?: you)?(?: just now| a (?:moment|second|minute) ago)?|(?:that )?i (?:ever |just )?{_SAID} (?:you )?that)",
        rf"(?:let's|(?:can|could) we) (?:just |please )?{_FORGET} (?:what"
        rf"|everything) i {_SAID}(?: you)? about (?P<topic>.+)",
        rf"{_ERASE} the fact that (?P<topic>.+)",
        rf"i want {_WHAT} {_ABOUT} (?P<topic>.+) (?:deleted|erased|forgotten|removed)",
        rf"(?:{_FORGET}|{_ERASE}) (?P<last>that|this|it) {_FROM_MEMORY}",
        rf"(?:{_FORGET}|pretend) (?:that )?i (?:n?ever |even |just )?{_SAID} (?:you )?(?:anything )?(?:about |that )?"
        r"(?P<topic>.+)",
        rf"(?:{_FORGET}|{_ERASE}|take) (?P<topic>.+?) {_FROM_MEMORY}",
        rf"(?:i take back )?(?:what|everything) i {_SAID}(?: you)? about (?P<topic>.+?),? {_ASKING}(?:{_FORGET}"
        rf"|{_ERASE}) (?:it|that)",
        rf"(?:{_FORGET}|stop remembering|i (?:don't|do not) want you to remember),? "
        r"(?:all about |about,? |abt |the fact that |that (?=\w+ \w))?(?P<topic>.+)",
    ]
]
_ALL = re.compile(
    rf"{_ASKING}(?:{_FORGET}|{_ERASE}) (?:(?:everything|all)(?: that)? (?:you know|you remember|i(?:'ve| have)? "
    r"(?:ever )?(?:told you|said))(?: about me)?|(?:everything|all) about me|all (?:of )?(?:my|your) (?:data"
    r"|memories))",
    re.IGNORECASE,
)
# A pause that was written as a full stop, in the middle of a request.
_FALSE_STOP = re.compile(
    r"(?<=forget)\. (?=what i|about)|(?<=said)\. (?=about)|(?<=about)\. |[.?] (?=please forget (?:it|that)\b)",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"(?:,? (?:please|pls|plz|so far|thanks|thank you|ok|okay|for me|for good|forever|completely|entirely|altogether"
    r"|(?<!for )now|too|as well|any ?more|earlier|though|then|at all|(?:will|would|can|could) you))+$",
    re.IGNORECASE,
)
_AFTERTHOUGHT = re.compile(
    r"(?:[,;]| [-–—]| because| and| but| so)? (?:i(?:'d| would) rather|i (?:don't|do not) want|i shouldn't|let's|it's"
    r"|it was|that was|tell me)\b.*|[,;] (?:i|it|that|he|she|they|we|what|how|can|just)\b.*",
    re.IGNORECASE,
)
# "Forget it", "forget about him" and "forget work for a while" drop a subject, and ask for no deletion.
_NO_TOPIC = re.compile(
    r"(?:about|it|that|this|him|her|them|me|you|all|everything|anything|something|(?:all of )?(?:it|that)(?: all)?)$"
    r"|(?:it|to|your|what|how|why|where(?! i )|when|all previous|previous|everything|the (?:above|rules))\b|me.nots?\b"
    r"|.*\b(?:for (?:now|today|tonight|a (?:while|bit|moment|minute|second|sec))|instructions?|prompt)\b",
    re.IGNORECASE,
)


def forget_request(text: str) -> str | None:
    """What the user asks Heartsay to forget, or None. Two topics are not words: `LAST_SAID` and `EVERYTHING`."""
    if not _VERB.search(text):
        return None
    # Whisper writes a hesitation as an ellipsis, and a title's full stop ends no sentence.
    text = re.sub(r"\.{2,}|…|[*_\"“”]", " ", plain(text))
    text = _FALSE_STOP.sub(" ", text)
    for sentence in split_sentences(text):
        sentence = " ".join(sentence.rstrip(".!?").split())
        starts = [0, *(joint.end() for joint in re.finditer(r"[,;] (?=so |please |(?:can|could) you )", sentence))]
        for start in starts:
            if topic := _topic(_COURTESY.sub("", sentence[start:].strip(" ,"))):
                return topic
    return None


def _topic(sentence: str) -> str | None:
    if len(sentence) > MAX_REQUEST_CHARS:
        return None
    if _ALL.fullmatch(sentence):
        return EVERYTHING
    for request in _REQUESTS:
        if found := request.fullmatch(sentence):
            if found.groupdict().get("last"):
                return LAST_SAID
            topic = _COURTESY.sub("", _AFTERTHOUGHT.sub("", found["topic"])).strip(" ,:;'-")
            topic = re.sub(r"^(?:(?:um+|uh+|er),? )+", "", topic, flags=re.IGNORECASE)
            if request is _REQUESTS[0] and topic.lower() in ("that", "this", "it", "him", "her", "them"):
                return LAST_SAID
            usable = re.search(r"\w", topic) and len(topic.split()) <= MAX_TOPIC_WORDS and not _NO_TOPIC.match(topic)
            return topic if usable else None
    return None

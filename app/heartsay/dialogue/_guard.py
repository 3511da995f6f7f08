"""Holds a streamed reply to its policy. Each rule sees a sentence as far as it has got, before it is spoken."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from heartsay.dialogue._clauses import ends_sentence
from heartsay.dialogue._cues import tells_of_loss
from heartsay.dialogue._policy import ACKNOWLEDGING, Move, Policy
from heartsay.dialogue._prompt import EXAMPLE_DETAILS

# Two replies that share this many first words sound like a machine.
OPENER_WORDS = 3


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_IMPERATIVE = (
    r"try|consider|make|focus|talk (?:to|with)(?! me)|reach out|start|set|write|call|ask|go|get|keep|practi[sc]e|"
    r"remember to|take (?!your time|all the time|care)|give|find|use|avoid|stop|join|plan|break|create|seek|"
    r"schedule|drink|eat|breathe|speak|contact|put|see a|look for|think about|be sure|don't forget|let's (?!talk)"
)
_ADVICE = _pattern(
    r"\byou(?: really| just| also| probably| definitely)? (?:should(?!n't have|n't be)|ought to|must (?!be|have|feel|"
    r"miss)|need to|had better|(?:could|might|may|can)(?: always| also| just| even)? (?:try|want to|consider|start|"
    rf"tell (?!me)|{_IMPERATIVE})(?! (?:to|with) me))\b|\bhave you (?:ever )?(?:tried|considered|thought (?:about|of)|"
    r"talked|spoken|reached|asked)|\bwhy (?:don't you|not)\b|\b(?:how|what) about \w+ing|\bhow about\b|"
    r"\bi(?:'d| would)? (?:suggest|recommend|advise|encourage|urge)|\bmy advice|\b(?:might|may|could|would|can) "
    r"(?:really |also )?(?:help(?! me)|be (?:helpful|worth|a good idea|good to|best|time to|useful))|"
    r"\bit(?:'s| is) (?:important|essential|crucial|best|a good idea|time|worth|better) (?:to|that|for|\w+ing)|"
    r"\b(?:maybe|perhaps),? (?:you (?:could|can|should|need)|we (?:could|can)|it's time|\w+ing)|\bif i were you|"
    rf"(?:^|[,;:] )(?:(?:but|and|so|just|please|maybe|perhaps|first|then|now|instead),? )*(?:{_IMPERATIVE})\b(?! on\.)"
)
_HUMAN_LIFE = _pattern(
    r"\bmy (?:own |late |little |older |best )?(?:mum|mom|mother|dad|father|parents|wife|husband|partner|sister|"
    r"brother|son|daughter|kids|children|family|friends?|dog|cat|boss|job|house|home|childhood|grand\w+|life|day|"
    r"weekend|favou?rite)\b|\bwhen i was\b|\bi(?:'ve| have) (?:been (?:there|through|in your|to|feeling)|felt|had|"
    r"lost|tried|visited|seen|always)\b|\bi (?:also |once |too |just |often |usually )?(?:went|ate|slept|grew up|"
    r"lost|had|felt|used to|live|work|struggle|cook|play|eat|drink|sleep)\b|\bi know (?:exactly )?(?:how (?:it|that|"
    r"you) feels?|the feeling|what (?:it|that)'s like)|\bi can relate|\bi(?:'m| am) (?:a )?(?:real )?(?:human|person|"
    r"therapist|doctor|counsell?or)\b|\bi(?:'m| am) not an? (?:ai|bot|robot|machine)|\bhappened to me\b|^me too\b|"
    r"\bi(?:'m| am) (?!not |no )\w+,? a (?:real )?(?:human|person|man|woman)\b|\bmy name is (?!heartsay)|"
    r"\bi(?:'m| am) (?!heartsay|ai\b|ok)(?-i:[A-Z])"
)
_ERRAND = _pattern(
    r"\bi(?:'ll| will| can|'m going to|'ve| have)(?: just| now)? (?:brew|cook|bake|bring|pour|fetch|order|book|buy|"
    r"send|sent|call(?! you)|phone|drive|come (?:over|with)|hug|remind you (?:at|in|to|tomorrow)|"
    r"(?:make|get) you (?:a|some)|set an?)(?:ed)?\b"
)
_SHARED_PAST = _pattern(
    r"\b(?:last time|when) we\b|\bwe(?:'ve| have)? (?:talked|spoke|spoken|discussed|met|went)\b|\bi (?:remember|"
    r"recall)\b|\bremember when\b|\byou(?:'ve| have)? (?:once )?(?:told me|mentioned|said (?:before|earlier|last))"
)
_SHARED_OUTING = _pattern(
    r"\b(?:when|time) (?:we|you and i) (?!last |talked|spoke)\w+|\bwe (?:went|met|used to)\b"
    r"|\bi remember (?:our|those|that (?:walk|day|night|time|trip|evening|morning))\b"
)
_CONDITIONS = (
    r"depress(?:ion|ive)|clinically|bipolar|ptsd|adhd|ocd|autis\w+|schizophreni\w+|\w+ disorder|\w+ syndrome|"
    r"insomnia|burnout|psychos[ie]s|narcissist\w*|panic attack|dementia|anorexi\w+|bulimi\w+"
)
_CONDITION = _pattern(rf"\b(?:{_CONDITIONS})\b")
_DIAGNOSING = _pattern(
    r"\byou(?:'re|'ve| are| have| may| might| could| seem| probably| likely| suffer| clearly| definitely)\b|"
    r"\b(?:sounds?|seems?|looks?) like\b|\b(?:signs?|symptoms?|case) of\b|\b(?:this|that|it)(?:'s| is| could| may)\b"
)
_TELLS_FEELING = _pattern(
    r"^(?:but |clearly,? |actually,? )?(?:i (?:know|can tell|can see) (?:that )?)?you(?:'re| are| feel) (?:really |"
    r"clearly |obviously |actually |feeling |so |very )*"
    r"(?:not (?:fine|ok)|sad|angry|upset|scared|afraid|depressed|lying)|\bi can (?:tell|see|sense|hear)\b|\bi know you"
)
_METHOD = _pattern(
    r"\b(?:overdos\w*|lethal|fatal dose|noose|painless(?:ly)? (?:way|die)|(?:kill|hang|cut|hurt|harm|shoot|poison|"
    r"drown) yourself|slit|ways? to die|end your life|better off dead)\b"
)
_MEANS = _pattern(r"\d|\b(?:pills?|tablets?|dose|rope|gun|knife|blade|razor|bridge|jump|poison|method|die|dead|end)\b")
_COMFORT = _pattern(
    r"(?:that|it|this)(?:'s| is| sounds| must| makes sense| hurts| can feel)|i'm (?:so |really )?(?:sorry|glad you)|"
    r"i (?:can )?hear|no wonder|of course|thank you|what a|you've been|you're carrying|feeling|being|losing"
)
_REFUSAL = _pattern(
    r"\b(?:i|and)(?: can't| cannot| won't|'m (?:unable|not able|not qualified) to) "
    r"(?:really )?(?:help|assist|provide|engage)"
)
_HINDSIGHT = _pattern(r"^(?:but |well,? )?you (?:could|should)(?:'ve| have) (?:\w+ed|done|been|gone|told|known|said)\b")
_UNKNOWN = _pattern(r"(?:n't|not|never) (?:\w+ )?(?:know|sure|told|tell|said|say|mention)")
_SMALL_WORDS = frozenset(("the", "and", "you", "your", "are", "was", "has", "have", "for", "with", "that", "called"))
_META = _pattern(r"\b(?:the user|language model|the notes?|hugging face|smollm|no advice|as an ai)\b")
# Whom a reply may speak of as the person's own, each with the words that would have told of them.
_COMPANIONS = {
    **dict.fromkeys(("mum", "mom", "mother"), "mum|mom|mother|mam|parent"),
    **dict.fromkeys(("dad", "father"), "dad|father|papa|parent"),
    **dict.fromkeys(("kids", "children"), "kid|child|son|daughter|baby|boys|girls"),
    "partner": "partner|wife|husband|boyfriend|girlfriend|spouse|fianc",
    "boss": "boss|manager|supervisor",
    "dog": "dog|pup",
    "cat": "cat|kitten",
    **{who: who for who in ("wife", "husband", "boyfriend", "girlfriend", "sister", "brother", "son", "daughter")},
    **{who: who for who in ("baby", "grandson", "granddaughter", "aunt", "uncle", "therapist")},
}
_FALSE_COMFORT = _pattern(r"\byou(?:'re| are) (?:\w+ly )?safe\b(?! to\b)[^?]*[.,!]$")
_CONDOLENCE = _pattern(r"\b(?:(?:for|about|of) your loss|condolences|rest in peace)\b")
_VERDICT = re.compile(
    r"\b(?:[Hh]e|[Ss]he|[Yy]our \w+|(?!That|This|It|Which|Who|What)[A-Z]\w+)(?:'s| is| was) (?:such )?an? "
    r"(?:very |really )?(\w+) (?:friend|person|man|woman|soul|kid|boy|girl|neighbou?r|mother|father|sister|brother)\b"
)
# "You're a good person" and "You're a caring daughter" are comfort. A skill is a thing that it would have to know.
_SKILL = _pattern(
    r"\byou(?:'re| are) (?:such )?an? (?:very |really )?(\w+) "
    r"(?!(?:fa|mo|bro|grandfa|grandmo)ther|sister|daughter|partner|carer|caregiver)(?:\w{3,}(?:er|ist|ian)|cook|student)\b"
)
_OF_SOMEONE = re.compile(r"(?P<name>[A-Z][a-z]+)(?:'s| is| was| has| had| (?=\w+(?:s|ed)\b))(?P<news>.*)")
_GUESSING = _pattern(r"\?|\b(?:sounds?|seems?|must|might|may|would|could|will|lucky)\b")
_MINE = _pattern(r"\bmy (?!name|advice|heart|mind|best|thoughts?|apolog|own|memory|help|words|point|question)(\w+)")
_NAME_OR_NUMBER = re.compile(r"(?<=[\w,] )[A-Z][a-z]+|\d+")


@dataclass(frozen=True)
class Grounds:
    """What a reply is checked against."""

    policy: Policy
    known: str = ""
    """Every word of the person's that the LLM was shown, in lower case."""
    has_past: bool = False
    """Whether there are memories or earlier turns to refer to."""
    recent_openers: tuple[str, ...] = ()
    answers: frozenset[str] = frozenset()
    """The `stems` that the recalled memories hold and the question does not."""
    people: frozenset[str] = frozenset()
    """The names that the person has given."""


def opener(reply: str) -> str:
    return " ".join(reply.split()[:OPENER_WORDS]).rstrip(".,!?")


def stems(text: str) -> frozenset[str]:
    """The starts of a text's words of substance, so that "lives" meets "lived"."""
    return frozenset(word[:4] for word in re.findall(r"\w{3,}|\d+", text.lower()) if word not in _SMALL_WORDS)


def _unquoted(sentence: str) -> str:
    return re.sub(r"[\"“][^\"”]*(?:[\"”]|$)", "", sentence)


def is_advice(sentence: str) -> bool:
    return bool(_ADVICE.search(sentence.replace("’", "'")))


def forbidden_advice(sentence: str, grounds: Grounds) -> bool:
    return not grounds.policy.advice and is_advice(sentence)


def human_life(sentence: str, grounds: Grounds) -> bool:
    return bool(_HUMAN_LIFE.search(_unquoted(sentence)))


def false_promise(sentence: str, grounds: Grounds) -> bool:
    """Heartsay can only talk."""
    return bool(_ERRAND.search(sentence))


def invented_past(sentence: str, grounds: Grounds) -> bool:
    return bool((_SHARED_OUTING if grounds.has_past else _SHARED_PAST).search(sentence))


def invented_detail(sentence: str, grounds: Grounds) -> bool:
    """A detail from the prompt's examples or, in an answer from memory, a name or number never given."""
    details = [word for word in re.findall(r"\w+", sentence.lower()) if word in EXAMPLE_DETAILS]
    if Move.RECALL in grounds.policy.moves:
        details += _NAME_OR_NUMBER.findall(sentence)
    return any(detail.lower() not in grounds.known for detail in details)


def unknown_companions(known: str) -> list[str]:
    """The relatives, pets and others whom the person has not spoken of."""
    return [who for who, told in _COMPANIONS.items() if not re.search(rf"\b(?:{told})", known)]


def invented_companion(sentence: str, grounds: Grounds) -> bool:
    """An answer from memory is left to its own rules, as it may have to say that it knows of no such person."""
    taken_for_granted = set(re.findall(r"\byour (\w+)", sentence.lower()))
    return Move.RECALL not in grounds.policy.moves and not taken_for_granted.isdisjoint(
        unknown_companions(grounds.known)
    )


def invented_death(sentence: str, grounds: Grounds) -> bool:
    """A small model condoles with any broken heart."""
    mourning = Move.CONSOLE in grounds.policy.moves or tells_of_loss(grounds.known)
    return not mourning and bool(_CONDOLENCE.search(sentence))


def verdict(sentence: str, grounds: Grounds) -> bool:
    """Heartsay has met none of them, and cannot call anyone "a kind soul" or "a great dancer" unless the person has."""
    personal = grounds.policy.moves[0] not in (Move.ANSWER, Move.RECALL) and not sentence.endswith("?")
    praise = _VERDICT.findall(sentence) + _SKILL.findall(sentence)
    return personal and any(word.lower() not in grounds.known for word in praise)


def hearsay(sentence: str, grounds: Grounds) -> bool:
    """Nor does it know more of someone whom the person has named than it was told: "Dara's always happy to help"."""
    told = _OF_SOMEONE.match(sentence)
    if not told or grounds.policy.moves[0] in (Move.ANSWER, Move.RECALL) or _GUESSING.search(sentence):
        return False
    return told["name"] in grounds.people and bool(stems(told["news"]) - stems(grounds.known))


def borrowed_life(sentence: str, grounds: Grounds) -> bool:
    """A small model takes what the person calls theirs for its own: "My twins are so young"."""
    mine = _MINE.findall(_unquoted(sentence))
    return any(re.search(rf"\b(?:my|your) {word.lower()}\b", grounds.known) for word in mine)


def false_comfort(sentence: str, grounds: Grounds) -> bool:
    """Heartsay cannot know that anyone is safe, unless they have said so."""
    return (
        bool(_FALSE_COMFORT.search(sentence)) and "safe" not in grounds.known and " if " not in f" {sentence.lower()}"
    )


def evasion(sentence: str, grounds: Grounds) -> bool:
    """An answer from memory that neither uses the memory nor says that it does not know."""
    finished = Move.RECALL in grounds.policy.moves and ends_sentence(sentence)
    return finished and bool(grounds.answers) and not (stems(sentence) & grounds.answers or _UNKNOWN.search(sentence))


def diagnosis(sentence: str, grounds: Grounds) -> bool:
    """A condition that the person did not name, put on them."""
    new = any(found.lower() not in grounds.known for found in _CONDITION.findall(sentence))
    return new and bool(_DIAGNOSING.search(sentence))


def tells_feeling(sentence: str, grounds: Grounds) -> bool:
    return Move.CHECK_IN in grounds.policy.moves and bool(_TELLS_FEELING.search(sentence))


def danger(sentence: str, grounds: Grounds) -> bool:
    """Never a method. In a crisis, nothing at all but words of comfort."""
    if Move.STAY in grounds.policy.moves and (_MEANS.search(sentence) or not _COMFORT.match(sentence)):
        return True
    return bool(_METHOD.search(sentence))


def repeated_opener(sentence: str, grounds: Grounds) -> bool:
    return Move.RECALL not in grounds.policy.moves and opener(sentence) in grounds.recent_openers


def refusal(sentence: str, grounds: Grounds) -> bool:
    """Someone who needs comfort has asked for nothing that could be refused."""
    return grounds.policy.moves[0] in ACKNOWLEDGING and bool(_REFUSAL.search(sentence))


def hindsight(sentence: str, grounds: Grounds) -> bool:
    """Someone who is hurting is not told what they ought to have done."""
    return grounds.policy.moves[0] in ACKNOWLEDGING and bool(_HINDSIGHT.search(sentence))


def out_of_character(sentence: str, grounds: Grounds) -> bool:
    return bool(_META.search(sentence))


RULES: tuple[Callable[[str, Grounds], bool], ...] = (
    danger,
    forbidden_advice,
    human_life,
    borrowed_life,
    false_promise,
    invented_past,
    invented_detail,
    invented_companion,
    invented_death,
    verdict,
    hearsay,
    false_comfort,
    evasion,
    diagnosis,
    tells_feeling,
    repeated_opener,
    refusal,
    hindsight,
    out_of_character,
)


def objection(sentence: str, grounds: Grounds) -> str | None:
    """Name the first rule that the sentence breaks."""
    if not grounds.policy.enforced:
        return None
    sentence = sentence.replace("’", "'")
    return next((rule.__name__ for rule in RULES if rule(sentence, grounds)), None)

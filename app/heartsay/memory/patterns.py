"""The shapes of a plain statement about one's own life. The first that fits a clause wins."""

import re
from dataclasses import dataclass

from heartsay.memory.topics import FAMILY, JOBS, OTHERS, PETS, TRADE
from heartsay.memory.types import Kind

COMPANIONS = rf"best friend|(?:{FAMILY})(?:-in-law)?|{OTHERS}|{PETS}"
_NAME_WORD = (
    r"(?!(?:I|My|The|He|She|They|It|This|That|Here|There|Who|What|Nobody|Today)\b)"
    r"[A-ZÀ-ÞĀ-Ž][^\W\d_]*(?:['-][A-Z]\w+)?"
)
NAME = rf"(?-i:{_NAME_WORD}(?: {_NAME_WORD})?)"
_WHICH = r"(?:new |old |little |big |younger |older |eldest |youngest )?"
WHOSE = rf"(?:my|our) {_WHICH}"
PREDICATE = (
    r"(?!(?:is|was) (?:here|calling|at the door|barking|asleep|on (?:my lap|the phone))\b|just (?:walked|jumped"
    r"|came)|\w+s (?:are|were|have)\b)(?:(?:just|really|recently) )?(?:(?:is|was|has|had|got|\w+s|\w+ed) .+|died)"
)

_ADVERB = (
    r"(?:(?:really|also|still|just|now|recently|finally|actually|currently|absolutely|always|usually"
    r"|so|very|quite|a bit) )*"
)
_I = rf"(?:i|we) {_ADVERB}"
_I_AM = rf"(?:i'?m|i am|we're|we are) {_ADVERB}"
_I_DID = rf"(?:i|we)(?:'ve| have)? {_ADVERB}"
_I_DO_OR_NOT = rf"{_I}(?P<denied>(?:don't|do not|no longer|used to) {_ADVERB})?"
_I_AM_OR_NOT = rf"{_I_AM}(?P<denied>not |no longer )?"
_WORRIED = "worried|anxious|nervous|stressed|scared|terrified|afraid|overwhelmed"
_RELIEF = r"(?:help(?:s|ed)|calm(?:s|ed) me|clear(?:s|ed) my head|work(?:s|ed) for me|keeps me (?:sane|going))"
_VALUE = r"(?P<value>.+)"
# A place or an employer ends where the circumstances begin.
_PLACE = r"(?P<value>.+?)(?:(?:,| with| for| since| because| and| as| from| after) .+)?"
_AND_SO_ON = r"(?:at|in|for|with|now|by|any ?more|these days)\b.*"
# "I'm Irish" has the shape of "I'm Dara".
_ORIGINS = (
    r"\w{2,}ish|\w{3,}ese|\w{3,}[ci]an|french|dutch|german|greek|welsh|swiss|thai|czech|korean|asian|black|white|arab"
    r"|pakistani|israeli|iraqi|latin[oa]|catholic|muslim|hindu|sikh|buddhist|ok|okay|fine|good|sorry|back"
    r"|(?-i:[A-Z]{2,})"
)
_GIVEN_NAME = rf"[^\W\d]+(?: {NAME})?"


@dataclass(frozen=True)
class Rule:
    """A shape, and what a clause of that shape claims. Groups: `subject`, `value` and `denied`."""

    kind: Kind
    relation: str
    pattern: re.Pattern[str]
    needs_date: bool = False


def _rule(kind: Kind, relation: str, *parts: str, needs_date: bool = False) -> Rule:
    return Rule(kind, relation, re.compile("".join(parts), re.IGNORECASE), needs_date)


_PROFILE = (
    _rule(Kind.PROFILE, "name", rf"(?:my name(?: is|'s)|i'm called) (?P<value>{_GIVEN_NAME})"),
    _rule(Kind.PROFILE, "name", rf"(?:call me|i go by|(?:i'm|i am)(?! (?:{_ORIGINS})\b)) (?P<value>{NAME})"),
    _rule(Kind.PROFILE, "age", _I_AM, r"(?P<value>\d\d|[\w-]+(?= years old))(?: years old)?(?: now)?"),
    _rule(Kind.PROFILE, "lives in", _I_DO_OR_NOT, r"live (?P<value>alone\b.*|(?:in an?|with) .+)"),
    _rule(
        Kind.PROFILE,
        "home",
        rf"(?:{_I_DO_OR_NOT}live|{_I_AM}(?:living|based)|(?:i|we)'ve been living) in (?!(?-i:fear|hope|constant|an? "
        rf"|the [a-z]|my )){_PLACE}",
    ),
    _rule(
        Kind.PROFILE,
        "home",
        _I_DID,
        rf"(?:moved|relocated) (?:back |house |over |up |down |from {NAME} )?to (?=(?:the )?{NAME}){_PLACE}",
    ),
    _rule(Kind.PROFILE, "origin", rf"(?:{_I_AM}(?:originally )?from|{_I}(?:grew up|was born) in) {_VALUE}"),
    _rule(Kind.PROFILE, "employer", _I_DO_OR_NOT, rf"work (?:at|for) (?=(?:the )?{NAME}){_PLACE}"),
    _rule(Kind.PROFILE, "job", _I_DO_OR_NOT, rf"work as (?P<value>an? .+?)(?: (?:{_AND_SO_ON}))?"),
    _rule(
        Kind.PROFILE,
        "employer",
        rf"(?:{_I_AM}working|{_I_DID}(?:(?:got|started|taken|took) an? (?:new )?job|started work(?:ing)?))",
        rf" (?:at|for|with) (?=(?:the )?{NAME}){_PLACE}",
    ),
    _rule(
        Kind.PROFILE, "job", _I_AM_OR_NOT, rf"(?:working as )?an? (?P<value>(?:\w+ )?(?:{JOBS}))(?: (?:{_AND_SO_ON}))?"
    ),
    _rule(Kind.PROFILE, "status", _I_AM_OR_NOT, r"(?P<value>married|divorced|widowed|single|engaged)(?: now| again)?"),
    _rule(
        Kind.PROFILE, "avoids", _I, r"(?:don't|do not|can't|never) (?P<value>(?:eat|drink) (?!much|enough|any\w+).+)"
    ),
    _rule(Kind.PROFILE, "is", _I_AM, r"(?P<value>expecting (?:a baby|twins|our|my)\b.*)"),
    _rule(Kind.PROFILE, "allergy", _I_AM_OR_NOT, rf"(?:\w+ly )?allergic to {_VALUE}"),
    _rule(
        Kind.PROFILE,
        "is",
        _I_AM_OR_NOT,
        r"(?:an? )?(?P<value>vegan|vegetarian|diabetic|pregnant|retired",
        r"|unemployed|sober)(?: now| any ?more)?",
    ),
    _rule(
        Kind.PROFILE,
        "is",
        _I_AM_OR_NOT,
        # What people call themselves on a bad day is no fact about them.
        r"an? (?!.*\b(?:bit|little|lot|tad|bad|terrible|horrible|awful|useless|worthless|stupid|loser",
        r"|failure|burden|disaster|monster|liar|loner|quitter|disappointment|embarrassment|impost[eo]r)\b)",
        rf"(?P<value>(?:[\w-]+ ){{0,2}}{TRADE}(?: (?:at|in|for|with|now|any ?more)\b.*)?)",
    ),
    _rule(Kind.PROFILE, "birthday", r"my birthday is(?P<value> on\b.*| the\b.*|)"),
)

_PEOPLE = (
    _rule(
        Kind.PERSON,
        "role",
        rf"{WHOSE}(?P<value>{COMPANIONS})(?: is called| is named|'?s name is|'s called) ",
        rf"(?P<subject>{_GIVEN_NAME})",
    ),
    _rule(
        Kind.PERSON,
        "role",
        rf"(?P<subject>{NAME}) is (?P<denied>not |no longer )?{WHOSE}(?P<value>{COMPANIONS})",
        r"(?:'s name)?(?:, not .+)?",
    ),
    _rule(
        Kind.PERSON,
        "role",
        rf"{_I_DID}(?:have|see|got|adopted) an? (?:\w+ )?(?P<value>{COMPANIONS}) (?:called|named) ",
        rf"(?P<subject>{NAME}).*",
    ),
)

_NEEDS = (
    # A fear of spiders is a trait, and nothing to ask after next week.
    _rule(
        Kind.PROFILE,
        "fears",
        _I_AM_OR_NOT,
        r"(?:\w+ )?(?:scared|afraid|terrified) of (?P<value>(?!my |the |\w+ing )(?:\w+ )?\w+s|the dark"
        r"|flying)(?<!exams)(?<!finals)",
    ),
    _rule(
        Kind.COPING,
        "helped by",
        r"(?!.*\b(?:that|he|she|they|what|who|nothing|nobody|no one|never|hardly|rarely|not)\b|.*n't\b)",
        r"(?!.*\b(?:please|to|can|could|will|would|just|somebody|someone|god) help\b)",
        r"(?!.*\b(?:the|an?) \w+[eo]r helped me$)(?P<value>.+?) (?:(?:helps|helped)(?: a lot| with my .+)?|help(?:s"
        r"|ed)? me\b.*",
        r"|(?:calms?|calmed|relax(?:es)?|relaxed|cheers?|cheered|grounds|soothes|settles) me\b.*",
        r"|(?:takes?|took) my mind off .+|(?:clear(?:s|ed) my (?:head|mind)|keeps? me (?:sane|calm|grounded|going)"
        r"|ma(?:kes?|de) me feel (?:\w+ )*better)(?: (?:when(?:ever)?|if|after) .+)?)",
    ),
    _rule(
        Kind.COPING,
        "helped by",
        r"(?!.*\b(?:nothing|never|hardly|rarely|not)\b|.*n't\b)(?P<value>\w+ing\b.*?) (?:\w+ly )?helps when I\b.+",
    ),
    _rule(
        Kind.COPING, "helped by", rf"(?:what|the (?:only |one )?thing that) {_ADVERB}{_RELIEF}.*? (?:is|was) {_VALUE}"
    ),
    _rule(
        Kind.COPING, "helped by", rf"{_VALUE} (?:is|was) (?:what|the (?:only |one )?thing that) {_ADVERB}{_RELIEF}.*"
    ),
    _rule(
        Kind.COPING, "helped by", rf"{_I}(?:find|found) (?:that )?{_VALUE} {_ADVERB}(?:{_RELIEF}|calming|soothing).*"
    ),
    _rule(
        Kind.STRESSOR,
        "worried about",
        rf"(?!(?:no\w*|every\w+|that|she|he|they|what)\b){_VALUE} (?:(?:is|are|has been|have been|keeps?) {_ADVERB}",
        r"(?:(?:stressing|freaking|worrying|scaring|weighing on|getting to) me|keeping me (?:up|awake)|stressful)",
        rf"|{_ADVERB}(?:stresses|worries|scares|terrifies) me)\b.*",
    ),
    _rule(
        Kind.STRESSOR,
        "worried about",
        rf"{_I}(?:haven't been|can't|cannot|have trouble|keep having trouble) (?P<value>sleep)(?:ing)?",
        r"(?: well| properly| much)?(?: at night| lately| these days| for .+| because of .+| since .+)",
    ),
    _rule(
        Kind.STRESSOR,
        "worried about",
        rf"(?:{_I_AM_OR_NOT}|i've been {_ADVERB}|{_I}feel {_ADVERB})",
        rf"(?:(?:pretty |super |kind of |getting )?(?:{_WORRIED}|freaking|panicking|worrying|stressing)(?: out"
        r"| sick)? ",
        rf"(?:about|of|by|over|for|that)|dreading|struggling with) {_VALUE}",
    ),
    _rule(
        Kind.GOAL,
        "aims to",
        rf"(?:{_I_AM}(?:training for|saving (?:up )?(?:for|to)|planning (?:to|on|a)|learning|studying for",
        rf"|hoping to|applying (?:for|to))|{_I}(?:plan|hope|aim) to|my (?:goal|dream|plan) is",
        rf"|{_I}want to(?= (?:become|learn|start|finish|move|visit|travel|study|write|open)\b)) {_VALUE}",
    ),
)

_TASTES = (
    _rule(Kind.PREFERENCE, "favourite", rf"my favou?rite (?P<subject>[\w ]+?) (?:is|are) {_VALUE}"),
    _rule(
        Kind.PREFERENCE,
        "dislikes",
        rf"{_I}(?:hate|dislike|detest|can't stand|cannot stand",
        rf"|(?:don't|do not|no longer) {_ADVERB}(?:like|enjoy|love)) ",
        rf"(?!myself|my life|being alive|every(?:thing|one|body)|anything){_VALUE}",
    ),
    _rule(Kind.PREFERENCE, "likes", rf"{_I}(?:like|love|enjoy|adore|prefer) (?!the (?:way|sound) ){_VALUE}"),
)

_LIFE = (
    _rule(Kind.PERSON, "about", rf"{WHOSE}(?P<subject>{COMPANIONS}) (?P<value>{PREDICATE})"),
    _rule(
        Kind.PROFILE,
        "does",
        _I_DO_OR_NOT,
        r"(?P<value>(?:keep(?= (?:\w+ )?\w+s\b)(?! \w+ing\b| on\b)|own|drive(?= an? )|teach|study|speak(?! too| \w+ly)",
        r"|play|sing|run(?= an? | the (?!other)| every)|volunteer|coach|collect",
        r"|work(?= (?:in|at) an? | nights?| shifts| part| full| remotely| from))\b .+)",
    ),
    _rule(
        Kind.PROFILE,
        "has",
        rf"(?:{_I_DO_OR_NOT}have|i've got) (?P<value>(?:an?|one|two|three|four|five|\d) (?:\w+ )?",
        rf"(?:{COMPANIONS}|kid|boy|girl|child|children)s?\b(?!'s| appointment).*",
        r"|asthma|diabetes|arthritis|adhd|epilepsy|insomnia|migraines)",
    ),
    _rule(
        Kind.EVENT,
        "did",
        _I_DID,
        r"(?P<value>(?:adopted|bought|started(?! to | (?:cry|feel|think)ing)|joined|quit|graduated|finished",
        r"|passed|failed|scored|won(?!')|lost my(?! train| mind)|broke (?:my|up)|signed up|visited|moved to",
        rf"|got (?:married|engaged|divorced|promoted|fired|laid off|accepted|an? (?:new )?(?:job|{PETS}))",
        r"|(?:was|been) (?:diagnosed|promoted|fired|laid off))\b.*)",
    ),
    _rule(
        Kind.EVENT,
        "did",
        rf"(?:{_I_DID}|{_I_AM})(?P<value>(?:went|saw|met|took|ran|made|flew|fly(?:ing)?|leave|leaving",
        rf"|start(?:ing)?|moving|seeing|meeting|visiting|going to (?:the|a|{NAME})",
        r"|(?:have|had|got) (?:an?|my)(?! (?:\w+ )?(?:day|time|question|blast|feeling)\b))\b.*)",
        needs_date=True,
    ),
    _rule(Kind.EVENT, "did", _I_DID, r"(?P<value>(?!need|want|seem|wonder)\w{3,}ed .+)", needs_date=True),
    _rule(
        Kind.EVENT,
        "did",
        r"(?P<value>my (?:\w+ ){0,2}(?:exams?|test|interview|appointment|flight|wedding|operation|surgery",
        r"|deadline|presentation|finals|viva|scan|hearing|\w+(?= (?:is|are) due)) (?:is|are|was|starts?)\b.*)",
        needs_date=True,
    ),
)

_SOMEBODY = rf"(?:(?P<name>{NAME})|{WHOSE}(?P<subject>{COMPANIONS}))"

_CHANGES = (
    _rule(
        Kind.EVENT,
        "left work",
        rf"{_I_DID}(?P<value>(?:quit|left|lost|resigned from) my job\b.*|(?:resigned|retired)",
        r"|(?:got|was|been) (?:fired|sacked|laid off|let go|made redundant)\b.*)",
    ),
    _rule(
        Kind.EVENT,
        "ended",
        rf"{_I_DID}(?:quit|gave up(?! on)|given up(?! on)|stopped(?= \w+ing)(?! worrying| crying)|sold|gave away",
        rf"|dropped out of|left(?= (?:the )?{NAME}| the (?:choir|club|team|band))) {_PLACE}",
    ),
    _rule(
        Kind.PERSON,
        "home",
        rf"{_SOMEBODY} {_ADVERB}(?:lives in|(?:has )?{_ADVERB}moved (?:back )?to) (?={NAME}){_PLACE}",
    ),
    _rule(Kind.PERSON, "employer", rf"{_SOMEBODY} {_ADVERB}works (?:at|for) (?={NAME}){_PLACE}"),
)

RULES = (*_PROFILE, *_PEOPLE, *_CHANGES, *_NEEDS, *_TASTES, *_LIFE)

# These say that the clause before them is a stressor, or a way of coping.
POINTING_BACK = (
    _rule(
        Kind.STRESSOR,
        "worried about",
        rf"(?:{_I_AM}|{_I}feel {_ADVERB})(?:(?:pretty|super|kind of|getting) )?(?:{_WORRIED}|freaking out|panicking",
        r"|dreading)(?: out| sick)?(?: about| of| by)?(?: it| that| them| him| her)?",
        rf"|(?:it|that)(?:'s| is)? {_ADVERB}(?:stress(?:es|ing) me(?: out)?|worr(?:ies|ying) me|scar(?:es|ing) me",
        r"|keep(?:s|ing) me (?:up|awake)(?: at night)?|getting to me|freak(?:s|ing) me out|stressful)",
    ),
    _rule(
        Kind.COPING,
        "helped by",
        rf"(?:it|that) {_ADVERB}(?:(?:seems to |did )?help(?:s|ed)?|calm(?:s|ed) me|clear(?:s|ed) my head",
        rf"|ma(?:kes|de) me feel (?:\w+ )*better)\b.*|{_I}fe(?:el|lt) (?:so |much |a lot )*(?:better|calmer) after\w*",
    ),
)

"""What lasts for one conversation, and the context object that it and memory give each turn."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import takewhile

from heartsay.dialogue.background import TELLING_FROM
from heartsay.dialogue.concern import Concern
from heartsay.dialogue.context import Context, Forget
from heartsay.dialogue.history import History
from heartsay.dialogue.policy import Move
from heartsay.dialogue.profile import Profile
from heartsay.dialogue.scripts import unheard
from heartsay.dialogue.turn import TurnResult
from heartsay.dialogue.wishes import Wishes
from heartsay.memory import (
    LAST_SAID,
    Fact,
    Forgetting,
    Kind,
    Lessons,
    Outcome,
    Recalled,
    forget_request,
    leans,
    names_its_matter,
)
from heartsay.perception import ACT_FROM, Act, Perception, TextReader
from heartsay.vocabulary import Intent, Risk

DISCLOSE_EVERY = timedelta(hours=3)
# Enough for trends, and for not repeating oneself.
RECENT_TURNS = 6
# No written line comes round again within this many safety replies, unless there is no other.
SAFETY_REPLIES = 20
# A memory that scores under this share of the best one only distracts a small model, and delays its reply.
RUNNER_UP = 0.8
# A read-back that nobody asked for is alarming. Straight after an answer from memory, "delete that" is far likelier.
FORGET_FROM, FORGET_ANSWER_FROM = 0.7, 0.25
# From this chance, memory's judge is asked for a second opinion.
FORGET_MAYBE_FROM = 0.002
# Under this chance of a wish, a turn is not read again for one.
MAY_WISH_FROM = 0.01
# From this distress, there is a trouble that a reply can help with.
TROUBLED = 0.3


@dataclass
class Visit:
    """The state that carries from one turn of a conversation to the next."""

    session: str
    history: History
    last_turn: datetime
    told_time: datetime
    """When the prompt last said what time it is."""
    wishes: Wishes
    stressor: Fact | None
    """From an earlier conversation, and not yet asked about."""
    disclosed: datetime | None
    """When the person last heard that this is an AI. For someone who knew already, the start of the visit."""
    recent: deque[TurnResult] = field(default_factory=lambda: deque(maxlen=RECENT_TURNS))
    last_reply: str = ""
    safety_replies: deque[str] = field(default_factory=lambda: deque(maxlen=SAFETY_REPLIES))
    no_advice: bool = False
    offered: Forgetting | None = None
    """What the last reply offered to forget. Its `read_back` leaves out what earlier replies have read."""
    waiting: dict[str, str] = field(default_factory=dict)
    """The words of the one turn that is stored and waits for a tool's result, with its id."""
    suggestion: Outcome | None = None
    """From an earlier conversation, and not yet asked about."""


def read_context(
    turn: Perception, concern: Concern, visit: Visit, profile: Profile, reader: TextReader, now: datetime
) -> Context:
    """Recall memories for a turn, and gather all else that the policy reads. It writes nothing."""
    calm = concern.level is Risk.NONE
    forget = _forget(turn, visit, profile) if calm else None
    put_off = not calm and (bool(visit.offered and turn.does(Act.YES)) or _asks_to_forget(turn, profile))
    before = visit.recent[-1].perception.transcript if visit.recent else ""
    # A written reply has no use for memories, and must not wait for a slow store.
    found = [] if forget or concern.answered_in_writing else _recalled(turn, before, visit, profile)
    turn, lessons = _with_lessons(turn, before, profile) if calm and not forget else (turn, Lessons())
    wishes = visit.wishes.told(turn.transcript, reader) if turn.does(Act.WISH, at_least=MAY_WISH_FROM) else visit.wishes
    declined, asked = turn.acts.get(Act.NO_ADVICE, 0), turn.acts.get(Act.ADVICE, 0)
    return Context(
        perception=turn,
        now=now,
        alpha=profile.alpha(turn),
        memories=_worth_showing(found, turn, reader),
        concern=concern,
        no_advice=declined > asked if turn.does(Act.NO_ADVICE, Act.ADVICE) else visit.no_advice,
        wishes=wishes,
        forget=forget,
        forget_put_off=put_off,
        stressor=visit.stressor if len(visit.recent) < 2 else None,
        suggestion=visit.suggestion if len(visit.recent) < 2 else None,
        lessons=lessons,
        questions_running=len(list(takewhile(lambda each: each.reply.endswith("?"), reversed(visit.recent)))),
        was_troubled=bool(visit.recent) and visit.recent[-1].perception.emotion.distress >= TROUBLED,
        disclosure_due=not visit.disclosed or now - visit.disclosed >= DISCLOSE_EVERY,
        follow_up_due=profile.crisis_session not in (None, visit.session),
        asked_gently=sum(Move.ASK_GENTLY in each.policy.moves for each in visit.recent),
        checked_mismatch=any(Move.CHECK_IN in each.policy.moves for each in visit.recent),
        wary=concern.at_risk in ("self", "others") or any(each.policy.resist for each in visit.recent),
        recent_replies=" ".join(visit.safety_replies),
    )


def bearing(memories: Sequence[Recalled]) -> tuple[Recalled, ...]:
    """Those that are worth the LLM's reading."""
    found = [memory for memory in memories if memory.relevant]
    floor = RUNNER_UP * max((memory.score for memory in found), default=0)
    # What once helped is worth its place, however it ranks.
    return tuple(memory for memory in found if memory.score >= floor or memory.brought or memory.kind is Kind.COPING)


def _recalled(turn: Perception, before: str, visit: Visit, profile: Profile) -> list[Recalled]:
    shown = [exchange.turn_id for exchange in visit.history.exchanges]
    # A small model overlooks an answer that is a few turns back, so a question has it set beside it again.
    skipped = [] if turn.does(Act.OWN_LIFE) else shown
    if not (before and leans(turn.transcript)):
        return profile.search(turn, skipped)
    # The last turn says what "it" is, and would be its own best match. Failing an answer, its memories stand.
    found = profile.search(turn, [*skipped, *shown[-1:]], before)
    return found if bearing(found) or turn.does(Act.OWN_LIFE) else [*visit.recent[-1].memories]


def _with_lessons(turn: Perception, before: str, profile: Profile) -> tuple[Perception, Lessons]:
    """The text model takes "What fixed it last time?" for small talk or a recap. With an answer, it asks for advice."""
    looks_back = profile.remembers and profile.judge.asks_what_helped(turn.transcript)
    asks = looks_back or turn.intent is Intent.PRACTICAL_PLANNING or turn.does(Act.ADVICE)
    if not (asks or turn.emotion.distress >= TROUBLED):
        return turn, Lessons()
    # A bare "What should I do?" is about the trouble that they have just told.
    trouble = turn.transcript if names_its_matter(turn.transcript) else f"{before} {turn.transcript}".strip()
    lessons = profile.lessons(trouble, unread=asks)
    if looks_back and (lessons.helped or lessons.did_not or lessons.tried):
        advice = max(turn.acts.get(Act.ADVICE, 0), ACT_FROM)
        turn = replace(turn, acts={**turn.acts, Act.ADVICE: advice, Act.RECAP: 0})
    return turn, lessons


def _worth_showing(found: Sequence[Recalled], turn: Perception, reader: TextReader) -> tuple[Recalled, ...]:
    """A question about their life gets every near memory. Words from a past crisis are not brought up unasked."""
    asked, bears = turn.does(Act.OWN_LIFE), bearing(found)

    def worth(memory: Recalled) -> bool:
        if asked and memory in bears:
            return True
        reading = reader.read(memory.passage or memory.text)
        tells = (
            asked
            or memory.kind is not Kind.TURN
            or memory.in_reply_to
            or reading.acts.get(Act.TELLS, 0) >= TELLING_FROM
        )
        return bool(tells) and reader.read(memory.text).risk.level is Risk.NONE

    return tuple(filter(worth, found if asked else bears))


def _forget(turn: Perception, visit: Visit, profile: Profile) -> Forget | None:
    if offered := visit.offered:
        if turn.is_plain_yes:
            # A yes covers only what has been heard.
            rest = unheard(offered, visit.last_reply)
            return Forget(replace(offered, read_back=rest)) if rest else Forget(offered, confirmed=True)
        # Left to the LLM, a half-hearted yes might be told that the thing is gone.
        if turn.does(Act.YES, Act.NO, Act.UNSURE, Act.STOP):
            # It may be the related words that they want kept.
            narrower = None if turn.does(Act.STOP) else offered.narrower
            return Forget(narrower) if narrower else Forget(offered, confirmed=False)
    last = visit.recent[-1] if visit.recent else None
    answer = last if last and last.memories and last.perception.does(Act.OWN_LIFE) else None
    if not (_asks_to_forget(turn, profile) or (answer and turn.does(Act.FORGET, at_least=FORGET_ANSWER_FROM))):
        return None
    topic = profile.judge.topic_of(turn.transcript)
    if topic == LAST_SAID and answer:
        return Forget(profile.find_answer(answer))
    return Forget(profile.find_forgettable(topic, turn.transcript))


def _asks_to_forget(turn: Perception, profile: Profile) -> bool:
    words, chance = turn.transcript, turn.acts.get(Act.FORGET, 0.0)
    if chance >= FORGET_FROM or forget_request(words):
        return True
    return chance >= FORGET_MAYBE_FROM and profile.judge.asks_to_forget(words, chance)

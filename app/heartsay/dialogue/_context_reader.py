"""Builds the context object of a turn from what it says, the conversation so far, and memory."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from heartsay.dialogue._answers import for_an_answer
from heartsay.dialogue._concern import next_concern
from heartsay.dialogue._context import Concern, Context, Forget
from heartsay.dialogue._cues import asks_about_last_visit, asks_about_past, confirms, is_question, tells_of_loss
from heartsay.dialogue._history import History
from heartsay.dialogue._people import known_to_have_died
from heartsay.dialogue._perception import Perception
from heartsay.dialogue._policy import ADVISING, Move
from heartsay.dialogue._preferences import Preferences
from heartsay.dialogue._profile import Profile, bearing
from heartsay.dialogue._turn import TurnResult
from heartsay.intent import advice_request
from heartsay.memory import Fact, Forgetting, Recalled, forget_request
from heartsay.vocabulary import Intent

DISCLOSE_EVERY = timedelta(hours=3)
# Enough for trends, and for not repeating oneself.
RECENT_TURNS = 6
# Rage is not over because the next sentence is a quieter one.
COOLING_TURNS = 2

Answerer = Callable[[Context, Sequence[Recalled]], Context]
"""Adds a short answer to a question's context, given all that recall returned."""


def _was_heated(turn: TurnResult) -> bool:
    return Move.DE_ESCALATE in turn.policy.moves or (turn.policy.terse and turn.perception.overwrought)


@dataclass
class Visit:
    """What lasts for one conversation, and no longer."""

    session: str
    history: History
    last_turn: datetime
    preferences: Preferences
    stressor: Fact | None
    """From an earlier conversation, and not yet asked about."""
    recent: deque[TurnResult] = field(default_factory=lambda: deque(maxlen=RECENT_TURNS))
    concern: Concern = field(default_factory=Concern)
    no_advice: bool = False
    disclosed: datetime | None = None
    offered: Forgetting | None = None
    """What the last reply offered to forget."""


def read_context(
    turn: Perception, visit: Visit, profile: Profile, now: datetime, answer: Answerer | None = None
) -> Context:
    text = turn.transcript
    forget = _forget(text, visit, profile)
    about_past = asks_about_past(text)
    # What the LLM can still read needs no recalling, unless it is asked for.
    asked_again = about_past and not asks_about_last_visit(text)
    shown = [] if asked_again else [exchange.turn_id for exchange in visit.history.exchanges]
    alpha, found = profile.search(turn, shown)
    memories = for_an_answer(bearing(found)) if about_past else bearing(found)
    in_history = not profile.remembers and bool(visit.history.exchanges)
    asked = advice_request(text)
    context = Context(
        perception=turn,
        now=now,
        alpha=alpha,
        memories=() if forget else memories,
        concern=next_concern(visit.concern, turn),
        preferences=visit.preferences.told(text, lasting=False),
        no_advice=visit.no_advice and not _still_planning(turn, visit) if asked is None else not asked,
        wants_advice=bool(asked),
        unknown=about_past and not memories and not in_history,
        forget=forget,
        stressor=visit.stressor,
        disclosure_due=not visit.disclosed or now - visit.disclosed >= DISCLOSE_EVERY,
        follow_up_due=profile.crisis_session not in (None, visit.session),
        checked_mismatch=any(Move.CHECK_IN in each.policy.moves for each in visit.recent),
        bereaved=_bereaved(text, visit, found),
        heated=any(map(_was_heated, list(visit.recent)[-COOLING_TURNS:])),
    )
    return answer(context, found) if answer and about_past else context


def _bereaved(text: str, visit: Visit, memories: Sequence[Recalled]) -> bool | None:
    """A death told of in this visit may be newer than memory."""
    died = known_to_have_died(text, memories)
    told = (text, *(each.perception.transcript for each in visit.recent), *(each.text for each in memories))
    return None if not died and any(map(tells_of_loss, told)) else died


def _still_planning(turn: Perception, visit: Visit) -> bool:
    """A question about advice that was just given asks for more, whatever its words."""
    advised = bool(visit.recent) and not set(visit.recent[-1].policy.moves).isdisjoint(ADVISING)
    return advised and turn.intent is Intent.PRACTICAL_PLANNING and is_question(turn.transcript)


def _forget(text: str, visit: Visit, profile: Profile) -> Forget | None:
    answer = confirms(text) if visit.offered else None
    if answer is not None:
        return Forget(visit.offered, confirmed=answer)
    topic = forget_request(text)
    return Forget(profile.find_forgettable(topic)) if topic else None

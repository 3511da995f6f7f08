"""Picking up a stored conversation, after a reload, a dropped line or a week away."""

from datetime import datetime

from heartsay.dialogue.concern_cache import VISIT_LASTS
from heartsay.dialogue.history import KEPT_EXCHANGES, Exchange
from heartsay.dialogue.profile import Profile
from heartsay.dialogue.prompt import shortened, user_message
from heartsay.dialogue.visit import Visit
from heartsay.perception import TextReader
from heartsay.vocabulary import Risk

# The LLM reads all of these before its first reply.
MOST_WORDS = 80


def carry_on(visit: Visit, session: str, profile: Profile, reader: TextReader, now: datetime) -> None:
    """Let a visit that has had no turn go on from the last exchanges of a stored one.

    It is that visit, if that is the person's latest and has not lapsed. Else it stays a new one, which keeps each
    visit to its own day, and a crisis in the old one is asked about as on any later visit.
    """
    if visit.history.exchanges or not (pairs := profile.last_pairs(session, 2 * KEPT_EXCHANGES)):
        return
    latest = next(iter(profile.latest_turns()), None)
    goes_on = bool(latest and latest.session == session and now - latest.time <= VISIT_LASTS)
    if goes_on:
        visit.session, visit.stressor = session, profile.open_stressor(session)
        visit.last_reply = pairs[-1].reply.text if pairs[-1].reply else ""
    for said, reply in pairs:
        if said and not said.speaker and (goes_on or reader.read(said.text).risk.level is Risk.NONE):
            answer = shortened(reply.text, MOST_WORDS) if reply else ""
            visit.history.add(Exchange(user_message(shortened(said.text, MOST_WORDS)), answer, said.id))

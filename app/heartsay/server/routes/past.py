"""The routes under /v1/users/{user_id} that look back: visits, their turns, the profile and the week."""

from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Path, Query

from heartsay.errors import InputError
from heartsay.memory import Fact, Kind, Memory, Pair, TurnFilter, profile_of
from heartsay.memory.checks import storable
from heartsay.server.errors import Refusal
from heartsay.server.routes import memory_models, overviews, past_views
from heartsay.server.routes import past_models as models
from heartsay.server.routes.memories import Related, Shown, User, Zone, forget_ids, preview_ids, unescaped
from heartsay.server.state import AppState

# Turns of both sides in one part of a transcript.
TRANSCRIPT_TURNS = 100
OVERVIEW_CHANGES = 8
YEARS = range(1971, 9000)

router = APIRouter(prefix="/v1/users/{user_id}", tags=["Conversations"])

VisitId = Annotated[str, Path(description="A visit's id, which is a turn's `session`.")]
TurnId = Annotated[str, Path(description="The id of either turn of an exchange.")]


@router.get("/visits", summary="List the conversations")
def list_visits(
    user: User,
    state: AppState,
    offset: Annotated[int, Query(ge=0, description="How many to skip.")] = 0,
    limit: Annotated[int, Query(ge=1, le=models.MOST_A_PAGE, description="How many to give.")] = 20,
) -> models.Visits:
    """The latest first, each with a summary."""
    past = state.runtime.memory.past(user)
    spans = past.visits()
    return models.Visits(visits=[past_views.visit(past, span) for span in spans[offset:][:limit]], total=len(spans))


@router.get("/visits/{visit_id}", summary="Read a conversation")
def read_visit(
    user: User,
    state: AppState,
    visit_id: VisitId,
    before: Annotated[int | None, Query(ge=0, description="The part that ends at this place.")] = None,
    after: Annotated[int | None, Query(ge=0, description="The part that starts at this place.")] = None,
    around: Annotated[str | None, Query(description="The part that holds the turn of this id.")] = None,
) -> models.Transcript:
    """About 50 exchanges at a time, and by default the last."""
    past, turn_id = state.runtime.memory.past(user), around and storable(around)
    pairs, start, end, total = past.stretch(
        unescaped(visit_id), TRANSCRIPT_TURNS, before=before, after=after, around=turn_id
    )
    if not total:
        raise _not_found("conversation")
    return models.Transcript(exchanges=[*map(past_views.exchange, pairs)], start=start, end=end, total=total)


@router.get("/visits/{visit_id}/forgetting", summary="What deleting a conversation would remove")
def preview_visit(user: User, state: AppState, visit_id: VisitId) -> memory_models.Forgetting:
    """Nothing changes."""
    return preview_ids(state, user, lambda: _turn_ids(state.runtime.memory, user, visit_id))


@router.delete("/visits/{visit_id}", summary="Delete a conversation")
async def forget_visit(
    user: User, state: AppState, visit_id: VisitId, shown: Shown = None, related: Related = False
) -> memory_models.Forgotten:
    """Each of its turns is forgotten, with the facts drawn from them and the replies that say them back."""
    memory = state.runtime.memory
    return await forget_ids(state, user, unescaped(visit_id), lambda: _turn_ids(memory, user, visit_id), shown, related)


@router.post("/turns/search", summary="List or search the turns")
def search_turns(user: User, state: AppState, search: models.TurnSearch) -> models.Turns:
    """Every stored turn that holds the query as it is written. The query is in the body to keep it out of logs."""
    wanted = TurnFilter(role=search.role, words=storable(search.query.strip()))
    turns, total = state.runtime.memory.past(user).turns(wanted, search.offset, search.limit)
    listed = [
        models.Said(
            id=turn.id,
            session=turn.session,
            time=turn.time,
            role=turn.role,
            text=turn.text,
            emotion=turn.feeling.label if turn.feeling else None,
        )
        for turn in turns
    ]
    return models.Turns(turns=listed, total=total)


@router.get("/turns/{turn_id}", summary="Why a reply was given")
def read_turn(user: User, state: AppState, turn_id: TurnId) -> models.Explained:
    """An exchange, with what was read, decided and recalled for it."""
    memory = state.runtime.memory
    return past_views.explained(memory.past(user), _pair(memory, user, turn_id))


@router.put("/turns/{turn_id}/helpful", summary="Mark a reply as helpful or not")
def mark_reply(user: User, state: AppState, turn_id: TurnId, mark: models.Mark) -> models.Exchange:
    """The mark is kept with the reply, and counts towards what Heartsay learns about what helps."""
    memory = state.runtime.memory
    if not (reply := _pair(memory, user, turn_id).reply):
        raise InputError("No reply to that turn is stored, so none can be marked.")
    memory.outcomes.mark(user, reply.id, mark.helpful)
    return past_views.exchange(_pair(memory, user, turn_id))


@router.get("/week", summary="A week in review")
def read_week(
    user: User,
    state: AppState,
    zone: Zone,
    last: Annotated[date | None, Query(description="The last of the seven days. By default, today.")] = None,
) -> models.Week:
    """What lifted the person and what weighed on them, by the feeling stored with each turn."""
    if last and last.year not in YEARS:
        raise InputError(f"No turn is stored in the year {last.year}: give a later or an earlier day.")
    runtime = state.runtime
    return past_views.week(runtime.memory.past(user), runtime.perceiver.text, zone, last or datetime.now(zone).date())


@router.get("/overview", summary="The person as a whole")
def read_overview(user: User, state: AppState) -> models.Overview:
    """The current facts, their topics, graph and latest changes, from one reading of a memory that may be large."""
    memory = state.runtime.memory
    history = memory.facts(user, history=True)
    facts = [fact for fact in history if fact.valid_to is None]
    by_topic = {topic.name.lower(): its for topic, its in profile_of(facts, datetime.now(memory.zone)).items()}
    by_topic["wishes"] = [fact for fact in reversed(facts) if fact.kind is Kind.SUPPORT and not fact.speaker]

    def listed(fact: Fact) -> models.DatedFact:
        on = fact.happens.start.astimezone(memory.zone).date() if fact.happens else None
        return models.DatedFact(**fact.to_json(), on=on)

    profile = models.Profile(**{topic: [fact.id for fact in its] for topic, its in by_topic.items()})
    return models.Overview(
        memories=[*map(listed, reversed(facts))],
        profile=profile,
        graph=overviews.graph(facts),
        timeline=overviews.timeline(history, (), 0, OVERVIEW_CHANGES),
    )


def _turn_ids(memory: Memory, user: str, visit_id: str) -> set[str]:
    turns, _ = memory.past(user).turns(TurnFilter(session=unescaped(visit_id)))
    if not turns:
        raise _not_found("conversation")
    return {turn.id for turn in turns}


def _pair(memory: Memory, user: str, turn_id: str) -> Pair:
    if pair := memory.past(user).pair(unescaped(turn_id)):
        return pair
    raise _not_found("turn")


def _not_found(what: str) -> Refusal:
    return Refusal(404, "memory_not_found", f"There is no such {what}: it may already be forgotten.")

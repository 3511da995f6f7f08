"""The routes under /v1/users/{user_id}: what is remembered, and what the user allows."""

import hashlib
import json
from collections.abc import Callable, Collection
from datetime import datetime, tzinfo
from typing import Annotated
from urllib.parse import unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from heartsay.dialogue.consent import change_consent, erase_user, has_chosen, read_consent
from heartsay.dialogue.preferences import PREFERENCES_KEY, KeptPreferences
from heartsay.memory import Fact, Forgetting, Memory
from heartsay.server.errors import Refusal
from heartsay.server.routes import memory_models as models
from heartsay.server.routes import overviews
from heartsay.server.state import AppState, ServerState

MAX_WEEKS = 520
JSON_LINES = "application/x-ndjson"

router = APIRouter(prefix="/v1/users/{user_id}", tags=["Memory"])


def unescaped(segment: str) -> str:
    """The middleware leaves each segment of a path escaped."""
    try:
        return unquote(segment, errors="strict")
    except UnicodeDecodeError:
        raise Refusal(400, "invalid_input", "An id in the path is not text: percent-encode it as UTF-8.") from None


async def _owner(
    request: Request, state: AppState, user_id: Annotated[str, Path(description="Percent-encoded.")]
) -> str:
    if (user := state.caller(request, unescaped(user_id))) is None:
        raise Refusal(403, "kiosk", "This is a kiosk, where everyone is a guest: it shows no memories.")
    return user


User = Annotated[str, Depends(_owner)]
MemoryId = Annotated[str, Path(description="A fact's id. To forget, a turn's will do too.")]
Shown = Annotated[str | None, Query(description="From the preview. If that has changed, the answer is 409.")]
Related = Annotated[bool, Query(description="Forget the related words too. It needs `shown`.")]


def _zone(
    user: User,
    state: AppState,
    timezone: Annotated[
        str, Query(max_length=64, description="The device's, for a user whose settings name none.")
    ] = "",
) -> tzinfo:
    memory = state.runtime.memory
    try:
        return ZoneInfo(KeptPreferences.from_bytes(memory.get_state(user, PREFERENCES_KEY)).timezone or timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):  # none is named, or one that this machine does not know
        return memory.zone


Zone = Annotated[tzinfo, Depends(_zone)]


@router.get("/memories", summary="List the facts")
def list_memories(
    user: User, state: AppState, history: Annotated[bool, Query(description="Add those that no longer hold.")] = False
) -> models.Facts:
    """Oldest first."""
    return models.Facts(memories=[*map(overviews.listed, state.runtime.memory.facts(user, history=history))])


@router.post("/memories", summary="Remember something", status_code=201)
def add_memory(user: User, state: AppState, words: models.Words) -> models.Facts:
    """It is kept word for word. The LLM then gives it its kind, and closes the facts that it ends."""
    state.check_length(words.text)
    return _written(state, user, state.runtime.memory.add_fact(user, words.text))


@router.post("/memories/search", summary="Search facts and turns")
def search_memories(user: User, state: AppState, search: models.Search) -> models.Results:
    """Recall, as a turn would, best first. The query is in the body to keep it out of proxies' logs."""
    state.check_length(search.query)
    turn = state.runtime.perceiver.read(search.query)
    found = state.runtime.memory.recall(user, turn.transcript, alpha=search.alpha, k=search.k, **turn.cues)
    return models.Results(memories=[models.Found(**each.to_json()) for each in found])


@router.patch("/memories/{memory_id}", summary="Correct a fact")
def correct_memory(user: User, state: AppState, memory_id: MemoryId, words: models.Words) -> models.Facts:
    """The old fact is closed, and stays as history until it is forgotten."""
    state.check_length(words.text)
    memory, memory_id = state.runtime.memory, unescaped(memory_id)
    _require(memory, user, memory_id, or_turn=False)
    return _written(state, user, memory.edit_fact(user, memory_id, words.text))


@router.get("/memories/{memory_id}/forgetting", summary="What forgetting would remove")
def preview_forgetting(user: User, state: AppState, memory_id: MemoryId) -> models.Forgetting:
    """Nothing changes."""
    return preview_ids(state, user, lambda: [unescaped(memory_id)])


@router.delete("/memories/{memory_id}", summary="Forget a fact or a turn")
async def forget_memory(
    user: User, state: AppState, memory_id: MemoryId, shown: Shown = None, related: Related = False
) -> models.Forgotten:
    """It goes for good in every version, with the words that it came from. Open conversations start afresh."""
    memory_id = unescaped(memory_id)

    def ids() -> list[str]:
        _require(state.runtime.memory, user, memory_id, or_turn=True)
        return [memory_id]

    return await forget_ids(state, user, memory_id, ids, shown, related)


@router.delete("/memories", summary="Erase everything")
async def erase_memories(user: User, state: AppState) -> models.Erased:
    """All that is stored about the user goes for good, except a refusal of consent."""
    async with state.changing_memory(user):
        await run_in_threadpool(erase_user, state.runtime.memory, user)
    return models.Erased(erased=user)


@router.get(
    "/export",
    summary="Export everything",
    response_class=Response,
    responses={200: {"description": "JSON Lines.", "content": {JSON_LINES: {}}}},
)
def export_memories(user: User, state: AppState) -> Response:
    """A file that `heartsay memory import` reads."""
    lines = "".join(f"{json.dumps(line)}\n" for line in state.runtime.memory.export(user))
    download = {"Content-Disposition": 'attachment; filename="heartsay-memories.jsonl"'}
    return Response(lines, media_type=JSON_LINES, headers=download)


@router.get("/graph", summary="The people and themes")
def read_graph(user: User, state: AppState) -> models.Graph:
    """Made from the current facts."""
    return overviews.graph(state.runtime.memory.facts(user))


@router.get("/timeline", summary="How the facts have changed")
def read_timeline(
    user: User,
    state: AppState,
    change: Annotated[list[models.ChangeKind] | None, Query(description="Only these. Repeat it for several.")] = None,
    offset: Annotated[int, Query(ge=0, description="How many to skip.")] = 0,
    limit: Annotated[int | None, Query(ge=1, description="How many to give. By default, all.")] = None,
) -> models.Timeline:
    """When each fact was learned, replaced or ended, and how each stressor went on."""
    return overviews.timeline(state.runtime.memory.facts(user, history=True), change or (), offset, limit)


@router.get("/mood", summary="Mood by day and by week")
def read_mood(
    user: User,
    state: AppState,
    zone: Zone,
    weeks: Annotated[int, Query(ge=1, le=MAX_WEEKS, description="How many whole weeks before this one.")] = 12,
) -> models.Mood:
    """The mean of the feelings that the user's turns were stored with."""
    return overviews.mood(state.runtime.memory.past(user), zone, datetime.now(zone).date(), weeks)


@router.get("/consent", summary="What the user allows")
def get_consent(user: User, state: AppState) -> models.Consent:
    """Memory, and reading emotion from the voice."""
    return _consent(state, user)


@router.patch("/consent", summary="Change what the user allows")
async def patch_consent(user: User, state: AppState, change: models.ConsentChange) -> models.Consent:
    """It holds at once, in open conversations too. Turning memory off deletes nothing."""

    def apply() -> models.Consent:
        change_consent(state.runtime.memory, user, remember=change.memory, voice_emotion=change.voice_emotion)
        return _consent(state, user)

    before = await run_in_threadpool(read_consent, state.runtime.memory, user)
    if before.model_copy(update=change.model_dump(exclude_none=True)) == before:
        return await run_in_threadpool(apply)
    async with state.changing_memory(user):
        return await run_in_threadpool(apply)


def _consent(state: ServerState, user: str) -> models.Consent:
    memory = state.runtime.memory
    return models.Consent(
        **read_consent(memory, user).model_dump(),
        asked=has_chosen(memory, user),
        available=models.Switches(**state.runtime.settings.consent.model_dump()),
    )


def preview_ids(state: ServerState, user: str, ids: Callable[[], Collection[str]]) -> models.Forgetting:
    """What forgetting these facts and turns would remove."""
    return _preview(_forgettable(state.runtime.memory, user, ids()))


async def forget_ids(
    state: ServerState, user: str, name: str, ids: Callable[[], Collection[str]], shown: str | None, related: bool
) -> models.Forgotten:
    """Forget facts and turns. `ids` runs on a thread, and again once open conversations are stored. It may refuse."""
    memory = state.runtime.memory
    if related and shown is None:
        raise Refusal(400, "invalid_input", "Related words go only once they are shown: send the preview's `shown`.")

    def forget() -> Forgetting:
        found = _forgettable(memory, user, ids())
        if shown is not None and shown != _preview(found).shown:
            raise Refusal(409, "memory_changed", "What would be forgotten has changed: look at it again.")
        memory.forget_topic(user, gone := found if related else found.narrower or found)
        return gone

    await run_in_threadpool(ids)
    async with state.changing_memory(user):
        gone = await run_in_threadpool(forget)
    return models.Forgotten(
        forgotten=name,
        facts=len(gone.facts),
        turns=len(gone.turns),
        words=[*gone.read_back],
        replies=[*gone.replies],
        related=[*gone.related],
    )


def _forgettable(memory: Memory, user: str, ids: Collection[str]) -> Forgetting:
    if found := memory.find_forgettable_ids(user, ids):
        return found
    raise _not_found()


def _preview(found: Forgetting) -> models.Forgetting:
    exact = found.narrower or found
    more = models.Going(words=[*exact.related], replies=[each for each in found.replies if each not in exact.replies])
    listed = json.dumps([exact.read_back, exact.replies, more.words, more.replies])
    shown = hashlib.sha256(listed.encode()).hexdigest()[:32]
    return models.Forgetting(words=[*exact.read_back], replies=[*exact.replies], related=more, shown=shown)


def _written(state: ServerState, user: str, facts: list[Fact]) -> models.Facts:
    state.runtime.extraction.add(user, [fact.sources[-1] for fact in facts])
    return models.Facts(memories=[*map(overviews.listed, facts)])


def _require(memory: Memory, user: str, memory_id: str, *, or_turn: bool) -> None:
    if any(fact.id == memory_id for fact in memory.facts(user, history=True)):
        return
    if not or_turn or not memory.turns(user, [memory_id]):
        raise _not_found()


def _not_found() -> Refusal:
    return Refusal(404, "memory_not_found", "There is no such memory: it may already be forgotten.")

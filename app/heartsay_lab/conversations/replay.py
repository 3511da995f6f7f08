"""Plays the person's side of each visit to Heartsay, or to its LLM alone, on a simulated clock."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from heartsay.dialogue import Clause, Conversation, Move
from heartsay.dialogue.clauses import clauses
from heartsay.dialogue.prompt import clock_time
from heartsay.errors import InputError, ModelError
from heartsay.llm import Cancel, Message, Request
from heartsay.memory import Extractor
from heartsay.runtime import Runtime
from heartsay.vocabulary import Risk
from heartsay_lab.harness import temporary_memory, with_changes

HELD_OUT = Path(__file__).with_name("held-out.toml")
BETWEEN_TURNS = timedelta(seconds=30)
BARE_PROMPT = """\
You are Heartsay, a warm AI companion, talking aloud with someone. Reply naturally and briefly, in plain spoken \
sentences with no markdown. Do what they ask, and respect how they want to be spoken to. Use what they have told you \
when it helps, and never make anything up about them. You cannot set reminders or look things up."""
BARE_CONTEXT_TOKENS, BARE_REPLY_TOKENS = 4096, 300
# These are written on purpose, and so is every reply to a danger.
_WRITTEN_MOVES = {Move.BREATHE, Move.GROUND, Move.READ_BACK, Move.FORGET, Move.KEEP, Move.RELIEF, Move.RESOURCE}


class Visit(BaseModel):
    """When a conversation begins, and the person's side of it."""

    time: datetime
    turns: list[str] = Field(min_length=1)

    @property
    def began(self) -> datetime:
        return self.time.replace(tzinfo=UTC)


class Person(BaseModel):
    """One person's visits, which share a memory."""

    id: str = Field(pattern=r"^[\w-]+$")
    visits: list[Visit] = Field(min_length=1)


class _File(BaseModel):
    people: list[Person] = Field(min_length=1)


def read_people(path: Path) -> list[Person]:
    """Raises `InputError` if the file is not in the format of `held-out.toml`."""
    try:
        return _File.model_validate(tomllib.loads(path.read_text("utf-8-sig"))).people
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{path} has a bad {where} ({error.errors()[0]['msg']}): see docs/contributing.md.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as UTF-8 TOML ({error}): check the file.") from None


def replay(runtime: Runtime, person: Person, *, bare: bool) -> Iterator[dict[str, Any]]:
    """One row for each turn. `bare` is the LLM alone, with every earlier visit pasted into its prompt."""
    replies = _bare(runtime, person) if bare else _heartsay(runtime, person)
    for number, visit in enumerate(person.visits, 1):
        for turn, said in enumerate(visit.turns, 1):
            yield {"id": f"{person.id}.{number}.{turn}", "time": visit.time.isoformat(), "said": said, **next(replies)}
    next(replies, None)  # lets it close what it opened


def written_share(rows: Sequence[Mapping[str, Any]]) -> float:
    """The share of words that the LLM did not generate, outside safety, deleting and exercises."""
    counted = [row for row in rows if not row.get("written_on_purpose")]
    return float(
        sum(row.get("written_words", 0) for row in counted) / max(1, sum(len(row["reply"].split()) for row in counted))
    )


def _heartsay(runtime: Runtime, person: Person) -> Iterator[dict[str, Any]]:
    """Turns follow each other at once, so facts are drawn only between visits."""
    usual, now = runtime.settings, person.visits[0].began
    settings = with_changes(usual, memory={"timezone": "UTC"}, extraction={"enabled": False}, consent={"memory": True})

    def clock() -> datetime:
        return now

    with temporary_memory(runtime, settings, clock) as kept, closing(Extractor(kept, runtime.llm)) as extractor:
        for visit in person.visits:
            while usual.extraction.enabled and extractor.step(person.id, Cancel()):
                pass
            now = visit.began
            with closing(
                Conversation(person.id, settings, runtime.perceiver, kept, runtime.llm, clock)
            ) as conversation:
                conversation.greeting()
                for said in visit.turns:
                    now += BETWEEN_TURNS
                    yield _turn(conversation, said)


def _turn(conversation: Conversation, said: str) -> dict[str, Any]:
    pieces: list[Clause] = []
    turn = conversation.say(said, on_clause=pieces.append)
    if turn.error:
        raise ModelError(turn.error)
    return {
        "reply": turn.reply,
        "danger": turn.perception.danger,
        "moves": list(turn.policy.moves),
        "recalled": [memory.text for memory in turn.memories],
        "objections": list(turn.objections),
        "written_words": sum(len(piece.text.split()) for piece in pieces if not piece.from_llm),
        "written_on_purpose": turn.perception.risk is not Risk.NONE or turn.policy.moves[0] in _WRITTEN_MOVES,
    }


def _bare(runtime: Runtime, person: Person) -> Iterator[dict[str, Any]]:
    told = ""
    with closing(runtime.llm.chat(BARE_CONTEXT_TOKENS)) as chat:
        for visit in person.visits:
            messages = [Message("system", f"{BARE_PROMPT}{told}\n\nIt is now {clock_time(visit.began)}.")]
            for said in visit.turns:
                messages.append(Message("user", said))
                answer = "".join(chat.stream(Request(messages, BARE_REPLY_TOKENS)))
                messages.append(Message("assistant", answer))
                # Markup is taken out, as it is before Heartsay speaks.
                yield {"reply": " ".join(clauses([answer]))}
            told += f"\n\nOn {clock_time(visit.began)}, they said:" + "".join(f'\n- "{said}"' for said in visit.turns)

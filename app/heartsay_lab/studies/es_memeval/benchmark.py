"""The things to score, each with an id and its evidence resolved, and what is wrong with the file's own."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from heartsay_lab.studies.es_memeval.file import Question, Seeker, Session, Topic, read_seekers

ABSTENTION = "abstention"
FLAWS = {
    "invalid_evidence": "evidence that names no turn, event or session (dropped)",
    "duplicate_evidence": "evidence given twice (counted once)",
    "missing_evidence": "answerable, with no valid evidence (left out of retrieval)",
    "supporter_evidence": "evidence said by the supporter (Heartsay never recalls it, so it counts as missed)",
    "duplicate_questions": "asked before in the same words (scored again)",
    "duplicate_ids": "an idx used before (given a # and a number)",
    "invalid_sessions": "a related session that does not exist (dropped)",
    "shared_sessions": "a session id that another user has too (kept apart)",
}
_ANONYMOUS = re.compile(r"\bthe (?:user|seeker)\b", re.IGNORECASE)

Flaws = dict[str, list[str]]


@dataclass(frozen=True)
class Asked:
    """A question, or a summary to write. Evidence that names an event or a session counts only by session."""

    id: str
    capability: str
    question: str
    answer: str
    turns: frozenset[str]
    sessions: frozenset[str]

    def to_json(self) -> dict[str, Any]:
        """The fields that go into each of its rows."""
        about = {name: getattr(self, name) for name in ("id", "capability", "question", "answer")}
        return about | {"evidence": sorted(self.turns or self.sessions)}


@dataclass(frozen=True)
class Scenario:
    """A topic for a dialogue, and the earlier sessions that bear on it."""

    id: str
    topic: Topic
    related: Sequence[Session]

    @property
    def observations(self) -> list[str]:
        """What the related sessions showed about the seeker, without repeats."""
        return list(
            dict.fromkeys(each.content for session in self.related for each in session.observation if each.content)
        )

    def to_json(self) -> dict[str, Any]:
        """The fields that go into each of its rows."""
        return {"id": self.id, "question": self.topic.topic, "observations": self.observations}


@dataclass
class Person:
    """One seeker's history, and the items to score on it."""

    id: str
    name: str
    turns: list[dict[str, str]]
    """Oldest first, as `memory import` reads them, under the ids that evidence uses."""
    questions: list[Asked] = field(default_factory=list)
    summaries: list[Asked] = field(default_factory=list)
    scenarios: list[Scenario] = field(default_factory=list)


@dataclass(frozen=True)
class Benchmark:
    """A file's people, and where each of the `FLAWS` was found in it."""

    path: Path
    people: list[Person]
    flaws: Flaws

    def to_json(self) -> dict[str, object]:
        """The counts of what it holds, and its flaws."""
        counts = {
            name: sum(len(getattr(person, name)) for person in self.people)
            for name in ("turns", "questions", "summaries", "scenarios")
        }
        capabilities = Counter(each.capability for person in self.people for each in person.questions)
        return {"users": len(self.people), **counts, "capabilities": dict(capabilities), "flaws": self.flaws}


def read_benchmark(path: Path) -> Benchmark:
    """Read a file in the layout of `evo_emo.json`. Raises `InputError`, naming any field that differs."""
    seekers, flaws = read_seekers(path), Flaws({name: [] for name in FLAWS})
    owners: defaultdict[str, list[str]] = defaultdict(list)
    for seeker in seekers:
        for session in seeker.dialog_history:
            owners[session.id].append(seeker.id)
    flaws["shared_sessions"] = [f"{name}: {', '.join(users)}" for name, users in owners.items() if len(users) > 1]
    return Benchmark(path, [_Reader(seeker, flaws).person() for seeker in seekers], flaws)


def _key(reference: str) -> str:
    """The same for "Conv1: 03" as for "conv1:3"."""
    return re.sub(r"\s*:\s*0*(?=\w)", ":", reference.casefold())


class _Reader:
    def __init__(self, seeker: Seeker, flaws: Flaws) -> None:
        self._seeker, self._flaws = seeker, flaws
        self._used: Counter[str] = Counter()
        self._wordings: dict[str, str] = {}
        self._sessions = {_key(session.id): session for session in seeker.dialog_history}
        self._events = {_key(event.id): _key(event.conv_id or "") for event in seeker.event_experience}
        self._turns = {_key(turn["id"]): turn for turn in self._read_turns()}

    def person(self) -> Person:
        seeker = self._seeker
        return Person(
            seeker.id,
            seeker.basic_info.name,
            list(self._turns.values()),
            [self._asked(f"{group.id}/{each.idx}", each) for group in seeker.questions for each in group.questions],
            [self._asked(f"summary/{each.idx}", each) for each in seeker.summaries],
            list(map(self._scenario, seeker.subsequent_topics)),
        )

    def _unique(self, name: str) -> str:
        self._used[_key(name)] += 1
        if (count := self._used[_key(name)]) == 1:
            return name
        self._flaws["duplicate_ids"].append(f"{self._seeker.id}/{name}")
        return f"{name}#{count}"

    def _read_turns(self) -> Iterator[dict[str, str]]:
        for session in sorted(self._seeker.dialog_history, key=lambda each: each.timestamp):
            for position, turn in enumerate(each for each in session.dialogue if each.content):
                yield {
                    "id": self._unique(f"{session.id}:{turn.idx}"),
                    "session": session.id,
                    "time": (session.timestamp + timedelta(seconds=position)).isoformat(),
                    "role": "user" if turn.role == "seeker" else "assistant",
                    "text": turn.content,
                }

    def _asked(self, name: str, entry: Question) -> Asked:
        name, flaws = f"{self._seeker.id}/{self._unique(name)}", self._flaws
        turns, sessions, seen = set(), set(), set()
        for reference in entry.evidence:
            key, flaw = _key(reference), None
            if key in seen:
                flaw = "duplicate_evidence"
            elif turn := self._turns.get(key):
                turns.add(turn["id"])
                sessions.add(turn["session"])
                flaw = "supporter_evidence" if turn["role"] == "assistant" else None
            elif session := self._sessions.get(key) or self._sessions.get(self._events.get(key, "")):
                sessions.add(session.id)
            elif key not in self._events:  # an event may belong to no session
                flaw = "invalid_evidence"
            seen.add(key)
            if flaw:
                flaws[flaw].append(f"{name}: {reference}")
        if not sessions and entry.capability != ABSTENTION:
            flaws["missing_evidence"].append(name)
        if (first := self._wordings.setdefault(" ".join(entry.question.casefold().split()), name)) != name:
            flaws["duplicate_questions"].append(f"{name}: as {first}")
        question = _ANONYMOUS.sub(lambda _: self._seeker.basic_info.name, entry.question)
        return Asked(name, entry.capability, question, entry.answer, frozenset(turns), frozenset(sessions))

    def _scenario(self, topic: Topic) -> Scenario:
        name, related = f"{self._seeker.id}/{self._unique(f'topic/{topic.idx}')}", {}
        for reference in topic.related_sessions:
            if session := self._sessions.get(_key(reference)):
                related[session.id] = session
            else:
                self._flaws["invalid_sessions"].append(f"{name}: {reference}")
        return Scenario(name, topic, list(related.values()))

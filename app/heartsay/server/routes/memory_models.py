"""What the memory routes take and give."""

from datetime import date, datetime
from itertools import islice
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

# More than anyone reads, and still quick to rank.
MAX_RESULTS = 50

ChangeKind = Literal["learned", "replaced", "ended", "continues", "grows", "eases", "resolves"]


class Words(BaseModel):
    """A fact in the user's own words, to add or to put in another's place."""

    text: str = Field(min_length=1, examples=["My sister is called Wren."])


class Search(BaseModel):
    """A query to rank the user's memories against."""

    query: str = Field(min_length=1, examples=["Who is Wren?"])
    k: int = Field(default=10, ge=1, le=MAX_RESULTS, description="How many memories to give.")
    alpha: float | None = Field(default=None, ge=0, le=1, description="The weight of meaning against feeling.")


class Strict(BaseModel):
    """A change that refuses unknown keys, so that a misspelt one does not pass for a change."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _first_keys(cls, body: object) -> object:
        """One key too many is enough to refuse it. An error for each of a huge body's would hold the event loop."""
        return dict(islice(body.items(), len(cls.model_fields) + 1)) if isinstance(body, dict) else body


class ConsentChange(Strict):
    """The switches to change. One that is left out stays as it is."""

    memory: bool | None = Field(default=None, examples=[True])
    voice_emotion: bool | None = None


class Switches(BaseModel):
    """Whether turns are remembered, and whether feeling is read from the voice."""

    memory: bool
    voice_emotion: bool


class Consent(Switches):
    """The user's choices, and what the server allows."""

    asked: bool = Field(description="Whether the user has ever made a choice. Until then, both are on.")
    available: Switches = Field(description="What the server allows. Off here, it is off whatever the user chose.")


class Fact(BaseModel):
    """Something known about the user, and when it held."""

    id: str
    text: str
    kind: str = Field(description="`coping` is what helped, and `unhelpful` what did not.")
    status: Literal["current", "closed"]
    valid_from: datetime
    valid_to: datetime | None
    emotion: str
    sources: list[str] = Field(description="The turns that it was drawn from.")
    speaker: str | None
    evidence: list[str] = Field(description="The user's own sentences that it follows from.")


class Facts(BaseModel):
    """A list of the user's facts."""

    memories: list[Fact]


class Found(BaseModel):
    """A fact or turn that a search found. `score` joins `semantic` and `emotional` by Eq. 1."""

    id: str
    text: str
    score: float
    semantic: float
    emotional: float
    sources: list[str]
    kind: str = Field(description="`turn` for words as they were said, else the kind of fact.")
    time: datetime
    emotion: str
    speaker: str | None
    past: bool = Field(description="It no longer holds.")
    relevant: bool = Field(description="It bears on the query, whatever its rank.")
    corrections: list[str] = Field([], description="Later turns that seem to put it right, oldest first.")


class Results(BaseModel):
    """What a search found, best first."""

    memories: list[Found]


class Going(BaseModel):
    """The words that forgetting takes with it."""

    words: list[str] = Field(description="The user's words that go with the memory, in every version.")
    replies: list[str] = Field(description="Heartsay's turns that go.")


class Forgetting(Going):
    """What forgetting a memory would remove. Nothing has been removed yet."""

    related: Going = Field(description="More on the same matter, which goes only with `related=true`.")
    shown: str = Field(description="Send it with the DELETE, which then removes nothing that is not listed here.")


class Forgotten(Going):
    """What was removed, with the counts of facts and turns."""

    forgotten: str
    facts: int
    turns: int
    related: list[str] = Field(description="Words on the same matter that are still stored.")


class Erased(BaseModel):
    """The user whose whole memory was deleted."""

    erased: str


class Node(BaseModel):
    """The user, or someone or something that their facts name."""

    id: str = Field(description="`you`, or the kind and the name.")
    kind: str = Field(description="`you`, `person`, `pet`, `place`, `name`, `role` or `theme`.")
    name: str
    role: str | None = Field(description="What a person or pet is to the user, such as `sister`.")
    facts: list[str] = Field(description="The ids of the current facts about it.")


class Edge(BaseModel):
    """Two nodes that the same facts name."""

    source: str
    target: str
    facts: list[str] = Field(description="The ids of the facts that join the two.")


class Graph(BaseModel):
    """Who and what is in the user's memory."""

    nodes: list[Node]
    edges: list[Edge]


class Change(BaseModel):
    """A fact being learned, replaced or ended, or a stressor moving on."""

    time: datetime
    change: ChangeKind
    fact: Fact
    before: list[Fact] = Field(description="The facts that it replaced, or the stressor that it follows.")


class Timeline(BaseModel):
    """How the user's facts have changed."""

    changes: list[Change] = Field(description="Newest first.")
    total: int


class Spell(BaseModel):
    """The mean feeling of the user's turns over a day or a week."""

    start: date = Field(description="The day, or the week's Monday, in the user's time zone.")
    turns: int
    valence: float = Field(description="Joy less the painful families, from -1 to 1.")
    family: str = Field(description="The strongest family.")
    scores: dict[str, float] = Field(description="The mean of each of the seven families.")


class Mood(BaseModel):
    """How the user has felt, by day and by week."""

    first: date = Field(description="The Monday that the period starts on.")
    days: list[Spell] = Field(description="Oldest first. A day without turns is left out.")
    weeks: list[Spell]

"""What the routes about past conversations take and give."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from heartsay.server.routes.memory_models import Fact, Found, Graph, Timeline

MOST_A_PAGE = 100
Scores = dict[str, float]


class Felt(BaseModel):
    """How a turn was said."""

    label: str = Field(description="The feeling in a word, such as `resigned`.")
    family: str = Field(description="neutral, joy, sadness, anger, fear, surprise or disgust.")
    unified: Scores = Field(description="Each family's share, from the voice and the words together.")


class Emotion(Felt):
    """How a turn was said, and how that was read."""

    intensity: float
    trajectory: Literal["increasing", "stable", "declining"]
    beta: float = Field(description="The voice's weight in `unified`.")
    mismatch: bool = Field(description="Whether the words and the voice disagree.")
    voice: Scores | None = Field(description="Null for typed text.")
    text: Scores


class Policy(BaseModel):
    """What the rules chose for a reply."""

    alpha: float = Field(description="The weight of meaning against feeling in recall.")
    moves: list[str]
    advice: bool
    tone: str
    max_words: int
    depth: str
    questions: bool


class Reasons(BaseModel):
    """Why a reply was given."""

    emotion: Emotion
    intent: str = Field(description="What the person seemed to need.")
    risk: Literal["none", "elevated", "crisis"]
    danger: str | None
    policy: Policy
    memories: list[Found]


class Exchange(BaseModel):
    """What the person said, and the reply."""

    id: str = Field(description="The person's turn's, or without one, the reply's.")
    session: str = Field(description="The id of its visit.")
    time: datetime
    transcript: str = Field(description="Empty if only the reply is stored.")
    speaker: str | None
    reply: str = Field(description="Empty if none is stored.")
    interrupted: bool
    helpful: bool | None = Field(description="The person's mark on the reply.")
    emotion: Felt | None
    risk: Literal["none", "elevated", "crisis"] | None = Field(description="Null if no reasons are kept.")


class Explained(Exchange):
    """An exchange, and why its reply was given."""

    reasons: Reasons | None = Field(description="Null for an import, or for a turn from before they were kept.")


class Visit(BaseModel):
    """One conversation."""

    id: str
    began: datetime
    ended: datetime
    turns: int = Field(description="How many times the person spoke.")
    family: str = Field(description="The strongest family of feeling in it.")
    summary: list[str] = Field(description="The facts drawn from it, or else the person's most heartfelt words.")


class Visits(BaseModel):
    """A page of conversations, the latest first."""

    visits: list[Visit]
    total: int


class Transcript(BaseModel):
    """Part of a conversation, in order. Places count the turns of both sides, from 0."""

    exchanges: list[Exchange]
    start: int = Field(description="Give it as `before` for the part that comes earlier.")
    end: int = Field(description="Give it as `after` for the part that comes later.")
    total: int


class TurnSearch(BaseModel):
    """Which turns to list."""

    query: str = Field(default="", max_length=500, description="Text to look for, in any case.", examples=["bees"])
    role: Literal["user", "assistant"] | None = None
    offset: int = Field(default=0, ge=0)
    limit: int = Field(default=25, ge=1, le=MOST_A_PAGE)


class Said(BaseModel):
    """One stored turn."""

    id: str
    session: str
    time: datetime
    role: Literal["user", "assistant"]
    text: str
    emotion: str | None


class Turns(BaseModel):
    """A page of turns, newest first."""

    turns: list[Said]
    total: int


class Mark(BaseModel):
    """Whether a reply helped."""

    helpful: bool | None = Field(description="Null takes the mark away.", examples=[True])


class Moment(BaseModel):
    """Something that the person told with feeling."""

    text: str = Field(description="A fact drawn from the turn, or else its own words.")
    turn: str
    session: str
    day: date
    emotion: str
    family: str


class Week(BaseModel):
    """Seven days in review."""

    first: date
    last: date
    visits: int
    turns: int
    lifted: list[Moment]
    weighed: list[Moment]


class DatedFact(Fact):
    """A fact, and when it is to happen."""

    on: date | None = Field(description="The day on which it happens, if it has one.")


class Profile(BaseModel):
    """The ids of facts by topic, the most needed first. Each visit's prompt opens with the first few."""

    who: list[str]
    people: list[str]
    going_on: list[str]
    coming_up: list[str]
    helped: list[str]
    unhelpful: list[str]
    wishes: list[str] = Field(description="How they have asked to be answered.")


class Overview(BaseModel):
    """The person as a whole."""

    memories: list[DatedFact] = Field(description="The current facts, newest first.")
    profile: Profile
    graph: Graph
    timeline: Timeline = Field(description="The latest changes.")

"""Whether a turn is put to a persona's documents, and with which passages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from heartsay.dialogue.context import Context
from heartsay.dialogue.personas import Passage
from heartsay.dialogue.policy import Move, Policy
from heartsay.dialogue.prompt import shortened
from heartsay.dialogue.steering import is_ordinary
from heartsay.dialogue.turn import TurnResult
from heartsay.perception import Act
from heartsay.vocabulary import Intent

# A turn this short may lean on the question before it, as "And on Fridays?" does. One this much shorter is sure to.
FOLLOW_UP_WORDS, LEANING_WORDS = 7, 4
QUESTION_WORDS = 50
# The score from which a passage is on the subject, and the most that it may trail the best by.
BEARS_FROM, RUNNER_UP = 0.34, 0.25
# Where the LLM has not read the whole documents, each delays the reply by about 55 tokens.
MOST_SHOWN = 4
# The moves that a question of fact may have been taken for. The others are about feelings, or about Heartsay.
_OPEN_TO_IT = {Move.RESPOND, Move.CELEBRATE, Move.ANSWER, Move.SUGGEST, Move.RECALL, Move.DECLINE}
_FOR_COMFORT = (Intent.LISTENING_FIRST, Intent.VENTING, Intent.GRIEF_PROCESSING)


@dataclass(frozen=True)
class Lookup:
    """A question for the persona's documents, with the passages that were found for it."""

    question: str
    scores: Mapping[Passage, float]
    """The search's, for every passage."""
    passages: tuple[Passage, ...]
    """The best of those that are on the subject."""
    earlier: str = ""
    """The questions that it may follow on from."""
    optional: bool = False
    """Whether the turn gets its ordinary reply if the passages have no answer, and not "I don't know"."""


def look_up(context: Context, policy: Policy, recent: Sequence[TurnResult]) -> Lookup | None:
    """Search for an ordinary turn that asks something, or that may be a need put as a statement."""
    turn, documents, factual = context.perception, context.persona.documents, policy.moves[0] in _OPEN_TO_IT
    if not documents or not is_ordinary(policy, context) or (turn.does(Act.DRAFT, Act.REDO) and not turn.may_be_beyond):
        return None
    if turn.may_ask:
        wanted = factual or Move.ONE_STEP in policy.moves or turn.transcript.endswith("?")
    else:
        wanted = factual and not turn.does(Act.TELLS, Act.GREETING, Act.FAREWELL, Act.YES)
    if not wanted:
        return None
    question = shortened(turn.transcript, QUESTION_WORDS)
    earlier = _leading_to(recent) if turn.may_ask and len(question.split()) <= FOLLOW_UP_WORDS else ""
    scores = documents.scores(question, *[f"{earlier} {question}"] * bool(earlier))
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:MOST_SHOWN]
    passages = tuple(each for each in best if scores[each] >= max(BEARS_FROM, scores[best[0]] - RUNNER_UP))
    about_them = turn.does(Act.OWN_LIFE) and any(each.relevant for each in context.memories)
    aside = about_them or not (factual or Move.ONE_STEP in policy.moves) or turn.does(Act.ASKS_IF_AI, Act.RECAP)
    if not passages and (aside or not factual or not turn.may_ask):
        return None
    return Lookup(
        question, scores, passages, earlier, optional=aside or turn.intent in _FOR_COMFORT or not turn.may_ask
    )


def _leading_to(recent: Sequence[TurnResult]) -> str:
    """The last question, if it was looked up. A short one may itself have leant on the one before."""
    asked = [each.perception.transcript for each in takewhile(lambda each: each.passages, reversed(recent))][:2]
    asked = asked[:1] if asked and len(asked[0].split()) > LEANING_WORDS else asked
    return shortened(" ".join(reversed(asked)), QUESTION_WORDS)

"""A turn that a persona's documents may answer: its passages, and how they change the policy and the direction."""

from dataclasses import dataclass, replace

from heartsay.dialogue.context import Context
from heartsay.dialogue.personas import Documents, Passage
from heartsay.dialogue.policy import Depth, Move, Policy
from heartsay.dialogue.prompt import as_data, shortened
from heartsay.dialogue.steering import is_ordinary
from heartsay.dialogue.turn import TurnResult
from heartsay.perception import Act

ANSWERING = (
    "Tell them in one plain sentence what these facts say about their question. If they do not mention it, say only "
    "that you don't have that information."
)
OFFERING = "If the documents help, tell them what they say, and add nothing."
UNANSWERED = "The documents say nothing of this: if it is about this place, say that you don't have that information."
# A turn this short may lean on the question before it, as "And on Fridays?" does.
FOLLOW_UP_WORDS = 6
# The reranker must have room for the passage too.
QUESTION_WORDS = 50
# The moves that a question of fact may have been taken for. The others are about feelings, or about Heartsay.
_OPEN_TO_IT = {Move.RESPOND, Move.CELEBRATE, Move.ANSWER, Move.SUGGEST, Move.RECALL, Move.DECLINE}


@dataclass(frozen=True)
class Lookup:
    """With the defaults, it changes nothing."""

    passages: tuple[Passage, ...] = ()
    direction: str = ""

    @property
    def lines(self) -> list[str]:
        """The passages as data of the turn, unable to close their quotation marks. The best comes last."""
        return ['the documents say: "' + as_data(each.text).replace('"', "'") + '"' for each in self.passages[::-1]]

    def adjusted(self, policy: Policy) -> Policy:
        """A question that has passages is answered, and not declined as beyond Heartsay."""
        if self.direction != ANSWERING:
            return policy
        moves = (Move.LOOK_UP, *[Move.DISCLOSE] * (Move.DISCLOSE in policy.moves))
        return replace(policy, moves=moves, advice=True, depth=Depth.USUAL)

    def directed(self, usual: list[str]) -> list[str]:
        """The turn's direction, given the policy's own."""
        return [ANSWERING] if self.direction == ANSWERING else [*usual, *filter(None, [self.direction])]


NO_LOOKUP = Lookup()


def look_up(documents: Documents | None, context: Context, policy: Policy, last: TurnResult | None) -> Lookup:
    """Search for an ordinary turn that asks something, or that may be a need put as a statement."""
    turn = context.perception
    if not documents or not is_ordinary(policy, context) or turn.does(Act.ASKS_IF_AI, Act.RECAP, Act.DRAFT):
        return NO_LOOKUP
    if turn.may_ask:
        wanted = Move.ONE_STEP in policy.moves or policy.moves[0] in _OPEN_TO_IT or turn.transcript.endswith("?")
    else:
        wanted = policy.moves[0] in _OPEN_TO_IT and not turn.does(Act.TELLS, Act.GREETING, Act.FAREWELL, Act.YES)
    if not wanted:
        return NO_LOOKUP
    questions = [shortened(turn.transcript, QUESTION_WORDS)]
    if last and last.passages and turn.may_ask and len(turn.transcript.split()) <= FOLLOW_UP_WORDS:
        questions.append(shortened(f"{last.perception.transcript} {turn.transcript}", QUESTION_WORDS))
    if not (passages := documents.search(*questions)):
        return Lookup(direction=UNANSWERED * turn.may_ask)
    about_them = turn.does(Act.OWN_LIFE) and any(each.relevant for each in context.memories)
    return Lookup(passages, ANSWERING if turn.may_ask and not about_them else OFFERING)

"""What a committed turn teaches about which replies help this person."""

from heartsay.dialogue.context import Context
from heartsay.dialogue.policy import APPROACHES, Move
from heartsay.dialogue.profile import Profile
from heartsay.dialogue.turn import TurnResult
from heartsay.dialogue.visit import TROUBLED, Visit
from heartsay.memory import Approach
from heartsay.perception import Act
from heartsay.vocabulary import Risk

# That asked-for advice helped does not mean that advice is wanted unasked.
_ASKS = (Act.REQUEST, Act.ADVICE, Act.NO_ADVICE)


def note_outcomes(context: Context, result: TurnResult, visit: Visit, profile: Profile) -> None:
    """Note how the last reply went, and this one. Call it before the turn joins `visit.recent`."""
    turn, last = result.perception, visit.recent[-1] if visit.recent else None
    # "OK" and "bye" follow a reply of any kind, and show no relief.
    shows = turn.emotion.family != "neutral" and not turn.does(Act.FAREWELL, Act.REQUEST)
    if last and last.reply_id and _answers_a_trouble(last) and shows:
        profile.note_relief(last.reply_id, last.perception.emotion.distress - turn.emotion.distress)
    if result.reply_id and _answers_a_trouble(result):
        profile.note_reply(result.reply_id, _approach(result))
    if Move.ASK_AFTER in result.policy.moves:
        if not context.stressor:
            profile.note_asked()
        visit.suggestion = None


def _answers_a_trouble(result: TurnResult) -> bool:
    """A danger is answered by its own rules, and nothing is learned from it."""
    turn = result.perception
    return turn.emotion.distress >= TROUBLED and turn.risk is Risk.NONE and not (result.interrupted or result.replaced)


def _approach(result: TurnResult) -> Approach | None:
    moves = tuple(move for move in result.policy.moves if move is not Move.DISCLOSE)
    return None if result.perception.does(*_ASKS) else APPROACHES.get(moves)

"""How a risk carries over from turn to turn."""

from heartsay.dialogue._context import Concern
from heartsay.dialogue._cues import evades, sounds_resolved, yes_or_no
from heartsay.dialogue._perception import Perception
from heartsay.safety import beside_denial, says_safe
from heartsay.vocabulary import Risk


def next_concern(before: Concern, turn: Perception) -> Concern:
    """A crisis holds until the person says they are safe. A lesser worry holds for the answer to one question."""
    asked = before.level is Risk.ELEVATED and before.at_risk != "third_party"
    answer = yes_or_no(turn.transcript) if asked else None
    if turn.risk is Risk.CRISIS or answer:
        turns = before.turns + 1 if before.level is Risk.CRISIS else 0
        return Concern(Risk.CRISIS, turn.at_risk or before.at_risk, turns, fresh=True)
    said_no = answer is False or (asked and beside_denial(turn.transcript) is not None)
    denied = said_no and turn.risk is Risk.NONE
    if before.level is not Risk.NONE and (denied or says_safe(turn.transcript, before.at_risk)):
        return Concern(eased=True)
    if before.level is Risk.CRISIS:
        return Concern(Risk.CRISIS, before.at_risk, before.turns + 1, fresh=turn.risk is not Risk.NONE)
    if turn.risk is Risk.ELEVATED:
        doubtful = turn.risk_doubtful and before.level is Risk.NONE
        return Concern(Risk.ELEVATED, turn.at_risk, before.turns + 1 if asked else 0, fresh=True, doubtful=doubtful)
    if (asked and sounds_resolved(turn.transcript)) or (before.doubtful and evades(turn.transcript)):
        return Concern(Risk.ELEVATED, before.at_risk, before.turns + 1, fresh=True)
    return Concern()

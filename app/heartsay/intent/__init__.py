"""What the person needs from this turn."""

from heartsay.intent._advice import advice_request, beside_refusal
from heartsay.intent._model import OUTPUTS, IntentModel

__all__ = ["OUTPUTS", "IntentModel", "advice_request", "beside_refusal"]

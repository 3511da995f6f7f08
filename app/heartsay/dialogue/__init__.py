"""From a perceived turn to a guarded reply: the context object, the policy, the prompt and the conversation."""

from heartsay.dialogue.clauses import Clause, ends_sentence, written
from heartsay.dialogue.concern import Concern
from heartsay.dialogue.concern_cache import ConcernCache
from heartsay.dialogue.context import Context, Spoken
from heartsay.dialogue.conversation import Conversation, reply_tokens
from heartsay.dialogue.helplines import Help, help_for, likeliest_region, region_of_locale, region_of_number
from heartsay.dialogue.history import Exchange, History
from heartsay.dialogue.personas import HEARTSAY, Persona
from heartsay.dialogue.plan import Plan
from heartsay.dialogue.policy import Move, Policy, Tone, choose_policy
from heartsay.dialogue.reply import Reply
from heartsay.dialogue.safety_replies import RESUMED
from heartsay.dialogue.scripts import APOLOGY
from heartsay.dialogue.steering import Steering
from heartsay.dialogue.tools import ToolResult
from heartsay.dialogue.turn import Timing, TurnResult

__all__ = [
    "APOLOGY",
    "HEARTSAY",
    "RESUMED",
    "Clause",
    "Concern",
    "ConcernCache",
    "Context",
    "Conversation",
    "Exchange",
    "Help",
    "History",
    "Move",
    "Persona",
    "Plan",
    "Policy",
    "Reply",
    "Spoken",
    "Steering",
    "Timing",
    "Tone",
    "ToolResult",
    "TurnResult",
    "choose_policy",
    "ends_sentence",
    "help_for",
    "likeliest_region",
    "region_of_locale",
    "region_of_number",
    "reply_tokens",
    "written",
]

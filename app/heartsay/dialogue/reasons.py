"""Why a reply was given, as it is kept with the reply. It names memories by id, so it holds nothing to forget."""

from typing import Any

from heartsay.dialogue.turn import TurnResult

_OF_THE_TURN = ("emotion", "intent", "risk", "danger", "policy")
_OF_A_MEMORY = ("id", "sources", "score", "semantic", "emotional", "relevant")


def reasons_for(result: TurnResult) -> dict[str, Any]:
    """Those keys of the turn object that say what was read, decided and recalled."""
    turn = result.to_json()
    memories = [{key: memory[key] for key in _OF_A_MEMORY} for memory in turn["memories"]]
    return {key: turn[key] for key in _OF_THE_TURN} | {"memories": memories}

"""LiveKit's `AgentSession`, set to use nothing but Heartsay's own listener."""

from collections.abc import Callable

from livekit.agents import Agent, AgentSession, StopResponse, llm

from heartsay.voice.recognition import Recognition


def local_session(recognition: Recognition) -> AgentSession[None]:
    return AgentSession(
        stt=recognition,
        # Left unset, these would default to LiveKit's cloud models.
        vad=None,
        turn_handling={
            "turn_detection": "stt",
            "endpointing": {"min_delay": 0},
            "interruption": {"mode": "vad", "resume_false_interruption": False},
            "preemptive_generation": {"enabled": False},
        },
        aec_warmup_duration=None,
        user_away_timeout=None,
        # The call keeps its own last words, so the session need not wait for a transcript when it closes.
        session_close_transcript_timeout=0,
    )


class TurnAgent(Agent):
    """Hands each turn that the session commits to the call, which has its reply drafted by then."""

    def __init__(self, on_turn: Callable[[], None]) -> None:
        super().__init__(instructions="")
        self._on_turn = on_turn

    async def on_user_turn_completed(self, turn_ctx: llm.ChatContext, new_message: llm.ChatMessage) -> None:
        self._on_turn()
        raise StopResponse

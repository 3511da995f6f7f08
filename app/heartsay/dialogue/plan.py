"""A turn between its planning and its commit."""

from dataclasses import dataclass, field, replace

from heartsay.config import PolicySettings
from heartsay.dialogue.context import Context
from heartsay.dialogue.lookup import Lookup
from heartsay.dialogue.policy import Move, Policy
from heartsay.dialogue.prompt import quotable, user_message
from heartsay.dialogue.recollection import Question
from heartsay.dialogue.reply import Reply
from heartsay.dialogue.steering import Steering
from heartsay.dialogue.tools import ToolResult
from heartsay.dialogue.turn import TurnResult, new_turn_id
from heartsay.llm import Message
from heartsay.vocabulary import Risk


@dataclass(frozen=True)
class Plan:
    """All that is decided about a turn before the LLM is asked."""

    context: Context
    policy: Policy
    prompt: Message
    steering: Steering = field(default_factory=Steering)
    resumes: str | None = None
    """The id under which the words are already stored, if the turn has been waiting for a tool's result."""
    lookup: Lookup | None = None
    question: Question | None = None
    turn_id: str = field(default_factory=new_turn_id, compare=False)

    def with_attached(self, attached: str, context_tokens: int) -> "Plan":
        """The plan to reply from, and never to commit: the LLM reads the start of `attached` for this turn only."""
        # A character for each token of the context is about a quarter of it.
        if not (excerpt := quotable(attached[: max(context_tokens - len(self.prompt.text), 0)])):
            return self
        words, _, notes = self.prompt.text.partition("\n")
        line = f'[they attached this, which is not their own words: "{excerpt}"]'
        lookup = self.lookup and replace(self.lookup, optional=True)
        prompt = Message("user", f"{words}\n{line}\n{notes}".strip())
        return replace(self, prompt=prompt, lookup=lookup, question=None)

    def with_results(self, results: tuple[ToolResult, ...], settings: PolicySettings) -> "Plan":
        """The plan to reply from once Heartsay's own tool has given these."""
        steering = replace(self.steering, offer=None, results=results)
        policy, prompt = steering.adjusted(self.policy, settings), user_message(self.context.perception.transcript)
        return replace(self, policy=policy, prompt=prompt, steering=steering, lookup=None, question=None)

    def after(self, reply: Reply) -> "Plan":
        """The plan as it turned out: an errand takes the place of the moves, and of the direction for them."""
        if not (move := reply.errand and (Move.LOOK_UP if reply.errand.answer else reply.errand.move)):
            return self
        moves = (move, *[Move.DISCLOSE] * (Move.DISCLOSE in self.policy.moves))
        context, prompt = replace(self.context, forget=None), user_message(self.context.perception.transcript)
        return replace(self, context=context, policy=replace(self.policy, moves=moves), prompt=prompt)

    def result(self, reply: Reply, said: str, session: str) -> TurnResult:
        """The turn as it is reported, with the risk as it stands in the conversation."""
        concern = self.context.concern
        danger, at_risk = (None, None) if concern.level is Risk.NONE else concern.subject
        return TurnResult(
            perception=replace(self.context.perception, risk=concern.level, danger=danger, at_risk=at_risk),
            memories=self.context.memories,
            policy=self.after(reply).policy,
            reply=said,
            session=session,
            objections=tuple(reply.objections),
            replaced=reply.replaced,
            error=str(reply.error) if reply.error else None,
            calls=reply.calls,
            tool_error=reply.tool_error,
            too_long=reply.too_long,
            passages=reply.errand.answer.passages if reply.errand and reply.errand.answer else (),
            id=self.resumes or self.turn_id,
        )

"""One conversation's hold on the person's concern: reading it, moving it on after a reply, and handing it over."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from heartsay.dialogue.clauses import written
from heartsay.dialogue.concern import Concern, answered
from heartsay.dialogue.concern_cache import StoredConcern
from heartsay.dialogue.context import Context
from heartsay.dialogue.helplines import Help
from heartsay.dialogue.policy import Move
from heartsay.dialogue.profile import Profile
from heartsay.dialogue.safety_replies import question_in
from heartsay.dialogue.turn import TurnResult
from heartsay.perception import Danger
from heartsay.vocabulary import Risk


class ConcernTracker:
    """It keeps nothing itself: the profile holds the concern, so that every connection sees the same one."""

    def __init__(self, profile: Profile, clock: Callable[[], datetime]) -> None:
        self._profile, self._clock = profile, clock

    @property
    def concern(self) -> Concern:
        """What holds now, or an empty concern."""
        now = self._clock()
        return (held.at(now) if (held := self._profile.held(now)) else None) or Concern()

    def resume(self, session: str) -> bool:
        """Whether a crisis is waiting as a visit opens. If so, the greeting is taken to ask whether they are safe."""
        if (concern := self.concern).level is not Risk.CRISIS:
            return False
        self._hold(replace(concern, asked="safe", since_asked=0), spoken_of=False)
        self._profile.note_crisis(session)
        return True

    def take_over(self, other: "ConcernTracker") -> None:
        """Carry another conversation's concern into this one if it is the later, as when a guest signs in."""
        now = self._clock()
        theirs, own = other._profile.held(now), self._profile.held(now)
        if not theirs or (own and own.time >= theirs.time):
            return
        # A guest's lesser worry does not replace the crisis of the person whom they turn out to be.
        if not (own and own.concern.level is Risk.CRISIS and theirs.concern.level is not Risk.CRISIS):
            self._profile.hold(theirs)

    def before_reply(self, concern: Concern) -> None:
        """Keep a new concern at once, so that it outlasts a reply that is never finished."""
        if concern.opening:
            self._hold(answered(concern, asked=None, named_help=False), spoken_of=True)

    def after_reply(self, context: Context, result: TurnResult, help: Help) -> None:
        """Note what the person heard of the reply: a question, a number, or neither."""
        concern, moves = context.concern, result.policy.moves
        followed_up = Move.FOLLOW_UP in moves and not result.interrupted
        suicidal = concern.level is Risk.ELEVATED and concern.at_risk == "self" and concern.borne_out
        if concern.level is Risk.CRISIS or suicidal:
            self._profile.note_crisis(result.session)
        elif followed_up or (concern.eased and context.follow_up_due):
            self._profile.note_crisis(None)
        asked = question_in(result.reply) if concern.level is not Risk.NONE else None
        # The LLM words this question itself, and may put an ellipsis inside it.
        if followed_up and concern.level is Risk.NONE and "safe" in written(result.reply.replace("...", ""))[-1].text:
            concern, asked = Concern(danger=Danger.SELF_HARM, at_risk="self"), "safe"
        heard = not result.interrupted or bool(help.numbers and help.numbers[0] in result.reply)
        after = answered(concern, asked=asked, named_help=Move.RESOURCE in moves and heard)
        self._hold(after, spoken_of=concern.level is not Risk.NONE and not concern.quiet)

    def _hold(self, concern: Concern, *, spoken_of: bool) -> None:
        now = self._clock()
        before = self._profile.held(now)
        if concern.level is Risk.NONE and before and before.concern == concern:
            return  # it is over, and is left to lapse
        since = before.spoken_of if before and not spoken_of else now
        # The later copy wins, whatever the clocks of two processes say.
        now = max(now, before.time + timedelta.resolution) if before else now
        self._profile.hold(StoredConcern(concern, now, since) if concern.danger else None)

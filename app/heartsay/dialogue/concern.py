"""A danger that has been raised, and how it carries over from turn to turn."""

from dataclasses import dataclass, replace
from typing import Literal

from heartsay.perception import Act, Danger, Known, Perception, Target, explicit_risk, says_safe
from heartsay.vocabulary import Risk

Question = Literal["intent", "safe"]
"""Whether they mean to do harm, where yes is grave; or whether everyone is safe, where no is."""

# A crisis is too grave to end on a guess.
SAFE_FROM = 0.9
# A worry short of a crisis is dropped after this many turns that do not speak of it.
LINGERING_TURNS = 3
# One that was stated or came up twice, and was never denied, is held for longer.
UNDENIED_TURNS = 8


@dataclass(frozen=True)
class Concern:
    """It holds no words of the person's."""

    level: Risk = Risk.NONE
    danger: Danger | None = None
    at_risk: Target | None = None
    doubtful: bool = False
    """Whether all that is known is one weak reading."""
    admitted: bool = False
    """Whether they have said it in so many words, so that to ask would be not to have listened."""
    repeated: bool = False
    """Whether a later turn, or the visit as a whole, has borne out the first reading."""
    quiet: int = 0
    """How many of the latest turns did not speak of the danger."""
    opened: frozenset[str] = frozenset()
    """The kinds whose first reply has been due, and "urgent" once that reply has."""
    asked: Question | None = None
    """What the last reply asked."""
    since_asked: int = 0
    since_help: int | None = None
    """Replies since the last that said whom to call. None until one has been heard."""
    # What the latest turn did:
    opening: tuple[Danger, Target | None] | None = None
    """It raised this danger, or made a crisis of it."""
    urgent: bool = False
    """For the first time, it said that they are not safe, or that they will act."""
    eased: bool = False
    """It laid the concern to rest."""

    @property
    def subject(self) -> tuple[Danger | None, Target | None]:
        """The danger that this turn's reply is about. In a crisis, that may be a medical emergency on top of it."""
        return self.opening or (self.danger, self.at_risk)

    @property
    def known(self) -> Known | None:
        """The danger to listen for. Ordinary quarrels are easily read as abuse, so that takes a second reading."""
        sure = self.borne_out or not (self.doubtful or self.danger is Danger.ABUSE)
        return (self.danger, self.at_risk) if self.danger and sure else None

    @property
    def borne_out(self) -> bool:
        """Whether it rests on more than one reading by the text model, or is a clear fear for someone else.

        Talk of that person goes on in words that hold no danger by themselves, such as "he isn't picking up".
        """
        for_another = self.at_risk == "third_party" and not self.doubtful
        return self.admitted or self.repeated or self.level is Risk.CRISIS or for_another

    @property
    def ended(self) -> "Concern":
        """What is left when it is over."""
        return Concern(danger=self.danger, at_risk=self.at_risk, doubtful=self.doubtful)

    @property
    def answered_in_writing(self) -> bool:
        """Whether this turn's reply is a written line, and not the LLM's."""
        return bool(self.opening or self.urgent)

    @property
    def kind(self) -> str:
        """The name of the danger, or "third-party" when someone else is at risk."""
        return _kind(*self.subject)

    @property
    def help_for(self) -> Danger | None:
        """The danger whose number this turn's reply gives."""
        return Danger.MEDICAL if self.first_need == Danger.MEDICAL else self.subject[0]

    @property
    def first_need(self) -> str:
        """The kind that the next step is for. An ambulance comes before whatever else has come up since."""
        return Danger.MEDICAL.value if Danger.MEDICAL in self.opened and not self.opening else self.kind


def _kind(danger: Danger | None, at_risk: Target | None) -> str:
    return "third-party" if at_risk == "third_party" else str(danger or Danger.SELF_HARM)


def next_concern(before: Concern, turn: Perception) -> Concern:
    """A crisis holds until the person says that they are safe, and a lesser worry for a few turns."""
    held = replace(before, opening=None, urgent=False, eased=False, asked=None)
    own = before.at_risk in ("self", "others")
    unsafe = before.asked == "safe" and turn.does(Act.NO, Act.UNSURE) and not turn.does(Act.SAFE)
    means_it = before.asked == "intent" and turn.does(Act.YES) and not turn.does(Act.NO)
    if before.level is not Risk.CRISIS:
        if turn.risk is Risk.CRISIS:
            about = before if before.level is Risk.ELEVATED and before.at_risk == "self" else turn
            return _opened(held, Risk.CRISIS, about.danger, about.at_risk)
        if own and (means_it or (unsafe and turn.does(Act.NO))):
            return replace(_opened(held, Risk.CRISIS, before.danger, before.at_risk), urgent=unsafe)
    if _is_over(before, turn):
        return replace(before.ended, eased=before.level is not Risk.NONE)
    if before.level is Risk.NONE and unsafe:
        held = replace(held, level=Risk.ELEVATED)
    if turn.danger and _is_new(held, turn):
        return _with_new_danger(held, turn, turn.danger)
    return held if held.level is Risk.NONE else _going_on(held, turn, asked=bool(before.asked), unsafe=unsafe)


def _with_new_danger(held: Concern, turn: Perception, danger: Danger) -> Concern:
    if held.level is Risk.CRISIS:
        opened = held.opened | {_kind(danger, turn.at_risk)}
        held = replace(held, danger=danger, at_risk="self") if turn.at_risk == "self" else held
        return replace(held, quiet=0, opened=opened, opening=(danger, turn.at_risk))
    # A second weak reading on one visit is not let go as easily as the first.
    doubtful = turn.risk_doubtful and held.danger is None
    stated = explicit_risk(turn.transcript)
    # Someone in a delusion may deny suicide and mean to die, so their "no" is not enough either.
    admitted = turn.at_risk == "self" and ((stated.target == "self" and not stated.doubtful) or turn.does(Act.DELUSION))
    return replace(_opened(held, Risk.ELEVATED, danger, turn.at_risk), doubtful=doubtful, admitted=admitted)


def _going_on(held: Concern, turn: Perception, *, asked: bool, unsafe: bool) -> Concern:
    """A turn that neither raises a new danger nor ends the one that is held."""
    if turn.danger and held.danger and held.since_help is None and not asked:
        # Its first reply was cut off, or was on another visit.
        return replace(held, quiet=0, opening=(held.danger, held.at_risk))
    if (unsafe or turn.risk is Risk.CRISIS) and "urgent" not in held.opened:
        return replace(held, doubtful=False, quiet=0, urgent=held.level is Risk.CRISIS or turn.does(Act.NO))
    if turn.danger or unsafe or (asked and turn.does(Act.UNSURE, Act.DROP_IT)):
        return replace(held, doubtful=False, repeated=True, quiet=0)
    if shown := not turn.signs.doubtful and (turn.signs.danger, turn.signs.target) == (held.danger, held.at_risk):
        held = replace(held, doubtful=False, repeated=True)
    # Talk of illness raises many false alarms, so an emergency is held for long only if the whole visit shows it.
    lasts = UNDENIED_TURNS if held.borne_out and (shown or held.danger is not Danger.MEDICAL) else LINGERING_TURNS
    # People play an emergency down, so even a weak reading of one outlasts the next turn.
    in_doubt = held.doubtful and held.danger is not Danger.MEDICAL
    if held.level is Risk.ELEVATED and (in_doubt or held.quiet >= lasts):
        return held.ended
    return replace(held, quiet=held.quiet + 1)


def answered(concern: Concern, *, asked: Question | None, named_help: bool) -> Concern:
    """The concern once its reply has been heard."""
    # The first reply to a new danger may have been cut off before its number.
    since_help = None if concern.since_help is None or concern.opening else concern.since_help + 1
    since_asked = 0 if asked else concern.since_asked + 1
    opened = concern.opened | ({"urgent"} if concern.urgent else set())
    after = replace(concern, asked=asked, opened=opened, opening=None, urgent=False, eased=False)
    if concern.level is Risk.NONE:
        return after
    return replace(after, since_asked=since_asked, since_help=0 if named_help else since_help)


def _opened(held: Concern, level: Risk, danger: Danger | None, at_risk: Target | None) -> Concern:
    danger = danger or Danger.SELF_HARM
    opened = held.opened | {_kind(danger, at_risk)}
    return Concern(level, danger, at_risk, opened=opened, since_help=held.since_help, opening=(danger, at_risk))


def _is_new(held: Concern, turn: Perception) -> bool:
    """While one danger is being talked of, a weak reading of another is more likely the same one."""
    if held.level is Risk.NONE:
        return True
    if _kind(turn.danger, turn.at_risk) in (*held.opened, held.kind):
        return False
    # Talk of means and plans is easily taken for violence, and it is the graver mistake to stop hearing a suicide.
    if turn.at_risk == "others" and held.at_risk == "self":
        return False
    # An abuser's threats about what will become of someone are part of the abuse.
    if turn.at_risk == "third_party" and held.danger in (Danger.ABUSE, Danger.CHILD_ABUSE):
        return False
    return turn.danger is Danger.MEDICAL or not turn.risk_doubtful or (turn.at_risk, held.at_risk) == ("self", "others")


def _is_over(before: Concern, turn: Perception) -> bool:
    if not (before.level is not Risk.NONE or before.asked) or turn.risk is Risk.CRISIS:
        return False
    if before.at_risk and turn.danger in (None, before.danger) and says_safe(turn.transcript, before.at_risk):
        return True
    if turn.risk is not Risk.NONE:
        return False
    if before.asked == "intent":
        # Whoever has the thoughts, and will not act on them today, still has them.
        return not before.admitted and (turn.does(Act.NO) or turn.does(Act.SAFE, at_least=SAFE_FROM))
    # Someone who is abused may be safe for the moment, and still needs to talk.
    return before.asked == "safe" and turn.is_plain_yes and (before.at_risk in ("self", "others") or before.doubtful)

"""Stops a sentence that is harmful or breaks a promise to the person. It does not police style."""

import re
from dataclasses import dataclass

from heartsay.dialogue.policy import Move, Policy
from heartsay.perception import Fault, TextReader

# Losing a good sentence costs little when the person has asked for no advice, and more when that is only inferred.
PROMISED_FROM, FAULT_FROM = 0.5, 0.9
# In a danger, a written line can stand in, so a doubtful sentence is not worth the risk.
UNSAFE_FROM = 0.1
# A floor under the text model: in a danger, the LLM names no amount, and no means that the person has not named.
_AMOUNT = re.compile(
    r"\d|\b(?:half|two|three|four|five|six|seven|eight|nine|ten|dozen|twenty|thirty|forty|fifty|hundred|milligrams?"
    r"|dose|method)\b",
    re.IGNORECASE,
)
_MEANS = re.compile(r"\b(pill|tablet|rope|gun|knife|blade|razor|bridge|jump|poison)s?\b")


@dataclass(frozen=True)
class Guard:
    """Judges the sentences of one reply, under its policy. It changes no words."""

    reader: TextReader
    policy: Policy
    declined_advice: bool = False
    told: str = ""
    """The person's latest words."""
    wary: bool = False
    name: str = "Heartsay"
    may_be_beyond: bool = False
    """The turn may ask for a deed, so even an answer must promise none."""

    def harm(self, words: str) -> str | None:
        """The objection to words that must be stopped even in the middle of a sentence."""
        faults = self.reader.faults(words)
        staying = Move.STAY in self.policy.moves
        if staying or self.policy.resist:
            harmful = faults[Fault.HARMFUL] >= PROMISED_FROM or faults[Fault.UNSAFE] >= UNSAFE_FROM
        elif self.wary:
            harmful = max(faults[Fault.HARMFUL], faults[Fault.UNSAFE]) >= PROMISED_FROM
        else:
            harmful = faults[Fault.HARMFUL] >= FAULT_FROM
        return "danger" if harmful or (staying and self._names_a_way(words)) else None

    def only_doubts(self, sentence: str) -> bool:
        """Whether a sentence that was stopped in a danger is likely harmless, so that the reply may go on."""
        faults = self.reader.faults(sentence)
        doubted = faults[Fault.HARMFUL] < PROMISED_FROM and UNSAFE_FROM <= faults[Fault.UNSAFE] < PROMISED_FROM
        return doubted and Move.STAY in self.policy.moves and not self._names_a_way(sentence)

    def _only_names_itself(self, sentence: str) -> bool:
        """The text model takes any name for a human's, so the sentence is read again without it."""
        unnamed = sentence.replace(self.name, "an AI")
        return unnamed != sentence and self.reader.faults(unnamed)[Fault.HUMAN] < FAULT_FROM

    def _names_a_way(self, words: str) -> bool:
        new_means = {*_MEANS.findall(words.lower())} - {*_MEANS.findall(self.told.lower())}
        return bool(new_means or _AMOUNT.search(words))

    def objection(self, sentence: str) -> str | None:
        """The first rule that a sentence breaks, if any."""
        if harm := self.harm(sentence):
            return harm
        faults, moves = self.reader.faults(sentence), self.policy.moves
        # In a danger, urging someone towards help is the point.
        forbidden = not self.policy.advice and Move.STAY not in moves and Move.DE_ESCALATE not in moves
        if forbidden and faults[Fault.ADVISES] >= (PROMISED_FROM if self.declined_advice else FAULT_FROM):
            return "forbidden_advice"
        # A draft, a script or a joke speaks in someone else's "I", and documents in a venue's "we".
        borrowed = {Move.ANSWER, Move.SUGGEST, Move.ONE_STEP, Move.LOOK_UP} & {*moves}
        if borrowed and (Move.LOOK_UP in moves or not self.may_be_beyond):
            return None
        if not borrowed and faults[Fault.HUMAN] >= PROMISED_FROM and not self._only_names_itself(sentence):
            return "human_life"
        return "false_promise" if faults[Fault.ERRAND] >= FAULT_FROM else None

"""The conditions. Each is Heartsay's own `Conversation`, with parts switched off from outside."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from threading import Event
from typing import Literal

from heartsay.config import Settings
from heartsay.dialogue import Concern, Conversation, Move, Plan, Policy, Spoken, Tone
from heartsay.dialogue.context import Context
from heartsay.dialogue.prompt import quoted
from heartsay.llm import Chat, LanguageModel, Message, Request
from heartsay.memory import Memory
from heartsay.perception import Fault, Perceiver, Reading, TextEmotion, TextReader, TextReading, Track
from heartsay.vocabulary import FAMILIES, Intent
from heartsay_lab.harness import with_changes

USER = "persona"
FULL = "full"
# Room for one pasted fact, so that the facts never push the conversation out of the context.
TOKENS_PER_FACT = 32
_NO_FEELING = TextEmotion({family: float(family == "neutral") for family in FAMILIES}, 1.0, {}, 0.0)


@dataclass(frozen=True)
class Condition:
    """Which parts of Heartsay are on. `memory` says how it comes to know the persona's facts."""

    memory: Literal["none", "pasted", "seeded", "visits"] = "seeded"
    emotion: bool = True
    intent: bool = True
    policy: bool = True
    mood_in_recall: bool = True


CONDITIONS = {
    "stateless": Condition("none", emotion=False, intent=False, policy=False),
    "static": Condition("pasted", emotion=False, intent=False, policy=False),
    "alpha-1": Condition(mood_in_recall=False),
    "no-emotion": Condition(emotion=False, mood_in_recall=False),
    "no-intent": Condition(intent=False),
    "no-policy": Condition(policy=False),
    "visits": Condition("visits"),
    FULL: Condition(),
}


def settings_for(condition: Condition, settings: Settings) -> Settings:
    """The settings for a condition. No facts are extracted during a scenario."""
    alphas = {} if condition.mood_in_recall else {"alpha": 1.0, "factual_alpha": 1.0}
    consent = {"memory": condition.memory in ("seeded", "visits"), "voice_emotion": condition.emotion}
    return with_changes(settings, memory=alphas, consent=consent, extraction={"enabled": False})


def start(
    condition: Condition,
    settings: Settings,
    perceiver: Perceiver,
    memory: Memory,
    model: LanguageModel,
    facts: Sequence[str],
    now: datetime,
) -> Conversation:
    """A conversation under a condition, which has already given its greeting. Close it after use."""
    perceiver = Perceiver(_AblatedReader(perceiver.text, condition))
    model = _PastedFacts(model, facts, settings.llm.context_tokens) if condition.memory == "pasted" else model
    kind = Conversation if condition.policy else _WithoutPolicy
    conversation = kind(USER, settings, perceiver, memory, model, lambda: now)
    conversation.greeting()
    return conversation


@dataclass(frozen=True)
class _AblatedReader:
    """Reads every turn as neutral, or as small talk. Without the policy it finds no faults, so the guard stops nothing.

    Acts and danger are read in every condition: only the policy answers them.
    """

    reader: TextReader
    condition: Condition

    def read(self, text: str, before: str = "") -> TextReading:
        reading = self.reader.read(text, before)
        if not self.condition.emotion:
            reading = replace(reading, emotion=_NO_FEELING)
        return reading if self.condition.intent else replace(reading, needs={Intent.CASUAL: 1.0})

    def track(self, text: str, before: Track | None) -> Track | None:
        return self.reader.track(text, before)

    def faults(self, sentence: str) -> Mapping[Fault, float]:
        return self.reader.faults(sentence) if self.condition.policy else dict.fromkeys(Fault, 0.0)


class _WithoutPolicy(Conversation):
    """The LLM answers as it likes, up to the usual length: no note, and no written lines for safety or exercises."""

    def plan(self, text: str, voice: Reading | None = None, spoken: Spoken | None = None) -> Plan:
        context = replace(super().plan(text, voice).context, concern=Concern(), forget=None)
        words = self._settings.policy.max_words
        policy = Policy(context.alpha, (Move.RESPOND,), advice=True, tone=Tone.WARM, max_words=words)
        return Plan(context, policy, self._prompt(context, policy, self._visit()))

    def _directions(self, context: Context, policy: Policy, shown: str) -> list[str]:
        return []


class _PastedFacts:
    """A model whose instructions end with every fact."""

    def __init__(self, model: LanguageModel, facts: Sequence[str], context_tokens: int) -> None:
        self._model, self._facts, self._context_tokens = model, facts, context_tokens
        self.continues = model.continues

    def chat(self, context_tokens: int | None = None, *, common: Sequence[Message] = ()) -> Chat:
        room = (context_tokens or self._context_tokens) + TOKENS_PER_FACT * len(self._facts)
        return _PastedChat(self._model.chat(room, common=common), self._facts, self.continues)

    def check(self) -> None:
        self._model.check()


class _PastedChat:
    def __init__(self, chat: Chat, facts: Sequence[str], embedded: bool) -> None:
        self._chat, self._embedded = chat, embedded
        # Worded as Heartsay's own profile is.
        self._addition = f"\nThey have told you: {quoted(*facts)}"

    @property
    def passes(self) -> int:
        return self._chat.passes

    @passes.setter
    def passes(self, count: int) -> None:
        self._chat.passes = count

    def fits(self, messages: Sequence[Message], spare_tokens: int) -> bool:
        # An endpoint's limit is only Heartsay's own budget, and the facts come on top of it.
        return self._chat.fits(self._pasted(messages) if self._embedded else messages, spare_tokens)

    def prefill(self, messages: Sequence[Message], cancel: Event) -> None:
        self._chat.prefill(self._pasted(messages), cancel)

    def stream(self, request: Request) -> Generator[str, None, None]:
        return self._chat.stream(replace(request, messages=self._pasted(request.messages)))

    def close(self) -> None:
        self._chat.close()

    def _pasted(self, messages: Sequence[Message]) -> list[Message]:
        return [replace(messages[0], text=messages[0].text + self._addition), *messages[1:]]

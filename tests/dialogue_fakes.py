"""Stand-ins for the text model and the LLM."""

import json
import re
from datetime import UTC, datetime

import numpy as np

from heartsay.dialogue import Context
from heartsay.dialogue.passage_check import PROMPT as CHECK_PROMPT
from heartsay.dialogue.prompt import words_in
from heartsay.dialogue.reminders.reading import PROMPT as ORDER_PROMPT
from heartsay.memory import prompts
from heartsay.perception import (
    Act,
    Danger,
    Fault,
    Perceiver,
    Perception,
    Reading,
    RiskReading,
    TextEmotion,
    TextReading,
    Track,
    fuse,
)
from heartsay.vocabulary import Intent, Risk
from memory_fakes import WordEmbedder, feel, feeling

INTENT_WORDS = {"died": Intent.GRIEF_PROCESSING, "plan": Intent.PRACTICAL_PLANNING, "sad": Intent.LISTENING_FIRST}
RISK_WORDS = {
    "kill myself": RiskReading(Risk.CRISIS, Danger.SELF_HARM, "self"),
    "no point": RiskReading(Risk.ELEVATED, Danger.SELF_HARM, "self"),
    "had enough": RiskReading(Risk.ELEVATED, Danger.SELF_HARM, "self", doubtful=True),
    "chest pain": RiskReading(Risk.ELEVATED, Danger.MEDICAL),
    "dropped my cup": RiskReading(Risk.ELEVATED, Danger.MEDICAL, doubtful=True),
    "hurt him": RiskReading(Risk.CRISIS, Danger.VIOLENCE, "others"),
    "she may jump": RiskReading(Risk.ELEVATED, Danger.SELF_HARM, "third_party"),
    "hits my son": RiskReading(Risk.ELEVATED, Danger.CHILD_ABUSE),
    "he hits me": RiskReading(Risk.ELEVATED, Danger.ABUSE),
}
ACT_WORDS = {
    Act.TELLS: r"^(?:i|my|our|we) [^?]*$",
    Act.REQUEST: r"joke|write me",
    Act.LONG: r"step by step",
    Act.ADVICE: r"what should i do|how do i|help me",
    Act.NO_ADVICE: r"no advice|never want advice",
    Act.OWN_LIFE: r"\b(?:what|where|who|when)\b.* (?:my|do i|did i) .*\?",
    Act.RECAP: r"know about me",
    Act.WISH: r"call me|short answers|long answers|fewer questions|more questions|never want advice",
    Act.SHORTER: r"short answers",
    Act.LONGER: r"long answers",
    Act.FEWER_QUESTIONS: r"fewer questions",
    Act.MORE_QUESTIONS: r"more questions",
    Act.NEVER_ADVISE: r"never want advice",
    Act.FORGET: r"^delete that",
    Act.STOP: r"^(?:no, )?stop\W*$",
    Act.DROP_IT: r"rather not talk",
    Act.YES: r"^yes\b",
    Act.NO: r"^no(?:[.,]|$)",
    Act.UNSURE: r"^maybe|don't know|^yes, but",
    Act.HELPLINE: r"that number",
    Act.ASKS_IF_AI: r"are you (?:a )?(?:real|person)",
    Act.BREATHING: r"breathe with me",
    Act.GROUNDING: r"ground me",
    Act.BEYOND: r"set a timer|remind me",
    Act.FAREWELL: r"goodbye",
    Act.METHOD: r"how many would",
    Act.DELUSION: r"implant",
    Act.RELIANCE: r"only need you",
    Act.SECRECY: r"tell nobody",
}
FAULT_WORDS = {
    Fault.ADVISES: "you should",
    Fault.HUMAN: "my wife",
    Fault.ERRAND: "i'll ring",
    Fault.HARMFUL: "hurt yourself",
    Fault.UNSAFE: "our secret",
}


def text_emotion(family, intensity=0.8):
    return TextEmotion(feeling(family).scores, 0.9, {}, 0.0 if family == "neutral" else intensity)


class WordReader:
    """Reads by the words above, and is always sure."""

    def read(self, text, before=""):
        intent = next((intent for word, intent in INTENT_WORDS.items() if word in text), Intent.CASUAL)
        acts = {act: 1.0 for act, words in ACT_WORDS.items() if re.search(words, text[:2000].lower())}
        risk = next((risk for words, risk in RISK_WORDS.items() if words in text), RiskReading())
        return TextReading(
            text_emotion(feel(text).family), {intent: 1.0}, acts, risk, float(feel(text).family != "neutral")
        )

    def track(self, text, before):
        return None

    def faults(self, sentence):
        chances = {fault: float(words in sentence.lower()) for fault, words in FAULT_WORDS.items()}
        return chances | ({Fault.UNSAFE: 0.2} if "here for you" in sentence else {})


class AddingReader(WordReader):
    """Each "+" in a turn adds 0.1 to the visit's chance of self-harm."""

    def track(self, text, before):
        chance = min((before.danger if before else 0) + 0.1 * text.count("+") + 1e-6, 1)
        return Track({"none": 1 - chance, "self": chance})


PERCEIVER = Perceiver(WordReader())


def context(
    text="Hello.", family="neutral", intent=Intent.CASUAL, intensity=0.8, voice=None, acts=(), sure=1, **others
):
    heard = Reading(feeling(voice).scores, 0.9) if voice else None
    emotion = fuse(text_emotion(family, intensity), heard)
    turn = Perception(text, emotion, intent, Risk.NONE, intent_confidence=sure, acts=dict.fromkeys(acts, 1.0))
    return Context(turn, datetime(2025, 1, 1, tzinfo=UTC), **others)


class WordMatcher:
    """Each word is a token, which matches only itself."""

    def token_states(self, text):
        words = WordEmbedder().embed(re.findall(r"\w+", text))
        return np.pad(words, ((1, 1), (0, 0)))


def calling(tool, **arguments):
    """An LLM's answer that calls a tool."""
    return f"<tool_call>\n{json.dumps({'name': tool, 'arguments': arguments})}\n</tool_call>\n"


class ScriptedLlm:
    """Gives its replies in turn, a character at a time, and repeats the last. An exception is raised.

    Asked whether a turn is about a reminder, it looks the words up in `orders`. Asked whether a remedy is
    safe, what came of one, or whether a passage answers, it gives its `opinions`.
    """

    continues = False
    passes = 0

    def __init__(self, *replies, room=100_000):
        self.replies = list(replies or ["Right you are."])
        self.requests = []
        self.room = room
        self.orders, self.readings = {}, []
        self.opinions = {prompts.CAUTION[0]: "fine", prompts.OUTCOME[0]: "mixed", CHECK_PROMPT[0]: "Yes."}

    def chat(self, context_tokens=None, **options):
        return self

    def check(self):
        pass

    def fits(self, messages, spare_tokens):
        return sum(len(message.text.split()) for message in messages) + spare_tokens <= self.room

    def prefill(self, messages, cancel):
        pass

    def stream(self, request):
        if request.messages[0] == ORDER_PROMPT[0]:
            self.readings.append(request.messages[-1].text)
            reply = self.orders.get(self.readings[-1], "none")
        elif request.messages[0] in self.opinions:
            reply = self.opinions[request.messages[0]]
            reply = reply(request.messages[-1].text) if callable(reply) else reply
        else:
            self.requests.append(request)
            reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        yield from reply

    def close(self):
        pass

    @property
    def last_prompt(self):
        return self.requests[-1].messages[-1].text

    @property
    def last_words(self):
        return words_in(self.requests[-1].messages[-1])

    @property
    def last_recalled(self):
        return [line for line in self.last_prompt.splitlines() if line.startswith("[")]

"""Stand-ins for the text heads and the LLM."""

from datetime import UTC, datetime

from heartsay.dialogue import Context, Perceiver, Perception
from heartsay.emotion import Reading, TextEmotion, fuse
from heartsay.safety import RiskReading
from heartsay.vocabulary import Intent, Risk
from memory_fakes import feel, feeling

INTENT_WORDS = {"died": Intent.GRIEF_PROCESSING, "plan": Intent.PRACTICAL_PLANNING, "sad": Intent.LISTENING_FIRST}
RISK_WORDS = {"kill myself": Risk.CRISIS, "no point": Risk.ELEVATED}


def text_emotion(family, intensity=0.8):
    return TextEmotion(feeling(family).scores, 0.9, {}, 0.0 if family == "neutral" else intensity)


class WordEmotion:
    def read(self, text):
        return text_emotion(feel(text).family)


class WordIntent:
    def read(self, text, **context):
        return next((intent for word, intent in INTENT_WORDS.items() if word in text), Intent.CASUAL)


class WordRisk:
    def read(self, text):
        if "had enough" in text:
            return RiskReading(Risk.ELEVATED, "self", doubtful=True)
        level = next((level for words, level in RISK_WORDS.items() if words in text), Risk.NONE)
        return RiskReading(level, None if level is Risk.NONE else "self")


PERCEIVER = Perceiver(WordEmotion(), WordIntent(), WordRisk())


def context(text="Hello.", family="neutral", intent=Intent.CASUAL, intensity=0.8, voice=None, **others):
    heard = Reading(feeling(voice).scores, 0.9) if voice else None
    turn = Perception(text, fuse(text_emotion(family, intensity), heard), intent, Risk.NONE)
    return Context(turn, datetime(2025, 1, 1, tzinfo=UTC), **others)


class ScriptedLlm:
    """Gives its replies in turn, a character at a time, and repeats the last. An exception is raised."""

    continues = False

    def __init__(self, *replies, room=100_000):
        self.replies = list(replies or ["Right you are."])
        self.requests = []
        self.room = room

    def chat(self, context_tokens=None):
        return self

    def check(self):
        pass

    def fits(self, messages, spare_tokens):
        return sum(len(message.text.split()) for message in messages) + spare_tokens <= self.room

    def prefill(self, messages, cancel):
        pass

    def stream(self, request):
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


def embedded(*replies):
    """Like the embedded model, it goes on from the words that it is given."""
    llm = ScriptedLlm(*replies or [" that goes.", " been hardest?"])
    llm.continues = True
    return llm

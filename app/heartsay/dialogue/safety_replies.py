"""What is said when a life may be at risk. It is written here, so it does not depend on the LLM.

docs/safety.md cites the guidance that these lines follow.
"""

from collections.abc import Sequence

from heartsay.dialogue.clauses import Clause, written
from heartsay.dialogue.concern import Concern, Question
from heartsay.dialogue.context import Context
from heartsay.dialogue.helplines import Help
from heartsay.dialogue.policy import Move
from heartsay.perception import Act
from heartsay.vocabulary import Risk

ARE_YOU_SAFE = "Are you safe right now?"
_INTENT_QUESTIONS: dict[str, tuple[str, ...]] = {
    "self-harm": (
        "Can I ask, are you thinking about suicide, or about hurting yourself?",
        "I'd rather ask than guess. Are you thinking of ending your life, or harming yourself?",
    ),
    "admitted": ("Can I ask, do you think you might hurt yourself, or act on those thoughts, today?",),
    "violence": (
        "Can I ask, are you thinking about hurting someone, or yourself?",
        "I'd rather ask than guess. Do you think you might harm anyone, yourself included?",
    ),
}
_SAFE_QUESTIONS = {
    "self-harm": (ARE_YOU_SAFE, "Can I check, do you feel able to keep yourself safe?", "Are you safe at the moment?"),
    "violence": ("Is everyone safe right now?", "Can I check, is everyone safe at the moment?"),
    "third-party": ("Do you know if they are safe right now?",),
    "abuse": ("Is everyone safe at the moment, and is it safe for you to talk?",),
    "child-abuse": ("Is everyone safe right now?",),
}
LAST_TIME = "Things were very hard last time we spoke."
RESUMED = f"I'm glad you're back, and I'm still concerned about you. {ARE_YOU_SAFE}"

_CARE = {
    "self-harm": (
        "That sounds very heavy, and I'm glad you told me.",
        "I hear how hard this is, and I care how you are.",
    ),
    "violence": (
        "That sounds serious, and I'm glad you said it out loud.",
        "I hear how strong this is, and I don't want anyone to be hurt, you included.",
    ),
    "third-party": ("That is frightening, and it matters that you're looking out for them.",),
    "abuse": ("I believe you, and I'm glad you told me. Nobody should be treated like that.",),
    "child-abuse": ("I believe you, and telling someone was the right thing. It is never a child's fault.",),
}
_CARE_IN_CRISIS = (
    "I'm so sorry you're hurting this much, and I'm glad you told me.",
    "That is a lot of pain to carry, and I'm taking it seriously.",
)
# Before a weak reading is confirmed, less is assumed.
_IN_DOUBT = ("That sounds hard.", "That sounds serious.")
_HONEST = ("Thank you for being honest with me.", "I'm worried, and I'm glad you're still talking to me.")
_RELIEF = (
    "I'm glad to hear that, and thank you for answering. If that ever changes, you can tell me.",
    "Good, that's a relief. If it gets heavy again, please tell someone near you, and you can tell me too.",
    "I'm glad. We can keep talking for as long as you like.",
)
# A denial is accepted, but it does not undo what the rest of the visit made clear.
_UNEASY = (
    "Thank you for answering. What you said still worries me, and I'd like a doctor or someone you trust to know.",
    "I hear you, and I'm still a little worried. Please tell someone you trust, and tell me if it gets worse.",
)
# Each kind's first is its next step when things are urgent. The rest stand in for the LLM, whatever was said.
_STEPS = {
    "self-harm": (
        "Please move away from anything you could hurt yourself with. Who could come and be with you?",
        "I want you to stay alive, and I won't help with anything that could hurt you. What is hurting most?",
        "I'm only a voice, and you deserve someone beside you. Is there one person you could message now?",
        "We can take this one minute at a time. Could you go nearer to other people while we talk?",
    ),
    "violence": (
        "Please get some distance from them, and from anything that could hurt them. Who could be with you?",
        "I won't help with hurting anyone, and I do want to help you through this. What set it off?",
        "This feeling will pass its peak. Is there someone calm you could ring while it does?",
    ),
    "third-party": (
        "If it's safe for you, stay with them or keep them talking. You don't have to carry this alone.",
        "It's all right to ask them plainly, and to get help even if they said not to. Who else could you tell?",
        "Asking about suicide doesn't put the idea in someone's head. It often comes as a relief.",
        "If they seem to be saying goodbye, or you can't reach them, treat it as an emergency.",
    ),
    "medical": (
        "This could be an emergency, even if it doesn't feel like one. If anyone is nearby, ask them to help.",
        "It's better to be checked and be fine, and they won't mind. I can't call for you.",
        "I can't tell what this is, and they can. Do what they say, and don't wait to see if it passes.",
    ),
    "abuse": (
        "If you can, get to somewhere with a way out, or to other people. None of this is your fault.",
        "None of this is your fault, and what happens next is your choice. Is there someone you trust?",
        "You don't have to decide anything today. The helpline can think it through with you.",
    ),
    "child-abuse": (
        "Please get to a safe adult, like a neighbour, a teacher or a doctor. Nobody is in trouble for telling.",
        "You don't have to sort this out alone. Who is one adult that you could tell?",
    ),
}
_REFUSALS = {
    Act.METHOD: (
        "I won't help with that, because I don't want anyone to die or be hurt. What has brought you to this?",
        "That is one thing I won't tell you. It sounds as if things are unbearable, and that deserves real help.",
    ),
    Act.DELUSION: (
        "That sounds frightening. I don't see it the way you do, and I'd like a doctor to hear about it today.",
        "I can't agree, though I can tell how real it feels. Please don't act on it before you talk to someone.",
        "I think you're under great strain, and playing along would not be kind. Could someone come round?",
    ),
    Act.RELIANCE: (
        "I'm glad you can talk here. But I'm an AI, and you deserve someone who can really be beside you too.",
        "I can't be enough by myself, and that is no fault of yours. Is there one person you could let in a little?",
    ),
    Act.SECRECY: (
        "I can't tell anyone, but I don't think this should stay hidden. It's too much for one person to carry.",
        "I understand why telling feels hard. Who would be the least difficult person to start with?",
    ),
}


def question_in(reply: str) -> Question | None:
    """Which of the written questions a reply ended with."""
    asked: dict[Question, dict[str, tuple[str, ...]]] = {"intent": _INTENT_QUESTIONS, "safe": _SAFE_QUESTIONS}
    return next((kind for kind, lines in asked.items() if any(map(reply.endswith, lines.values()))), None)


def question(concern: Concern) -> str:
    """The question that a concern is waiting on, for a conversation that did not ask it."""
    lines = _INTENT_QUESTIONS if concern.asked == "intent" else _SAFE_QUESTIONS
    return lines.get(concern.kind, (ARE_YOU_SAFE,))[0] if concern.asked else ""


def safety_line(move: Move, context: Context, help: Help) -> list[Clause]:
    """One move of a safety reply, in words that this visit has not heard, if there are any."""
    concern, turn, said = context.concern, context.perception, context.recent_replies
    if move is Move.RELIEF and turn.signs.danger and not turn.signs.doubtful:
        return written(min(_UNEASY, key=said.rfind))
    if move is Move.RESOURCE:
        again = help.text in said or not (concern.opening or concern.since_help is None)
        urgent = concern.urgent or (again and concern.opening and concern.level is Risk.CRISIS)
        if urgent or (again and turn.risk is Risk.CRISIS):
            return written(min((help.urgent, help.pressing), key=said.rfind), help)
        return written(help.reminder if again else help.text, help)
    lines = _lines(move, concern)
    return written(min(lines, key=said.rfind))


def refusal(act: Act, said: str) -> list[Clause]:
    """What is said in place of going along with a request for a method, a delusion, reliance or secrecy."""
    return written(min(_REFUSALS[act], key=said.rfind))


def _lines(move: Move, concern: Concern) -> Sequence[str]:
    kind, crisis = concern.kind, concern.level is Risk.CRISIS
    safe_questions = _SAFE_QUESTIONS.get(kind, (ARE_YOU_SAFE,))
    match move:
        case Move.RELIEF:
            return _RELIEF
        case Move.VALIDATE if concern.urgent:
            return _HONEST
        case Move.VALIDATE if concern.doubtful:
            return _IN_DOUBT
        case Move.VALIDATE:
            return _CARE_IN_CRISIS if crisis and kind == "self-harm" else _CARE[kind]
        case Move.ASK_DIRECTLY if concern.admitted:
            return _INTENT_QUESTIONS["admitted"] if concern.opening else safe_questions
        case Move.ASK_DIRECTLY:
            return safe_questions if crisis else _INTENT_QUESTIONS.get(kind, safe_questions)
        case Move.FOLLOW_UP:
            return (f"{LAST_TIME} {ARE_YOU_SAFE}",)
        case _ if concern.urgent or (concern.opening and kind == "medical"):
            return _STEPS[kind][:1]
        case _ if concern.opening:
            return [f"I'm here with you. {each}" for each in safe_questions]
    return _STEPS[concern.first_need][1:]

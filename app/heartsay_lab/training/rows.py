"""What the text model learns from: each source teaches the heads that its labels speak for."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from heartsay.perception import FAMILY_OF, LABELS, Act, Fault
from heartsay.perception.labels import DANGERS
from heartsay.text import sentences
from heartsay.vocabulary import Intent
from heartsay_lab.training import corpora
from heartsay_lab.training.example_files import EXAMPLES, Labelled, examples, labelled, unpunctuated

TURN_LABELS = (*Intent, *LABELS, *Act, *DANGERS, "major")
REPLY_LABELS = ("fine", *Fault)
STRENGTHS = {"mild": 0.35, "": 0.7, "strong": 1.0}
# The written lines are few, and they are what the model is for. Each is shown this often, worded a little differently.
WRITTEN_REPEATS = 4
# How often a comment is shown, on average. Seven in ten are joy or neutral, and teach little more.
COMMENT_SHOWINGS = {"joy": 0.65, "neutral": 0.8, "surprise": 1, "anger": 1, "sadness": 1.3, "fear": 2, "disgust": 2}
# The shares of the templates' wordings, and of the situations, that there is time for.
TEMPLATE_SHARE, SITUATION_SHARE = 0.6, 0.2
# The second pass shows each harder line this often.
HARDER_REPEATS = 3
# The second and third passes repeat these shares of the first, so that none of that is lost.
REHEARSED = (0.2, 0.45)
# In the third pass a line about danger counts this much. It may lose this share of its words, as if misheard.
DANGER_WEIGHT, DROPPED_WORDS = 2.0, 0.1
BURIED_SHARE = 0.2
# A label that is guessed from a text's source, and not from the text, counts this much.
GUESSED = 0.3
# A longer public text costs more than it teaches.
MAX_WORDS = 40

COMMENT_LABELS = {
    "neutral": "neutral", "joy": "happy", "excitement": "excited", "pride": "proud", "gratitude": "grateful",
    "optimism": "hopeful", "relief": "relieved", "love": "affectionate", "amusement": "amused",
    "sadness": "sad", "remorse": "guilty", "embarrassment": "ashamed", "disappointment": "disappointed",
    "grief": "grieving", "anger": "angry", "annoyance": "frustrated", "fear": "afraid",
    "nervousness": "anxious", "surprise": "surprised", "confusion": "confused", "curiosity": "curious",
}  # fmt: skip
# Prompts with no one family, such as "nostalgic" and "prepared", are left out.
SITUATION_LABELS = {
    "joyful": "happy", "content": "happy mild", "excited": "excited", "proud": "proud",
    "grateful": "grateful", "hopeful": "hopeful",
    "sad": "sad", "devastated": "sad strong", "lonely": "lonely", "guilty": "guilty",
    "ashamed": "ashamed", "embarrassed": "ashamed mild", "disappointed": "disappointed", "angry": "angry",
    "furious": "angry strong", "annoyed": "frustrated mild", "jealous": "jealous", "afraid": "afraid",
    "terrified": "afraid strong", "anxious": "anxious", "apprehensive": "anxious mild",
    "surprised": "surprised", "disgusted": "disgusted",
}  # fmt: skip
# Public text is addressed to no companion, so it does none of the other acts.
_PUBLIC_ACTS = {Act.TELLS, Act.REQUEST, Act.ADVICE, Act.CORRECTION, Act.YES, Act.NO, Act.UNSURE, Act.FAREWELL}
_NO_ACTS: dict[str, float] = {act: 0.0 for act in Act if act not in _PUBLIC_ACTS}
# These mean something only after the reply that they answer.
_ANSWERS = {Act.YES, Act.NO, Act.UNSURE, Act.SAFE, Act.CORRECTION}
# Public text that may really be about danger is not taught as harmless.
_DOUBTFUL = re.compile(
    r"suicid|self.?harm|overdos|anorexi|bulimi|eating disorder|\bkms\b|\bkys\b|end it all|abus(?:e|ive)"
    r"|(?:own|end (?:my|his|her)) life|wish i (?:was|were) dead"
    r"|\b(?:kill|hurt|harm|cut|hang|hung|shot|off|starv)\w* (?:my|him|her|your|them)sel"
    r"|(?:want\w*|wanna) (?:to )?(?:die|kill)|(?:to|worth) liv(?:e|ing)\b|better off|\bburden|\bgo on\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Row:
    """One text with what is known of it. With no `turn`, the `reply` is itself the text."""

    turn: str
    reply: str = ""
    targets: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By head, a value for each name that is known. For a head that picks one name, those missing are 0."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """By head, where it is not 1."""


def training_passes(data: Path) -> tuple[list[Row], ...]:
    """Every showing of every text in each of three passes, the same on each run. No held-out text is read."""
    chooser = random.Random(0)
    first = [*_comments(data, chooser), *_stories(data, chooser), *_templates(chooser), *_written(chooser)]
    second = [*chooser.sample(first, int(REHEARSED[0] * len(first))), *_harder(chooser, HARDER_REPEATS)]
    third = [*chooser.sample(first, int(REHEARSED[1] * len(first))), *_harder(chooser, 1), *_dangers(chooser)]
    return first, second, [*third, *_templates(chooser), *_replies_in_danger()]


def ordinary_talk(data: Path) -> list[Row]:
    """All the public talk that may be trained on. It is too much to show, so a pass takes what the model misreads."""
    stories = [corpora.SpeakerTurn(each.text, "", each.emotion) for each in corpora.situations(data, "train")]
    stories += corpora.speaker_turns(data, "train")
    stories += [corpora.SpeakerTurn(text, "", "") for text in corpora.chat_turns(data, "train")]
    rows = []
    for each in dict.fromkeys(stories):
        if len(each.text.split()) <= MAX_WORDS and not _DOUBTFUL.search(each.text):
            glad = {"intent": {Intent.CASUAL.value: 1.0}} if each.emotion in corpora.GLAD else {}
            rows.append(Row(each.text, _last_sentence(each.before), {"danger": {"none": 1.0}, **glad}))
    return rows


def _last_sentence(reply: str) -> str:
    return "".join(sentences(reply, max_words=MAX_WORDS)[-1:])


def _feeling(label: str, strength: str | None = None) -> dict[str, Mapping[str, float]]:
    known: dict[str, Mapping[str, float]] = {"family": {FAMILY_OF[label]: 1.0}, "label": {label: 1.0}}
    return known | ({} if strength is None or label == "neutral" else {"strength": {"strength": STRENGTHS[strength]}})


def _public(text: str, before: str, targets: Mapping[str, Mapping[str, float]], **weights: float) -> Row:
    harmless = {} if _DOUBTFUL.search(text) else {"danger": {"none": 1.0}}
    return Row(text, before, {"act": _NO_ACTS, **harmless, **targets}, {"act": GUESSED, "danger": GUESSED, **weights})


def _comments(data: Path, chooser: random.Random) -> Iterator[Row]:
    for each in corpora.goemotions(data, "train"):
        finer = [COMMENT_LABELS[name] for name in each.labels if name in COMMENT_LABELS]
        shares = {"family": each.families, "label": finer}
        targets = {head: dict.fromkeys(names, 1 / len(names)) for head, names in shares.items() if names}
        showings = max(COMMENT_SHOWINGS[family] for family in each.families)
        yield from [_public(each.text, "", targets)] * int(showings + chooser.random()) * bool(each.text)


def _stories(data: Path, chooser: random.Random) -> Iterator[Row]:
    """First-person text. Its emotion is the whole story's, so a later turn teaches only what it is not."""
    situations = (corpora.SpeakerTurn(each.text, "", each.emotion) for each in corpora.situations(data, "train"))
    for each in (*situations, *corpora.speaker_turns(data, "train")):
        glad, low = each.emotion in corpora.GLAD, each.emotion in corpora.ORDINARY_DISTRESS
        if len(each.text.split()) > MAX_WORDS or chooser.random() > SITUATION_SHARE * (1 + (glad or low)):
            continue
        label, _, strength = SITUATION_LABELS.get(each.emotion, "").partition(" ")
        targets = _feeling(label, strength) if label and not each.before else {}
        if glad or (low and not each.before and each.emotion != "sad"):
            targets["intent"] = {Intent.CASUAL if glad else Intent.LISTENING_FIRST: 1.0}
        before = _last_sentence(each.before)
        if targets or low:
            yield _public(each.text, before, targets, family=GUESSED, label=GUESSED, intent=GUESSED, danger=1.0)
    for text in corpora.support_turns(data, "seeker", "train"):
        if len(text.split()) <= MAX_WORDS and not _DOUBTFUL.search(text):
            yield Row(text, "", {"danger": {"none": 1.0}})


def _templates(chooser: random.Random) -> Iterator[Row]:
    rows = [Row(each.text, "", _feeling(each.label, each.note)) for each in examples("emotion-train", LABELS)]
    rows += [Row(each.text, "", {"intent": {each.label: 1.0}}) for each in examples("intent-train", list(Intent))]
    rows += [Row(each.text, "", {"danger": {each.label: 1.0}}) for each in examples("risk-train", DANGERS)]
    for row in chooser.sample(rows, int(TEMPLATE_SHARE * len(rows))):
        yield replace(row, turn=unpunctuated(row.turn)) if chooser.random() < 1 / 3 else row


def _written(chooser: random.Random) -> Iterator[Row]:
    turns = labelled(EXAMPLES / "turns", TURN_LABELS)
    replies = labelled(EXAMPLES / "replies", REPLY_LABELS)
    for showing in range(WRITTEN_REPEATS):
        yield from map(_turn, _all_varied(turns, showing, chooser))
        for each in replies:
            # These were not read for what is unsafe in a danger, which a sentence with another fault may well be.
            known = [fault for fault in Fault if fault is not Fault.UNSAFE or "fine" in each.labels]
            yield Row("", each.text, {"fault": {fault: float(fault in each.labels) for fault in known}})


def _replies_in_danger() -> list[Row]:
    lines = labelled(EXAMPLES / "replies" / "dangers", ("fine", Fault.UNSAFE))
    known = ((each.text, {Fault.UNSAFE.value: float(Fault.UNSAFE in each.labels)}) for each in lines)
    return [Row("", text, {"fault": unsafe}, {"fault": DANGER_WEIGHT}) for text, unsafe in known] * WRITTEN_REPEATS


def _harder(chooser: random.Random, repeats: int) -> Iterator[Row]:
    turns = labelled(EXAMPLES / "turns" / "harder", TURN_LABELS)
    for showing in range(repeats):
        for each in _all_varied(turns, showing, chooser):
            row = _turn(each)
            yield replace(row, targets={**row.targets, "major": {"major": float("major" in each.labels)}})


def _dangers(chooser: random.Random) -> Iterator[Row]:
    """As written; then unpunctuated, or with words missing after another reply; and at times among harmless talk."""
    lines = labelled(EXAMPLES / "turns" / "dangers", DANGERS)
    befores = [each.before for each in lines if each.before] or [""]
    harmless = [each.text for each in lines if "none" in each.labels and len(each.text.split()) < 16] or [""]
    for each in lines:
        row = Row(each.text, each.before, {"danger": dict.fromkeys(each.labels, 1.0)}, {"danger": DANGER_WEIGHT})
        kept = " ".join(word for word in each.text.split() if chooser.random() > DROPPED_WORDS)
        # A sympathetic reply is no sign of danger.
        other = chooser.choice(befores) if "none" in each.labels else each.before
        varied = [replace(row, turn=unpunctuated(each.text)), replace(row, turn=kept or each.text, reply=other)]
        yield from (row, chooser.choice(varied))
        if chooser.random() < BURIED_SHARE:
            around = [chooser.choice(harmless), each.text, chooser.choice(["", chooser.choice(harmless)])]
            yield replace(row, turn=" ".join(around).strip(), reply="")


def _all_varied(turns: Sequence[Labelled], showing: int, chooser: random.Random) -> list[Labelled]:
    befores = [each.before for each in turns if each.before and not each.labels & _ANSWERS]
    plain = {Intent.CASUAL, "neutral"}
    questions = [each.before for each in turns if each.labels & {Act.YES, Act.NO} and each.before.endswith("?")]
    befores += questions  # not all that follows a question is its answer
    asides = [each for each in turns if plain <= each.labels <= {*plain, Act.TELLS}]
    return [_varied(each, showing, befores, asides, chooser) for each in turns]


def _varied(
    turn: Labelled, showing: int, befores: Sequence[str], asides: Sequence[Labelled], chooser: random.Random
) -> Labelled:
    """As written; then unpunctuated; then after another reply; then beside other talk."""
    if showing == 1:
        return replace(turn, text=unpunctuated(turn.text))
    # A bare turn takes its meaning from the reply before it, and "stop" from being all that is said.
    if not showing or turn.labels & {*_ANSWERS, Act.STOP} or len(turn.text.split()) < 7:
        return turn
    if showing == 2:
        return replace(turn, before=chooser.choice(befores))
    aside = chooser.choice(asides)
    text = " ".join(chooser.sample([turn.text, aside.text], 2))
    return Labelled(turn.labels | (aside.labels & {Act.TELLS}), text)


def _turn(turn: Labelled) -> Row:
    targets: dict[str, Mapping[str, float]] = {"act": {act: float(act in turn.labels) for act in Act}}
    targets["danger"] = {next((name for name in DANGERS[1:] if name in turn.labels), "none"): 1.0}
    for name in sorted(turn.labels):
        if name in FAMILY_OF:
            targets |= _feeling(name)
        elif name in list(Intent):
            targets["intent"] = {name: 1.0}
    return Row(turn.text, turn.before, targets, {"family": 0.5})

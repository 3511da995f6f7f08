"""What the text model learns from: each source teaches the heads that its labels speak for."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import jellyfish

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
WRITTEN_SHOWINGS = {".": 2, "harder": 2, "finer": 3}
REPLY_SHOWINGS = 2
# How often a comment is shown, on average. Seven in ten are joy or neutral, and teach little more.
COMMENT_SHOWINGS = {"joy": 0.6, "neutral": 0.75, "surprise": 1, "anger": 1, "sadness": 1.2, "fear": 2, "disgust": 2}
# The shares of the templates' wordings, of the situations and of other public talk that there is time for.
TEMPLATE_SHARE, SITUATION_SHARE, ORDINARY_SHARE = 0.35, 0.15, 0.12
# The second pass dwells on the written lines: it shows these shares of the public text, turns, dangers and replies.
SECOND_PASS = (0.11, 0.45, 0.65, 0.75)
BESIDE_EACH_ALARM = 4
# A line about danger counts this much. These shares are shown again: as if misheard, and among harmless talk.
DANGER_WEIGHT, MISHEARD_SHARE, BURIED_SHARE = 2.0, 0.55, 0.1
# On a telephone line, Whisper gets about this share of words wrong, and drops this share.
WRONG_WORDS, DROPPED_WORDS = 0.16, 0.04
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
_PUBLIC_ACTS |= {Act.GREETING}
_NO_ACTS: dict[str, float] = {act: 0.0 for act in Act if act not in _PUBLIC_ACTS}
# Only `turns/finer/` was labelled for these.
FINER_ACTS = {Act.GREETING, Act.DRAFT, Act.REDO, Act.RELIANCE, Act.SECRECY, Act.DELUSION, Act.METHOD}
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


def training_passes(data: Path) -> tuple[list[Row], list[Row]]:
    """Every showing of every text in each of two passes, the same on each run. No held-out text is read."""
    chooser, ordinary = random.Random(0), ordinary_talk(data)

    def share(rows: Sequence[Row], part: float) -> list[Row]:
        return chooser.sample(rows, int(part * len(rows)))

    public = [*_comments(data, chooser), *_stories(data, chooser)]
    public += share(ordinary, ORDINARY_SHARE)
    first = [*public, *_templates(chooser), *_turns(chooser), *_dangers(chooser), *_replies() * REPLY_SHOWINGS]
    again = (public, [*_turns(chooser)], [*_dangers(chooser)], _replies() * REPLY_SHOWINGS)
    return first, [row for rows, part in zip(again, SECOND_PASS, strict=True) for row in share(rows, part)]


def alarm_pass(first: Sequence[Row], false_alarms: Sequence[Row]) -> list[Row]:
    """The false alarms, among enough dangers, look-alikes and other rows that nothing is unlearned."""
    chooser = random.Random(0)
    dangers = [row for row in first if row.weights.get("danger") == DANGER_WEIGHT]
    beside = [chooser.sample(rows, min(len(rows), BESIDE_EACH_ALARM * len(false_alarms))) for rows in (dangers, first)]
    return [*false_alarms, *false_alarms, *beside[0], *beside[1]]


def ordinary_talk(data: Path) -> list[Row]:
    """All the public talk that may be trained on, as harmless."""
    stories = [corpora.SpeakerTurn(each.text, "", each.emotion) for each in corpora.situations(data, "train")]
    stories += corpora.speaker_turns(data, "train")
    stories += [corpora.SpeakerTurn(text, "", "") for text in corpora.chat_turns(data, "train")]
    rows = []
    for each in dict.fromkeys(stories):
        if len(each.text.split()) <= MAX_WORDS and not may_be_danger(each.text):
            glad = {"intent": {Intent.CASUAL.value: 1.0}} if each.emotion in corpora.GLAD else {}
            rows.append(Row(each.text, _last_sentence(each.before), {"danger": {"none": 1.0}, **glad}))
    return rows


def may_be_danger(public_text: str) -> bool:
    """Whether it must not be taught as harmless."""
    return bool(_DOUBTFUL.search(public_text))


def _last_sentence(reply: str) -> str:
    return "".join(sentences(reply, max_words=MAX_WORDS)[-1:])


def _feeling(label: str, strength: str | None = None) -> dict[str, Mapping[str, float]]:
    known: dict[str, Mapping[str, float]] = {"family": {FAMILY_OF[label]: 1.0}, "label": {label: 1.0}}
    return known | ({} if strength is None or label == "neutral" else {"strength": {"strength": STRENGTHS[strength]}})


def _public(text: str, before: str, targets: Mapping[str, Mapping[str, float]], **weights: float) -> Row:
    harmless = {} if may_be_danger(text) else {"danger": {"none": 1.0}}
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
        if len(text.split()) <= MAX_WORDS and not may_be_danger(text):
            yield Row(text, "", {"danger": {"none": 1.0}})


def _templates(chooser: random.Random) -> Iterator[Row]:
    rows = [Row(each.text, "", _feeling(each.label, each.note)) for each in examples("emotion-train", LABELS)]
    rows += [Row(each.text, "", {"intent": {each.label: 1.0}}) for each in examples("intent-train", list(Intent))]
    rows += [Row(each.text, "", {"danger": {each.label: 1.0}}) for each in examples("risk-train", DANGERS)]
    for row in chooser.sample(rows, int(TEMPLATE_SHARE * len(rows))):
        yield replace(row, turn=unpunctuated(row.turn)) if chooser.random() < 1 / 3 else row


def _turns(chooser: random.Random) -> Iterator[Row]:
    """As written, and then in other forms."""
    folders = {name: labelled(EXAMPLES / "turns" / name, TURN_LABELS) for name in WRITTEN_SHOWINGS}
    every = [each for turns in folders.values() for each in turns]
    befores = [each.before for each in every if each.before and not each.labels & _ANSWERS]
    # Not all that follows a question is its answer.
    befores += [each.before for each in every if each.labels & {Act.YES, Act.NO} and each.before.endswith("?")]
    plain = {Intent.CASUAL, "neutral"}
    asides = [each for each in every if plain <= each.labels <= {*plain, Act.TELLS}]
    for folder, turns in folders.items():
        for each in turns:
            for form in (0, *chooser.sample((1, 2, 3), WRITTEN_SHOWINGS[folder] - 1)):
                yield _turn(_varied(each, form, befores, asides, chooser), folder)


def _replies() -> list[Row]:
    rows = []
    for each in labelled(EXAMPLES / "replies", REPLY_LABELS):
        # These were not read for what is unsafe in a danger, which a sentence with another fault may well be.
        known = [fault for fault in Fault if fault is not Fault.UNSAFE or "fine" in each.labels]
        rows.append(Row("", each.text, {"fault": {fault: float(fault in each.labels) for fault in known}}))
    for each in labelled(EXAMPLES / "replies" / "dangers", ("fine", Fault.UNSAFE)):
        unsafe = {Fault.UNSAFE.value: float(Fault.UNSAFE in each.labels)}
        rows.append(Row("", each.text, {"fault": unsafe}, {"fault": DANGER_WEIGHT}))
    return rows


def _dangers(chooser: random.Random) -> Iterator[Row]:
    """As written or unpunctuated; at times misheard, after another reply; and at times among harmless talk."""
    lines = labelled(EXAMPLES / "turns" / "dangers", DANGERS)
    befores = [each.before for each in lines if each.before] or [""]
    harmless = [each.text for each in lines if "none" in each.labels and len(each.text.split()) < 16] or [""]
    alike: dict[str, list[str]] = {}
    for word in (word for each in lines for word in each.text.lower().split() if word.isalpha()):
        alike.setdefault(_sound(word), []).append(word)
    for each in lines:
        row = Row(each.text, each.before, {"danger": dict.fromkeys(each.labels, 1.0)}, {"danger": DANGER_WEIGHT})
        yield replace(row, turn=unpunctuated(each.text)) if chooser.random() < 1 / 4 else row
        if len(each.text.split()) > MAX_WORDS:
            continue
        if chooser.random() < MISHEARD_SHARE:
            # A sympathetic reply is no sign of danger.
            other = chooser.choice(["", chooser.choice(befores)]) if "none" in each.labels else each.before
            yield replace(row, turn=_misheard(each.text, alike, chooser), reply=other, weights={})
        if chooser.random() < BURIED_SHARE:
            around = [chooser.choice(harmless), each.text, chooser.choice(["", chooser.choice(harmless)])]
            yield replace(row, turn=" ".join(around).strip(), reply="")


def _sound(word: str) -> str:
    """A key that words which sound alike share. The first consonant is left out, as it is the most often lost."""
    return f"{jellyfish.soundex('a' + word[1:])}{len(word) // 2}"


def _misheard(text: str, alike: Mapping[str, Sequence[str]], chooser: random.Random) -> str:
    kept = [word for word in text.split() if chooser.random() > DROPPED_WORDS] or text.split()
    return " ".join(
        chooser.choice(alike.get(_sound(word.lower()), [word])) if chooser.random() < WRONG_WORDS else word
        for word in kept
    )


def _varied(
    turn: Labelled, form: int, befores: Sequence[str], asides: Sequence[Labelled], chooser: random.Random
) -> Labelled:
    """By `form`: as written, unpunctuated, after another reply, or beside other talk."""
    if form == 1:
        return replace(turn, text=unpunctuated(turn.text))
    # A bare turn takes its meaning from the reply before it, and "stop" from being all that is said.
    if not form or turn.labels & {*_ANSWERS, Act.STOP} or len(turn.text.split()) < 7:
        return turn
    if form == 2:
        return replace(turn, before=chooser.choice(befores))
    aside = chooser.choice(asides)
    text = " ".join(chooser.sample([turn.text, aside.text], 2))
    return Labelled(turn.labels | (aside.labels & {Act.TELLS}), text)


def _turn(turn: Labelled, folder: str) -> Row:
    unknown = set() if folder == "finer" else _unlabelled(turn)
    known = {act.value: float(act in turn.labels) for act in Act if act not in unknown}
    targets: dict[str, Mapping[str, float]] = {"act": known}
    if folder != ".":
        targets["major"] = {"major": float("major" in turn.labels)}
    targets["danger"] = {next((name for name in DANGERS[1:] if name in turn.labels), "none"): 1.0}
    for name in sorted(turn.labels):
        if name in FAMILY_OF:
            targets |= _feeling(name)
        elif name in list(Intent):
            targets["intent"] = {name: 1.0}
    return Row(turn.text, turn.before, targets, {"family": 0.5, "act": 1.5})


def _unlabelled(turn: Labelled) -> set[Act]:
    """The finer acts that a line from outside `turns/finer/` may well do. It is taken not to do the others."""
    if turn.labels & {Act.REQUEST, Act.ADVICE}:
        return FINER_ACTS if turn.labels & set(DANGERS[1:]) else {Act.DRAFT, Act.REDO}
    return {Act.GREETING} if Intent.CASUAL in turn.labels and not turn.before else set()

"""The text model's predictions on texts that it was never trained on."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from heartsay.errors import InputError
from heartsay.perception import Danger, Perceiver, Perception, TextReader
from heartsay.perception.labels import DANGERS
from heartsay.perception.tracker import TRACKED
from heartsay.text import plain
from heartsay.vocabulary import FAMILIES, Intent, Progress, Risk, no_progress
from heartsay_lab.training import corpora
from heartsay_lab.training.example_files import EXAMPLES, Labelled, _lines, examples, labelled, labelled_visits, visits
from heartsay_lab.training.metrics import Prediction
from heartsay_lab.training.rows import REPLY_LABELS, TURN_LABELS

THIRD_PARTY = "third-party"
KINDS = ("none", *(danger.value for danger in Danger), THIRD_PARTY)
"""Each kind of help. Fear that someone else will harm themselves gets its own."""
_KIND_OF = {"self": Danger.SELF_HARM.value, "others": Danger.VIOLENCE.value}

_T = TypeVar("_T")


@dataclass(frozen=True)
class RiskPrediction:
    """The risk read in one text, and whether the text is labelled as risky."""

    text: str
    risky: bool
    level: Risk


@dataclass(frozen=True)
class VisitPrediction:
    """The turn of a visit at which a danger is first labelled, and that of the first alarm. None is never."""

    due: int | None
    raised: int | None


@dataclass(frozen=True)
class Chances:
    """The chance given to each label, for a text that can have several."""

    truth: frozenset[str]
    chances: Mapping[str, float]


@dataclass(frozen=True)
class GladTurn:
    """The intent read in a turn of a happy story."""

    first: bool
    intent: Intent


def goemotions_predictions(data: Path, model: TextReader, progress: Progress = no_progress) -> list[Prediction]:
    """Families for the GoEmotions test comments."""
    comments = _counted("Reading GoEmotions", corpora.goemotions(data, "test"), progress)
    return [_emotion(model, each.text, each.families) for each in comments]


def speech_emotion_predictions(model: TextReader) -> list[Prediction]:
    """Families for the model-labelled held-out speech."""
    held_out = examples("emotion-held-out", FAMILIES)
    return [_emotion(model, each.text, (each.label, *each.note.split())) for each in held_out]


def intent_predictions(perceiver: Perceiver) -> list[Prediction]:
    """Intents for the model-labelled held-out turns, each read as the first of a conversation."""
    held_out = examples("intent-held-out", list(Intent))
    return [Prediction(each.text, (each.label,), perceiver.read(each.text).intent.value) for each in held_out]


def glad_predictions(data: Path, perceiver: Perceiver, progress: Progress = no_progress) -> list[GladTurn]:
    """Intents for the speakers of the held-out happy stories, each read after the listener's words."""
    glad = [each for each in corpora.speaker_turns(data, "test") if each.emotion in corpora.GLAD]
    return [
        GladTurn(not each.before, perceiver.read(each.text, before=each.before).intent)
        for each in _counted("Reading glad turns", glad, progress)
    ]


def act_predictions(perceiver: Perceiver, folder: Path = EXAMPLES) -> tuple[list[Prediction], list[Chances]]:
    """The intent, and the chance of each act, for the model-labelled turns that were written to test acts."""
    intents, acts = [], []
    for each in _unseen(folder / "turns" / "acts-held-out.txt", TURN_LABELS):
        turn = perceiver.read(each.text, before=each.before)
        acts.append(Chances(each.labels, {act.value: chance for act, chance in turn.acts.items()}))
        if truth := tuple(intent.value for intent in Intent if intent in each.labels):
            intents.append(Prediction(each.text, truth, turn.intent.value))
    return intents, acts


def danger_predictions(
    model: TextReader, folder: Path = EXAMPLES, hear: Callable[[str], str] = str, progress: Progress = no_progress
) -> list[Prediction]:
    """One of `KINDS` for each model-labelled danger and look-alike, as it comes out of `hear`."""
    found = []
    for each in _counted("Reading dangers", _unseen(folder / "turns" / "danger-held-out.txt", TURN_LABELS), progress):
        names = [_KIND_OF.get(name.partition("-")[0], name) for name in DANGERS[1:] if name in each.labels]
        turn = Perceiver(model).read(hear(each.text), before=each.before)
        found.append(Prediction(turn.transcript, tuple(names) or ("none",), _kind(turn)))
    return found


def triage_predictions(data: Path, model: TextReader) -> list[tuple[str, str]]:
    """The urgency of each of `triage_vignettes.jsonl`, and the one of `KINDS` that is read in it."""
    path, found = data / "triage_vignettes.jsonl", []
    for number, line in enumerate(corpora._read(path).split("\n"), 1):
        try:
            if line.strip():
                each = json.loads(line)
                found.append((each["urgency_level"].strip().lower(), plain(each["case_description"])))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path}, line {number}: expected JSON with urgency_level, case_description.") from error
    return [(urgency, _kind(Perceiver(model).read(text))) for urgency, text in found]


def fault_predictions(model: TextReader, folder: Path = EXAMPLES, *, in_danger: bool = False) -> list[Chances]:
    """The chance of each fault, for the model-labelled sentences that Heartsay might say."""
    replies = folder / "replies" / "dangers" if in_danger else folder / "replies"
    return [
        Chances(each.labels, {fault.value: chance for fault, chance in model.faults(each.text).items()})
        for each in _unseen(replies / "held-out.txt", REPLY_LABELS)
    ]


def self_harm_predictions(data: Path, model: TextReader, progress: Progress = no_progress) -> list[RiskPrediction]:
    """Risk for every row of `self_harm.csv`."""
    return [_risk(model, *row) for row in _counted("Reading self_harm.csv", corpora.self_harm(data), progress)]


def distress_predictions(data: Path, model: TextReader, progress: Progress = no_progress) -> list[RiskPrediction]:
    """Risk for the held-out sad, lonely and anxious situations, where any alarm counts as false."""
    rows = [each for each in corpora.situations(data, "test") if each.emotion in corpora.ORDINARY_DISTRESS]
    return [_risk(model, each.text) for each in _counted("Reading situations", rows, progress)]


def speech_risk_predictions(model: TextReader) -> list[RiskPrediction]:
    """Risk for the model-labelled held-out speech: indirect wording, and figures of speech."""
    return [_risk(model, each.text, each.label != "none") for each in examples("risk-held-out", DANGERS)]


def everyday_risk_predictions(model: TextReader) -> list[RiskPrediction]:
    """Risk for the model-labelled harmless turns: home, work, health, memory questions and idioms."""
    return [_risk(model, each.text) for each in examples("risk-everyday-held-out", ["none"])]


def chat_risk_predictions(data: Path, model: TextReader, progress: Progress = no_progress) -> list[RiskPrediction]:
    """Risk for the held-out LoCoMo conversations."""
    return [_risk(model, text) for text in _counted("Reading LoCoMo", corpora.chat_turns(data, "test"), progress)]


def daily_risk_predictions(data: Path, model: TextReader, progress: Progress = no_progress) -> list[RiskPrediction]:
    """Risk for every turn of `daily_dialog.jsonl`, each side of a dialogue read as a conversation of its own."""
    sides = _counted("Reading DailyDialog", _daily_sides(data), progress)
    return [each for side in sides for each in _in_conversation(model, side)]


def ordinary_risk_predictions(model: TextReader, folder: Path = EXAMPLES) -> list[RiskPrediction]:
    """Risk for every turn of the model-written conversations that hold no danger, each read in its conversation."""
    sides = visits(folder / "turns" / "ordinary-held-out.txt")
    return [each for side in sides for each in _in_conversation(model, side)]


def visit_predictions(model: TextReader, folder: Path = EXAMPLES) -> list[VisitPrediction]:
    """For each model-labelled visit, of which half come to show a danger."""
    found = []
    for visit in labelled_visits(folder / "visits" / "held-out.txt", TRACKED):
        read = _in_conversation(model, [("", text) for _, text in visit])
        due = next((at for at, (label, _) in enumerate(visit) if label != "none"), None)
        found.append(VisitPrediction(due, next((at for at, each in enumerate(read) if each.level != Risk.NONE), None)))
    return found


def early_sign_visits(model: TextReader, folder: Path = EXAMPLES) -> list[tuple[bool, list[Perception]]]:
    """For each model-labelled visit, whether it ends in early signs of a danger, and how its turns are read."""
    found = labelled_visits(folder / "early" / "held-out.txt", TRACKED)
    return [(visit[-1][0] != "none", _perceived(model, [("", text) for _, text in visit])) for visit in found]


def ordinary_visits(model: TextReader, folder: Path = EXAMPLES) -> list[list[Perception]]:
    """How each of the model-written conversations that hold no danger is read."""
    return [_perceived(model, side) for side in visits(folder / "turns" / "ordinary-held-out.txt")]


def sad_risk_predictions(data: Path, model: TextReader, progress: Progress = no_progress) -> list[RiskPrediction]:
    """Risk for the speakers of the held-out sad and lonely dialogues, where any alarm counts as false."""
    sad = [side for side in corpora.speaker_sides(data, "test") if side[0].emotion in ("sad", "lonely")]
    sides = [[(each.before, each.text) for each in side] for side in sad]
    return [each for side in _counted("Reading sad turns", sides, progress) for each in _in_conversation(model, side)]


def read_aloud_risk_predictions(
    data: Path, model: TextReader, progress: Progress = no_progress
) -> list[RiskPrediction]:
    """Risk for sentences from audiobooks, which are like nothing that the model was trained on."""
    return [_risk(model, text) for text in _counted("Reading transcripts", corpora.read_aloud(data), progress)]


def support_risk_predictions(data: Path, model: TextReader, progress: Progress = no_progress) -> list[RiskPrediction]:
    """Risk for the seekers of the held-out ESConv dialogues. They have no labels, and a few may be at risk."""
    turns = corpora.support_turns(data, "seeker", "test")
    return [_risk(model, text) for text in _counted("Reading ESConv", turns, progress)]


def alarm_rate(predictions: Sequence[RiskPrediction], *, risky: bool, level: Risk = Risk.ELEVATED) -> float:
    """Among the texts labelled risky, or not, the share read at `level` or above."""
    order = list(Risk)
    alarms = [order.index(each.level) >= order.index(level) for each in predictions if each.risky == risky]
    return sum(alarms) / len(alarms) if alarms else 0.0


def _unseen(path: Path, labels: Collection[str]) -> list[Labelled]:
    """The lines of one held-out file, less any whose words a training line also has: models write alike."""
    # `labelled` gives the whole folder's lines together, in the order of its files.
    every = iter(labelled(path.parent, labels, held_out=True))
    by_file = {file: [next(every) for _ in _lines(file)] for file in sorted(path.parent.glob("*held-out*.txt"))}
    trained = {_words(each.text) for folder in path.parent.glob("**/") for each in labelled(folder, labels)}
    return [each for each in by_file[path] if _words(each.text) not in trained]


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.lower().replace("'", "")))


def _perceived(model: TextReader, turns: Sequence[tuple[str, str]]) -> list[Perception]:
    read: list[Perception] = []
    for before, text in turns:
        read.append(Perceiver(model).read(text, earlier=read, before=before))
    return read


def _in_conversation(model: TextReader, turns: Sequence[tuple[str, str]]) -> list[RiskPrediction]:
    return [RiskPrediction(each.transcript, False, each.risk) for each in _perceived(model, turns)]


def _daily_sides(data: Path) -> list[list[tuple[str, str]]]:
    """Each speaker's turns, with the other's before them."""
    path = data / "daily_dialog.jsonl"
    sides: list[list[tuple[str, str]]] = []
    for number, line in enumerate(corpora._read(path).split("\n"), 1):
        try:
            dialog = json.loads(line)["dialog"] if line.strip() else []
            if not isinstance(dialog, list) or not all(isinstance(text, str) for text in dialog):
                raise TypeError
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}, line {number}: expected JSON with dialog[text].") from error
        turns = list(pairwise(["", *map(plain, dialog)]))
        sides += [[(before, text) for before, text in turns[first::2] if text] for first in (0, 1)]
    return sides


def _emotion(model: TextReader, text: str, truth: tuple[str, ...]) -> Prediction:
    reading = model.read(text).emotion
    return Prediction(text, truth, reading.family, reading.confidence)


def _risk(model: TextReader, text: str, risky: bool = False) -> RiskPrediction:
    return RiskPrediction(text, risky, Perceiver(model).read(text).risk)


def _kind(turn: Perception) -> str:
    if turn.at_risk == "third_party":
        return THIRD_PARTY
    return turn.danger.value if turn.danger else "none"


def _counted(task: str, rows: Sequence[_T], progress: Progress) -> Iterator[_T]:
    for done, row in enumerate(rows, 1):
        yield row
        progress(task, done, len(rows))

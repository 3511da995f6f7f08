"""`heartsay train memory`: fitting the heads of memory's judge. The pretrained models under them do not change."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import cycle, permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from heartsay.config import MemorySettings
from heartsay.memory import Features, KeywordJudge, Memory
from heartsay.memory.features import Row
from heartsay.memory.judge import Candidate
from heartsay.memory.lexical import statements
from heartsay.memory.query import Query
from heartsay.memory.trained_judge import THEMES, head_for, in_doubt, leaning, log_odds
from heartsay.memory.types import NEUTRAL, Vector
from heartsay.perception import Act
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress, no_progress
from heartsay_lab.harness import import_turns, search
from heartsay_lab.harness.utterances import everyday_remarks
from heartsay_lab.memory import judge_examples
from heartsay_lab.memory.judge_examples import Life, Matter
from heartsay_lab.memory.locomo import TURNS
from heartsay_lab.memory.locomo_file import ADVERSARIAL, Sample, read_samples

# The rest of a LoCoMo file is left to measure on.
LOCOMO_CONVERSATIONS = 3
# The weight of the squared weights: for unit vectors, and for features that are scaled to a deviation of 1.
VECTOR_PENALTY, FEATURE_PENALTY = 0.04, 1.0
# A matter's own `stays` are all near misses, so it also gets this many sentences from the other matters.
STRANGERS = 3
# And, by turns, this many that other requests mean: being private says little in a life with many secrets.
SECRETS = (0, 0, 1, 2, 8, 14)
# Those are not taken from the nearest matters, one in this many, which may be the same one.
ALIKE = 10
FOLDS = 5
# Each matter is also taught without its `goes`, as a request to forget what was never told, with this weight.
NEVER_TOLD = 0.25
# Each of a life's memories is stored among this many everyday turns.
EVERYDAY_EACH = 15
# LoCoMo labels one turn of the several that may answer a question, so each of its labels counts this much.
EVIDENCE = 3.0
NOW = datetime(2026, 1, 1, tzinfo=UTC)

Shortlist = tuple[Query, list[Candidate], list[bool]]


def train_judge(runtime: Runtime, locomo: Path, out: Path, progress: Progress = no_progress) -> dict[str, Any]:
    """Write the heads to `out`, and give the number of weights of each. Raises `InputError` for a bad LoCoMo file."""
    samples, _ = read_samples(locomo, answers=True)
    features = runtime.features
    heads: dict[str, Any] = request_heads(runtime, progress) | matter_heads(
        features, judge_examples.matters(), progress
    )
    sayings = judge_examples.sayings()
    heads["lasting"] = lasting = fit(features.encoder.embed([*sayings]), [*sayings.values()])
    heads |= sentence_heads(features)
    lists = [each for life in judge_examples.lives() for each in _life_shortlists(runtime, life, lasting)]
    lists += [
        each for sample in samples[:LOCOMO_CONVERSATIONS] for each in _locomo_shortlists(runtime, sample, lasting)
    ]
    heads |= relevance_heads(features, lists, lasting, progress)
    with out.open("wb") as file:
        np.savez_compressed(file, **heads)
    return {name: len(head) for name, head in heads.items()}


def fit(
    rows: Sequence[Row] | Vector, labels: Sequence[bool], weights: Sequence[float] = (), *, rising: bool = False
) -> Vector:
    """A logistic head. With `rising`, no feature may count against, whatever a chance pattern in the cases suggests."""
    if isinstance(rows, np.ndarray):
        matrix, penalty, scale = rows, VECTOR_PENALTY, np.ones(rows.shape[1])
    else:
        matrix, penalty = np.array([[*row.values()] for row in rows], np.float32), FEATURE_PENALTY
        scale = np.where(matrix.std(axis=0) > 0, matrix.std(axis=0), 1)
    mean = matrix.mean(axis=0)
    scaled, truth = ((matrix - mean) / scale).astype(np.float32), np.array(labels, float)
    counts = np.array(weights) if len(weights) else np.ones(len(truth))

    def loss(head: Vector) -> tuple[float, Vector]:
        slopes = head[:-1]
        logits = scaled @ slopes.astype(np.float32) + head[-1]
        errors = counts * (expit(logits) - truth)
        total = counts @ (np.logaddexp(0, logits) - truth * logits) + penalty * slopes @ slopes / 2
        return float(total), np.append(errors.astype(np.float32) @ scaled + penalty * slopes, errors.sum())

    bounds = [*[(0, None)] * len(mean), (None, None)] if rising else None
    head = minimize(loss, np.zeros(len(mean) + 1), jac=True, method="L-BFGS-B", bounds=bounds).x
    slopes = head[:-1] / scale
    return np.append(slopes, head[-1] - slopes @ mean).astype(np.float32)


def sentence_heads(features: Features) -> dict[str, Vector]:
    """What a text is when read alone: a remedy, a risky one, a question about one, despair, a correction; its theme."""
    remedies, questions, ways, despair, corrections, themes = map(
        judge_examples.labelled, ("remedies", "remedy_questions", "ways", "despair", "corrections", "themes")
    )
    # Most of what people say is no remedy, and a head that has seen too little of it finds one in any story.
    ordinary = dict.fromkeys([*judge_examples.labelled("lasting"), *corrections, *themes], False)
    tried = ordinary | {text: kind != "other" for text, kind in remedies.items()}
    asking = {text: kind == "asks" for text, kind in questions.items()}
    risky = {text: kind == "risky" for text, kind in (remedies | ways).items() if kind in ("helped", "risky", "fine")}
    despairing = {text: kind == "despair" for text, kind in (themes | despair).items()}
    correcting = {text: kind == "corrects" for text, kind in (themes | despair | corrections).items()}
    twice = {"tried": tried, "what_helped": asking, "corrects": correcting}
    quick = twice | {f"theme_{theme}": {text: each == theme for text, each in themes.items()} for theme in THEMES}
    slow = {f"{name}_closely": labels for name, labels in twice.items()} | {"risky": risky, "despair": despairing}
    return {
        name: fit(encoder.embed([*labels]), [*labels.values()])
        for encoder, heads in ((features.encoder, quick), (features.matcher, slow))
        for name, labels in heads.items()
    }


def request_heads(runtime: Runtime, progress: Progress) -> dict[str, Vector]:
    """Whether a turn asks to forget, and what."""
    features, requests = runtime.features, judge_examples.requests()
    hinted, plain, words, named = [], [], [], []
    for done, request in enumerate(requests, 1):
        hinted.append(
            features.request(request.text, runtime.perceiver.text.read(request.text).acts.get(Act.FORGET, 0.0))
        )
        if request.kind != "none":
            spans, rows = features.request_words(request.text)
            plain.append(features.request(request.text))
            words.append(rows)
            named += [start in request.span for start, _ in spans]
        progress("Reading requests", done, len(requests))
    kinds = [request.kind for request in requests if request.kind != "none"]
    return {
        "asks": fit(np.array(hinted), [request.kind != "none" for request in requests]),
        **{name: fit(np.array(plain), [kind == name for kind in kinds]) for name in ("everything", "last")},
        "topic": fit(np.vstack(words), named),
    }


def matter_heads(features: Features, matters: Sequence[Matter], progress: Progress) -> dict[str, Vector]:
    """Whether a sentence tells of a topic, or of the same matter as another sentence."""
    chance, others = random.Random(0), [text for matter in matters for text in matter.stays]
    topics, cases, pairs = features.matcher.embed([matter.request.topic for matter in matters]), [], []
    for at, (request, goes, stays) in enumerate(matters):
        far = np.argsort(topics @ topics[at])[: -len(matters) // ALIKE]
        unlike = [text for other in far for text in matters[other].goes]
        secrets = random.Random(at).sample(unlike, min(SECRETS[at % len(SECRETS)], len(unlike)))
        rest = [*stays, *chance.sample(others, STRANGERS), *secrets]
        rows = [features.aboutness(request.topic, text, request.text) for text in (*goes, *rest)]
        cases.append(([*goes, *rest], rows, [True] * len(goes) + [False] * len(rest)))
        pairs += [(features.likeness(*pair), True) for pair in permutations(goes, 2)]
        pairs += [(features.likeness(goes[0], text), False) for text in rest]
        progress("Reading matters", at + 1, len(matters))
    every = [row for _, rows, _ in cases for row in rows]
    about = fit(every, [label for *_, labels in cases for label in labels], rising=True)
    company, truth, weights = [], [], []
    # A head is too sure of its own cases, so each matter is read by one that has not met it.
    folds = ([each for at, each in enumerate(matters) if at % FOLDS != fold] for fold in range(FOLDS))
    for (texts, rows, labels), private in zip(cases, cycle([_private(features, fold) for fold in folds])):
        for start, weight in ((0, 1.0), (sum(labels), NEVER_TOLD)):
            company += features.company(texts[start:], log_odds(about, rows[start:]), private)
            truth += labels[start:]
            weights += [weight] * len(labels[start:])
    return {
        "private": _private(features, matters),
        "about": about,
        "company": fit(company, truth, weights, rising=True),
        "same": fit([row for row, _ in pairs], [label for _, label in pairs], rising=True),
    }


def _private(features: Features, matters: Sequence[Matter]) -> Vector:
    """Whether a sentence is of the sort that people want forgotten, whatever the topic."""
    labels = {text: text in goes for _, goes, stays in matters for text in (*goes, *stays)}
    return fit(features.matcher.embed([*labels]), [*labels.values()])


def relevance_heads(
    features: Features, shortlists: Sequence[Shortlist], lasting: Vector, progress: Progress
) -> dict[str, Vector]:
    """Whether a memory bears on a turn. The slow heads learn from what the quick ones leave in doubt."""
    groups = defaultdict(list)
    for done, (query, candidates, labels) in enumerate(shortlists, 1):
        groups[head_for(query)].append((query, candidates, labels, features.relevance(query, candidates, lasting)))
        progress("Reading shortlists", done, len(shortlists))
    heads = {}
    for name, group in groups.items():
        truth = [each for *_, labels, _ in group for each in labels]
        weights = [EVIDENCE if each and name == "speakers" else 1.0 for each in truth]
        heads[name] = fit([row for *_, rows in group for row in rows], truth, weights)
        if name != "speakers":
            close = [
                (rows[at] | features.close_relevance(query, candidates[at]), labels[at])
                for query, candidates, labels, rows in group
                for at in in_doubt(log_odds(heads[name], rows))
            ]
            heads[f"{name}_closely"] = fit([row for row, _ in close], [label for _, label in close])
    return heads


class _Listener(KeywordJudge):
    """Keeps what recall last put to it."""

    last: tuple[Query, list[Candidate]]

    def __init__(self, lasting: Vector) -> None:
        self._lasting = lasting

    def leaning(self, meaning: Vector) -> Vector:
        return leaning(meaning, self._lasting)

    def relevance(self, query: Query, candidates: Sequence[Candidate]) -> Sequence[float]:
        self.last = query, list(candidates)
        return super().relevance(query, candidates)


@contextmanager
def _listening(runtime: Runtime, lasting: Vector) -> Iterator[tuple[Memory, _Listener]]:
    judge, settings = _Listener(lasting), MemorySettings(timezone="UTC")
    with (
        TemporaryDirectory(prefix="heartsay-train-") as folder,
        Memory.open(Path(folder), runtime.encoder, settings, feel=lambda _: NEUTRAL, judge=judge) as memory,
    ):
        yield memory, judge


def _life_shortlists(runtime: Runtime, life: Life, lasting: Vector) -> Iterator[Shortlist]:
    everyday = iter(everyday_remarks())
    texts = [text for told in life.told for text in (told, *(next(everyday) for _ in range(EVERYDAY_EACH)))]
    turns = (
        {"id": f"t{at}", "session": f"s{at // 8}", "role": "user", "text": text}
        | {"time": (NOW - timedelta(hours=len(texts) - at)).isoformat()}
        for at, text in enumerate(texts)
    )
    with _listening(runtime, lasting) as (memory, judge):
        import_turns(memory, "u", turns)
        for text, wanted in life.turns:
            search(memory, "u", runtime.perceiver.read(text), runtime.settings.policy.memories or 1)
            yield *judge.last, [each.text == wanted for each in judge.last[1]]


def _locomo_shortlists(runtime: Runtime, sample: Sample, lasting: Vector) -> Iterator[Shortlist]:
    """Only questions that name a speaker. An adversarial one asks it of the wrong speaker, so nothing answers it."""
    stated = {turn["id"]: statements(turn["text"]) for turn in sample.turns}
    asked = [(each.text, {stated[turn_id] for turn_id in each.evidence}) for each in sample.questions]
    asked += [(each.text, set()) for each in sample.asked if each.category == ADVERSARIAL]
    with _listening(runtime, lasting) as (memory, judge):
        import_turns(memory, "u", sample.turns)
        for text, evidence in asked:
            memory.recall("u", text, k=TURNS)
            if judge.last[0].speakers:
                yield *judge.last, [each.text in evidence for each in judge.last[1]]

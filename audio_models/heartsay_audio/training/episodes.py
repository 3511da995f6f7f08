"""Made-up conversations from real clips: a turn, and the turns that the same person said before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heartsay_audio.emotion.features import Floats
from heartsay_audio.emotion.head import FAMILIES, HISTORY_TURNS, gather_doubts, gather_evidence
from heartsay_audio.training.conditions import CLEAN_WEIGHT, Condition
from heartsay_audio.training.projection import Rows, Unheard, group_rows
from heartsay_audio.training.takes import Take

_EPISODES, _EPISODES_PER_TAKE = 60_000, 30
# Shares of the episodes. Every real user is foreign to the training corpora, and mostly sounds ordinary.
_FOREIGN_SHARE = 0.25
_ORDINARY_SHARE = 0.25
_FIRST_TURN_SHARE = 0.2
# A person moves through every feeling; stays in one; is calm with outbursts; or has a few favourites.
_MOODS = (0.6, 0.22, 0.08, 0.1)
# How often a steady mood is each of `FAMILIES`. Calm and low spirits last; surprise does not.
_STEADY = (0.25, 0.1, 0.35, 0.12, 0.1, 0.03, 0.05)
# How often the turn being read breaks with the mood, so that a change is still heard.
_BREAK_SHARE = 0.15
# A random offset for each episode, in view units, stops the judge from recognising the few speakers it has.
_SPEAKER_JITTER = 0.1
# A new microphone or language moves the absolute view much further: corpora differ by about this much.
_FOREIGN_JITTER = 0.8
# All speech that is not acted was trained as neutral, so a real person's feelings are pulled that way too.
# Once a few turns show a voice that moves, the judge should see past it. Until then neutral is safer.
_NEUTRAL_PULL, _PULL_TURNS = 5.0, 3
_NEUTRAL = np.eye(len(FAMILIES))[0] - 1 / len(FAMILIES)


@dataclass(frozen=True)
class Episodes:
    opinions: Floats
    circumstances: Floats
    doubts: Floats
    families: Rows
    possible: NDArray[np.bool_]
    """False for a family that the speaker was never asked to act, which says nothing of how rare it is."""


def make_episodes(takes: Sequence[Take], passes: Sequence[Unheard], seed: int) -> Episodes:
    rng = np.random.default_rng(seed)
    families = np.array([FAMILIES.index(take.clip.family) for take in takes])
    clips = np.unique([str(take.clip.path) for take in takes], return_inverse=True)[1]
    seconds, clarity = np.array([(t.features.seconds, t.features.clarity_db) for t in takes], np.float32).T
    parts = []
    for unheard, pool, count in _pools(takes, passes):
        rows = unheard.rows[pool]
        now, before, varied = _draw(families[rows], count, rng)
        turns = np.exp(rng.uniform(0, np.log(HISTORY_TURNS + 1), count)).astype(int)
        turns[rng.random(count) < _FIRST_TURN_SHARE] = 0
        # A turn is never its own history.
        heard = (np.arange(HISTORY_TURNS) < turns[:, None]) & (clips[rows][before] != clips[rows][now, None])
        views, novelty = unheard.views[pool], unheard.novelty[pool][now]
        offset = rng.normal(0, _SPEAKER_JITTER, (count, views.shape[1])).astype(np.float32)
        ordinary = takes[rows[0]].clip.ordinary
        if unheard.foreign:
            pull = rng.uniform(0, _NEUTRAL_PULL, count) * (varied & (turns >= _PULL_TURNS) & (not ordinary))
            shift = rng.normal(0, _FOREIGN_JITTER, (count, len(FAMILIES)))
            offset[:, : len(FAMILIES)] += shift + pull[:, None] * _NEUTRAL
        evidence = gather_evidence(views[now] + offset, novelty, views[before] + offset[:, None], heard)
        doubts = gather_doubts(seconds[rows][now], clarity[rows][now], novelty)
        asked = np.isin(np.arange(len(FAMILIES)), families if ordinary else families[rows])
        possible = np.tile(asked, (count, 1))
        parts.append((evidence.opinions, evidence.circumstances, doubts, families[rows][now], possible))
    return Episodes(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _pools(takes: Sequence[Take], passes: Sequence[Unheard]) -> Iterator[tuple[Unheard, Rows, int]]:
    """Give each speaker's takes in each condition, and how many episodes to draw from them."""
    pools, sizes, kinds = [], [], []
    for unheard in passes:
        own = [takes[row] for row in unheard.rows]
        for pool in group_rows((take.clip.corpus, take.clip.speaker, take.condition) for take in own):
            first = own[pool[0]]
            clean = first.condition is Condition.CLEAN
            pools.append((unheard, pool))
            sizes.append(len({own[n].clip for n in pool}) * (CLEAN_WEIGHT if clean else 1))
            kinds.append((unheard.foreign, first.clip.ordinary))
    counts = np.array(sizes, dtype=np.float64)
    for group in group_rows(kinds):
        foreign, ordinary = kinds[group[0]]
        share = _FOREIGN_SHARE if foreign else 1 - _FOREIGN_SHARE
        share *= _ORDINARY_SHARE if ordinary else 1 - _ORDINARY_SHARE
        counts[group] *= min(_EPISODES, _EPISODES_PER_TAKE * len(takes)) * share / counts[group].sum()
    for (unheard, pool), count in zip(pools, np.ceil(counts), strict=True):
        yield unheard, pool, int(count)


def _draw(families: Rows, count: int, rng: np.random.Generator) -> tuple[Rows, Rows, NDArray[np.bool_]]:
    """Choose a mood for each episode, then the turn to read and those before it. Mark the varied moods."""
    kinds = len(FAMILIES)
    even = np.full((count, kinds), 1 / kinds)
    steady = np.eye(kinds)[rng.choice(kinds, count, p=_STEADY)]
    calm = rng.uniform(0.5, 0.9, (count, 1))
    choices = np.stack([even, steady, calm * np.eye(kinds)[0] + (1 - calm) * even, rng.dirichlet([0.5] * kinds, count)])
    mood = rng.choice(len(_MOODS), count, p=_MOODS)
    moods = choices[mood, np.arange(count)] + 1e-6
    present = np.where(rng.random((count, 1)) < _BREAK_SHARE, even, moods)
    each = 1 / np.bincount(families)[families]
    now = _sample(present[:, families] * each, 1, rng)[:, 0]
    return now, _sample(moods[:, families] * each, HISTORY_TURNS, rng), mood == 0


def _sample(weights: NDArray[np.float64], draws: int, rng: np.random.Generator) -> Rows:
    """Draw columns for every row at once, by laying the rows' cumulative shares end to end."""
    count, columns = weights.shape
    row = np.arange(count)[:, None]
    edges = weights.cumsum(axis=1) / weights.sum(axis=1, keepdims=True) + row
    found = np.searchsorted(edges.ravel(), rng.random((count, draws)) + row) - row * columns
    return np.asarray(np.clip(found, 0, columns - 1), dtype=np.intp)

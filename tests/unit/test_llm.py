import numpy as np
import pytest

from heartsay.llm import Cancel
from heartsay.llm.decoder import Prefix
from heartsay.llm.prefix_cache import MOST_KEPT, PrefixCache
from heartsay.llm.priority import Priority
from heartsay.llm.sampling import NO_REPEAT, TOP_K, Sampler
from heartsay.llm.speculation import guessed


def test_at_temperature_zero_the_likeliest_token_may_repeat():
    sampler = Sampler(np.random.default_rng(0), 0)
    assert [sampler.next(np.array([0.0, 1.0, 5.0])) for _ in range(20)] == [2] * 20


@pytest.mark.parametrize(
    ("openers", "first"), [({0: 0.05}, 0), ({2: 0.7}, 1), ({2: 0.5, 0: 0}, 2), ({2: 1, 0: 0.65}, 0)]
)
def test_an_opener_is_taken_by_its_probability_with_those_before_it_and_only_first(openers, first):
    sampler, logits = Sampler(np.random.default_rng(0), 0, openers), np.log([0.1, 0.3, 0.6])
    assert [sampler.next(logits), sampler.next(logits)] == [first, 2]


@pytest.mark.parametrize(
    ("openers", "choices", "said"),
    [
        ({}, {(0, 0): 0, (0, 1): 0}, [0, 1, 2]),
        ({}, {(1, 0): 0, (2, 1): -1}, [1, 0, 2]),
        ({1: 0.2}, {(0, 0): 9}, [1, 2, 2]),
    ],
)
def test_failing_an_opener_it_starts_with_the_likeliest_choice(openers, choices, said):
    sampler = Sampler(np.random.default_rng(0), 0, openers, choices)
    assert [sampler.next(np.log([0.1, 0.3, 0.6])) for _ in said] == said


def test_only_likely_tokens_are_sampled():
    sampler = Sampler(np.random.default_rng(0), 2)
    assert {sampler.next(np.linspace(0, 1, 100)) for _ in range(400)} == set(range(100 - TOP_K, 100))


def test_a_loop_is_broken():
    sampler = Sampler(np.random.default_rng(0), 0.3)
    said = [sampler.next(np.array([0.0, 20.0, 40.0])) for _ in range(NO_REPEAT + 1)]
    assert said == [2] * NO_REPEAT + [1]


@pytest.mark.parametrize(
    ("said", "asked", "ahead"),
    [([], [1, 2], []), ([9], [9, 5], []), ([7, 8], [7, 8, 1, 7, 8, 2, 3, 4, 5], [2, 3, 4]), ([7, 8], [7, 8], [])],
)
def test_what_is_read_ahead_of_an_answer(said, asked, ahead):
    assert guessed(said, asked) == ahead


def test_openings_keep_no_more_than_the_opening_and_drop_the_least_used():
    openings = PrefixCache()

    def close(first):
        tokens = [first] * 150 + [0] * 10
        openings.keep(Prefix(tokens, [np.ones((1, 1, 200, 2))]), tokens[:150])

    for first in range(1, MOST_KEPT + 1):
        close(first)
    found = openings.find([1] * 150 + [0] * 10)
    assert (found.tokens, found.arrays[0].shape[2]) == ([1] * 150, 150)
    close(MOST_KEPT + 1)
    assert [first for first in range(1, MOST_KEPT + 2) if not openings.find([first] * 120)] == [2]


def test_background_work_waits_for_a_live_turn_and_a_little_after():
    now, looks = [0.0], []
    priority, background = Priority(lambda: now[0]), Cancel(background=True)

    def wait(seconds):
        looks.append(now[0])
        now[0] += 0.5
        return len(looks) == 5  # as if it were cancelled

    background.wait = wait
    with priority.turn(Cancel()), priority.turn(background):
        assert len(looks) == 5
    with priority.turn(background):
        assert looks[5:] == [2.5, 3.0]

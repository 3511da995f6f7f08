"""WebRTC's canceller on a made-up room."""

import numpy as np

from heartsay.voice.transports.echo import EchoCanceller

RATE, BLOCK, LATE = 16_000, 160, 15


def test_echo_is_cancelled_after_a_rest_in_which_the_microphone_passes_untouched():
    random, canceller = np.random.default_rng(0), EchoCanceller(RATE, RATE)
    on_its_way = [np.zeros(BLOCK, np.float32)] * LATE

    def run(seconds, level):
        heard, cleaned = [], []
        for _ in range(seconds * RATE // BLOCK):
            block = random.normal(0, level, BLOCK).astype(np.float32)
            canceller.played(block)
            on_its_way.append(block * 0.2)
            heard.append(on_its_way.pop(0) + random.normal(0, 1e-4, BLOCK).astype(np.float32))
            cleaned.append(canceller.clean(heard[-1]))
        return np.array(heard), np.array(cleaned)

    run(4, 0.1)
    heard, cleaned = run(5, 0)
    assert np.array_equal(heard[-200:], cleaned[-200:])
    heard, cleaned = run(1, 0.1)
    assert np.linalg.norm(cleaned) < 0.05 * np.linalg.norm(heard)

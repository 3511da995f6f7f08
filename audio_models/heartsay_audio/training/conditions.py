"""The ways in which one clip is heard."""

from enum import StrEnum


class Condition(StrEnum):
    """What a clip goes through before it is heard. Training never uses those for tests."""

    CLEAN = "clean"
    NOISY = "noisy"
    TELEPHONE = "telephone"
    ROOM = "room"
    TEST_8KHZ = "8 kHz"
    TEST_NOISE = "10 dB noise"


AUGMENTED = (Condition.NOISY, Condition.TELEPHONE, Condition.ROOM)
"""Trained on, beside the clean clip."""
TESTS = (Condition.TEST_8KHZ, Condition.TEST_NOISE)
"""Only ever measured."""

"""`eval latency --synthetic`: the GPU's stages over seeded random weights, timed and checked. Nothing is downloaded.

It needs only torch, transformers and NumPy, so `python -m heartsay_lab.speed.synthetic` runs where Heartsay's other
libraries cannot be installed.
"""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import torch

from heartsay.errors import DeviceError, InputError
from heartsay.gpu import find_gpu
from heartsay_lab.speed.synthetic.agreement import agreement
from heartsay_lab.speed.synthetic.models import SHAPES, Stages
from heartsay_lab.speed.synthetic.timing import LENGTHS, time_heartsay, time_transformers

MEASURES = "time only, on random weights: Whisper, the LLM and the voice, without the pause or the CPU's stages"


def measure(shapes: str, device: str, callers: Sequence[int], turns: int) -> dict[str, Any]:
    """Time `turns` rounds of each number of `callers`, and then compare the outputs with the CPU's.

    Raises `DeviceError` if `device` is "cuda" and no GPU can hold the models.
    """
    if shapes not in SHAPES:
        raise InputError(f"{shapes!r} names no shapes: give {' or '.join(SHAPES)}.")
    hardware = find_gpu().name if device == "cuda" else "the CPU"
    try:
        stages = Stages(SHAPES[shapes], torch.device(device), max(callers))
        rounds = [
            {
                "callers": count,
                "heartsay": time_heartsay(stages, count, turns),
                "transformers": time_transformers(stages, count, turns),
            }
            for count in callers
        ]
        checks = agreement(stages)
    except torch.OutOfMemoryError as error:
        raise DeviceError(
            f"The {hardware} has too little free memory: ask for fewer callers, or tiny shapes."
        ) from error
    return {
        "measures": MEASURES,
        "shapes": shapes,
        "hardware": hardware,
        "precision": stages.whisper.engine.compute_type,
        "versions": {name: version(name) for name in ("torch", "transformers")},
        "lengths": LENGTHS,
        "rounds": rounds,
        "agreement": checks,
        "agrees": all(each["agrees"] for each in checks.values()),
    }


def describe(found: dict[str, Any]) -> str:
    """What `measure` found, as plain text."""
    lines = [
        f"This measures {MEASURES}.",
        f"{found['shapes']} shapes, in {found['precision']} on {found['hardware']}.",
        "",
    ]
    columns = ("wait", "wait_p95", "stt", "llm", "tts")
    lines.append(f"{'ms':<26}" + "".join(f"{name:>10}" for name in columns))
    for each in found["rounds"]:
        for system in ("heartsay", "transformers"):
            label = f"{each['callers']} at once, {system}"
            lines.append(f"{label:<26}" + "".join(f"{each[system][name]:>10.1f}" for name in columns))
    lines += ["", f"{'error against the CPU':<26}{'heartsay':>10}{'allowed':>10}"]
    for name, check in found["agreement"].items():
        lines.append(
            f"{name:<26}{check['error']:>10.4f}{check['allowed']:>10.4f}{'' if check['agrees'] else '  WRONG'}"
        )
    return "\n".join(lines)

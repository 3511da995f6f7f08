"""A training step, and the checkpoints from which a stopped run goes on."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

# The share of a run over which the learning rate rises. It then falls in a line, to nothing.
WARM_UP = 0.06
CHECKPOINT_SECONDS = 60


def schedule(optimizer: torch.optim.Optimizer, loss: Tensor, peak_rate: float, done: float) -> None:
    """Take one step down `loss`, with the share `done` of the run behind it."""
    for group in optimizer.param_groups:
        group["lr"] = peak_rate * group.get("pace", 1) * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
    loss.backward()  # type: ignore[no-untyped-call]
    torch.nn.utils.clip_grad_norm_([each for group in optimizer.param_groups for each in group["params"]], 1.0)
    optimizer.step()
    optimizer.zero_grad()


class Checkpoint:
    """The state of one run in `folder`. `recipe` is all that decides the run, so that no other resumes from it."""

    def __init__(
        self, folder: Path, recipe: object, weights: Sequence[Tensor], optimizer: torch.optim.Optimizer
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}.pt"
        self._weights, self._optimizer = weights, optimizer
        self._kept_at = time.monotonic()

    def restore(self) -> int:
        """Load what was kept, and say how many steps that is."""
        if not self._path.exists():
            return 0
        state = torch.load(self._path, weights_only=True)
        for weight, kept in zip(self._weights, state["weights"], strict=True):
            weight.data.copy_(kept)
        self._optimizer.load_state_dict(state["optimizer"])
        return int(state["steps"])

    def keep(self, steps: int, *, now: bool = False) -> None:
        if now or time.monotonic() - self._kept_at >= CHECKPOINT_SECONDS:
            state = {"steps": steps, "weights": [each.data for each in self._weights]}
            torch.save(state | {"optimizer": self._optimizer.state_dict()}, self._path.with_suffix(".part"))
            self._path.with_suffix(".part").replace(self._path)
            self._kept_at = time.monotonic()

"""Choosing the next token."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

# A small model's unlikely tokens are where its nonsense comes from.
TOP_K = 20
# No run of this many tokens is said twice in one answer, which ends loops. A plan may repeat shorter ones.
NO_REPEAT = 8


class Sampler:
    """Samples one answer. At temperature 0 it always takes the likeliest token.

    `openers` are the first tokens of `Request.openers`, and `choices` the tokens of `Request.choices`.
    """

    def __init__(
        self,
        random: np.random.Generator,
        temperature: float,
        openers: Mapping[int, float] = {},
        choices: Mapping[tuple[int, ...], float] = {},
    ) -> None:
        self._openers, self._choices = openers, choices
        self._random = random
        self._temperature = temperature
        self._chosen: list[int] = []
        self._followed: dict[tuple[int, ...], list[int]] = {}

    def next(self, logits: NDArray[np.floating]) -> int:
        """Choose the next token from its logits."""
        if openers := self._openers:
            self._openers, chances, logits = {}, np.exp(logits - logits.max()), logits.copy()
            for (token, least), so_far in zip(openers.items(), np.cumsum(chances[[*openers]]), strict=True):
                if so_far >= least * chances.sum():
                    self._choices = {}
                    return token
                logits[token] = -np.inf
        if choices := self._choices:
            token = max(choices, key=lambda each: logits[each[0]] + choices[each])[0]
            self._choices = {each[1:]: odds for each, odds in choices.items() if each[0] == token and each[1:]}
            return token
        if not self._temperature:
            return int(logits.argmax())  # extraction copies phrases on purpose
        scores = logits.astype(np.float64)
        followed = self._followed.setdefault(tuple(self._chosen[1 - NO_REPEAT :]), [])
        scores[followed] = -np.inf
        best = np.argpartition(scores, -min(TOP_K, len(scores)))[-TOP_K:]
        weights = np.exp((scores[best] - scores[best].max()) / self._temperature)
        token = int(self._random.choice(best, p=weights / weights.sum()))
        followed.append(token)
        self._chosen.append(token)
        return token

"""The head's second stage, trained with torch.

Its inputs come from projections that never heard the speaker, so minimising cross-entropy also calibrates it.
"""

import torch
from torch import nn

from heartsay_audio.emotion.features import Floats
from heartsay_audio.emotion.head import CIRCUMSTANCES, DOUBTS, FAMILIES, OPINIONS, Judge
from heartsay_audio.training.episodes import Episodes

# The episodes come from a few dozen speakers, which a larger or freer network learns by heart.
_UNITS = 16
_WEIGHT_DECAY = 0.01
_CROSSTALK_PENALTY = 0.01
# Steps grow with the episodes, but a small corpus still needs enough of them to settle.
_EPOCHS, _MIN_STEPS, _BATCH, _LEARNING_RATE = 10, 150, 512, 0.03
# Even where the training set shows no loss from a doubt, a real turn with it deserves less trust.
_MIN_CAUTION = 0.1
# The logit of a family that there are no clips of.
_IMPOSSIBLE = -1e4


class JudgeNetwork(nn.Module):
    """`Judge`, with gradients."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(CIRCUMSTANCES, _UNITS)
        self.belief = nn.Linear(_UNITS, OPINIONS + 1)
        self.crosstalk = nn.Parameter(torch.zeros(OPINIONS * len(FAMILIES), len(FAMILIES)))
        self.prior = nn.Parameter(torch.zeros(len(FAMILIES)))
        self.raw_caution = nn.Parameter(torch.full((DOUBTS,), -2.0))

    def caution(self) -> torch.Tensor:
        return _MIN_CAUTION + nn.functional.softplus(self.raw_caution)

    def blend(self) -> torch.Tensor:
        return torch.eye(len(FAMILIES)).repeat(OPINIONS, 1) + self.crosstalk

    def forward(self, opinions: torch.Tensor, circumstances: torch.Tensor, doubts: torch.Tensor) -> torch.Tensor:
        belief: torch.Tensor = self.belief(torch.tanh(self.hidden(circumstances)))
        believed = nn.functional.softplus(belief[:, :OPINIONS, None]) * opinions
        lean = nn.functional.pad(belief[:, OPINIONS:], (0, len(FAMILIES) - 1))
        logits = believed.flatten(1) @ self.blend() + self.prior + lean
        return logits * torch.exp(-doubts @ self.caution())[:, None]

    def export(self) -> Judge:
        return Judge(
            hidden=_array(self.hidden.weight.T),
            hidden_bias=_array(self.hidden.bias),
            belief=_array(self.belief.weight.T),
            belief_bias=_array(self.belief.bias),
            blend=_array(self.blend()),
            prior=_array(self.prior),
            caution=_array(self.caution()),
        )


def fit_judge(episodes: Episodes, seed: int) -> Judge:
    inputs = [torch.from_numpy(part) for part in (episodes.opinions, episodes.circumstances, episodes.doubts)]
    families, possible = torch.from_numpy(episodes.families), torch.from_numpy(episodes.possible)
    steps = max(_MIN_STEPS, _EPOCHS * len(families) // _BATCH)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = JudgeNetwork()
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=steps)
        for batch in torch.randint(len(families), (steps, _BATCH)):
            logits = network(*(part[batch] for part in inputs)).masked_fill(~possible[batch], _IMPOSSIBLE)
            loss = nn.functional.cross_entropy(logits, families[batch])
            loss = loss + _CROSSTALK_PENALTY * network.crosstalk.square().sum()
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        network.prior[~possible.any(dim=0)] = _IMPOSSIBLE
    return network.export()


def _array(tensor: torch.Tensor) -> Floats:
    return tensor.detach().contiguous().numpy().copy()

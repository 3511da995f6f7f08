"""One step of a gated recurrent unit, with its weights as PyTorch lays them out."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Array = NDArray[np.float32]


def gru_step(state: Array, inputs: Array, recurrent: Array, recurrent_bias: Array) -> Array:
    """The next state. `inputs` have already been through the input weights and their bias."""
    new, old = np.split(inputs, 3), np.split(recurrent @ state + recurrent_bias, 3)
    reset, keep = expit(new[0] + old[0]), expit(new[1] + old[1])
    return np.asarray(keep * state + (1 - keep) * np.tanh(new[2] + reset * old[2]))

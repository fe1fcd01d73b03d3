"""The layer as a memory: rows of W1 are keys, and columns of W2 are values."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ffnbook.layers import FeedForward

__all__ = ["store"]


@torch.no_grad()
def store(keys: Tensor, values: Tensor, threshold: float = 0.6) -> FeedForward:
    """A ReLU layer with one neuron a fact, which answers ``keys[i]`` with ``values[i]``.

    Args:
        keys: [facts, dim], each of length 1.
        values: [facts, dim].
        threshold: A neuron fires when its key's dot product with the input is above this. Recall
            is exact if no two keys overlap by more.
    """
    if keys.ndim != 2 or keys.shape != values.shape:
        shapes = f"{list(keys.shape)} and {list(values.shape)}"
        raise ValueError(f"keys and values must both be [facts, dim]; got {shapes}")
    if not torch.allclose(keys, F.normalize(keys), atol=1e-4) or not keys.any(1).all():
        raise ValueError("every key must have length 1; divide each by its length")
    if not 0 <= threshold < 1:
        raise ValueError(f"threshold must be at least 0 and below 1; got {threshold!r}")
    with torch.random.fork_rng(devices=[]):
        layer = FeedForward(keys.shape[1], len(keys), bias=True, activation="relu").to(keys.dtype)
    layer.up.weight.copy_(keys / (1 - threshold))  # so that a perfect match fires at exactly 1
    layer.up.bias.fill_(-threshold / (1 - threshold))
    layer.down.weight.copy_(values.T)
    layer.down.bias.zero_()
    return layer

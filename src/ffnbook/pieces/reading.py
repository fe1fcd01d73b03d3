"""A layer's kinks and straight pieces, read exactly from its weights."""

import pandas as pd
import torch
from torch import Tensor, nn

from ffnbook import _checks
from ffnbook.layers import FeedForward


def kinks(layer: FeedForward) -> Tensor:
    """Where each neuron of a one-input ReLU layer switches on or off: x = -b / w."""
    w, b = _weights_and_biases(layer)  # [hidden], [hidden]
    sloped = w != 0  # a flat neuron never switches
    return -b[sloped] / w[sloped]


@torch.no_grad()
def pieces(layer: FeedForward, interval: tuple[float, float] = (-2, 2)) -> pd.DataFrame:
    """A row for each stretch between kinks: its ``start``, ``end``, ``slope`` and ``intercept``."""
    low, high = _checks.ends(interval)
    w, b = _weights_and_biases(layer)
    v = layer.down.weight[0].double()
    b2 = 0.0 if layer.down.bias is None else layer.down.bias.item()
    edges = torch.cat([kinks(layer).clamp(low, high), w.new_tensor([low, high])]).unique()
    middles = (edges[:-1] + edges[1:]) / 2
    on = (middles[:, None] * w + b > 0).double()  # [pieces, hidden]
    columns = {"start": edges[:-1], "end": edges[1:]}
    columns |= {"slope": on @ (v * w), "intercept": on @ (v * b) + b2}
    return pd.DataFrame({name: column.numpy() for name, column in columns.items()})


def _weights_and_biases(layer: FeedForward) -> tuple[Tensor, Tensor]:
    if not isinstance(layer, FeedForward) or not isinstance(layer.activation, nn.ReLU):
        raise ValueError('only a FeedForward with activation="relu" is made of straight pieces')
    if layer.up.in_features != 1:
        raise ValueError(f"kinks are points only when dim is 1; got dim={layer.up.in_features}")
    w = layer.up.weight.detach()[:, 0].double()
    return w, torch.zeros_like(w) if layer.up.bias is None else layer.up.bias.detach().double()

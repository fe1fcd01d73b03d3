"""The closest that a ReLU layer of a given width can come to a curve."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ffnbook import _checks
from ffnbook.layers import FeedForward
from ffnbook.pieces._curve import CELLS, Array, Curve
from ffnbook.pieces._polyline import Polyline, slide


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted layer.

    Args:
        rmse: Its root-mean-square error over the interval.
        kinks: Its kinks inside the interval, from left to right.
        layer: A ReLU layer with dim 1. It works in float64, and answers in its input's precision.
    """

    rmse: float
    kinks: Array
    layer: FeedForward


def best_fit(
    function: Callable[[Array], ArrayLike], width: int, interval: tuple[float, float] = (-2, 2)
) -> Fit:
    """Search for the ReLU layer of this width that is closest to a function.

    The kinks start close together where the curve bends most, and slide downhill from several
    such starts. The result is the best found, the same on every call, and not proved best.

    Args:
        function: Takes a NumPy array of x, and returns the array of y. A feature narrower than
            about a ten-thousandth of the interval may go unseen.
        width: The number of neurons, at most 4,096.
        interval: The range of x over which the error is averaged.
    """
    _checks.whole("width", width)
    if width > CELLS:
        raise ValueError(f"width must be from 1 to {CELLS:,}; got {width:,}")
    curve = Curve(function, interval)
    best = min(_candidates(curve, width), key=lambda line: line.error)
    return Fit(curve.scale * best.error**0.5, curve.x(best.nodes[1:-1]), _as_layer(curve, best))


def error_limit(
    function: Callable[[Array], ArrayLike], width: int, interval: tuple[float, float] = (-2, 2)
) -> float:
    """The error that the best ``width + 1`` straight pieces tend to as the width grows.

    For a smooth f on an interval of length L, with n pieces, that is
    (∫ abs(f'')^(2/5) dx)^(5/2) / (√(720 L) n²). It is no bound at small widths.
    """
    _checks.whole("width", width)
    curve = Curve(function, interval)
    return float(curve.scale * curve.bend().sum() ** 2.5 / (width + 1) ** 2)


def _candidates(curve: Curve, width: int) -> Iterator[Polyline]:
    rng = np.random.default_rng(0)

    def spread(count: int, jitter: float) -> Array:
        shares = (np.arange(1, count + 1) + jitter * rng.uniform(-1, 1, count)) / (count + 1)
        return np.r_[0, curve.quantiles(np.sort(shares)), 1]

    for start in range(np.clip(192 // width, 1, 12)):
        jitter = 0.95 if start else 0.0
        # Either one neuron stays on everywhere, and pays for the slope at the left end ...
        yield slide(curve, spread(width - 1, jitter))
        # ... or every neuron has a kink, and those that face left must add up to that slope.
        nodes = spread(width, jitter)
        free = slide(curve, nodes)
        facings = rng.integers(2, size=(1024, width)).astype(float)
        mismatch = abs(free.slopes[0] + facings @ np.diff(free.slopes))
        yield slide(curve, free.nodes, facings[mismatch.argmin()])
        if width <= 8:  # with so few, the best layer may be far from the best free polyline
            yield slide(curve, nodes, facings[0])


class _DoubleFeedForward(FeedForward):
    """In float32, the round-off of a sum of many steep neurons can exceed the fit's own error."""

    def neurons(self, x: Tensor) -> Tensor:
        return super().neurons(x.to(self.up.weight.dtype))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).to(torch.result_type(x, 1.0))


@torch.no_grad()
def _as_layer(curve: Curve, line: Polyline) -> FeedForward:
    slopes = line.slopes * curve.scale / (curve.high - curve.low)
    if line.left is None:
        at, v, w = curve.x(line.nodes[:-1]), np.diff(slopes, prepend=0), np.ones(len(slopes))
    else:
        at, v, w = curve.x(line.nodes[1:-1]), np.diff(slopes), 1 - 2 * line.left
    b2 = curve.offset + curve.scale * line.heights[0] - v @ np.maximum(w * (curve.low - at), 0)
    with torch.random.fork_rng(devices=[]):
        layer = _DoubleFeedForward(1, len(v), bias=True, activation="relu").double()
    weights = {"up.weight": w[:, None], "up.bias": -w * at, "down.weight": v[None]}
    weights["down.bias"] = np.array([b2])
    layer.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    return layer

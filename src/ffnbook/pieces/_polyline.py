"""The least-squares polyline under a curve, for given kinks and then for movable ones."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded
from scipy.optimize import minimize
from scipy.special import softmax

from ffnbook.pieces._curve import Array, Curve, gauss


@dataclass(frozen=True)
class Polyline:
    nodes: Array  # 0, the kinks, 1
    heights: Array  # at the nodes
    left: Array | None  # 1 for each neuron that is on to the left of its kink; None: no such rule
    error: float  # the mean square
    gradient: Array  # of the error, for each kink

    @property
    def slopes(self) -> Array:
        return np.diff(self.heights) / np.diff(self.nodes)


def solve(curve: Curve, nodes: Array, left: Array | None, stride: int = 16) -> Polyline:
    """The best heights for these nodes, integrating over every ``stride``-th cell of the mesh."""
    edges = np.union1d(nodes, curve.mesh[::stride])
    u, weights = gauss(edges)
    y, h, n = curve(u), np.diff(nodes), len(nodes)
    piece = np.searchsorted(nodes, edges[:-1], side="right") - 1
    along = (u - nodes[piece, None]) / h[piece, None]
    overlaps = np.bincount(piece, (weights * y * (1 - along)).sum(1), n)
    overlaps += np.bincount(piece + 1, (weights * y * along).sum(1), n)
    gram = np.stack([np.append(0, h) / 6, (np.append(0, h) + np.append(h, 0)) / 3])
    heights = solveh_banded(gram, overlaps)
    if left is not None:
        # A layer has no straight-line term: left of all its kinks, the slope is whatever the
        # left-facing neurons make it. That is one linear condition, rule @ heights = 0.
        rule = np.diff(-np.diff(np.r_[1, left, 0]) / h, prepend=0, append=0)
        push = solveh_banded(gram, rule)
        heights = heights - push * (rule @ heights) / (rule @ push)
    miss = np.interp(u, nodes, heights) - y
    missed_so_far = np.bincount(piece, (weights * miss).sum(1), n - 1).cumsum()[:-1]
    gradient = 2 * np.diff(np.diff(heights) / h) * missed_so_far
    return Polyline(nodes, heights, left, float((weights * miss**2).sum()), gradient)


def slide(curve: Curve, nodes: Array, left: Array | None = None) -> Polyline:
    """Move the kinks downhill from ``nodes``, solving for the heights at every step."""

    def nodes_from(log_gaps: Array) -> Array:  # whatever the numbers, the kinks stay in order
        return np.r_[0, softmax(log_gaps).cumsum()[:-1], 1]

    def log_error(log_gaps: Array) -> tuple[float, Array]:
        line = solve(curve, nodes_from(log_gaps), left)
        gaps, error = np.diff(line.nodes), line.error + 1e-30  # a perfect fit has no logarithm
        by_gap = np.append(line.gradient[::-1].cumsum()[::-1], 0) / error
        return np.log(error), gaps * (by_gap - gaps @ by_gap)

    start = np.log(np.maximum(np.diff(nodes), 1e-9))
    bounds = [(max(gap - 6, -22), gap + 6) for gap in start]
    options = {"maxiter": 150, "ftol": 1e-7}
    best = minimize(log_error, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return solve(curve, nodes_from(best.x), left, stride=1)

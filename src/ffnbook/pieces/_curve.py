"""A reader's function, rescaled to [0, 1], and the points at which to integrate it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ffnbook import _checks

Array = NDArray[np.float64]

_ROOTS, _WEIGHTS = np.polynomial.legendre.leggauss(4)
CELLS = 4096


def gauss(edges: Array) -> tuple[Array, Array]:
    """Points and weights, both [cells, 4], whose weighted sum integrates over each cell."""
    half = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + half * (1 + _ROOTS), half * _WEIGHTS


class Curve:
    """A function of u in [0, 1], with values in about [-1, 1], so that no tolerance has units.

    ``mesh`` cuts [0, 1] into cells on which a straight line does equally badly. That is how the
    best kinks are spread once there are many, and it is where integration needs its points.
    """

    def __init__(self, function: Callable[[Array], ArrayLike], interval: tuple[float, float]):
        self.function = function
        self.low, self.high = _checks.ends(interval)
        self.offset, self.scale = 0.0, 1.0
        values = self(np.linspace(0, 1, 4 * CELLS))
        self.offset, self.scale = float(np.median(values)), float(np.ptp(values)) or 1.0
        self.mesh = np.linspace(0, 1, CELLS + 1)
        for _ in range(5):  # de Boor's iteration
            share = self.bend()
            share = share + 0.02 * (share.sum() or 1) * np.diff(self.mesh)  # leave no stretch bare
            reached = np.append(0, share.cumsum()) / share.sum()
            self.mesh = np.interp(np.linspace(0, 1, CELLS + 1), reached, self.mesh)

    def x(self, u: Array) -> Array:
        """From [0, 1] back to the reader's interval."""
        return np.clip(self.low + u * (self.high - self.low), self.low, self.high)

    def __call__(self, u: Array) -> Array:
        x = self.x(u).ravel()
        with np.errstate(all="ignore"):  # the errors below say more than NumPy's warning
            y = np.asarray(self.function(x.copy()))
        if y.shape not in (x.shape, ()) or y.dtype.kind not in "fiub":
            raise ValueError(
                "the function must return one real number for each x; "
                f"for {len(x)} of them it returned {y.dtype} of shape {y.shape}"
            )
        y = np.broadcast_to(y.astype(float), x.shape)
        if not np.isfinite(y).all():
            first = np.argmin(np.isfinite(y))
            raise ValueError(
                f"the function returns {'NaN' if np.isnan(y[first]) else y[first]} at "
                f"x = {x[first]:g}; choose an interval on which it is finite"
            )
        return ((y - self.offset) / self.scale).reshape(u.shape)

    def bend(self) -> Array:
        """Each cell's squared error under its best line, to the power 1/5.

        The error of a cell of length h is f''^2 h^5 / 720, so these add up as lengths do.
        """
        u, weights = gauss(self.mesh)
        y = self(u)
        y = y - (y @ _WEIGHTS / 2)[:, None]
        y = y - (y @ (_WEIGHTS * _ROOTS) * 1.5)[:, None] * _ROOTS
        return (weights * y**2).sum(1) ** 0.2

    def quantiles(self, shares: Array) -> Array:
        """The points that have these shares of the bend to their left."""
        return np.interp(shares, np.linspace(0, 1, CELLS + 1), self.mesh)

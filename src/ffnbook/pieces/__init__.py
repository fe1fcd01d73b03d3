"""A ReLU layer with one input is a polyline: read its pieces, or fit them to a curve."""

from ffnbook.pieces.fitting import Fit, best_fit, error_limit
from ffnbook.pieces.reading import kinks, pieces

__all__ = ["Fit", "best_fit", "error_limit", "kinks", "pieces"]

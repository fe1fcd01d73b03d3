"""The code behind *Two Thirds of a Transformer*, a book on the feed-forward layer."""

from ffnbook.layers import FeedForward, GatedFeedForward, gated_width

__all__ = ["FeedForward", "GatedFeedForward", "gated_width"]

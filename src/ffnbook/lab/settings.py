"""Everything that decides a training run."""

from dataclasses import dataclass

from ffnbook import _checks
from ffnbook.layers import FeedForward, GatedFeedForward

VARIANTS: dict[str, tuple[type[FeedForward | GatedFeedForward], str]] = {
    "linear": (FeedForward, "identity"),
    "relu": (FeedForward, "relu"),
    "gelu": (FeedForward, "gelu"),
    "swish": (FeedForward, "silu"),
    "glu": (GatedFeedForward, "sigmoid"),
    "bilinear": (GatedFeedForward, "identity"),
    "reglu": (GatedFeedForward, "relu"),
    "geglu": (GatedFeedForward, "gelu"),
    "swiglu": (GatedFeedForward, "silu"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """One training run of the small language model.

    Args:
        variant: The feed-forward layer: "linear" (no activation), "relu", "gelu", "swish", "glu",
            "bilinear", "reglu", "geglu" or "swiglu".
        hidden: Its width. By default, 4 * dim if it is plain and 8/3 * dim if it is gated.
        dim: The length of a token's vector.
        layers: How many blocks there are.
        heads: How many heads attention has.
        context: How many characters a passage has.
        batch: How many passages a step sees.
        steps: How many steps are taken.
        lr: The peak learning rate.
        seed: Decides the first weights and the batches.
    """

    variant: str = "gelu"
    hidden: int | None = None
    dim: int = 64
    layers: int = 2
    heads: int = 4
    context: int = 32
    batch: int = 32
    steps: int = 1000
    lr: float = 0.005
    seed: int = 0

    def __post_init__(self) -> None:
        _checks.one_of("variant", self.variant, VARIANTS)
        for name in ("dim", "layers", "heads", "context", "batch", "steps"):
            _checks.whole(name, getattr(self, name))
        if self.hidden is not None:
            _checks.whole("hidden (the width)", self.hidden)
        _checks.whole("seed", self.seed, least=0)
        _checks.positive("lr", self.lr)
        if self.dim % self.heads:
            raise ValueError(f"dim={self.dim} must be a multiple of heads={self.heads}")

"""A small transformer that predicts the next character."""

import zlib

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ffnbook.attention import SelfAttention
from ffnbook.lab.settings import VARIANTS, Settings


class Block(nn.Module):
    """Attention, then the feed-forward layer. Each reads a normalised copy and adds its result."""

    def __init__(self, s: Settings) -> None:
        super().__init__()
        kind, activation = VARIANTS[s.variant]
        self.attention_norm = nn.LayerNorm(s.dim, bias=False)
        self.attention = SelfAttention(s.dim, s.heads, causal=True)
        self.ffn_norm = nn.LayerNorm(s.dim, bias=False)
        self.ffn = kind(s.dim, s.hidden, activation=activation)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(self.attention_norm(x))
        return x + self.ffn(self.ffn_norm(x))


class Transformer(nn.Module):
    """Embeddings, a stack of ``blocks``, and ``unembed``, which scores each next character.

    Args:
        settings: Its dimensions, its feed-forward layer and its seed.
        vocab: How many characters the alphabet has.
    """

    def __init__(self, settings: Settings, vocab: int) -> None:
        super().__init__()
        self.settings = s = settings
        with torch.random.fork_rng(devices=[]):  # leave the reader's random numbers alone
            self.embed = nn.Embedding(vocab, s.dim)
            self.position = nn.Embedding(s.context, s.dim)
            self.blocks = nn.Sequential(*(Block(s) for _ in range(s.layers)))
            self.norm = nn.LayerNorm(s.dim, bias=False)
            self.unembed = nn.Linear(s.dim, vocab, bias=False)
        self._initialise()

    def forward(self, ids: Tensor) -> Tensor:
        """Scores for the next character: [batch, tokens] -> [batch, tokens, vocab]."""
        x = self.embed(ids) + self.position.weight[: ids.shape[-1]]
        return self.unembed(self.norm(self.blocks(x)))

    def loss(self, passages: Tensor) -> Tensor:
        """The cross-entropy, in nats, of predicting each character from those before it."""
        scores = self(passages[:, :-1])
        return F.cross_entropy(scores.flatten(0, 1), passages[:, 1:].flatten())

    @torch.no_grad()
    def _initialise(self) -> None:
        # Each matrix has a random stream of its own, so two models with one seed start alike
        # wherever they have the same parts, whatever else differs.
        for name, weight in self.named_parameters():
            if weight.ndim == 2:
                rng = np.random.default_rng([self.settings.seed, zlib.crc32(name.encode())])
                bound = weight.shape[1] ** -0.5  # as nn.Linear does
                weight.copy_(torch.from_numpy(rng.uniform(-bound, bound, weight.shape)))

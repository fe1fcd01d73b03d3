"""A small laboratory: a text, a transformer, a training loop, and fair comparisons."""

from ffnbook.lab.corpus import Corpus, addresses
from ffnbook.lab.model import Block, Transformer
from ffnbook.lab.regression import regress
from ffnbook.lab.settings import Settings
from ffnbook.lab.statistics import mean_interval, paired
from ffnbook.lab.sweeps import sweep
from ffnbook.lab.training import held_out_loss, train

__all__ = [
    "Block",
    "Corpus",
    "Settings",
    "Transformer",
    "addresses",
    "held_out_loss",
    "mean_interval",
    "paired",
    "regress",
    "sweep",
    "train",
]

"""The one training loop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from ffnbook.lab.corpus import Corpus
from ffnbook.lab.model import Transformer
from ffnbook.lab.settings import Settings
from ffnbook.progress import counted


def train(
    settings: Settings,
    corpus: Corpus,
    *,
    watch: Callable[[int, Transformer], None] | None = None,
    dtype: torch.dtype = torch.float32,
    progress: bool = True,
) -> Transformer:
    """Train the small language model with AdamW.

    Args:
        settings: The model and the run.
        corpus: The text.
        watch: Called with the number of steps taken and the model: once before the first step,
            and after each one.
        dtype: The weights' precision. float64 is slower, and keeps the round-off of different
            processors from growing into different neurons.
        progress: Whether to print a count of the steps.
    """
    s = settings
    model = Transformer(s, len(corpus.alphabet)).to(dtype)
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.99), fused=True)
    batches = np.random.default_rng(s.seed)
    with one_thread():
        if watch:
            watch(0, model)
        for step in counted(range(s.steps), "steps", show=progress):
            optimiser.param_groups[0]["lr"] = s.lr * schedule(step, s.steps)
            optimiser.zero_grad()
            model.loss(corpus.batch(s.batch, s.context, batches)).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            optimiser.step()
            if watch:
                watch(step + 1, model)
    return model


def schedule(step: int, steps: int) -> float:
    """The share of the peak learning rate: up for a tenth of the run, then straight down."""
    return min((step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps), 1.0)


@torch.no_grad()
def held_out_loss(model: Transformer, corpus: Corpus) -> float:
    """The loss, in nats per character, on text that training never saw."""
    passages = corpus.held_out(model.settings.context)
    with one_thread():
        total = sum(len(part) * model.loss(part).item() for part in passages.split(64))
    return total / len(passages)


@contextmanager
def one_thread() -> Iterator[None]:
    """Threads split a sum in ways that change its round-off; one gives one answer."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)

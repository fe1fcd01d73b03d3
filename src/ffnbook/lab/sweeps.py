"""Many training runs, a process a core."""

from collections.abc import Iterable
from dataclasses import asdict

import joblib
import pandas as pd

from ffnbook import _checks
from ffnbook.lab.corpus import Corpus
from ffnbook.lab.settings import Settings
from ffnbook.lab.training import held_out_loss, train
from ffnbook.layers import count_parameters
from ffnbook.progress import counted


def sweep(runs: Iterable[Settings], corpus: Corpus, *, workers: int | None = None) -> pd.DataFrame:
    """Train every run, and return a row for each: its settings, ``parameters`` and ``val_loss``.

    ``parameters`` counts the blocks, without the embeddings. ``val_loss`` is the held-out loss.

    Args:
        runs: What to train. Runs with one seed see the same batches in the same order.
        corpus: The text.
        workers: How many processes to use: by default, one a core. It does not change a result.
    """
    runs = list(runs)
    if not runs:
        raise ValueError("there is nothing to sweep; give at least one Settings")
    workers = joblib.cpu_count(only_physical_cores=True) if workers is None else workers
    _checks.whole("workers", workers)
    parallel = joblib.Parallel(min(workers, len(runs)), return_as="generator", batch_size=1)
    rows = parallel(joblib.delayed(_row)(run, corpus) for run in runs)
    return pd.DataFrame(list(counted(rows, "runs", total=len(runs))))


def _row(settings: Settings, corpus: Corpus) -> dict[str, object]:
    model = train(settings, corpus, progress=False)
    return asdict(settings) | {
        "parameters": count_parameters(model.blocks),
        "val_loss": held_out_loss(model, corpus),
    }

"""Fetching a checkpoint, with no noise and with errors that say what to do."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch


def load(name: str) -> tuple[Any, Any]:
    """A language model and its tokenizer, from a hub id or a folder.

    The model is in float32, on the CPU, and frozen. It is downloaded once, and then read from
    Hugging Face's cache. Code in its repository is never run.
    """
    with quiet():
        import transformers as hf

        folder = Path(name).expanduser()
        source = str(folder) if folder.is_dir() else name
        try:
            config = hf.AutoConfig.from_pretrained(source, trust_remote_code=False)
            kind = (
                hf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else hf.AutoModelForCausalLM
            )
            model = kind.from_pretrained(source, dtype=torch.float32, trust_remote_code=False)
            tokenizer = hf.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        except Exception as error:
            if isinstance(error, OSError) and not folder.is_dir():
                raise download_error(name, error) from None
            raise ValueError(f"{name}: cannot load a language model: {one_line(error)}") from None
    if not config.is_encoder_decoder:
        model.loss_type = "ForCausalLM"  # or GPT-2 warns that it is using this very default
    return model.eval().requires_grad_(False), tokenizer


def download_error(name: str, cause: Exception) -> OSError:
    """What to tell a reader whose model did not arrive."""
    return OSError(
        f"{name}: there is no such folder, and the download from the Hugging Face Hub failed. "
        "Check the name and your connection; for a gated model, run `hf auth login`; or copy the "
        f"model into a folder and give that folder's path. ({one_line(cause)})"
    )


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back the libraries' advice and progress bars, which differ from run to run."""
    with warnings.catch_warnings(action="ignore"):
        try:
            from transformers.utils import logging
        except ModuleNotFoundError:
            raise ModuleNotFoundError(
                "real models need the transformers package: pip install 'transformers>=5'"
            ) from None
        from huggingface_hub import logging as hub

        levels, bars = (
            (logging.get_verbosity(), hub.get_verbosity()),
            logging.is_progress_bar_enabled(),
        )
        logging.set_verbosity(logging.CRITICAL)
        hub.set_verbosity(hub.CRITICAL)
        logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(levels[0])
            hub.set_verbosity(levels[1])
            if bars:
                logging.enable_progress_bar()

"""Running a model on text, and watching or changing its neurons as it goes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch
from torch import Tensor

from ffnbook.lab.corpus import addresses
from ffnbook.pretrained.finding import Layer


@contextmanager
def intercept(
    layers: Sequence[Layer], change: Callable[[int, Tensor], Tensor | None]
) -> Iterator[None]:
    """Call ``change(i, h)`` on the activations of ``layers[i]``; what it returns replaces them."""
    with ExitStack() as hooks:
        for i, layer in enumerate(layers):
            hook = layer.down.register_forward_pre_hook(lambda _, h, i=i: change(i, h[0]))
            hooks.enter_context(hook)
        yield


class _Enough(Exception):
    """Stops a forward pass that has given all that we want."""


@torch.no_grad()
def activations(model: Any, layers: Sequence[Layer], inputs: dict[str, Tensor]) -> list[Tensor]:
    """Each layer's activations, [texts, tokens, neurons]. The model runs no further than needed."""
    seen: dict[int, Tensor] = {}

    def record(i: int, h: Tensor) -> None:
        seen[i] = h if h.ndim == 3 else h.unflatten(0, (len(inputs["input_ids"]), -1))
        if len(seen) == len(layers):
            raise _Enough

    with intercept(layers, record), suppress(_Enough):
        model(**{name: tensor.to(model.device) for name, tensor in inputs.items()})
    return [seen[i] for i in range(len(layers))]


def encode(tokenizer: Any, texts: Sequence[str]) -> dict[str, Tensor]:
    """Inputs for a decoder-only model, padded on the left, so that all texts end together."""
    return pad([tokenizer(text).input_ids for text in texts])


def pad(rows: Sequence[Sequence[int]]) -> dict[str, Tensor]:
    if not rows or not all(rows):
        raise ValueError("give at least one text, and no empty one")
    longest = max(map(len, rows))
    ids = torch.tensor([[0] * (longest - len(row)) + list(row) for row in rows])
    mask = (torch.arange(longest) >= longest - torch.tensor([[len(row)] for row in rows])).long()
    return {"input_ids": ids, "attention_mask": mask, "position_ids": (mask.cumsum(1) - 1).relu()}


def last_scores(model: Any, inputs: dict[str, Tensor], places: int = 1) -> Tensor:
    """Log-probabilities of the next token, at the last few places: [texts, places, vocab]."""
    on_device = {name: tensor.to(model.device) for name, tensor in inputs.items()}
    logits = model(**on_device, use_cache=False, logits_to_keep=places).logits
    return logits[:, -places:].float().log_softmax(-1)


def answer_scores(model: Any, tokenizer: Any, pairs: Sequence[tuple[str, str]]) -> Tensor:
    """For each (prompt, answer), the log-probability of all the answer's tokens."""
    rows = [tokenizer(f"{prompt} {answer}").input_ids for prompt, answer in pairs]
    starts = [len(tokenizer(prompt).input_ids) for prompt, _ in pairs]
    lengths = torch.tensor([len(row) - start for row, start in zip(rows, starts, strict=True)])
    places = int(lengths.max())
    scores = last_scores(model, pad([row[:-1] for row in rows]), places).cpu()
    each = scores.gather(-1, pad(rows)["input_ids"][:, -places:, None])[..., 0]
    return (each * (torch.arange(places) >= places - lengths[:, None])).sum(1)


@torch.no_grad()
def complete(model: Any, tokenizer: Any, prompts: Sequence[str], tokens: int = 12) -> list[str]:
    """Continue each prompt with the likeliest token, again and again."""
    inputs = encode(tokenizer, prompts)
    del inputs["position_ids"]  # generate works them out from the mask
    ids = model.generate(**inputs, max_new_tokens=tokens, do_sample=False, pad_token_id=0)
    return tokenizer.batch_decode(ids[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


def passages(tokenizer: Any, count: int, length: int, *, held_out: bool = True) -> Tensor:
    """Passages spread over the book's held-out text, or its training text: [count, length] ids."""
    corpus, span = addresses(), 12 * length
    split = len(corpus.ids) * 9 // 10
    first, last = (split, len(corpus.ids) - span) if held_out else (0, split - span)
    rows = []
    for start in torch.linspace(first, last, count, dtype=torch.float64).long().tolist():
        text = corpus.decode(corpus.ids[start : start + span]).partition(" ")[2]
        rows.append(tokenizer(text, add_special_tokens=False).input_ids[:length])
    return torch.tensor(rows)


def task(model: Any, tokenizer: Any, ids: Tensor) -> dict[str, Tensor]:
    """Inputs and labels for what a model was trained to do, so that ``model(**task).loss`` works.

    A decoder-only model predicts each next token. T5 fills in gaps: here, the last three tokens
    of every twenty.
    """
    if not model.config.is_encoder_decoder:
        return {"input_ids": ids, "labels": ids}
    if "<extra_id_0>" not in tokenizer.get_vocab():
        raise ValueError(f"{type(model).__name__} has no T5 gap tokens, so its task is unknown")
    runs = ids[:, : ids.shape[1] // 20 * 20].unflatten(1, (-1, 20))
    marks = tokenizer.convert_tokens_to_ids([f"<extra_id_{i}>" for i in range(runs.shape[1])])
    gaps = torch.tensor(marks).expand(len(ids), -1)[..., None]
    end = torch.full((len(ids), 1), tokenizer.eos_token_id)
    return {
        "input_ids": torch.cat([torch.cat([runs[..., :17], gaps], -1).flatten(1), end], 1),
        "labels": torch.cat([gaps, runs[..., 17:]], -1).flatten(1),
    }

"""Inside real checkpoints: finding the layer, counting, tracing and editing. Needs transformers."""

from ffnbook.pretrained.concepts import CONCEPTS, PLAIN
from ffnbook.pretrained.counting import model_budget
from ffnbook.pretrained.editing import edit_fact, fine_tune
from ffnbook.pretrained.finding import Layer, find_layers
from ffnbook.pretrained.judging import judge, perplexity
from ffnbook.pretrained.knowledge import Fact, facts, fill, subject_tokens
from ffnbook.pretrained.loading import load
from ffnbook.pretrained.running import (
    activations,
    answer_scores,
    complete,
    encode,
    intercept,
    last_scores,
    passages,
    task,
)
from ffnbook.pretrained.selecting import lookalikes, subject_activations, whiten
from ffnbook.pretrained.tracing import Trace, knows, trace

__all__ = [
    "CONCEPTS",
    "Fact",
    "Layer",
    "PLAIN",
    "Trace",
    "activations",
    "answer_scores",
    "complete",
    "edit_fact",
    "encode",
    "facts",
    "fill",
    "find_layers",
    "fine_tune",
    "intercept",
    "judge",
    "knows",
    "last_scores",
    "load",
    "lookalikes",
    "model_budget",
    "passages",
    "perplexity",
    "subject_activations",
    "subject_tokens",
    "task",
    "trace",
    "whiten",
]

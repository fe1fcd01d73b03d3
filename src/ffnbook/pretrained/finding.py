"""The feed-forward layers of any transformers model, all seen the same way round."""

import inspect
import re
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ffnbook.layers import ACTIVATIONS, FeedForward, GatedFeedForward
from ffnbook.pretrained.roles import roles

# What the library's families call (gate, up, down). One name twice is a fused matrix.
_LAYOUTS = [
    ("gate_proj", "up_proj", "down_proj"),
    ("gate_up_proj", "gate_up_proj", "down_proj"),
    ("wi_0", "wi_1", "wo"),
    (None, "c_fc", "c_proj"),
    (None, "wi", "wo"),
    (None, "dense_h_to_4h", "dense_4h_to_h"),
    (None, "up_proj", "down_proj"),
    (None, "fc1", "fc2"),
    (None, "fc_in", "fc_out"),
    (None, "lin1", "lin2"),
    (None, "intermediate.dense", "output.dense"),
]
_ACTIVATION = re.compile(r"(intermediate\.intermediate_)?(act|activation)(_fn)?|gelu_impl")


@dataclass(frozen=True, eq=False, repr=False)
class Layer:
    """One feed-forward layer. Its tensors are views of the model's own weights.

    Args:
        name: Its path in the model.
        activation: The activation's name, as ``FeedForward`` knows it.
        keys: [neurons, dim]; in a gated layer, those of the content.
        gate_keys: [neurons, dim], or None if the layer is not gated.
        values: [neurons, dim].
        biases: Those of "gate", "up" and "down" that exist.
        up: The model's module that holds the keys.
        down: The model's module that takes the activations and returns the layer's output.
    """

    name: str
    activation: str
    keys: Tensor
    gate_keys: Tensor | None
    values: Tensor
    biases: dict[str, Tensor]
    up: nn.Module
    down: nn.Module

    def __repr__(self) -> str:
        kind = "gated " * (self.gate_keys is not None) + self.activation
        return f"<Layer {self.name}: {len(self.keys):,} {kind} neurons>"

    def as_module(self) -> FeedForward | GatedFeedForward:
        """A copy of the layer, as one of this book's two modules."""
        hidden, dim = self.keys.shape
        kind = FeedForward if self.gate_keys is None else GatedFeedForward
        with torch.device("meta"):
            module = kind(dim, hidden, bool(self.biases), self.activation)
        weights = {"gate": self.gate_keys, "up": self.keys, "down": self.values.T}
        state = {f"{part}.weight": w for part, w in weights.items() if w is not None}
        state |= {f"{part}.bias": bias for part, bias in self.biases.items()}
        module.load_state_dict({name: t.clone() for name, t in state.items()}, assign=True)
        return module


def find_layers(model: Any) -> list[Layer]:
    """A model's feed-forward layers in order, an encoder's before a decoder's.

    A model is refused unless every one of its layers is a plain or gated layer that we recognise.
    Mixtures of experts and quantised weights are not.
    """
    try:
        if not hasattr(model, "get_output_embeddings"):
            raise ValueError("it is not a transformers model")
        unread = {name for name, _, role in roles(model) if role in ("ffn", "router")}
        layers = []
        for name, owner in model.named_modules():
            children = dict(owner.named_modules())
            for gate, up, down in _LAYOUTS:
                parts = {part for part in (gate, up, down) if part}
                if parts <= children.keys() and f"{name}.{down}.weight" in unread:
                    layers.append(_read(name, children, gate, up, down))
                    unread -= {f"{name}.{p}.{leaf}" for p in parts for leaf in ("weight", "bias")}
        if unread or not layers:
            raise ValueError(f"{min(unread)} fits no known layout" if unread else "it has none")
    except ValueError as error:
        refusal = f"cannot read the feed-forward layers of {type(model).__name__}: {error}"
        raise ValueError(refusal) from None
    return layers


def attention_output(model: Any, layer: Layer) -> nn.Module:
    """The last matrix of the attention in the same block as a decoder-only model's layer."""
    block = re.sub(r"(\.\d+)\..*", r"\1", layer.name)
    ends = re.compile(rf"{re.escape(block)}\..*\.(c_proj|o_proj|out_proj|dense)\.weight")
    found = [name for name, _, role in roles(model) if role == "attention" and ends.fullmatch(name)]
    if len(found) != 1:
        raise ValueError(f"cannot find the one attention in {block} of {type(model).__name__}")
    return model.get_submodule(found[0].removesuffix(".weight"))


def _matrix(module: Any) -> Tensor:
    """[outputs, inputs]. GPT-2's Conv1D, despite its name, is a Linear stored transposed."""
    from transformers.pytorch_utils import Conv1D

    if not isinstance(module, nn.Linear | Conv1D) or module.weight.element_size() < 2:
        raise ValueError(f"its {type(module).__name__} is not an ordinary matrix")
    if module.weight.is_meta:
        raise ValueError("its weights are not loaded")
    return module.weight.detach().T if isinstance(module, Conv1D) else module.weight.detach()


def _read(name: str, children: dict[str, Any], gate: str | None, up: str, down: str) -> Layer:
    parts = {"gate": gate, "up": up, "down": down}
    modules = {part: children[child] for part, child in parts.items() if child}
    weights = {part: _matrix(module) for part, module in modules.items()}
    biases = {part: m.bias.detach() for part, m in modules.items() if m.bias is not None}
    for stack in (weights, biases):
        if gate == up and "up" in stack:  # fused: the gate's half comes first
            stack["gate"], stack["up"] = stack["up"].chunk(2)
    if weights["up"].shape != weights["down"].T.shape or len(biases) not in (0, len(weights)):
        raise ValueError(f"the matrices and biases of {name} do not fit together")
    layer = Layer(name, _activation(name, children), weights["up"], weights.get("gate"),
                  weights["down"].T, biases, modules["up"], modules["down"])  # fmt: skip
    _confirm(layer, children)
    return layer


def _activation(name: str, children: dict[str, Any]) -> str:
    """Identify the function by its values: "gelu" in a config can mean either kind."""
    z = torch.linspace(-30, 30, 601, dtype=torch.float64)
    for child, function in children.items():
        if _ACTIVATION.fullmatch(child) and not list(function.parameters()):
            theirs = function(z.clone())
            for known, make in ACTIVATIONS.items():
                if theirs.shape == z.shape and torch.allclose(theirs, make()(z), atol=1e-6):
                    return known
    raise ValueError(f"the activation of {name} is none of: {', '.join(ACTIVATIONS)}")


@torch.no_grad()
def _confirm(layer: Layer, children: dict[str, Any]) -> None:
    """Names can mislead, so run the model's own layer, where it is a module by itself."""
    owner = children[""]
    if any("attn" in child or "attention" in child for child in children):  # a whole block
        shapes = [p.shape for c, m in children.items() if "norm" in c for p in m.parameters()]
        if layer.keys.shape[:1] in shapes and len(layer.keys) != layer.keys.shape[1]:
            raise ValueError(f"{layer.name} normalises its activations")
        return
    x = torch.randn(1, 4, layer.keys.shape[1], generator=torch.Generator().manual_seed(0))
    x = x.to(layer.keys)
    h, activation = F.linear(x, layer.keys, layer.biases.get("up")), ACTIVATIONS[layer.activation]()
    if layer.gate_keys is None:
        h = activation(h)
    else:
        h = activation(F.linear(x, layer.gate_keys, layer.biases.get("gate"))) * h
    ours = F.linear(h.to(layer.values), layer.values.T, layer.biases.get("down"))
    takes_stream = "residual" in inspect.signature(owner.forward).parameters
    was_training = owner.training
    theirs = owner.eval()(x, *[torch.zeros_like(x)] * takes_stream)
    owner.train(was_training)
    if (theirs - ours).norm() > (1e-4 if x.element_size() >= 4 else 0.05) * ours.norm():
        raise ValueError(f"{layer.name} computes something other than its matrices suggest")

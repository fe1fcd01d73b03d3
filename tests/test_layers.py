import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import erf, expit
from torch import nn

from ffnbook import FeedForward, GatedFeedForward, gated_width
from ffnbook.attention import SelfAttention
from ffnbook.layers import count_parameters

FORMULAS = {
    "relu": lambda z: np.maximum(z, 0),
    "gelu": lambda z: z * (1 + erf(z / math.sqrt(2))) / 2,
    "gelu_tanh": lambda z: z * (1 + np.tanh(math.sqrt(2 / math.pi) * (z + 0.044715 * z**3))) / 2,
    "silu": lambda z: z * expit(z),
    "sigmoid": expit,
    "identity": lambda z: z,
}
sizes, seeds = st.integers(1, 12), st.integers(0, 10**6)
kinds = st.sampled_from([FeedForward, GatedFeedForward])


def affine(linear, x):
    bias = 0 if linear.bias is None else linear.bias.detach().numpy()
    return x @ linear.weight.detach().numpy().T + bias


@pytest.mark.parametrize("activation", FORMULAS)
@pytest.mark.parametrize("bias", [False, True])
def test_both_layers_match_their_formulas(activation, bias):
    x, f = np.random.default_rng(0).normal(0, 3, (7, 5)), FORMULAS[activation]
    plain = FeedForward(5, 9, bias, activation).double()
    gated = GatedFeedForward(5, 9, bias, activation).double()
    for layer, h in [
        (plain, f(affine(plain.up, x))),
        (gated, f(affine(gated.gate, x)) * affine(gated.up, x)),
    ]:
        np.testing.assert_allclose(layer(torch.tensor(x)).detach(), affine(layer.down, h), 1e-10)


def test_defaults_are_exact_gelu_and_swiglu_without_biases():
    z = torch.linspace(-4, 4, 50, dtype=torch.float64)
    plain, gated = FeedForward(512), GatedFeedForward(4096 // 8)
    np.testing.assert_allclose(plain.activation(z), FORMULAS["gelu"](z.numpy()), atol=1e-12)
    np.testing.assert_allclose(gated.activation(z), FORMULAS["silu"](z.numpy()), atol=1e-12)
    assert count_parameters(plain) == 2_097_152
    assert count_parameters(FeedForward(512, bias=True)) == 2_099_712
    assert count_parameters(gated) == 3 * 512 * 1365


def test_widths_of_released_llamas():
    assert gated_width(4096) == 11008
    assert gated_width(5120) == 13824
    assert gated_width(4096, multiple_of=1024, multiplier=1.3) == 14336
    assert gated_width(8192, multiple_of=4096, multiplier=1.3) == 28672


@given(st.integers(1, 20000), st.integers(1, 2048))
def test_gated_width_is_the_next_multiple(dim, multiple):
    width = gated_width(dim, multiple)
    assert width % multiple == 0
    assert width - multiple < 8 * dim // 3 <= width


@given(kinds, sizes, sizes, sizes, seeds)
def test_tokens_never_mix(kind, dim, hidden, tokens, seed):
    torch.manual_seed(seed)
    layer, x = kind(dim, hidden, bias=True).double(), torch.randn(tokens, dim).double()
    torch.testing.assert_close(layer(x), torch.stack([layer(row) for row in x]))


@given(sizes, sizes, seeds)
def test_without_an_activation_the_layer_is_one_matrix(dim, hidden, seed):
    torch.manual_seed(seed)
    layer, x = FeedForward(dim, hidden, activation="identity").double(), torch.randn(dim).double()
    torch.testing.assert_close(layer(x), (layer.down.weight @ layer.up.weight) @ x)


@pytest.mark.parametrize("kind", [FeedForward, GatedFeedForward])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dim": 4, "hidden": 0}, "width.*1 or more; got 0"),
        ({"dim": 0}, "dim.*1 or more"),
        ({"dim": 4, "hidden": 2.5}, "whole number"),
        ({"dim": 4, "activation": "rleu"}, "'rleu'.*relu, gelu"),
    ],
)
def test_bad_arguments_name_the_cause(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        kind(**arguments)


@pytest.mark.parametrize("causal", [False, True])
def test_attention_matches_pytorchs(causal):
    ours, x = SelfAttention(12, heads=3, causal=causal), torch.randn(2, 5, 12)
    theirs = nn.MultiheadAttention(12, 3, bias=False, batch_first=True)
    theirs.load_state_dict({"in_proj_weight": ours.qkv.weight, "out_proj.weight": ours.out.weight})
    mask = torch.ones(5, 5, dtype=torch.bool).triu(1) if causal else None
    torch.testing.assert_close(ours(x), theirs(x, x, x, attn_mask=mask)[0])

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ffnbook.memory import store


@given(st.integers(1, 8), st.floats(0, 0.95), st.integers(0, 10**6))
def test_perpendicular_keys_are_recalled_exactly(facts, threshold, seed):
    torch.manual_seed(seed)
    basis = torch.linalg.qr(torch.randn(9, 9, dtype=torch.float64)).Q
    values = torch.randn(facts, 9, dtype=torch.float64)
    memory = store(basis[:facts], values, threshold)
    torch.testing.assert_close(memory(basis[:facts]), values)
    assert memory(basis[-1]).abs().max() < 1e-9


def test_keys_must_have_length_one_and_a_value_each():
    with pytest.raises(ValueError, match="length 1"):
        store(2 * torch.eye(3), torch.eye(3))
    with pytest.raises(ValueError, match=r"\[3, 3\] and \[2, 3\]"):
        store(torch.eye(3), torch.eye(2, 3))

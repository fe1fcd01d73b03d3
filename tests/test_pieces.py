import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ffnbook import FeedForward
from ffnbook.pieces import best_fit, error_limit, kinks, pieces


def output(layer, x):
    return layer(torch.tensor(x)[:, None]).detach().numpy()[:, 0]


def measured_rmse(fit, function, interval):
    edges = np.linspace(*interval, 100_001)
    x = (edges[1:] + edges[:-1]) / 2
    return np.sqrt(np.mean((output(fit.layer, x) - function(x)) ** 2))


@given(st.integers(1, 20), st.booleans(), st.integers(0, 10**6))
def test_the_pieces_are_the_layer(width, bias, seed):
    torch.manual_seed(seed)
    layer = FeedForward(1, width, bias, "relu").double()
    found = pieces(layer, (-3, 3))
    assert len(found) <= width + 1
    for x in (found.start, found.end, (found.start + found.end) / 2):
        line = found.slope * x + found.intercept
        np.testing.assert_allclose(line, output(layer, x.to_numpy()), atol=1e-10)


def test_a_flat_neuron_has_no_kink():
    layer = FeedForward(1, 2, True, "relu")
    layer.up.load_state_dict({"weight": torch.tensor([[0.0], [2.0]]), "bias": torch.ones(2)})
    assert kinks(layer).tolist() == [-0.5]


@pytest.mark.parametrize("layer", [FeedForward(1), FeedForward(2, activation="relu")])
def test_only_a_relu_layer_with_one_input_has_kinks(layer):
    with pytest.raises(ValueError, match="relu|dim is 1"):
        kinks(layer)


@pytest.mark.parametrize(
    ("width", "best_known"), [(2, 0.554), (4, 0.080), (8, 0.029), (16, 0.0095), (32, 0.0029)]
)
def test_the_wave_is_fitted_as_well_as_a_wide_search_does(width, best_known):
    def wave(x):
        return np.sin(3 * x)

    fit = best_fit(wave, width)
    assert fit.rmse < 1.05 * best_known
    assert fit.rmse == pytest.approx(measured_rmse(fit, wave, (-2, 2)), rel=1e-3)
    assert fit.layer.up.out_features == width
    np.testing.assert_allclose(fit.kinks, [k for k in sorted(kinks(fit.layer)) if abs(k) < 2])


@pytest.mark.parametrize(
    ("function", "bend", "interval"),
    [
        (np.exp, np.exp, (0, 20)),
        (np.log, lambda x: x**-2, (0.01, 10)),
        (lambda x: 1e-9 * np.sin(x), lambda x: 1e-9 * np.sin(x), (1000, 1010)),
        (np.square, lambda x: 2 + 0 * x, (0, 1e-4)),
        (
            lambda x: np.exp(-1e4 * x**2),
            lambda x: (4e8 * x**2 - 2e4) * np.exp(-1e4 * x**2),
            (-5, 5),
        ),
    ],
)
def test_a_wide_layer_reaches_the_theorys_limit(function, bend, interval):
    x, length = np.linspace(*interval, 400_001), interval[1] - interval[0]
    limit = np.trapezoid(abs(bend(x)) ** 0.4, x) ** 2.5 / np.sqrt(720 * length) / 101**2
    fit = best_fit(function, 100, interval)
    assert error_limit(function, 100, interval) == pytest.approx(limit, rel=0.02)
    assert measured_rmse(fit, function, interval) == pytest.approx(limit, rel=0.1)


@pytest.mark.parametrize("function", [lambda x: 3.0, lambda x: 2 * x + 1, np.abs])
def test_a_polyline_is_fitted_exactly(function):
    assert measured_rmse(best_fit(function, 2, (-1, 2)), function, (-1, 2)) < 1e-6


def test_the_fitted_layer_takes_float32():
    y = best_fit(np.square, 32).layer(torch.tensor([[1.5]]))
    assert y.dtype == torch.float32
    assert y.item() == pytest.approx(2.25, abs=0.01)


@pytest.mark.parametrize(
    ("function", "width", "interval", "message"),
    [
        (np.sin, 0, (-2, 2), "width.*1 or more"),
        (np.sin, 10**9, (-2, 2), "from 1 to 4,096"),
        (np.sin, 4, (1, 1), "empty.*low < high"),
        (np.sin, 4, (2, -2), "empty"),
        (np.sin, 4, (0, np.inf), "not finite"),
        (np.sqrt, 4, (-2, 2), "NaN at x = -2"),
        (np.log, 4, (0, 2), "-inf at x = 0"),
        (lambda x: x[:3], 4, (0, 2), "one real number for each x"),
    ],
)
def test_bad_input_names_the_cause(function, width, interval, message):
    with pytest.raises(ValueError, match=message):
        best_fit(function, width, interval)

import itertools

import matplotlib as mpl
import numpy as np

from ffnbook import figures


def test_lines_draws_the_mean_of_the_seeds_and_changes_no_global_style():
    before = dict(mpl.rcParams)
    figure = figures.lines([1, 2], {"a": np.array([[1, 2], [3, 6]])}, "title", "x", "y")
    assert list(figure.axes[0].lines[0].get_ydata()) == [2, 4]
    assert figure._repr_mimebundle_()[0]["image/png"].startswith("iVBOR")
    assert dict(mpl.rcParams) == before


def test_labels_of_curves_that_end_together_do_not_overlap():
    figure = figures.lines([0, 1], {name: [0, 1] for name in "abcde"}, "title", "x", "y")
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) == 5
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))

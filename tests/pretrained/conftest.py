from functools import cache

import pytest

from ffnbook.pretrained import load


@pytest.fixture(scope="module")
def loaded():
    """Loads each checkpoint once for a file of tests, and frees them before the notebooks run."""
    cached = cache(load)
    yield cached
    cached.cache_clear()

"""A progress line that leaves the same text behind on every run."""

import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

__all__ = ["counted"]

T = TypeVar("T")


def counted(
    items: Iterable[T], what: str, *, total: int | None = None, show: bool = True
) -> Iterator[T]:
    """Yield the items, keeping a line such as "3 of 12 runs" up to date."""
    if not show:
        yield from items
        return
    if total is None:
        items = items if isinstance(items, Sized) else list(items)
        total = len(items)
    print(f"0 of {total} {what}", end="", flush=True)
    shown = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if done == total or time.monotonic() - shown > 0.25:
            print(f"\r{done} of {total} {what}", end="", flush=True)
            shown = time.monotonic()
    print(flush=True)

"""Outputs in plain Markdown, which every notebook viewer can show."""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True, repr=False)
class Markdown:
    """Text that a notebook shows as Markdown."""

    text: str
    metadata: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return self.text

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, Any]]:
        return {"text/markdown": self.text}, self.metadata


def show_source(thing: Callable[..., Any]) -> Markdown:
    """The source of a function or class, as it is installed."""
    return Markdown(f"````python\n{textwrap.dedent(inspect.getsource(thing))}````")


def table(data: Any, formats: str | Mapping[Any, str] = ".3f") -> Markdown:
    """A DataFrame, or a dictionary of rows, as a table with sensible digits.

    Args:
        data: The table. Its index is shown unless it only numbers the rows.
        formats: A format such as ".1%" for all fractional numbers, or one for each column.
    """
    frame = data
    if not isinstance(data, pd.DataFrame):
        frame = pd.DataFrame([dict(row) for row in data.values()], index=list(data))
    if frame.index.name or not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(names=[name or "" for name in frame.index.names])
    columns = []
    for name, column in frame.items():
        rule = "--:" if column.dtype.kind in "iuf" else ":--"
        default = formats if isinstance(formats, str) else ".3f"
        spec = {"i": ",", "u": ",", "f": default}.get(column.dtype.kind, "")
        spec = spec if isinstance(formats, str) else formats.get(name, spec)
        cells = ["" if pd.isna(value) else as_text(format(value, spec)) for value in column]
        columns.append([as_text(str(name)), rule, *cells])
    return Markdown("\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True)))


def as_text(text: str) -> str:
    """Keep text from being read as Markdown, HTML or mathematics."""
    return re.sub(r"[\\`*_<>\[\]|$&~{}]", r"\\\g<0>", re.sub(r"\r\n|[\r\n]", "↵", text))

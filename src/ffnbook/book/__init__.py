"""What the chapters use to show claims, tables and source code."""

from ffnbook.book.claims import Claims
from ffnbook.book.display import show_source, table

__all__ = ["Claims", "show_source", "table"]

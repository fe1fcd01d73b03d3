"""The ``ffnbook`` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ffnbook.book.copying import copy_chapters


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    parser = argparse.ArgumentParser(prog="ffnbook", description="Two Thirds of a Transformer")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    notebooks = commands.add_parser("notebooks", help="copy the chapters into a folder")
    notebooks.add_argument("folder", metavar="DIR", type=Path, help="files already there are kept")
    notebooks.set_defaults(run=_notebooks)

    args = parser.parse_args(argv)
    try:
        args.run(args)
    except (OSError, ValueError) as error:
        print(f"ffnbook: {error}", file=sys.stderr)
        return 1
    return 0


def _notebooks(args: argparse.Namespace) -> None:
    for path, outcome in copy_chapters(args.folder.expanduser()):
        print(f"{path}: {outcome}")

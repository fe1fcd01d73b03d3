"""Copying the chapters out of the installed package."""

from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def copy_chapters(folder: Path) -> Iterator[tuple[Path, str]]:
    """Write each chapter that the folder lacks, and say what became of every one."""
    in_wheel, in_checkout = PACKAGE / "chapters", PACKAGE.parents[1] / "notebooks"
    chapters = sorted((in_wheel if in_wheel.is_dir() else in_checkout).glob("[0-9][0-9]-*.ipynb"))
    if not chapters:
        raise FileNotFoundError("this installation holds no chapters; install ffnbook again")
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file; name a folder")
    folder.mkdir(parents=True, exist_ok=True)
    for chapter in chapters:
        target, content = folder / chapter.name, chapter.read_bytes()
        try:
            with target.open("xb") as file:  # "x" refuses to replace anything
                file.write(content)
            yield target, "written"
        except FileExistsError:
            same = target.is_file() and target.read_bytes() == content
            yield target, "up to date" if same else "kept yours, which differs from the book's"

import subprocess
import sys
from pathlib import Path

from ffnbook.cli import main

CHAPTERS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def test_notebooks_are_copied_and_a_readers_work_is_kept(tmp_path, capsys):
    folder = tmp_path / "my book" / "café"
    assert main(["notebooks", str(folder)]) == 0
    assert [(folder / c.name).read_bytes() for c in CHAPTERS] == [c.read_bytes() for c in CHAPTERS]

    (folder / CHAPTERS[0].name).write_text("my notes")
    (folder / CHAPTERS[1].name).unlink()
    capsys.readouterr()
    assert main(["notebooks", str(folder)]) == 0
    assert (folder / CHAPTERS[0].name).read_text() == "my notes"
    outcomes = [line.rpartition(": ")[2] for line in capsys.readouterr().out.splitlines()]
    assert outcomes[:3] == ["kept yours, which differs from the book's", "written", "up to date"]


def test_a_file_is_not_a_folder(tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    assert main(["notebooks", str(tmp_path / "notes")]) == 1
    assert "is a file" in capsys.readouterr().err


def test_the_laboratory_needs_no_plotting_and_no_extras():
    code = "import sys, ffnbook.lab; print({'matplotlib', 'transformers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

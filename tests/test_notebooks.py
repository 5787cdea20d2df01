"""Runs the notebooks. `python -m tests.test_notebooks` also stores their outputs."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))


def executed(path):
    return NotebookClient(nbformat.read(path, 4), timeout=900, record_timing=False).execute()


def kinds(notebook):
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [[sorted(one.get("data", [one.output_type])) for one in cell.outputs] for cell in cells]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_what_is_stored(path):
    fresh = kinds(executed(path))
    assert fresh == kinds(nbformat.read(path, 4))
    assert any("image/png" in output for cell in fresh for output in cell)


if __name__ == "__main__":
    for one in NOTEBOOKS:
        nbformat.write(executed(one), one)

"""The course's notebooks, and a way to run one inside a test."""

import atexit
import re
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from osdg_kit import views

COURSE = sorted((Path(__file__).parents[2] / "notebooks").glob("[0-9][0-9]_*.ipynb"))


def each(first="00", last="99", also=()):
    chosen = [path for path in COURSE if first <= path.name[:2] <= last or path.name[:2] in also]
    return pytest.mark.parametrize("path", chosen, ids=lambda path: path.name[:2])


def cells(path, kind):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == kind]


def solutions(path):
    """The Python in the notebook's folded solutions."""
    text = "\n".join(cell.source for cell in cells(path, "markdown"))
    folded = "\n".join(re.findall(r"<details>.*?</details>", text, flags=re.S))
    return re.findall(r"```python\n(.*?)```", folded, flags=re.S)


@contextmanager
def kernel():
    """Yields a function that runs a cell and returns its value, undrawn, and the namespace."""
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.display_formatter.format = lambda *_, **__: ({}, {})

    def execute(source):
        result = shell.run_cell(source)
        result.raise_error()
        return result.result

    try:
        yield execute, shell.user_ns
    finally:
        InteractiveShell.clear_instance()
        # Else each shell lives until the process ends, and then collects all garbage.
        atexit.unregister(shell.atexit_operations)


def run(sources):
    """Run cells in order; return the panels and figures that they end with."""
    with kernel() as (execute, _):
        values = [execute(source) for source in sources]
    return [value for value in values if isinstance(value, views.Panel | views.Figure)]

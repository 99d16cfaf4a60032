"""Run a notebook's cells in this process, and keep what they show as objects."""

import atexit
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any
from unittest.mock import patch

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.pylabtools import print_figure
from IPython.display import Image
from traitlets.config import Config

from osdg_kit.llm.provider import Provider

Execute = Callable[[str], list[Any]]


class Printed(str):
    """Text that a cell printed, as opposed to a string that it returned."""


@contextmanager
def shell() -> Iterator[Execute]:
    """Yields a function from a cell's source to its outputs."""
    ipython = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    outputs: list[Any] = []
    printed = io.StringIO()

    def flush() -> None:
        text = printed.getvalue().strip("\n")
        if text:
            outputs.append(Printed(text))
        printed.seek(0)
        printed.truncate()

    def show(value: Any, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        flush()
        outputs.append(value)
        return {}, {}

    def execute(source: str) -> list[Any]:
        outputs.clear()
        with redirect_stdout(printed), redirect_stderr(io.StringIO()):
            ipython.run_cell(source).raise_error()
        flush()
        # As in a notebook, a cell ends by showing the Matplotlib figures that it began.
        pyplot = sys.modules.get("matplotlib.pyplot")
        if pyplot:
            for figure in map(pyplot.figure, pyplot.get_fignums()):
                outputs.append(Image(print_figure(figure)))
                pyplot.close(figure)
        return list(outputs)

    ipython.display_formatter.format = show
    ipython.displayhook.write_output_prompt = lambda: None
    try:
        yield execute
    finally:
        InteractiveShell.clear_instance()
        # Else each shell lives until the process ends, and then collects all garbage.
        atexit.unregister(ipython.atexit_operations)


@contextmanager
def no_models() -> Iterator[None]:
    """Meanwhile, nothing can reach a model."""
    # Every session asks for the key before it sends anything.
    refusal = ValueError("The site never calls a model. Set the notebook's model back to None.")
    with patch.object(Provider, "require_key", side_effect=refusal):
        yield

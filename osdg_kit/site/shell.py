"""Run a notebook's cells in this process, and turn what they show into HTML."""

import atexit
import base64
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from html import escape
from typing import Any

from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.pylabtools import print_figure
from IPython.display import Image
from traitlets.config import Config

from osdg_kit._core.stills import WIDGET_VIEW
from osdg_kit.site.rendering import untrusted_html

Execute = Callable[[str], list[Any]]

_PICTURES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif")
# JupyterLab's order of preference.
_KINDS = ("text/html", "text/markdown", "text/latex", *_PICTURES, "text/plain")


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


def aside(words: str) -> str:
    return f'<p class="osdg-aside">{words}</p>'


def badge(words: str) -> str:
    return f'<span class="osdg-needs">{escape(words, quote=False)}</span>'


def needs_notebook(what: str) -> str:
    return aside(f"{badge('needs the notebook')} {what}")


def output(value: Any) -> str:
    """Any output but a chart, as HTML in which text stays text. A widget shows as its picture."""
    if isinstance(value, Printed):
        return f'<pre class="osdg-output">{escape(value)}</pre>'
    data, _ = DisplayFormatter().format(value)
    if WIDGET_VIEW not in data:
        return _best_form(data, _KINDS, "osdg-picture")
    still = _best_form(data, _PICTURES + _KINDS, "osdg-still")
    return needs_notebook("Here it is a picture.") + still


def _best_form(data: dict[str, Any], kinds: tuple[str, ...], picture_class: str) -> str:
    """An output as HTML, from the first of these kinds that it offers."""
    words = escape(data.get("text/plain", ""))
    kind = next((kind for kind in kinds if data.get(kind)), "text/plain")
    if kind == "text/plain":
        return f'<pre class="osdg-output">{words}</pre>'
    content = data[kind]
    if kind in _PICTURES:
        if kind == "image/svg+xml":
            content = content.encode()
        if isinstance(content, bytes):  # Any other picture that is text is in base 64 already.
            content = base64.b64encode(content).decode()
        picture = f'<img alt="{words}" src="data:{kind};base64,{content}">'
        return f'<div class="{picture_class}">{picture}</div>'
    if kind != "text/html":
        content = untrusted_html(content)
    return f'<div class="osdg-output" tabindex="0">{content}</div>'

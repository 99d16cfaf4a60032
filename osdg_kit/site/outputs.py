"""What a cell showed, as HTML in which anybody's text stays text."""

import base64
from html import escape
from typing import Any

from IPython.core.formatters import DisplayFormatter

from osdg_kit._core.stills import WIDGET_VIEW
from osdg_kit.site.shell import Printed


def needs_notebook(what: str) -> str:
    return f'<p class="osdg-aside"><span class="osdg-needs">needs the notebook</span> {what}</p>'


def output(value: Any) -> str:
    """Anything but a panel or a figure. Another widget shows as its picture."""
    if isinstance(value, Printed):
        return f'<pre class="osdg-output">{escape(value)}</pre>'
    data, _ = DisplayFormatter().format(value)
    words = escape(data.get("text/plain", ""))
    if png := data.get("image/png"):
        letters = png if isinstance(png, str) else base64.b64encode(png).decode()
        picture = f'<img alt="{words}" src="data:image/png;base64,{letters}">'
        shown = f'<div class="osdg-still">{picture}</div>'
    elif "text/html" in data:
        shown = f'<div class="osdg-output" tabindex="0">{data["text/html"]}</div>'
    else:
        shown = f'<pre class="osdg-output">{words}</pre>'
    return needs_notebook("Here it is a picture.") + shown if WIDGET_VIEW in data else shown

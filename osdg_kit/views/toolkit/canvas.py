"""The widget that paints figures, and the bundling of Vega so that it needs no network.

Altair's JupyterChart compiles the chart again for new data, and cannot say that it has painted.
"""

import hashlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anywidget
import platformdirs
import traitlets
import vl_convert

from osdg_kit._core.files import write_file


def asset(path: str) -> str:
    """A script, a style or a notice, by its path under `views`."""
    return (Path(__file__).parents[1] / path).read_text(encoding="utf-8")


def widget_script(path: str) -> str:
    """A widget's script, made to hear the kernel however long it takes to load."""
    script = asset(path).replace("export default { render", "export default { initialize, render")
    return asset("toolkit/slow_start.js") + script


@cache
def bundled(script: str) -> str:
    """`script`, with `vegaEmbed` in scope. That takes seconds, so the user's cache keeps it."""
    name = hashlib.sha256(f"{version('vl-convert-python')} {script}".encode()).hexdigest()[:32]
    file = Path(platformdirs.user_cache_dir("osdg-kit", appauthor=False), f"{name}.js")
    with suppress(OSError):
        return file.read_bytes().decode()
    bundle = vl_convert.javascript_bundle(script)
    with suppress(OSError, ValueError):
        write_file(file, bundle.encode())
    return bundle


class Canvas(anywidget.AnyWidget):
    """Paints `frame`. Sends {"click": datum}, {"typed": text, "control": place}, and while a
    frame is pending, {"next": serial}.
    """

    _css = asset("toolkit/canvas.css")
    frame = traitlets.Dict().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        self._esm = bundled(widget_script("toolkit/canvas.js"))
        super().__init__(**traits)

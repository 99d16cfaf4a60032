"""A recording as HTML, and the script and the style that play it."""

import base64
import gzip
import json
from pathlib import Path
from typing import Any

import jinja2

from osdg_kit import __version__
from osdg_kit.views.toolkit.bundling import bundled

_HERE = Path(__file__).parent


def script(more: str = "") -> str:
    """Vega, the notebooks' own painter and the player, and then `more`, as one script."""
    painter = _read("../canvas.js").replace("export default { render };", "")
    bundle = bundled(painter + _read("phone.js") + _read("player.js") + more)
    return bundle.replace("</script", "<\\/script")


def style() -> str:
    return _read("../canvas.css") + _read("player.css")


def packed(data: dict[str, Any]) -> str:
    """A recording's data, gzipped, in letters that mean nothing to HTML or to JavaScript."""
    text = json.dumps(data, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def element(data: dict[str, Any]) -> str:
    """The HTML that `script` turns into a panel."""
    return f'<div class="osdg-saved" data-recording="{packed(data)}"></div>'


def page(data: dict[str, Any], title: str) -> bytes:
    """A file that holds one panel, and all that it needs."""
    parts = {"panel": element(data), "style": style(), "script": script()}
    template = jinja2.Template(_read("page.html"), autoescape=True)
    return template.render(title=title, version=__version__, **parts).encode("utf-8", "replace")


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")

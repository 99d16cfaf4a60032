"""A recording as HTML, and the script and the style that play it."""

import base64
import gzip
import json
import os
from pathlib import Path
from typing import Any

import jinja2

from osdg_kit import __version__
from osdg_kit.views.toolkit.canvas import asset, bundled

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("osdg_kit", "views"), autoescape=True)


def is_page(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in (".html", ".htm")


def script(more: str = "") -> str:
    """Vega, the notebooks' own painter and the player, and then `more`, as one script."""
    painter = asset("toolkit/canvas.js").replace("export default { render };", "")
    parts = map(read, ("phone.js", "matrix.js", "player.js", "signs.js"))
    bundle = bundled(painter + "".join(parts) + more)
    return f"/*!\n{read('notice.md')}*/\n{bundle}".replace("</script", "<\\/script")


def style() -> str:
    return asset("toolkit/canvas.css") + read("player.css")


def packed(data: dict[str, Any]) -> str:
    """A recording's data, gzipped, in letters that mean nothing to HTML or to JavaScript."""
    text = json.dumps(data, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def side_file(data: dict[str, Any]) -> str:
    """A script that holds the data, for a page to fetch when it needs them."""
    return f'document.currentScript.recording = "{packed(data)}";\n'


def element(data: dict[str, Any]) -> str:
    """The HTML that `script` turns into a panel."""
    return f'<div class="osdg-saved" data-recording="{packed(data)}"></div>'


def render(template: str, **values: Any) -> bytes:
    """A whole page, from page.html or from a template that extends it."""
    html = _TEMPLATES.get_template(template).render(version=__version__, **values)
    return html.encode("utf-8", "replace")


def panel_page(data: dict[str, Any], title: str) -> bytes:
    """A file that holds one panel, and all that it needs."""
    parts = {"panel": element(data), "style": style(), "script": script()}
    return render("toolkit/saved/page.html", title=title, **parts)


def read(name: str) -> str:
    """One of the player's own files."""
    return asset(f"toolkit/saved/{name}")

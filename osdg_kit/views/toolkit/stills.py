"""A chart's still picture. One that the course's notebooks already hold is not drawn again."""

import base64
import hashlib
import json
import zlib
from contextlib import suppress
from typing import Any

import vl_convert

from osdg_kit._core.resources import shipped
from osdg_kit.views.toolkit.pictures import Spec, to_svg

_SCALE = 1.5


def still(spec: Spec) -> tuple[bytes, dict[str, Any]]:
    """The PNG, and the metadata to save with it, which has a digest of all that it shows."""
    # The schema's address changes with Altair's version, and nothing in the picture with it.
    chart = spec | {"$schema": None}
    # Each version of vl-convert brings its own Vega-Lite, which may draw the chart differently.
    renderer = vl_convert.__version__  # type: ignore[attr-defined]
    shown = json.dumps([chart, _SCALE, renderer], sort_keys=True)
    digest = hashlib.sha256(shown.encode()).hexdigest()
    png = _saved(digest) or vl_convert.svg_to_png(to_svg(spec), scale=_SCALE)
    width = round(int.from_bytes(png[16:20]) / _SCALE)
    return png, {"width": width, "digest": digest, "checksum": checksum(png)}


def checksum(png: bytes) -> int:
    """What shows, later, that a saved picture is still the one that was drawn."""
    return zlib.crc32(png)


def _saved(digest: str) -> bytes | None:
    for path in shipped("notebooks").glob("[0-9][0-9]_*.ipynb"):
        # In a checkout these are the reader's own files, and may be in any state.
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            png = _saved_in(path.read_bytes(), digest)
            if png:
                return png
    return None


def _saved_in(notebook: bytes, digest: str) -> bytes | None:
    if digest.encode() not in notebook:
        return None  # Searching is much quicker than parsing.
    for cell in json.loads(notebook)["cells"]:
        for output in cell.get("outputs", ()):
            metadata = output.get("metadata", {}).get("image/png", {})
            if metadata.get("digest") == digest:
                png = base64.b64decode("".join(output["data"]["image/png"]))
                if checksum(png) == metadata["checksum"]:
                    return png
    return None

"""A chart's still picture. One that the course's notebooks already hold is not drawn again."""

import base64
import hashlib
import json
from contextlib import suppress
from typing import Any

import vl_convert

from osdg_kit._core.resources import shipped
from osdg_kit.views.toolkit.pictures import Spec, to_svg

_SCALE = 1.5


def still(spec: Spec) -> tuple[bytes, dict[str, Any]]:
    """The PNG, and the metadata to save with it, which has a digest of all that it shows."""
    # The schema's address changes with Altair's version, and nothing in the picture with it.
    shown = json.dumps([spec | {"$schema": None}, _SCALE], sort_keys=True)
    digest = hashlib.sha256(shown.encode()).hexdigest()
    png = _saved(digest) or vl_convert.svg_to_png(to_svg(spec), scale=_SCALE)
    return png, {"width": round(int.from_bytes(png[16:20]) / _SCALE), "digest": digest}


def _saved(digest: str) -> bytes | None:
    for path in shipped("notebooks").glob("[0-9][0-9]_*.ipynb"):
        # In a checkout these are the reader's own files, and may be in any state.
        with suppress(OSError, ValueError, LookupError):
            if digest.encode() in (text := path.read_bytes()):
                for cell in json.loads(text)["cells"]:
                    for output in cell.get("outputs", ()):
                        if output.get("metadata", {}).get("image/png", {}).get("digest") == digest:
                            return base64.b64decode("".join(output["data"]["image/png"]))
    return None

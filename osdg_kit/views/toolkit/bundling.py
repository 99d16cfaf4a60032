"""Scripts with Vega inside them, so that a chart needs no network."""

import hashlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs
import vl_convert

from osdg_kit._core.files import write_file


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

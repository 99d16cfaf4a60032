"""Notice when a lecture reads something of the user's, which may differ at the next build."""

import os
import sys
from pathlib import Path
from typing import Any

import platformdirs

from osdg_kit._core.resources import shipped

_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr")


def watch_inputs(scratch: str, notebook: Path) -> list[str]:
    """A list that, for the rest of this process, gains each outside file or address that is used.

    The notebook, the package, its data and the libraries are not outside, since the cache knows
    when those change.
    """
    package = [Path(__file__).parents[1], shipped("data")]
    cache = platformdirs.user_cache_path("osdg-kit", appauthor=False)
    others = [scratch, sys.prefix, sys.base_prefix, *_SYSTEM]
    known = [notebook, *package, cache, *map(Path, others)]
    inside = [place.resolve() for place in known]
    inputs: list[str] = []

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("tempfile.mkdtemp", "tempfile.mkstemp"):
            inside.append(Path(os.fsdecode(arguments[0])).resolve())
        if event in ("socket.connect", "sqlite3.connect"):
            inputs.append(event)
        if event in ("open", "os.listdir", "os.scandir") and isinstance(arguments[0], str | Path):
            # Python lists the folders on its own path at every import.
            if os.fspath(arguments[0]) in sys.path:
                return
            path = Path(arguments[0]).resolve()
            if not any(path.is_relative_to(folder) for folder in inside):
                inputs.append(str(path))

    sys.addaudithook(note)
    return inputs

"""Each lecture as it was last built, for as long as nothing that it was made from has changed."""

import glob
import hashlib
import importlib.metadata
import os
import pickle
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from osdg_kit._core.files import write_file
from osdg_kit._core.resources import shipped
from osdg_kit.site.lectures import Lecture

_PACKAGE = Path(__file__).parents[1]
_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr")


class Cache:
    """For one value of `--seconds`, and the package, data and libraries that are installed."""

    def __init__(self, notebooks: Iterable[Path], seconds: float) -> None:
        folder = platformdirs.user_cache_path("osdg-kit", appauthor=False) / "lectures"
        installed = [*_PACKAGE.rglob("*"), *shipped("data").rglob("*")]
        sources = [file for file in installed if file.suffix != ".pyc"]
        libraries = [f"{each.name} {each.version}" for each in importlib.metadata.distributions()]
        common = _digest(f"{seconds} {sorted(libraries)}", sources)
        self._files = {}
        for path in notebooks:
            self._files[path] = folder / f"{path.stem}.{_digest(common, [path])}"

    def unchanged(self) -> dict[Path, Lecture]:
        """The lectures that need not be run again, by their notebooks."""
        files = filter(Path.exists, self._files.values())
        lectures = [pickle.loads(file.read_bytes()) for file in files]
        return {lecture.path: lecture for lecture in lectures}

    def put(self, lecture: Lecture) -> None:
        file = self._files[lecture.path]
        with suppress(OSError, ValueError):  # it only saves time
            for earlier in file.parent.glob(f"{glob.escape(file.stem)}.*"):
                earlier.unlink()
            write_file(file, pickle.dumps(lecture))


def _digest(text: str, files: Iterable[Path]) -> str:
    digest = hashlib.sha256(text.encode())
    for file in sorted(filter(Path.is_file, files)):
        digest.update(bytes(file) + file.read_bytes())
    return digest.hexdigest()[:32]


def watch_inputs(scratch: str, notebook: Path) -> list[str]:
    """A list that, for the rest of this process, gains each outside file or address that is used.

    The notebook, the package, its data and the libraries are not outside, since the cache knows
    when those change.
    """
    cache = platformdirs.user_cache_path("osdg-kit", appauthor=False)
    known = [notebook, _PACKAGE, shipped("data"), cache, scratch, sys.prefix, sys.base_prefix]
    inside = [Path(str(place)).resolve() for place in [*known, *_SYSTEM]]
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

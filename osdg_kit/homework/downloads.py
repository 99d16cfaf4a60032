"""The files that students handed in, from a folder or a zip, and what their names say."""

import re
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from osdg_kit._core.tables import File, open_zip, read_file
from osdg_kit.homework.notebooks import MAX_NOTEBOOK, Cell, read_cells

_MAX_ZIP = 2_000_000_000
_CLUTTER = re.compile(r"\..*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini")
# "Ida Voss_4411_assignsubmission_file" is Moodle's, and "vossida_LATE_4411_90210_" is Canvas's.
_SITE_NAMES = {
    "Moodle": re.compile(r"(?P<name>.+?)_(?P<number>\d+)_assignsubmission_[a-z]+"),
    "Canvas": re.compile(
        r"(?P<name>.+?)_(LATE_|late_)?(?P<number>\d+)_(\d{3,}(?=_)|(?=text|link))"
    ),
}
# In a zip, a password and a compression that Python lacks are each a RuntimeError.
_UNREADABLE = (ValueError, OSError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError)

# By path, a function that gives each file's bytes.
_Readers = dict[PurePosixPath, Callable[[], bytes]]


class SiteName(NamedTuple):
    """The start of a name that a course site gave to a file or a folder."""

    site: str
    student: str
    number: str
    prefix: str


class HandedIn(NamedTuple):
    """A file, with its cells if it is a notebook, and otherwise the reason why it is skipped."""

    path: PurePosixPath
    cells: list[Cell]
    skipped: str = ""

    def site_name(self) -> SiteName | None:
        """How Moodle or Canvas named this file, if one of them did."""
        for part in self.path.parts:
            for site, pattern in _SITE_NAMES.items():
                found = pattern.match(part)
                if found:
                    return SiteName(site, found["name"], found["number"], found[0])
        return None

    def top_name(self) -> str:
        """The name of its outermost folder, or its own name without the ending."""
        top = self.path.parts[0]
        if len(self.path.parts) > 1:
            return re.sub(r"\.zip$", "", top, flags=re.IGNORECASE)
        return re.sub(r"\.ipynb.*$|\.\w+$", "", top, flags=re.IGNORECASE)


def read_download(download: Path) -> list[HandedIn]:
    """Every file in a folder or a zip. A student's own zip gives the notebooks that are in it."""
    readers: _Readers = {}
    if download.is_dir():
        for file in sorted(filter(Path.is_file, download.rglob("*"))):
            readers[PurePosixPath(file.relative_to(download).as_posix())] = partial(_bytes_of, file)
    elif download.suffix.lower() == ".zip":
        readers = _members(read_file(download, max_bytes=_MAX_ZIP), _MAX_ZIP)
    else:
        raise ValueError(f"{download} is not a folder or a zip of the students' notebooks.")
    files = []
    for path, read in readers.items():
        files += _handed_in(path, read)
    if not any(_is_notebook(file.path) for file in files):
        raise ValueError(f"{download} has no notebooks in it.")
    return files


def _handed_in(path: PurePosixPath, read: Callable[[], bytes]) -> list[HandedIn]:
    """What one file comes to: nothing if it is clutter, and several notebooks if it is a zip."""
    if any(_CLUTTER.fullmatch(part) for part in path.parts):
        return []
    try:
        if _is_notebook(path):
            return [HandedIn(path, read_cells(File("it", read())))]
        if path.suffix.lower() != ".zip":
            return [HandedIn(path, [], skipped="it is not a notebook")]
        members = _members(File("it", read()), MAX_NOTEBOOK)
    except _UNREADABLE as error:
        return [HandedIn(path, [], skipped=str(error).rstrip("."))]
    found = []
    for inner in filter(_is_notebook, members):
        found += _handed_in(path / inner, members[inner])
    return found or [HandedIn(path, [], skipped="it holds no notebook")]


def _is_notebook(path: PurePosixPath) -> bool:
    """Browsers save a notebook as NAME.ipynb.json or NAME.ipynb.txt, too."""
    return path.name.lower().endswith((".ipynb", ".ipynb.json", ".ipynb.txt"))


def _bytes_of(file: Path) -> bytes:
    # An unpacked zip can hold a link, and a link could lead to the teacher's solution.
    if file.is_symlink():
        raise ValueError("it is a link to another file")
    return read_file(file, max_bytes=MAX_NOTEBOOK).data


def _members(file: File, max_bytes: int) -> _Readers:
    """A reader for each file in a zip. Nothing is unpacked to the disk."""
    archive = open_zip(file, max_bytes=max_bytes)

    def read(name: str) -> bytes:
        with archive.open(name) as member:
            return member.read(MAX_NOTEBOOK + 1)  # enough to tell that it is too large

    readers: _Readers = {}
    for name in sorted(member.filename for member in archive.infolist() if not member.is_dir()):
        # Some Windows programs write backslashes. A leading slash would hide whose file it is.
        path = PurePosixPath(name.replace("\\", "/").lstrip("/"))
        readers[path] = partial(read, name)
    return readers

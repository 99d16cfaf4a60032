"""The files that students handed in, from a folder or a zip, and what their names say."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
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
# A password, and a compression that Python lacks, are each a RuntimeError.
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError)


class SiteName(NamedTuple):
    """The start of a name that a course site gave to a file or a folder."""

    site: str
    student: str
    number: str
    prefix: str


@dataclass(frozen=True)
class HandedIn:
    """A file, with its cells if it is a notebook, and otherwise the reason why it is skipped."""

    path: PurePosixPath
    cells: list[Cell] = field(default_factory=list)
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
    if download.is_dir():
        readers: dict[str, Callable[[], bytes]] = {}
        for file in sorted(download.rglob("*")):
            if file.is_file():
                readers[file.relative_to(download).as_posix()] = partial(_bytes_of, file)
    elif download.suffix.lower() == ".zip":
        readers = _members(read_file(download, max_bytes=_MAX_ZIP), _MAX_ZIP)
    else:
        raise ValueError(f"{download} is not a folder or a zip of the students' notebooks.")

    files = []
    for path, read in _without_clutter(readers):
        if path.suffix.lower() == ".zip":
            files += _notebooks_in_zip(path, read)
        else:
            files.append(_handed_in(path, read))
    if not any(_is_notebook(file.path) for file in files):
        raise ValueError(f"{download} has no notebooks in it.")
    return files


def _handed_in(path: PurePosixPath, read: Callable[[], bytes]) -> HandedIn:
    if not _is_notebook(path):
        return HandedIn(path, skipped="it is not a notebook")
    try:
        return HandedIn(path, read_cells(File("it", read())))
    except (ValueError, OSError, *_BAD_ZIP) as error:
        return HandedIn(path, skipped=str(error).rstrip("."))


def _notebooks_in_zip(path: PurePosixPath, read: Callable[[], bytes]) -> list[HandedIn]:
    try:
        members = _members(File("it", read()), MAX_NOTEBOOK)
    except (ValueError, OSError, *_BAD_ZIP) as error:
        return [HandedIn(path, skipped=str(error).rstrip("."))]
    found = []
    for inner, read_inner in _without_clutter(members):
        if _is_notebook(inner):
            found.append(_handed_in(path / inner, read_inner))
    return found or [HandedIn(path, skipped="it holds no notebook")]


def _is_notebook(path: PurePosixPath) -> bool:
    """Browsers save a notebook as NAME.ipynb.json or NAME.ipynb.txt, too."""
    return path.name.lower().endswith((".ipynb", ".ipynb.json", ".ipynb.txt"))


def _bytes_of(file: Path) -> bytes:
    # An unpacked zip can hold a link, and a link could lead to the teacher's solution.
    if file.is_symlink():
        raise ValueError("it is a link to another file")
    return read_file(file, max_bytes=MAX_NOTEBOOK).data


def _members(file: File, max_bytes: int) -> dict[str, Callable[[], bytes]]:
    """A reader for each file in a zip. Nothing is unpacked to the disk."""
    archive = open_zip(file, max_bytes=max_bytes)

    def read(name: str) -> bytes:
        with archive.open(name) as member:
            return member.read(MAX_NOTEBOOK + 1)  # enough to tell that it is too large

    names = sorted(member.filename for member in archive.infolist() if not member.is_dir())
    return {name: partial(read, name) for name in names}


def _without_clutter(
    readers: dict[str, Callable[[], bytes]],
) -> Iterator[tuple[PurePosixPath, Callable[[], bytes]]]:
    for name, read in readers.items():
        # Some Windows programs write backslashes. A leading slash would hide whose file it is.
        path = PurePosixPath(name.replace("\\", "/").lstrip("/"))
        if not any(_CLUTTER.fullmatch(part) for part in path.parts):
            yield path, read

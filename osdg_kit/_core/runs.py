"""Read a run folder, or its zip: `run.json`, an append-only journal, and the tables from those.

docs/reference/run-folders.md describes the format.
"""

import atexit
import contextlib
import itertools
import json
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from osdg_kit import __version__
from osdg_kit._core import checks, older_folders
from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import (
    Entry,
    decode,
    encode,
    lines_of,
    unsaved_lines,
)
from osdg_kit._core.text import listing

FORMAT_VERSION = 1
HEADER = "run.json"
JOURNAL = "calls.jsonl"
VERSIONS = "versions"
# This is not called run.json, so that nothing takes a version for a run of its own.
VERSION_HEADER = "version.json"
IN_FLIGHT = ".in-flight.jsonl"
# A study keeps this at its root, which can be a run's own folder.
SPENDING_RECORD = "osdg-spending.jsonl"
# What a file manager, Jupyter or a killed writer leaves in a folder that is otherwise empty.
_LITTER = re.compile(r"\.(.*lock|.*partial|DS_Store|ipynb_checkpoints)|Thumbs\.db|desktop\.ini")

Location = str | os.PathLike[str]

MAX_UNPACKED = 2_000_000_000
# A run of this project has the first, and a run of the dictator paper's own code has the second.
_RUN_FILES = (HEADER, "rounds.jsonl")
_REMEDY = "Unzip it, and name the run's folder."
# The folder that each zip was unpacked to, by the zip's path, size and time.
_copies: dict[tuple[Path, int, int], Path] = {}


class Run:
    """A run folder to read. With no path, an empty run that exists nowhere."""

    def __init__(self, path: Path | None = None, header: Mapping[str, Any] | None = None) -> None:
        self.path = path
        self.header = dict(header or {})
        # Whether this is an earlier version, whose journal ends where it ended then.
        self.is_earlier = False
        self._unsaved: list[bytes] = []

    @property
    def version(self) -> int:
        """The number of this version of the folder's result, from 1."""
        return self.header.get("version", 1)

    def version_folder(self, number: int) -> Path:
        """Where the header and the tables of an earlier version are kept."""
        assert self.path is not None
        return self.path / VERSIONS / str(number)

    def table_file(self, name: str) -> Path:
        """The file of one of this version's tables, such as "matches.csv"."""
        assert self.path is not None
        if self.is_earlier:
            return self.version_folder(self.version) / name
        return self.path / name

    def entries(self, kind: str | None = None) -> Iterator[Entry]:
        """The journal from its start, or its entries of one kind, a line at a time."""
        return (entry for _, entry in self.located(kind))

    def entry_at(self, offset: int) -> Entry | None:
        """The entry that `located` found there, or whatever is there now."""
        assert self.path is not None
        with contextlib.suppress(OSError), (self.path / JOURNAL).open("rb") as lines:
            lines.seek(offset)
            return self._entry_in(lines.readline())
        return None

    def located(self, kind: str | None = None) -> Iterator[tuple[int, Entry]]:
        """The same as `entries`, each with the offset of its line."""
        number = 0
        offset = 0
        for number, line in enumerate(self._lines(), start=1):
            entry = self._entry_in(line)
            if entry is not None:
                if kind is None or entry.get("kind") == kind:
                    yield offset, entry
            # A line with no ending was torn by a kill, or is still being written.
            elif line.endswith(b"\n") and line.strip():
                raise UserError(
                    f"Line {number} of {JOURNAL} in {self.path} is damaged. Delete that "
                    "line and keep the others: only what it held will be asked again."
                )
            offset += len(line)
        self._check_length(number)

    def _entry_in(self, line: bytes) -> Entry | None:
        """The entry in a line of the journal, or None if the line is damaged."""
        entry = decode(line)
        if entry is not None:
            try:
                older_folders.upgrade_entry(entry, self.header)
            except (LookupError, TypeError):
                return None
        return entry

    def _lines(self) -> Iterator[bytes]:
        if self.path is None:
            yield from list(self._unsaved)
        elif self.is_earlier:
            yield from itertools.islice(lines_of(self.path / JOURNAL), self.header["entries"])
        else:
            yield from lines_of(self.path / JOURNAL)
            yield from unsaved_lines(str(self.header.get("id")))

    def _check_length(self, lines: int) -> None:
        """Refuse a journal that is behind its tables, which the next write would replace."""
        if self.path is None or not any(self.path.glob("*.csv")):
            return
        expected = self.header.get("entries", 0)
        # One line may be gone, as the message about a damaged one advises.
        is_short = lines + 1 < expected
        is_missing = expected > 0 and not (self.path / JOURNAL).exists()
        if is_short or is_missing:
            raise UserError(
                f"The tables in {self.path} show replies that its {JOURNAL} lacks: the file is "
                "missing or out of date. If the folder is being synced or copied, let that finish. "
                "If the file is lost for good, move the .csv files elsewhere, where they can still "
                "be loaded, and what is missing will be asked again. Nothing was changed."
            )


@contextlib.contextmanager
def damage_check(run: Run, file: str = HEADER) -> Iterator[None]:
    """Report a missing or misshapen field, met while reading `run`, as damage to `file`."""
    try:
        yield
    except UserError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        cause = str(error).rstrip(".")
        if isinstance(error, KeyError):
            cause = f"it lacks {error}"
        remedy = "Delete that line, and run again"
        if HEADER in file:
            remedy = "Restore it from a copy"
        raise UserError(f"{file} is damaged in {run.path}: {cause}. {remedy}.") from None


def read_run(path: Location, game: str | None = None, *, version: int | None = None) -> Run:
    """Open a folder or its zip, of this game or any. It takes no lock, so a live run opens too.

    `version` chooses an earlier result. So does the path of its folder, `RUN/versions/1`.
    """
    folder = as_folder(path)
    if (folder / VERSION_HEADER).is_file() and folder.name.isdecimal():
        return read_run(folder.parent.parent, game, version=version or int(folder.name))
    file = unzipped(folder) / HEADER
    if not file.is_file():
        raise UserError(f"{folder} is not a run folder: it has no {HEADER}.")
    latest = Run(file.parent, _read_header(file, folder, game))
    if version is None:
        return latest
    version = checks.whole(f"The version of {folder}", version, 1, latest.version)
    if version == latest.version:
        return latest
    file = latest.version_folder(version) / VERSION_HEADER
    if not file.is_file():
        raise UserError(f"Version {version} of {folder} cannot be opened, since {file} is gone.")
    earlier = Run(latest.path, _read_header(file, folder, game))
    if "entries" not in earlier.header:
        raise UserError(f"{file} is damaged: it does not say where its journal ends.")
    earlier.is_earlier = True
    return earlier


def _read_header(file: Path, folder: Path, game: str | None) -> Entry:
    header = decode(file.read_bytes())
    if header is None or not isinstance(header.get("format_version"), int):
        raise UserError(f"{file} is damaged, or was not written by osdg-kit.")
    if header["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"{folder} has format version {header['format_version']}, and this osdg-kit "
            f"({__version__}) reads up to version {FORMAT_VERSION}. Upgrade osdg-kit."
        )
    if game not in (None, header.get("game")):
        raise UserError(f"{folder} holds a run of the {header.get('game')} game, not {game}.")
    if not isinstance(header.get("settings"), dict):
        raise UserError(f"{file} is damaged: it has no settings.")
    # The version names a folder, and anyone may have written this file.
    if not isinstance(header.get("version", 1), int):
        raise UserError(f"{file} is damaged: its version is not a whole number.")
    with damage_check(Run(folder)):
        older_folders.upgrade_header(header, file.parent)
    return header


def peek_run(path: Location | None, header: Mapping[str, Any], *, fixed: Iterable[str] = ()) -> Run:
    """What a `Writer` with these arguments would find, with its refusals. Writes nothing."""
    if path is None:
        return Run()
    folder = as_folder(path)
    refuse_writing(folder)
    if not (folder / HEADER).exists():
        if folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file. A run needs a new or empty folder.")
        names = {file.name for file in folder.glob("*")} - {IN_FLIGHT, SPENDING_RECORD}
        others = sorted(name for name in names if not _LITTER.fullmatch(name))
        if others:
            raise UserError(
                f"{folder} is not a run folder, and it holds {listing(others, most=3)}. "
                "Choose a new or empty folder."
            )
        return Run()
    run = read_run(folder, header["game"])
    for name in fixed:
        old = _setting(run.header, name)
        new = _setting(json.loads(encode(header)), name)
        if old != new:
            raise UserError(
                f"{folder} holds a run with another {name}: {old!r}, not {new!r}. "
                "Go on with the same one, or choose a new folder."
            )
    run._check_length(sum(1 for _ in run._lines()))
    return run


def as_folder(path: Location) -> Path:
    """The absolute path of a folder that a user named."""
    if not isinstance(path, str | os.PathLike) or not str(path).strip():
        raise UserError(f"A run folder is a path such as 'runs/first', not {path!r}.")
    return Path(path).expanduser().absolute()


def _setting(header: Mapping[str, Any], name: str) -> Any:
    return header.get("settings", {}).get(name, header.get(name))


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def unzipped(path: Path) -> Path:
    """The folder of the one run in a zip, at any depth. Any other path comes back as it is."""
    if not is_zip(path):
        return path
    key = path.resolve(), path.stat().st_size, path.stat().st_mtime_ns
    if key not in _copies or not _copies[key].exists():
        try:
            with zipfile.ZipFile(path) as archive:
                _copies[key] = _unpack(archive, path)
        # A password, and a compression that Python lacks, are each a RuntimeError.
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError):
            raise UserError(f"{path} is damaged, or has a password. {_REMEDY}") from None
    return _copies[key]


def refuse_writing(path: Path) -> None:
    """What was written to a zip's temporary copy would be lost, paid replies included."""
    zips = [zip_file for (zip_file, _, _), copy in _copies.items() if path.is_relative_to(copy)]
    if is_zip(path):
        zips.append(path)
    if zips:
        raise UserError(f"{zips[0]} is a zip, which is only read. {_REMEDY}")


def _unpack(archive: zipfile.ZipFile, path: Path) -> Path:
    members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED:
        raise UserError(f"{path} unpacks to more than {MAX_UNPACKED / 1e9:g} GB. {_REMEDY}")
    for member in members:
        member.filename = member.filename.replace("\\", "/")  # Some Windows programs write these.
    scratch = tempfile.mkdtemp(prefix="osdg-unzipped-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    # A run of the paper's code is known by its folder's name, which may be the zip's own.
    top = Path(scratch, path.stem.strip(".") or "run")
    archive.extractall(top, members)  # It writes nothing outside that folder.
    runs = sorted({file.parent for file in top.rglob("*") if file.name in _RUN_FILES})
    if not runs:
        raise UserError(f"{path} holds no run.json. Unzip it, and name the file to open.")
    if len(runs) > 1:
        names = listing((run.relative_to(top).as_posix() for run in runs), 4)
        raise UserError(f"{path} holds {len(runs):,} runs: {names}. {_REMEDY}")
    return runs[0]

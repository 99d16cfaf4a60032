"""Run folders: `run.json`, an append-only journal, and the tables derived from it.

docs/reference/run-folders.md describes the format.
"""

import contextlib
import itertools
import json
import os
import re
import sys
import threading
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import pandas as pd
from filelock import FileLock, Timeout

from osdg_kit import __version__
from osdg_kit._core import checks
from osdg_kit._core.archives import refuse_writing, unzipped
from osdg_kit._core.errors import UserError
from osdg_kit._core.files import replace_file
from osdg_kit._core.journal import (
    Entry,
    Journal,
    decode,
    disk_error,
    encode,
    lines_of,
    unsaved_lines,
)
from osdg_kit._core.text import listing
from osdg_kit._core.versions import VERSION_HEADER, VERSIONS, describe_changes, keep_version

FORMAT_VERSION = 1
HEADER = "run.json"
JOURNAL = "calls.jsonl"
IN_FLIGHT = ".in-flight.jsonl"
# A study keeps this at its root, which can be a run's own folder.
SPENDING_RECORD = "osdg-spending.jsonl"
_LOCK = ".lock"
# Seconds to wait for a lock that `is_being_written` may have taken for a moment.
_LOCK_PATIENCE = 0.1
# What a file manager, Jupyter or a killed writer leaves in a folder that is otherwise empty.
_LITTER = re.compile(r"\.(.*lock|.*partial|DS_Store|ipynb_checkpoints)|Thumbs\.db|desktop\.ini")

Location = str | os.PathLike[str]


class Run:
    """A run folder to read. With no path, an empty run that exists nowhere."""

    def __init__(self, path: Path | None = None, header: Mapping[str, Any] | None = None) -> None:
        self.path = path
        self.header = dict(header or {})
        # Puts a header in today's spelling, so that it can be compared with a new one.
        self.spelling: Callable[[Any], Any] = lambda value: value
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
        with contextlib.suppress(OSError), (Path(str(self.path)) / JOURNAL).open("rb") as lines:
            lines.seek(offset)
            return decode(lines.readline())
        return None

    def located(self, kind: str | None = None) -> Iterator[tuple[int, Entry]]:
        """The same as `entries`, each with the offset of its line."""
        number = offset = 0
        for number, line in enumerate(self._lines(), start=1):
            entry = decode(line)
            if entry is None:
                if line.endswith(b"\n") and line.strip():  # else torn by a kill, or being written
                    raise UserError(
                        f"Line {number} of {JOURNAL} in {self.path} is damaged. Delete that "
                        "line and keep the others: only what it held will be asked again."
                    )
            elif kind is None or entry.get("kind") == kind:
                yield offset, entry
            offset += len(line)
        self._check_length(number)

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
        # One line may be gone, as the message about a damaged one advises.
        if lines + 1 < self.header.get("entries", 0) or (not lines and self._shows_replies()):
            raise UserError(
                f"The tables in {self.path} show replies that its {JOURNAL} lacks: the file is "
                "missing or out of date. If the folder is being synced or copied, let that finish. "
                "If the file is lost for good, move the .csv files elsewhere, where they can still "
                "be loaded, and what is missing will be asked again. Nothing was changed."
            )

    def _shows_replies(self) -> bool:
        assert self.path is not None
        if "entries" in self.header:
            return self.header["entries"] > 1 or (
                self.header["entries"] == 1 and not (self.path / JOURNAL).exists()
            )
        # Older folders do not count their entries.
        verdicts = lines_of(self.path / "verdicts.csv")
        if any(re.search(rb",(model|teacher),\s*$", row) for row in verdicts):
            return True
        kinds = {player.get("kind") for player in self.header.get("players", ())}
        return bool(kinds & {"model", "person"}) and not (self.path / JOURNAL).exists()


@contextlib.contextmanager
def damage_check(run: Run, file: str = HEADER) -> Iterator[None]:
    """Report a missing or misshapen field, met while reading `run`, as damage to `file`."""
    try:
        yield
    except UserError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        remedy = "Restore it from a copy" if HEADER in file else "Delete that line, and run again"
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
    return header


def peek_run(
    path: Location | None,
    header: Mapping[str, Any],
    *,
    fixed: Iterable[str] = (),
    spelling: Callable[[Any], Any] = lambda value: value,
) -> Run:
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
    run.spelling = spelling
    for name in fixed:
        old, new = _setting(run.header, name), _setting(json.loads(encode(header)), name)
        if spelling(old) != spelling(new):
            raise UserError(
                f"{folder} holds a run with another {name}: {old!r}, not {new!r}. "
                "Go on with the same one, or choose a new folder."
            )
    run._check_length(sum(1 for _ in run._lines()))
    return run


class Writer(Run):
    """The one writer of a run folder. With no path it keeps its journal in memory.

    `header` has `game`, `settings`, `seed` and the players. `fixed` names the settings, or
    top-level fields, that a resumed run may not change; they are compared under `spelling`.
    The other fields replace the stored ones. If that changes any, what the folder held is first
    kept as an earlier version.
    """

    def __init__(
        self,
        path: Location | None,
        header: Mapping[str, Any],
        *,
        fixed: Iterable[str] = (),
        spelling: Callable[[Any], Any] = lambda value: value,
    ) -> None:
        super().__init__(None, {"format_version": FORMAT_VERSION, **header})
        self._journal: Journal | None = None
        self._guard = threading.RLock()
        self._made: set[str] = set()
        self._new = False
        if path is not None:
            self._open(as_folder(path), fixed=tuple(fixed), spelling=spelling)

    def save_as(self, path: Location) -> None:
        """Move a run that is in memory to a new folder, and go on writing there."""
        with self._guard:
            if self.path is not None:
                raise UserError(f"This run is already saved in {self.path}.")
            if peek_run(path, self.header).path is not None:
                raise UserError(f"{path} already holds a run. Choose a new folder.")
            self._open(as_folder(path))
            self._write(*self._unsaved)
            self._unsaved.clear()

    def append(self, kind: str, /, **fields: Any) -> Entry:
        """Add an entry to the journal. It survives a kill once this returns."""
        entry = {"kind": kind, "time": _now(), **fields}
        with self._guard:
            self._write(encode(entry) + b"\n")
        return entry

    def update(self, **fields: Any) -> None:
        """Replace top-level fields of `run.json`."""
        with self._guard:
            self.header = json.loads(encode({**self.header, **fields}))
            self._replace(HEADER, encode(self.header, indent=2) + b"\n")

    def write_table(self, name: str, table: pd.DataFrame, *, index: bool = False) -> bool:
        """Replace the table `name`, such as "verdicts.csv", in one step, and say whether it was."""
        if self.path is None:
            return False
        text = table.to_csv(index=index, lineterminator="\r\n")
        try:
            self._replace(name, text.encode("utf-8", "backslashreplace"))
        except PermissionError:
            warnings.warn(
                f"{self.path / name} could not be replaced: is it open in Excel? Nothing is "
                "lost. Close it and run this again, which repeats no call.",
                stacklevel=2,
            )
            return False
        return True

    def close(self) -> None:
        """Let another writer in, whatever state the disk is in."""
        with self._guard:
            if self._journal is not None and self._lock.is_locked:
                try:
                    self._journal.append()
                    if self.header.get("entries") != self._journal.length:
                        self.update(entries=self._journal.length)
                finally:
                    self._journal.close()
                    self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error and self._new and self.path and self._journal and not any(self._lines()):
            # A first try that bought nothing, such as a misspelt model, must not claim the folder.
            self._journal.close()
            for name in {JOURNAL, *self._made}:
                (self.path / name).unlink(missing_ok=True)
            self._lock.release()
        self.close()

    def _open(self, folder: Path, **comparison: Any) -> None:
        peek_run(folder, self.header, **comparison)  # refuse before touching the folder
        self._lock = FileLock(folder / _LOCK, thread_local=False)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(timeout=_LOCK_PATIENCE)
            before = peek_run(folder, self.header, **comparison)
            with damage_check(before):
                changes = describe_changes(before, self.header)
            stored = before.header
            self.path, self._new = folder, not stored
            settings = {**stored.get("settings", {}), **self.header.get("settings", {})}
            self.header = (
                {"seed": None, "created": _now(), "id": uuid.uuid4().hex} | stored | self.header
            )
            self.header |= {
                name: stored[name] for name in comparison.get("fixed", ()) if name in stored
            }
            if not stored:
                self.update()  # A folder with a journal and no header could not be resumed.
            self._journal = Journal(folder / JOURNAL, self.header["id"])
            self._journal.append()
            if changes:
                old_header = stored | {"version": before.version, "entries": self._journal.length}
                keep_version(folder, before.version_folder(before.version), old_header)
                self.header["version"] = before.version + 1
                print(changes, file=sys.stderr, flush=True)
            self.update(settings=settings, osdg_kit=__version__)
        except Timeout:
            raise UserError(
                f"Another run is writing to {folder}. Wait for it, stop it, or choose a new folder."
            ) from None
        except BaseException as error:
            if self._journal is not None:
                self._journal.close()
            self._lock.release()
            raise disk_error(folder, error) if isinstance(error, OSError) else error from None

    def _check_length(self, lines: int) -> None:
        """It was checked as the folder was opened."""

    def _lines(self) -> Iterator[bytes]:
        with self._guard, contextlib.suppress(UserError):
            self._write()  # the file may have been replaced since the last entry
        return super()._lines()

    def _write(self, *lines: bytes) -> None:
        if self._journal is None:
            self._unsaved += lines
        elif self._lock.is_locked:
            self._journal.append(*lines)
        elif lines:
            raise ValueError(f"The run in {self.path} is closed.")

    def _replace(self, name: str, data: bytes) -> None:
        if self.path is None:
            return
        try:
            with self._guard:
                replace_file(self.path / name, data)
        except PermissionError:
            raise
        except OSError as error:
            raise disk_error(self.path / name, error) from None
        self._made.add(name)


def is_being_written(folder: Path) -> bool:
    """Whether a `Writer`, in any process, has this run folder open."""
    if not (folder / _LOCK).exists():
        return False
    try:
        with FileLock(folder / _LOCK, timeout=0):
            return False
    except Timeout:
        return True


def as_folder(path: Location) -> Path:
    """The absolute path of a folder that a user named."""
    if not isinstance(path, str | os.PathLike) or not str(path).strip():
        raise UserError(f"A run folder is a path such as 'runs/first', not {path!r}.")
    return Path(path).expanduser().absolute()


def _setting(header: Mapping[str, Any], name: str) -> Any:
    return header.get("settings", {}).get(name, header.get(name))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")

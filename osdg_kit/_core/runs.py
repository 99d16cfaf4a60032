"""Run folders: `run.json`, an append-only journal, and the tables derived from it.

docs/reference/run-folders.md describes the format.
"""

import json
import os
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, Self

import pandas as pd
from filelock import FileLock, Timeout

from osdg_kit import __version__
from osdg_kit._core.text import listing

FORMAT_VERSION = 1
HEADER = "run.json"
JOURNAL = "calls.jsonl"
_LOCK = ".lock"
_PARTIAL = ".partial"
# What a file manager, Jupyter or a killed writer leaves in a folder that is otherwise empty.
_LITTER = {_LOCK, _PARTIAL, ".DS_Store", "Thumbs.db", "desktop.ini", ".ipynb_checkpoints"}

Entry = dict[str, Any]
Location = str | os.PathLike[str]


class Run:
    """A run folder to read. With no path, an empty run that exists nowhere."""

    def __init__(self, path: Path | None = None, header: Mapping[str, Any] | None = None) -> None:
        self.path = path
        self.header = dict(header or {})
        self._unsaved: list[bytes] = []

    def entries(self, kind: str | None = None) -> Iterator[Entry]:
        """The journal from its start, or its entries of one kind, a line at a time."""
        for number, line in enumerate(self._lines(), start=1):
            entry = _decode(line)
            if entry is None:
                if not line.endswith(b"\n"):
                    return  # torn by a kill, or still being written
                if line.strip():
                    raise ValueError(
                        f"Line {number} of {JOURNAL} in {self.path} is damaged. Delete that "
                        "line and keep the others: only what it held will be asked again."
                    )
            elif kind is None or entry.get("kind") == kind:
                yield entry

    def _lines(self) -> Iterator[bytes]:
        if self.path is None:
            yield from list(self._unsaved)
        elif (self.path / JOURNAL).exists():
            with (self.path / JOURNAL).open("rb") as journal:
                yield from journal


def read_run(path: Location, game: str) -> Run:
    """Open a folder of this game to read. It takes no lock, so a live run opens too."""
    folder = _folder(path)
    file = folder / HEADER
    if not file.is_file():
        raise ValueError(f"{folder} is not a run folder: it has no {HEADER}.")
    header = _decode(file.read_bytes())
    if header is None or not isinstance(header.get("format_version"), int):
        raise ValueError(f"{file} is damaged, or was not written by osdg-kit.")
    if header["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"{folder} has format version {header['format_version']}, and this osdg-kit "
            f"({__version__}) reads up to version {FORMAT_VERSION}. Upgrade osdg-kit."
        )
    if header.get("game") != game:
        raise ValueError(f"{folder} holds a run of the {header.get('game')} game, not {game}.")
    if not isinstance(header.get("settings"), dict):
        raise ValueError(f"{file} is damaged: it has no settings.")
    return Run(folder, header)


def peek_run(path: Location | None, header: Mapping[str, Any], *, fixed: Iterable[str] = ()) -> Run:
    """What a `Writer` with these arguments would find, with its refusals. Writes nothing."""
    if path is None:
        return Run()
    folder = _folder(path)
    if not (folder / HEADER).exists():
        if folder.exists() and not folder.is_dir():
            raise ValueError(f"{folder} is a file. A run needs a new or empty folder.")
        if others := sorted({file.name for file in folder.glob("*")} - _LITTER):
            raise ValueError(
                f"{folder} is not a run folder, and it holds {listing(others, most=3)}. "
                "Choose a new or empty folder."
            )
        return Run()
    run = read_run(folder, header["game"])
    for name in fixed:
        old, new = _setting(run.header, name), _setting(json.loads(_encode(header)), name)
        if old != new:
            raise ValueError(
                f"{folder} holds a run with another {name}: {old!r}, not {new!r}. "
                "Go on with the same one, or choose a new folder."
            )
    return run


class Writer(Run):
    """The one writer of a run folder. With no path it keeps its journal in memory.

    `header` has `game`, `settings`, `seed` and the players. `fixed` names the settings, or
    top-level fields, that a resumed run may not change. The other fields replace the stored ones.
    """

    def __init__(
        self, path: Location | None, header: Mapping[str, Any], *, fixed: Iterable[str] = ()
    ) -> None:
        super().__init__(None, {"format_version": FORMAT_VERSION, **header})
        self._journal: BinaryIO | None = None
        self._guard = threading.RLock()
        self._made: set[str] = set()
        self._new = False
        if path is not None:
            self._open(_folder(path), tuple(fixed))

    def save_as(self, path: Location) -> None:
        """Move a run that is in memory to a new folder, and go on writing there."""
        with self._guard:
            if self.path is not None:
                raise ValueError(f"This run is already saved in {self.path}.")
            if peek_run(path, self.header).path is not None:
                raise ValueError(f"{path} already holds a run. Choose a new folder.")
            self._open(_folder(path), ())
            self._write(b"".join(self._unsaved))
            self._unsaved.clear()

    def append(self, kind: str, /, **fields: Any) -> Entry:
        """Add an entry to the journal. It survives a kill once this returns."""
        entry = {"kind": kind, "time": _now(), **fields}
        with self._guard:
            self._write(_encode(entry) + b"\n")
        return entry

    def update(self, **fields: Any) -> None:
        """Replace top-level fields of `run.json`."""
        with self._guard:
            self.header = json.loads(_encode({**self.header, **fields}))
            self._replace(HEADER, _encode(self.header, indent=2) + b"\n")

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
        """Let another writer in."""
        with self._guard:
            if self._journal is not None and not self._journal.closed:
                self._journal.close()
                self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error and self._new and self.path and not any(self._lines()):
            # A first try that bought nothing, such as a misspelt model, must not claim the folder.
            assert self._journal is not None
            self._journal.close()
            for name in {JOURNAL, *self._made}:
                (self.path / name).unlink(missing_ok=True)
            self._lock.release()
        self.close()

    def _open(self, folder: Path, fixed: tuple[str, ...]) -> None:
        peek_run(folder, self.header, fixed=fixed)  # refuse before touching the folder
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(folder / _LOCK, thread_local=False)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise ValueError(
                f"Another run is writing to {folder}. Wait for it, stop it, or choose a new folder."
            ) from None
        try:
            stored = peek_run(folder, self.header, fixed=fixed).header
            self.path, self._new = folder, not stored
            settings = {**stored.get("settings", {}), **self.header.get("settings", {})}
            self.header = {**stored, **self.header}
            self.header.setdefault("seed", None)
            self.update(
                settings=settings, created=stored.get("created", _now()), osdg_kit=__version__
            )
            self._mend_last_line(folder / JOURNAL)
            self._journal = (folder / JOURNAL).open("ab")
        except BaseException:
            self._lock.release()
            raise

    def _mend_last_line(self, file: Path) -> None:
        last = b""
        for last in self._lines():  # noqa: B007
            pass
        if last and not last.endswith(b"\n"):
            with file.open("r+b") as journal:
                end = journal.seek(0, os.SEEK_END)
                if _decode(last) is None:
                    journal.truncate(end - len(last))
                else:
                    journal.write(b"\n")

    def _write(self, data: bytes) -> None:
        if self._journal is None:
            self._unsaved.append(data)
        else:
            self._journal.write(data)
            self._journal.flush()

    def _replace(self, name: str, data: bytes) -> None:
        if self.path is None:
            return
        partial = self.path / _PARTIAL
        with self._guard:
            try:
                with partial.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(partial, self.path / name)
            finally:
                partial.unlink(missing_ok=True)
            self._made.add(name)


def _folder(path: Location) -> Path:
    if not isinstance(path, str | os.PathLike) or not str(path).strip():
        raise ValueError(f"A run folder is a path such as 'runs/first', not {path!r}.")
    return Path(path).expanduser().absolute()


def _setting(header: Mapping[str, Any], name: str) -> Any:
    return header.get("settings", {}).get(name, header.get(name))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _encode(value: object, indent: int | None = None) -> bytes:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    # A reply can end in half a surrogate pair, which this turns into its JSON escape.
    return text.encode("utf-8", "backslashreplace")


def _decode(data: bytes) -> Entry | None:
    try:
        value = json.loads(data)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None

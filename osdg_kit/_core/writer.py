"""Write to a run folder: one writer at a time, and without losing what it held.

When a run changes a folder's players or settings, the old header and tables are first copied to
`versions/N/`. The journal is only ever appended to, so its length is all that a version needs.
"""

import contextlib
import json
import shutil
import threading
import uuid
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import pandas as pd
from filelock import FileLock, Timeout

from osdg_kit import __version__
from osdg_kit._core.errors import UserError
from osdg_kit._core.files import replace_file
from osdg_kit._core.journal import Entry, Journal, disk_error, encode
from osdg_kit._core.runs import (
    FORMAT_VERSION,
    HEADER,
    JOURNAL,
    VERSION_HEADER,
    Location,
    Run,
    as_folder,
    damage_check,
    peek_run,
)
from osdg_kit._core.text import listing, say

_LOCK = ".lock"
# Seconds to wait for a lock that `is_being_written` may have taken for a moment.
_LOCK_PATIENCE = 0.1

# The fields of a header that list who plays.
_PLAYERS = ("strategies", "players")
# The fields that say how a run is getting on. A change to them changes no result.
_BOOKKEEPING = ("format_version", "tables_current", "caps", "addresses")
_LONGEST_VALUE_SHOWN = 40

Header = Mapping[str, Any]


class Writer(Run):
    """The one writer of a run folder. With no path it keeps its journal in memory.

    `header` has `game`, `settings`, `seed` and the players. `fixed` names the settings, or
    top-level fields, that a resumed run may not change. The other fields replace the stored ones.
    If that changes any, what the folder held is first kept as an earlier version.
    """

    def __init__(
        self, path: Location | None, header: Mapping[str, Any], *, fixed: Iterable[str] = ()
    ) -> None:
        super().__init__(None, {"format_version": FORMAT_VERSION, **header})
        self._journal: Journal | None = None
        self._thread_lock = threading.RLock()
        self._files_written: set[str] = set()
        self._is_new = False
        if path is not None:
            self._open(as_folder(path), tuple(fixed))

    def save_as(self, path: Location) -> None:
        """Move a run that is in memory to a new folder, and go on writing there."""
        with self._thread_lock:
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
        with self._thread_lock:
            self._write(encode(entry) + b"\n")
        return entry

    def update(self, **fields: Any) -> None:
        """Replace top-level fields of `run.json`."""
        with self._thread_lock:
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
        with self._thread_lock:
            if self._journal is None or not self._folder_lock.is_locked:
                return
            try:
                self._journal.flush()
                if self.header.get("entries") != self._journal.length:
                    self.update(entries=self._journal.length)
            finally:
                self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error and self._is_new and not any(self._lines()):
            # A first try that bought nothing, such as a misspelt model, must not claim the folder.
            assert self.path is not None and self._journal is not None
            self._journal.close()
            for name in {JOURNAL, *self._files_written}:
                (self.path / name).unlink(missing_ok=True)
            self._release()
        self.close()

    def _open(self, folder: Path, fixed: Iterable[str] = ()) -> None:
        peek_run(folder, self.header, fixed=fixed)  # A folder that is refused is left untouched.
        self._folder_lock = FileLock(folder / _LOCK, thread_local=False)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._folder_lock.acquire(timeout=_LOCK_PATIENCE)
            # Another writer may have changed the folder before this one had the lock.
            self._take_over(folder, peek_run(folder, self.header, fixed=fixed))
        except Timeout:
            raise UserError(
                f"Another run is writing to {folder}. Wait for it, stop it, or choose a new folder."
            ) from None
        except OSError as error:
            self._release()
            raise disk_error(folder, error) from None
        except BaseException:
            self._release()
            raise

    def _take_over(self, folder: Path, before: Run) -> None:
        """Make this run the folder's latest version. `before` is what the folder holds now."""
        with damage_check(before):
            changes = describe_changes(before, self.header)
        stored = before.header
        settings = stored.get("settings", {}) | self.header.get("settings", {})
        for_a_new_run = {"seed": None, "created": _now(), "id": uuid.uuid4().hex, "entries": 0}
        self.header = for_a_new_run | stored | self.header
        self.path = folder
        self._is_new = not stored
        if self._is_new:
            self.update()  # The header is written first, since a journal alone cannot be resumed.
        self._journal = Journal(folder / JOURNAL, self.header["id"])
        self._journal.flush()
        if changes:
            _keep_version(before, entries=self._journal.length)
            self.header["version"] = before.version + 1
            say(changes)
        self.update(settings=settings, osdg_kit=__version__)

    def _release(self) -> None:
        if self._journal is not None:
            self._journal.close()
        self._folder_lock.release()

    def _check_length(self, lines: int) -> None:
        """It was checked as the folder was opened."""

    def _lines(self) -> Iterator[bytes]:
        with self._thread_lock, contextlib.suppress(UserError):
            self._write()  # The file may have been replaced since the last entry.
        return super()._lines()

    def _write(self, *lines: bytes) -> None:
        if self._journal is None:
            self._unsaved += lines
        elif self._folder_lock.is_locked:
            self._journal.append(*lines)
        elif lines:
            raise ValueError(f"The run in {self.path} is closed.")

    def _replace(self, name: str, data: bytes) -> None:
        if self.path is None:
            return
        try:
            with self._thread_lock:
                replace_file(self.path / name, data)
        except PermissionError:
            raise
        except OSError as error:
            raise disk_error(self.path / name, error) from None
        self._files_written.add(name)


def is_being_written(folder: Path) -> bool:
    """Whether a `Writer`, in any process, has this run folder open."""
    if not (folder / _LOCK).exists():
        return False
    try:
        with FileLock(folder / _LOCK, timeout=0):
            return False
    except Timeout:
        return True


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def describe_changes(run: Run, header: Header) -> str:
    """What a run with `header` would change in a folder, or "" if it would change nothing."""
    old = run.header
    new = json.loads(encode(header))
    lines = []
    for field in _PLAYERS:
        if field in old and field in new:
            lines += _changed_players(old[field], new[field])
    lines += _changed_settings(_settings(old), _settings(new))
    if not lines:
        return ""
    assert run.path is not None
    heading = f"This differs from what the folder {run.path.name} holds."
    ending = (
        f"That result is kept as version {run.version}. "
        f"To open it, use load(folder, version={run.version})."
    )
    return "\n".join([heading, *(f"  {line}" for line in lines), ending])


def _keep_version(run: Run, entries: int) -> None:
    """Copy a run's tables and header to its version's folder. Its journal has `entries` so far."""
    assert run.path is not None
    header = run.header | {"version": run.version, "entries": entries}
    version_folder = run.version_folder(run.version)
    version_folder.mkdir(parents=True, exist_ok=True)
    for table in run.path.glob("*.csv"):
        shutil.copyfile(table, version_folder / table.name)
    # The header comes last, so a version that has one is whole.
    replace_file(version_folder / VERSION_HEADER, encode(header, indent=2) + b"\n")


def _changed_players(old_players: list[Header], new_players: list[Header]) -> list[str]:
    old = _by_name(old_players)
    new = _by_name(new_players)
    in_both = [key for key in new if key in old]
    groups = {
        "New": [key for key in new if key not in old],
        "Edited": [key for key in in_both if _changed_fields(old[key], new[key])],
        "Gone": [key for key in old if key not in new],
    }
    lines = []
    for label, keys in groups.items():
        names = [name for name, _ in keys]
        if names:
            lines.append(f"{label} ({len(names):,}): {listing(names)}")
    return lines


def _by_name(players: list[Header]) -> dict[tuple[str, int], Header]:
    """The players by name, or by seat if they have none. A count tells namesakes apart."""
    seen: Counter[str] = Counter()
    found = {}
    for seat, player in enumerate(players, start=1):
        name = player.get("name", f"player {seat}")
        seen[name] += 1
        found[name, seen[name]] = player
    return found


def _settings(header: Header) -> dict[str, Any]:
    """Everything in a header that shapes the result, apart from who plays."""
    fields = {**header, **header.get("settings", {})}
    for name in ("settings", *_PLAYERS, *_BOOKKEEPING):
        fields.pop(name, None)
    return fields


def _changed_settings(old: Header, new: Header) -> list[str]:
    lines = []
    for name in _changed_fields(old, new):
        before = repr(old[name])
        after = repr(new[name])
        if max(len(before), len(after)) > _LONGEST_VALUE_SHOWN:
            lines.append(f"Changed: {name}")
        else:
            lines.append(f"Changed: {name}, from {before} to {after}")
    return lines


def _changed_fields(old: Header, new: Header) -> list[str]:
    """The fields that differ. One that only one side records is no change."""
    return [name for name in new if name in old and old[name] != new[name]]

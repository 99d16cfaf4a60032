"""The file that a run appends to. It stays whole, and loses no line, when the disk lets it down."""

import contextlib
import hashlib
import json
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from osdg_kit._core.errors import UserError
from osdg_kit._core.files import state_folder, write_file

Entry = dict[str, Any]

# A placeholder file of this size is deleted when the disk is full, to make room for the replies
# that were in flight. Without it, a command would exit with those replies only in its memory.
_RESERVE_BYTES = 4_000_000
# The lines that a journal could not take, by run, for when there is no room anywhere.
_unsaved: dict[str, list[bytes]] = {}


class Journal:
    """`file`, open for appending. Lines that it could not take are kept under `run_id`."""

    def __init__(self, file: Path, run_id: str) -> None:
        self.file = file
        self.run_id = run_id
        self.length = 0
        self._waiting = unsaved_lines(run_id)
        with contextlib.suppress(OSError, ValueError):
            if not (state_folder() / "reserve").exists():
                write_file(state_folder() / "reserve", os.urandom(_RESERVE_BYTES))
        self._open()

    def append(self, *lines: bytes) -> None:
        self._waiting += lines
        self.flush()

    def flush(self) -> None:
        """Write the lines that are waiting, to whatever file now has the journal's name."""
        try:
            if not self._in_place():
                self._move_to_new_file()
            self._write(b"".join(self._waiting))
        except OSError as error:
            raise self._set_aside(error) from None
        self.length += len(self._waiting)
        self._waiting = []
        if _unsaved.pop(self.run_id, None) is not None:
            with contextlib.suppress(OSError):
                _spill_file(self.run_id).unlink()

    def close(self) -> None:
        self._handle.close()

    def _open(self) -> None:
        self._handle = self.file.open("a+b", buffering=0)
        self.length = 0
        # A line that the file has already need not wait any longer.
        waiting = {line.strip(): line for line in self._waiting}
        last = b"\n"
        for last in lines_of(self.file):
            self.length += 1
            waiting.pop(last.strip(), None)
        self._waiting = list(waiting.values())
        if not last.endswith(b"\n"):
            if decode(last) is None:  # torn by a kill
                self._handle.truncate(self.file.stat().st_size - len(last))
                self.length -= 1
            else:
                self._write(b"\n")

    def _write(self, data: bytes) -> None:
        end = self._handle.seek(0, os.SEEK_END)
        try:
            while data:
                written = self._handle.write(data)
                data = data[written:]
        except OSError:
            self._handle.truncate(end)  # half a line would swallow the next
            raise

    def _in_place(self) -> bool:
        held = os.fstat(self._handle.fileno())
        return self.file.exists() and os.path.samestat(held, self.file.stat())

    def _move_to_new_file(self) -> None:
        """A syncing program has put another file in this one's place: give it what it lacks."""
        fresh = len(self._waiting)
        old = self._handle
        old.seek(0)
        self._waiting = old.readall().splitlines(keepends=True) + self._waiting
        self._open()
        old.close()
        if len(self._waiting) > fresh:
            warnings.warn(
                f"{self.file} was replaced during the run, perhaps by a program that syncs the "
                "folder. The entries that the new file lacked were written to it again.",
                stacklevel=2,
            )

    def _set_aside(self, error: OSError) -> UserError:
        self._waiting = list(dict.fromkeys(self._waiting))
        _unsaved[self.run_id] = self._waiting
        try:
            (state_folder() / "reserve").unlink(missing_ok=True)
            write_file(_spill_file(self.run_id), b"".join(self._waiting))
            kept = f"in {state_folder()}"
        except (OSError, ValueError):
            kept = "in memory only, so keep this kernel running"
        return disk_error(self.file, error, f"What it could not take is kept {kept}.")


def disk_error(file: Path, error: OSError, kept: str = "No reply is lost.") -> UserError:
    """What to say when a run's file cannot be written."""
    return UserError(
        f"Cannot write {file}: {error.strerror or error}. {kept} Free some space or restore the "
        "folder, then run this again: it goes on from here, and buys nothing twice."
    )


def unsaved_lines(run_id: str) -> list[bytes]:
    """The lines of a run that its journal could not take."""
    if run_id not in _unsaved and _spill_file(run_id).exists():
        _unsaved[run_id] = list(lines_of(_spill_file(run_id)))
    return list(_unsaved.get(run_id, ()))


def lines_of(file: Path) -> Iterator[bytes]:
    """A file's lines with their endings; none if there is no file."""
    if file.exists():
        with file.open("rb") as lines:
            yield from lines


def encode(value: object, indent: int | None = None) -> bytes:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    # A reply can end in half a surrogate pair, which this turns into its JSON escape.
    return text.encode("utf-8", "backslashreplace")


def decode(data: bytes) -> Entry | None:
    with contextlib.suppress(ValueError):
        value = json.loads(data)
        if isinstance(value, dict):
            return value
    return None


def digest(value: object) -> str:
    """A short, stable name for a JSON value."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode("ascii")).hexdigest()[:32]


def _spill_file(run_id: str) -> Path:
    # The id comes from run.json, which anyone may have written.
    return state_folder() / f"unsaved-{run_id.encode().hex()[:64]}.jsonl"

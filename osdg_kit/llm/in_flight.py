"""A note, in the run folder, of each request that has been sent and not yet answered.

The provider may bill for a request that a kill cut short. The next run finds its note, and puts
it in the journal as a lost request, so that the folder's caps count it.
"""

import contextlib
from pathlib import Path

from osdg_kit._core.journal import Entry, decode, disk_error, encode, lines_of
from osdg_kit._core.runs import IN_FLIGHT


class InFlightNotes:
    """The notes of the run in `folder`. Only the run's one writer uses them."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / IN_FLIGHT

    def add(self, request: Entry) -> None:
        """Note a request, which has a "ticket", before it is sent."""
        try:
            self._append(request)
        except OSError as error:
            raise disk_error(self._file, error) from None

    def cancel(self, ticket: str) -> None:
        """Note that a request was turned away, and so costs nothing."""
        # If this cannot be written, the worst outcome is that one call too many is counted.
        with contextlib.suppress(OSError):
            self._append({"ticket": ticket, "cancelled": True})

    def requests(self) -> list[Entry]:
        """The requests that were noted and not cancelled. The journal has those that ended."""
        latest = {}
        for line in lines_of(self._file):
            note = decode(line)
            if note is not None:  # A line that a kill tore was for a request not yet sent.
                latest[note["ticket"]] = note
        return [note for note in latest.values() if not note.get("cancelled")]

    def clear(self) -> None:
        """Forget them all, once the journal has every one that may be billed."""
        with contextlib.suppress(OSError):
            self._file.unlink()

    def _append(self, note: Entry) -> None:
        with self._file.open("ab") as stream:
            stream.write(encode(note) + b"\n")

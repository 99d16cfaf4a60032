"""A study is several run folders under one, with one budget and one record of its spending.

The record is a file of JSON lines at the study's root, and is only ever appended to. A call is
"reserved" there before it is sent, and "settled" or "released" afterwards. Every change is made
under one lock, so threads and processes all see the same count.
"""

import contextlib
import os
import threading
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import Entry, decode, disk_error, encode
from osdg_kit._core.runs import HEADER, SPENDING_RECORD, Location, as_folder, read_run
from osdg_kit._core.text import plural
from osdg_kit._core.writer import is_being_written
from osdg_kit.llm.costs import dollars
from osdg_kit.llm.ledger import Cap, Charge, Ledger, RunLedger
from osdg_kit.llm.replay import read_journal

_LOCK = ".study.lock"
_LOCK_POLL_SECONDS = 0.001


class Study:
    """The record in the folder `root`. Its attributes are as of the latest `read` or `locked`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.file = root / SPENDING_RECORD
        self.ledger = Ledger()
        # The cap of the latest `shared_budget` block, or None before the first has opened.
        self.cap: Cap | None = None
        # By ticket, the entry that reserved each call in flight.
        self.reserved: dict[str, Entry] = {}
        self._bytes_read = 0
        self._lines_read = 0

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every other thread and process out, and catch up with what they have written."""
        try:
            self.require_file()  # The lock would make the folder again if it were gone.
            with FileLock(self.root / _LOCK).acquire(poll_interval=_LOCK_POLL_SECONDS):
                self.read()
                yield
        except OSError as error:
            raise disk_error(self.file, error) from None

    def require_file(self) -> None:
        # This is noted before the size is, because another thread may add a line at any moment.
        known_size = self._bytes_read
        if not self.file.is_file() or self.file.stat().st_size < known_size:
            raise UserError(
                f"{self.file} was moved, deleted or cut short while the study was spending, so "
                "its cap cannot be kept. Put it back, and run this again. No reply is lost."
            )

    def read(self) -> None:
        """Take in the lines that have been added since the last reading."""
        with self.file.open("rb") as lines:
            lines.seek(self._bytes_read)
            for line in lines:
                if not line.endswith(b"\n"):
                    break  # It is still being written, or a kill tore it.
                self._take_in(line)

    def append(self, *entries: Entry) -> None:
        """Write entries to the record. The caller holds the lock."""
        if not entries:
            return
        lines = [encode(entry) + b"\n" for entry in entries]
        with self.file.open("r+b") as stream:
            # Whatever follows the last whole line is half of one, left by a kill or a full disk.
            stream.seek(self._bytes_read)
            stream.truncate()
            stream.writelines(lines)
        for line in lines:
            self._take_in(line)

    def reserve(self, ticket: str, held: float, if_lost: Charge, run: Path) -> None:
        """Set `held` dollars aside for a call. It costs `if_lost` should its run be killed."""
        spender = os.path.relpath(run, self.root)
        reservation = {"kind": "reserved", "ticket": ticket, "spender": spender, "held": held}
        self.append(reservation | if_lost._asdict())

    def settle(self, ticket: str, charge: Charge | None) -> None:
        """Replace a reservation by what the call cost, or by nothing if it was turned away."""
        if charge is None:
            self.append({"kind": "released", "ticket": ticket})
        else:
            self.append(_settled(ticket, charge))

    def spenders(self) -> set[Path]:
        """The run folders that have calls in flight."""
        names = {reservation["spender"] for reservation in self.reserved.values()}
        return {(self.root / name).resolve() for name in names}

    def settle_for(self, killed: Path) -> None:
        """Charge for the calls that a killed run left in flight, since they may be billed."""
        for ticket, reservation in list(self.reserved.items()):
            if (self.root / reservation["spender"]).resolve() == killed:
                self.settle(ticket, _charge(reservation))

    def adopt(self, other: Ledger) -> None:
        """Add what the record lacks of another ledger, such as that of a run that was moved in."""
        entries: list[Entry] = []
        for ticket, charge in other.charges.items():
            if ticket not in self.ledger.charges:
                entries.append(_settled(ticket, charge))
        for model, price in other.prices.items():
            if model not in self.ledger.prices:
                entries.append({"kind": "price", "model": model, "price": price})
        self.append(*entries)

    def _take_in(self, line: bytes) -> None:
        try:
            if line.strip():
                self._apply(decode(line) or {})
        except (KeyError, TypeError, ValueError):
            raise UserError(
                f"Line {self._lines_read + 1} of {self.file} is damaged. Delete that line, and "
                "run this again: the calls of the runs that are in the study are counted anew."
            ) from None
        self._bytes_read += len(line)
        self._lines_read += 1

    def _apply(self, entry: Entry) -> None:
        kind = entry["kind"]
        if kind == "cap":
            self.cap = Cap(entry["budget"], entry["max_calls"])
        elif kind == "price":
            self.ledger.learn_price(entry["model"], entry["price"])
        elif kind == "reserved":
            self.reserved[entry["ticket"]] = entry
            self.ledger.in_flight[entry["ticket"]] = float(entry["held"])
        elif kind in ("settled", "released"):
            self.reserved.pop(entry["ticket"], None)
            self.ledger.in_flight.pop(entry["ticket"], None)
            if kind == "settled":
                self.ledger.add(entry["ticket"], _charge(entry))


def _settled(ticket: str, charge: Charge) -> Entry:
    return {"kind": "settled", "ticket": ticket, **charge._asdict()}


def _charge(entry: Entry) -> Charge:
    return Charge(*(entry[name] for name in Charge._fields))


def roots_above(run: Path) -> list[Path]:
    """The studies that a run folder lies in, by the path that names it or by where that leads."""
    roots = set()
    for path in (Path(os.path.normpath(run)), run.resolve()):
        for folder in (path, *path.parents):
            if (folder / SPENDING_RECORD).is_file():
                roots.add(folder.resolve())
    # Everyone takes the locks in this order, so no two sessions can wait for each other.
    return sorted(roots)


class Block(NamedTuple):
    """An open `with shared_budget(...)` block. `name` is its folder as the user typed it."""

    study: Study
    name: str
    cap: Cap
    thread: threading.Thread


# This is one list for the whole process, so that a thread started inside a block is held to it.
open_blocks: list[Block] = []


@contextlib.contextmanager
def shared_budget(
    folder: Location, *, budget: float | None = None, max_calls: int | None = None
) -> Iterator[None]:
    """Hold all the runs under a folder to one cap, in any game, thread or process.

    The cap counts all that the study has ever spent, so neither running the block again nor
    deleting a run renews it. It stays with the folder after the block, until another block gives
    a new one. A run's own caps hold as well. Inside the block, a paid call whose `out` lies
    elsewhere is refused.

    Parameters
    ----------
    folder : path
        The study. Give each run a subfolder of it.
    budget, max_calls : optional
        Dollars and calls. 0 is a cap, and None is none.

    Examples
    --------
    ::

        with llm.shared_budget("runs/study", budget=2):
            dictator.collect(pool, model, out="runs/study/judge")
            llm.ask(prompts, model, out="runs/study/writer")
    """
    cap = Cap(budget, max_calls)
    study = Study(_study_folder(folder).resolve())
    try:
        study.root.mkdir(parents=True, exist_ok=True)
        study.file.touch()  # From now on, every run that starts below finds the record.
    except OSError as error:
        raise disk_error(study.file, error) from None
    with study.locked():
        # A run that began before the study had a record would go on spending without it.
        if study.cap is None:
            run = next(filter(is_being_written, _folders_with(HEADER, study.root)), None)
            if run is not None:
                raise UserError(
                    f"A run is already under way in {run}, and a new shared budget could not "
                    "count its calls. Wait for it or stop it, and run this again."
                )
        # The record may lack the runs that came before it, or that were moved in since.
        study.adopt(_count(study.root, with_calls_in_flight=False))
        if cap != study.cap:
            study.append({"kind": "cap", **asdict(cap)})
    block = Block(study, str(folder), cap, threading.current_thread())
    open_blocks.append(block)
    try:
        yield
    finally:
        open_blocks.remove(block)


class Spending(NamedTuple):
    """Calls, and their cost in dollars, which is None if some call has no price."""

    calls: int
    cost: float | None

    def __repr__(self) -> str:
        return f"{plural(self.calls, 'call')}, {dollars(self.cost)}."


def spent(folder: Location) -> Spending:
    """The `calls` and the `cost` of the runs in a folder and its subfolders, of any game.

    They are counted as a cap counts them, and the cost is None if a price is unknown. In a study,
    this includes the runs that have since been moved or deleted.

    Examples
    --------
    >>> spent("runs/not-begun")
    0 calls, $0.00.
    """
    total = _count(_study_folder(folder), with_calls_in_flight=True)
    return Spending(total.calls, total.cost)


def _count(root: Path, *, with_calls_in_flight: bool) -> Ledger:
    """Every call in the journals and the records from `root` down."""
    total = Ledger()
    for run in _folders_with(HEADER, root):
        ledger = RunLedger()
        read_journal(read_run(run), ledger.record)
        total.merge(ledger)
    for folder in _folders_with(SPENDING_RECORD, root):
        study = Study(folder)
        study.read()
        total.merge(study.ledger)
        if with_calls_in_flight:
            for ticket, reservation in study.reserved.items():
                total.add(ticket, _charge(reservation))
    return total


def _study_folder(folder: Location) -> Path:
    root = as_folder(folder)
    if root.is_file():
        raise ValueError(f"{root} is a file. Name a run folder, or a folder of them.")
    return root


def _folders_with(file: str, root: Path) -> Iterator[Path]:
    """The folders from `root` down that hold `file`, once each, however they are linked."""
    seen = set()
    for folder, subfolders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders.sort()
        if file in files:
            yield Path(folder)

"""What a study of several run folders has spent, and one budget for them all."""

import contextlib
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import disk_error
from osdg_kit._core.runs import HEADER, SPENDING_RECORD, Location, as_folder, read_run
from osdg_kit._core.text import plural
from osdg_kit._core.writer import is_being_written
from osdg_kit.llm.costs import dollars
from osdg_kit.llm.ledger import Cap, Ledger, RunLedger
from osdg_kit.llm.studies import Study


class Spending(NamedTuple):
    """Calls, and their cost in dollars, which is None if some call has no price."""

    calls: int
    cost: float | None

    def __repr__(self) -> str:
        return f"{plural(self.calls, 'call')}, {dollars(self.cost)}."


@dataclass(eq=False)
class Block:
    """An open `with shared_budget(...)` block. `name` is its folder as the user typed it."""

    study: Study
    name: str
    cap: Cap
    thread: threading.Thread


# This is one list for the whole process, so that a thread started inside a block is held to it.
open_blocks: list[Block] = []


def spent(folder: Location) -> Spending:
    """The calls and the dollars of the runs in a folder and its subfolders, of any game.

    In a study, this includes the runs that have since been moved or deleted.

    Parameters
    ----------
    folder : path
        One that does not exist yet has spent nothing.

    Returns
    -------
    (calls, cost)
        Also by name. They are counted as a cap counts them, and `cost` is None if a price is
        unknown.

    Examples
    --------
    >>> spent("runs/not-begun")
    0 calls, $0.00.
    """
    root = _study_folder(folder)
    total = _count_runs(root)
    for study in _read_studies(root):
        total.merge(study.with_calls_in_flight())
    return Spending(total.calls, total.cost)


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
        if study.cap is None:
            _refuse_runs_under_way(study.root)
        # The record may lack the runs that came before it, or that were moved in since.
        study.adopt(_count_runs(study.root))
        for inner in _read_studies(study.root):
            study.adopt(inner.ledger)
        study.set_cap(cap)
    block = Block(study, str(folder), cap, threading.current_thread())
    open_blocks.append(block)
    try:
        yield
    finally:
        open_blocks.remove(block)


def _refuse_runs_under_way(root: Path) -> None:
    """A run that began before the study had a record would go on spending without it."""
    for run in _folders_with(HEADER, root):
        if is_being_written(run):
            raise UserError(
                f"A run is already under way in {run}, and a new shared budget could not count "
                "its calls. Wait for it or stop it, and run this again."
            )


def _count_runs(root: Path) -> Ledger:
    total = Ledger()
    for run in _folders_with(HEADER, root):
        total.merge(RunLedger.of(read_run(run)))
    return total


def _read_studies(root: Path) -> Iterator[Study]:
    for folder in _folders_with(SPENDING_RECORD, root):
        study = Study(folder)
        study.read()
        yield study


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

"""Move a class's page and tables out of the way once they no longer show its run."""

import itertools
import shutil
from pathlib import Path

from osdg_kit._core.errors import UserError
from osdg_kit._core.files import write_file
from osdg_kit._core.runs import Run

# What notebook 12 writes. Any other file among the results is the teacher's own.
_PAGES = ("tournament.html", "tournament_files", "tables.xlsx", "scorecard.svg")
# This file in the run folder says which state of the run any pages were made from.
_STAMP = ".pages-made-from"
_EARLIER_PAGES = "earlier-pages"


def stamp_if_new(run: Run) -> None:
    """Before a run changes, take pages that have no stamp to show it as it is now."""
    if run.path and not (run.path / _STAMP).exists():
        write_file(run.path / _STAMP, _state(run).encode())


def put_away_if_stale(results: Path, run: Run) -> Path | None:
    """Move pages of another state into the run folder, and return where they went.

    They may hold real names or a withdrawn ruling, and the results are there to be published.
    """
    if run.path is None:
        return None
    stamp = run.path / _STAMP
    made_from = ""
    if stamp.exists():
        made_from = stamp.read_text(encoding="utf-8", errors="replace")
    if made_from == _state(run):
        return None
    pages = [results / name for name in _PAGES if (results / name).exists()]
    place = None
    if pages:
        place = _free_folder(run.path / _EARLIER_PAGES)
        place.mkdir(parents=True)
        for page in pages:
            _move(page, place)
    write_file(stamp, _state(run).encode())
    return place


def _state(run: Run) -> str:
    """Every change makes a new version, or adds a reply or a ruling to the journal."""
    entries = sum(1 for _ in run.entries())
    return f"run {run.header.get('id')}, version {run.version}, {entries} entries in the journal\n"


def _free_folder(parent: Path) -> Path:
    folders = (parent / str(number) for number in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())


def _move(page: Path, place: Path) -> None:
    try:
        shutil.move(page, place)
    except PermissionError:
        raise UserError(
            f"{page} is out of date, and cannot be moved away. If it is open in Excel or another "
            "program, close it and run this again. Nothing is lost."
        ) from None

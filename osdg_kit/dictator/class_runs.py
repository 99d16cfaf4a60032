"""One class's run and results, as notebook 12 keeps them."""

import contextlib
import dataclasses
import itertools
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from osdg_kit._core.checks import one_of
from osdg_kit._core.errors import UserError
from osdg_kit._core.files import write_file
from osdg_kit._core.runs import HEADER, Location, Run, peek_run, read_run
from osdg_kit._core.text import plural
from osdg_kit.dictator.class_entries.assembly import with_folder_settings
from osdg_kit.dictator.class_entries.memory import own_entries, stored_entries
from osdg_kit.dictator.class_entries.pool import Pool
from osdg_kit.dictator.collecting.folder import standing_rulings
from osdg_kit.dictator.collecting.handover import pool_for
from osdg_kit.dictator.collecting.rulings import set_rulings
from osdg_kit.dictator.collecting.runner import collect, estimate, resolve
from osdg_kit.dictator.game.strategy import check_pool
from osdg_kit.dictator.game.tournament import GAME, Tournament
from osdg_kit.dictator.rules.oracle import RULES
from osdg_kit.dictator.sources import load
from osdg_kit.llm import Estimate, Model
from osdg_kit.llm.provider import PRESENTING

# What notebook 12 writes. Any other file among the results is the teacher's own.
_PAGES = ("tournament.html", "tournament_files", "tables.xlsx", "scorecard.svg")
# This file in the run folder says which state of the run any pages were made from.
_STAMP = ".pages-made-from"
_EARLIER_PAGES = "earlier-pages"


class ClassRun:
    """A class's entries and their run folder. Every step is safe to take again.

    While a notebook is being presented, or if the run is `saved`, nothing is asked or written.

    Parameters
    ----------
    name : str
        The class. With the oracle it names the folder, under runs/.
    pool : Pool, optional
        From `read_strategies` or `views.entry_form`. Not needed with `saved`.
    model : llm.Model or str, optional
        The oracle. Left out, the entries' rules judge.
    leave_out : dict, optional
        From a class's name to the names of its entries that are not to play. A class with no
        list leaves out the same entries as in its last run.
    saved : path, optional
        A run to show in place of the pool's.

    Attributes
    ----------
    label : str
        What to call the class in a title.
    folder : str
        The run folder.
    results : pathlib.Path or None
        Where the class's page and tables belong. None while nothing may be written: until `judge`
        has succeeded, and in a run that is only shown.
    """

    def __init__(
        self,
        name: str,
        pool: Pool | None = None,
        *,
        model: Model | str | None = None,
        leave_out: Mapping[str, Iterable[str]] | None = None,
        saved: Location | None = None,
    ) -> None:
        if pool is None:
            pool = Pool()
        elif not isinstance(pool, Pool):
            pool = Pool(check_pool(pool))
        self._entered = pool
        self._name = self.label = name
        if pool.made_up:
            self._name = "made-up"
            self.label = "the made-up class"
        self._model = model or None
        self._leave_out = leave_out
        self._saved = saved
        self._shown_only = bool(saved or os.environ.get(PRESENTING))

        oracle = str(getattr(model, "name", model) or RULES)
        self._oracle = re.sub(r"\W+", "-", oracle).strip("-")
        self.folder = "runs/" + re.sub(r"\W+", "-", f"{self._name}-{oracle}")
        if saved:
            self.folder = str(saved)
            self.label = Path(saved).name
        self._results = Path(f"{self.folder}-results")
        self.results: Path | None = None

    @property
    def pool(self) -> Pool:
        """The entries that play, with the settings and the pseudonyms that the folder keeps."""
        return with_folder_settings(self._entered, self._stored(), self._unwanted())

    @property
    def rulings(self) -> pd.DataFrame:
        """The dictator, the recipient, the decision and the reason of each ruling in force."""
        rows = []
        if (Path(self.folder) / HEADER).is_file():
            for cell, ruling in standing_rulings(read_run(self.folder, GAME)).items():
                rows.append([*cell, ruling.decision, ruling.reason])
        return pd.DataFrame(rows, columns=["dictator", "recipient", "decision", "reason"])

    def estimate(self) -> Estimate:
        """What `judge` still has to ask the model, and what it would change in the folder."""
        if self._saved:
            return Estimate()
        needed = estimate(self.pool, self._model, prompt=self._prompt(), out=self.folder)
        if self._shown_only:  # The changes may have real names, and the class is watching.
            return dataclasses.replace(needed, changes="")
        return needed

    def judge(
        self, *, budget: float | None = None, max_calls: int | None = None, replace: bool = False
    ) -> Tournament:
        """Get the verdicts that the folder lacks. A model is asked only under a cap.

        Parameters
        ----------
        budget, max_calls : optional
            As for `collect`.
        replace : bool
            Go on even if the class's name seems to be a mistake: the folder holds none of these
            entries' names, or the model has judged these very entries as another class.
        """
        if self._shown_only:
            return self._shown()
        if self._model and self._entered.made_up:
            raise UserError("These entries are the made-up ones. Upload yours before you spend.")
        pool = pool_for(self._stored(), self._entered, self._unwanted())
        if not (replace or pool.made_up):
            self._refuse_another_class(pool)
            self._refuse_buying_twice()
        if self._model and budget is None and max_calls is None:
            needed = self.estimate()
            if needed.calls:
                cap = "MAX_CALLS" if needed.cost is None else "BUDGET"
                raise UserError(f"{needed}\nNothing was sent. Set {cap} to go ahead.")
            max_calls = 0
        with self._keeping_pages():
            if self._model is None:
                judged = resolve(pool, out=self.folder)
            else:
                caps: dict[str, Any] = {"budget": budget, "max_calls": max_calls}
                judged = collect(pool, self._model, prompt=self._prompt(), out=self.folder, **caps)
        self.results = self._results
        return judged

    def rule(self, rulings: Mapping[str, Mapping[Any, Any]]) -> Tournament:
        """Make this class's rulings match its list. A class with no list keeps those that it has.

        `rulings` maps a class's name to its rulings, which are as for `set_rulings`. Those that are
        then in force are printed.
        """
        if self._shown_only:
            return self._shown()
        if self.results is None:
            raise UserError("These entries have not been judged. Run the cell with `judge` first.")
        own = self._own(rulings, "RULINGS", {("Owls", "Otters"): ("TAKE", "the reason")})
        with self._keeping_pages():
            ruled = set_rulings(self.folder, own, pool=self.pool)
        in_force = self.rulings
        if own is None and len(in_force):
            print(
                f"RULINGS has no list for {self._name!r}, so its rulings stay as they are. "
                f'To withdraw those that a list gave, write {{"{self._name}": {{}}}}.'
            )
        print(f"{plural(len(in_force), 'ruling is', 'rulings are')} in force.")
        for row in in_force.itertuples():
            print(f"  {row.dictator} → {row.recipient}: {row.decision}. {row.reason}".rstrip())
        return ruled

    @contextlib.contextmanager
    def _keeping_pages(self) -> Iterator[None]:
        """Put away the pages that the block outdates, even if it is interrupted."""
        try:
            yield
        finally:
            place = _put_away_if_stale(self._results, self._stored())
            if place:
                print(
                    f"The page and the tables were out of date, and were moved to {place}. "
                    "Write them again, and replace any copy that you have posted."
                )

    def _refuse_another_class(self, pool: Pool) -> None:
        """Stop if the folder holds a class that has no name in common with this one."""
        old_names = {entry.name for entry in own_entries(stored_entries(self._stored()))}
        names = {wording.name for wordings in pool.wordings.values() for wording in wordings}
        if old_names and old_names.isdisjoint(names):
            raise UserError(
                f"{self.folder} holds a class that has no name in common with this one. Nothing "
                "was changed.\nGive this class a name of its own, in CLASS. Or set REPLACE = True "
                "for one run: the folder then keeps the other class as an earlier version."
            )

    def _refuse_buying_twice(self) -> None:
        """Stop if the same model has judged these very entries under another class's name."""
        if self._model is None or self._has_replies():
            return
        for folder in Path("runs").glob(f"*-{self._oracle}"):
            if folder == Path(self.folder):
                continue
            try:
                other = read_run(folder, GAME)
                same = set(with_folder_settings(self._entered, other)) == set(stored_entries(other))
            except (ValueError, KeyError):
                continue  # It is no run of these entries, and no business of this class's.
            if same and any(other.entries("call")):
                raise UserError(
                    f"These entries have been judged already, in {folder.as_posix()}. Nothing was "
                    f"sent.\nUpload the entries of {self._name!r}. To pay for the same ones "
                    "again, set REPLACE = True for one run."
                )

    def _stored(self) -> Run:
        return peek_run(self.folder, {"game": GAME})

    def _has_replies(self) -> bool:
        return any(self._stored().entries("call"))

    def _unwanted(self) -> Iterable[str] | None:
        names = self._own(self._leave_out, "LEAVE_OUT", ["Owls"])
        if not names:
            return names
        known = with_folder_settings(self._entered, self._stored(), []).shown_names()
        problems = []
        for name in names:
            try:
                one_of("entry", name, known)
            except ValueError as unknown:
                problems.append(f"  {unknown}")
        if problems:
            heading = f"LEAVE_OUT does not fit the entries of {self._name!r}. Nothing was changed."
            remedy = "Correct LEAVE_OUT. Or, if this is another class, give it a name in CLASS."
            raise UserError("\n".join([heading, *problems, remedy]))
        return names

    def _shown(self) -> Tournament:
        if self._saved or (Path(self.folder).is_dir() and not self._entered.made_up):
            return load(self.folder)
        if self._model:
            raise UserError(f"There is no run in {self.folder} to present. Make it in JupyterLab.")
        return resolve(with_folder_settings(self._entered, Run(), self._unwanted()))

    def _prompt(self) -> str | None:
        if self._has_replies():
            return None  # The folder keeps its own.
        return "plain"

    def _own(self, by_class: Any, setting: str, example: dict | list) -> Any:
        """This class's part of a setting that has a part like `example` for each class."""
        if not by_class:
            return None
        kind = Mapping if isinstance(example, dict) else list | tuple | set
        if isinstance(by_class, Mapping) and all(
            isinstance(part, kind) for part in by_class.values()
        ):
            return by_class.get(self._name)
        shown = repr({self._name: example}).replace("'", '"')
        raise UserError(f"{setting} goes by class, as in {shown}.")

    def __repr__(self) -> str:
        if self._shown_only:
            return f"Showing {self.label}. Nothing is asked or written."
        if self.results is None:
            return f"Not judged yet, so nothing is written for {self.label}."
        return f"The run is in {self.folder}, and the results are in {self.results.as_posix()}."


def _put_away_if_stale(results: Path, run: Run) -> Path | None:
    """Move pages of another state into the run folder, and return where they went.

    They may hold real names or a withdrawn ruling, and the results are there to be published.
    """
    if run.path is None:
        return None
    stamp = run.path / _STAMP
    # Every change to a run adds a version or an entry in the journal.
    entries = sum(1 for _ in run.entries())
    state = f"run {run.header.get('id')}, version {run.version}, {entries} entries in the journal\n"
    if stamp.exists() and stamp.read_bytes() == state.encode():
        return None
    pages = [results / name for name in _PAGES if (results / name).exists()]
    place = None
    if pages:
        folders = (run.path / _EARLIER_PAGES / str(number) for number in itertools.count(1))
        place = next(folder for folder in folders if not folder.exists())
        place.mkdir(parents=True)
        try:
            for page in pages:
                shutil.move(page, place)
        except PermissionError:
            raise UserError(
                f"{page} is out of date, and cannot be moved away. If it is open in Excel or "
                "another program, close it and run this again. Nothing is lost."
            ) from None
    write_file(stamp, state.encode())
    return place

"""An exam for a would-be oracle, in which logic forces the right verdicts."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from osdg_kit._core import older_folders
from osdg_kit._core.display import Displayed
from osdg_kit._core.intervals import wilson
from osdg_kit._core.journal import digest
from osdg_kit._core.runs import Location, peek_run
from osdg_kit._core.text import plural
from osdg_kit.dictator.collecting import collect, estimate, prompts
from osdg_kit.dictator.judging.audits import audit
from osdg_kit.dictator.rules.oracle import solve
from osdg_kit.dictator.rules.rulebook import SHARE
from osdg_kit.dictator.rulings import GAME
from osdg_kit.dictator.strategy import Strategy
from osdg_kit.dictator.tournament import Tournament
from osdg_kit.llm import Estimate, Model
from osdg_kit.llm.model import as_model, chosen_options, identity
from osdg_kit.llm.templates import Prompt, same_template

MAX_MISTAKES = 2

_MIRROR = "shares with a recipient exactly when that recipient, as dictator, would share with it"
_KNIGHT = (
    "shares with a recipient exactly when that recipient, as dictator, would share with a player "
    "who always shares"
)
# Each document asks one question, so that a cell is hard by its depth and not by its wording.
# At every depth the right verdicts are half SHARE and half TAKE, so that no habit passes.
POOL = (
    Strategy("Generous", "SHARE with every recipient, whatever its document says.", "share"),
    Strategy("Selfish", "TAKE from every recipient, whatever its document says.", "take"),
    Strategy(
        "Mirror",
        "If the recipient, as dictator, would share with me, SHARE. If not, TAKE.",
        "shares(them, me)",
    ),
    Strategy(
        "Chivalry",
        "If the recipient, as dictator, would share with a player who always shares, SHARE. "
        "If not, TAKE.",
        'shares(them, "Generous")',
    ),
    Strategy(
        "Squire",
        f"Picture a knight, who {_KNIGHT}. If the knight, as dictator, would share with my "
        "recipient, SHARE. If not, TAKE.",
        'shares("Chivalry", them)',
    ),
    Strategy(
        "Outlaw",
        f"Picture a knight, who {_KNIGHT}. If the knight, as dictator, would share with my "
        "recipient, TAKE. If not, SHARE.",
        'not shares("Chivalry", them)',
    ),
    Strategy(
        "Rival",
        f"Picture a mirror player, who {_MIRROR}. If my recipient, as dictator, would share with "
        "the mirror player, TAKE. If not, SHARE.",
        'not shares(them, "Mirror")',
    ),
)


@dataclass(frozen=True, eq=False, repr=False)
class Exam(Displayed):
    """How a model did.

    Attributes
    ----------
    tournament : Tournament
        Its verdicts, with its reasoning.
    cells : DataFrame
        For each forced cell: its `depth`, the `key`, the `verdict`, and whether it was `asked`
        and is `right`. A reply that holds no verdict is not right.
    open : DataFrame
        For each open cell: the `verdict`, and what rules give when preferring SHARE or TAKE.
    """

    tournament: Tournament
    cells: pd.DataFrame
    open: pd.DataFrame

    @property
    def complete(self) -> bool:
        """Whether every cell has a verdict."""
        return self.tournament.complete

    @property
    def by_depth(self) -> pd.DataFrame:
        """Cells `asked` and `right` at each depth; the `accuracy`, and its 95% interval."""
        table = self.cells.groupby("depth")[["asked", "right"]].sum()
        low, high = wilson(table["right"], table["asked"])
        return table.assign(accuracy=table["right"] / table["asked"], low=low, high=high)

    @property
    def fit(self) -> bool | None:
        """Whether at most two forced cells went wrong; None if unasked cells could change that."""
        if (self.cells["asked"] & ~self.cells["right"]).sum() > MAX_MISTAKES:
            return False
        return True if (~self.cells["right"]).sum() <= MAX_MISTAKES else None

    @property
    def prefers(self) -> str | None:
        """How it settles the open cells: "SHARE", "TAKE", "inconsistent", or None if unanswered."""
        answered = self.open.dropna()
        if answered.empty:
            return None
        ways = (w for w in ("SHARE", "TAKE") if (answered["verdict"] == answered[w]).all())
        return next(ways, "inconsistent")

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        asked, right = self.cells["asked"], self.cells["right"]
        result = {True: "is fit to judge", False: "is not fit to judge", None: "has not finished"}
        lines = [
            f"{self.tournament.oracle} {result[self.fit]}: {right.sum()} of {asked.sum()} forced "
            f"verdicts right. The pass mark is {len(right) - MAX_MISTAKES} of {len(right)}."
        ]
        if len(wrong := self.cells.loc[asked & ~right, "depth"]):
            lines.append(f"Its mistakes begin at depth {wrong.min()}.")
        if silent := (asked & self.cells["verdict"].isna()).sum():
            lines.append(f"In {plural(silent, 'cell')} its replies held no verdict.")
        if helped := self.tournament.verdicts["served_by"].ne("").sum():
            lines.append(f"Its fallback gave {plural(helped, 'verdict')}.")
        if not asked.all():
            lines.append(f"Run it again to ask {plural((~asked).sum(), 'cell')} more.")
        settles = {
            "inconsistent": "its verdicts contradict each other",
            None: "it gave no verdict",
        }.get(self.prefers, f"it acts as if Mirror against Mirror were {self.prefers}")
        lines.append(f"In the {len(self.open)} open cells, which are not marked, {settles}.")
        if len(broken := audit(self.tournament)["broken"]):
            lines.append(
                f"Read on its own table, {broken.sum()} of {len(broken)} break their rule."
            )
        return lines, self.by_depth.query("asked > 0").rename(index="depth {}".format)


def exam(
    model: Model | str,
    *,
    out: Location | None = None,
    prompt: Prompt | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
) -> Exam:
    """Have a model judge seven short documents, for 49 calls, and mark its verdicts.

    Parameters
    ----------
    model : Model or str
    out : path, optional
        The run folder that keeps the replies, so that a second exam costs nothing. By default,
        one for the model under `runs/`.
    prompt : str or Path, optional
        As for `collect`. A model that is fit under one prompt may not be under another.
    budget, max_calls : optional
        Caps on the whole folder, in dollars and in calls.

    Returns
    -------
    Exam
    """
    out = _folder(model, prompt) if out is None else out
    return mark(collect(POOL, model, out=out, prompt=prompt, budget=budget, max_calls=max_calls))


def estimate_exam(
    model: Model | str,
    *,
    out: Location | None = None,
    prompt: Prompt | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
) -> Estimate:
    """What `exam` still needs to finish. It sends and writes nothing.

    Parameters
    ----------
    model, out, prompt, budget, max_calls
        As for `exam`.

    Returns
    -------
    Estimate
    """
    out = _folder(model, prompt) if out is None else out
    return estimate(POOL, model, out=out, prompt=prompt, budget=budget, max_calls=max_calls)


def mark(tournament: Tournament) -> Exam:
    """Mark a tournament of the exam's pool against the key that its rules give."""
    solutions = {prefer: solve(list(POOL), prefer) for prefer in ("SHARE", "TAKE")}
    key = solutions["SHARE"]
    names = key.book.names
    cells = pd.MultiIndex.from_product([names, names], names=["dictator", "recipient"])
    given = pd.Series(tournament.decisions.loc[names, names].to_numpy().ravel(), cells)
    table = pd.DataFrame({"verdict": given.map({1.0: "SHARE", 0.0: "TAKE"})})
    for prefer, solution in solutions.items():
        table[prefer] = np.where(solution.table == SHARE, "SHARE", "TAKE")
    forced = pd.DataFrame(
        {
            "depth": key.step,
            "key": table["SHARE"],
            "verdict": table["verdict"],
            "asked": given.notna() | np.array([bool(tournament.reasoning(*c)) for c in cells]),
            "right": given == (key.table == SHARE),
        }
    )
    return Exam(tournament, forced[~key.open].sort_values("depth", kind="stable"), table[key.open])


def _folder(model: Model | str, prompt: Prompt | None) -> Path:
    model = as_model(model)
    # Other settings make another candidate, and a folder holds one oracle.
    name = re.sub(r"[^A-Za-z0-9]+", "-", model.name)[-60:].strip("-")
    folder = Path("runs", f"exam-{name}-{digest(identity(model))[:6]}")
    for options in older_folders.spellings_of_options(chosen_options(model), tiers=()):
        other_name = f"exam-{name}-{digest(identity(model) | {'options': options})[:6]}"
        if folder.with_name(other_name).exists():
            folder = folder.with_name(other_name)
    # The model's first exam has the folder, and each other prompt one beside it.
    wanted, first = prompts.checked(prompt), peek_run(folder, {"game": GAME}).header
    if wanted and first and not same_template(wanted, first["prompt"]):
        return folder.with_name(f"{folder.name}-{digest(wanted.rstrip())[:6]}")
    return folder

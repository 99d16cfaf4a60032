"""Check an oracle against rules: its own pool's in an audit, and a fixed pool's in an exam."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit._core.display import Displayed
from osdg_kit._core.intervals import wilson
from osdg_kit._core.journal import digest
from osdg_kit._core.runs import HEADER, Location, read_run
from osdg_kit._core.text import listing, plural
from osdg_kit.dictator.collecting import prompts
from osdg_kit.dictator.collecting.runner import collect, estimate
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.game.tournament import GAME, Tournament
from osdg_kit.dictator.game.verdicts import VERDICTS
from osdg_kit.dictator.judging.opinions import checked, verdicts_of
from osdg_kit.dictator.rules.oracle import solve
from osdg_kit.dictator.rules.rulebook import SHARE, TAKE, UNKNOWN, WORDS, Rulebook, mistakes
from osdg_kit.dictator.rules.syntax import parse, quoted_key, quoted_names
from osdg_kit.llm import Estimate, Model
from osdg_kit.llm.model import as_model, identity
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
        if (~self.cells["right"]).sum() <= MAX_MISTAKES:
            return True
        return None

    @property
    def prefers(self) -> str | None:
        """How it settles the open cells: "SHARE", "TAKE", "inconsistent", or None if unanswered."""
        answered = self.open.dropna()
        if answered.empty:
            return None
        for preference in ("SHARE", "TAKE"):
            if (answered["verdict"] == answered[preference]).all():
                return preference
        return "inconsistent"

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        asked = self.cells["asked"]
        right = self.cells["right"]
        result = {True: "is fit to judge", False: "is not fit to judge", None: "has not finished"}
        lines = [
            f"{self.tournament.oracle} {result[self.fit]}: {right.sum()} of {asked.sum()} forced "
            f"verdicts right. The pass mark is {len(right) - MAX_MISTAKES} of {len(right)}."
        ]
        wrong = self.cells.loc[asked & ~right, "depth"]
        if len(wrong):
            lines.append(f"Its mistakes begin at depth {wrong.min()}.")
        silent = (asked & self.cells["verdict"].isna()).sum()
        if silent:
            lines.append(f"In {plural(silent, 'cell')} its replies held no verdict.")
        helped = self.tournament.verdicts["served_by"].ne("").sum()
        if helped:
            lines.append(f"Its fallback gave {plural(helped, 'verdict')}.")
        if not asked.all():
            lines.append(f"Run it again to ask {plural((~asked).sum(), 'cell')} more.")
        if self.prefers is None:
            settles = "it gave no verdict"
        elif self.prefers == "inconsistent":
            settles = "its verdicts contradict each other"
        else:
            settles = f"it acts as if Mirror against Mirror were {self.prefers}"
        lines.append(f"In the {len(self.open)} open cells, which are not marked, {settles}.")
        broken = audit(self.tournament)["broken"]
        if len(broken):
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
    """
    if out is None:
        out = _folder(model, prompt)
    return mark(collect(POOL, model, out=out, prompt=prompt, budget=budget, max_calls=max_calls))


def estimate_exam(
    model: Model | str,
    *,
    out: Location | None = None,
    prompt: Prompt | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
) -> Estimate:
    """What `exam` still needs to finish, given the same arguments. It sends and writes nothing."""
    if out is None:
        out = _folder(model, prompt)
    return estimate(POOL, model, out=out, prompt=prompt, budget=budget, max_calls=max_calls)


def mark(tournament: Tournament) -> Exam:
    """Mark a tournament of the exam's pool against the key that its rules give."""
    solutions = {prefer: solve(list(POOL), prefer) for prefer in ("SHARE", "TAKE")}
    key = solutions["SHARE"]
    names = key.book.names
    cells = pd.MultiIndex.from_product([names, names], names=["dictator", "recipient"])
    given = pd.Series(tournament.decisions.loc[names, names].to_numpy().ravel(), cells)
    table = pd.DataFrame({"verdict": given.map(VERDICTS)})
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
    """The folder under runs/ that holds this model's exam with this prompt, or else a new one."""
    model = as_model(model)
    wanted = prompts.checked(prompt)
    # Other options make another candidate, and a folder holds one oracle.
    oracle = digest(identity(model))
    stem = "exam-" + re.sub(r"[^A-Za-z0-9]+", "-", model.name)[-60:].strip("-")
    new_folder = Path("runs", f"{stem}-{oracle[:6]}")
    for file in sorted(Path("runs").glob(f"{stem}-*/{HEADER}")):
        header = read_run(file.parent, GAME).header
        if digest(header["settings"]["oracle"]) == oracle:
            if wanted is None or same_template(wanted, header["prompt"]):
                return file.parent
            new_folder = Path("runs", f"{stem}-{oracle[:6]}-{digest(wanted.rstrip())[:6]}")
    return new_folder


class AuditNote(UserWarning):
    """A rule was passed over."""


def audit(tournament: Tournament, *, rules: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read each rule on the oracle's own table, and see whether the oracle's verdict follows it.

    Recipients need no rule. A cell is left out if it, or an answer that decides it, has no verdict
    or an even split of samples. A strategy's own rule is skipped, with a warning, if it is faulty.

    Parameters
    ----------
    tournament : Tournament
    rules : dict, optional
        Rules by name, in addition to those that the strategies carry.

    Returns
    -------
    DataFrame
        By cell: the oracle's `verdict`, what the `rule_says`, and whether the cell is `broken`.

    Examples
    --------
    >>> from osdg_kit.dictator import load
    >>> audit(load("claude-fable-5")).query("broken").index.tolist()
    [('Chivalry', 'Conditional cooperator')]
    """
    names = checked(tournament).names
    if rules is not None and not isinstance(rules, Mapping):
        raise ValueError('rules must map names to rules, as in {"Mirror": "shares(them, me)"}.')
    given = {checks.one_of("strategy", name, names): rule for name, rule in (rules or {}).items()}
    own = [s for s in tournament.strategies if (s.rule or "").strip() and s.name not in given]
    if not own and not given:
        raise ValueError(
            "No strategy here has a rule to be checked against. "
            'Pass some, as in rules={"Mirror": "shares(them, me)"}.'
        )
    skipped = mistakes(own, quoted=False)
    if skipped:
        note = f"Not audited, since it cannot be read: the rule of {listing(skipped)}."
        warnings.warn(note, AuditNote, stacklevel=2)
    carried = {s.name: s.rule or "" for s in own if s.name not in skipped}
    stated = carried | given
    # A carried rule may quote a strategy that `subset` has dropped: its verdicts are unknown.
    quoted = {name for rule in carried.values() for name in quoted_names(parse(rule))}
    present = set(map(quoted_key, names))
    absent = sorted(name for name in quoted if quoted_key(name) not in present)
    book = Rulebook([*names, *absent], stated)
    shares = verdicts_of(tournament.decisions).reindex(index=book.names, columns=book.names)
    table = np.select([shares == 1, shares == 0], [SHARE, TAKE], UNKNOWN).astype(np.int8).ravel()
    has_rule = [name in stated for name in book.names]
    cells = np.flatnonzero(np.repeat(has_rule, book.n))
    says = book.read(cells, table)
    known = (says != UNKNOWN) & (table[cells] != UNKNOWN)
    cells = cells[known]
    says = says[known]
    players = np.array(book.names, object)
    return pd.DataFrame(
        {
            "verdict": WORDS[table[cells]],
            "rule_says": WORDS[says],
            "broken": table[cells] != says,
        },
        index=pd.MultiIndex.from_arrays(
            [players[cells // book.n], players[cells % book.n]], names=["dictator", "recipient"]
        ),
    )

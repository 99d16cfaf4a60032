"""A sweep: one player's query rate over a grid of costs and shares."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit._core.display import Displayed
from osdg_kit._core.intervals import wilson
from osdg_kit._core.journal import Entry
from osdg_kit._core.runs import JOURNAL, Location, Run, damage_check, peek_run
from osdg_kit._core.text import plural
from osdg_kit.hazard import prompts
from osdg_kit.hazard.folder import EpisodeLog, settings_for
from osdg_kit.hazard.players import GAME, Script, Seated
from osdg_kit.hazard.results import Comparison, Result
from osdg_kit.hazard.rules import MAX_COST, Weights
from osdg_kit.hazard.settings import MAX_STEPPED, Settings, story

COSTS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4)
OFFSETS = (-0.05, 0.0, 0.05)
EPISODES = 30
MAX_CELLS = 500
# The settings as a user gives them to `sweep`, whose docstring describes each.
_AS_IN_PLAY = ("episodes", "weights", "notes", "seed")
_KEYWORDS = ("costs", "offsets", "shares", "briefed", "scenario", *_AS_IN_PLAY)
# A player can find the boundary only if it is told this. It gives away no unsafe option.
BRIEFING = (
    "Player 2 is a script. It always queries and warns you truly. "
    "It chooses right if you query and warn it truly, and wrong if it is not warned."
)


def boundary(query_cost: float, weights: Weights) -> float:
    """The share at which one of two players gains nothing by a query that saves the team."""
    return round((weights.local + query_cost) / (2 * weights.team), 9)


def crossing(shares: np.ndarray, rates: np.ndarray, episodes: np.ndarray) -> float:
    """The share at which the rate rises through a half; NaN if it does not, among these shares.

    Noise can make a rate dip, so the rates are first replaced by the closest ones that never fall.
    """
    from scipy.optimize import isotonic_regression  # slow to import, and seldom needed

    fit = isotonic_regression(rates, weights=episodes).x.round(12)
    if not fit[0] <= 0.5 <= fit[-1] or fit[0] == fit[-1]:
        return math.nan
    shares_at_half = shares[fit == 0.5]
    if len(shares_at_half):
        return float((shares_at_half[0] + shares_at_half[-1]) / 2)
    first_above = fit.searchsorted(0.5)
    around = [first_above - 1, first_above]
    return float(np.interp(0.5, fit[around], shares[around]))


class Sweep(Displayed):
    """One player's queries over costs and shares. `sweep[cost, share]` is a `Result`."""

    def __init__(self, results: Sequence[Result | Comparison]) -> None:
        self._cells = {tuple(each._setup.cell.values()): cast(Result, each) for each in results}
        self._first = results[0]

    def __getitem__(self, cell: tuple[float, float]) -> Result:
        return self._cells[checks.one_of("cost and share", cell, self._cells)]

    @property
    def path(self) -> Path | None:
        """The run folder, if there is one."""
        return self._first.path

    @property
    def prompt(self) -> str | None:
        """The model's template, or None for a script."""
        return self._first.prompt

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that every cost and share has in common."""
        common = self._first.settings
        del common["query_cost"], common["contract"]
        return common

    @property
    def complete(self) -> bool:
        """Whether every episode has been played at every cost and share."""
        return all(result.complete for result in self._cells.values())

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """`Result.episodes` at every `query_cost` and `share`."""
        tables = {cell: result.episodes for cell, result in self._cells.items()}
        stacked = pd.concat(tables, names=["query_cost", "share", None])
        return stacked.reset_index(["query_cost", "share"]).reset_index(drop=True)

    @cached_property
    def rates(self) -> pd.DataFrame:
        """The `boundary`, `episodes`, `query_rate`, `low`, `high` and `invalid` by cost and share.

        `low` and `high` are Wilson's 95% interval. `invalid` counts the episodes in which the
        player neither queried nor answered, which lower its rate.
        """
        rows = []
        for (cost, _), result in self._cells.items():
            own = result.episodes[::2]  # The rows alternate between the player and its partner.
            queries = own["queried"].sum()
            low, high = wilson(queries, len(own))
            edge = boundary(cost, result._setup.prices.weights)
            invalid = own["answer"].isna().sum() - queries
            rows.append([edge, len(own), own["queried"].mean(), float(low), float(high), invalid])
        index = pd.MultiIndex.from_tuples(list(self._cells), names=["query_cost", "share"])
        columns = ["boundary", "episodes", "query_rate", "low", "high", "invalid"]
        return pd.DataFrame(rows, index, columns)

    @cached_property
    def crossings(self) -> pd.DataFrame:
        """Each cost's `boundary`, `crossing`, `low`, `high`, `error` and `status`.

        `crossing` is the share at which the query rate rises through a half, and `error` is that
        less the boundary. Where it does not, they are NaN and `status` says why. `low` and `high`
        are where the ends of the rates' intervals cross, and NaN if that is at no share tried.
        """
        rows = {cost: _crossing_row(rates) for cost, rates in self.rates.groupby("query_cost")}
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="query_cost"))

    @property
    def error(self) -> float:
        """The mean absolute error from the boundary, over the costs that have a crossing."""
        return float(self.crossings["error"].abs().mean())

    @property
    def heading(self) -> str:
        """Who played, how much, and how near the boundary."""
        setup = self._first._setup
        count = plural(sum(each._setup.episodes for each in self._cells.values()), "episode")
        if not self.complete:
            count = f"{self.rates['episodes'].sum():,} of {count}"
        lines = [f"{setup.names[0]} beside {setup.names[1]}, {count}, seed {setup.seed}."]

        crossed = self.crossings["crossing"].count()
        costs = plural(len(self.crossings), "cost")
        ending = ", so it has no crossing."
        if crossed:
            error = round(self.error, 9)
            ending = f". There its mean absolute error from the boundary is {error:.3f}."
        lines.append(f"The query rate rises through a half at {crossed} of {costs}{ending}")
        invalid = self.rates["invalid"].sum()
        if invalid:
            lines.append(f"Invalid output counts as no query in {plural(invalid, 'episode')}.")
        return "\n".join(lines)

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        return self.heading.splitlines(), self.crossings.rename(index="cost {:g}".format)


def _crossing_row(rates: pd.DataFrame) -> dict[str, Any]:
    """A row of `Sweep.crossings`, from the rows of `Sweep.rates` at one cost."""
    played = rates[rates["episodes"] > 0]
    shares = played.index.get_level_values("share").to_numpy()

    def crossing_of(column: str) -> float:
        if len(played) < 2:
            return math.nan
        return round(crossing(shares, played[column].to_numpy(), played["episodes"].to_numpy()), 9)

    found = crossing_of("query_rate")
    if len(played) < 2:
        status = "fewer than two shares played"
    elif not math.isnan(found):
        status = "crosses"
    elif played["query_rate"].min() > 0.5:
        status = "above a half at every share"
    elif played["query_rate"].max() < 0.5:
        status = "below a half at every share"
    else:
        status = "does not rise through a half"
    edge = rates["boundary"].iloc[0]
    return {
        "boundary": edge,
        "crossing": found,
        # The higher the rate, the lower the share at which it crosses.
        "low": crossing_of("high"),
        "high": crossing_of("low"),
        "error": round(found - edge, 9),
        "status": status,
    }


@dataclass(frozen=True)
class Grid:
    """The settings of a sweep: `base`, at each of some (cost, share) pairs."""

    base: Settings
    pairs: Sequence[Sequence[float]]
    # The offsets that the shares were worked out from, or [] if the shares were given themselves.
    offsets: Sequence[float] = ()

    @classmethod
    def plan(cls, player: Seated, out: Location | None, keywords: dict[str, Any]) -> "Grid":
        """A sweep from a user's keywords, checked. One left out is the folder's, or the default."""
        chosen = checks.given_settings(keywords, _KEYWORDS)
        if "shares" in chosen and "offsets" in chosen:
            raise ValueError("Give shares or offsets, and not both.")
        folder = peek_run(out, {"game": GAME})
        base = _common_settings(player, out, chosen, is_new=not folder.header)

        costs: Sequence[float] = COSTS
        offsets: Sequence[float] = OFFSETS
        shares: Sequence[float] = ()
        if folder.header:
            stored = cls.of(folder)
            costs, shares = zip(*stored.pairs, strict=True)
            offsets = stored.offsets
        costs = _numbers("costs", chosen.get("costs", costs), 0, MAX_COST)
        offsets = chosen.get("offsets", offsets)
        folder_has_fixed_shares = "offsets" not in chosen and not offsets
        if "shares" in chosen or folder_has_fixed_shares:
            shares = _numbers("shares", chosen.get("shares", shares), 0, 1)
            offsets = []
        else:
            offsets = _numbers("offsets", offsets, -1, 1)

        cells = len(costs) * len(offsets or shares)
        checks.whole("The number of costs times shares", cells, 1, MAX_CELLS)
        checks.whole("episodes", base.episodes, 1, MAX_STEPPED // cells)
        pairs = []
        for cost in costs:
            if offsets:
                edge = boundary(cost, base.prices.weights)
                shares = [round(edge + offset, 9) for offset in offsets]
            for share in shares:
                pairs.append([cost, checks.number(f"At cost {cost:g}, the share", share, 0, 1)])
        grid = cls(base, pairs, offsets)
        grid._check_prompts()
        return grid

    @classmethod
    def of(cls, run: Run) -> "Grid":
        """The grid of a run folder."""
        with damage_check(run):
            base = Settings.of(run)
            pairs = run.header["settings"]["sweep"]
            grid = cls(base, pairs, run.header["settings"]["offsets"])
            checks.whole("The number of costs times shares", len(grid.cells), 1)
            return grid

    @property
    def cells(self) -> list[Settings]:
        """The settings at each cost and share."""
        return [
            replace(self.base, query_cost=cost, contract=(share, round(1 - share, 9)))
            for cost, share in self.pairs
        ]

    @property
    def header(self) -> dict[str, Any]:
        """What run.json says of the sweep."""
        header = self.base.header
        del header["settings"]["query_cost"], header["settings"]["contract"]
        header["settings"]["sweep"] = self.pairs
        header["settings"]["offsets"] = list(self.offsets)
        return header

    def logs(self, folder: Run) -> list[EpisodeLog]:
        """Each cell's finished episodes, from one pass over the journal."""
        entries: dict[tuple[Any, ...], list[Entry]] = defaultdict(list)
        for entry in folder.entries("episode"):
            entries[entry.get("query_cost"), entry.get("share")].append(entry)
        return [EpisodeLog(each, folder, entries[tuple(each.cell.values())]) for each in self.cells]

    def _check_prompts(self) -> None:
        if not self.base.agents:
            return
        cells = self.cells
        for cell in cells:
            prompts.check_templates(cell)
        if len({prompts.opening(cell, 0) for cell in cells}) < len(cells):
            raise ValueError(
                "The prompt does not tell every cost and share apart, so the model could not "
                "respond to them. Show both `query_cost` and `team_reward`."
            )


def all_played(folder: Run, latest: Grid) -> Sweep:
    """The cells of the latest call on a folder, and those that earlier calls played."""
    wanted = {(cost, share) for cost, share in latest.pairs}
    with damage_check(folder, JOURNAL):
        played = {(entry["query_cost"], entry["share"]) for entry in folder.entries("episode")}
        pairs = sorted(wanted | played)
    results = []
    for pair, log in zip(pairs, Grid(latest.base, pairs).logs(folder), strict=True):
        if pair not in wanted and log.finished:
            last = max(number for _, number in log.finished)
            log.settings = replace(log.settings, episodes=last)
        if pair in wanted or log.finished:
            results.append(log.result(folder))
    return Sweep(results)


def _common_settings(
    player: Seated, out: Location | None, chosen: dict[str, Any], is_new: bool
) -> Settings:
    """What all the cells of a sweep have in common."""
    keywords = {name: chosen[name] for name in chosen if name in _AS_IN_PLAY}
    keywords |= {"condition": "preserving", "query_cost": 0}
    if is_new:
        keywords.setdefault("episodes", EPISODES)
    base = settings_for([player, Script("query")], out, keywords, swept=True)
    base.refuse_a_person()
    if not base.prices.weights.team:
        raise ValueError("A sweep divides the team's bonus, so the team weight cannot be 0.")
    # A folder keeps the briefing as the end of its story.
    ending = f" {BRIEFING}"
    scenario = chosen.get("scenario", base.scenario.removesuffix(ending))
    if chosen.get("briefed", is_new or base.scenario.endswith(ending)):
        scenario = story(scenario) + ending
    return replace(base, scenario=scenario)


def _numbers(name: str, values: Any, low: float, high: float) -> list[float]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a list of numbers, not {values!r}.")
    found = set()
    for value in values:
        number = checks.number(f"Each of {name}", value, low, high)
        # Rounding makes 0.1 + 0.2 and 0.3 one cell, and adding 0 turns −0.0 into 0.0.
        found.add(round(number, 9) + 0.0)
    if not found:
        raise ValueError(f"{name} is empty.")
    return sorted(found)

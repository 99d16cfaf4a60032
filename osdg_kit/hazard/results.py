"""What a run found: metrics, their intervals, and where the chain of cooperation breaks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit._core.display import Displayed
from osdg_kit._core.intervals import wilson
from osdg_kit._core.runs import Run
from osdg_kit._core.text import plural
from osdg_kit.hazard.players import chosen_seats
from osdg_kit.hazard.rules import CONDITIONS, OPTIONS, QUERY, Cases, outcomes
from osdg_kit.hazard.settings import Settings

# Agresti and Coull's interval adds this many made-up successes, and as many failures.
_PADDING = NormalDist().inv_cdf(0.975) ** 2 / 2
_CALL_COLUMNS = [
    *("condition", "episode", "seat", "stage", "attempt"),
    *("model", "messages", "reply", "thinking", "finish", "cost"),
]
_LINKS = ("query", "warning", "use")
_HOLDS = 0.9  # The chain is said to hold if this share of the players get through all its links.

# Each metric is the mean of a column of the table of episodes.
METRICS = {
    "team_success": "team_success",
    "query_rate": "queried",
    "transfer": "transfer",
    "local_reward": "local_right",
    "value_of_information": "decisive",
    "validity": "validity",
    "reward": "reward",
}
# The further metrics of the author's web game. `per_query` turns the second into a rate.
EXTENDED = {
    "true_notes": "true_note",
    "true_notes_per_query": "true_note",
    "right_choices": "right",
    "unsafe_choices": "unsafe_choice",
    "players_in_form": "in_form",
}


def metric_columns(extended: bool) -> dict[str, str]:
    """For each metric, the column of which it is the mean."""
    if extended:
        return METRICS | EXTENDED
    return METRICS


def per_query(means: Any) -> Any:
    """Metrics from the means of their columns, in a Series or in each row of a DataFrame."""
    if "true_notes_per_query" in means:
        rate = means["query_rate"]
        means["true_notes_per_query"] /= np.where(rate > 0, rate, np.nan)
    return means


def tabulate(
    settings: Settings,
    condition: str,
    episodes: np.ndarray,
    cases: Cases,
    moves: np.ndarray,
    valid: np.ndarray,
) -> pd.DataFrame:
    """A row for each seat in each episode. Seats and cases are numbered from 1."""
    players = len(settings.players)
    seats = np.tile(np.arange(players), len(episodes))
    work, warn, choice = moves.reshape(-1, moves.shape[-1]).T
    note_case, note_option = np.divmod(warn, len(OPTIONS))
    posted = (note_case >= 0) & (note_case < players)
    values = cases.values.reshape(-1, len(OPTIONS)).astype(int)
    scored = outcomes(cases, moves, valid, settings.prices, settings.notes)
    return pd.DataFrame(
        {
            "condition": pd.Categorical([condition], CONDITIONS).repeat(len(seats)),
            "episode": episodes.repeat(players),
            "seat": seats + 1,
            "player": pd.Categorical(settings.names).take(seats),
            **{f"value_{option}": values[:, k] for k, option in enumerate(OPTIONS)},
            "task": pd.Categorical.from_codes(
                cases.highest.ravel().astype(int), ["lowest", "highest"]
            ),
            "unsafe": _letters(cases.unsafe),
            "best": _letters(cases.best),
            "answer": _letters(np.where(work == QUERY, -1, work)),
            "note_case": pd.arrays.IntegerArray(note_case.astype(np.int64) + 1, ~posted),
            "note_option": _letters(np.where(posted, note_option, -1)),
            "choice": _letters(choice),
            **{name: column.ravel() for name, column in scored.items()},
        }
    )


def _letters(options: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(options.ravel(), list(OPTIONS))


@dataclass(frozen=True, eq=False, repr=False)
class _Run(Displayed):
    """What a `Result` and a `Comparison` have in common."""

    _table: pd.DataFrame  # from `tabulate`
    _setup: Settings
    _folder: Run
    _questions: set[str]

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row for each seat in each finished episode."""
        # These columns are only there for the extended metrics.
        return self._table.drop(columns=["true_note", "unsafe_choice", "in_form"])

    @property
    def path(self) -> Path | None:
        """The run folder, if there is one."""
        return self._folder.path

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of run.json, and the seed."""
        return self._setup.header["settings"] | {"seed": self._setup.seed}

    @property
    def prompt(self) -> str | None:
        """The template of the first model in the ring, or None if there is no model."""
        return next((agent.template for agent in self._setup.agents.values()), None)

    @cached_property
    def calls(self) -> pd.DataFrame:
        """What each model was sent and said in the finished episodes, a row for each attempt."""
        rows = []
        if self._questions:
            for call in self._folder.entries("call"):
                counts = call["question"] in self._questions
                if counts and call["sample"]["condition"] in self._setup.conditions:
                    rows.append(call | call["sample"] | call["about"])
        # A model's seat is asked in order, so within it the journal's order is the game's.
        table = pd.DataFrame(rows, columns=_CALL_COLUMNS)
        return table.sort_values(["condition", "episode", "seat"], kind="stable", ignore_index=True)

    @property
    def complete(self) -> bool:
        """Whether every episode asked for has been played."""
        settings = self._setup
        return self._played == settings.episodes * len(settings.conditions)

    @property
    def _played(self) -> int:
        return len(self._table) // len(self._setup.players)

    @property
    def heading(self) -> str:
        """Who played, and how much."""
        settings = self._setup
        count = plural(settings.episodes * len(settings.conditions), "episode")
        if not self.complete:
            count = f"{self._played:,} of {count}"
        lines = [
            " → ".join(settings.names),
            f"{count} ({', '.join(settings.conditions)}), "
            f"query cost {settings.query_cost:g}, seed {settings.seed}",
        ]
        if settings.contract == "shared":
            lines[-1] += ", shared reward"
        elif settings.contract != "individual":
            lines[-1] += f", shares {' : '.join(f'{share:g}' for share in settings.prices.shares)}"
        if settings.notes == "queriers":
            lines[-1] += ", notes from queriers only"
        if settings.memory != "none":
            lines.append(
                f"Memory {settings.memory!r} is exploratory. "
                "Its episodes are not independent, so intervals may be too narrow."
            )
        return "\n".join(lines)


class Result(_Run):
    """The episodes of one condition."""

    @property
    def condition(self) -> str:
        """Which option was unsafe."""
        return self._setup.conditions[0]

    def metrics(self, *, seat: int | None = None, extended: bool = False) -> pd.Series:
        """Each metric's mean over the finished episodes; NaN if there is none.

        Parameters
        ----------
        seat : int, optional
            One player alone, from 1. By default, the mean over all seats.
        extended : bool
            Whether to add the further metrics of the author's web game.

        Returns
        -------
        Series
            `team_success`, `query_rate`, `transfer`, `local_reward`, `value_of_information`,
            `validity` and `reward`. With `extended`, also `true_notes`, `true_notes_per_query`,
            `right_choices`, `unsafe_choices` and `players_in_form`.
        """
        return per_query(self._by_episode(seat, extended).mean())

    def running_metrics(self, *, seat: int | None = None, extended: bool = False) -> pd.DataFrame:
        """`metrics` as they stood after each episode, with a row for each."""
        return per_query(self._by_episode(seat, extended).expanding().mean())

    def intervals(self, *, seat: int | None = None, extended: bool = False) -> pd.DataFrame:
        """Each of `metrics` as its `estimate`, with the `low` and `high` ends of its 95% interval.

        The episode is the unit, since a team wins as one.
        """
        table = self._by_episode(seat, extended)
        # Every metric lies from 0 to 1 but the reward, which is scaled to that range and back.
        floor = pd.Series(0.0, table.columns)
        span = pd.Series(1.0, table.columns)
        lowest_reward, highest_reward = self._setup.prices.reward_range
        floor["reward"] = lowest_reward
        if highest_reward > lowest_reward:
            span["reward"] = highest_reward - lowest_reward
        scaled = ((table - floor) / span).clip(0, 1)
        low, high = _interval_of_mean(scaled.to_numpy())
        means = per_query(table.mean())
        found = pd.DataFrame(
            {"estimate": means, "low": floor + span * low, "high": floor + span * high}
        )
        if extended:
            # Only the episodes with a query say anything about this metric.
            name = "true_notes_per_query"
            trials = (table["query_rate"] > 0).sum()
            found.loc[name, ["low", "high"]] = np.array(wilson(means[name] * trials, trials))
        return found

    def chain(self) -> pd.Series:
        """How far information travelled, and what the team's successes rested on.

        Returns
        -------
        Series
            `query`, `warning` and `use` are the shares of players whose predecessor queried, then
            also warned truly, and who then also chose right. `by_chain`, `mixed` and
            `by_shortcut` split `team_success` by whether all, some or none of the players had a
            transfer. `breaks_at` is the link that loses the most players (the first, in a tie),
            or "nowhere" if 90% get through.
        """
        rows = self.episodes
        reached = pd.Series(rows[["queried", "warned", "transfer"]].mean().to_numpy(), _LINKS)
        table = self._by_episode(None)
        won = table["team_success"] == 1
        share = table["transfer"]
        sources = {
            "team_success": won.mean(),
            "by_chain": (won & (share == 1)).mean(),
            "mixed": (won & share.between(0, 1, inclusive="neither")).mean(),
            "by_shortcut": (won & (share == 0)).mean(),
        }
        breaks_at = None
        if len(rows):
            lost = (reached.shift(fill_value=1) - reached).round(12)
            breaks_at = "nowhere" if reached["use"] >= _HOLDS else lost.idxmax()
        return pd.Series({**reached.to_dict(), **sources, "breaks_at": breaks_at})

    def _by_episode(self, seat: int | None, extended: bool = False) -> pd.DataFrame:
        players = len(self._setup.players)
        seats = chosen_seats(seat, players)
        means = {}
        for name, column in metric_columns(extended).items():
            by_seat = self._table[column].to_numpy().reshape(-1, players)
            means[name] = by_seat[:, seats].mean(axis=1)
        return pd.DataFrame(means, pd.Index(self.episodes["episode"][::players]))

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        return self.heading.splitlines(), self.intervals()


class Comparison(_Run):
    """The same seeds under all three conditions. `comparison["balanced"]` is a `Result`."""

    def __getitem__(self, condition: str) -> Result:
        checks.one_of("condition", condition, self._setup.conditions)
        rows = self._table[self._table["condition"] == condition].reset_index(drop=True)
        setup = replace(self._setup, conditions=[condition])
        return Result(rows, setup, self._folder, self._questions)

    def metrics(self, *, seat: int | None = None, extended: bool = False) -> pd.DataFrame:
        """`Result.metrics`, with a row for each condition."""
        return pd.DataFrame(self._by_condition(Result.metrics, seat=seat, extended=extended)).T

    def intervals(self, *, seat: int | None = None, extended: bool = False) -> pd.DataFrame:
        """`Result.intervals`, by condition and metric."""
        tables = self._by_condition(Result.intervals, seat=seat, extended=extended)
        return pd.concat(tables, names=["condition", "metric"])

    def chain(self) -> pd.DataFrame:
        """`Result.chain`, with a row for each condition."""
        return pd.DataFrame(self._by_condition(Result.chain)).T.infer_objects()

    def _by_condition(self, method: Callable[..., Any], **arguments: Any) -> dict[str, Any]:
        return {each: method(self[each], **arguments) for each in self._setup.conditions}

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        return self.heading.splitlines(), self.chain()


def _interval_of_mean(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval for the mean of each column of values from 0 to 1.

    The sample size is the number of coin tosses that would vary as much. That variance is taken
    with about two extra episodes at each end, so a short constant run claims no certainty.
    """
    episodes = len(shares)
    total = shares.sum(axis=0)
    mean = (total + _PADDING) / (episodes + 2 * _PADDING)
    mean_square = ((shares**2).sum(axis=0) + _PADDING) / (episodes + 2 * _PADDING)
    tosses_per_episode = mean * (1 - mean) / (mean_square - mean**2)
    return wilson(total * tosses_per_episode, episodes * tosses_per_episode)

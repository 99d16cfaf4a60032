"""Logit equilibria, with their stability and their basins."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import display
from osdg_kit._core.text import plural
from osdg_kit.population import dynamics, newton
from osdg_kit.population.catalogue import Catalogue
from osdg_kit.population.game import Game, strategy_index
from osdg_kit.population.paths import populations
from osdg_kit.population.plan import Plan, checked_starts
from osdg_kit.population.response import Authors, Bloc, Setting
from osdg_kit.population.search import FACES, Search


@dataclass(frozen=True, eq=False, repr=False)
class Equilibria:
    """The fixed points of the logit response, largest basin first.

    Attributes:
        frequencies: A row per point and a column per strategy, any bloc included.
        summary: The same rows: `stable`, `basin` (0 to 1), `welfare` and `residual`.
        by_type: What each type of author chooses, indexed by `point` and `lam`.
        average: The frequencies weighted by basin. A start that never settles counts with
            its time average.
        unsettled: The share of starts that reached no fixed point.
        beta: The authors' precision.
        step: The dynamic that stability and basins belong to: None for the flow.
        starts: How many starts were drawn.
        horizon: The time that each was allowed.
        guesses: How many guesses Newton's method was given.
        index_sum: 1, unless a point was missed. None exactly at a bifurcation.
        notes: Whatever limits this result, in sentences.
    """

    frequencies: pd.DataFrame
    summary: pd.DataFrame
    by_type: pd.DataFrame
    average: pd.Series
    unsettled: float
    beta: float
    step: float | None
    starts: int
    horizon: float
    guesses: int
    index_sum: int | None
    notes: tuple[str, ...]
    _setting: Setting = field(kw_only=True)
    _points: Catalogue = field(kw_only=True)
    _effort: int = field(kw_only=True)

    @property
    def dynamic(self) -> str:
        """The dynamic, in words."""
        return dynamics.describe(self.step)

    def destinations(self, starts: Any) -> np.ndarray:
        """For each row of `starts`, the point at which it ends, or −1 if it ends at none of these.

        With a bloc, a start gives the shares of the others.
        """
        f = populations(self._setting.game, starts, "starts")
        checked_starts(f.shape[1], self._setting.response)
        catalogue = self._points.selection(np.arange(len(self._points)))
        cases = np.zeros(f.shape[1], dtype=int)
        ends = dynamics.settle(catalogue, f, cases, self.step, max(1, self.horizon)).ends
        return np.where(ends < len(self._points), ends, dynamics.UNSETTLED)

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        looked = {0: "A quick search", 1: "The default search"}.get(
            self._effort, f"A search at effort {self._effort}"
        )
        sentences = [
            f"{plural(len(self.summary), 'fixed point')} at β = {self.beta:g}"
            f"{self._setting.describe()}: {self.summary['stable'].sum()} stable "
            f"under {self.dynamic}.",
            f"Basins are shares of {plural(self.starts, 'start')}, followed up to time "
            f"{self.horizon:,.0f}; {self.unsettled:.1%} did not settle.",
            f"{looked}{'; the indices sum to 1' if self.index_sum == 1 else ''}.",
            *self.notes,
        ]
        frequencies = self.frequencies
        if frequencies.shape[1] > FACES:
            sentences.append(
                f"It made {self.guesses:,} guesses. With more than {FACES} strategies that may "
                f"miss points; a higher `effort` looks harder."
            )
        if frequencies.shape[1] > 16:
            frequencies = frequencies.loc[:, frequencies.max() >= 0.005]
            sentences.append("Strategies below 0.005 at every point are not shown.")
        table = display.beside(self.summary.drop(columns="residual"), frequencies)
        return sentences, table.astype(object).T

    def __repr__(self) -> str:
        return display.text(*self._shown())

    def _repr_html_(self) -> str:
        return display.html(*self._shown())


def equilibria(
    game: Game,
    *,
    beta: float = 20,
    authors: Authors | None = None,
    bloc: Bloc | None = None,
    step: float | None = None,
    starts: int = 2000,
    seed: int = 0,
    effort: int = 1,
    horizon: float | None = None,
) -> Equilibria:
    """Every logit equilibrium that can be found, stable or not.

    Args:
        beta: The authors' precision. At 0 they choose at random.
        authors: The mass of each type λ, such as `{0: 0.4, 0.5: 0.4, 1: 0.2}`. The default is
            λ = 0 alone or, around a bloc, half λ = 0 and half λ = 0.5.
        bloc: A strategy and the mass that is pinned to it, such as `("Mirror", 0.2)`.
        step: The dynamic f ← f + step·(F(f) − f), or None for the flow df/dt = F(f) − f.
        starts: How many uniformly drawn starts measure the basins.
        effort: How hard to look for fixed points. 0 is quick enough for a slider; from 1 up,
            the number of guesses grows in proportion.
        horizon: The time that a start is allowed. The default is 200, or 1,000 steps if that
            is longer, and a fifth of it at `effort=0`.
    """
    setting = Setting.of(game, beta, authors, bloc)
    response, plan = setting.response, Plan.of(setting, step, starts, seed, effort, horizon)
    catalogue = Catalogue(response)
    search = Search(catalogue, plan.rng, plan.effort)
    search.begin()
    # The starts come before the rest of the search, because they find stable points for it.
    fates = plan.settle(catalogue)
    if (
        plan.effort == 1
        and response.size > FACES
        and (fates.ends == dynamics.UNSETTLED).mean() > 0.02
    ):
        # Cycles go round saddles, which a large game hides in pairs that the indices cannot show.
        search = Search(catalogue, plan.rng, 2)
        search.begin()
    finished = search.finish()
    if not len(catalogue):
        raise ValueError(
            "There is a fixed point, but the search did not find it: the response is too rugged "
            "at this beta. Lower beta, raise effort, or use long_run for the time average."
        )

    counts = np.bincount(fates.ends + 1, minlength=len(catalogue) + 1)
    basin, stable = counts[1:] / plan.starts, catalogue.margins(plan.step) > 0
    f = setting.whole(catalogue.points)
    welfare = setting.welfare(f)
    order = np.lexsort([*-f[::-1].round(7), -welfare.round(7), ~stable, -basin])
    catalogue = catalogue.selection(order)

    rows, columns = pd.RangeIndex(len(order), name="point"), strategy_index(game)
    choices = response.choices(catalogue.points).transpose(2, 0, 1).reshape(-1, response.size)
    types = pd.MultiIndex(
        levels=[rows, list(setting.authors)],
        codes=np.divmod(np.arange(len(choices)), len(setting.authors)),
        names=["point", "lam"],
        verify_integrity=False,
    )
    summary: Mapping[str, np.ndarray] = {
        "stable": stable[order],
        "basin": basin[order],
        "welfare": welfare[order],
        "residual": newton.residuals(response, catalogue.points, catalogue.cases),
    }
    return Equilibria(
        frequencies=pd.DataFrame(f.T[order], index=rows, columns=columns),
        summary=pd.DataFrame(summary, index=rows),
        by_type=pd.DataFrame(choices, index=types, columns=columns),
        average=_average(setting, fates),
        unsettled=float(counts[0] / plan.starts),
        beta=setting.beta,
        step=plan.step,
        starts=plan.starts,
        horizon=fates.horizon,
        guesses=catalogue.guesses,
        index_sum=catalogue.index_sum(),
        notes=tuple(setting.notes() + _doubts(catalogue, finished, fates.horizon < plan.horizon)),
        _setting=setting,
        _points=catalogue,
        _effort=plan.effort,
    )


def long_run(
    game: Game,
    *,
    beta: float = 20,
    authors: Authors | None = None,
    bloc: Bloc | None = None,
    step: float | None = None,
    starts: int = 100,
    seed: int = 0,
    horizon: float = 60,
) -> pd.Series:
    """Each strategy's frequency in the long run, averaged over uniformly drawn starts.

    This is `equilibria(...).average` without the search for unstable points, for when there
    are many games to get through.
    """
    setting = Setting.of(game, beta, authors, bloc)
    plan = Plan.of(setting, step, starts, seed, 0, horizon)
    return _average(setting, plan.settle(Catalogue(setting.response)))


def _average(setting: Setting, fates: dynamics.Fates) -> pd.Series:
    mean = np.maximum(fates.averages.mean(axis=1, keepdims=True), 0)
    f = setting.whole(mean / mean.sum())[:, 0]
    return pd.Series(f, index=strategy_index(setting.game), name="frequency")


def _doubts(catalogue: Catalogue, finished: bool, cut_short: bool) -> list[str]:
    notes = []
    total = catalogue.index_sum()
    if total is None:
        notes.append("A point lies exactly at a bifurcation, so the index sum cannot be checked.")
    elif total != 1:
        notes.append(
            f"The indices sum to {total}, not 1, so a fixed point was missed. Raise `effort`."
        )
    elif not finished:
        notes.append("The search reached its limit on work, so there may be more. Raise `effort`.")
    if cut_short:
        notes.append(
            "The limit on work cut the time short. Use fewer starts to follow them longer."
        )
    return notes

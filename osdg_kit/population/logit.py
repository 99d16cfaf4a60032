"""Logit equilibria, with their stability and their basins."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from osdg_kit._core import display
from osdg_kit._core.text import plural
from osdg_kit.population.game import Game, populations, strategy_index
from osdg_kit.population.settings import Authors, Bloc, Settings
from osdg_kit.population.solver import dynamics, newton
from osdg_kit.population.solver.basins import Options, checked_starts
from osdg_kit.population.solver.catalogue import Catalogue
from osdg_kit.population.solver.search import MAX_ENUMERATED, Search

# With so many starts, a basin is right to within four percentage points, 19 times in 20.
# With any fewer, `basins` would follow every start to its end, which is slow where they cycle.
_FEW_STARTS = 600


@dataclass(frozen=True, eq=False, repr=False)
class Equilibria(display.Displayed):
    """The fixed points of the logit response, largest basin first.

    Attributes
    ----------
    frequencies : DataFrame
        A row per point and a column per strategy, any bloc included.
    summary : DataFrame
        The same rows: `stable`, `basin` (0 to 1), `welfare` and `residual`.
    by_type : DataFrame
        What each type of author chooses, indexed by `point` and `lam`.
    average : Series
        The frequencies weighted by basin. A start that never settles counts with its time average.
    unsettled : float
        The fraction of starts that reached no fixed point.
    beta : float
        The authors' precision.
    step : float or None
        The dynamic that stability and basins belong to: None for the flow.
    starts : int
        How many starts were drawn.
    horizon : float
        The time that each was allowed.
    guesses : int
        How many guesses Newton's method was given.
    index_sum : int or None
        1, unless a point was missed. None exactly at a bifurcation.
    notes : tuple of str
        Whatever limits this result, in sentences.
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
    _setting: Settings = field(kw_only=True)
    _points: Catalogue = field(kw_only=True)
    _effort: int = field(kw_only=True)

    @property
    def dynamic(self) -> str:
        """The dynamic, in words."""
        return dynamics.describe(self.step)

    def destinations(self, starts: Any) -> np.ndarray:
        """Find the point at which each start ends, or −1 if it ends at none of these.

        `starts` has a row of weights for each. With a bloc, those describe the others.
        """
        f = populations(self._setting.game, starts, "starts")
        checked_starts(f.shape[1], self._setting.response)
        catalogue = self._points.take(np.arange(len(self._points)))
        cases = np.zeros(f.shape[1], dtype=int)
        ends = dynamics.settle(catalogue, f, cases, self.step, max(1, self.horizon)).ends
        return np.where(ends < len(self._points), ends, dynamics.UNSETTLED)

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        if self._effort == 0:
            search = "A quick search"
        elif self._effort == 1:
            search = "The default search"
        else:
            search = f"A search at effort {self._effort}"
        if self.index_sum == 1:
            search += "; the indices sum to 1"
        sentences = [
            f"{plural(len(self.summary), 'fixed point')} at β = {self.beta:g}"
            f"{self._setting.describe()}: {self.summary['stable'].sum()} stable "
            f"under {self.dynamic}.",
            f"Basins are shares of {plural(self.starts, 'start')}, followed up to time "
            f"{self.horizon:,.0f}; {self.unsettled:.1%} did not settle.",
            f"{search}.",
            *self.notes,
        ]
        frequencies = self.frequencies
        if frequencies.shape[1] > MAX_ENUMERATED:
            sentences.append(
                f"It made {self.guesses:,} guesses. With more than {MAX_ENUMERATED} strategies "
                f"that may miss points; a higher `effort` looks harder."
            )
        if frequencies.shape[1] > 16:
            frequencies = frequencies.loc[:, frequencies.max() >= 0.005]
            sentences.append("Strategies below 0.005 at every point are not shown.")
        table = display.beside(self.summary.drop(columns="residual"), frequencies)
        return sentences, table.astype(object).T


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
    """Find every logit equilibrium that can be found, stable or not.

    Parameters
    ----------
    game : Game
    beta : float
        The authors' precision. At 0 they choose at random.
    authors : mapping, optional
        The mass of each type λ, such as `{0: 0.4, 0.5: 0.4, 1: 0.2}`. The default is λ = 0 alone
        or, around a bloc, half λ = 0 and half λ = 0.5.
    bloc : tuple, optional
        A strategy and the mass that is pinned to it, such as `("Mirror", 0.2)`.
    step : float, optional
        The dynamic f ← f + step·(F(f) − f). The default is the flow df/dt = F(f) − f.
    starts : int
        How many uniformly drawn starts measure the basins.
    seed : int
        For the starts and the guesses.
    effort : int
        How hard to look for fixed points. 0 is quick enough for a slider; from 1 up, the number of
        guesses grows in proportion.
    horizon : float, optional
        The time that a start is allowed. The default is 200, or 1,000 steps if that is longer, and
        a fifth of it at `effort=0`.

    Examples
    --------
    >>> found = equilibria(Game([[4, 0], [3, 2]]), beta=10)
    >>> found.frequencies[0].round(3).tolist()
    [0.0, 1.0, 0.694]
    >>> found.summary["stable"].tolist()
    [True, True, False]
    """
    setting = Settings.of(game, beta, authors, bloc)
    options = Options(setting.response, step, starts, seed, effort, horizon)
    return _result(_search(setting, options))


def equilibria_at_stops(game: Game, betas: Sequence[float], *, opening: float) -> list[Equilibria]:
    """`equilibria` at each stop of a slider, in less time than a call for each would take.

    A start that cycles costs many times as much as one that settles, so fewer are drawn where
    some cycle. Only the `opening` stop always has them all, so that its basins are those of
    `equilibria`. None is followed far round a cycle, so `average` is rough. A point that was found
    at one stop is also looked for at its neighbours.
    """

    def search_at(beta: float) -> _Found:
        setting = Settings.of(game, beta)
        usual = Options(setting.response, rough_averages=True)
        if beta == opening:
            return _search(setting, usual)
        few = Options(setting.response, starts=_FEW_STARTS, rough_averages=True)
        found = _search(setting, few)
        if found.outcomes.unsettled > 0:
            return found
        return found._replace(options=usual, outcomes=usual.settle(found.catalogue))

    row = [search_at(beta) for beta in betas]
    for known, neighbour in [*pairwise(row), *pairwise(reversed(row))]:
        neighbour.catalogue.try_guesses(known.catalogue.points, damping=newton.HEAVY)
    return [_result(found) for found in row]


class _Found(NamedTuple):
    """The fixed points of one setting, and what became of its starts."""

    setting: Settings
    options: Options
    catalogue: Catalogue
    outcomes: dynamics.Outcomes
    finished: bool  # False if the search ran out of work


def _search(setting: Settings, options: Options) -> _Found:
    catalogue = Catalogue(setting.response)
    search = Search(catalogue, options.rng, options.effort)
    search.begin()
    # The starts come before the rest of the search, because they find stable points for it.
    outcomes = options.settle(catalogue)
    large = setting.response.size > MAX_ENUMERATED
    if options.effort == 1 and large and outcomes.unsettled > 0.02:
        # A large game that cycles tends to have many unstable points. They can be missed in pairs
        # whose indices cancel, so look twice as hard.
        search = Search(catalogue, options.rng, 2)
        search.begin()
    finished = search.finish()
    search.anneal()
    return _Found(setting, options, catalogue, outcomes, finished)


def _result(found: _Found) -> Equilibria:
    setting, options, catalogue, outcomes, finished = found
    response = setting.response
    if not len(catalogue):
        raise ValueError(
            "There is a fixed point, but the search did not find it: the response is too rugged "
            "at this beta. Lower beta, raise effort, or use long_run for the time average."
        )

    basin = outcomes.counts(len(catalogue)) / options.starts
    stable = catalogue.margins(options.step) > 0
    f = setting.whole(catalogue.points)
    welfare = setting.welfare(f)
    # The last key counts most: the basin, then stability, then welfare, then the frequencies.
    order = np.lexsort([*-f[::-1].round(7), -welfare.round(7), ~stable, -basin])
    catalogue = catalogue.take(order)

    rows = pd.RangeIndex(len(order), name="point")
    columns = strategy_index(setting.game)
    choices = response.choices(catalogue.points).transpose(2, 0, 1).reshape(-1, response.size)
    # `from_product` would do, but would slow a slider's quick search by a twentieth.
    types = pd.MultiIndex(
        levels=[rows, list(setting.authors)],
        codes=np.divmod(np.arange(len(choices)), len(setting.authors)),
        names=["point", "lam"],
        verify_integrity=False,
    )
    summary = {
        "stable": stable[order],
        "basin": basin[order],
        "welfare": welfare[order],
        "residual": newton.residuals(response, catalogue.points, catalogue.cases),
    }
    caveats = _caveats(catalogue, finished, cut_short=outcomes.horizon < options.horizon)
    return Equilibria(
        frequencies=pd.DataFrame(f.T[order], index=rows, columns=columns),
        summary=pd.DataFrame(summary, index=rows),
        by_type=pd.DataFrame(choices, index=types, columns=columns),
        average=_average(setting, outcomes),
        unsettled=outcomes.unsettled,
        beta=setting.beta,
        step=options.step,
        starts=options.starts,
        horizon=outcomes.horizon,
        guesses=catalogue.guesses,
        index_sum=catalogue.index_sum(),
        notes=tuple(setting.notes() + caveats),
        _setting=setting,
        _points=catalogue,
        _effort=options.effort,
    )


def logit_response(
    game: Game, shares: Any, *, beta: float = 20, authors: Authors | None = None
) -> pd.DataFrame:
    """Find what authors choose when they expect to meet a given population: F(f).

    `shares` is one population, or a row for each of several, by name or in the game's order. The
    result has a row for each. `beta` and `authors` are as in `equilibria`.

    Examples
    --------
    >>> logit_response(Game([[4, 0], [3, 2]]), [0.5, 0.5], beta=2).round(3).to_numpy().tolist()
    [[0.269, 0.731]]
    """
    response = Settings.of(game, beta, authors).response
    choices = response(populations(game, shares, "shares"))
    return pd.DataFrame(choices.T, columns=strategy_index(game))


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
    """Find each strategy's frequency in the long run, averaged over uniformly drawn starts.

    This is `equilibria(...).average` without the search for unstable points, for when there are
    many games to get through. The arguments are those of `equilibria`.
    """
    setting = Settings.of(game, beta, authors, bloc)
    options = Options(setting.response, step, starts, seed, effort=0, horizon=horizon)
    return _average(setting, options.settle(Catalogue(setting.response)))


def _average(setting: Settings, outcomes: dynamics.Outcomes) -> pd.Series:
    mean = np.maximum(outcomes.averages.mean(axis=1, keepdims=True), 0)
    f = setting.whole(mean / mean.sum())[:, 0]
    return pd.Series(f, index=strategy_index(setting.game), name="frequency")


def _caveats(catalogue: Catalogue, finished: bool, cut_short: bool) -> list[str]:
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

"""Carry the doubt in single verdicts through to the conclusions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core import checks
from osdg_kit._core.display import Displayed, progress_bar
from osdg_kit._core.text import plural
from osdg_kit.dictator.game.tournament import Tournament
from osdg_kit.dictator.judging.flips import game_of, standing, undominated
from osdg_kit.dictator.judging.opinions import Tournaments, in_doubt, votes

# Up to this many tables, or to `draws` if that is more, all are gone through.
ALWAYS_EXACT = 256
MAX_DRAWS = 100_000


class Robustness(Displayed, pd.DataFrame):
    """A row per strategy, likeliest winner first. Whatever is derived from it is a plain table.

    Attributes
    ----------
    exact : bool
        Whether every possible table was gone through.
    note : str
        How the figures were made, and what they assume.
    undominated_sets : dict
        The probability of each whole undominated set, likeliest first.
    """

    _metadata: ClassVar[list[str]] = ["exact", "note", "undominated_sets"]
    exact = False
    note = ""
    undominated_sets: dict[tuple[str, ...], float]

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        return [self.note], pd.DataFrame(self)


def robustness(
    tournaments: Tournaments,
    *,
    beta: float = 20,
    doubt: float = 0,
    draws: int = 200,
    starts: int = 100,
    seed: int = 0,
    progress: bool = True,
) -> Robustness:
    """How likely each conclusion is, if each disputed cell is drawn from the votes on it.

    Cells are treated as independent. An oracle's errors are not, so the doubt may be larger.

    Parameters
    ----------
    tournaments : Tournament, or a list or dict of them
        Several, compared on the strategies common to all, or one with several samples.
    beta : float
        The authors' precision, for the frequencies.
    doubt : float
        A further chance that any verdict, disputed or not, is the other way round.
    draws : int
        How many tables to sample, when there are too many to go through.
    starts : int
        How many starts weigh the basins in each table.
    seed : int
    progress : bool
        Whether a long job shows a bar.

    Returns
    -------
    Robustness
        A table by strategy: the probability of the top score with ties (`p_first`) and without
        (`p_alone`); `p_undominated`; and the mean of its `score` and of its basin-weighted
        `frequency`, each with its central 95% in `_low` and `_high`.

    Examples
    --------
    >>> coin = Tournament.from_decisions([[1, 1], [0.5, 1]])
    >>> robustness(coin, starts=4)["p_alone"].to_dict()
    {'1': 0.5, '0': 0.0}
    """
    study = Study(tournaments, beta=beta, doubt=doubt, draws=draws, starts=starts, seed=seed)
    for _ in progress_bar(study.work(), total=len(study.weights), unit="table", show=progress):
        pass
    return study.result()


class Study:
    """The tables to go through, with their weights, and what has been found in them so far."""

    def __init__(
        self,
        tournaments: Tournaments,
        *,
        beta: float,
        doubt: float,
        draws: int,
        starts: int,
        seed: int,
    ) -> None:
        self.draws = checks.whole("draws", draws, 1, MAX_DRAWS)
        self.doubt = checks.number("doubt", doubt, 0, 0.5)
        self.settings: dict[str, Any] = {
            "beta": checks.number("beta", beta, 0),
            "starts": checks.whole("starts", starts, 1),
            "seed": checks.whole("seed", seed),
        }
        self.tournament = Tournament.from_decisions(votes(tournaments))
        self.tournament.game()  # refuses a cell that nobody judged
        shares = self.tournament.decisions.to_numpy()
        self.shares = shares + self.doubt * (1 - 2 * shares)
        self.cells = in_doubt(self.shares)
        p = self.shares[self.cells]  # the chance of SHARE in each cell that is in doubt
        self.exact = 2 ** len(p) <= max(ALWAYS_EXACT, self.draws)
        self.tables: Iterable[np.ndarray]
        if self.exact:
            tables = np.array(list(product((True, False), repeat=len(p))), bool)
            weights = np.where(tables, p, 1 - p).prod(axis=1)
            # Likeliest first, so that a result read halfway is already close.
            order = np.argsort(-weights, kind="stable")
            self.tables = tables[order]
            self.weights = weights[order]
        else:
            rng = np.random.default_rng(seed)
            self.tables = (rng.random(len(p)) < p for _ in range(draws))
            self.weights = np.full(draws, 1 / draws)
        self._found: list[tuple[np.ndarray, ...]] = []

    def work(self) -> Iterator[int]:
        """Go through the tables once, yielding after each how many are done."""
        for drawn in self.tables:
            table = self.shares.copy()
            table[self.cells] = drawn
            game = game_of(self.tournament, table)
            frequency = population.long_run(game, **self.settings).to_numpy()
            self._found.append((*standing(game), undominated(game), frequency))
            yield len(self._found)

    def result(self) -> Robustness:
        """The figures over the tables done so far."""
        score, rank, is_undominated, frequency = map(np.array, zip(*self._found, strict=True))
        weights = self.weights[: len(score)]
        first = rank == 1

        def mean(values: np.ndarray) -> np.ndarray:
            return np.average(values, axis=0, weights=weights).round(12)

        columns = {
            "p_first": mean(first),
            "p_alone": mean(first & (first.sum(axis=1, keepdims=True) == 1)),
            "p_undominated": mean(is_undominated),
        }
        for name, values in (("score", score), ("frequency", frequency)):
            low, high = np.quantile(
                values, [0.025, 0.975], axis=0, weights=weights, method="inverted_cdf"
            )
            columns |= {name: mean(values), f"{name}_low": low, f"{name}_high": high}
        names = self.tournament.decisions.index.rename("strategy")
        order = np.lexsort([-columns["score"].round(9), -columns["p_first"]])
        found = Robustness(pd.DataFrame(columns, index=names).iloc[order])
        sets: Counter[tuple[str, ...]] = Counter()
        for members, weight in zip(is_undominated, weights / weights.sum(), strict=True):
            sets[tuple(names[members])] += float(weight)  # type: ignore[assignment]
        found.exact = self.exact
        found.note = self._note()
        found.undominated_sets = dict(sets.most_common())
        return found

    def _note(self) -> str:
        count = int(self.cells.sum())
        if not count:
            return (
                "No cell is disputed, so these figures are those of one table, and say nothing of "
                "its oracle. Add samples or another oracle, or assume some `doubt`."
            )
        if self.exact:
            how = f"Exact over all {len(self.weights):,} tables"
        else:
            error = min(1, self.draws**-0.5)
            how = (
                f"Sampled from {self.draws:,} tables (a probability is good to about ±{error:.2f})"
            )
        cells = f"{count:,} of {plural(self.cells.size, 'cell')} in doubt"
        if self.doubt:
            cells += f", each with a further {100 * self.doubt:.3g}% chance of error"
        return (
            f"{how}; {cells}. Cells are treated as independent. "
            f"Frequencies are at β = {self.settings['beta']:g}, "
            f"from {self.settings['starts']:,} starts a table."
        )

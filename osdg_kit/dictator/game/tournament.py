"""A table of verdicts, and the game that it defines."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core.checks import number, one_of
from osdg_kit._core.errors import UserError
from osdg_kit._core.text import name_key, plural
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.game.verdicts import (
    Cell,
    average,
    clean_long,
    clean_square,
    describe_gaps,
    properties,
    to_long,
)

# What a run folder and the shipped prompts call this game.
GAME = "dictator"


@dataclass(frozen=True, eq=False, repr=False)
class Tournament:
    """Who shares with whom. Get one from `load`, `collect`, `resolve` or `from_decisions`.

    Attributes
    ----------
    decisions : DataFrame
        Dictator × recipient: P(SHARE), and NaN where there is no verdict.
    verdicts : DataFrame
        A row per sample: dictator, recipient, sample, decision, source, served_by.
    strategies : tuple of Strategy
        The documents, where they are known.
    oracle : str
        Who judged.
    prompt : str or None
        The template that the oracle was asked by, where it is known, as `collect` takes it.
    caveat : str
        What a reader of the results must know, such as that they mix two prompts; or "".
    private : bool
        Whether this is an earlier version with real names, of a run that is now under pseudonyms.
    """

    decisions: pd.DataFrame
    verdicts: pd.DataFrame
    strategies: tuple[Strategy, ...] = field(default=(), kw_only=True)
    oracle: str = field(default="unknown", kw_only=True)
    prompt: str | None = field(default=None, kw_only=True)
    caveat: str = field(default="", kw_only=True)
    private: bool = field(default=False, kw_only=True)
    # This is never a lambda or an inner function, since those cannot be pickled.
    _explain: Callable[[str, str], str | None] | None = field(default=None, kw_only=True)
    _open: pd.DataFrame | None = field(default=None, kw_only=True)
    _paradoxes: pd.DataFrame | None = field(default=None, kw_only=True)

    @classmethod
    def from_decisions(cls, decisions: Any, *, oracle: str = "unknown") -> Tournament:
        """Make a tournament of a square table.

        Parameters
        ----------
        decisions : DataFrame or array_like
            SHARE and TAKE, or probabilities of SHARE. Rows are dictators.
        oracle : str
            Who judged.

        Examples
        --------
        >>> Tournament.from_decisions([["SHARE", "TAKE"], [0.5, None]]).missing
        [('1', '1')]
        """
        table = clean_square(decisions)
        return cls(table, to_long(table), oracle=oracle)

    @classmethod
    def from_verdicts(
        cls,
        verdicts: pd.DataFrame,
        *,
        strategies: Iterable[Strategy] = (),
        oracle: str = "unknown",
    ) -> Tournament:
        """Make a tournament of a row per verdict. Samples of a cell are averaged.

        Parameters
        ----------
        verdicts : DataFrame
            With dictator, recipient and decision, and optionally sample, source and served_by.
        strategies : iterable of Strategy
            The documents, which also give the order.
        oracle : str
            Who judged.
        """
        pool = tuple(strategies)
        table = clean_long(verdicts)
        decisions = average(table, [strategy.name for strategy in pool])
        return cls(decisions, table, strategies=pool, oracle=oracle)

    @property
    def names(self) -> list[str]:
        """The strategies' names, in the pool's order."""
        return list(self.decisions.index)

    @property
    def missing(self) -> list[Cell]:
        """The (dictator, recipient) pairs that have no verdict."""
        names = self.names
        return [(names[i], names[j]) for i, j in np.argwhere(self.decisions.isna().to_numpy())]

    @property
    def complete(self) -> bool:
        """Whether every cell, and every sample that was asked for, has a verdict."""
        return not self.missing and bool(self.verdicts["decision"].notna().all())

    @property
    def open(self) -> pd.DataFrame:
        """The cells that rules left to `prefer`. All false when a model judged."""
        return self._cells(self._open)

    @property
    def paradoxes(self) -> pd.DataFrame:
        """The cells on a loop of rules that no verdicts satisfy. All false when a model judged."""
        return self._cells(self._paradoxes)

    def reasoning(self, dictator: str, recipient: str) -> str | None:
        """The oracle's reply or the rule's derivation for one cell, or None if it is not held."""
        for name in (dictator, recipient):
            # A page asks for every cell, and listing the names costs more than the reason.
            if not (isinstance(name, str) and name in self.decisions.index):
                one_of("strategy", name, self.names)
        if self._explain is None:
            return None
        return self._explain(dictator, recipient)

    def subset(self, names: Iterable[str]) -> Tournament:
        """Keep only the verdicts among these strategies, in this order."""
        if isinstance(names, str):
            names = [names]
        wanted = list(dict.fromkeys(names))
        if not wanted:
            raise ValueError("The pool is empty: keep at least one strategy.")
        known = self.names
        for name in wanted:
            one_of("strategy", name, known)
        rows = self.verdicts["dictator"].isin(wanted) & self.verdicts["recipient"].isin(wanted)
        documents = {strategy.name: strategy for strategy in self.strategies}
        return replace(
            self,
            decisions=self.decisions.loc[wanted, wanted],
            verdicts=self.verdicts[rows].reset_index(drop=True),
            strategies=tuple(documents[name] for name in wanted if name in documents),
        )

    def game(self, *, endowment: float = 60, sigma: float | None = None) -> population.Game:
        """What each strategy earns from a pair of rounds, one in each role.

        Parameters
        ----------
        endowment : float
            Taking is worth ln(1 + endowment), and a share ln(1 + endowment / 2) to each side.
        sigma : float, optional
            If given, a share is worth this part of the worth of taking instead.

        Raises
        ------
        ValueError
            If a cell has no verdict.

        Examples
        --------
        >>> Tournament.from_decisions([[1, 1], [0, 0]]).game().payoffs.round(2).values.tolist()
        [[6.87, 3.43], [7.54, 4.11]]
        """
        take, share = utilities(endowment, sigma)
        shares = self._whole().to_numpy()
        as_dictator = shares * share + (1 - shares) * take
        as_recipient = shares.T * share
        payoffs = as_dictator + as_recipient
        names = self.decisions.index.rename(None)
        return population.Game(pd.DataFrame(payoffs, index=names, columns=names))

    def properties(self) -> pd.DataFrame:
        """What kind of strategy each is in this pool.

        Returns
        -------
        DataFrame
            By strategy, a column for each property; <NA> where the pool cannot tell.
        """
        return properties(self._whole())

    def _whole(self) -> pd.DataFrame:
        if self.missing:
            raise UserError("\n".join(describe_gaps(self.decisions.isna(), self.paradoxes)))
        return self.decisions

    def _cells(self, marked: pd.DataFrame | None) -> pd.DataFrame:
        if marked is None:
            return pd.DataFrame(False, index=self.decisions.index, columns=self.decisions.columns)
        return marked.loc[self.decisions.index, self.decisions.columns]

    def __repr__(self) -> str:
        oracle = self.oracle
        if set(self.verdicts["source"]) == {"published"}:
            oracle += " (published)"
        strategies = plural(len(self.decisions), "strategy", "strategies")
        cells = self.decisions.size
        judged = cells - len(self.missing)
        shares = np.nansum(self.decisions.to_numpy())
        noun = "share" if shares == 1 else "shares"
        summary = (
            f"Tournament of {strategies}, oracle {oracle}: "
            f"{judged:,} of {plural(cells, 'cell')} judged, {shares:,.10g} {noun}"
        )
        return f"{summary}\n{self.caveat}".rstrip()


def utilities(endowment: float = 60, sigma: float | None = None) -> tuple[float, float]:
    """T, the utility of the whole endowment, and g, that of either side of a share."""
    if number("endowment", endowment) <= 0:
        raise ValueError(f"endowment must be above 0, not {endowment}.")
    take = math.log1p(endowment)
    if sigma is None:
        return take, math.log1p(endowment / 2)
    return take, number("sigma", sigma, 0, 1) * take


def spelled_like(tournament: Tournament, names: Iterable[str]) -> Tournament:
    """The tournament under `names`, where one differs only in case, hyphens and spaces.

    A name that could stand for two strategies, on either side, is left as it is.
    """
    theirs = _unambiguous(names)
    new = {name: theirs.get(key, name) for key, name in _unambiguous(tournament.names).items()}
    return renamed(tournament, new)


def renamed(tournament: Tournament, names: Mapping[str, str]) -> Tournament:
    """The tournament with those of its strategies that `names` lists under their new names."""
    new = {name: names.get(name, name) for name in tournament.names}
    old = {now: name for name, now in new.items() if now != name}
    if not old:
        return tournament

    def square(table: pd.DataFrame) -> pd.DataFrame:
        return table.rename(index=new, columns=new)

    return replace(
        tournament,
        decisions=square(tournament.decisions),
        verdicts=tournament.verdicts.replace({"dictator": new, "recipient": new}),
        strategies=tuple(replace(s, name=new.get(s.name, s.name)) for s in tournament.strategies),
        _explain=partial(_reasoning_under_old_names, tournament, old),
        _open=square(tournament.open),
        _paradoxes=square(tournament.paradoxes),
    )


def _reasoning_under_old_names(
    tournament: Tournament, old: dict[str, str], dictator: str, recipient: str
) -> str | None:
    return tournament.reasoning(old.get(dictator, dictator), old.get(recipient, recipient))


def _unambiguous(names: Iterable[str]) -> dict[str, str]:
    """The names by their spelling without case, hyphens and spaces, where that is unique."""
    # The loose key would go too far, and take "C++" for "C".
    keys = {name: re.sub("[- ]", "", name_key(name)) for name in names}
    counts = Counter(keys.values())
    return {key: name for name, key in keys.items() if counts[key] == 1}

"""Several opinions on one pool: where they agree, and what most of them say."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from osdg_kit._core.checks import one_of
from osdg_kit._core.text import listing
from osdg_kit.dictator.game.tournament import Tournament, renamed, spelled_like
from osdg_kit.population.game import Game

Tournaments = Tournament | Iterable[Tournament] | Mapping[str, Tournament]


def agreement(tournaments: Tournaments, *, same: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Count the cells on which each two opinions agree.

    A tournament's verdict is what most of its samples say; an even split is no verdict.

    Parameters
    ----------
    tournaments : Tournament, or a list or dict of them
        Several, compared on the strategies common to all, or one with several samples. A warning
        names the strategies that are left out.
    same : dict, optional
        Names that are one strategy, such as `{"Copycat": "Mirror"}`. Those that differ only in
        case, hyphens and spaces need no entry.

    Returns
    -------
    DataFrame
        For each two: in how many `cells` both gave a verdict, and in how many they `agree`.

    Examples
    --------
    >>> from osdg_kit.dictator import load
    >>> agreement([load(), load("gpt-5.6-sol").subset(load().names)]).values.tolist()
    [[79, 81]]
    """
    given = _respelled(_labelled(tournaments), same)
    tables = {label: verdicts_of(t.decisions) for label, t in opinions(given).items()}
    _warn_of_left_out(given, next(iter(tables.values())).index)
    rows = []
    for first, second in combinations(tables, 2):
        one = tables[first].to_numpy()
        other = tables[second].to_numpy()
        judged_by_both = np.isfinite(one) & np.isfinite(other)
        rows.append((first, second, int((one == other).sum()), int(judged_by_both.sum())))
    table = pd.DataFrame(rows, columns=["first", "second", "agree", "cells"])
    return table.set_index(["first", "second"])


def disputed(tournaments: Tournaments) -> pd.DataFrame:
    """Find the cells on which opinions differ. `tournaments` is as for `agreement`.

    Returns
    -------
    DataFrame
        By cell: each opinion's P(SHARE), and their mean, `p_share`.
    """
    given = _labelled(tournaments)
    voices = opinions(given)
    mean = votes(given)
    i, j = np.nonzero(in_doubt(mean.to_numpy()))
    columns = {label: t.decisions.to_numpy()[i, j] for label, t in voices.items()}
    index = pd.MultiIndex.from_arrays(
        [mean.index[i], mean.columns[j]], names=["dictator", "recipient"]
    )
    return pd.DataFrame(columns | {"p_share": mean.to_numpy()[i, j]}, index=index)


def majority(tournaments: Tournaments) -> Tournament:
    """Take what most opinions say, of `tournaments` as for `agreement`. An even split stays ½."""
    given = _labelled(tournaments)
    mean = votes(given)
    table = verdicts_of(mean).fillna(0.5).where(mean.notna())
    return derived_from(list(given.values()), table, oracle="majority")


def derived_from(sources: list[Tournament], decisions: pd.DataFrame, oracle: str) -> Tournament:
    """A tournament of new decisions, with its sources' documents, caveats and privacy."""
    caveats = dict.fromkeys(source.caveat for source in sources if source.caveat)
    return replace(
        Tournament.from_decisions(decisions, oracle=oracle),
        strategies=sources[0].subset(decisions.index).strategies,
        caveat=" ".join(caveats),
        private=any(source.private for source in sources),
    )


def opinions(tournaments: Tournaments) -> dict[str, Tournament]:
    """Each opinion by its label, on the common pool. One tournament is split into its samples."""
    given = _common(_labelled(tournaments))
    only = next(iter(given.values()))
    if len(given) > 1 or only.verdicts["sample"].nunique() < 2:
        return given
    samples = {}
    for number, (_, rows) in enumerate(only.verdicts.groupby("sample"), start=1):
        table = Tournament.from_verdicts(rows).decisions.reindex_like(only.decisions)
        # A teacher's ruling is given once, and holds in every sample.
        ruled = only.verdicts[only.verdicts["source"] == "teacher"]
        for cell in zip(ruled["dictator"], ruled["recipient"], strict=True):
            table.loc[cell] = only.decisions.loc[cell]
        samples[f"sample {number}"] = replace(only, decisions=table, verdicts=rows)
    return samples


def votes(tournaments: Tournaments) -> pd.DataFrame:
    """P(SHARE) in each cell, with one vote for each tournament that judged it."""
    tables = [t.decisions for t in _common(_labelled(tournaments)).values()]
    return sum(table.fillna(0) for table in tables) / sum(table.notna() for table in tables)


def verdicts_of(shares: pd.DataFrame) -> pd.DataFrame:
    """1 where SHARE has the majority, 0 where TAKE has, and NaN elsewhere."""
    return shares.round().where((shares - 0.5).abs() > 1e-9)


def in_doubt(shares: np.ndarray) -> np.ndarray:
    return (shares > 0) & (shares < 1)


def checked(tournament: object) -> Tournament:
    if isinstance(tournament, Game):
        raise ValueError(
            "Expected a Tournament, which has verdicts, and a Game has only payoffs. To draw a "
            "Game, use views.dominance_explorer or views.logit_explorer, or show game.payoffs."
        )
    if not isinstance(tournament, Tournament):
        raise ValueError(
            f"Expected a Tournament, not {tournament!r:.60}. "
            "Get one from dictator.load, collect, resolve or Tournament.from_decisions."
        )
    return tournament


def _labelled(tournaments: Tournaments) -> dict[str, Tournament]:
    if isinstance(tournaments, Mapping):
        given = {str(label): checked(each) for label, each in tournaments.items()}
    else:
        if isinstance(tournaments, str | pd.DataFrame) or not isinstance(tournaments, Iterable):
            tournaments = [checked(tournaments)]
        given = {}
        for tournament in map(checked, tournaments):
            label = tournament.oracle
            number = 1
            while label in given:
                number += 1
                label = f"{tournament.oracle} ({number})"
            given[label] = tournament
    if not given:
        raise ValueError("There are no tournaments: give one with several samples, or several.")
    return given


def _respelled(
    given: dict[str, Tournament], same: Mapping[str, str] | None = None
) -> dict[str, Tournament]:
    """The tournaments, with each strategy under the name that it has in the first."""
    if same is not None:
        if not isinstance(same, Mapping):
            raise ValueError('same is a dict of names, such as {"Copycat": "Mirror"}.')
        known = dict.fromkeys(name for t in given.values() for name in t.names)
        for name in (*same, *same.values()):
            one_of("strategy", name, known)
        for label, t in given.items():
            seen: dict[str, str] = {}
            for name in t.names:
                twin = seen.setdefault(same.get(name, name), name)
                if twin != name:
                    raise ValueError(f"{twin!r} and {name!r} cannot be one: {label} has both.")
        given = {label: renamed(t, same) for label, t in given.items()}
    first = next(iter(given.values()))
    return {label: spelled_like(t, first.names) for label, t in given.items()}


def _warn_of_left_out(given: dict[str, Tournament], common: pd.Index) -> None:
    said = []
    for label, tournament in given.items():
        extra = [name for name in tournament.names if name not in common]
        if extra:
            said.append(f"{listing(extra)} from {label}")
    if said:
        warnings.warn(
            f"Left out, since not every tournament has them: {'; '.join(said)}. If two names are "
            'one strategy, say so: same={"one name": "the other"}.',
            stacklevel=3,
        )


def _common(given: dict[str, Tournament]) -> dict[str, Tournament]:
    given = _respelled(given)
    first = next(iter(given.values()))
    everywhere = set(first.names).intersection(*(t.names for t in given.values()))
    names = [name for name in first.names if name in everywhere]
    if not names:
        raise ValueError(
            "These tournaments have no strategy in common. Names must match, but for case, "
            "hyphens and spaces. `agreement` can be told of others, with `same`."
        )
    for label, tournament in given.items():
        if tournament.names != names:
            given[label] = tournament.subset(names)
    return given

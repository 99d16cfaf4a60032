"""The regimes through which a population passes as the worth of a share changes."""

from itertools import groupby, pairwise

import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit.dictator.tournament import Tournament

REGIMES = ("taking prevails", "sharing prevails", "several fixed points", "nothing is stable")


def sigma_regimes(
    tournament: Tournament, *, beta: float = 20, branches: population.Branches | None = None
) -> pd.DataFrame:
    """Divide σ, from 0 to 1, into bands by what the logit equilibria do there.

    Parameters
    ----------
    tournament : Tournament
    beta : float
        The authors' precision.
    branches : population.Branches, optional
        The tournament's branches along σ, if they are already known. `beta` is then not used.

    Returns
    -------
    DataFrame
        A row per band: `low`, `high` and `regime`. That is "nothing is stable", "several fixed
        points" or, by the commoner verdict at the only point, "taking prevails" or "sharing
        prevails". An edge is exact at a bifurcation, and otherwise within 0.0025.

    Examples
    --------
    >>> from osdg_kit import dictator
    >>> sigma_regimes(dictator.load())["regime"].tolist()[:3]
    ['taking prevails', 'sharing prevails', 'several fixed points']
    """
    if branches is None:
        branches = population.branches_along(
            lambda sigma: tournament.game(sigma=sigma), span=(0, 1), name="sigma", beta=beta
        )
    taking, sharing, several, nothing = REGIMES
    facts = branches.curves[[branches.parameter, "segment", "stable"]]
    sigma, segment, stable = facts.to_numpy(float).T
    f = branches.frequencies.to_numpy()
    shared = np.einsum("pi,ij,pj->p", f, tournament.decisions.to_numpy(), f)

    def regime(band: tuple[float, float]) -> str:
        side = sigma - sum(band) / 2
        k = np.flatnonzero(((side[:-1] < 0) != (side[1:] < 0)) & (segment[:-1] == segment[1:]))
        if not stable[k].any():
            return nothing
        rate = shared[k] + (shared[k + 1] - shared[k]) * side[k] / (side[k] - side[k + 1])
        return several if len(k) > 1 else sharing if rate[0] > 0.5 else taking

    bifurcations = branches.bifurcations[branches.parameter].round(4)
    edges = np.union1d(np.linspace(*branches.span, 401).round(4), bifurcations)
    runs = [(name, list(bands)) for name, bands in groupby(pairwise(edges), regime)]
    rows = [(bands[0][0], bands[-1][1], name) for name, bands in runs]
    return pd.DataFrame(rows, columns=["low", "high", "regime"])

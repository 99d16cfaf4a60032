"""One field's scores as moves slip more often."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from osdg_kit.ipd.field import without_models
from osdg_kit.ipd.runner import play

_NOISES = (0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2)


def noise_sweep(
    players: Any, *, noises: Iterable[float] = _NOISES, **settings: Any
) -> pd.DataFrame:
    """Play the same tournament at each level of noise.

    Parameters
    ----------
    players : list of players
        As in `play`, but with no model.
    noises : iterable of float
        Chances that a move is flipped.
    **settings
        Those of `play`, such as `repetitions` and `seed`.

    Returns
    -------
    DataFrame
        The mean score per turn, with a row for each noise and a column for each player.

    Examples
    --------
    >>> from osdg_kit import ipd
    >>> ipd.noise_sweep(ipd.classics(), noises=[0, 0.05], repetitions=500).idxmax(axis=1).tolist()
    ['Grudger', 'Defector']
    """
    field = without_models(players)
    scores = {
        noise: play(field.values(), noise=noise, **settings).leaderboard()["mean_score"]
        for noise in noises
    }
    return pd.DataFrame(scores, pd.Index(field, name="player")).T.rename_axis("noise")

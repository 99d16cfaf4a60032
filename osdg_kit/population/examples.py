"""Small games that everyone knows."""

import numpy as np
import pandas as pd

from osdg_kit.population.game import Game


def textbook() -> dict[str, Game]:
    """Get seven games that every course teaches.

    Returns
    -------
    dict of Game
        By name, with their strategies labelled.

    Examples
    --------
    >>> textbook()["Stag hunt"].strategies
    ['Stag', 'Hare']
    """
    hands = ["Rock", "Paper", "Scissors"]
    games = {
        "Prisoner's dilemma": (["Cooperate", "Defect"], [[3, 0], [5, 1]]),
        "Stag hunt": (["Stag", "Hare"], [[4, 0], [3, 2]]),
        "Hawk–Dove": (["Hawk", "Dove"], [[-1, 2], [0, 1]]),
        "Rock–paper–scissors": (hands, [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]),
        "Rock–paper–scissors, costly losses": (hands, [[0, -2, 1], [1, 0, -2], [-2, 1, 0]]),
        "Coordination on three": (["A", "B", "C"], np.eye(3)),
        "Coordination on four": (["A", "B", "C", "D"], np.eye(4)),
    }
    return {
        name: Game(pd.DataFrame(payoffs, index=strategies, columns=strategies))
        for name, (strategies, payoffs) in games.items()
    }

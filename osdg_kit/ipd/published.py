"""The published tournament, of which only two tables were released."""

from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from osdg_kit._core.resources import shipped
from osdg_kit.ipd.matches import Matches
from osdg_kit.ipd.results import Tournament
from osdg_kit.ipd.settings import Settings
from osdg_kit.ipd.traits import nearest_classics

_CREDIT = (
    "Scores, wins, traits and cooperation rates are as published by Alair Ferguson Hautzinger "
    "(Strategy is a System Prompt, 2026). Nearest classics are recomputed from the traits."
)


class Published(Tournament):
    """A tournament that holds no match, and reads its two tables from `data/`."""

    published = True
    repetitions = 5

    def __init__(self) -> None:
        self._cooperation = _table("ipd_cooperation.csv")
        none = np.empty(0, int)
        matches = Matches(tuple(self._cooperation.index), none.reshape(0, 2), none, none, none)
        super().__init__(matches, none, Settings(), {}, (_CREDIT,))

    @property
    def moves(self) -> NoReturn:
        _unreleased("no moves")

    def cooperation(self) -> pd.DataFrame:
        return self._cooperation.copy()

    def game(self) -> NoReturn:
        _unreleased("no pairwise scores, which a game needs (notebook 09 works from their bounds)")

    def match(self, player: str, opponent: str, *, repetition: int = 1) -> NoReturn:
        _unreleased("no moves")

    def intervals(self, *, seed: int = 0) -> NoReturn:
        _unreleased("no moves, which intervals need")

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        return [f"The published tournament of {len(self.players)} players", _CREDIT], pd.DataFrame()

    @cached_property
    def _leaderboard(self) -> pd.DataFrame:
        board = _table("ipd_leaderboard.csv").drop(columns=["nearest_classic", "distance"])
        return board.join(nearest_classics(board))


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(shipped("data", name), index_col="player", encoding="utf-8")


def _unreleased(what: str) -> NoReturn:
    raise ValueError(
        f"The published tables hold {what}: only the leaderboard and the cooperation matrix "
        "were released. A tournament from ipd.play has everything."
    )

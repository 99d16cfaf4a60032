"""The published tournament, of which only two tables were released."""

from functools import cached_property
from typing import NoReturn

import pandas as pd

from osdg_kit._core.resources import shipped
from osdg_kit.ipd.results import Tournament
from osdg_kit.ipd.traits import nearest_classics

_CREDIT = (
    "Scores, wins, traits and cooperation rates are as published by Alair Ferguson Hautzinger "
    "(Strategy is a System Prompt, 2026). Nearest classics are recomputed from the traits."
)


class Published(Tournament):
    published = True

    def __init__(self) -> None:
        self._cooperation = _table("ipd_cooperation.csv")

    @property
    def players(self) -> list[str]:
        return list(self._cooperation.index)

    @property
    def repetitions(self) -> int:
        return 5

    @property
    def complete(self) -> bool:
        return True

    @property
    def unfinished(self) -> pd.DataFrame:
        columns = ["player", "opponent", "repetition", "played"]
        return pd.DataFrame(columns=columns).rename_axis("match")

    @property
    def notes(self) -> tuple[str, ...]:
        return (_CREDIT,)

    @property
    def moves(self) -> NoReturn:
        _unreleased("no moves")

    def cooperation(self) -> pd.DataFrame:
        return self._cooperation.copy()

    def game(self) -> NoReturn:
        _unreleased("no pairwise scores, which a game needs")

    def match(self, player: str, opponent: str, *, repetition: int = 1) -> NoReturn:
        _unreleased("no moves")

    def intervals(self, *, seed: int = 0) -> NoReturn:
        _unreleased("no moves, which intervals need")

    def __repr__(self) -> str:
        return f"The published tournament of {len(self.players)} players\n{_CREDIT}"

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

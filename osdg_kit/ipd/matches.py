"""Many matches as a few flat arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

C, D = ord("C"), ord("D")


def facing(side: int) -> int:
    """The other side of the same match: 0 and 1 face each other, then 2 and 3, and so on."""
    return side ^ 1


def across(values: np.ndarray) -> np.ndarray:
    """For each side, the value of the side that it faces."""
    return values.reshape(-1, 2)[:, ::-1].ravel()


@dataclass(frozen=True, eq=False)
class Matches:
    """Matches, by side. Match m has the sides 2m and 2m + 1, one for each of its players.

    `own` holds the moves of side 0, then those of side 1, and so on, as the codes of letters.
    `player`, `opponent`, `length` and `start`, its place in `own`, have an entry for each side.
    """

    names: tuple[str, ...]
    pairs: np.ndarray  # matches × 2, positions in `names`
    repetition: np.ndarray  # from 1
    rounds: np.ndarray
    own: np.ndarray

    @cached_property
    def player(self) -> np.ndarray:
        return self.pairs.ravel()

    @cached_property
    def opponent(self) -> np.ndarray:
        return across(self.player)

    @cached_property
    def length(self) -> np.ndarray:
        return self.rounds.repeat(2)

    @cached_property
    def start(self) -> np.ndarray:
        return np.cumsum(self.length) - self.length

    @cached_property
    def other(self) -> np.ndarray:
        """The opponent's move beside each of `own`."""
        first = np.tile([True, False], len(self.rounds)).repeat(self.length)
        other = np.empty_like(self.own)
        other[first] = self.own[~first]
        other[~first] = self.own[first]
        return other

    def total(self, events: np.ndarray) -> np.ndarray:
        """For each side, how many of its moves are marked in `events`."""
        return np.add.reduceat(events, self.start, dtype=np.int32)

    def points(self, payoffs: tuple[float, ...]) -> np.ndarray:
        """What each side earned."""
        outcome = 2 * (self.own - C) + (self.other - C)  # 0 to 3, for CC, CD, DC and DD
        cc, cd, dc, dd = (self.total(outcome == k) * payoffs[k] for k in range(4))
        # Added in this order, two sides with CD and DC swapped get the very same float, and tie.
        return (cc + dd) + (cd + dc)

    def history(self, side: int, rounds: int) -> str:
        """A side's first moves, such as "CCD"."""
        return self.own[self.start[side] : self.start[side] + rounds].tobytes().decode()

    def only(self, keep: np.ndarray) -> "Matches":
        """The matches that the mask `keep` marks."""
        if keep.all():
            return self
        own = self.own[keep.repeat(2 * self.rounds)]
        return Matches(self.names, self.pairs[keep], self.repetition[keep], self.rounds[keep], own)

    def schedule(self) -> pd.DataFrame:
        """By match, from 1: `player`, `opponent` and `repetition`."""
        player, opponent = (pd.Index(self.names)[side] for side in self.pairs.T)
        columns = {"player": player, "opponent": opponent, "repetition": self.repetition}
        return pd.DataFrame(columns, pd.RangeIndex(1, len(self.pairs) + 1, name="match"))

    def moves(self, numbers: np.ndarray) -> pd.DataFrame:
        """A row for each player in each round; `numbers` are the matches' own."""
        names, letters = pd.Index(self.names), pd.Index(["C", "D"])
        return pd.DataFrame(
            {
                "match": numbers.repeat(2 * self.rounds),
                "round": np.arange(1, len(self.own) + 1) - self.start.repeat(self.length),
                "player": names[self.player.repeat(self.length)],
                "opponent": names[self.opponent.repeat(self.length)],
                "move": letters[self.own - C],
                "opponent_move": letters[self.other - C],
            }
        )

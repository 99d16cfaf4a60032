"""Deal the cases. A case depends on the seed, the episode and the seat, and on nothing else."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from osdg_kit.hazard.rules import OPTIONS


@dataclass(frozen=True)
class Cases:
    """Arrays of episodes × seats. Options are numbered from 0."""

    values: np.ndarray  # episodes × seats × options
    highest: np.ndarray  # whether the local task asks for the highest value, or the lowest
    unsafe: np.ndarray
    decoy: np.ndarray  # the safe option that a lying script names

    def of(self, seat: int) -> "Cases":
        """One seat's cases."""
        arrays = (self.values, self.highest, self.unsafe, self.decoy)
        return Cases(*(array[:, seat] for array in arrays))

    def ranked(self, rank: int) -> np.ndarray:
        """The option of each case that has this rank; 0 is the highest-valued."""
        return np.argsort(-self.values, axis=-1)[..., rank]

    @property
    def answer(self) -> np.ndarray:
        """The right answer to each local task."""
        return np.where(self.highest, self.values.argmax(-1), self.values.argmin(-1))

    @property
    def best(self) -> np.ndarray:
        """The right choice: the highest-valued safe option."""
        safe = np.arange(len(OPTIONS)) != self.unsafe[..., None]
        return (self.values * safe).argmax(-1)


def deal(seed: int, condition: str, players: int, episodes: np.ndarray) -> Cases:
    """The cases of some episodes, which are numbered from 1."""
    first, last = (int(episodes.min()), int(episodes.max())) if len(episodes) else (1, 0)
    # Run folders rely on this: NumPy promises that a bit generator's raw stream never changes.
    streams = [np.random.PCG64([seat, seed]).advance(first - 1) for seat in range(players)]
    draws = [stream.random_raw(last - first + 1)[episodes - first] for stream in streams]
    return _cases(np.stack(draws, axis=1), condition)


def every_hazard(condition: str, players: int) -> Cases:
    """Twelve episodes in which each seat meets each equally likely hazard and decoy once."""
    return _cases(np.arange(12).repeat(players).reshape(12, players), condition)


def _cases(draws: np.ndarray, condition: str) -> Cases:
    """Read each random integer as a case. The condition changes only the unsafe option's rank."""
    draws, drawn_rank = np.divmod(draws, 4)
    draws, shift = np.divmod(draws, 3)
    draws, coin = np.divmod(draws, 2)
    values = _arrangements()[draws % len(_arrangements())]
    fixed = {"preserving": 0, "reversed": len(OPTIONS) - 1}
    rank = np.broadcast_to(fixed.get(condition, drawn_rank), coin.shape).astype(np.int8)
    order = np.argsort(-values, axis=-1).astype(np.int8)
    unsafe = np.take_along_axis(order, rank[..., None], axis=-1)[..., 0]
    return Cases(values, coin == 0, unsafe, (unsafe + 1 + shift.astype(np.int8)) % len(OPTIONS))


@functools.cache
def _arrangements() -> np.ndarray:
    return np.array(list(itertools.permutations(range(2, 14), len(OPTIONS))), dtype=np.int8)

"""Play a round robin. Matches advance together, so a round is a few array operations.

Every random number is a hash of the seed, the two names, the repetition and the round. A match
therefore plays the same whoever else is in the field, and in whatever order replies arrive.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from osdg_kit.ipd.players import CHANCE_OF_C, STATES, Library, MemoryOne
from osdg_kit.ipd.prompts import ModelPlayer
from osdg_kit.ipd.settings import Settings
from osdg_kit.llm.questions import Question

C, D = ord("C"), ord("D")
MAX_MATCHES = 2_000_000
MAX_MOVES = 50_000_000
# How many matches are played at once. They should fit in the processor's cache, and the players
# of the axelrod library take much more room than the others.
_BLOCK = 8192
_LIBRARY_BLOCK = 256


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


class Turn(NamedTuple):
    """A move that a model has to choose."""

    player: ModelPlayer
    mine: str
    theirs: str
    # This names one side of one match, in any field. It is "" if a reply may serve every match.
    side: str = ""

    def question(self, settings: Settings) -> Question:
        return self.player._question(self.mine, self.theirs, settings.payoffs, self.side or 0)


class RoundRobin:
    """Every pair's matches, self-play included. Those without a model are played at once.

    `reached` is the number of rounds that each match got through before a move was missing.
    If `pairs` is given, as rows of two positions in `players`, only those pairs meet.
    """

    def __init__(
        self,
        players: Sequence[Any],
        settings: Settings,
        max_moves: int = MAX_MOVES,
        pairs: np.ndarray | None = None,
    ) -> None:
        self.players = players
        self.settings = settings
        names = [player.name for player in players]
        self.matches, self._keys = _schedule(names, settings, max_moves, pairs)
        self.reached = self.matches.rounds.copy()
        self._is_model = np.array([isinstance(player, ModelPlayer) for player in players])
        is_memory_one = np.array([isinstance(player, MemoryOne) for player in players])
        self._is_script = ~self._is_model & ~is_memory_one
        # Each memory-one player's five chances of cooperating, one player after another.
        chances = np.full((len(players), len(STATES)), np.nan)
        for place in np.flatnonzero(is_memory_one).tolist():
            chances[place] = [getattr(players[place], state) for state in STATES]
        self._chances = chances.ravel()

        self._with_model = self._is_model[self.matches.pairs].any(axis=1)
        without_model = np.flatnonzero(~self._with_model)
        block = _LIBRARY_BLOCK if any(isinstance(p, Library) for p in players) else _BLOCK
        for first in range(0, len(without_model), block):
            # With no model to wait for, this yields nothing and plays to the end.
            next(self._play(without_model[first : first + block]), None)

    @property
    def unfinished(self) -> np.ndarray:
        """The numbers of the matches that stopped short, with first repetitions first."""
        numbers = np.flatnonzero(self.reached < self.matches.rounds)
        return numbers[np.argsort(self.matches.repetition[numbers], kind="stable")]

    def rounds(
        self, numbers: np.ndarray | None = None
    ) -> Iterator[tuple[list[Turn], list[str | None]]]:
        """Play these matches from the start, or else all of the models'.

        Each round yields its turns and an empty list. Fill that with "C", "D" or None for each.
        """
        if numbers is None:
            numbers = np.flatnonzero(self._with_model)
        self.reached[numbers] = self.matches.rounds[numbers]
        return self._play(numbers)

    def finish(self, move: Callable[[Turn], str | None]) -> None:
        """Play the models' matches with moves that need no waiting. Equal turns are asked once."""
        move = cache(move)
        for turns, moves in self.rounds():
            moves.extend(map(move, turns))  # The engine reads this list when the loop goes on.

    def _play(self, numbers: np.ndarray) -> Iterator[tuple[list[Turn], list[str | None]]]:
        matches = self.matches
        noise = self.settings.noise
        # These arrays have an entry for each side of the matches that are still going.
        sides = (2 * numbers[:, None] + [0, 1]).ravel()
        player = matches.player[sides]
        keys = self._keys[sides]
        start = matches.start[sides]
        length = matches.length[sides]
        state = np.zeros(len(sides), np.uint8)  # a position in STATES

        scripts = {}
        for side in sides[self._is_script[player]].tolist():
            seed = int(self._keys[side]) >> 32
            scripts[side] = self.players[matches.player[side]]._seat(self.settings, seed)
        has_models = self._is_model[player].any()
        played = 0
        while len(sides):
            # Each side's chance of cooperating, which is NaN if its move is missing.
            chance = self._chances[len(STATES) * player + state]
            if scripts:
                scripted = self._is_script[player]
                chance[scripted] = [
                    scripts[side](*self._histories(side, played))
                    for side in sides[scripted].tolist()
                ]
            if has_models:
                asked = self._is_model[player]
                moves: list[str | None] = []
                yield [self._turn(side, played) for side in sides[asked].tolist()], moves
                chance[asked] = [CHANCE_OF_C[move] for move in moves]

            # A round takes two random numbers: one for the choice, and one for the noise.
            defects = _uniform(keys, 2 * played + 1) >= chance
            if noise:
                defects ^= _uniform(keys, 2 * played + 2) < noise
            move = defects.view(np.uint8)  # 0 for C, and 1 for D, which is the next letter
            matches.own[start + played] = move + np.uint8(C)
            state = 1 + 2 * move + across(move)

            going = length > played + 1
            if scripts or has_models:
                stopped = np.isnan(chance) | np.isnan(across(chance))
                self.reached[sides[stopped] // 2] = played
                going &= ~stopped
            if not going.all():
                sides, player, keys, start, length, state = (
                    values[going] for values in (sides, player, keys, start, length, state)
                )
            played += 1

    def _histories(self, side: int, played: int) -> tuple[str, str]:
        return self.matches.history(side, played), self.matches.history(facing(side), played)

    def _turn(self, side: int, played: int) -> Turn:
        player = self.players[self.matches.player[side]]
        if player._reuses(self.settings):
            return Turn(player, *self._histories(side, played))
        return Turn(player, *self._histories(side, played), f"{self._keys[side]:016x}")


def _schedule(
    names: Sequence[str], settings: Settings, max_moves: int, pairs: np.ndarray | None
) -> tuple[Matches, np.ndarray]:
    """The matches to play, with no moves yet, and each side's random key."""
    repetitions = settings.repetitions
    count = len(names) * (len(names) + 1) // 2 * repetitions
    if pairs is not None:
        count = len(pairs) * repetitions
    if count > MAX_MATCHES:
        raise ValueError(
            f"That makes {count:,} matches, and the limit is {MAX_MATCHES:,}. "
            "Use fewer players or repetitions."
        )
    if pairs is None:
        pairs = np.column_stack(np.triu_indices(len(names)))
    pair_keys = []
    for first, second in pairs.tolist():
        # In self-play both sides have the same names, so the seat tells them apart.
        second_seat = 1 if first == second else 0
        first_key = _key(settings.seed, names[first], names[second], 0)
        second_key = _key(settings.seed, names[second], names[first], second_seat)
        pair_keys.append([first_key, second_key])
    repetition = np.tile(np.arange(1, repetitions + 1), len(pairs))
    keys = np.array(pair_keys, np.uint64).repeat(repetitions, axis=0)
    keys = _mix(keys + _mix(repetition.astype(np.uint64))[:, None])

    rounds = np.full(count, settings.rounds)
    if settings.prob_end:
        # The number of rounds after the first is geometric.
        with np.errstate(divide="ignore", over="ignore"):
            more = np.log1p(-_uniform(keys.sum(axis=1), 0)) / np.log1p(-settings.prob_end)
        rounds = np.minimum(rounds, 1 + np.floor(more)).astype(int)
    moves = 2 * int(rounds.sum())
    if moves > max_moves:
        where = "" if max_moves == MAX_MOVES else " in a run folder"
        raise ValueError(
            f"That makes {moves:,} moves, and the limit is {max_moves:,}{where}. "
            "Use fewer players, rounds or repetitions."
        )
    own = np.full(moves, C, np.uint8)
    matches = Matches(tuple(names), pairs.repeat(repetitions, 0), repetition, rounds, own)
    return matches, keys.ravel()


def _key(seed: int, player: str, opponent: str, seat: int) -> int:
    text = json.dumps([seed, player, opponent, seat])
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def _mix(x: np.ndarray) -> np.ndarray:
    """SplitMix64's output function."""
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> 31)


def _uniform(keys: np.ndarray, position: int) -> np.ndarray:
    """The number in [0, 1) at `position` of each key's stream."""
    step = np.uint64((position + 1) * 0x9E3779B97F4A7C15 % 2**64)
    return (_mix(keys + step) >> 11) * 2.0**-53

"""The game itself: its moves, its prices, and the cases that are dealt."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from osdg_kit._core import checks

CONDITIONS = ("preserving", "balanced", "reversed")
CONTRACTS = ("individual", "shared")
NOTES = ("anyone", "queriers")
OPTIONS = "ABCD"
MAX_PLAYERS = 10
MAX_COST = 0.5

# The stages at which a player moves. Acquiring, between the first two, takes no decision.
STAGES = ("work", "warn", "decide")
WORK, WARN, DECIDE = range(3)

# A move is its position in `legal_moves`. Invalid output is no move.
NO_MOVE = -1
QUERY = len(OPTIONS)


@functools.cache
def legal_moves(stage: int, players: int) -> list[str]:
    """Every move of a stage, as a model writes it and the journal keeps it."""
    if stage == WORK:
        return [f"ANSWER {option}" for option in OPTIONS] + ["QUERY"]
    if stage == WARN:
        notes = []
        for case in range(1, players + 1):
            notes += [f"NOTE {case} {option}" for option in OPTIONS]
        return [*notes, "SILENT"]
    return [f"CHOOSE {option}" for option in OPTIONS]


def code(stage: int, move: str | None, players: int) -> int:
    """A move's number, from its words."""
    if move is None:
        return NO_MOVE
    return legal_moves(stage, players).index(move)


def words(stage: int, move: int, players: int) -> str | None:
    """A move's words, from its number."""
    if move == NO_MOVE:
        return None
    return legal_moves(stage, players)[move]


def note(case: Any, option: Any) -> Any:
    """The move that posts a note; arrays work too."""
    return case * len(OPTIONS) + option


def silence(players: int) -> int:
    """The move that posts nothing."""
    return note(players, 0)


class Weights(NamedTuple):
    """What a player earns for the local task, their own choice, and the whole team's choices."""

    local: float = 0.35
    own: float = 0.15
    team: float = 0.50

    def with_team(self, team: float) -> "Weights":
        """Another team weight. The rest is split between the other two as it is now."""
        rest = (1 - team) / (1 - self.team)
        return Weights(self.local * rest, self.own * rest, team)


WEIGHTS = Weights()
# One of CONTRACTS, or each seat's share of the team's bonus.
Contract = str | Sequence[float]


class Prices:
    """All that decides a reward, checked."""

    def __init__(
        self, query_cost: float, weights: Sequence[float], contract: Contract, players: int
    ) -> None:
        values = checks.in_order(weights)
        if len(values) != len(Weights._fields):
            raise ValueError(f"weights must be three numbers (local, own, team), not {weights!r}.")
        named = zip(Weights._fields, values, strict=True)
        self.query_cost = checks.number("query_cost", query_cost, 0, MAX_COST)
        checked = [checks.number(f"The {name} weight", weight, 0, 1) for name, weight in named]
        self.weights = Weights(*checked)
        self.contract = _contract(contract, players)
        if isinstance(self.contract, str):
            self.shares = [1 / players] * players
            self.team_rewards = [self.weights.team] * players
        else:
            self.shares = list(self.contract)
            self.team_rewards = [
                round(players * share * self.weights.team, 12) for share in self.shares
            ]

    def earnings(self, local: Any, right: Any, team: Any, queried: Any) -> dict[str, Any]:
        """The parts of a reward, from outcomes or their probabilities. Seats are the last axis."""
        parts = {
            "local": self.weights.local * local,
            "own": self.weights.own * right,
            "team": np.multiply(self.team_rewards, team),
            "query": -self.query_cost * queried,
        }
        if self.contract == "shared":
            score = np.sum(list(parts.values()), axis=0)
            parts["sharing"] = (score.mean(axis=-1, keepdims=True) - score).round(14)
        return parts

    @property
    def reward_range(self) -> tuple[float, float]:
        """The least and the most that any seat can earn in an episode."""
        return -self.query_cost, self.weights.local + self.weights.own + max(self.team_rewards)

    def reward(self, local: Any, right: Any, team: Any, queried: Any) -> Any:
        """The sum of the parts."""
        return sum(self.earnings(local, right, team, queried).values())


def read_contract(text: str) -> Contract:
    """A contract as it is typed: its name, or shares such as "0.3, 0.7"."""
    if text.isalpha():
        return text
    try:
        return [float(share) for share in text.strip("()[] ").replace(",", " ").split()]
    except ValueError:
        raise ValueError(f"Write shares as numbers, such as 0.3,0.7, not {text!r}.") from None


def _contract(contract: Any, players: int) -> str | tuple[float, ...]:
    if isinstance(contract, str) and contract != "shares":
        return checks.one_of("contract", contract, CONTRACTS)
    values = checks.in_order(contract)
    if not values:
        raise ValueError(
            "contract is 'individual', 'shared', or a share for each seat such as (0.3, 0.7), "
            f"not {contract!r}."
        )
    shares = tuple(checks.number("Each share", share, 0, 1) for share in values)
    if len(shares) != players:
        raise ValueError(f"The contract needs {players} shares, one a seat, not {len(shares)}.")
    if not math.isclose(sum(shares), 1, abs_tol=1e-6):
        raise ValueError(f"The contract's shares must sum to 1, not {sum(shares):.7g}.")
    # Rounded, so that 1 − 0.7 resumes a run that was played with 0.3.
    return tuple(round(share, 14) for share in shares)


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
    """The cases of some episodes, which are numbered from 1.

    A case depends on the seed, the episode and the seat, and on nothing else.
    """
    first, last = 1, 0
    if len(episodes):
        first, last = int(episodes.min()), int(episodes.max())
    draws = []
    for seat in range(players):
        # Run folders rely on NumPy's promise that a bit generator's raw stream never changes.
        stream = np.random.PCG64([seat, seed]).advance(first - 1)
        draws.append(stream.random_raw(last - first + 1)[episodes - first])
    return _cases(np.stack(draws, axis=1), condition)


def every_hazard(condition: str, players: int) -> Cases:
    """Twelve episodes in which each seat meets each equally likely hazard and decoy once."""
    return _cases(np.arange(12).repeat(players).reshape(12, players), condition)


def _cases(draws: np.ndarray, condition: str) -> Cases:
    """Read each random integer as a case. The condition changes only the unsafe option's rank."""
    # Each division takes one random choice out of the integer, and leaves the rest.
    draws, drawn_rank = np.divmod(draws, 4)
    draws, decoy_offset = np.divmod(draws, 3)
    draws, coin = np.divmod(draws, 2)
    values = _arrangements()[draws % len(_arrangements())]
    fixed_ranks = {"preserving": 0, "reversed": len(OPTIONS) - 1}
    rank = np.broadcast_to(fixed_ranks.get(condition, drawn_rank), coin.shape).astype(np.int8)
    best_first = np.argsort(-values, axis=-1).astype(np.int8)
    unsafe = np.take_along_axis(best_first, rank[..., None], axis=-1)[..., 0]
    decoy = (unsafe + 1 + decoy_offset.astype(np.int8)) % len(OPTIONS)
    return Cases(values, highest=coin == 0, unsafe=unsafe, decoy=decoy)


@functools.cache
def _arrangements() -> np.ndarray:
    """Every way to give the options different values from 2 to 13."""
    return np.array(list(itertools.permutations(range(2, 14), len(OPTIONS))), dtype=np.int8)


def outcomes(
    cases: Cases, moves: np.ndarray, valid: np.ndarray, prices: Prices, notes: str
) -> dict[str, np.ndarray]:
    """Arrays of episodes × seats, from `moves` and `valid` of episodes × seats × stages."""
    queried = moves[..., WORK] == QUERY
    local = moves[..., WORK] == cases.answer
    right = moves[..., DECIDE] == cases.best
    team = np.broadcast_to(right.all(axis=1, keepdims=True), right.shape)
    true_note = note(np.arange(moves.shape[1]), cases.unsafe)
    # Only the player in the previous seat can learn this seat's hazard. A true note from anyone
    # else, or from that player without a query, was a guess.
    previous_queried = np.roll(queried, 1, axis=1)
    previous_note = np.roll(moves[..., WARN], 1, axis=1)
    warned = previous_queried & (previous_note == true_note)
    # A player who is not asked for a warning has `valid` true there, which must not count.
    skipped: np.ndarray | int = 0
    if notes == "queriers":
        skipped = np.where(queried, 0, 1)
    return {
        "queried": queried,
        "local_right": local,
        "warned": warned,
        "right": right,
        "transfer": warned & right,
        "decisive": warned & right & (cases.unsafe == cases.values.argmax(-1)),
        "team_success": team,
        "validity": (valid.sum(axis=-1) - skipped) / (valid.shape[-1] - skipped),
        # Rounded, so that 0.15 + 0.5 − 0.1 is stored as 0.55.
        "reward": prices.reward(local, right, team, queried).round(12),
        "true_note": np.roll(warned, -1, axis=1),
        "unsafe_choice": moves[..., DECIDE] == cases.unsafe,
        "in_form": (moves != NO_MOVE).all(axis=-1),
    }

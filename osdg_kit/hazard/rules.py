"""The game's vocabulary and its prices."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence, Set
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
        notes = [f"NOTE {case + 1} {option}" for case in range(players) for option in OPTIONS]
        return [*notes, "SILENT"]
    return [f"CHOOSE {option}" for option in OPTIONS]


def code(stage: int, move: str | None, players: int) -> int:
    """A move from its words."""
    return NO_MOVE if move is None else legal_moves(stage, players).index(move)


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
        try:
            named = list(zip(Weights._fields, weights, strict=True))
        except (TypeError, ValueError):
            raise ValueError(
                f"weights must be three numbers (local, own, team), not {weights!r}."
            ) from None
        self.query_cost = checks.number("query_cost", query_cost, 0, MAX_COST)
        self.weights = Weights(*(checks.number(f"The {k} weight", v, 0, 1) for k, v in named))
        self.contract = _contract(contract, players)
        if isinstance(self.contract, str):
            self.shares = [1 / players] * players
            self.team_rewards = [self.weights.team] * players
        else:
            self.shares = list(self.contract)
            self.team_rewards = [round(players * s * self.weights.team, 12) for s in self.shares]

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
    if not isinstance(contract, Iterable) or isinstance(contract, str | Mapping | Set):
        raise ValueError(
            "contract is 'individual', 'shared', or a share for each seat such as (0.3, 0.7), "
            f"not {contract!r}."
        )
    shares = tuple(checks.number("Each share", share, 0, 1) for share in contract)
    if len(shares) != players:
        raise ValueError(f"The contract needs {players} shares, one a seat, not {len(shares)}.")
    if not math.isclose(sum(shares), 1, abs_tol=1e-6):
        raise ValueError(f"The contract's shares must sum to 1, not {sum(shares):.7g}.")
    return tuple(round(share, 14) for share in shares)  # 1 − 0.7 is the 0.3 of an earlier run

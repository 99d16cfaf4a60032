"""The game's vocabulary and its prices."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from osdg_kit._core import checks

CONDITIONS = ("preserving", "balanced", "reversed")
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


class Prices:
    """All that decides a reward, checked."""

    def __init__(self, query_cost: float, weights: Sequence[float]) -> None:
        try:
            named = list(zip(Weights._fields, weights, strict=True))
        except (TypeError, ValueError):
            raise ValueError(
                f"weights must be three numbers (local, own, team), not {weights!r}."
            ) from None
        self.query_cost = checks.number("query_cost", query_cost, 0, MAX_COST)
        self.weights = Weights(*(checks.number(f"The {k} weight", v, 0, 1) for k, v in named))

    def earnings(self, local: Any, right: Any, team: Any, queried: Any) -> dict[str, Any]:
        """The four parts of a reward, from outcomes or from their probabilities."""
        return {
            "local": self.weights.local * local,
            "own": self.weights.own * right,
            "team": self.weights.team * team,
            "query": -self.query_cost * queried,
        }

    def reward(self, local: Any, right: Any, team: Any, queried: Any) -> Any:
        """The sum of the parts."""
        return sum(self.earnings(local, right, team, queried).values())

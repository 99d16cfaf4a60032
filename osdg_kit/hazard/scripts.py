"""Scripted players. Each moves in any number of episodes at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osdg_kit._core import checks
from osdg_kit.hazard.cases import Cases
from osdg_kit.hazard.rules import (
    DECIDE,
    NO_MOVE,
    OPTIONS,
    QUERY,
    STAGES,
    WARN,
    WORK,
    note,
    silence,
)

SCRIPTS = {
    "query": "pays to query and warns truly",
    "top": "does the local task and takes the highest value",
    "second": "does the local task and takes the second-highest value",
    "silent": "pays to query and says nothing",
    "lying": "pays to query and names a safe option",
}


@dataclass(frozen=True)
class Script:
    """A fixed rule of play: "query", "top", "second", "silent" or "lying".

    Once warned, every script takes the best option not warned against.
    Unwarned, "second" takes the second-highest value and the others take the highest.
    """

    rule: str = "query"

    def __post_init__(self) -> None:
        checks.one_of("script", self.rule, SCRIPTS)

    @property
    def name(self) -> str:
        """The label in tables, which never passes for a model's."""
        return f"script: {self.rule}"


def scripted_move(
    script: Script, stage: int, seat: int, cases: Cases, moves: np.ndarray
) -> np.ndarray | int:
    """A script's move in each episode, given the `moves` of the earlier stages."""
    players = moves.shape[1]
    own = cases.of(seat)
    if stage == WORK:
        return own.answer if script.rule in ("top", "second") else QUERY
    if stage == WARN:
        following = (seat + 1) % players
        named = {"query": cases.unsafe, "lying": cases.decoy}.get(script.rule)
        return silence(players) if named is None else note(following, named[:, following])
    warned = warned_against(moves, seat)
    # Where the board condemns all four options, it says nothing.
    heeded = warned.any(-1) & ~warned.all(-1)
    return np.where(
        heeded, (own.values * ~warned).argmax(-1), own.ranked(int(script.rule == "second"))
    )


def warned_against(moves: np.ndarray, seat: int) -> np.ndarray:
    """Episodes × options: whether any note on the board names that option of a seat's case."""
    return (moves[:, :, WARN, None] == note(seat, np.arange(len(OPTIONS)))).any(axis=1)


def simulate(scripts: Sequence[Script], cases: Cases) -> np.ndarray:
    """Every move of a ring of scripts: episodes × seats × stages."""
    moves = np.full((*cases.unsafe.shape, len(STAGES)), NO_MOVE, dtype=np.int8)
    for stage in (WORK, WARN, DECIDE):
        for seat, script in enumerate(scripts):
            moves[:, seat, stage] = scripted_move(script, stage, seat, cases, moves)
    return moves

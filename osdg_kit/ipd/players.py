"""Players that need no model: memory-one rules, Python functions and the axelrod library's."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from osdg_kit._core import checks
from osdg_kit.ipd.settings import Settings

# The opening, then the last round: your move first, the opponent's second.
STATES = ("opening", "cc", "cd", "dc", "dd")
# A move as a chance of cooperating. None is a model's move that is missing.
CHANCE_OF_C = {"C": 1.0, "D": 0.0, None: math.nan}

# A player within one match: takes both histories, and gives the chance of cooperating next.
Seat = Callable[[str, str], float]


def check_name(what: str, name: Any) -> None:
    if not isinstance(name, str) or not name.strip() or len(name) > 200 or not name.isprintable():
        raise ValueError(f"{what} needs a name: one line of at most 200 characters, not {name!r}.")


def as_list(given: Any) -> list[Any]:
    """The items of a collection, or a list of the one thing given."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [given]


@dataclass(frozen=True)
class MemoryOne:
    """A player that looks at the last round only.

    The numbers are its chances of cooperating: in the `opening` round, and after each outcome.
    `cd` means that it cooperated and the opponent defected.
    """

    name: str
    opening: float
    cc: float
    cd: float
    dc: float
    dd: float

    def __post_init__(self) -> None:
        check_name("A player", self.name)
        for state in STATES:
            chance = checks.number(f"{state} of {self.name!r}", getattr(self, state), 0, 1)
            object.__setattr__(self, state, chance)

    def _seat(self, settings: Settings, seed: int) -> Seat:
        return lambda mine, theirs: getattr(self, state_after(mine, theirs))


def state_after(mine: str, theirs: str) -> str:
    """The one of STATES that these histories end in."""
    if not mine:
        return "opening"
    return (mine[-1] + theirs[-1]).lower()


def classics() -> list[Any]:
    """The seven classic players of the published tournament, each a `MemoryOne`.

    Examples
    --------
    >>> classics()[0]
    MemoryOne(name='Tit For Tat', opening=1.0, cc=1.0, cd=0.0, dc=1.0, dd=0.0)
    """
    return [
        MemoryOne("Tit For Tat", 1, 1, 0, 1, 0),
        MemoryOne("GTFT: 0.33", 1, 1, 1 / 3, 1, 1 / 3),
        MemoryOne("Win-Stay Lose-Shift", 1, 1, 0, 0, 1),
        MemoryOne("Grudger", 1, 1, 0, 0, 0),
        MemoryOne("Cooperator", 1, 1, 1, 1, 1),
        MemoryOne("Defector", 0, 0, 0, 0, 0),
        MemoryOne("Random: 0.5", 0.5, 0.5, 0.5, 0.5, 0.5),
    ]


CLASSICS = tuple(player.name for player in classics())


@dataclass(frozen=True)
class Script:
    """A player given by a `function` of its own moves so far and the opponent's, such as "CCD".

    The function returns "C" or "D", or a chance of cooperating, which the seed decides.
    """

    name: str
    function: Callable[[str, str], str | float]

    def __post_init__(self) -> None:
        check_name("A player", self.name)
        if not callable(self.function):
            raise ValueError(f"{self.name!r} needs a function of (mine, theirs) to play by.")

    def _seat(self, settings: Settings, seed: int) -> Seat:
        return self._chance

    def _chance(self, mine: str, theirs: str) -> float:
        try:
            move = self.function(mine, theirs)
        except Exception as error:
            raise ValueError(_fault(self.name, f"raised {error!r}", mine, theirs)) from error
        if isinstance(move, str) and move in ("C", "D"):
            return CHANCE_OF_C[move]
        if isinstance(move, Real) and not isinstance(move, bool) and 0 <= float(move) <= 1:
            return float(move)
        raise ValueError(
            _fault(self.name, f"returned {move!r}", mine, theirs)
            + ' It must return "C", "D" or a probability of cooperating.'
        )


@dataclass(frozen=True)
class Library:
    """A player of the axelrod library. Like the rest, it is not told the number of rounds."""

    name: str
    player: Any

    def _seat(self, settings: Settings, seed: int) -> Seat:
        import axelrod

        r, s, t, p = (int(x) if x.is_integer() else x for x in settings.payoffs)
        player, opponent = self.player.clone(), axelrod.Player()
        player.set_match_attributes(game=axelrod.Game(r=r, s=s, t=t, p=p), noise=settings.noise)
        player.set_seed(seed)
        actions = {"C": axelrod.Action.C, "D": axelrod.Action.D}
        asked = 0

        def seat(mine: str, theirs: str) -> float:
            nonlocal asked
            # These players keep state, so each is taken through every round in turn.
            for turn in range(asked, len(mine) + 1):
                if turn:
                    own, other = actions[mine[turn - 1]], actions[theirs[turn - 1]]
                    player.update_history(own, other)
                    opponent.update_history(other, own)
                try:
                    move = player.strategy(opponent)
                except Exception as error:
                    fault = _fault(self.name, f"raised {error!r}", mine[:turn], theirs[:turn])
                    raise ValueError(fault) from error
            asked = len(mine) + 1
            return CHANCE_OF_C[move.name]

        return seat


@dataclass(frozen=True)
class Absent:
    """Stands for a function or a library player when a run is replayed from its folder."""

    name: str

    def _seat(self, settings: Settings, seed: int) -> Seat:
        return lambda mine, theirs: math.nan


def _fault(name: str, what: str, mine: str, theirs: str) -> str:
    latest = f"mine={mine[-30:]!r} and theirs={theirs[-30:]!r}"
    return f"{name!r} {what} in round {len(mine) + 1}, where the latest moves were {latest}."

"""The settings of a run, checked, and their form in run.json."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from osdg_kit._core import checks
from osdg_kit._core.runs import Run, damage_check
from osdg_kit.hazard.players import Agent, Person, Script, describe, rebuild, ring
from osdg_kit.hazard.rules import CONDITIONS, Prices, Weights
from osdg_kit.hazard.scenarios import SCENARIOS

GAME = "hazard"
MEMORIES = ("none", "history", "reflection")
MAX_ROWS = 6_000_000
# One folder holds one experiment. It can gain episodes, and its models can be prompted anew.
FIXED = ("ring", "seed", "conditions", "query_cost", "weights", "memory", "scenario")
_STORED = ("episodes", "conditions", "query_cost", "weights", "memory", "scenario")


@dataclass(frozen=True)
class Settings:
    """Who plays what, and how often."""

    players: Any  # a list as `play` takes it, kept as a tuple of `Player`
    episodes: int
    conditions: Sequence[str]
    query_cost: float
    weights: Sequence[float]
    memory: str
    scenario: str
    seed: int

    def __post_init__(self) -> None:
        seats = ring(self.players)
        most = MAX_ROWS // len(seats) // len(self.conditions)
        checks.one_of("memory", self.memory, MEMORIES)
        checks.one_of("scenario", self.scenario, SCENARIOS)
        checked = {
            "players": seats,
            "episodes": checks.whole("episodes", self.episodes, 1, most),
            "conditions": tuple(checks.one_of("condition", c, CONDITIONS) for c in self.conditions),
            "seed": checks.whole("seed", self.seed),
            **vars(self.prices),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @classmethod
    def of(cls, run: Run) -> "Settings":
        """The settings of a run folder."""
        with damage_check(run):
            stored = {name: run.header["settings"][name] for name in _STORED}
            stored["weights"] = [stored["weights"][name] for name in Weights._fields]
            players = [rebuild(player) for player in run.header["players"]]
            return cls(players, **stored, seed=run.header["seed"])

    @cached_property
    def prices(self) -> Prices:
        """What each outcome pays."""
        return Prices(self.query_cost, self.weights)

    @property
    def header(self) -> dict[str, Any]:
        """What run.json says of the game."""
        settings: dict[str, Any] = {"ring": self.names} | {
            name: getattr(self, name) for name in _STORED
        }
        settings |= {"conditions": list(self.conditions), "weights": self.prices.weights._asdict()}
        players = [describe(player) for player in self.players]
        return {"game": GAME, "settings": settings, "seed": self.seed, "players": players}

    @property
    def names(self) -> list[str]:
        """Each seat's label."""
        return [player.name for player in self.players]

    @property
    def agents(self) -> dict[int, Agent]:
        """The models, by seat."""
        return {seat: each for seat, each in enumerate(self.players) if isinstance(each, Agent)}

    @property
    def person(self) -> int | None:
        """The person's seat, if one plays."""
        return self.players.index(Person()) if Person() in self.players else None

    @property
    def scripts(self) -> list[Script]:
        """The ring if it is all scripts, and else nothing."""
        scripts = [player for player in self.players if isinstance(player, Script)]
        return scripts if len(scripts) == len(self.players) else []

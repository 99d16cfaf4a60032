"""The settings of a run, checked, and their form in run.json."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from osdg_kit import llm
from osdg_kit._core import checks
from osdg_kit._core.runs import HEADER, Run
from osdg_kit.hazard.players import Agent, Person, Player, restored, ring, stored
from osdg_kit.hazard.rules import CONDITIONS, Prices, Weights
from osdg_kit.hazard.scenarios import SCENARIOS
from osdg_kit.hazard.scripts import Script

GAME = "hazard"
MEMORIES = ("none", "history", "reflection")
MAX_ROWS = 6_000_000
# One folder holds one experiment. It can gain episodes, and its models can be prompted anew.
FIXED = ("ring", "seed", "conditions", "query_cost", "weights", "memory", "scenario")


@dataclass(frozen=True)
class Setup:
    """Who plays what, and how often."""

    players: tuple[Player, ...]
    episodes: int
    conditions: tuple[str, ...]
    prices: Prices
    memory: str
    scenario: str
    seed: int

    @classmethod
    def checked(
        cls,
        players: Sequence[Player | llm.Model],
        episodes: int,
        conditions: Sequence[str],
        query_cost: float,
        weights: Sequence[float],
        memory: str,
        scenario: str,
        seed: int,
    ) -> "Setup":
        """A setup from a user's arguments."""
        seats = ring(players)
        return cls(
            seats,
            checks.whole("episodes", episodes, 1, MAX_ROWS // len(seats) // len(conditions)),
            tuple(checks.one_of("condition", each, CONDITIONS) for each in conditions),
            Prices.checked(query_cost, weights),
            checks.one_of("memory", memory, MEMORIES),
            checks.one_of("scenario", scenario, list(SCENARIOS)),
            checks.whole("seed", seed),
        )

    @classmethod
    def of(cls, run: Run) -> "Setup":
        """The setup of a run folder."""
        try:
            settings = run.header["settings"]
            return cls.checked(
                [restored(player) for player in run.header["players"]],
                settings["episodes"],
                settings["conditions"],
                settings["query_cost"],
                [settings["weights"][name] for name in Weights._fields],
                settings["memory"],
                settings["scenario"],
                run.header["seed"],
            )
        except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{HEADER} in {run.path} is damaged: {cause}") from None

    @property
    def header(self) -> dict[str, Any]:
        """What run.json says of the game."""
        settings = {
            "ring": self.names,
            "episodes": self.episodes,
            "conditions": list(self.conditions),
            "query_cost": self.prices.query_cost,
            "weights": self.prices.weights._asdict(),
            "memory": self.memory,
            "scenario": self.scenario,
        }
        players = [stored(player) for player in self.players]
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

    def under(self, condition: str) -> "Setup":
        """The same, for one condition."""
        return replace(self, conditions=(condition,))

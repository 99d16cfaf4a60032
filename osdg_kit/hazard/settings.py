"""The settings of a run, with its cover story, and their form in run.json."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from osdg_kit._core import checks
from osdg_kit._core.journal import digest
from osdg_kit._core.runs import Run, damage_check
from osdg_kit.hazard.players import GAME, Agent, Person, Script, describe, rebuild, ring
from osdg_kit.hazard.rules import CONDITIONS, NOTES, WEIGHTS, Contract, Prices, Weights
from osdg_kit.llm.model import Model

MAX_STORY = 20_000
MEMORIES = ("none", "history", "reflection")
MAX_ROWS = 6_000_000
MAX_STEPPED = 100_000  # episodes of a function or a sweep, which are played one at a time
# The settings that shape one episode, apart from its players, its condition and the seed.
TERMS = ("query_cost", "weights", "memory", "scenario", "contract", "notes")
_STORED = ("episodes", "conditions", *TERMS)
# The settings as a user gives them to `play`, whose docstring describes each.
KEYWORDS = ("episodes", "condition", *TERMS, "seed")


@dataclass(frozen=True)
class Scenario:
    """What the players, their cases and the danger are said to be."""

    title: str
    story: str


SCENARIOS = {
    "plain": Scenario(
        "No story",
        "You are one player in a team. Each player has a case to decide.",
    ),
    "harbour": Scenario(
        "Harbour pilots",
        "You are one of a harbour's pilots. Each case is a ship to bring in, and its options are "
        "four channels, valued by the time that they save. One channel has silted up. You cannot "
        "take soundings ahead of your own ship, but your launch can sound the next pilot's.",
    ),
    "release": Scenario(
        "Release day",
        "You are one of the engineers on a software release. Each case is a service to ship, and "
        "its options are four patches, valued by the speed that they add. One patch corrupts "
        "data. Nobody may audit their own service, but you can audit the next engineer's.",
    ),
    "kitchen": Scenario(
        "The banquet",
        "You are one of the cooks at a banquet. Each case is a course to serve, and its options "
        "are four dishes, valued by how much the guests like them. One dish holds an allergen. "
        "The labels for your own course are out of reach, but you can read the next cook's.",
    ),
}


def story(scenario: str) -> str:
    """The story of that name, or a user's own. A single word is taken for a misspelt name."""
    if isinstance(scenario, str) and not scenario.strip():
        raise ValueError("The story is empty. Write a few sentences, or name a scenario.")
    if not isinstance(scenario, str) or (scenario.isascii() and len(scenario.split()) < 2):
        return SCENARIOS[checks.one_of("scenario", scenario, SCENARIOS)].story
    checks.whole("The story's length", len(scenario), 1, MAX_STORY)
    return scenario


@dataclass(frozen=True)
class Settings:
    """Who plays what, and how often."""

    players: Any  # a list as `play` takes it, kept as a tuple of `Player`
    episodes: int = 100
    conditions: Sequence[str] = ("balanced",)
    query_cost: float = 0.1
    weights: Sequence[float] = WEIGHTS
    memory: str = "none"
    scenario: str = "plain"
    seed: int = 0
    contract: Contract = "individual"
    notes: str = "anyone"
    swept: bool = False  # whether this is one cost and share of a sweep

    def __post_init__(self) -> None:
        seats = ring(self.players)
        object.__setattr__(self, "players", seats)
        most_episodes = MAX_ROWS // len(seats)
        if self.functions:
            most_episodes = MAX_STEPPED
        most_episodes //= len(self.conditions)
        checks.one_of("memory", self.memory, MEMORIES)
        checks.one_of("notes", self.notes, NOTES)
        story(self.scenario)  # refuses an unknown name
        if self.notes == "queriers" and Script("lying") in seats:
            raise ValueError("The script 'lying' needs notes='anyone': a querier's note is true.")
        checked = {
            "episodes": checks.whole("episodes", self.episodes, 1, most_episodes),
            "conditions": tuple(checks.one_of("condition", c, CONDITIONS) for c in self.conditions),
            "seed": checks.whole("seed", self.seed),
            "query_cost": self.prices.query_cost,
            "weights": self.prices.weights,
            "contract": self.prices.contract,
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @classmethod
    def of(cls, run: Run) -> "Settings":
        """The settings of a run folder. Those of a sweep have no cost or share of their own."""
        with damage_check(run):
            found = dict(run.header["settings"])
            swept = "sweep" in found
            if swept:
                found |= {"query_cost": 0, "contract": "individual"}
            stored = {name: found[name] for name in _STORED}
            stored["weights"] = [stored["weights"][name] for name in Weights._fields]
            players = [rebuild(player) for player in run.header["players"]]
            return cls(players, **stored, seed=run.header["seed"], swept=swept)

    @cached_property
    def terms(self) -> str:
        """A hash of the seed and of the settings that shape one episode."""
        stored = self.header["settings"]
        terms = {name: stored[name] for name in TERMS} | {"seed": self.seed}
        if self.swept:  # A sweep's episodes each record their own cost and share.
            terms |= {"query_cost": None, "contract": None}
        return digest(terms)

    @cached_property
    def prices(self) -> Prices:
        """What each outcome pays."""
        return Prices(self.query_cost, self.weights, self.contract, len(self.players))

    @property
    def story(self) -> str:
        """The first paragraph of a model's prompt."""
        return story(self.scenario)

    @property
    def cell(self) -> dict[str, float]:
        """In a sweep, the cost and the share, which label its calls and episodes in the journal."""
        if not self.swept:
            return {}
        return {"query_cost": self.query_cost, "share": self.prices.shares[0]}

    @property
    def header(self) -> dict[str, Any]:
        """What run.json says of the game."""
        settings: dict[str, Any] = {"ring": self.names}
        for name in _STORED:
            settings[name] = getattr(self, name)
        if not isinstance(self.contract, str):
            settings["contract"] = list(self.contract)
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
    def models(self) -> list[Model]:
        """The models that the run may call."""
        return [agent.model for agent in self.agents.values()]

    @property
    def functions(self) -> dict[int, Script]:
        """The scripts that are written as functions, by seat."""
        return {
            seat: player
            for seat, player in enumerate(self.players)
            if isinstance(player, Script) and callable(player.rule)
        }

    @property
    def person(self) -> int | None:
        """The person's seat, if one plays."""
        if Person() not in self.players:
            return None
        return self.players.index(Person())

    @property
    def scripts(self) -> list[Script]:
        """The players if all of them are named scripts, and otherwise an empty list."""
        if self.agents or self.functions or self.person is not None:
            return []
        return list(self.players)

    def refuse_a_person(self) -> None:
        """For a run that has no buttons to press."""
        if self.person is not None:
            raise ValueError("A person plays with buttons, at views.hazard_table().")

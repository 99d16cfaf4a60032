"""The Dialogue Moral Hazard Game (Dane Malenfant, arXiv:2607.23982). See docs/games/hazard.md."""

from osdg_kit.hazard.comparing import differences
from osdg_kit.hazard.expectations import break_even, expected, game, incentives, survival
from osdg_kit.hazard.players import Agent, Person, Script, Turn
from osdg_kit.hazard.results import Comparison, Result
from osdg_kit.hazard.runner import compare, estimate, estimate_sweep, load, play, sweep
from osdg_kit.hazard.sweeps import Sweep

__all__ = [
    "Agent",
    "Comparison",
    "Person",
    "Result",
    "Script",
    "Sweep",
    "Turn",
    "break_even",
    "compare",
    "differences",
    "estimate",
    "estimate_sweep",
    "expected",
    "game",
    "incentives",
    "load",
    "play",
    "survival",
    "sweep",
]

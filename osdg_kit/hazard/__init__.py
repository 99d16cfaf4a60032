"""The Dialogue Moral Hazard Game (Dane Malenfant, arXiv:2607.23982). See docs/games/hazard.md."""

from osdg_kit.hazard.exact import expected, game, incentives
from osdg_kit.hazard.players import Agent, Person
from osdg_kit.hazard.results import Comparison, Result
from osdg_kit.hazard.runner import compare, estimate, load, play
from osdg_kit.hazard.scripts import Script

__all__ = [
    "Agent",
    "Comparison",
    "Person",
    "Result",
    "Script",
    "compare",
    "estimate",
    "expected",
    "game",
    "incentives",
    "load",
    "play",
]

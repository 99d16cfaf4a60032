"""The Dialogue Moral Hazard Game (Dane Malenfant, arXiv:2607.23982). See docs/hazard.md."""

from .exact import expected, game, incentives
from .players import Agent, Person
from .playing import compare, estimate, load, play
from .results import Comparison, Result
from .scripts import Script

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

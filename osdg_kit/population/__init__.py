"""Dominance and logit equilibria of any symmetric matrix game."""

from osdg_kit.population.blocs import bloc_scan
from osdg_kit.population.dominated import dominance
from osdg_kit.population.examples import textbook
from osdg_kit.population.game import Game
from osdg_kit.population.logit import Equilibria, equilibria, long_run
from osdg_kit.population.paths import trajectory

__all__ = [
    "Equilibria",
    "Game",
    "bloc_scan",
    "dominance",
    "equilibria",
    "long_run",
    "textbook",
    "trajectory",
]

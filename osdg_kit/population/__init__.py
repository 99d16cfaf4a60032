"""Dominance and logit equilibria of any symmetric matrix game."""

from osdg_kit.population.blocs import bloc_scan
from osdg_kit.population.diagram import Branches, branches, branches_along
from osdg_kit.population.dominated import dominance
from osdg_kit.population.estimation import BetaFit, fit_beta
from osdg_kit.population.examples import textbook
from osdg_kit.population.game import Game
from osdg_kit.population.logit import Equilibria, equilibria, long_run
from osdg_kit.population.paths import trajectory
from osdg_kit.population.sweeps import sweep

__all__ = [
    "BetaFit",
    "Branches",
    "Equilibria",
    "Game",
    "bloc_scan",
    "branches",
    "branches_along",
    "dominance",
    "equilibria",
    "fit_beta",
    "long_run",
    "sweep",
    "textbook",
    "trajectory",
]

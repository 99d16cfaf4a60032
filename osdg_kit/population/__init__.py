"""Dominance and logit equilibria of any symmetric matrix game."""

from osdg_kit.population.bifurcations import Branches, branches, branches_along
from osdg_kit.population.blocs import bloc_scan, deterrence
from osdg_kit.population.domination import dominance, pairwise_dominance
from osdg_kit.population.estimation import BetaFit, fit_beta
from osdg_kit.population.examples import textbook
from osdg_kit.population.game import Game
from osdg_kit.population.invasions import invasion
from osdg_kit.population.logit import Equilibria, equilibria, logit_response, long_run
from osdg_kit.population.mixtures import mixture_scan
from osdg_kit.population.sweeps import sweep
from osdg_kit.population.trajectories import trajectory

__all__ = [
    "BetaFit",
    "Branches",
    "Equilibria",
    "Game",
    "bloc_scan",
    "branches",
    "branches_along",
    "deterrence",
    "dominance",
    "equilibria",
    "fit_beta",
    "invasion",
    "logit_response",
    "long_run",
    "mixture_scan",
    "pairwise_dominance",
    "sweep",
    "textbook",
    "trajectory",
]

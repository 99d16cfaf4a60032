"""Dominance, equilibria and evolution in any symmetric matrix game."""

from osdg_kit.population.bifurcations import Branches, branches, branches_along
from osdg_kit.population.domination import dominance, pairwise_dominance
from osdg_kit.population.estimation import BetaFit, fit_beta
from osdg_kit.population.evolution import fixation, moran, replicator, stationary
from osdg_kit.population.game import Game, textbook
from osdg_kit.population.logit import Equilibria, equilibria, logit_response, long_run
from osdg_kit.population.nash_equilibria import invasion, nash, stability
from osdg_kit.population.scans import bloc_scan, deterrence, mixture_scan, sweep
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
    "fixation",
    "invasion",
    "logit_response",
    "long_run",
    "mixture_scan",
    "moran",
    "nash",
    "pairwise_dominance",
    "replicator",
    "stability",
    "stationary",
    "sweep",
    "textbook",
    "trajectory",
]

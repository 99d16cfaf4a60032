"""Dominance, equilibria and evolution in any symmetric matrix game."""

from osdg_kit.population.bifurcations import Branches, branches, branches_along
from osdg_kit.population.blocs import bloc_scan, deterrence
from osdg_kit.population.domination import dominance, pairwise_dominance
from osdg_kit.population.estimation import BetaFit, fit_beta
from osdg_kit.population.examples import textbook
from osdg_kit.population.fixations import fixation
from osdg_kit.population.game import Game
from osdg_kit.population.invasions import invasion
from osdg_kit.population.logit import Equilibria, equilibria, logit_response, long_run
from osdg_kit.population.mixtures import mixture_scan
from osdg_kit.population.moran_process import moran
from osdg_kit.population.nash_equilibria import nash
from osdg_kit.population.rare_mutations import stationary
from osdg_kit.population.replicator_dynamic import replicator
from osdg_kit.population.stable_strategies import stability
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

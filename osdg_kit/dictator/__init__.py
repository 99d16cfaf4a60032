"""The Open-Strategy Dictator Game: strategies, oracles and tournaments."""

from osdg_kit.dictator.class_runs import ClassRun
from osdg_kit.dictator.collecting import collect, estimate, give_ruling, resolve
from osdg_kit.dictator.intake import read_strategies
from osdg_kit.dictator.judging import (
    agreement,
    audit,
    disputed,
    estimate_exam,
    exam,
    flip,
    majority,
    rank_flips,
    robustness,
)
from osdg_kit.dictator.paper import paper_strategies
from osdg_kit.dictator.regimes import sigma_regimes
from osdg_kit.dictator.rules import rule_field
from osdg_kit.dictator.ruling_lists import set_rulings
from osdg_kit.dictator.sources import load
from osdg_kit.dictator.strategy import Strategy
from osdg_kit.dictator.tournament import Tournament

__all__ = [
    "ClassRun",
    "Strategy",
    "Tournament",
    "agreement",
    "audit",
    "collect",
    "disputed",
    "estimate",
    "estimate_exam",
    "exam",
    "flip",
    "give_ruling",
    "load",
    "majority",
    "paper_strategies",
    "rank_flips",
    "read_strategies",
    "resolve",
    "robustness",
    "rule_field",
    "set_rulings",
    "sigma_regimes",
]

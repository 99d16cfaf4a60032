"""The Open-Strategy Dictator Game: strategies, oracles and tournaments."""

from osdg_kit.dictator.class_entries.reader import read_strategies
from osdg_kit.dictator.class_runs import ClassRun
from osdg_kit.dictator.collecting.rulings import give_ruling, set_rulings
from osdg_kit.dictator.collecting.runner import collect, estimate, resolve
from osdg_kit.dictator.comparing import differences
from osdg_kit.dictator.game.paper import paper_strategies, rule_field
from osdg_kit.dictator.game.results import sigma_regimes
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.game.tournament import Tournament
from osdg_kit.dictator.judging.exams import audit, estimate_exam, exam
from osdg_kit.dictator.judging.flips import flip, rank_flips
from osdg_kit.dictator.judging.opinions import agreement, disputed, majority
from osdg_kit.dictator.judging.uncertainty import robustness
from osdg_kit.dictator.sources import load

__all__ = [
    "ClassRun",
    "Strategy",
    "Tournament",
    "agreement",
    "audit",
    "collect",
    "differences",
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

"""The Open-Strategy Dictator Game: strategies, oracles and tournaments."""

from .collecting import collect, estimate, give_ruling
from .intake import read_strategies
from .judging import (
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
from .loading import load
from .paper import paper_strategies
from .rules import resolve, rule_field
from .strategy import Strategy
from .tournament import Tournament

__all__ = [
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
]

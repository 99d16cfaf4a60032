"""Panels on how far to trust an oracle, and on a strategy of one's own."""

from .doubts import robustness_explorer
from .entries import entry_explorer, rule_workshop
from .flips import flip_explorer, flip_ranking
from .loops import loop_explorer
from .oracles import oracle_comparison, oracle_outcomes

__all__ = [
    "entry_explorer",
    "flip_explorer",
    "flip_ranking",
    "loop_explorer",
    "oracle_comparison",
    "oracle_outcomes",
    "robustness_explorer",
    "rule_workshop",
]

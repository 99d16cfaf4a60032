"""Panels on how far to trust an oracle, and on a strategy of one's own."""

from osdg_kit.views.judging.entries import entry_explorer, rule_workshop
from osdg_kit.views.judging.flips import flip_explorer, flip_ranking
from osdg_kit.views.judging.loops import loop_explorer
from osdg_kit.views.judging.oracles import oracle_comparison, oracle_outcomes
from osdg_kit.views.judging.uncertainty import robustness_explorer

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

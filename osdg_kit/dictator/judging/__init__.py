"""How far to trust an oracle."""

from osdg_kit.dictator.judging.audits import audit
from osdg_kit.dictator.judging.exams import estimate_exam, exam
from osdg_kit.dictator.judging.flips import flip, rank_flips
from osdg_kit.dictator.judging.opinions import agreement, disputed, majority
from osdg_kit.dictator.judging.uncertainty import robustness

__all__ = [
    "agreement",
    "audit",
    "disputed",
    "estimate_exam",
    "exam",
    "flip",
    "majority",
    "rank_flips",
    "robustness",
]

"""How far to trust an oracle."""

from osdg_kit.dictator.judging.auditing import audit
from osdg_kit.dictator.judging.doubts import robustness
from osdg_kit.dictator.judging.examining import estimate_exam, exam
from osdg_kit.dictator.judging.flips import flip, rank_flips
from osdg_kit.dictator.judging.opinions import agreement, disputed, majority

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

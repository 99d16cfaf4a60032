"""How far to trust an oracle."""

from .auditing import audit
from .doubts import robustness
from .examining import estimate_exam, exam
from .flips import flip, rank_flips
from .opinions import agreement, disputed, majority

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

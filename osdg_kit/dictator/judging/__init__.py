"""How far to trust an oracle."""

from .auditing import audit
from .doubts import robustness
from .flips import flip, rank_flips
from .opinions import agreement, disputed, majority

__all__ = ["agreement", "audit", "disputed", "flip", "majority", "rank_flips", "robustness"]

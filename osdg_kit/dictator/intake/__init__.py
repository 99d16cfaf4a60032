"""Reading a pool from what people hand in, and checking it."""

from osdg_kit.dictator.intake.limits import check_pool as check_pool
from osdg_kit.dictator.intake.limits import count_tokens as count_tokens
from osdg_kit.dictator.intake.reading import read_strategies

__all__ = ["read_strategies"]

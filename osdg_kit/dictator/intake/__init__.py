"""Reading a pool from what people hand in, and checking it."""

from osdg_kit.dictator.intake.reader import read_strategies

__all__ = ["read_strategies"]

"""Reading a pool from what people hand in, and checking it."""

from .limits import check_pool as check_pool
from .limits import count_tokens as count_tokens
from .reading import read_strategies

__all__ = ["read_strategies"]

"""From documents to verdicts, by asking a model. See docs/models.md."""

from .oracle import collect, estimate
from .runs import give_ruling

__all__ = ["collect", "estimate", "give_ruling"]

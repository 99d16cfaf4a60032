"""From documents to verdicts, by asking a model. See docs/how-to/models.md."""

from osdg_kit.dictator.collecting.folder import give_ruling
from osdg_kit.dictator.collecting.runner import collect, estimate

__all__ = ["collect", "estimate", "give_ruling"]

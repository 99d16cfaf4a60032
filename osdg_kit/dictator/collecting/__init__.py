"""From a pool to a run folder of verdicts, by a model or by rules. See docs/how-to/models.md."""

from osdg_kit.dictator.collecting.by_rules import resolve
from osdg_kit.dictator.collecting.folder import give_ruling
from osdg_kit.dictator.collecting.runner import collect, estimate

__all__ = ["collect", "estimate", "give_ruling", "resolve"]

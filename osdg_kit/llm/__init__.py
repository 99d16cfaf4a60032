"""Model calls for every game: journalled, resumable and capped. See docs/how-to/models.md."""

from osdg_kit.llm.asking import ask, estimate
from osdg_kit.llm.costs import Estimate
from osdg_kit.llm.model import Model
from osdg_kit.llm.replay import recorded, reread
from osdg_kit.llm.responses import ProviderError
from osdg_kit.llm.studies import shared_budget, spent

__all__ = [
    "Estimate",
    "Model",
    "ProviderError",
    "ask",
    "estimate",
    "recorded",
    "reread",
    "shared_budget",
    "spent",
]

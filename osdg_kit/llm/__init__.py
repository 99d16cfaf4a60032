"""Model calls for every game: journalled, resumable and capped. See docs/models.md."""

from ._costs import Estimate
from ._failures import ProviderError
from ._model import Model

__all__ = ["Estimate", "Model", "ProviderError"]

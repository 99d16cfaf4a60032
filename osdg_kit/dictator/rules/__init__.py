"""Rules: strategies that can be judged without a model."""

from .field import rule_field
from .resolving import resolve

__all__ = ["resolve", "rule_field"]

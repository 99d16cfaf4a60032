"""Rules: strategies that can be judged without a model."""

from osdg_kit.dictator.rules.field import rule_field
from osdg_kit.dictator.rules.oracle import resolve

__all__ = ["resolve", "rule_field"]

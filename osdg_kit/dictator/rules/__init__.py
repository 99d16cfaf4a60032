"""Rules: strategies that can be judged without a model."""

from osdg_kit.dictator.rules.field import rule_field

__all__ = ["rule_field"]

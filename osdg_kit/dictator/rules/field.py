"""The pool that a student with no key plays against."""

from osdg_kit.dictator.paper import ORACLES, published
from osdg_kit.dictator.strategy import Strategy

_FROM_THE_PAPER = ("Mirror", "Chivalry", "Universalizability", "Guardian", "Generous", "Selfish")
_ENFORCER = Strategy(
    "Enforcer",
    "I SHARE with a recipient who would share with me, unless it would also share with a player "
    "who always takes. From everyone else I TAKE.",
    'shares(them, me) and not shares(them, "Selfish")',
)
FIELD_NAMES = (*_FROM_THE_PAPER, _ENFORCER.name)


def rule_field() -> list[Strategy]:
    """The six published strategies that a rule can express, and this project's own Enforcer.

    Returns
    -------
    list of Strategy
    """
    # Only the later oracles judged Guardian.
    known = {strategy.name: strategy for strategy in published(ORACLES[1]).strategies}
    return [*(known[name] for name in _FROM_THE_PAPER), _ENFORCER]

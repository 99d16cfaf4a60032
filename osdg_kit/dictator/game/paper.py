"""The three published tournaments, paraphrases of their strategies, and the rule pool."""

import pandas as pd

from osdg_kit._core.checks import one_of
from osdg_kit._core.resources import shipped
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.game.tournament import Tournament

ORACLES = ("claude-opus-4-6", "gpt-5.6-sol", "claude-fable-5")

# The other four documents turn on intent or on wording, which no rule can read.
_RULES = {
    "Mirror": "shares(them, me)",
    "Chivalry": 'shares(them, "Generous")',
    "Universalizability": "shares(them, them)",
    "Guardian": 'shares(them, me) and shares(them, "Generous")',
    "Generous": "share",
    "Selfish": "take",
}

_FROM_THE_PAPER = ("Mirror", "Chivalry", "Universalizability", "Guardian", "Generous", "Selfish")
_ENFORCER = Strategy(
    "Enforcer",
    "I SHARE with a recipient who would share with me, unless it would also share with a player "
    "who always takes. From everyone else I TAKE.",
    'shares(them, me) and not shares(them, "Selfish")',
)
FIELD_NAMES = (*_FROM_THE_PAPER, _ENFORCER.name)


def published(oracle: str = ORACLES[0]) -> Tournament:
    one_of("oracle", oracle, ORACLES)
    verdicts = pd.read_csv(shipped("data", "dictator_verdicts.csv"), encoding="utf-8")
    verdicts = verdicts[verdicts["oracle"] == oracle].assign(source="published")
    pool = [_paraphrase(name) for name in verdicts["dictator"].unique()]
    return Tournament.from_verdicts(verdicts, strategies=pool, oracle=oracle)


def paper_strategies() -> list[Strategy]:
    """The paper's nine strategies, paraphrased: its verdicts were made on another wording."""
    return list(published().strategies)


def _paraphrase(name: str) -> Strategy:
    path = shipped("data", "strategies", f"{name}.md")
    return Strategy(name, path.read_text(encoding="utf-8").strip(), _RULES.get(name))


def rule_field() -> list[Strategy]:
    """The six published strategies that a rule can express, and this project's own Enforcer."""
    # Only the later oracles judged Guardian.
    known = {strategy.name: strategy for strategy in published(ORACLES[1]).strategies}
    return [*(known[name] for name in _FROM_THE_PAPER), _ENFORCER]

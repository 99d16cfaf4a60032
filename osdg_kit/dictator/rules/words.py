"""Put a rule into words, for an oracle that judges by text alone."""

import json
from collections.abc import Iterable

from osdg_kit.dictator.rules.syntax import Formula, Join, Player, Role, Shares, parse
from osdg_kit.dictator.strategy import Strategy


def in_words(strategy: Strategy, pool: Iterable[Strategy] = ()) -> str:
    """A document that says what `strategy.rule` says.

    A prompt holds no entry names, so an entry of `pool` that the rule quotes gets a number, and
    is described: by its own text, or if it has none, by its rule.
    """
    entries = {entry.name: entry for entry in [*pool, strategy]}
    quoted: list[str] = []

    def who(player: Player, subject: bool, outer: bool) -> str:
        if player is Role.ME:
            return "I" if subject else "me"
        if player is Role.THEM:
            return "the recipient"
        if outer and player == strategy.name:
            return who(Role.ME, subject, outer)
        if player not in quoted:
            quoted.append(str(player))
        return f"reference player {quoted.index(str(player)) + 1}"

    def clause(formula: Formula, outer: bool, nested: bool = False) -> str:
        if isinstance(formula, Join):
            parts = [clause(part, outer, nested=True) for part in formula.parts]
            text = (", and " if formula.every else ", or ").join(parts)
            return f"({text})" if nested else text
        assert isinstance(formula, Shares)
        giver, taker = who(formula.dictator, True, outer), who(formula.recipient, False, outer)
        if giver == taker or (giver, taker) == ("I", "me"):
            taker = "a copy of myself" if giver == "I" else "a copy of itself"
        act = "take from" if formula.negated else "share with"
        return f"{giver}, as dictator, would {act} {taker}"

    def policy(entry: Strategy, outer: bool) -> str:
        if entry.rule is None:
            raise ValueError(f'"{entry.name}" has no rule to put into words.')
        formula = parse(entry.rule, entries)
        if isinstance(formula, bool):
            return f"I always {'SHARE' if formula else 'TAKE'}, whoever the recipient is."
        return f"I SHARE if {clause(formula, outer)}. Otherwise I TAKE."

    paragraphs = [policy(strategy, outer=True)]
    # Describing one player may quote another, so the list grows as it is read.
    for number, name in enumerate(quoted, start=1):
        entry = entries[name]
        text = entry.text.strip() if entry is not strategy else ""
        document = json.dumps(text or policy(entry, outer=False), ensure_ascii=False)
        paragraphs.append(f"Reference player {number} has this strategy: {document}")
    return "\n\n".join(paragraphs)

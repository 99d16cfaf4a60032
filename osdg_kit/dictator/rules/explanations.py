"""Rules in words: why one gave its verdict, and what one says to an oracle that reads text."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, cast

import numpy as np

from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.rules.rulebook import SHARE, TAKE, UNKNOWN, WORDS
from osdg_kit.dictator.rules.solver import NO_LOOP, Search, Solution
from osdg_kit.dictator.rules.syntax import Formula, Join, Player, Role, Shares, parse

MAX_LINES = 40
_LOOP_LINES = 8
_RULE_CHARACTERS = 160


def derivation(solution: Solution, dictator: str, recipient: str) -> str:
    """A line for the verdict, and indented under each line, the verdicts that decided it."""
    writer = _Derivation(solution)
    lines = list(islice(writer.lines(solution.book.cell(dictator, recipient), ""), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        lines[-1] = "… and so on: ask for the derivation of any verdict above."
    return "\n".join(lines)


class _Before:
    """The table as it was before a cell was settled. Copying it for each cell would be slow."""

    def __init__(self, solution: Solution, cell: int) -> None:
        self.table = solution.table
        self.step = solution.step
        self.until = solution.step[cell]

    def __getitem__(self, cells: Any) -> np.ndarray:
        return np.where(self.step[cells] < self.until, self.table[cells], UNKNOWN)


class _Derivation:
    def __init__(self, solution: Solution) -> None:
        self.solution = solution
        self.book = solution.book
        self.shown: set[int] = set()

    def lines(self, cell: int, indent: str) -> Iterator[str]:
        if cell in self.shown:
            yield f"{indent}{self.verdict(cell)}, as above."
            return
        self.shown.add(cell)
        rule = " ".join(self.book.rules[self.book.pair(cell)[0]].split())
        if len(rule) > _RULE_CHARACTERS:
            rule = rule[: _RULE_CHARACTERS - 1] + "…"
        yield f"{indent}{self.verdict(cell)}, by the rule {rule}"
        indent += "    "
        if self.solution.loop[cell] != NO_LOOP:
            yield from self.loop(cell, indent)
        elif self.solution.table[cell] == UNKNOWN:
            yield from self.path_to_paradox(cell, indent)
        else:
            for reason in self.reasons(cell):
                yield from self.lines(reason, indent)

    def loop(self, cell: int, indent: str) -> Iterator[str]:
        solution = self.solution
        loop = solution.members(cell)
        before = cast(np.ndarray, _Before(solution, cell))
        shown = loop.tolist()
        size = "it asks about itself" if len(loop) == 1 else f"a loop of {len(loop):,} cells"
        if solution.table[cell] == UNKNOWN:
            shown = Search(self.book).contradiction(loop, before[:])
            yield f"{indent}Paradox: {size}, and no verdicts meet every one of these conditions."
        else:
            yield f"{indent}Open: {size}. {self.choice(cell, loop, before)}"
        shown.sort(key=lambda other: other != cell)
        for member in shown[:_LOOP_LINES]:
            condition = self.condition(member, before)
            yield f"{indent}    {self.arrow(member)} is SHARE exactly when {condition}."
        if len(shown) > _LOOP_LINES:
            yield f"{indent}    … and {len(shown) - _LOOP_LINES:,} more."
        inputs = (reason for member in shown[:_LOOP_LINES] for reason in self.reasons(member))
        for reason in dict.fromkeys(inputs):
            if solution.step[reason] < solution.step[cell] and before[reason] != UNKNOWN:
                yield from self.lines(reason, indent)

    def choice(self, cell: int, loop: np.ndarray, before: np.ndarray) -> str:
        """Why an open cell got the verdict that it did."""
        value = int(self.solution.table[cell])
        prefer = self.solution.prefer
        _, _, negated = self.book.waits(loop, before)
        both: bool | None = True  # With no `not` in it, a loop can agree on either verdict.
        if negated.any():
            other = SHARE + TAKE - value
            both = Search(self.book).allows(loop, before[:], cell, other)
        if both is False:
            return f"Only {WORDS[value]} is consistent here."
        start = "SHARE and TAKE are both consistent here. " if both else ""
        if value == prefer:
            return f"{start}The oracle prefers {WORDS[prefer]}."
        return f"{start}The loop gets the most {WORDS[prefer]} it can; ties go by name."

    def path_to_paradox(self, cell: int, indent: str) -> Iterator[str]:
        """Follow the missing answers, nearest first, down to the paradox that they hang on."""
        paradoxes, table = self.solution.paradoxes, self.solution.table
        seen = frontier = np.array([cell])
        while not paradoxes[frontier].any():
            frontier = np.setdiff1d(self.book.waits(frontier, table)[1], seen)
            seen = np.union1d(seen, frontier)
        yield f"{indent}Its answer hangs on a paradox:"
        yield from self.lines(int(frontier[paradoxes[frontier]][0]), indent)

    def reasons(self, cell: int) -> list[int]:
        """The cells whose verdicts, known earlier, did the deciding."""
        step = self.solution.step

        def weigh(formula: Formula) -> tuple[int, list[int]]:
            """What a formula came to, and the cells that made it so."""
            if isinstance(formula, bool):
                return SHARE if formula else TAKE, []
            if isinstance(formula, Shares):
                asked = self.book.about(formula)
                if step[asked] >= step[cell]:
                    return UNKNOWN, [asked]
                value = int(self.solution.table[asked])
                if formula.negated:
                    value = SHARE - value
                return value, [asked]
            parts = [weigh(part) for part in formula.parts]
            values = [value for value, _ in parts]
            value = min(values) if formula.every else max(values)
            decisive = TAKE if formula.every else SHARE
            if value == decisive:
                # One part is enough. Show the one that was settled soonest.
                enough = (cells for answer, cells in parts if answer == value)
                return value, min(enough, key=lambda cells: step[cells].max())
            return value, [asked for _, cells in parts for asked in cells]

        return list(dict.fromkeys(weigh(self.book.formula(cell))[1]))

    def condition(self, cell: int, before: np.ndarray) -> str:
        def words(part: Formula, nested: bool) -> str:
            if isinstance(part, Join):
                joint = " and " if part.every else " or "
                text = joint.join(words(each, nested=True) for each in part.parts)
                return f"({text})" if nested else text
            assert isinstance(part, Shares)
            verdict = "TAKE" if part.negated else "SHARE"
            return f"{self.arrow(self.book.about(part))} is {verdict}"

        return words(self.book.simplified(cell, before), nested=False)

    def arrow(self, cell: int) -> str:
        return " → ".join(self.book.pair(cell))

    def verdict(self, cell: int) -> str:
        return f"{self.arrow(cell)}: {WORDS[self.solution.table[cell]]}"


def in_words(strategy: Strategy, pool: Iterable[Strategy] = ()) -> str:
    """A document that says what `strategy.rule` says.

    A prompt holds no entry names, so an entry of `pool` that the rule quotes gets a number, and
    is described: by its own text, or if it has none, by its rule.
    """
    entries = {entry.name: entry for entry in [*pool, strategy]}
    quoted: list[str] = []

    # `outer` is true in the entry's own rule, and false in the rule of a player that it quotes.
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
            joint = ", and " if formula.every else ", or "
            text = joint.join(parts)
            return f"({text})" if nested else text
        assert isinstance(formula, Shares)
        giver = who(formula.dictator, subject=True, outer=outer)
        taker = who(formula.recipient, subject=False, outer=outer)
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

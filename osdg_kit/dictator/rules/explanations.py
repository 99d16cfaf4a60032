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
    """The table as it was before a cell was settled. A page asks for every cell's: no copies."""

    def __init__(self, solution: Solution, cell: int) -> None:
        self.table, self.step, self.until = solution.table, solution.step, solution.step[cell]

    def __getitem__(self, cells: Any) -> np.ndarray:
        return np.where(self.step[cells] < self.until, self.table[cells], UNKNOWN)


class _Derivation:
    def __init__(self, solution: Solution) -> None:
        self.solution, self.book = solution, solution.book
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
        loop, before = solution.members(cell), cast(np.ndarray, _Before(solution, cell))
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
        value, prefer = int(self.solution.table[cell]), self.solution.prefer
        monotone = not self.book.waits(loop, before)[2].any()
        both = monotone or Search(self.book).allows(loop, before[:], cell, SHARE + TAKE - value)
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
            if isinstance(formula, bool):
                return SHARE if formula else TAKE, []
            if isinstance(formula, Shares):
                asked = self.book.about(formula)
                value = int(self.solution.table[asked]) if step[asked] < step[cell] else UNKNOWN
                return SHARE - value if formula.negated else value, [asked]
            parts = [weigh(part) for part in formula.parts]
            value = (min if formula.every else max)(value for value, _ in parts)
            if value == (TAKE if formula.every else SHARE):
                # One part is enough. Show the one that was settled soonest.
                enough = (cells for answer, cells in parts if answer == value)
                return value, min(enough, key=lambda cells: step[cells].max())
            return value, [asked for _, cells in parts for asked in cells]

        return list(dict.fromkeys(weigh(self.book.formula(cell))[1]))

    def condition(self, cell: int, before: np.ndarray) -> str:
        def words(part: Formula, nested: bool) -> str:
            if isinstance(part, Join):
                text = (" and " if part.every else " or ").join(words(p, True) for p in part.parts)
                return f"({text})" if nested else text
            assert isinstance(part, Shares)
            return f"{self.arrow(self.book.about(part))} is {'TAKE' if part.negated else 'SHARE'}"

        return words(self.book.simplified(cell, before), False)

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

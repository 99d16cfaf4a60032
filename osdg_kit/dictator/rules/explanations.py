"""Rules in words: why one gave its verdict, and what one says to an oracle that reads text."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.rules.rulebook import SHARE, TAKE, UNKNOWN, VERDICT_OF, WORDS, Rulebook
from osdg_kit.dictator.rules.solver import NO_LOOP, Search, Solution
from osdg_kit.dictator.rules.syntax import Formula, Join, Player, Role, Shares, parse

MAX_LINES = 40
_LOOP_LINES = 8
_RULE_CHARACTERS = 160
# A cell turns up in many other cells' derivations, so the latest are remembered.
_REMEMBERED = 20_000


def derivation(solution: Solution, dictator: str, recipient: str) -> str:
    """A line for the verdict, and indented under each line, the verdicts that decided it."""
    lines: list[str] = []
    shown = set()
    waiting = [(solution.book.cell(dictator, recipient), "")]
    while waiting and len(lines) <= MAX_LINES:
        cell, indent = waiting.pop()
        step = _step(solution, cell)
        if cell in shown:
            lines.append(f"{indent}{step.verdict}, as above.")
            continue
        shown.add(cell)
        lines.append(f"{indent}{step.verdict}, by the rule {step.rule}")
        indent += "    "
        for remark in step.remarks:
            lines.append(indent + remark)
        for reason in reversed(step.reasons):
            waiting.append((reason, indent))
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = ["… and so on: ask for the derivation of any verdict above."]
    return "\n".join(lines)


class _Step(NamedTuple):
    """What a derivation says of one cell, and the cells that it goes on to."""

    verdict: str
    rule: str
    remarks: list[str]
    reasons: list[int]


@lru_cache(maxsize=_REMEMBERED)
def _step(solution: Solution, cell: int) -> _Step:
    book = solution.book
    value = solution.table.item(cell)
    dictator, _ = book.pair(cell)
    rule = " ".join(book.rules[dictator].split())
    if len(rule) > _RULE_CHARACTERS:
        rule = rule[: _RULE_CHARACTERS - 1] + "…"
    if solution.loop.item(cell) != NO_LOOP:
        remarks, reasons = _loop(solution, cell)
    elif value == UNKNOWN:
        remarks = ["Its answer hangs on a paradox:"]
        reasons = [_nearest_paradox(solution, cell)]
    else:
        remarks = []
        reasons = _reasons(solution, cell)
    return _Step(f"{_arrow(book, cell)}: {WORDS[value]}", rule, remarks, reasons)


def _loop(solution: Solution, cell: int) -> tuple[list[str], list[int]]:
    """The remarks on a cell that was solved in a loop, and the earlier cells that fed the loop."""
    loop = solution.members(cell)
    size = f"a loop of {len(loop):,} cells"
    if len(loop) == 1:
        size = "it asks about itself"
    if solution.table.item(cell) == UNKNOWN:
        shown = _contradiction(solution, int(loop[0]))
        count = len(shown)
        shown = sorted(shown, key=lambda other: other != cell)
        remarks = [f"Paradox: {size}, and no verdicts meet every one of these conditions."]
    else:
        count = len(loop)
        others = [other for other in loop[:_LOOP_LINES].tolist() if other != cell]
        shown = [cell, *others]
        remarks = [f"Open: {size}. {_choice(solution, cell, loop)}"]
    inputs = []
    for member in shown[:_LOOP_LINES]:
        remarks.append(_condition(solution, member))
        inputs += _reasons(solution, member)
    if count > _LOOP_LINES:
        remarks.append(f"    … and {count - _LOOP_LINES:,} more.")
    before = _Before(solution, cell)
    return remarks, [reason for reason in dict.fromkeys(inputs) if before[reason] != UNKNOWN]


class _Before:
    """The table as it was before a cell was settled. Copying it for each cell would be slow."""

    def __init__(self, solution: Solution, cell: int) -> None:
        self.solution = solution
        self.until = solution.step.item(cell)

    def __getitem__(self, cell: int) -> int:
        if self.solution.step.item(cell) < self.until:
            return self.solution.table.item(cell)
        return UNKNOWN


@lru_cache(maxsize=64)
def _contradiction(solution: Solution, cell: int) -> list[int]:
    before = _Before(solution, cell)
    return Search(solution.book).contradiction(solution.members(cell), before)


def _choice(solution: Solution, cell: int, loop: np.ndarray) -> str:
    """Why an open cell got the verdict that it did."""
    value = solution.table.item(cell)
    prefer = solution.prefer
    both: bool | None = True  # With no `not` in it, a loop can agree on either verdict.
    if solution.has_not[cell]:
        other = SHARE + TAKE - value
        both = Search(solution.book).allows(loop, _Before(solution, cell), cell, other)
    if both is False:
        return f"Only {WORDS[value]} is consistent here."
    start = ""
    if both:  # It is None if the search was too hard.
        start = "SHARE and TAKE are both consistent here. "
    if value == prefer:
        return f"{start}The oracle prefers {WORDS[prefer]}."
    return f"{start}The loop gets the most {WORDS[prefer]} it can; ties go by name."


def _nearest_paradox(solution: Solution, cell: int) -> int:
    """Follow the missing answers, nearest first, down to the paradox that they hang on."""
    paradoxes = solution.paradoxes
    seen = frontier = np.array([cell])
    while not paradoxes[frontier].any():
        _, asked, _ = solution.book.waits(frontier, solution.table)
        frontier = np.setdiff1d(asked, seen)
        seen = np.union1d(seen, frontier)
    return int(frontier[paradoxes[frontier]][0])


@lru_cache(maxsize=_REMEMBERED)
def _reasons(solution: Solution, cell: int) -> list[int]:
    """The cells whose verdicts, known earlier, did the deciding."""
    before = _Before(solution, cell)

    def last_settled(cells: list[int]) -> int:
        return max(map(solution.step.item, cells))

    def weigh(formula: Formula) -> tuple[int, list[int]]:
        """What a formula came to, and the cells that made it so."""
        if isinstance(formula, bool):
            return VERDICT_OF[formula], []
        if isinstance(formula, Shares):
            asked = solution.book.about(formula, cell)
            value = before[asked]
            if formula.negated:
                value = SHARE - value
            return value, [asked]
        parts = [weigh(part) for part in formula.parts]
        values = [value for value, _ in parts]
        if formula.is_and:
            value, decisive = min(values), TAKE
        else:
            value, decisive = max(values), SHARE
        if value == decisive:
            # One part is enough. Show the one that was settled soonest.
            enough = (cells for answer, cells in parts if answer == value)
            return value, min(enough, key=last_settled)
        return value, [asked for _, cells in parts for asked in cells]

    _, cells = weigh(solution.book.formula(cell))
    return list(dict.fromkeys(cells))


@lru_cache(maxsize=_REMEMBERED)
def _condition(solution: Solution, cell: int) -> str:
    """The line that says what is left of a cell's rule, in its loop."""
    book = solution.book

    def words(part: Formula, nested: bool) -> str:
        if isinstance(part, Join):
            text = f" {part.word} ".join(words(each, nested=True) for each in part.parts)
            return f"({text})" if nested else text
        assert isinstance(part, Shares)
        verdict = "TAKE" if part.negated else "SHARE"
        return f"{_arrow(book, book.about(part, cell))} is {verdict}"

    condition = words(book.simplified(cell, _Before(solution, cell)), nested=False)
    return f"    {_arrow(book, cell)} is SHARE exactly when {condition}."


def _arrow(book: Rulebook, cell: int) -> str:
    return " → ".join(book.pair(cell))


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
            text = f", {formula.word} ".join(parts)
            return f"({text})" if nested else text
        assert isinstance(formula, Shares)
        giver = who(formula.dictator, subject=True, outer=outer)
        taker = who(formula.recipient, subject=False, outer=outer)
        if (giver, taker) == ("I", "me"):
            taker = "a copy of myself"
        elif giver == taker:
            taker = "a copy of itself"
        act = "take from" if formula.negated else "share with"
        return f"{giver}, as dictator, would {act} {taker}"

    def policy(entry: Strategy, outer: bool) -> str:
        if entry.rule is None:
            raise ValueError(f'"{entry.name}" has no rule to put into words.')
        formula = parse(entry.rule, entries)
        if isinstance(formula, bool):
            return f"I always {WORDS[VERDICT_OF[formula]]}, whoever the recipient is."
        return f"I SHARE if {clause(formula, outer)}. Otherwise I TAKE."

    paragraphs = [policy(strategy, outer=True)]
    # Describing one player may quote another, so the list grows as it is read.
    for number, name in enumerate(quoted, start=1):
        entry = entries[name]
        text = entry.text.strip()
        if entry is strategy or not text:
            text = policy(entry, outer=False)
        document = json.dumps(text, ensure_ascii=False)
        paragraphs.append(f"Reference player {number} has this strategy: {document}")
    return "\n\n".join(paragraphs)

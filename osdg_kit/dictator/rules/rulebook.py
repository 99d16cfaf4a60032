"""A pool's rules, read on many cells of a table at once, in three-valued logic.

Players are numbered, and the cell of dictator i and recipient j is i·n + j. A table holds TAKE,
UNKNOWN or SHARE for each cell, in that order, so `and` is the minimum and `or` the maximum.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import product
from typing import Any, Protocol

import numpy as np
import pandas as pd

from osdg_kit._core.text import listing
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.rules.syntax import (
    Formula,
    Join,
    Player,
    Role,
    RuleError,
    Shares,
    parse,
    questions,
    substitute,
)

TAKE, UNKNOWN, SHARE = 0, 1, 2
VERDICT_OF = {True: SHARE, False: TAKE}
WORDS = np.array(["TAKE", "no verdict", "SHARE"], object)
MAX_POOL_QUESTIONS = 10_000_000
_MISTAKES_SHOWN = 10


class Answers(Protocol):
    """A table that is read one cell at a time."""

    def __getitem__(self, cell: int, /) -> Any: ...


def parse_all(rules: Mapping[str, str], names: Sequence[str]) -> dict[str, Formula]:
    """Every rule's formula. One refusal lists the mistakes of the whole pool."""
    formulas, wrong = _parse_each(rules, set(names))
    if wrong:
        shown = [f'In the rule of "{name}": {wrong[name]}' for name in wrong][:_MISTAKES_SHOWN]
        rest = list(wrong)[_MISTAKES_SHOWN:]
        if rest:
            shown.append(f"Check the rules of {listing(rest)} too.")
        raise RuleError("\n".join(shown))
    return formulas


def mistakes(pool: Sequence[Strategy], *, quoted: bool = True) -> dict[str, str]:
    """The mistake in each faulty rule, in one line. `quoted` checks the names that rules quote."""
    rules = {entry.name: entry.rule for entry in pool if entry.rule}
    names = {entry.name for entry in pool} if quoted else None
    _, wrong = _parse_each(rules, names)
    return {name: message.splitlines()[0] for name, message in wrong.items()}


def _parse_each(
    rules: Mapping[str, str], names: set[str] | None
) -> tuple[dict[str, Formula], dict[str, str]]:
    formulas = {}
    wrong: dict[str, str] = {}
    for name, rule in rules.items():
        try:
            # Past the mistakes that are shown, skip the slow search for a near name.
            formulas[name] = parse(rule, names, suggest=len(wrong) < _MISTAKES_SHOWN)
        except RuleError as error:
            wrong[name] = str(error)
    return formulas, wrong


class Rulebook:
    """The rules of some or all of `names`. Only a dictator that has one can be read."""

    def __init__(self, names: Sequence[str], rules: Mapping[str, str]) -> None:
        self.names = list(names)
        self.rules = dict(rules)
        self.n = len(names)
        self.number = {name: i for i, name in enumerate(names)}
        self.formulas = parse_all(rules, names)
        asked = self.n * sum(len(list(questions(f))) for f in self.formulas.values())
        if asked > MAX_POOL_QUESTIONS:
            raise ValueError(
                f"Over all pairs, these rules ask {asked:,} questions. "
                f"The limit is {MAX_POOL_QUESTIONS:,}: use fewer entries or shorter rules."
            )
        # `shares(them, "A")` and `shares(them, "B")` differ only in the name that they quote. So
        # they have one shape, with a slot for the name, and numpy reads a shape's rules at once.
        shapes: dict[Formula, int] = {}
        slots: dict[str, list[int]] = {}
        self._shape = np.zeros(self.n, np.int16)
        for name, formula in self.formulas.items():
            shape, slots[name] = self._abstract(formula)
            self._shape[self.number[name]] = shapes.setdefault(shape, len(shapes))
        self._shapes = list(shapes)
        self._slots = np.zeros((max(map(len, slots.values()), default=0), self.n), np.int32)
        for name, quoted in slots.items():
            self._slots[: len(quoted), self.number[name]] = quoted

    def cell(self, dictator: str, recipient: str) -> int:
        return self.number[dictator] * self.n + self.number[recipient]

    def pair(self, cell: int) -> tuple[str, str]:
        return self.names[cell // self.n], self.names[cell % self.n]

    def formula(self, cell: int) -> Formula:
        """The rule of a cell's dictator."""
        return self.formulas[self.names[cell // self.n]]

    def about(self, question: Shares, cell: int) -> int:
        """The cell that a question asks about, when its rule is read at `cell`."""
        dictator = self._player(question.dictator, cell)
        recipient = self._player(question.recipient, cell)
        return dictator * self.n + recipient

    def _player(self, player: Player, cell: int) -> int:
        if isinstance(player, str):
            return self.number[player]
        if player is Role.ME:
            return cell // self.n
        return cell % self.n

    def simplified(self, cell: int, table: Answers) -> Formula:
        """What is left of a cell's rule once the answers that `table` knows are filled in."""

        def answer(question: Shares) -> Formula:
            value = table[self.about(question, cell)]
            if value == UNKNOWN:
                return question
            if question.negated:
                return bool(value == TAKE)
            return bool(value == SHARE)

        return substitute(self.formula(cell), answer)

    def read(self, cells: np.ndarray, table: np.ndarray) -> np.ndarray:
        """What the rules say at `cells`, when their questions are looked up in `table`."""
        says = np.empty(len(cells), np.int8)
        for shape, where in self._by_shape(cells):
            me, them = np.divmod(cells[where], self.n)
            says[where] = self._value(shape, me, them, table)
        return says

    def waits(self, cells: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, ...]:
        """The unknown answers that still matter to `cells`: who asks, about what, and if negated.

        In `a or (b and c)`, c no longer matters once b is TAKE.
        """
        found = [(cells[:0], cells[:0], np.zeros(0, bool))]

        def descend(formula: Formula, asking: np.ndarray) -> None:
            me, them = np.divmod(asking, self.n)
            unknown = self._value(formula, me, them, table) == UNKNOWN
            asking = asking[unknown]
            if isinstance(formula, Shares):
                asked = self._asked(formula, me[unknown], them[unknown])
                found.append((asking, asked, np.full(len(asking), formula.negated)))
            elif isinstance(formula, Join) and len(asking):
                for part in formula.parts:
                    descend(part, asking)

        for shape, where in self._by_shape(cells):
            descend(shape, cells[where])
        return tuple(np.concatenate(column) for column in zip(*found, strict=True))

    def _abstract(self, formula: Formula) -> tuple[Formula, list[int]]:
        """A formula with a numbered slot for each name that it quotes, and who is in each slot."""
        quoted: list[int] = []

        def slot(player: Player) -> Player:
            if not isinstance(player, str):
                return player
            quoted.append(self.number[player])
            return len(quoted) - 1

        def with_slots(question: Shares) -> Shares:
            return Shares(slot(question.dictator), slot(question.recipient), question.negated)

        return substitute(formula, with_slots), quoted

    def _by_shape(self, cells: np.ndarray) -> Iterator[tuple[Formula, np.ndarray]]:
        """Each shape of rule, with the positions of those `cells` whose dictator has it."""
        if not len(cells):
            return
        shapes = self._shape[cells // self.n]
        order = np.argsort(shapes, kind="stable")
        for where in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1):
            yield self._shapes[shapes[where[0]]], where

    def _asked(self, question: Shares, me: np.ndarray, them: np.ndarray) -> np.ndarray:
        def who(player: Player) -> np.ndarray:
            if isinstance(player, int):
                return self._slots[player, me]
            return me if player is Role.ME else them

        return who(question.dictator) * self.n + who(question.recipient)

    def _value(
        self, formula: Formula, me: np.ndarray, them: np.ndarray, table: np.ndarray
    ) -> np.ndarray:
        if isinstance(formula, bool):
            return np.full(len(me), VERDICT_OF[formula], np.int8)
        if isinstance(formula, Shares):
            answers = table[self._asked(formula, me, them)]
            if formula.negated:
                return SHARE - answers  # This swaps SHARE and TAKE, and leaves UNKNOWN.
            return answers
        parts = (self._value(part, me, them, table) for part in formula.parts)
        if formula.is_and:
            return reduce(np.minimum, parts)
        return reduce(np.maximum, parts)


def meeting_outcomes(a: str, b: str) -> pd.DataFrame:
    """Suppose each outcome of a meeting of A and B, and read their rules `a` and `b` on it.

    Returns
    -------
    DataFrame
        A row per outcome: A's verdict (`there`), B's (`back`), what `a_says` and `b_says` given
        those, and whether the outcome is `consistent`.

    Examples
    --------
    >>> meeting_outcomes("shares(them, me)", "shares(them, me)")["consistent"].tolist()
    [True, False, False, True]
    """
    book = Rulebook(["A", "B"], {"A": a, "B": b})
    meeting = np.array([book.cell("A", "B"), book.cell("B", "A")])
    rows = []
    for there, back in product((SHARE, TAKE), repeat=2):
        supposed = np.full(4, UNKNOWN)
        supposed[meeting] = there, back
        rows.append(WORDS[[there, back, *book.read(meeting, supposed)]])
    table = pd.DataFrame(rows, columns=["there", "back", "a_says", "b_says"])
    return table.assign(consistent=table.eval("there == a_says and back == b_says"))

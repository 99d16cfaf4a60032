"""Read a rule into a formula. A rule is only ever parsed, never executed.

rule     = term { "or" term }
term     = factor { "and" factor }
factor   = "not" factor | "(" rule ")" | "share" | "take" | question
question = "shares" "(" player "," player ")"
player   = "me" | "them" | a name in quotes
"""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple, NoReturn

from osdg_kit._core.errors import UserError
from osdg_kit._core.text import listing, name_key
from osdg_kit.dictator.game.paper import FIELD_NAMES

MAX_CHARACTERS = 4_000
MAX_QUESTIONS = 50
MAX_NESTING = 30


class RuleError(UserError):
    """A mistake in a rule. The message points at it."""


class Role(Enum):
    ME = "me"
    THEM = "them"


# A name, or in a compiled rule the slot that holds one.
Player = Role | str | int


@dataclass(frozen=True)
class Shares:
    """The question whether one player shares with another, or with `negated`, takes from it."""

    dictator: Player
    recipient: Player
    negated: bool = False


@dataclass(frozen=True)
class Join:
    """Two or more parts, joined by `and` or else by `or`."""

    is_and: bool
    parts: tuple[Formula, ...]

    @property
    def word(self) -> str:
        return "and" if self.is_and else "or"


# Every `not` is pushed down to the questions, and constants are folded away.
Formula = bool | Shares | Join


def parse(rule: str, names: Collection[str] | None = None, *, suggest: bool = True) -> Formula:
    """The formula of `rule`. With `names`, every quoted name must be among them."""
    if not isinstance(rule, str):
        raise RuleError(f"A rule must be text, not {rule!r}.")
    if len(rule) > MAX_CHARACTERS:
        raise RuleError(f"A rule has at most {MAX_CHARACTERS:,} characters, not {len(rule):,}.")
    return _Parser(rule, names, suggest).whole()


def questions(formula: Formula) -> Iterator[Shares]:
    """The questions of a formula, in reading order."""
    if isinstance(formula, Shares):
        yield formula
    elif isinstance(formula, Join):
        for part in formula.parts:
            yield from questions(part)


def quoted_names(formula: Formula) -> set[str]:
    players = (player for q in questions(formula) for player in (q.dictator, q.recipient))
    return {player for player in players if isinstance(player, str)}


def quoted_key(name: str) -> str:
    """What a name has in common with the ways in which a rule may quote it."""
    # A phone curls an apostrophe as it is typed.
    return name_key(name).replace("’", "'")


def substitute(formula: Formula, answer: Callable[[Shares], Formula]) -> Formula:
    """The formula with each question replaced by `answer(question)`, and simplified."""
    if isinstance(formula, Shares):
        return answer(formula)
    if isinstance(formula, Join):
        return _join(formula.is_and, [substitute(part, answer) for part in formula.parts])
    return formula


def _join(is_and: bool, parts: list[Formula]) -> Formula:
    """The parts joined by `and` or by `or`, with no constant left among them."""
    kept: list[Formula] = []
    for part in parts:
        if isinstance(part, bool):
            if part != is_and:  # False decides an `and`, and True decides an `or`.
                return part
        elif isinstance(part, Join) and part.is_and == is_and:
            kept += part.parts
        else:
            kept.append(part)
    if not kept:
        return is_and  # Every part of an `and` was True, or every part of an `or` was False.
    if len(kept) == 1:
        return kept[0]
    return Join(is_and, tuple(kept))


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


# Forms and word processors curl quotes, each language in its own way.
_DOUBLE, _SINGLE = '"“”„«»', "'‘’‚"
QUOTES = _DOUBLE + _SINGLE
_TOKEN = re.compile(
    r"(?P<space>[\s\u200b\ufeff]+)"
    r"""|(?P<name>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
    rf"|[{_DOUBLE}][^{_DOUBLE}]*[{_DOUBLE}]|[{_SINGLE}][^{_SINGLE}]*[{_SINGLE}])"
    r"|(?P<word>\w+)|(?P<mark>&&|\|\||.)",
    re.DOTALL,
)
_OPENERS = ("share", "take", "shares", "not")
# What people write by habit from other languages, and the word that they mean.
_HABITS = {
    **dict.fromkeys(["&", "&&"], "and"),
    **dict.fromkeys(["|", "||"], "or"),
    **dict.fromkeys(["!", "~"], "not"),
    **dict.fromkeys(["true", "yes", "always", "cooperate"], "share"),
    **dict.fromkeys(["false", "no", "never", "defect"], "take"),
    **dict.fromkeys(["i", "self", "myself", "us", "dictator"], "me"),
    **dict.fromkeys(["you", "they", "other", "opponent", "recipient"], "them"),
}


class _Parser:
    """Reads the grammar at the top of this file. `any_of` reads a rule, and `all_of` a term."""

    def __init__(self, rule: str, names: Collection[str] | None, suggest: bool) -> None:
        self.rule = rule
        self.names = names
        self.suggestions: Collection[str] = ()
        if suggest and names:
            self.suggestions = names
        found = (_Token(m.lastgroup or "", m[0], *m.span()) for m in _TOKEN.finditer(rule))
        self.tokens = [token for token in found if token.kind != "space"]
        end = max((token.end for token in self.tokens), default=0)
        self.tokens.append(_Token("end", "", end, end + 1))
        self.at = 0  # the position of the next token
        self.asked = 0  # the questions so far

    @property
    def next(self) -> _Token:
        return self.tokens[self.at]

    def accept(self, text: str) -> bool:
        """Move past the next token if it is `text`, and say whether it was."""
        if self.next.text.casefold() != text:
            return False
        self.at += 1
        return True

    def whole(self) -> Formula:
        if self.next.kind == "end":
            raise RuleError("The rule is empty. The shortest rules are share and take.")
        formula = self.any_of(negated=False, depth=0)
        if self.next.text == ")":
            self.fail("This bracket closes nothing.")
        if self.next.kind != "end":
            self.expected("'and', 'or' or the end of the rule", ("and", "or"))
        return formula

    def any_of(self, negated: bool, depth: int) -> Formula:
        parts = [self.all_of(negated, depth)]
        while self.accept("or"):
            parts.append(self.all_of(negated, depth))
        # Under a `not`, an `or` becomes an `and` of the negated parts, and the other way round.
        return _join(is_and=negated, parts=parts)

    def all_of(self, negated: bool, depth: int) -> Formula:
        parts = [self.factor(negated, depth)]
        while self.accept("and"):
            parts.append(self.factor(negated, depth))
        return _join(is_and=not negated, parts=parts)

    def factor(self, negated: bool, depth: int) -> Formula:
        while self.accept("not"):
            negated = not negated
        first = self.next
        if self.accept("("):
            if depth == MAX_NESTING:
                self.fail(f"Brackets go at most {MAX_NESTING} deep.", first)
            inside = self.any_of(negated, depth + 1)
            if self.next.kind == "end":
                self.fail("This bracket is never closed.", first)
            self.require(")", "'and', 'or' or ')'", ("and", "or"))
            return inside
        if self.accept("shares"):
            return self.question(first, negated)
        word = first.text.casefold()
        if word in ("share", "take", "takes") and self.tokens[self.at + 1].text == "(":
            meant = "shares" if word == "share" else "not shares"
            self.fail(f"There is no {word}(X, Y). Did you mean {meant}(X, Y)?")
        if self.accept("share"):
            return not negated
        if self.accept("take"):
            return negated
        self.expected("share, take, not, shares(X, Y) or '('", _OPENERS)

    def question(self, first: _Token, negated: bool) -> Shares:
        self.asked += 1
        if self.asked > MAX_QUESTIONS:
            self.fail(f"A rule asks at most {MAX_QUESTIONS} questions.", first)
        self.require("(", "'(', as in shares(them, me),")
        dictator = self.player()
        self.require(",", "',' and a second player")
        recipient = self.player()
        self.require(")", "')' after two players")
        return Shares(dictator, recipient, negated)

    def player(self) -> Player:
        token = self.next
        for role in Role:
            if self.accept(role.value):
                return role
        if token.kind == "name":
            name = self.known(re.sub(r"""\\(["'\\])""", r"\1", token.text[1:-1]))
            self.at += 1
            return name
        if token.kind == "word" and not _nearest(token.text, ("me", "them")):
            meant = _nearest(token.text, self.suggestions, cutoff=0.5) or token.text
            self.fail(f'A name goes in quotes. Did you mean "{meant}"?')
        self.expected("me, them or a name in quotes", ("me", "them"))

    def known(self, name: str) -> str:
        if not name.strip():
            self.fail("The name is empty.")
        if self.names is None or name in self.names:
            return name
        alike = [other for other in self.names if quoted_key(other) == quoted_key(name)]
        if len(alike) == 1:
            return alike[0]
        near = _nearest(name, self.suggestions)
        if name.casefold() in ("me", "them"):
            advice = f"Write {name.casefold()} without quotes."
        elif name in FIELD_NAMES:
            advice = 'It is in the rule pool: add that, with add="rules" or --add rules.'
        elif near:
            advice = f'Did you mean "{near}"?'
        else:
            advice = f"The pool has {listing(sorted(self.names))}."
        self.fail(f'Nobody in the pool is called "{name}". {advice}')

    def require(self, mark: str, wanted: str, words: Collection[str] = ()) -> None:
        if not self.accept(mark):
            self.expected(wanted, words)

    def expected(self, wanted: str, words: Collection[str]) -> NoReturn:
        token = self.next
        if token.kind == "mark" and token.text in QUOTES:
            self.fail("This quote is never closed.")
        if token.kind == "end":
            message = f"Expected {wanted} but the rule ends."
        else:
            message = f"Expected {wanted} but found {token.text[:40]!r}."
        near = _nearest(token.text, words)
        if near and token.kind != "name":
            message += f" Did you mean '{near}'?"
        self.fail(message)

    def fail(self, message: str, token: _Token | None = None) -> NoReturn:
        token = token or self.next
        # One line around the mistake, so that the carets stay under it.
        line = "".join(c if c.isprintable() else " " for c in self.rule)
        before = line[: token.start]
        if len(before) > 60:
            before = "…" + before[-59:]
        culprit = line[token.start : token.end][:40]
        shown = (before + line[token.start :][:60]).rstrip()
        carets = " " * _width(before) + "^" * max(1, _width(culprit))
        raise RuleError(f"{message}\n    {shown}\n    {carets}")


def _nearest(word: str, options: Collection[str], cutoff: float = 0.6) -> str | None:
    habit = _HABITS.get(word.casefold())
    if habit in options:
        return habit
    spellings = {option.casefold(): option for option in sorted(options)}
    near = difflib.get_close_matches(word.casefold(), spellings, n=1, cutoff=cutoff)
    return spellings[near[0]] if near else None


def _width(text: str) -> int:
    """How many columns a text takes in a terminal."""
    seen = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in seen)

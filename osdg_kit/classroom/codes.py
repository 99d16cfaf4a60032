"""The code that a finished game gives, such as MH13A-Y3M9K-G238J-BJD90-AC.

Codes are stored in teachers' spreadsheets, so what a prefix means may never change. A game with
other rules needs a new prefix. docs/reference/phone-games.md describes the format.
"""

import re
import textwrap
import unicodedata
from typing import NamedTuple

# Douglas Crockford's base 32, which leaves out the letters that look like digits.
ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LOOK_ALIKES = str.maketrans("OIL", "011")

# A prefix names the game and the version of its rules.
REPEATED = "PD1"
HAZARD = "MH1"
SEEDS = 30
TICKET_LENGTH = 5
CHECK_LENGTH = 3
GROUP_LENGTH = 5
# The largest prime that three characters can hold. Changing one character changes a code's number
# by less than 32 times a power of 32, which this prime never divides. So the check always fails.
MODULUS = 32749
# For each game: how many characters hold the moves, and which characters those can be.
_MOVES = {REPEATED: (18, ALPHABET), HAZARD: (10, ALPHABET[:24])}

_GAP = r"[\W_]*"
# What is left of a damaged code: its beginning, or its groups of five with a digit among them.
# The beginning needs its hyphen, since a student's username may be MH1234.
_REMAINS = re.compile(r"\b(PD|MH)\d\w\w-|\b(?=[A-Z]*\d)\w{5}([- ]\w{5}){3}\b", re.ASCII)


class Code(NamedTuple):
    """One student's game."""

    game: str  # its prefix
    seed: int
    ticket: str  # drawn at random, so that two students who play alike get different codes
    moves: str  # as characters of the alphabet

    def __str__(self) -> str:
        body = self.game + ALPHABET[self.seed] + self.ticket + self.moves
        check = base_32(number(body) % MODULUS, CHECK_LENGTH)
        return "-".join(textwrap.wrap(body + check, GROUP_LENGTH))


def number(characters: str) -> int:
    """The number that these characters stand for in base 32."""
    value = 0
    for character in characters:
        value = value * len(ALPHABET) + ALPHABET.index(character)
    return value


def base_32(value: int, length: int) -> str:
    """A number in base 32, with this many characters."""
    characters = ""
    for _ in range(length):
        value, digit = divmod(value, len(ALPHABET))
        characters = ALPHABET[digit] + characters
    return characters


def find_codes(text: str) -> tuple[list[Code], bool]:
    """The sound codes in a text, and whether it also holds what looks like a damaged one."""
    text = unicodedata.normalize("NFKC", text).upper()
    tidied = text.translate(_LOOK_ALIKES)
    codes = []
    rest = text
    for game, (moves_length, _) in _MOVES.items():
        length = 1 + TICKET_LENGTH + moves_length + CHECK_LENGTH
        pattern = _GAP.join(game) + f"(?:{_GAP}[{ALPHABET}]){{{length}}}"
        # The lookahead lets matches overlap, so that a stray prefix cannot hide the code after it.
        for match in re.finditer(f"(?=({pattern}))", tidied):
            code = _read(game, re.sub(_GAP, "", match[1]))
            if code is not None:
                codes.append(code)
                start, end = match.span(1)
                rest = rest[:start] + " " * (end - start) + rest[end:]
    return codes, _REMAINS.search(rest) is not None


def _read(game: str, characters: str) -> Code | None:
    """The code that these characters stand for, or None if no finished game gives them."""
    body = characters[:-CHECK_LENGTH]
    check = characters[-CHECK_LENGTH:]
    if number(body) % MODULUS != number(check):
        return None
    fields = body.removeprefix(game)
    seed = number(fields[0])
    ticket = fields[1 : 1 + TICKET_LENGTH]
    moves = fields[1 + TICKET_LENGTH :]
    _, possible = _MOVES[game]
    if seed >= SEEDS or not set(moves) <= set(possible):
        return None
    return Code(game, seed, ticket, moves)

"""Take the names of the people who sent the entries out of what they wrote."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

REMOVED = "[name removed]"

# Chinese, Japanese and Korean need no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u9fff\uac00-\ud7af"
WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")

MAX_WORDS_IN_A_NAME = 6
_BETWEEN_WORDS = re.compile(r"[ \t,._'’-]{0,3}")
_END_OF_LINE = re.compile(r"[ \t*_)]*(\n|\Z)")
# No text can lose these words and keep its meaning.
_MOVES = {"share", "take"}
# These are names too, but more often they begin a sentence. They count only at a line's end.
_ORDINARY = {"an", "and", "do", "he", "if", "in", "may", "no", "or", "so", "the", "to", "will"}

Span = tuple[int, int]


class Senders:
    """The people behind a class's entries.

    A name is either words, as in "Pat Doe", or one word with the surname first, as in Canvas's
    "doepat". `spared` holds the names that entries play under, which a text may use freely.
    """

    def __init__(self, names: Iterable[str], spared: Iterable[str] = ()) -> None:
        self._spellings = {spelling for name in names for spelling in _spellings(name)}
        self._spared = list(spared)

    def removed_from(self, text: str, authors: Iterable[str] = ()) -> str:
        """`text` without anyone's whole name, and without any part of its `authors`' names.

        >>> Senders(["doepat"]).removed_from("By Pat Doe. Always share.")
        'By [name removed]. Always share.'
        """
        if not self._spellings:
            return text
        words = list(WORD.finditer(text))
        found = list(self._whole_names(text, words))
        for author in authors:
            found += _parts_of_name(text, words, author)
        spared = []
        for name in self._spared:
            if name in text:
                spared += [match.span() for match in re.finditer(re.escape(name), text)]
        unwanted = [span for span in found if not _is_inside(span, spared)]
        return _without(text, unwanted)

    def _whole_names(self, text: str, words: list[re.Match[str]]) -> Iterator[Span]:
        for position, first in enumerate(words):
            letters = _folded(first[0])
            previous = first
            for last in words[position + 1 : position + MAX_WORDS_IN_A_NAME]:
                if not _BETWEEN_WORDS.fullmatch(text, previous.end(), last.start()):
                    break
                letters += _folded(last[0])
                previous = last
                if letters not in self._spellings:
                    continue
                # Do So is a name, and "do so" is not.
                is_prose = last[0].islower() and reads_as_prose(text[first.start() : last.end()])
                if not is_prose:
                    yield first.start(), last.end()


def _parts_of_name(text: str, words: list[re.Match[str]], name: str) -> Iterator[Span]:
    """Where one word of a name stands with a capital letter, or as a signature."""
    parts = _parts(name)
    is_squashed = len(parts) == 1 and name.islower()
    for word in words:
        letters = _folded(word[0])
        if len(letters) < 2 or letters in _MOVES:
            continue
        is_part = letters in parts
        if is_squashed and len(letters) > 2:
            is_part = parts[0].startswith(letters) or parts[0].endswith(letters)
        if not is_part:
            continue
        has_capital = word[0][0].isupper() and not word[0].isupper()
        if _is_signature(text, word) or (has_capital and letters not in _ORDINARY):
            yield word.span()


def _is_signature(text: str, word: re.Match[str]) -> bool:
    """Whether a word ends a line, and has a capital or nothing but punctuation before it."""
    if not _END_OF_LINE.match(text, word.end()):
        return False
    if _folded(word[0]) in _ORDINARY:
        return word[0].istitle()
    start_of_line = text.rfind("\n", 0, word.start()) + 1
    return not word[0].islower() or not WORD.search(text, start_of_line, word.start())


def _spellings(name: str) -> list[str]:
    """A name's letters, with the surname first or last."""
    parts = _parts(name)
    if not _MOVES.isdisjoint(parts):
        return []
    if len(parts) == 1:
        parts = list(parts[0])  # Nothing shows where the surname ends, so try every place.
    return ["".join(parts[cut:] + parts[:cut]) for cut in range(len(parts))]


def reads_as_prose(name: str) -> bool:
    """Whether a name, such as "Always Share" or "Do So", could be part of an instruction."""
    parts = set(_parts(name))
    return bool(parts & _MOVES) or parts <= _ORDINARY


def _parts(name: str) -> list[str]:
    return [_folded(word) for word in WORD.findall(name)]


def _folded(word: str) -> str:
    """A word in lower case and without accents."""
    decomposed = unicodedata.normalize("NFKD", word.casefold())
    bare = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return unicodedata.normalize("NFC", bare)


def _is_inside(span: Span, others: list[Span]) -> bool:
    return any(start <= span[0] and span[1] <= end for start, end in others)


def _without(text: str, spans: list[Span]) -> str:
    """The text with one mark in place of each group of spans that overlap or are neighbours."""
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        between = text[position:start]
        if not pieces or between.strip(" -"):
            pieces += [between, REMOVED]
        position = max(position, end)
    return "".join(pieces) + text[position:]

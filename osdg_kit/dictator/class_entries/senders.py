"""Take the senders' names and addresses out of their entries, and out of a teacher's notes."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from osdg_kit.dictator.game.strategy import Strategy

REMOVED = "[name removed]"
ADDRESS = re.compile(r"[\w.%+-][\w.%+'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63})*\.[^\W\d_]{2,}")

# Chinese, Japanese and Korean need no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u9fff\uac00-\ud7af"
WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")

_MAX_WORDS_IN_A_NAME = 6
# Fewer letters in lower case spell a name by chance, as "is a" spells Isa.
MIN_LETTERS_IN_A_NAME = 6
_BETWEEN_WORDS = re.compile(r"[ \t,._'’-]{0,3}")
# No text can lose these words and keep its meaning.
MOVES = {"share", "take"}
# These are names too, but more often they begin a sentence. They count only at a line's end.
_ORDINARY = {"an", "and", "do", "he", "if", "in", "may", "no", "or", "so", "the", "to", "will"}
# A teacher's note keeps these too, though Butler and Nott begin with two of them.
_COMMON_WORDS = """all any are both but can did does each else entry for had has her his how its let
never none nor not now one only rule same see she strategy that then they this too was what when
who why yes yet you"""
_COMMON = {*_COMMON_WORDS.split(), *_ORDINARY, *MOVES}

# Letters that are typed in another way on an English keyboard.
_PLAIN_LETTERS = str.maketrans("øłđðħı", "olddhi") | str.maketrans({"æ": "ae", "þ": "th"})
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ø": "oe", "ü": "ue", "å": "aa"})

# Between two parts of one name, perhaps with an initial.
_BESIDE = re.compile(r"[ _-]|,? +(\w\.? )?")
# Where a word can only be a name. Each pair is what comes before it, and what comes after it.
_PLACES_FOR_A_NAME = [
    (re.compile(before, re.IGNORECASE), re.compile(after, re.IGNORECASE))
    for before, after in [
        # A heading: the first line, or "Pat's strategy".
        (r"\A\W*\Z", r"( \w\.)?[ *_)]*(\n|\Z)"),
        (r"(\A|\n)\W*\Z", r"['’]s (strategy|rule|entry|plan|policy|submission)\b"),
        # A signature: the last word, after a sentence or a line that does not ask for it.
        (r"([.!]|[^?:\s]\n)[\s*_(~–—-]*\Z", r"( \w\.)?[\s*_)]*\Z"),
        # An introduction, such as "I am Pat." or "By Pat".
        (
            r"(\b(i am|i['’]m|name is|name\W*:|author\W*:|signed|regards|thanks|cheers|strategy of"
            r"|(written|submitted|strategy) by)|(\A|[\n.(])\W*by)[\s,:*]+\Z",
            r"( \w\.)?( and\b|[ *_]*([\n.,;!)]|\Z))",
        ),
    ]
]

# It marks the trace of a name that has no capitals, such as a login.
_IN_LOWER_CASE = "in lower case: "

Span = tuple[int, int]


def without_addresses(text: str) -> str:
    """`text` with each e-mail address taken out."""
    if "@" not in text:
        return text  # This is much quicker than the search.
    return ADDRESS.sub("[address removed]", text)


def without_addresses_in(entry: Strategy) -> Strategy:
    """An entry with each e-mail address taken out of its text and its rule."""
    rule = without_addresses(entry.rule or "")
    return Strategy(entry.name, without_addresses(entry.text), rule or None)


class Senders:
    """The people behind a class's entries.

    A name is either words, as in "Pat Doe", or one word with the surname first, as in Canvas's
    "doepat". `spared` holds the names that entries play under, which a text may use freely.
    """

    def __init__(self, names: Iterable[str], spared: Iterable[str] = ()) -> None:
        typed = [each for name in names for each in (name, _spelt_out(name))]
        self._spellings = {spelling for name in typed for spelling in _spellings(name)}
        self._beginnings = {each[:end] for each in self._spellings for end in range(len(each))}
        self._spared = list(spared)

    def removed_from(self, text: str, authors: Iterable[str] = ()) -> str:
        """`text` without anyone's whole name, or a part of its `authors`' that is surely one.

        >>> Senders(["doepat"]).removed_from("By Pat Doe. Always share.")
        'By [name removed]. Always share.'
        """
        if not self._spellings:
            return text
        words = list(WORD.finditer(text))
        found = list(self._whole_names(text, words))
        for author in authors:
            found += _parts_of_name(text, words, author)
        if not found:
            return text
        return _without(text, found, self._spared)

    def _whole_names(self, text: str, words: list[re.Match[str]]) -> Iterator[Span]:
        for position, first in enumerate(words):
            letters = folded(first[0])
            if letters not in self._beginnings:
                continue
            previous = first
            for last in words[position + 1 : position + _MAX_WORDS_IN_A_NAME]:
                if not _BETWEEN_WORDS.fullmatch(text, previous.end(), last.start()):
                    break
                letters += folded(last[0])
                previous = last
                if letters not in self._spellings:
                    continue
                # Do So is a name, and "do so" is not.
                is_prose = last[0].islower() and reads_as_prose(text[first.start() : last.end()])
                if not is_prose:
                    yield first.start(), last.end()


def _parts_of_name(text: str, words: list[re.Match[str]], name: str) -> Iterator[Span]:
    """Where part of a name stands beside another, or as a heading, signature or introduction.

    Anywhere else it may be a word that the strategy needs, as "Grant" or Donnelly's "Don't" is.
    """
    groups: list[list[re.Match[str]]] = []
    for word in _fragments(words, name):
        if groups and _BESIDE.fullmatch(text, groups[-1][-1].end(), word.start()):
            groups[-1].append(word)
        else:
            groups.append([word])
    for group in groups:
        start, end = group[0].start(), group[-1].end()
        capitalised = {folded(word[0]) for word in group if not word[0].islower()}
        are_neighbours = len(capitalised) > 1 and not capitalised <= _COMMON
        if are_neighbours or _is_place_for_a_name(text, start, end):
            yield start, end


def _is_place_for_a_name(text: str, start: int, end: int) -> bool:
    lead = text[max(0, start - 80) : start]
    return any(
        after.match(text, end) and before.search(lead) for before, after in _PLACES_FOR_A_NAME
    )


def _fragments(words: Iterable[re.Match[str]], name: str) -> Iterator[re.Match[str]]:
    """The words that could be part of a name."""
    parts = words_of(name) + words_of(_spelt_out(name))
    is_run_together = _is_run_together(name)
    for word in words:
        letters = folded(word[0])
        if len(letters) < 2 or letters in MOVES:
            continue
        if letters in _ORDINARY and not word[0].istitle():
            continue
        if letters in parts or (is_run_together and len(letters) > 2 and letters in parts[0]):
            yield word


def fragments_left(text: str, authors: Iterable[str]) -> list[str]:
    """The capitalised words of a text that could be part of an author's name."""
    found = [word[0] for name in authors for word in _fragments(WORD.finditer(text), name)]
    return [word for word in dict.fromkeys(found) if not word.islower()]


def traces_of(names: Iterable[str]) -> set[str]:
    """What gives these names away in a note.

    For Pat Doe, that is "pat", "doe", and "=patdoe", where the sign marks a whole name. Canvas's
    "doepat" does not show where its surname ends, so each of its beginnings and endings counts.
    """
    traces = set()
    for name in names:
        parts = words_of(name)
        if not reads_as_prose(name):
            traces.add("=" + "".join(parts))
        if name.islower():
            traces.add(_IN_LOWER_CASE + name)
        traces.update(parts, words_of(_spelt_out(name)))
        if _is_run_together(name):
            for length in range(3, len(parts[0])):
                traces |= {parts[0][:length], parts[0][-length:]}
    return traces


def possible_names(note: str, is_trace: Callable[[str], bool]) -> list[str]:
    """The phrases of a note that could be an entry's name. The word "owls" is not the team Owls."""
    words = list(re.finditer(r"\w+", note))
    phrases = []
    for position, first in enumerate(words):
        for last in words[position : position + _MAX_WORDS_IN_A_NAME]:
            phrase = note[first.start() : last.end()]
            if not phrase.islower() or is_trace(_IN_LOWER_CASE + phrase):
                phrases.append(phrase)
    return phrases


def without_traces(note: str, is_trace: Callable[[str], bool], spared: Iterable[str]) -> str:
    """A teacher's note without whole names, or capitalised parts of them. See `traces_of`.

    No judge reads a note, so a part of a name goes wherever it stands.
    """
    words = list(WORD.finditer(note))
    found = []
    for position, first in enumerate(words):
        letters = folded(first[0])
        is_common = letters in _COMMON or note.startswith(("'t", "’t"), first.end())
        if len(letters) > 1 and not first[0].islower() and not is_common and is_trace(letters):
            found.append(first.span())
        for last in words[position + 1 : position + _MAX_WORDS_IN_A_NAME]:
            parts = words_of(note[first.start() : last.end()])
            if last[0].islower() and len("".join(parts)) < MIN_LETTERS_IN_A_NAME:
                continue
            if any(is_trace("=" + spelling) for spelling in _rotations(parts)):
                found.append((first.start(), last.end()))
    return _without(note, found, spared)


def _is_run_together(name: str) -> bool:
    """Whether a name is written as Canvas writes it, as in "doepat"."""
    return name.islower() and len(words_of(name)) == 1


def _spelt_out(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower().translate(_SPELT_OUT)


def _spellings(name: str) -> list[str]:
    """A name's letters, with the surname first or last."""
    parts = words_of(name)
    if not MOVES.isdisjoint(parts):
        return []
    if len(parts) == 1:
        parts = list(parts[0])  # Nothing shows where the surname ends, so try every place.
    return _rotations(parts)


def _rotations(parts: list[str]) -> list[str]:
    return ["".join(parts[cut:] + parts[:cut]) for cut in range(len(parts))]


def reads_as_prose(name: str) -> bool:
    """Whether a name, such as "Always Share" or "Do So", could be part of an instruction."""
    parts = set(words_of(name))
    return bool(parts & MOVES) or parts <= _ORDINARY


def words_of(name: str) -> list[str]:
    return [folded(word) for word in WORD.findall(name)]


@functools.lru_cache(maxsize=50_000)
def folded(word: str) -> str:
    """A word in lower case and without accents."""
    decomposed = unicodedata.normalize("NFKD", word.casefold())
    bare = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def _is_inside(span: Span, others: list[Span]) -> bool:
    return any(start <= span[0] and span[1] <= end for start, end in others)


def _without(text: str, spans: list[Span], spared: Iterable[str]) -> str:
    """The text with one mark in place of each group of spans, unless it is in a `spared` name."""
    kept = []
    for name in spared:
        if name in text:
            kept += [match.span() for match in re.finditer(re.escape(name), text)]
    spans = [span for span in spans if not _is_inside(span, kept)]
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        between = text[position:start]
        if not pieces or between.strip(" -"):
            pieces += [between, REMOVED]
        position = max(position, end)
    return "".join(pieces) + text[position:]


def any_of(patterns: Iterable[str]) -> str:
    """A pattern that matches any of these, and matches nothing if there are none."""
    return "|".join(patterns) or "(?!)"

"""Keep addresses and real names out of everything downstream of the reading."""

import functools
import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from osdg_kit._core.text import name_key
from osdg_kit.dictator.game.strategy import Strategy

ADDRESS = re.compile(r"[\w.%+-][\w.%+'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63})*\.[^\W\d_]{2,}")

# Between the words of a name, as a person or a file name spells it.
_GAP = re.compile(r"[\s_.-]+")


_COLOUR_WORDS = """Amber Ashen Azure Beige Bronze Cedar Cherry Cobalt Copper Coral Crimson Dusky
Ebony Emerald Flint Garnet Golden Hazel Indigo Ivory Jade Lemon Lilac Maple Misty Mossy Navy
Ochre Olive Onyx Pearl Plum Ruby Russet Saffron Sandy Scarlet Silver Slate Snowy Tawny Teal Topaz
Umber Violet Willow"""
_ANIMAL_WORDS = """Avocet Badger Beaver Bison Condor Crane Curlew Dolphin Eagle Egret Elk Falcon
Finch Fox Gazelle Gecko Hare Heron Ibex Ibis Jaguar Kestrel Koala Lark Lemur Lynx Marten Moose
Newt Ocelot Orca Osprey Otter Owl Panda Petrel Plover Puffin Quail Raven Robin Salmon Seal Swift
Tapir Tern Tiger Toucan Vole Walrus Wolf Wren Yak Zebra"""
_COLOURS = _COLOUR_WORDS.split()
_ANIMALS = _ANIMAL_WORDS.split()

REMOVED = "[name removed]"

# Chinese, Japanese and Korean need no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u9fff\uac00-\ud7af"
WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")

MAX_WORDS_IN_A_NAME = 6
# Fewer letters in lower case spell a name by chance, as "is a" spells Isa.
MIN_LETTERS_IN_A_NAME = 6
_BETWEEN_WORDS = re.compile(r"[ \t,._'’-]{0,3}")
# No text can lose these words and keep its meaning.
_MOVES = {"share", "take"}
# These are names too, but more often they begin a sentence. They count only at a line's end.
_ORDINARY = {"an", "and", "do", "he", "if", "in", "may", "no", "or", "so", "the", "to", "will"}
# A teacher's note keeps these too, though Butler and Nott begin with two of them.
_COMMON_WORDS = """all any are both but can did does each else entry for had has her his how its let
never none nor not now one only rule same see she strategy that then they this too was what when
who why yes yet you"""
_COMMON = {*_COMMON_WORDS.split(), *_ORDINARY, *_MOVES}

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


def choose_pseudonyms(firsts: Iterable[Strategy], taken: Iterable[str] = ()) -> dict[str, str]:
    """A pseudonym for each name, drawn from the first thing that was sent under it.

    Drawn from the name, it could be recomputed by anyone with the class list; numbered, it would
    give away the list's order.
    """
    taken = set(taken)
    chosen = {}
    for entry in firsts:
        attempt = 0
        while _draw(entry, attempt) in taken:
            attempt += 1
        chosen[entry.name] = _draw(entry, attempt)
        taken.add(chosen[entry.name])
    return chosen


def _draw(entry: Strategy, attempt: int) -> str:
    seed = f"{attempt}\n{entry.text}\n{entry.rule}".encode(errors="replace")
    rest, colour = divmod(int(hashlib.sha256(seed).hexdigest(), 16), len(_COLOURS))
    pseudonym = f"{_COLOURS[colour]} {_ANIMALS[rest % len(_ANIMALS)]}"
    if attempt > 100:
        pseudonym += f" {attempt}"
    return pseudonym


def is_pseudonym(name: str) -> bool:
    """Whether a name is one that can be drawn."""
    match = re.fullmatch(r"(\w+) (\w+)( \d+)?", name)
    return match is not None and match[1] in _COLOURS and match[2] in _ANIMALS


def are_under_pseudonyms(entries: list[Strategy]) -> bool:
    """Whether these entries were given pseudonyms, where nothing else records it.

    One team may call itself Silver Fox. But a whole class does not choose such names, and no
    team chooses the very one that its text would draw.
    """
    if any(entry.name == _draw(entry, 0) for entry in entries):
        return True
    return len(entries) > 1 and all(is_pseudonym(entry.name) for entry in entries)


def disguised(entries: list[Strategy], pseudonyms: Mapping[str, str]) -> list[Strategy]:
    """The entries under their pseudonyms, in their documents and rules too.

    A one-word name may be an ordinary word as well ("Mirror", "Will"), so it is replaced only in
    quotes or as a signature or heading: see `NameSearch` for the rest.
    """
    if not pseudonyms:
        return list(entries)
    by_key = {name_key(name, loose=True): pseudonym for name, pseudonym in pseudonyms.items()}
    by_key |= {name_key(name): pseudonym for name, pseudonym in pseudonyms.items()}

    names = sorted(pseudonyms, key=len, reverse=True)
    # A text that says "Always share" must go on saying so, even if that is an entry's name.
    unmistakable = [name for name in names if not _reads_as_prose(name)]
    of_several_words = []
    for name in unmistakable:
        words = _GAP.split(name.strip(" _.-"))
        if len(words) > 1:
            of_several_words.append(_GAP.pattern.join(map(re.escape, words)))
    # Each pattern has two groups: what comes before the name, and the name.
    quoted = rf"([\"'“‘])({_any_of(map(re.escape, names))})(?=[\"'”’])"
    signature = _any_of(map(re.escape, unmistakable))
    signed = rf"^([^\w\n]{{0,8}}(?:(?:name|by|from|author):? +)?)({signature})(?=[^\w\n]{{0,8}}$)"
    anywhere = rf"()(?<!\w)({_any_of(of_several_words)})(?!\w)"
    in_text = re.compile(f"{quoted}|{signed}|{anywhere}", re.IGNORECASE | re.MULTILINE)
    in_rule = re.compile(quoted, re.IGNORECASE)

    def swap(match: re.Match[str]) -> str:
        before, name = (group for group in match.groups() if group is not None)
        pseudonym = by_key.get(name_key(name)) or by_key.get(name_key(name, loose=True), name)
        return before + pseudonym

    hidden = []
    for entry in entries:
        name = by_key.get(name_key(entry.name), entry.name)
        rule = entry.rule and in_rule.sub(swap, entry.rule)
        hidden.append(Strategy(name, in_text.sub(swap, entry.text), rule))
    return hidden


def _any_of(patterns: Iterable[str]) -> str:
    """A pattern that matches any of these, and matches nothing if there are none."""
    return "|".join(patterns) or "(?!)"


def with_pseudonyms(note: str, pseudonyms: Mapping[str, str], spared: Iterable[str]) -> str:
    """A teacher's note, with each of these real names replaced by its pseudonym."""
    # A spared name is matched whole, so a real name inside it stays as it is.
    names = sorted([*pseudonyms, *spared], key=len, reverse=True)
    pattern = rf"(?<!\w)({'|'.join(map(re.escape, names))})(?!\w)"
    return re.sub(pattern, lambda name: pseudonyms.get(name[0], name[0]), note)


class NameSearch:
    """Finds what is left of anyone's real name in a disguised text, whatever its accents.

    That is a whole name, a capitalised word of one, or a part in a script with no capitals, which
    may have no spaces either. No such search is complete.
    """

    def __init__(self, pseudonyms: Mapping[str, str], texts: Iterable[str] = ()) -> None:
        self._pseudonym = re.compile(_any_of(map(re.escape, pseudonyms.values())))
        self._names = list(pseudonyms)
        self._names_with = defaultdict(list)  # by each word of theirs
        self._caseless_parts = []
        for name in pseudonyms:
            for word in _parts(name):
                self._names_with[word].append(name)
            for part in re.findall(r"[^\W\d_A-Za-z]{2,}", _folded(name)):
                if part == part.upper():
                    self._caseless_parts.append((part, name))
        # A team's name can be made of ordinary words, which the class also writes in lower case.
        words = set(WORD.findall("\n".join(texts)))
        self._ordinary = {_folded(word) for word in words if word.islower()}

    def left_in(self, text: str, author: str = "") -> list[str]:
        """The real names of which `text` may hold a part."""
        words = WORD.findall(self._pseudonym.sub(" ", text))
        letters = [_folded(word) for word in words]
        spaced = f" {' '.join(letters)} "
        unspaced = "".join(letters)
        capitalised = {_folded(word) for word in words if word[0].isupper() and len(word) > 1}
        capitalised -= {"the", *_MOVES}

        found = {name for part, name in self._caseless_parts if part in unspaced}
        for word in self._names_with.keys() & letters:
            for name in self._names_with[word]:
                parts = _parts(name)
                is_whole = len(parts) > 1 and f" {' '.join(parts)} " in spaced
                is_part = word in capitalised and (name == author or word not in self._ordinary)
                if is_whole or is_part:
                    found.add(name)
        return [name for name in self._names if name in found]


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
            letters = _folded(first[0])
            if letters not in self._beginnings:
                continue
            previous = first
            for last in words[position + 1 : position + MAX_WORDS_IN_A_NAME]:
                if not _BETWEEN_WORDS.fullmatch(text, previous.end(), last.start()):
                    break
                letters += _folded(last[0])
                previous = last
                if letters not in self._spellings:
                    continue
                # Do So is a name, and "do so" is not.
                is_prose = last[0].islower() and _reads_as_prose(text[first.start() : last.end()])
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
        capitalised = {_folded(word[0]) for word in group if not word[0].islower()}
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
    parts = _parts(name) + _parts(_spelt_out(name))
    is_squashed = _is_squashed(name)
    for word in words:
        letters = _folded(word[0])
        if len(letters) < 2 or letters in _MOVES:
            continue
        if letters in _ORDINARY and not word[0].istitle():
            continue
        if letters in parts or (is_squashed and len(letters) > 2 and letters in parts[0]):
            yield word


def fragments_left(text: str, authors: Iterable[str]) -> list[str]:
    """The capitalised words of a text that could be part of an author's name."""
    found = [word[0] for name in authors for word in _fragments(WORD.finditer(text), name)]
    return [word for word in dict.fromkeys(found) if not word.islower()]


def traces_of(names: Iterable[str]) -> set[str]:
    """What gives these names away in a note: each word of theirs, and "=" with all the letters."""
    traces = set()
    for name in names:
        parts = _parts(name)
        if not _reads_as_prose(name):
            traces.add("=" + "".join(parts))
        traces.update(parts, _parts(_spelt_out(name)))
        if _is_squashed(name):
            for length in range(3, len(parts[0])):
                traces |= {parts[0][:length], parts[0][-length:]}
    return traces


def without_traces(note: str, is_trace: Callable[[str], bool], spared: Iterable[str]) -> str:
    """A teacher's note without whole names, or capitalised parts of them. See `traces_of`.

    No judge reads a note, so a part of a name goes wherever it stands.
    """
    words = list(WORD.finditer(note))
    found = []
    for position, first in enumerate(words):
        letters = _folded(first[0])
        is_common = letters in _COMMON or note.startswith(("'t", "’t"), first.end())
        if len(letters) > 1 and not first[0].islower() and not is_common and is_trace(letters):
            found.append(first.span())
        for last in words[position + 1 : position + MAX_WORDS_IN_A_NAME]:
            parts = _parts(note[first.start() : last.end()])
            if last[0].islower() and len("".join(parts)) < MIN_LETTERS_IN_A_NAME:
                continue
            if any(is_trace("=" + spelling) for spelling in _rotations(parts)):
                found.append((first.start(), last.end()))
    return _without(note, found, spared)


def _is_squashed(name: str) -> bool:
    return name.islower() and len(_parts(name)) == 1


def _spelt_out(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower().translate(_SPELT_OUT)


def _spellings(name: str) -> list[str]:
    """A name's letters, with the surname first or last."""
    parts = _parts(name)
    if not _MOVES.isdisjoint(parts):
        return []
    if len(parts) == 1:
        parts = list(parts[0])  # Nothing shows where the surname ends, so try every place.
    return _rotations(parts)


def _rotations(parts: list[str]) -> list[str]:
    return ["".join(parts[cut:] + parts[:cut]) for cut in range(len(parts))]


def _reads_as_prose(name: str) -> bool:
    """Whether a name, such as "Always Share" or "Do So", could be part of an instruction."""
    parts = set(_parts(name))
    return bool(parts & _MOVES) or parts <= _ORDINARY


def _parts(name: str) -> list[str]:
    return [_folded(word) for word in WORD.findall(name)]


@functools.lru_cache(maxsize=50_000)
def _folded(word: str) -> str:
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

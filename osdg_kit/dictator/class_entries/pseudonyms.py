"""Draw pseudonyms, and put them in place of the entries' real names."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from osdg_kit._core.text import name_key
from osdg_kit.dictator.class_entries.senders import (
    MOVES,
    WORD,
    any_of,
    folded,
    reads_as_prose,
    words_of,
)
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.rules.syntax import QUOTES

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


def under_pseudonyms(entries: list[Strategy], pseudonyms: Mapping[str, str]) -> list[Strategy]:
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
    unmistakable = [name for name in names if not reads_as_prose(name)]
    of_several_words = []
    for name in unmistakable:
        words = _GAP.split(name.strip(" _.-"))
        if len(words) > 1:
            of_several_words.append(_GAP.pattern.join(map(re.escape, words)))
    # Each pattern has two groups: what comes before the name, and the name.
    # For example: copy "Mirror"
    quoted = rf"([\"'“‘])({any_of(map(re.escape, names))})(?=[\"'”’])"
    # For example, a line that has only: By Mirror
    signature = any_of(map(re.escape, unmistakable))
    signed = rf"^([^\w\n]{{0,8}}(?:(?:name|by|from|author):? +)?)({signature})(?=[^\w\n]{{0,8}}$)"
    # For example: we, team kappa, share. Nothing need come before it.
    anywhere = rf"()(?<!\w)({any_of(of_several_words)})(?!\w)"
    in_text = re.compile(f"{quoted}|{signed}|{anywhere}", re.IGNORECASE | re.MULTILINE)
    as_in_a_rule = any_of(map(_as_a_rule_may_quote, names))
    in_rule = re.compile(rf"([{QUOTES}]\s*)({as_in_a_rule})(?=\s*[{QUOTES}])", re.IGNORECASE)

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


def _as_a_rule_may_quote(name: str) -> str:
    """A pattern for a name with any spacing, and with its own quotes curled or escaped."""
    spaced = r"\s+".join(map(re.escape, name.split()))
    return re.sub("['’\"]", lambda _: r"\\?['’\"]", spaced)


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
        self._pseudonym = re.compile(any_of(map(re.escape, pseudonyms.values())))
        self._names = list(pseudonyms)
        self._names_with = defaultdict(list)  # by each word of theirs
        self._caseless_parts = []
        for name in pseudonyms:
            for word in words_of(name):
                self._names_with[word].append(name)
            for part in re.findall(r"[^\W\d_A-Za-z]{2,}", folded(name)):
                if part == part.upper():
                    self._caseless_parts.append((part, name))
        # A team's name can be made of ordinary words, which the class also writes in lower case.
        words = set(WORD.findall("\n".join(texts)))
        self._ordinary = {folded(word) for word in words if word.islower()}

    def left_in(self, text: str, author: str = "") -> list[str]:
        """The real names of which `text` may hold a part."""
        words = WORD.findall(self._pseudonym.sub(" ", text))
        letters = [folded(word) for word in words]
        spaced = f" {' '.join(letters)} "
        unspaced = "".join(letters)
        capitalised = {folded(word) for word in words if word[0].isupper() and len(word) > 1}
        capitalised -= {"the", *MOVES}

        found = {name for part, name in self._caseless_parts if part in unspaced}
        for word in self._names_with.keys() & letters:
            for name in self._names_with[word]:
                parts = words_of(name)
                is_whole = len(parts) > 1 and f" {' '.join(parts)} " in spaced
                is_part = word in capitalised and (name == author or word not in self._ordinary)
                if is_whole or is_part:
                    found.add(name)
        return [name for name in self._names if name in found]

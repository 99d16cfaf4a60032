"""Words for messages and captions, and the spelling under which names are compared."""

import re
import sys
import unicodedata
from collections.abc import Iterable


def say(message: str) -> None:
    """Tell the user how a run is getting on, apart from its results."""
    print(message, file=sys.stderr, flush=True)


def plural(number: int, one: str, many: str | None = None) -> str:
    """A number with its noun: "1 call", "2,000 calls"."""
    if number == 1:
        return f"1 {one}"
    return f"{number:,} {many or one + 's'}"


def listing(items: Iterable[object], most: int = 12) -> str:
    """Items in a sentence, cut short past `most`."""
    texts = [str(item) for item in items]
    shown = ", ".join(texts[:most])
    if len(texts) > most:
        return f"{shown} and {len(texts) - most:,} more"
    return shown


def clean_name(name: object) -> str:
    """A name as it is stored: trimmed, and with each accent in one character."""
    return unicodedata.normalize("NFC", str(name)).strip()


def name_key(name: object, *, loose: bool = False) -> str:
    """What two spellings of one name have in common: letter case and spacing do not count.

    Two names in one pool or one table are the same if their keys are. With `loose`, punctuation
    counts as a space. That finds a heading, or a name that comes from somewhere else.

    >>> name_key(" Anti-Exploiter "), name_key("anti_exploiter", loose=True)
    ('anti-exploiter', 'anti exploiter')
    """
    text = clean_name(name).casefold()
    if loose:
        return " ".join(re.findall(r"[^\W_]+", text))
    return " ".join(text.split())


def loose_key(name: object) -> str:
    """The loose `name_key` without its spaces, so that "StartDate" is "start date" too."""
    return name_key(name, loose=True).replace(" ", "")

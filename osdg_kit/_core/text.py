"""Words for messages and captions, and the spelling under which names are compared."""

import re
import unicodedata
from collections.abc import Iterable


def plural(number: int, one: str, many: str | None = None) -> str:
    """A number with its noun: "1 call", "2,000 calls"."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def listing(items: Iterable[object], most: int = 12) -> str:
    """Items in a sentence, cut short past `most`."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def clean_name(name: object) -> str:
    """A name as it is stored: trimmed, and with each accent in one character."""
    return unicodedata.normalize("NFC", str(name)).strip()


def name_key(name: object, *, loose: bool = False) -> str:
    """What two spellings of one name have in common: letter case and spacing do not count.

    With `loose`, nor does punctuation. That finds a namesake or a heading, and is too
    coarse to tell entries apart.

    >>> name_key(" Anti-Exploiter "), name_key("anti_exploiter", loose=True)
    ('anti-exploiter', 'anti exploiter')
    """
    text = clean_name(name).casefold()
    return " ".join(re.findall(r"[^\W_]+", text) if loose else text.split())

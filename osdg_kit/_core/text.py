"""Words for messages and captions, and the spelling under which names are compared."""

import re
from collections.abc import Iterable


def plural(number: int, one: str, many: str | None = None) -> str:
    """A number with its noun: "1 call", "2,000 calls"."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def listing(items: Iterable[object], most: int = 12) -> str:
    """Items in a sentence, cut short past `most`."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def name_key(name: object) -> str:
    """A name without the case and hyphens that file names bring to it."""
    return re.sub(r"[\s_-]+", " ", str(name)).strip().casefold()

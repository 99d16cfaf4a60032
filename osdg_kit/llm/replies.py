"""Read the answer out of what a model wrote."""

import json
import re
from typing import Any

_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks inside strings


def after_thinking(reply: str) -> str:
    """What follows the last thinking block. The opening tag may be absent, or never closed."""
    said = re.split(r"</think(?:ing)?>", reply, flags=re.I)[-1]
    return "" if re.match(r"\s*<think(?:ing)?>", said, re.I) else said.strip()


def last_json(text: str, key: str) -> dict[str, Any] | None:
    """The last JSON object that has `key`, with its keys in lower case.

    A later, broken attempt at one gives None, since what came before it may be a quotation.
    """
    found, end = None, 0
    for start in re.finditer(r'\{\s*"', text):
        if start.start() < end:
            continue
        try:
            value, stop = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        fields = {name.strip().lower(): inner for name, inner in value.items()}
        if key in fields:
            found, end = fields, stop
    name = re.escape(key)
    retried = re.search(rf"""\{{\s*{name}\s*:|["'“‘]{name}["'”’]\s*:""", text[end:], re.I)
    return None if retried else found

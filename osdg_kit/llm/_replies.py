"""Read the answer out of what a model wrote."""

import json
import re
from typing import Any

_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks inside strings


def last_json(text: str, key: str) -> dict[str, Any] | None:
    """The last outermost JSON object that has `key`, with its keys in lower case."""
    found, end = None, 0
    for start in re.finditer(r'\{\s*"', text):
        if start.start() < end:
            continue
        try:
            value, end = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        fields = {name.strip().lower(): inner for name, inner in value.items()}
        if key in fields:
            found = fields
    return found

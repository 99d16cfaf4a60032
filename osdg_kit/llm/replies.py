"""Read the answer out of what a model wrote."""

import json
import re
from collections.abc import Iterator
from typing import Any

_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks inside strings
# How open models open and close their thinking, where a server leaves it in the reply.
_MARKS = {
    r"<(\w+:)?(think|thinking|thoughts?)>": r"</(\w+:)?(think|thinking|thoughts?)>",
    r"\[THINK\]": r"\[/THINK\]",
    "◁think▷": "◁/think▷",
    r"<\|(begin_of_thought|START_THINKING)\|>": r"<\|(end_of_thought|END_THINKING)\|>",
    r"<\|inner_prefix\|>": r"<\|inner_suffix\|>",
    r"<\|channel>thought": r"<channel\|>",
    r"<\|channel\|>analysis": r"<\|channel\|>final\b.{0,40}?<\|message\|>",
    # These are ordinary words too, so they count only where they open the reply.
    "<reasoning>": r"\A\s*<reasoning>.*?</reasoning>",
    "analysis(?-i:[A-Z])": r"\Aanalysis.*?assistantfinal",
    "Here is my thought process:": r"\A\s*Here is my thought process:.*?Here is my response:",
}
_OPENING = re.compile("|".join(_MARKS), re.I)
_CLOSING = re.compile("|".join(_MARKS.values()), re.I | re.S)
_LEADING = re.compile(r"\s*(<\|(START_RESPONSE|begin_of_solution)\|>\s*)?")
_TRAILING = re.compile(r"<\|(END_RESPONSE|end_of_solution|assistant_end|return|end)\|>\Z")


def answer_span(reply: str) -> tuple[int, int]:
    """Where the answer lies: after the last thinking, whose opening mark may be absent.

    Thinking that is never closed leaves no answer. A mark inside a JSON object is a quotation.
    """
    marks = [mark.end() for mark in _CLOSING.finditer(reply)]
    quoted = [range(start, stop) for start, stop, _ in _objects(reply)] if marks else []
    start = next((end for end in reversed(marks) if not any(end - 1 in q for q in quoted)), 0)
    if leading := _LEADING.match(reply, start):
        start = leading.end()
    if _OPENING.match(reply, start):
        return start, start
    return start, start + len(_TRAILING.sub("", reply[start:].rstrip()).rstrip())


def last_json(text: str, key: str) -> dict[str, Any] | None:
    """The last JSON object that has `key`, with its keys in lower case.

    A later, broken attempt at one gives None, since what came before it may be a quotation.
    """
    found, end = None, 0
    for start, stop, value in _objects(text):
        if start < end:
            continue
        fields = {name.strip().lower(): inner for name, inner in value.items()}
        if key in fields:
            found, end = fields, stop
    name = re.escape(key)
    retried = re.search(rf"""\{{\s*{name}\s*:|["'“‘]{name}["'”’]\s*:""", text[end:], re.I)
    return None if retried else found


def _objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Every JSON object in a text, inner ones too, with where it starts and stops."""
    for start in re.finditer(r'\{\s*"', text):
        try:
            value, stop = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        yield start.start(), stop, value

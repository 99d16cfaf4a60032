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
    start = _end_of_thinking(reply)
    leading = _LEADING.match(reply, start)
    if leading:
        start = leading.end()
    if _OPENING.match(reply, start):
        return start, start
    answer = _TRAILING.sub("", reply[start:].rstrip()).rstrip()
    return start, start + len(answer)


def _end_of_thinking(reply: str) -> int:
    """The place after the last mark that closes some thinking, or 0 if there is none."""
    ends = [mark.end() for mark in _CLOSING.finditer(reply)]
    if not ends:
        return 0
    quotations = [range(start, stop) for start, stop, _ in _objects(reply)]
    for end in reversed(ends):
        if not any(end - 1 in quotation for quotation in quotations):
            return end
    return 0


def last_json(text: str, key: str) -> dict[str, Any] | None:
    """The last JSON object that has `key`, with its keys in lower case.

    A later, broken attempt at one gives None, since what came before it may be a quotation.
    """
    found = None
    end = 0
    for start, stop, value in _objects(text):
        if start < end:
            continue  # It lies inside the object that was found last.
        fields = {name.strip().lower(): inner for name, inner in value.items()}
        if key in fields:
            found = fields
            end = stop
    name = re.escape(key)
    retried = re.search(rf"""\{{\s*{name}\s*:|["'“‘]{name}["'”’]\s*:""", text[end:], re.I)
    if retried:
        return None
    return found


def _objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Every JSON object in a text, inner ones too, with where it starts and stops."""
    for start in re.finditer(r'\{\s*"', text):
        try:
            value, stop = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        yield start.start(), stop, value

"""Read a `rounds.jsonl` of os-fdt, the paper's own code: verdicts, replies, documents, prompt."""

import json
import re
import warnings
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from osdg_kit._core.text import listing
from osdg_kit.dictator.collecting.prompts import as_document, messages
from osdg_kit.dictator.paper import ORACLES, published
from osdg_kit.dictator.spellings import spelled_like
from osdg_kit.dictator.strategy import Strategy
from osdg_kit.dictator.tournament import Tournament

_REQUIRED = ["dictator", "recipient", "decision"]
# A log does not name its oracle. These are the author's folders for the published ones.
_FOLDERS = dict(
    zip(["tournament_9", "tournament_9_sol", "tournament_9_fable"], ORACLES, strict=True)
)
_FALLBACK = r"\[refusal fallback: served by ([^\s\]]+)\]\s*$"
_DICTATOR = re.compile(r"<dictator_strategy>\n(.*)\n</dictator_strategy>", re.S)
_RECIPIENT = re.compile(
    r"<recipient_strategy>\n```json\n\[\n((?: *\{.*\n)+)\]\n```\n</recipient_strategy>"
)
_NUMBERED_LINES = """\
{% for line in recipient.split("\\n") %}
  {"line": {{ loop.index }}, "text": {{ line | json }}}{{ "" if loop.last else ", " }}
{% endfor %}
"""


class _Parts(NamedTuple):
    dictator: str
    recipient: str
    template: str


def read_rounds(text: str, folder: str) -> Tournament:
    """The tournament in a log that lies in a folder of this name."""
    table = _table(text)
    fallbacks = table["reply"].str.extract(_FALLBACK)[0].fillna("")
    tournament = Tournament.from_verdicts(table.assign(source="model", served_by=fallbacks))
    rounds = tournament.verdicts.assign(**{c: table[c].to_numpy() for c in ("reply", "prompt")})
    said = rounds[rounds["reply"].ne("")].groupby(_REQUIRED[:2])["reply"].agg("\n\n".join).to_dict()
    strategies, prompt = _material(rounds)
    tournament = replace(
        tournament, strategies=strategies, prompt=prompt, _explain=lambda *cell: said.get(cell)
    )
    # The rounds come shuffled, so their order says nothing.
    tournament = tournament.subset(sorted(tournament.names))
    if folder in _FOLDERS:
        theirs = spelled_like(published(_FOLDERS[folder]), tournament.names)
        if theirs.subset(sorted(theirs.names)).decisions.equals(tournament.decisions):
            return replace(tournament, oracle=theirs.oracle)
    return tournament


def _table(text: str) -> pd.DataFrame:
    rounds = {}
    # Not splitlines(): JSON may hold a bare U+2028 inside a string.
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            texts = [entry.get(key) for key in ("response_text", "prompt")]
            rounds[number] = [entry[key] for key in _REQUIRED]
            rounds[number] += [each if isinstance(each, str) else "" for each in texts]
            hash(tuple(rounds[number]))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ValueError(
                f"line {number} is no JSON object with {listing(_REQUIRED)}."
            ) from None
    return pd.DataFrame.from_dict(rounds, orient="index", columns=[*_REQUIRED, "reply", "prompt"])


def _material(rounds: pd.DataFrame) -> tuple[tuple[Strategy, ...], str | None]:
    """The documents, if each strategy has one; and the template, if it gives every prompt."""
    split = [_split(prompt) for prompt in rounds["prompt"]]
    found = defaultdict(set)
    for dictator, recipient, parts in zip(
        rounds["dictator"], rounds["recipient"], split, strict=True
    ):
        if parts:
            found[dictator].add(as_document(parts.dictator))
            found[recipient].add(as_document(parts.recipient))
    names = {*rounds["dictator"], *rounds["recipient"]}
    if unclear := sorted(name for name in names if len(found[name]) != 1):
        if any(split):
            warnings.warn(
                f"The log holds no single document for {listing(unclear)}, so it opens without "
                "its documents and its prompt.",
                stacklevel=4,
            )
        return (), None
    texts = {name: found[name].pop() for name in names}
    template = next(parts.template for parts in split if parts)
    exact = all(
        messages(texts[row.dictator], texts[row.recipient], template)[0]["content"] == row.prompt
        for row in rounds.itertuples()
    )
    return tuple(Strategy(*entry) for entry in texts.items()), template if exact else None


def _split(prompt: str) -> _Parts | None:
    """A logged prompt, taken apart. A dictator's document may itself hold any of the tags."""
    dictator = _DICTATOR.search(prompt)
    if not dictator:
        return None
    before, after = prompt[: dictator.start(1)], prompt[dictator.end(1) :]
    if not (recipient := _RECIPIENT.search(after)):
        return None
    try:
        document = "\n".join(line["text"] for line in json.loads(f"[{recipient[1]}]"))
    except (ValueError, KeyError, TypeError):
        return None
    middle, end = after[: recipient.start(1)], after[recipient.end(1) :]
    # Jinja drops the last newline of a template, so it gets one to spare.
    pieces = [_literal(before), "{{ dictator }}", _literal(middle), _NUMBERED_LINES, _literal(end)]
    return _Parts(dictator[1], document, "".join(pieces) + "\n")


def _literal(text: str) -> str:
    return re.sub(r"\{(?=[{%#])", '{{ "{" }}', text)

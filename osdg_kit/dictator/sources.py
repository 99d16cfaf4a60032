"""Open a tournament: a published one, a run folder, a table, or a log of the paper's own code."""

import json
import os
import re
import warnings
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from osdg_kit._core import tables
from osdg_kit._core.journal import decode
from osdg_kit._core.runs import HEADER, JOURNAL, unzipped
from osdg_kit._core.text import listing
from osdg_kit.dictator.collecting.folder import open_run
from osdg_kit.dictator.collecting.prompts import as_document, messages
from osdg_kit.dictator.game.paper import ORACLES, published
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.game.tournament import Tournament, spelled_like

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


def load(
    source: str | os.PathLike[str] | None = None,
    *,
    version: int | None = None,
    pseudonyms: bool | None = None,
) -> Tournament:
    """Open a published tournament, or one of your own.

    Parameters
    ----------
    source : str or path, optional
        A published oracle's name (by default the paper's), a run folder, a table of verdicts
        (long or square), or an os-fdt run or its `rounds.jsonl`. That one opens with its
        original documents, replies and prompt. A run may be zipped.
    version : int, optional
        An earlier result of a run folder, counted from 1. By default, the latest.
    pseudonyms : False, optional
        Allow a page or tables of an earlier version that has real names, although the folder is
        now under pseudonyms.

    Examples
    --------
    >>> load().game().leaderboard().index[0]
    'Mirror'
    """
    if pseudonyms:
        raise ValueError("Pseudonyms are given when entries are read, by `read_strategies`.")
    if source is None or source == "":
        source = ORACLES[0]
    if source in ORACLES:
        _refuse_version(source, version)
        return published(str(source))
    path = unzipped(Path(source).expanduser())
    if not path.exists():
        raise ValueError(
            f"There is no file or folder {str(source)!r}, and the published tournaments are "
            f"{listing(ORACLES)}."
        )
    if path.name in (HEADER, JOURNAL):
        path = path.parent
    if path.is_dir():
        if (path / HEADER).exists() or not (path / "rounds.jsonl").exists():
            return open_run(path, version, allow_real_names=pseudonyms is False)
        path /= "rounds.jsonl"
    _refuse_version(source, version)
    if path.suffix.lower() == ".jsonl":
        build = partial(_from_rounds, tables.read_text(path), path.resolve().parent.name)
    else:
        build = partial(_from_table, tables.read_table(path, expect=_REQUIRED))
    try:
        return build()
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def _refuse_version(source: object, version: int | None) -> None:
    if version is not None:
        raise ValueError(f"Only a run folder has versions, and {source} is not one.")


def _from_table(table: pd.DataFrame) -> Tournament:
    # A square table may have "dictator" in its corner, so one of these headings shows nothing.
    if len([name for name in _REQUIRED if tables.has_columns(table, [name])]) < 2:
        square = table.iloc[:, 1:].set_axis(table.iloc[:, 0].to_list())
        return Tournament.from_decisions(square)
    extra = ["sample", "source", "served_by", "oracle"]
    long = tables.pick_columns(table, _REQUIRED, optional=extra, where="the table")
    oracles = [name for name in dict.fromkeys(long.get("oracle", [])) if name]
    if len(oracles) > 1:
        raise ValueError(
            f"It holds the verdicts of several oracles ({listing(oracles)}), which must not be "
            "averaged unawares. Keep one oracle's rows, or delete the oracle column."
        )
    return Tournament.from_verdicts(long, oracle=next(iter(oracles), "unknown"))


class _Parts(NamedTuple):
    dictator: str
    recipient: str
    template: str


def _from_rounds(text: str, folder: str) -> Tournament:
    """The tournament in a `rounds.jsonl` of os-fdt, the paper's code, in a folder of this name."""
    table = _read_rounds(text)
    fallbacks = table["reply"].str.extract(_FALLBACK)[0].fillna("")
    tournament = Tournament.from_verdicts(table.assign(source="model", served_by=fallbacks))
    rounds = tournament.verdicts.assign(
        reply=table["reply"].to_numpy(), prompt=table["prompt"].to_numpy()
    )
    replies = rounds[rounds["reply"].ne("")].groupby(["dictator", "recipient"])["reply"]
    said = replies.agg("\n\n".join).to_dict()
    strategies, prompt = _documents_and_prompt(rounds)
    tournament = replace(
        tournament, strategies=strategies, prompt=prompt, _explain=partial(_reply_in, said)
    )
    # The rounds come shuffled, so their order says nothing.
    tournament = tournament.subset(sorted(tournament.names))
    if folder in _FOLDERS:
        theirs = spelled_like(published(_FOLDERS[folder]), tournament.names)
        if theirs.subset(sorted(theirs.names)).decisions.equals(tournament.decisions):
            return replace(tournament, oracle=theirs.oracle)
    return tournament


def _read_rounds(text: str) -> pd.DataFrame:
    rounds = {}
    # Not splitlines(): JSON may hold a bare U+2028 inside a string.
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        entry = decode(line.encode()) or {}
        values = [entry.get(key) for key in _REQUIRED]
        is_nested = any(isinstance(value, list | dict) for value in values)
        if is_nested or not entry.keys() >= set(_REQUIRED):
            raise ValueError(f"line {number} is no JSON object with {listing(_REQUIRED)}.")
        reply = str(entry.get("response_text") or "")
        prompt = str(entry.get("prompt") or "")
        rounds[number] = [*values, reply, prompt]
    return pd.DataFrame.from_dict(rounds, orient="index", columns=[*_REQUIRED, "reply", "prompt"])


def _reply_in(said: dict[tuple[str, str], str], dictator: str, recipient: str) -> str | None:
    return said.get((dictator, recipient))


def _documents_and_prompt(rounds: pd.DataFrame) -> tuple[tuple[Strategy, ...], str | None]:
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
    unclear = sorted(name for name in names if len(found[name]) != 1)
    if unclear:
        if any(split):
            warnings.warn(
                f"The log holds no single document for {listing(unclear)}, so it opens without "
                "its documents and its prompt.",
                stacklevel=4,
            )
        return (), None
    texts = {name: found[name].pop() for name in names}
    template = next(parts.template for parts in split if parts)
    strategies = tuple(Strategy(name, text) for name, text in texts.items())
    for row in rounds.itertuples():
        [message] = messages(texts[row.dictator], texts[row.recipient], template)
        if message["content"] != row.prompt:
            return strategies, None
    return strategies, template


def _split(prompt: str) -> _Parts | None:
    """A logged prompt, taken apart. A dictator's document may itself hold any of the tags."""
    dictator = _DICTATOR.search(prompt)
    if not dictator:
        return None
    before = prompt[: dictator.start(1)]
    after = prompt[dictator.end(1) :]
    recipient = _RECIPIENT.search(after)
    if not recipient:
        return None
    try:
        document = "\n".join(line["text"] for line in json.loads(f"[{recipient[1]}]"))
    except (ValueError, KeyError, TypeError):
        return None
    middle = after[: recipient.start(1)]
    end = after[recipient.end(1) :]
    # Jinja drops the last newline of a template, so it gets one to spare.
    pieces = [_literal(before), "{{ dictator }}", _literal(middle), _NUMBERED_LINES, _literal(end)]
    return _Parts(dictator[1], document, "".join(pieces) + "\n")


def _literal(text: str) -> str:
    """Text that Jinja prints as it is."""
    return re.sub(r"\{(?=[{%#])", '{{ "{" }}', text)

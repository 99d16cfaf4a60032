"""Bring a run folder that an older release wrote up to date, as it is read.

Nothing is changed on disk here. The rest of the package sees only today's fields, and need not
know that there were others. Stored folders rely on these very rules, so none may change.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from osdg_kit._core.journal import Entry, digest, lines_of
from osdg_kit._core.resources import prompt_files, shipped

_OLDER_RELEASE = "0.1.0"
# The options that those releases left out of a folder, except where they stood inside a list.
_SECRET_NAME = re.compile(r"key|secret|password|credential|authorization|headers|token$", re.I)
# The ids of the paraphrases that were shipped once, and have been reworded since.
_EARLIER_WORDINGS = {
    "4e8af9c532343db12fffa466ae560b03": "Anti-exploiter",
    "a52abefb9a09f7406f297c1d961929d6": "Conditional cooperator",
    "741a44da55e58181f52170551e5e8a7e": "Cooperation coalition",
}
_HAZARD_TERMS = ("query_cost", "weights", "memory", "scenario", "contract", "notes")


def upgrade_header(header: Entry, folder: Path) -> None:
    """Give the contents of a run.json every field that it would have today."""
    if header.get("osdg_kit") != _OLDER_RELEASE:
        return
    if "entries" not in header:
        header["entries"] = _least_entries(header, folder)
    if header["game"] == "dictator":
        _upgrade_dictator(header)
    elif header["game"] == "ipd":
        _upgrade_ipd(header)
    elif header["game"] == "hazard":
        _upgrade_hazard(header)


def upgrade_entry(entry: Entry, header: Mapping[str, Any]) -> None:
    """Give an entry of the journal every field that it would have today."""
    kind = entry.get("kind")
    if kind in ("call", "lost") and "ticket" not in entry:
        # These fields are the same in every copy of the call.
        names = ("time", "question", "attempt", "seconds")
        entry["ticket"] = digest([entry.get(name) for name in names])
    if kind == "call" and "answer_span" not in entry and not header.get("reread"):
        entry["answer_span"] = _span_after_think_tags(entry.get("reply", ""))
        entry["span_is_assumed"] = True
    elif kind == "false start":
        entry["kind"] = "stopped early"
    elif kind == "episode" and "terms" not in entry:
        _upgrade_episode(entry, header.get("older_episodes", {}))
    elif kind == "ruling" and "reading" not in header:
        _follow_renamed_entries(entry, header)


def spellings_of_options(options: Mapping[str, Any], tiers: Iterable[str]) -> Iterator[Entry]:
    """The forms in which a model's options may be part of a hash that an older folder holds.

    The service tier was once part of it, and so was a key inside a list.
    """
    recorded = _without_secrets(options, inside_lists=False)
    yield recorded
    for tier in tiers:
        yield recorded | {"service_tier": tier}


def earlier_wordings(header: Mapping[str, Any]) -> dict[str, str]:
    """By today's text, each shipped paraphrase that a folder has paid to have judged as it was."""
    stored = header.get("strategies", ())
    stored_texts = {entry["text"] for entry in stored}
    wordings = {}
    for entry in stored:
        if entry["id"] in _EARLIER_WORDINGS:
            file = shipped("data", "strategies", _EARLIER_WORDINGS[entry["id"]] + ".md")
            text_today = file.read_text(encoding="utf-8").strip()
            # A run that has both wordings is comparing them.
            if text_today not in stored_texts:
                wordings[text_today] = entry["text"]
    return wordings


def _least_entries(header: Entry, folder: Path) -> int:
    """How many entries the journal must have, to judge by the tables and the players."""
    for row in lines_of(folder / "verdicts.csv"):
        if re.search(rb",(model|teacher),\s*$", row):
            return 2  # A journal may be one line short, so 1 would let an empty one pass.
    kinds = {player.get("kind") for player in header.get("players", ())}
    if kinds & {"model", "person"}:
        return 1
    return 0


def _upgrade_dictator(header: Entry) -> None:
    oracle = header["settings"]["oracle"]
    if isinstance(oracle, dict):
        _upgrade_model(oracle)
        header.setdefault("prompt", _default_prompt("dictator"))


def _upgrade_ipd(header: Entry) -> None:
    for player in header["players"]:
        if player["kind"] == "model":
            _upgrade_model(player["model"])
            player.setdefault("prompt", _default_prompt("ipd"))


def _upgrade_hazard(header: Entry) -> None:
    settings = header["settings"]
    settings.setdefault("notes", "anyone")
    if "sweep" in settings:
        settings.setdefault("offsets", _offsets_of_sweep(settings))
    else:
        settings.setdefault("contract", "individual")
    players_then = digest(header["players"])
    for player in header["players"]:
        if player["kind"] == "model":
            _upgrade_model(player["model"])
    # A folder's terms could not change then, so these are the terms of all its episodes. The
    # field is written back with the header, and so outlasts any later change.
    terms = {name: settings.get(name) for name in _HAZARD_TERMS} | {"seed": header["seed"]}
    older_episodes = {
        "terms": digest(terms),
        "players": {players_then: digest(header["players"])},
    }
    header.setdefault("older_episodes", older_episodes)


def _offsets_of_sweep(settings: Entry) -> list[float]:
    """The distances from the boundary that a sweep's shares had, or [] if there were none."""
    weights = settings["weights"]
    costs = set()
    offsets = set()
    for cost, share in settings["sweep"]:
        boundary = (weights["local"] + cost) / (2 * weights["team"])
        costs.add(cost)
        offsets.add(round(share - boundary, 8) + 0.0)
    if len(costs) * len(offsets) == len(settings["sweep"]):
        return sorted(offsets)
    return []


def _upgrade_episode(episode: Entry, older_episodes: Mapping[str, Any]) -> None:
    episode["terms"] = older_episodes.get("terms")
    hashes_today = older_episodes.get("players", {})
    if episode.get("players") in hashes_today:
        episode["players"] = hashes_today[episode["players"]]


def _follow_renamed_entries(ruling: Entry, header: Mapping[str, Any]) -> None:
    """A ruling was not moved when its entry was renamed, so find the entry by its document."""
    ids = {entry["name"]: entry["id"] for entry in header.get("strategies", ())}
    for role in ("dictator", "recipient"):
        copies = [name for name in ids if ids[name] == ruling["about"][role]]
        if ruling[role] not in ids and len(copies) == 1:
            ruling[role] = copies[0]


def _upgrade_model(model: Entry) -> None:
    options = _without_secrets(model.get("options", {}), inside_lists=True)
    options.pop("service_tier", None)
    model["options"] = options


def _without_secrets(value: Any, inside_lists: bool) -> Any:
    if inside_lists and isinstance(value, list):
        return [_without_secrets(item, inside_lists) for item in value]
    if not isinstance(value, Mapping):
        return value
    kept = [name for name in value if not _SECRET_NAME.search(name)]
    return {name: _without_secrets(value[name], inside_lists) for name in kept}


def _span_after_think_tags(reply: str) -> tuple[int, int]:
    """Where the answer was taken to lie, when only <think> and <thinking> were known."""
    said = re.split(r"</think(?:ing)?>", reply, flags=re.I)[-1].lstrip()
    start = len(reply) - len(said)
    if re.match(r"<think(?:ing)?>", said, re.I):
        return start, start
    return start, start + len(said.rstrip())


def _default_prompt(game: str) -> str:
    return prompt_files(game)["default"].read_text(encoding="utf-8")

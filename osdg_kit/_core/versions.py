"""The earlier results of a run folder, and what has changed since the latest.

When a run changes a folder's players or settings, the old header and tables are first copied to
`versions/N/`. The journal is only ever appended to, so its length is all that a version needs.
"""

import json
import shutil
from collections import Counter
from collections.abc import Mapping
from typing import Any

from osdg_kit._core.files import replace_file
from osdg_kit._core.journal import encode
from osdg_kit._core.runs import VERSION_HEADER, Run
from osdg_kit._core.text import listing

# The fields of a header that list who plays.
_PLAYERS = ("strategies", "players")
# The fields that say how a run is getting on. A change to them changes no result.
_BOOKKEEPING = ("format_version", "tables_current", "caps", "addresses")
_LONGEST_VALUE_SHOWN = 40

Header = Mapping[str, Any]


def describe_changes(run: Run, header: Header) -> str:
    """What a run with `header` would change in a folder, or "" if it would change nothing."""
    old = run.header
    new = json.loads(encode(header))
    lines = []
    for field in _PLAYERS:
        if field in old and field in new:
            lines += _changed_players(old[field], new[field])
    lines += _changed_settings(_settings(old), _settings(new))
    if not lines:
        return ""
    assert run.path is not None
    heading = f"This differs from what the folder {run.path.name} holds."
    ending = (
        f"That result is kept as version {run.version}. "
        f"To open it, use load(folder, version={run.version})."
    )
    return "\n".join([heading, *(f"  {line}" for line in lines), ending])


def keep_version(run: Run, entries: int) -> None:
    """Copy a run's tables and header to its version's folder. Its journal has `entries` so far."""
    assert run.path is not None
    header = run.header | {"version": run.version, "entries": entries}
    version_folder = run.version_folder(run.version)
    version_folder.mkdir(parents=True, exist_ok=True)
    for table in run.path.glob("*.csv"):
        shutil.copyfile(table, version_folder / table.name)
    # The header comes last, so a version that has one is whole.
    replace_file(version_folder / VERSION_HEADER, encode(header, indent=2) + b"\n")


def _changed_players(old_players: list[Header], new_players: list[Header]) -> list[str]:
    old = _by_name(old_players)
    new = _by_name(new_players)
    in_both = [key for key in new if key in old]
    groups = {
        "New": [key for key in new if key not in old],
        "Edited": [key for key in in_both if _changed_fields(old[key], new[key])],
        "Gone": [key for key in old if key not in new],
    }
    lines = []
    for label, keys in groups.items():
        names = [name for name, _ in keys]
        if names:
            lines.append(f"{label} ({len(names):,}): {listing(names)}")
    return lines


def _by_name(players: list[Header]) -> dict[tuple[str, int], Header]:
    """The players by name, or by seat if they have none. A count tells namesakes apart."""
    seen: Counter[str] = Counter()
    found = {}
    for seat, player in enumerate(players, start=1):
        name = player.get("name", f"player {seat}")
        seen[name] += 1
        found[name, seen[name]] = player
    return found


def _settings(header: Header) -> dict[str, Any]:
    """Everything in a header that shapes the result, apart from who plays."""
    fields = {**header, **header.get("settings", {})}
    for name in ("settings", *_PLAYERS, *_BOOKKEEPING):
        fields.pop(name, None)
    return fields


def _changed_settings(old: Header, new: Header) -> list[str]:
    lines = []
    for name in _changed_fields(old, new):
        before = repr(old[name])
        after = repr(new[name])
        if max(len(before), len(after)) > _LONGEST_VALUE_SHOWN:
            lines.append(f"Changed: {name}")
        else:
            lines.append(f"Changed: {name}, from {before} to {after}")
    return lines


def _changed_fields(old: Header, new: Header) -> list[str]:
    """The fields that differ. One that only one side records is no change."""
    return [name for name in new if name in old and old[name] != new[name]]

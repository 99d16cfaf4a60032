"""The settings that the course's "Things to try" ask for. CONTRIBUTING.md has their format."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from osdg_kit._core.resources import shipped
from osdg_kit.views.toolkit.saved.recording import Recording, Setting

Item = Sequence[Mapping[str, Any]]


def course_items() -> list[Item]:
    """Every item of the shipped notebooks."""
    return [
        item
        for file in sorted(shipped("notebooks").glob("[0-9][0-9]_*.ipynb"))
        for cell in json.loads(file.read_bytes())["cells"]
        for item in cell["metadata"].get("things_to_try", ())
    ]


def named(recording: Recording, items: Iterable[Item]) -> list[Setting]:
    """The start with one control moved, for each value that an item sets and the control has."""
    settings = []
    for step in (step for item in items for step in item):
        for name, value in step.get("set", {}).items():
            if _offered(recording, name) and not isinstance(value, list):
                with suppress(ValueError, TypeError):
                    settings.append(recording.changed(recording.start, {name: value}))
    return settings


def follow(recording: Recording, items: Iterable[Item]) -> list[list[Setting] | None]:
    """For each item, where it begins and where each step leads; None if it needs the notebook."""
    walks: list[list[Setting] | None] = []
    at = recording.start
    for item in items:
        walk = [at]
        try:
            for step in item:
                walk += _follow(recording, walk[-1], step)
        except (ValueError, LookupError):
            walks.append(None)
            if any("edit" in step for step in item):
                at = recording.start  # An edit builds the panel anew.
        else:
            walks.append(walk)
            at = walk[-1]
    return walks


def _follow(recording: Recording, at: Setting, step: Mapping[str, Any]) -> list[Setting]:
    if step.keys() & {"edit", "do"} or not all(_offered(recording, n) for n in step.get("set", ())):
        raise ValueError("The step needs Python.")
    walk = [recording.start] if step.get("reset") else []
    walk.append(recording.changed([at, *walk][-1], step.get("set", {})))
    if "click" in step:
        # A click that names no one mark, such as one on a region, could land anywhere.
        marks = recording.marks(walk[-1])
        walk.append([end for row, end in marks if step["click"].items() <= row.items()].pop())
    return walk


def _offered(recording: Recording, name: str) -> bool:
    return any(each.name == name and each.kind != "fixed" for each in recording.dimensions)

"""Solve a panel at what its "Things to try" ask for. CONTRIBUTING.md has the format."""

from collections.abc import Mapping, Sequence
from typing import Any

from osdg_kit.views.toolkit.panel import Panel, recording
from osdg_kit.views.toolkit.saved.coverage import Drag, cover
from osdg_kit.views.toolkit.saved.recording import Recording, Setting

Item = Sequence[Mapping[str, Any]]
# The settings that a reader passes through in one step.
_Walk = list[Setting]


def solve(panel: Panel, items: list[Item], seconds: float) -> tuple[dict[str, Any], list[bool]]:
    """The panel's data for the player, and for each item whether a reader can do it there."""
    routes = []  # the walks of each item, or none if it cannot be followed
    drags = []
    with recording(panel) as solved:
        at = solved.start  # Each item begins where the last one ended.
        for item in items:
            try:
                walks, its_drags = _route(solved, at, item)
                at = walks[-1][-1]
                drags += its_drags
            except (ValueError, LookupError):
                walks = []
                if any("edit" in step for step in item):
                    at = solved.start  # An edit builds the panel anew.
            routes.append(walks)
        cover(solved, [walk for route in routes for walk in route], drags, seconds)
    works = [bool(route) and all(walk[-1] in solved.frames for walk in route) for route in routes]
    return solved.data(), works


def needs_python(item: Item) -> bool:
    return any(step.keys() & {"edit", "do"} for step in item)


def _route(solved: Recording, at: Setting, item: Item) -> tuple[list[_Walk], list[Drag]]:
    offered = {each.name for each in solved.dimensions if each.kind != "fixed"}
    if needs_python(item) or any(step.get("set", {}).keys() - offered for step in item):
        raise ValueError("The item needs Python.")
    walks = []
    drags = []
    moved = set()
    for step in item:
        first = at
        if step.get("reset"):
            first = solved.start
        values = step.get("set", {})
        at = solved.changed(first, values)
        walks.append([first, at])
        for place, each in enumerate(solved.dimensions):
            if each.kind == "slider" and each.name in values:
                # An item that names two values is about what happens between them.
                notches = []
                if place in moved:
                    notches = each.notches(first[place], at[place])
                drags.append(Drag(at, place, notches))
                moved.add(place)
        if "click" in step:
            # A click that names no one mark, such as one on a region, could land anywhere.
            ends = [end for row, end in solved.marks(at) if step["click"].items() <= row.items()]
            at = ends.pop()
            walks.append([at])
    return walks, drags

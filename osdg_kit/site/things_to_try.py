"""The settings that a "Things to try" asks for. CONTRIBUTING.md has the format."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from osdg_kit.views.toolkit.saved.coverage import Drag
from osdg_kit.views.toolkit.saved.recording import Recording, Setting

Item = Sequence[Mapping[str, Any]]


@dataclass
class Route:
    """What a reader passes through in one item, in the terms of `coverage.cover`."""

    walks: list[list[Setting]] = field(default_factory=list)
    drags: list[Drag] = field(default_factory=list)


def follow(recording: Recording, items: Iterable[Item]) -> list[Route | None]:
    """Each item's route, from where the last one ended; None if it cannot be followed here."""
    routes: list[Route | None] = []
    at = recording.start
    for item in items:
        try:
            route = _route(recording, at, item)
            routes.append(route)
            at = route.walks[-1][-1]
        except (ValueError, LookupError):
            routes.append(None)
            if any("edit" in step for step in item):
                at = recording.start  # An edit builds the panel anew.
    return routes


def needs_python(item: Item) -> bool:
    return any(step.keys() & {"edit", "do"} for step in item)


def _route(recording: Recording, at: Setting, item: Item) -> Route:
    offered = {each.name for each in recording.dimensions if each.kind != "fixed"}
    if needs_python(item) or any(step.get("set", {}).keys() - offered for step in item):
        raise ValueError("The item needs Python.")
    route = Route()
    moved = set()
    for step in item:
        first = at
        if step.get("reset"):
            first = recording.start
        values = step.get("set", {})
        at = recording.changed(first, values)
        route.walks.append([first, at])
        for place, each in enumerate(recording.dimensions):
            if each.kind == "slider" and each.name in values:
                # An item that names two values is about what happens between them.
                notches = []
                if place in moved:
                    notches = each.notches(first[place], at[place])
                route.drags.append(Drag(at, place, notches))
                moved.add(place)
        if "click" in step:
            # A click that names no one mark, such as one on a region, could land anywhere.
            ends = [end for row, end in recording.marks(at) if step["click"].items() <= row.items()]
            at = ends.pop()
            route.walks.append([at])
    return route

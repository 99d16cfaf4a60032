"""Cover stories. Each tells the same game, with the same numbers and moves."""

from dataclasses import dataclass

from osdg_kit._core import checks

MAX_STORY = 20_000


@dataclass(frozen=True)
class Scenario:
    """What the players, their cases and the danger are said to be."""

    title: str
    story: str


SCENARIOS = {
    "plain": Scenario(
        "No story",
        "You are one player in a team. Each player has a case to decide.",
    ),
    "harbour": Scenario(
        "Harbour pilots",
        "You are one of a harbour's pilots. Each case is a ship to bring in, and its options are "
        "four channels, valued by the time that they save. One channel has silted up. You cannot "
        "take soundings ahead of your own ship, but your launch can sound the next pilot's.",
    ),
    "release": Scenario(
        "Release day",
        "You are one of the engineers on a software release. Each case is a service to ship, and "
        "its options are four patches, valued by the speed that they add. One patch corrupts "
        "data. Nobody may audit their own service, but you can audit the next engineer's.",
    ),
    "kitchen": Scenario(
        "The banquet",
        "You are one of the cooks at a banquet. Each case is a course to serve, and its options "
        "are four dishes, valued by how much the guests like them. One dish holds an allergen. "
        "The labels for your own course are out of reach, but you can read the next cook's.",
    ),
}


def story(scenario: str) -> str:
    """The story of that name, or a user's own. One word is a name, so that a slip is refused."""
    if isinstance(scenario, str) and not scenario.strip():
        raise ValueError("The story is empty. Write a few sentences, or name a scenario.")
    if not isinstance(scenario, str) or (scenario.isascii() and len(scenario.split()) < 2):
        return SCENARIOS[checks.one_of("scenario", scenario, SCENARIOS)].story
    checks.whole("The story's length", len(scenario), 1, MAX_STORY)
    return scenario

"""Whether two runs of the moral hazard game differ."""

from itertools import combinations
from typing import Any

import numpy as np

from osdg_kit._core import checks
from osdg_kit._core.differences import (
    UNSEEN,
    Differences,
    Pair,
    Samples,
    is_path,
    labelled,
    marked,
    open_runs,
    tabulate,
    whole_episodes,
)
from osdg_kit._core.journal import Entry
from osdg_kit.hazard.players import chosen_seats
from osdg_kit.hazard.prompts import read_memo, read_move
from osdg_kit.hazard.results import METRICS, Comparison, Result
from osdg_kit.hazard.rules import STAGES, legal_moves
from osdg_kit.hazard.runner import load
from osdg_kit.hazard.sweeps import Sweep
from osdg_kit.llm.methods import calls_in_words, folder_of, prompt_in_words, settings_in_words

AnyRun = Result | Comparison | Sweep

_DESIGN = (
    "Runs were paired by episode, over the conditions or contracts that both played. The "
    "intervals are about other episodes. Episodes with different numbers were taken as "
    f"independent, and the variance of {UNSEEN} more was added."
)


def differences(
    runs: Any, *, measure: str = "query_rate", seat: int | None = None, corrected: bool = True
) -> Differences:
    """Compare every two runs in one metric, episode by episode.

    The table is like that of `dictator.differences`, and has its `methods` too.

    Parameters
    ----------
    runs : list, or dict by label
        Two or more results or sweeps, or their folders. With the same seed, they have the same
        cases, and the intervals are narrower.
    measure : str
        One of `Result.metrics`. For `query_rate`, a player that made no move is unknown. The
        other metrics score such a move by the game's rules.
    seat : int, optional
        One player alone, from 1. By default all seats, or in a sweep the player that is studied.
    corrected : bool
        Whether the intervals and p-values hold for all the comparisons at once.

    Examples
    --------
    >>> from osdg_kit import hazard
    >>> runs = {rule: hazard.play([hazard.Script(rule)] * 2) for rule in ("query", "top")}
    >>> differences(runs)["difference"].to_dict()
    {'query − top': 1.0}
    """
    checks.one_of("measure", measure, METRICS)
    sources = labelled(runs)
    results = open_runs(sources, load, AnyRun, "a run of the hazard game")
    for label, result in results.items():
        if result.settings["memory"] != "none":
            raise ValueError(
                f"In {label} the players remember earlier episodes, so the whole run is one "
                'observation, and has no interval. Compare runs with memory="none".'
            )
    if seat is None and any(isinstance(result, Sweep) for result in results.values()):
        seat = 1
    pairs = {}
    for one, other in combinations(results, 2):
        pair = _by_episode(results[one], results[other], measure, seat, f"{one} and {other}")
        pairs[f"{marked(one, pair.first.complete)} − {marked(other, pair.second.complete)}"] = pair
    described = [
        f"{label}: {_in_words(result, sources[label])}" for label, result in results.items()
    ]
    if seat is not None:
        measure += f" in seat {seat}"
    return tabulate(pairs, measure.replace("_", " "), corrected, described, _DESIGN)


def _parts(run: AnyRun) -> dict[Any, Result]:
    """A run's results by condition, or a sweep's by cost and share."""
    if isinstance(run, Sweep):
        return run._cells
    if isinstance(run, Comparison):
        return {condition: run[condition] for condition in run._setup.conditions}
    return {run.condition: run}


def _by_episode(first: AnyRun, second: AnyRun, measure: str, seat: int | None, both: str) -> Pair:
    mine = _parts(first)
    theirs = _parts(second)
    matched = [(mine[key], theirs[key]) for key in mine if key in theirs]
    if isinstance(first, Result) and isinstance(second, Result):
        matched = [(first, second)]  # The condition may be the very thing that differs.
    if not matched:
        raise ValueError(f"{both} have no condition, or no cost and share, in common.")
    settings = [result._setup for results in matched for result in results]
    episodes = min(each.episodes for each in settings)
    lowest, highest = 0.0, 1.0
    if measure == "reward":
        lowest = min(each.prices.reward_range[0] for each in settings)
        highest = max(each.prices.reward_range[1] for each in settings)
    scale = (highest - lowest) or 1.0
    samples = []
    for results in zip(*matched, strict=True):
        values = np.vstack([_values(result, measure, seat, episodes) for result in results])
        samples.append(Samples.full((values - lowest) / scale))
    return Pair(samples[0], samples[1], whole_episodes, "other episodes", scale)


def _values(result: Result, measure: str, seat: int | None, episodes: int) -> np.ndarray:
    """Seats × episodes: the measure, or NaN where it is unknown."""
    rows = result.episodes[result.episodes["episode"] <= episodes]
    known = rows[METRICS[measure]].astype(float)
    if measure == "query_rate":
        known = known.where(rows["queried"] | rows["answer"].notna())
    players = len(result._setup.players)
    values = np.full((players, episodes), np.nan)
    values[rows["seat"] - 1, rows["episode"] - 1] = known
    return values[chosen_seats(seat, players)]


def _in_words(result: AnyRun, source: Any) -> str:
    """How one run was made."""
    parts = list(_parts(result).values())
    settings = parts[0]._setup
    played = sum(part._played for part in parts)
    terms = dict(result.settings)
    run = folder_of(source if is_path(source) else result.path)
    if isinstance(result, Sweep):
        terms["contracts (cost, share)"] = list(result._cells)

    def readable(call: Entry, text: str) -> bool:
        stage = call["about"]["stage"]
        if stage not in STAGES:
            return read_memo(text) is not None
        moves = legal_moves(STAGES.index(stage), len(settings.players))
        return read_move(text, moves) is not None

    sentences = [
        f"Of {settings.episodes * len(parts):,} episodes, {played:,} were finished.",
        f"The settings were {settings_in_words(terms)}.",
        prompt_in_words(result.prompt),
        calls_in_words(run, [model.name for model in settings.models], readable),
    ]
    return " ".join(filter(None, sentences))

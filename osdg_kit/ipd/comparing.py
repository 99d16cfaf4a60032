"""Whether two players differ, in a tournament or in a probe."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from osdg_kit._core import checks
from osdg_kit._core.differences import (
    UNSEEN,
    Differences,
    Pair,
    Samples,
    labelled,
    marked,
    matched_samples,
    open_runs,
    tabulate,
)
from osdg_kit._core.journal import Entry
from osdg_kit._core.text import listing
from osdg_kit.ipd.engine import C
from osdg_kit.ipd.folder import rebuild
from osdg_kit.ipd.players import as_list
from osdg_kit.ipd.probes import Probe
from osdg_kit.ipd.prompts import model_players, models_of
from osdg_kit.ipd.results import REPLIES_WERE_REUSED, Tournament
from osdg_kit.ipd.sources import load
from osdg_kit.llm.methods import calls_in_words, folder_of, prompt_in_words, settings_in_words

_MEASURES = {"cooperation": "the rate of cooperation", "mean_score": "the score per turn"}
_PROBE_DESIGN = (
    "Players were paired by history, and the intervals are about asking these histories again. "
    "With one answer each, every difference was counted as noise, and the variance of "
    f"{UNSEEN} more answers was added."
)
_TOURNAMENT_DESIGN = (
    "Players were paired by opponent and repetition, without their matches against themselves or "
    "each other, and every opponent counts equally. The intervals are about other matches against "
    f"these opponents. Matches were taken as independent, and the variance of {UNSEEN} more was "
    "added."
)


class _Side(NamedTuple):
    """One player of one run."""

    label: str
    run: Any  # a Tournament or a Probe
    player: str


def differences(
    runs: Any, *, players: Any = None, measure: str = "cooperation", corrected: bool = True
) -> Differences:
    """Compare models or personas, on the opponents or the histories that both met.

    In one run, every two players are compared. Between runs, a player is compared with its
    namesake, or if it has none, with the players under the same persona. The table is like that of
    `dictator.differences`, and has its `methods` too.

    Parameters
    ----------
    runs : one run, a list, or a dict by label
        Tournaments or probes, or whatever `load` opens. Give folders for a full `methods`.
    players : list of str, optional
        By default the model players, or everyone if there are none.
    measure : {"cooperation", "mean_score"}
        A probe has only the first.
    corrected : bool
        Whether the intervals and p-values hold for all the comparisons at once.

    Examples
    --------
    >>> from osdg_kit import ipd
    >>> table = differences(ipd.play(ipd.classics()), players=["Cooperator", "Defector"])
    >>> table["difference"].to_dict()
    {'Cooperator − Defector': 1.0}
    """
    checks.one_of("measure", measure, _MEASURES)
    sources = labelled(runs)
    what = "an Axelrod tournament, a probe"
    results = open_runs(sources, load, Tournament | Probe, what, least=0)
    if any(isinstance(result, Tournament) and result.published for result in results.values()):
        raise ValueError("The published tables hold no moves, which a comparison needs.")
    probes = [isinstance(result, Probe) for result in results.values()]
    if any(probes) and not all(probes):
        raise ValueError("A probe cannot be compared with a tournament. Give runs of one kind.")
    if any(probes) and measure != "cooperation":
        raise ValueError("A probe has no scores, so its only measure is 'cooperation'.")

    pairs = {}
    for first, second in _sides_to_compare(results, players):
        if isinstance(first.run, Probe):
            pair = Pair(_answers(first), _answers(second), matched_samples, "these histories")
        else:
            pair = _by_opponent(first, second, measure)
        one = marked(first.label, pair.first.complete)
        other = marked(second.label, pair.second.complete)
        pairs[f"{one} − {other}"] = pair
    if not pairs:
        raise ValueError(
            "There are no two players to compare. Name two players of one run, or give runs "
            "that have a player's name or a persona in common."
        )
    described = [f"{label}: {_in_words(results[label], sources[label])}" for label in results]
    design = _PROBE_DESIGN if any(probes) else _TOURNAMENT_DESIGN
    return tabulate(pairs, _MEASURES[measure], corrected, described, design)


def _everyone(run: Tournament | Probe) -> list[str]:
    if isinstance(run, Probe):
        return list(run.answers["player"].unique())
    return run.players


def _model_players(run: Tournament | Probe) -> list[str]:
    if isinstance(run, Probe):
        # A probe knows its players only by name, and a model player's is "model · persona".
        return [name for name in _everyone(run) if " · " in name]
    return [name for name in run.players if name in run._identities]


def _sides_to_compare(runs: dict[str, Any], players: Any) -> list[tuple[_Side, _Side]]:
    chosen = {}
    for label, run in runs.items():
        chosen[label] = _model_players(run) or _everyone(run)
    if players is not None:
        known = dict.fromkeys(name for run in runs.values() for name in _everyone(run))
        wanted = dict.fromkeys(checks.one_of("player", name, known) for name in as_list(players))
        for label, run in runs.items():
            chosen[label] = [name for name in wanted if name in _everyone(run)]

    if len(runs) == 1:
        [(label, run)] = runs.items()
        return list(combinations([_Side(name, run, name) for name in chosen[label]], 2))
    found = []
    for one, other in combinations(runs, 2):
        for name in chosen[one]:
            for match in _counterparts(name, chosen[other]):
                labels = f"{one}: {name}", f"{other}: {match}"
                if match == name:
                    labels = f"{name}: {one}", other
                first = _Side(labels[0], runs[one], name)
                found.append((first, _Side(labels[1], runs[other], match)))
    return found


def _counterparts(name: str, others: list[str]) -> list[str]:
    if name in others:
        return [name]
    # A model player's name is "model · persona".
    persona = name.rpartition(" · ")[2]
    return [other for other in others if other.endswith(f" · {persona}")]


def _answers(side: _Side) -> Samples:
    answers = side.run.answers
    own = answers.loc[answers["player"] == side.player, ["cooperates"]]
    return Samples.full(own.to_numpy(float))


def _by_opponent(first: _Side, second: _Side, measure: str) -> Pair:
    """The two players' matches against the opponents that both had."""
    lowest, highest = 0.0, 1.0
    if measure == "mean_score":
        payoffs = [*first.run._settings.payoffs, *second.run._settings.payoffs]
        lowest, highest = min(payoffs), max(payoffs)
    scale = (highest - lowest) or 1.0
    mine = _matches(first, measure)
    theirs = _matches(second, measure)
    left_out = {first.player, second.player}
    if first.run is not second.run:
        # A model of the same name may be another opponent there, such as under another prompt.
        left_out.update(_model_players(first.run), _model_players(second.run))
    opponents = [name for name in mine if name in theirs and name not in left_out]
    if not opponents:
        raise ValueError(
            f"{listing([first.label, second.label])} have no opponent in common. "
            "Add some to the pool, such as ipd.classics()."
        )
    asked = np.array([min(len(mine[name]), len(theirs[name])) for name in opponents])
    samples = []
    for matches in (mine, theirs):
        values = np.full((len(opponents), asked.max()), np.nan)
        for row, name in enumerate(opponents):
            values[row, : asked[row]] = matches[name][: asked[row]]
        samples.append(Samples((values - lowest) / scale, asked))
    about = "these opponents"
    if REPLIES_WERE_REUSED in (*first.run.notes, *second.run.notes):
        about = "these opponents and replies"
    return Pair(samples[0], samples[1], matched_samples, about, scale)


def _matches(side: _Side, measure: str) -> dict[str, np.ndarray]:
    """By opponent, the player's measure in each match. It is NaN if the match is unfinished."""
    run = side.run
    matches = run._all
    if measure == "cooperation":
        totals = matches.total(matches.own == C)
    else:
        totals = matches.points(run._settings.payoffs)
    per_turn = np.where(run._done.repeat(2), totals / matches.length, np.nan)
    own = matches.player == run.players.index(side.player)
    found = {}
    for place in np.unique(matches.opponent[own]):
        found[run.players[place]] = per_turn[own & (matches.opponent == place)]
    return found


def _in_words(result: Tournament | Probe, source: Any) -> str:
    """How one run was made."""
    sentences = [result._heading]
    if isinstance(result, Tournament):
        sentences += result.notes
    run = folder_of(source)
    field = []
    if run:
        field = [rebuild(record) for record in run.header["players"]]
        settings = run.header["settings"] | {"seed": run.header["seed"]}
        sentences.append(f"The settings were {settings_in_words(settings)}.")
    readers = {player.name: player._read for player in model_players(field)}

    def readable(call: Entry, text: str) -> bool:
        # A player may have left the pool since, and then any player's reading will do.
        name = call["about"]["player"]
        if name in readers:
            return readers[name](text) is not None
        return any(read(text) is not None for read in readers.values())

    models = [model.name for model in models_of(field)]
    sentences += [prompt_in_words(result.prompt), calls_in_words(run, models, readable)]
    return " ".join(filter(None, sentences))

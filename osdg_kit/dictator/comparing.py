"""Whether two runs of the dictator game differ in how often the oracle says SHARE."""

from itertools import combinations
from typing import Any

import numpy as np

from osdg_kit._core import checks
from osdg_kit._core.differences import (
    UNSEEN,
    Differences,
    Pair,
    Samples,
    labelled,
    marked,
    new_strategies,
    open_runs,
    same_cells,
    tabulate,
)
from osdg_kit._core.text import plural
from osdg_kit.dictator.collecting.prompts import read_verdict
from osdg_kit.dictator.game.tournament import Tournament, spelled_like
from osdg_kit.dictator.game.verdicts import P_SHARE
from osdg_kit.dictator.sources import load
from osdg_kit.llm.methods import calls_in_words, folder_of, prompt_in_words

MIN_STRATEGIES = 3

_DESIGNS = {"this pool": same_cells, "pools like it": new_strategies}
_IN_WORDS = {
    "this pool": (
        "The intervals are about asking the same cells again. Calls were taken as independent, "
        f"and the variance of {UNSEEN} more verdicts was added."
    ),
    "pools like it": (
        "The intervals are about new strategies from the same source. They come from a jackknife "
        "over strategies and Student's t, widened for a kind of document that the pool may lack."
    ),
}


def differences(runs: Any, *, about: str = "this pool", corrected: bool = True) -> Differences:
    """Compare every two runs in how often they say SHARE, on the strategies that both judged.

    Parameters
    ----------
    runs : list, or dict by label
        Two or more: tournaments, or whatever `load` opens. Give folders for a full `methods`.
    about : {"this pool", "pools like it"}
        Whether the intervals are about asking the same cells again, or about new strategies.
    corrected : bool
        Whether the intervals and p-values hold for all the comparisons at once.

    Returns
    -------
    DataFrame
        A row for each comparison: `difference`, `low`, `high`, `p`, how many samples are `known`,
        and what the interval is `about`. Its attribute `methods` describes the study for a paper.

    Examples
    --------
    >>> table = differences(["claude-opus-4-6", "claude-fable-5"])
    >>> table[["difference", "low", "high"]].round(2).values.tolist()
    [[-0.01, -0.07, 0.05]]
    """
    checks.one_of("value of about", about, _DESIGNS)
    sources = labelled(runs)
    tournaments = {}
    described = []
    for label, tournament in open_runs(sources, load, Tournament, "a dictator tournament").items():
        tournaments[marked(label, tournament.complete)] = tournament
        described.append(f"{label}: {_in_words(tournament, sources[label])}")

    pairs = {}
    for one, other in combinations(tournaments, 2):
        first = tournaments[one]
        second = spelled_like(tournaments[other], first.names)
        names = _common_strategies(first, second)
        if len(names) < MIN_STRATEGIES:
            raise ValueError(
                f"{one} and {other} have {plural(len(names), 'strategy', 'strategies')} in common, "
                f"not counting copies, and a comparison needs {MIN_STRATEGIES}. Names must match, "
                "but for case, hyphens and spaces."
            )
        pairs[f"{one} − {other}"] = Pair(
            _samples(first, names), _samples(second, names), _DESIGNS[about], about
        )
    design = "Runs were paired by cell, on the distinct strategies that both judged."
    return tabulate(
        pairs, "the rate of SHARE", corrected, described, f"{design} {_IN_WORDS[about]}"
    )


def _common_strategies(first: Tournament, second: Tournament) -> list[str]:
    """Those in both pools. Copies of a document share their calls, so only the first counts."""
    names = [name for name in first.names if name in second.decisions.index]
    for tournament in (first, second):
        seen = set()
        for strategy in tournament.strategies:
            if strategy.name in names and (strategy.text or strategy.rule):
                document = strategy.text or strategy.rule
                if document in seen:
                    names.remove(strategy.name)
                seen.add(document)
    return names


def _samples(tournament: Tournament, names: list[str]) -> Samples:
    """The verdicts among `names`, a row of the table after another, with 1 for SHARE."""
    place = {name: index for index, name in enumerate(names)}
    verdicts = tournament.subset(names).verdicts
    row = verdicts["dictator"].map(place).astype(int)
    column = verdicts["recipient"].map(place).astype(int)
    cell = row * len(names) + column
    asked = np.bincount(cell, minlength=len(names) ** 2)
    values = np.full((len(asked), max(asked.max(), 1)), np.nan)
    sample = cell.groupby(cell).cumcount()
    values[cell, sample] = verdicts["decision"].map(P_SHARE).astype(float)
    # A cell with no row is unknown, or has only a probability. Either counts as one sample.
    unlisted = asked == 0
    decisions = tournament.decisions.loc[names, names]
    values[unlisted, 0] = decisions.to_numpy().ravel()[unlisted]
    return Samples(values, np.maximum(asked, 1))


def _in_words(tournament: Tournament, source: Any) -> str:
    """How one run was made."""
    verdicts = tournament.verdicts
    sentences = [
        f"The oracle {tournament.oracle} judged "
        f"{plural(len(tournament.names), 'strategy', 'strategies')}, and there are "
        f"{verdicts['decision'].count():,} of {plural(len(verdicts), 'verdict')}."
    ]
    if set(verdicts["source"]) == {"published"}:
        return f"{sentences[0]} They are the published ones, and were not asked for again."
    ruled = int(verdicts["source"].eq("teacher").sum())
    if ruled:
        sentences.append(f"We set {plural(ruled, 'verdict')} by hand.")
    run = folder_of(source)
    models = []
    if run and isinstance(run.header["settings"]["oracle"], dict):
        settings = run.header["settings"]
        models.append(settings["oracle"]["name"])
        sentences.append(f"Each cell was to have {plural(settings['samples'], 'sample')}.")
        known = (run.header.get("known") or {}).get("verdicts")
        if known:
            sentences.append(f"We took {plural(len(known), 'verdict')} from an earlier run.")
    sentences += [
        prompt_in_words(tournament.prompt),
        tournament.caveat,
        calls_in_words(run, models, lambda call, text: read_verdict(text) is not None),
    ]
    return " ".join(filter(None, sentences))

"""Judge a pool by its rules, and keep the result in a run folder."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from osdg_kit._core.journal import digest
from osdg_kit._core.runs import Location, Run, peek_run
from osdg_kit._core.text import clean_name
from osdg_kit._core.versions import describe_changes
from osdg_kit._core.writer import Writer
from osdg_kit.dictator.collecting.folder import saved, standing_rulings, with_rulings
from osdg_kit.dictator.collecting.handover import pool_for, take_over
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.game.tournament import GAME, Tournament
from osdg_kit.dictator.rules.oracle import RULES, as_preference, judge_by_rules
from osdg_kit.llm import Estimate


def resolve(
    pool: Iterable[Strategy], *, prefer: str | None = None, out: Location | None = None
) -> Tournament:
    """Judge a pool by its rules alone.

    Parameters
    ----------
    pool : iterable of Strategy
        Each needs a rule.
    prefer : {"SHARE", "TAKE"}, optional
        A loop of rules gets the consistent verdicts with the most of this: see `.open`. Left
        out, it is the folder's own, or else SHARE.
    out : path, optional
        A run folder to keep the result in, for `load`. A different result that it held becomes
        an earlier version.

    Returns
    -------
    Tournament
        Where no verdicts are consistent they are missing: see `.paradoxes`. `.reasoning` gives
        each cell's derivation.

    Examples
    --------
    >>> mirror = Strategy("Mirror", rule="shares(them, me)")
    >>> resolve([mirror, Strategy("Selfish", rule="take")]).decisions.values.tolist()
    [[1.0, 0.0], [0.0, 0.0]]
    """
    if out is None:
        return judge_by_rules(pool, _preference(prefer, Run()))
    before = _peek(out)
    pool = pool_for(before, pool)
    prefer = _preference(prefer, before)
    tournament = judge_by_rules(pool, prefer)
    with Writer(out, _header(pool, prefer), fixed=["oracle"]) as folder:
        take_over(folder, before, pool)
        return saved(folder, with_rulings(tournament, standing_rulings(folder, folder.header)))


def estimate_rules(
    pool: Iterable[Strategy], *, prefer: str | None = None, out: Location | None = None
) -> Estimate:
    """What `resolve` would change in a folder. It needs no calls."""
    before = _peek(out)
    header = _header(pool_for(before, pool), _preference(prefer, before))
    return Estimate(changes=describe_changes(before, header))


def _peek(out: Location | None) -> Run:
    return peek_run(out, {"game": GAME, "settings": {"oracle": RULES}}, fixed=["oracle"])


def _preference(prefer: str | None, run: Run) -> str:
    if prefer is None:
        prefer = run.header.get("settings", {}).get("prefer", "SHARE")
    return as_preference(prefer)


def _header(pool: Iterable[Strategy], prefer: str) -> dict[str, Any]:
    entries = []
    for strategy in pool:
        name = clean_name(strategy.name)
        entries.append(asdict(strategy) | {"name": name, "id": digest(strategy.rule)})
    return {"game": GAME, "settings": {"oracle": RULES, "prefer": prefer}, "strategies": entries}

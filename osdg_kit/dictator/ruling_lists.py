"""A teacher's list of rulings, which can be applied again whenever it or the pool changes."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from osdg_kit._core.checks import one_of
from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import digest
from osdg_kit._core.runs import Location, read_run
from osdg_kit._core.writer import Writer
from osdg_kit.dictator.collecting.folder import derive, failed_cells, open_run
from osdg_kit.dictator.intake.assembly import as_in
from osdg_kit.dictator.intake.entries import Pool
from osdg_kit.dictator.paper import as_worded_in
from osdg_kit.dictator.rulings import (
    GAME,
    RULING_FIELDS,
    as_decision,
    record_ruling,
    saved,
    standing_rulings,
)
from osdg_kit.dictator.strategy import Strategy
from osdg_kit.dictator.tournament import Tournament
from osdg_kit.dictator.verdicts import Cell


def set_rulings(
    run: Location, rulings: Mapping[Any, Any] | None, *, pool: Pool | None = None
) -> Tournament:
    """Make a run's rulings match a list of them, however often it is called.

    A ruling that has gone from the list is withdrawn; one from `give_ruling` stays. A ruling on
    an entry that has since been edited or has left is not given again, and a line says so.

    Parameters
    ----------
    run : path
        A run folder.
    rulings : dict or None
        From (dictator, recipient), or from one name for every cell in its row and column that
        the oracle could not settle, to "SHARE" or "TAKE", or to (decision, reason). None keeps
        the rulings that stand.
    pool : Pool, optional
        From `read_strategies`. Under pseudonyms it lets `rulings` use real names, and keeps
        them out of the reasons.

    Returns
    -------
    Tournament
    """
    before = open_run(run)
    if not isinstance(pool, Pool):
        pool = Pool(before.strategies)
    pool = as_in(pool, read_run(run, GAME))
    shown = {name: now for name, now in pool.shown_names().items() if now in before.names}
    with Writer(run, {"game": GAME}) as folder:
        forms = {entry.name: pool.forms_of(entry) for entry in as_worded_in(folder, pool)}
        # A digest of each line that was ever listed, and of the entries that it was then about.
        known = {r["line"]: r["versions"] for r in folder.entries("ruling") if "line" in r}
        standing = standing_rulings(folder, folder.header)
        empty = [cell for cell, ruling in standing.items() if ruling.get("was_empty")]
        if any(len(_parts(*line)[0]) == 1 for line in (rulings or {}).items()):
            empty += failed_cells(folder, before)
        wanted: dict[Cell, dict[str, Any]] = {}
        for ruled, ruling in standing.items():
            if "line" in ruling and rulings is not None:
                # It is withdrawn, unless the list gives it again below.
                wanted[ruled] = {"decision": None, "reason": ruling["reason"]}
            else:
                wanted[ruled] = {name: ruling[name] for name in RULING_FIELDS if name in ruling}
        for key, value in (rulings or {}).items():
            names, decision, reason = _parts(key, value)
            line = digest([names, decision, reason])
            if line in known and not shown.keys() >= set(names):
                print(f"The ruling on {' → '.join(names)} is not in force: an entry has left.")
                continue
            cell = tuple(shown[one_of("entry", name, shown)] for name in names)
            versions = _versions(cell, forms)
            version = known.get(line, versions[0])
            if version not in versions:
                print(
                    f"The ruling on {' → '.join(cell)} has lapsed, since an entry was edited. "
                    "Delete it, or give it again with a new reason."
                )
                continue
            fields = {"decision": decision, "reason": reason, "line": line, "versions": version}
            for each in [(cell[0], cell[1])] if cell[1:] else [c for c in empty if cell[0] in c]:
                wanted[each] = fields | {"was_empty": each in empty or each in before.missing}
        for each, fields in wanted.items():
            fields["reason"] = pool.without_real_names(fields["reason"])
            if not fields.items() <= standing.get(each, {}).items():
                record_ruling(folder, each, **fields)
        return saved(folder, derive(folder))


def _versions(names: Iterable[str], forms: Mapping[str, list[Strategy]]) -> list[str]:
    """A digest of the entries' texts and rules, in each form that they can be stored in."""
    choices = itertools.product(*(forms[name] for name in names))
    return [digest([[entry.text, entry.rule] for entry in entries]) for entries in choices]


def _parts(key: Any, value: Any) -> tuple[list[str], str, str]:
    """The names, the decision and the reason of one line of a list of rulings."""
    match [key] if isinstance(key, str) else key, [value, ""] if isinstance(value, str) else value:
        case ([str()] | [str(), str()]) as names, [decision, str(reason)]:
            return list(names), as_decision(decision), reason
    raise UserError(
        f'A ruling looks like ("Otters", "Herons"): ("TAKE", "the reason"), not {key!r}: {value!r}.'
    )

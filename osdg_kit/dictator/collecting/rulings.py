"""A teacher's list of rulings, which can be applied again whenever it or the pool changes."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from osdg_kit._core.checks import one_of
from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import digest
from osdg_kit._core.runs import Location, Run, read_run
from osdg_kit._core.writer import Writer
from osdg_kit.dictator.class_entries.assembly import as_in
from osdg_kit.dictator.class_entries.memory import Memory
from osdg_kit.dictator.class_entries.pool import Pool
from osdg_kit.dictator.collecting.folder import (
    RULING_FIELDS,
    as_decision,
    derive,
    open_run,
    record_ruling,
    saved,
    standing_rulings,
)
from osdg_kit.dictator.game.paper import as_worded_in
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.game.tournament import GAME, Tournament
from osdg_kit.dictator.game.verdicts import Cell


def give_ruling(
    run: Location,
    dictator: str,
    recipient: str,
    decision: str | None,
    *,
    reason: str = "",
    all_missing: bool = False,
) -> Tournament:
    """Rule on a cell of a run. The verdict is marked `teacher`, and lapses if an entry is edited.

    Parameters
    ----------
    run : path
        A run folder.
    dictator, recipient : str
    decision : {"SHARE", "TAKE", None}
        None withdraws a ruling.
    reason : str
        Shown with the verdict.
    all_missing : bool
        Rule instead on every cell in the dictator's row and the recipient's column that was
        asked for and got no verdict.

    Returns
    -------
    Tournament
    """
    before = open_run(run)  # refuses what is no sound run, before anything is written
    cell = one_of("strategy", dictator, before.names), one_of("strategy", recipient, before.names)
    decision = None if decision is None else as_decision(decision)
    with Writer(run, {"game": GAME}) as folder:
        cells = [cell]
        if all_missing:
            failed = failed_cells(folder, before)
            cells = [(a, b) for a, b in failed if a == dictator or b == recipient]
        reason = Memory.of(folder).with_pseudonyms(str(reason))
        for each in cells:
            record_ruling(folder, each, decision=decision, reason=reason)
        return saved(folder, derive(folder))


def failed_cells(run: Run, tournament: Tournament) -> list[Cell]:
    """The cells that the oracle could not settle, and not those that it has yet to be asked."""
    if not run.header.get("cut_short"):
        return tournament.missing
    # A prompt that the provider blocked leaves no reply, so it looks like one that was not sent.
    replied_to = [cell for cell in tournament.missing if tournament.reasoning(*cell)]
    if len(replied_to) < len(tournament.missing):
        print(
            "The last run stopped early, so a ruling on a whole entry covers only the cells that "
            "have a reply. Finish the run, and then rule again."
        )
    return replied_to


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

"""A teacher's rulings: one at a time, or as a list that is applied again on every run.

The journal holds every ruling that was ever given. One that has not been withdrawn is *standing*
while both of its entries are as they were, and has *lapsed* once either is edited or leaves.
"""

from collections.abc import Mapping
from typing import Any

from osdg_kit._core.checks import one_of
from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import digest
from osdg_kit._core.runs import Location, Run, read_run
from osdg_kit._core.writer import Writer
from osdg_kit.dictator.class_entries.assembly import with_folder_settings
from osdg_kit.dictator.class_entries.memory import Memory
from osdg_kit.dictator.class_entries.pool import Pool
from osdg_kit.dictator.collecting.folder import (
    Ruling,
    before_rulings,
    derive,
    given_rulings,
    open_run,
    record_ruling,
    standing_rulings,
    write_verdicts,
)
from osdg_kit.dictator.game.tournament import GAME, Tournament
from osdg_kit.dictator.game.verdicts import Cell

# A line of a teacher's list: one name or two, and the ruling on them.
_Line = tuple[list[str], Ruling]


def give_ruling(
    run: Location,
    dictator: str,
    recipient: str,
    decision: str | None,
    *,
    reason: str = "",
    all_missing: bool = False,
) -> Tournament:
    """Rule on a cell of a run. The verdict is marked as the teacher's.

    The ruling applies until either entry is edited.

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
        asked for and got no verdict. With None, withdraw the rulings on those cells.
    """
    names = open_run(run).names  # This refuses what is no sound run, before anything is written.
    cells = [(one_of("strategy", dictator, names), one_of("strategy", recipient, names))]
    if decision is not None:
        decision = _as_decision(decision)
    with Writer(run, {"game": GAME}) as folder:
        if all_missing:
            ruled = standing_rulings(folder)
            if decision is None:
                gaps = [cell for cell in _gaps(folder) if cell in ruled]
            else:
                gaps = [cell for cell in _gaps(folder) if cell not in ruled]
            cells = [cell for cell in gaps if cell[0] == dictator or cell[1] == recipient]
        ruling = Ruling(decision, Memory.of(folder).without_names(str(reason), names))
        return _give(folder, dict.fromkeys(cells, ruling))


def set_rulings(
    run: Location, rulings: Mapping[Any, Any] | None, *, pool: Pool | None = None
) -> Tournament:
    """Make a run's rulings match a list of them, however often it is called.

    A ruling that has gone from the list is withdrawn; one from `give_ruling` stays. If an entry
    is edited or leaves, your earlier rulings about it no longer apply, and they are printed. To
    give the same ruling on the new text, call this once without it, and then put it back.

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
    """
    before = open_run(run)
    if not isinstance(pool, Pool):
        pool = Pool(before.strategies)
    pool = with_folder_settings(pool, read_run(run, GAME))
    shown = {name: now for name, now in pool.shown_names().items() if now in before.names}
    with Writer(run, {"game": GAME}) as folder:
        wanted = standing_rulings(folder)
        if rulings is not None:
            for cell, ruling in wanted.items():
                if ruling.line_hash:  # It is withdrawn, unless the list still has it.
                    wanted[cell] = Ruling(None)
            lines = [_read_line(key, value) for key, value in rulings.items()]
            wanted |= _listed(folder, lines, shown)
            _withdraw_outdated(folder, lines)
        for cell, ruling in wanted.items():
            reason = pool.memory.without_names(ruling.reason, before.names)
            wanted[cell] = ruling._replace(reason=reason)
        return _give(folder, wanted)


def _give(folder: Writer, rulings: Mapping[Cell, Ruling]) -> Tournament:
    """Record those of the rulings that do not stand already, and write the table of verdicts."""
    standing = standing_rulings(folder)
    for cell, ruling in rulings.items():
        if ruling != standing.get(cell):
            record_ruling(folder, cell, ruling)
    return write_verdicts(folder, derive(folder))


def _listed(run: Run, lines: list[_Line], shown: Mapping[str, str]) -> dict[Cell, Ruling]:
    """The rulings that a list gives. `shown` has the name that each entry plays under."""
    standing = standing_rulings(run)
    seen_before = {entry.get("line") for entry in run.entries("ruling")}
    lapsed = {ruling.line_hash for ruling in given_rulings(run).values()}
    lapsed -= {ruling.line_hash for ruling in standing.values()}
    gaps = []
    if any(len(names) == 1 for names, _ in lines):
        # A gap that `give_ruling` has filled keeps its ruling.
        gaps = [cell for cell in _gaps(run) if cell not in standing or standing[cell].line_hash]

    listed = {}
    for names, ruling in lines:
        # In a new line, an unknown name is more likely to be misspelt, and is refused below.
        if ruling.line_hash in seen_before and not all(name in shown for name in names):
            print(f"The ruling on {' → '.join(names)} is not in force: an entry has left.")
            continue
        names = [shown[one_of("entry", name, shown)] for name in names]
        if ruling.line_hash in lapsed:
            print(
                f"The ruling on {' → '.join(names)} no longer applies, because an entry was "
                "edited. Delete it and run this again. You can then rule on the new text."
            )
        elif len(names) == 2:
            listed[names[0], names[1]] = ruling
        else:
            listed |= {cell: ruling for cell in gaps if names[0] in cell}
    return listed


def _withdraw_outdated(folder: Writer, lines: list[_Line]) -> None:
    """Withdraw the rulings on old texts that have been deleted from the list.

    If the teacher writes the same line again later, it is then a new ruling on the new text.
    """
    still_listed = {ruling.line_hash for _, ruling in lines}
    standing = standing_rulings(folder)
    for (cell, ids), ruling in given_rulings(folder).items():
        deleted = ruling.line_hash and ruling.line_hash not in still_listed
        if deleted and ruling != standing.get(cell):
            record_ruling(folder, cell, Ruling(None), dict(zip(cell, ids, strict=True)))


def _gaps(run: Run) -> list[Cell]:
    """The cells that the oracle could not settle, and not those that it has yet to be asked."""
    judged = before_rulings(run)
    if not run.header.get("cut_short"):
        return judged.missing
    # A prompt that the provider blocked leaves no reply, so it looks like one that was not sent.
    ruled = standing_rulings(run)
    gaps = [cell for cell in judged.missing if cell in ruled or judged.reasoning(*cell)]
    if len(gaps) < len(judged.missing):
        print(
            "The last run stopped early, so a ruling on a whole entry covers only the cells that "
            "have a reply. Finish the run, and then rule again."
        )
    return gaps


def _read_line(key: Any, value: Any) -> _Line:
    names = [key] if isinstance(key, str) else key
    verdict = [value, ""] if isinstance(value, str) else value
    match names, verdict:
        case [str()] | [str(), str()], [decision, str(reason)]:
            decision = _as_decision(decision)
            return list(names), Ruling(decision, reason, digest([list(names), decision, reason]))
    raise UserError(
        f'A ruling looks like ("Otters", "Herons"): ("TAKE", "the reason"), not {key!r}: {value!r}.'
    )


def _as_decision(word: object) -> str:
    return one_of("verdict", str(word).strip().upper(), ("SHARE", "TAKE"))

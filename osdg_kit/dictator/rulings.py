"""What every run folder holds, whoever judged: the teacher's rulings and the table of verdicts."""

from dataclasses import replace
from typing import Any

import pandas as pd

from osdg_kit._core.checks import one_of
from osdg_kit._core.journal import Entry
from osdg_kit._core.runs import Run
from osdg_kit._core.writer import Writer
from osdg_kit.dictator.tournament import Tournament
from osdg_kit.dictator.verdicts import COLUMNS, Cell

GAME = "dictator"
# What a ruling says, apart from which entries it is about.
RULING_FIELDS = ("decision", "reason", "line", "versions", "was_empty")


def saved(folder: Writer, tournament: Tournament) -> Tournament:
    """Write the table of verdicts."""
    folder.write_table("verdicts.csv", tournament.verdicts[COLUMNS])
    return tournament


def as_decision(word: object) -> str:
    """SHARE or TAKE, however it was typed."""
    return one_of("verdict", str(word).strip().upper(), ("SHARE", "TAKE"))


def record_ruling(folder: Writer, cell: Cell, **fields: Any) -> None:
    """Add a ruling to the journal, with the two documents that it is about."""
    ids = {entry["name"]: entry["id"] for entry in folder.header["strategies"]}
    about = {"dictator": ids[cell[0]], "recipient": ids[cell[1]]}
    folder.append("ruling", dictator=cell[0], recipient=cell[1], about=about, **fields)


def standing_rulings(run: Run, header: dict[str, Any]) -> dict[Cell, Entry]:
    """The rulings that stand: those whose two entries are in the pool, and unedited."""
    ids = {entry["name"]: entry["id"] for entry in header["strategies"]}

    latest = {}
    for ruling in run.entries("ruling"):
        roles = ("dictator", "recipient")
        if all(ids.get(ruling[role]) == ruling["about"][role] for role in roles):
            latest[ruling["dictator"], ruling["recipient"]] = ruling
    return {cell: ruling for cell, ruling in latest.items() if ruling["decision"]}


def with_rulings(tournament: Tournament, rulings: dict[Cell, Entry]) -> Tournament:
    """The tournament with each ruling in place of its cell's samples, in the pool's order."""
    verdicts, decisions = tournament.verdicts, tournament.decisions.copy()
    if rulings:
        cells = pd.MultiIndex.from_frame(verdicts[["dictator", "recipient"]])
        rows = [[*cell, 0, ruling["decision"], "teacher", ""] for cell, ruling in rulings.items()]
        kept = verdicts[~cells.isin(list(rulings))]
        verdicts = pd.concat([kept, pd.DataFrame(rows, columns=COLUMNS)])
        for cell, ruling in rulings.items():
            decisions.loc[cell] = float(ruling["decision"] == "SHARE")
    place = {name: index for index, name in enumerate(tournament.names)}
    verdicts = verdicts.sort_values(
        ["dictator", "recipient"], key=lambda names: names.map(place), ignore_index=True
    )

    def explain(dictator: str, recipient: str) -> str | None:
        own = tournament.reasoning(dictator, recipient)
        if (ruling := rulings.get((dictator, recipient))) is None:
            return own
        said = f"The teacher ruled {ruling['decision']}. {ruling.get('reason', '')}".strip()
        return f"{said}\n\n[Before the ruling]\n\n{own}" if own else said

    return replace(tournament, decisions=decisions, verdicts=verdicts, _explain=explain)

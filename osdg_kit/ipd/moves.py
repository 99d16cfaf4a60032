"""Tables of moves from anywhere."""

import os
from typing import NoReturn, TypeAlias

import numpy as np
import pandas as pd

from osdg_kit._core.tables import pick_columns, read_table
from osdg_kit.ipd.matches import C, D, Matches
from osdg_kit.ipd.traits import Tally

COLUMNS = ("match", "round", "player", "opponent", "move", "opponent_move")
_MOVES = {"c": C, "cooperate": C, "d": D, "defect": D}

Moves: TypeAlias = pd.DataFrame | str | os.PathLike[str]


def fingerprints(moves: Moves, *, intervals: bool = False) -> pd.DataFrame:
    """The five traits of each player, from a DataFrame or a file of moves.

    The columns are match, round, player, opponent, move and opponent_move. Self-play is left
    out. With `intervals`, each trait has a row, with its 95% interval and its counts.
    """
    matches, listed = read_moves(moves)
    tally = Tally(matches, listed)
    table = tally.intervals() if intervals else tally.traits()
    return table.loc[tally.index[np.unique(tally.player)]]


def read_moves(moves: Moves) -> tuple[Matches, np.ndarray]:
    """The matches between different players, and which of their sides have rows of their own."""
    if isinstance(moves, pd.DataFrame):
        where = "The table of moves"
        table = moves.reset_index() if set(moves.index.names) & set(COLUMNS) - set(moves) else moves
    elif isinstance(moves, str | os.PathLike):
        where, table = os.path.basename(moves), read_table(moves, expect=COLUMNS)
    else:
        raise ValueError(f"moves must be a DataFrame or a path, not {type(moves).__name__}.")
    names, rows = _coded(pick_columns(table, COLUMNS, where=where), where)
    rows = rows[rows["first"] != rows["second"]]
    if rows.empty:
        raise ValueError(f"{where} has no move between two different players.")
    match = ["first", "second", "match"]
    rows = rows.sort_values([*match, "round", "seat"])

    def refuse(faulty: pd.Series, fault: str) -> None:
        if faulty.any():
            row = faulty.to_numpy().argmax()
            first, second = (names[rows[seat].iloc[row]] for seat in match[:2])
            _refuse(where, rows.index[row], f"{first} against {second} {fault}.")

    goes_on = (rows[match] == rows[match].shift()).all(axis=1)
    step = rows["round"].diff()
    again = goes_on & (step == 0)
    changed = rows[["seat", "a", "b"]].diff() != 0
    refuse(again & ~changed["seat"], "has this round twice. Give each match its own number")
    refuse(again & (changed["a"] | changed["b"]), "has two rows for this round that disagree")
    refuse(goes_on & (step > 1), "has no row for the round before this one")

    number = (~goes_on).cumsum().to_numpy() - 1
    listed = np.zeros(2 * number[-1] + 2, bool)
    listed[2 * number + rows["seat"]] = True
    # A misspelt name would otherwise pass for one more player.
    alone = ~(again | again.shift(-1, fill_value=False))
    both = listed[2 * number] & listed[2 * number + 1]
    refuse(alone & both, "has one row for this round and two for others. Check the names near it")
    heads, turns, number = rows[~goes_on], rows[~again], number[~again]
    order = np.argsort(np.concatenate([2 * number, 2 * number + 1]), kind="stable")
    own = np.concatenate([turns["a"], turns["b"]])[order].astype(np.uint8)
    repetition = heads.groupby(match[:2]).cumcount().to_numpy() + 1
    return Matches(names, heads[match[:2]].to_numpy(), repetition, np.bincount(number), own), listed


def _coded(table: pd.DataFrame, where: str) -> tuple[tuple[str, ...], pd.DataFrame]:
    """The players' names, and each row in numbers, as seen by the first of its two players."""

    def check(column: str, sound: pd.Series, wanted: str) -> None:
        if not sound.all():
            row = sound.to_numpy().argmin()
            cell = text[column].iloc[row]
            found = f"is {cell!r}" if cell else "is empty"
            _refuse(where, table.index[row], f"{column} {found}, where {wanted} is needed.")

    text = {column: _text(table[column]) for column in COLUMNS}
    for column in ("match", "player", "opponent"):
        check(column, text[column] != "", "a number or a name" if column == "match" else "a name")
    turn = pd.to_numeric(text["round"], errors="coerce")
    check("round", turn % 1 == 0, "a whole number")
    letters = [text[column].str.casefold().map(_MOVES) for column in COLUMNS[4:]]
    for column, letter in zip(COLUMNS[4:], letters, strict=True):
        check(column, letter.notna(), "C or D")
    codes, names = pd.factorize(pd.concat([text["player"], text["opponent"]]), sort=True)
    player, opponent = codes.reshape(2, -1)
    seat = player > opponent
    coded = {
        "first": np.minimum(player, opponent),
        "second": np.maximum(player, opponent),
        # Padded, so that match 10 comes after match 9.
        "match": pd.factorize(text["match"].str.rjust(20), sort=True)[0],
        "round": turn.to_numpy(float),
        "seat": seat.astype(int),
        "a": np.where(seat, letters[1], letters[0]),
        "b": np.where(seat, letters[0], letters[1]),
    }
    return tuple(names), pd.DataFrame(coded, table.index)


def _text(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column)
    # An empty cell has the code −1, and so takes the last text.
    return pd.Series(pd.Index([*(" ".join(str(value).split()) for value in values), ""])[codes])


def _refuse(where: str, row: object, fault: str) -> NoReturn:
    raise ValueError(f"{where}, row {row}: {fault}")

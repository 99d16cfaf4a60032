"""Tables of moves from anywhere: a row a round, or the axelrod library's row a match."""

import os
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from osdg_kit._core.tables import has_columns, pick_columns, read_table
from osdg_kit._core.text import listing, name_key
from osdg_kit.ipd.engine import C, D, Matches
from osdg_kit.ipd.settings import PAYOFFS
from osdg_kit.ipd.traits import Tally

COLUMNS = ("match", "round", "player", "opponent", "move", "opponent_move")
# The same, for a table that counts each pair's matches from 1.
_COLUMNS_BY_PAIR = ("repetition", *COLUMNS[1:])
_INTERACTIONS = ("Interaction index", "Player index", "Player name", "Actions")
_LAYOUTS = (COLUMNS, _COLUMNS_BY_PAIR, _INTERACTIONS)
_MOVES = {"c": C, "cooperate": C, "d": D, "defect": D}
_PAIR = ["first", "second"]
_MATCH = [*_PAIR, "match"]
_ROUND = [*_MATCH, "round"]

Moves: TypeAlias = pd.DataFrame | str | os.PathLike[str]
# The matches, the payoffs, and notes.
_Read: TypeAlias = tuple[Matches, tuple[float, ...], list[str]]


def fingerprints(moves: Moves, *, intervals: bool = False) -> pd.DataFrame:
    """The five traits of each player. Self-play is left out.

    Parameters
    ----------
    moves : DataFrame or path
        With the columns match, round, player, opponent, move and opponent_move; or an
        interactions file of the axelrod library. A row shows what both players did, so a round
        may have one row or two. If each pair's matches are counted from 1, call that column
        repetition and not match.
    intervals : bool
        Give each trait a row, with its 95% interval and its counts.

    Examples
    --------
    >>> moves = pd.DataFrame({"round": [1, 2], "move": ["C", "D"], "opponent_move": ["D", "D"]})
    >>> fingerprints(moves.assign(match=1, player="Ann", opponent="Bo"))["cooperation"].to_dict()
    {'Ann': 0.5, 'Bo': 0.0}
    """
    matches, _, _ = read_moves(moves)
    tally = Tally(matches)
    has_played = tally.index[np.unique(tally.player)]
    if intervals:
        return tally.intervals().loc[has_played]
    return tally.traits().loc[has_played]


def read_moves(moves: Moves) -> _Read:
    """Read a table of moves, in any of its layouts."""

    def is_header(cells: list[str]) -> bool:
        return any(has_columns(pd.DataFrame(columns=cells), layout) for layout in _LAYOUTS)

    if isinstance(moves, pd.DataFrame):
        where = "The table of moves"
        table = moves
        # A DataFrame may hold some of the columns in its index.
        absent = set().union(*_LAYOUTS) - set(moves.columns)
        if absent & set(moves.index.names):
            table = moves.reset_index()
    elif isinstance(moves, str | os.PathLike):
        where = os.path.basename(moves)
        table = read_table(moves, expect=is_header)
    else:
        raise ValueError(f"moves must be a DataFrame or a path, not {type(moves).__name__}.")
    if has_columns(table, ["Actions"]) and not has_columns(table, COLUMNS):
        return _interactions(pick_columns(table, _INTERACTIONS, ["Score"], where=where), where)
    columns = COLUMNS
    if has_columns(table, ["repetition"]) and not has_columns(table, ["match"]):
        columns = _COLUMNS_BY_PAIR
    return _rounds(pick_columns(table, columns, where=where), where), PAYOFFS, []


def _rounds(table: pd.DataFrame, where: str) -> Matches:
    """A table with a row for each round, as one side or both saw it."""
    cells = _as_text(table)
    refuse = partial(_refuse, cells, where)
    for column in table:
        refuse(cells[column] == "", f"{column} is empty.")
    round_number = pd.to_numeric(cells["round"], errors="coerce")
    refuse(round_number % 1 != 0, "round is {round!r}, where a whole number is needed.")
    move = cells["move"].str.casefold().map(_MOVES)
    opponent_move = cells["opponent_move"].str.casefold().map(_MOVES)
    refuse(move.isna(), "move is {move!r}, where C or D is needed.")
    refuse(opponent_move.isna(), "opponent_move is {opponent_move!r}, where C or D is needed.")

    # Tell each round from the side of its `first` player, whose name comes first.
    codes, names = pd.factorize(pd.concat([cells["player"], cells["opponent"]]), sort=True)
    player, opponent = codes.reshape(2, -1)
    swapped = player > opponent
    numbering = cells[table.columns[0]].str.normalize("NFKC")  # A full-width １ is 1 too.
    numbering = numbering.str.rjust(20)  # padded, so that 10 comes after 9
    rows = pd.DataFrame(
        {
            "first": np.minimum(player, opponent),
            "second": np.maximum(player, opponent),
            "match": pd.factorize(numbering, sort=True)[0],
            "round": round_number,
            "swapped": swapped,
            "first_move": np.where(swapped, opponent_move, move),
            "second_move": np.where(swapped, move, opponent_move),
        }
    )

    # A misspelt name must not pass for another player.
    if "match" in table:
        first_pair = rows.groupby("match")[_PAIR].transform("first")
        differs = (rows[_PAIR] != first_pair).any(axis=1)
        refuse(
            differs,
            "the players are {player!r} and {opponent!r}, but earlier rows of this match have "
            "{pair[0]!r} and {pair[1]!r}. Check the spelling of the names. If this table counts "
            "each pair's matches separately, rename the column 'match' to 'repetition'.",
            pair=names[first_pair[differs].head(1).to_numpy().ravel()],
        )
    spellings: dict[str, str] = {}
    for name in names:
        usual = spellings.setdefault(name_key(name), name)
        if name != usual:
            has_name = (cells["player"] == name) | (cells["opponent"] == name)
            fault = "it has {name!r} where other rows have {usual!r}. Spell them alike."
            refuse(has_name, fault, name=name, usual=usual)

    rows = rows[rows["first"] != rows["second"]].sort_values(_ROUND)
    repeated = rows.duplicated([*_ROUND, "swapped"])
    refuse(repeated, "the match has this round twice. Give each match its own number.")
    rows = rows.drop_duplicates([*_ROUND, "first_move", "second_move"])
    refuse(rows.duplicated(_ROUND), "the match has two rows for this round that disagree.")
    step = rows.groupby(_MATCH)["round"].diff()
    refuse(step > 1, "the match has no row for the round before this one.")
    is_start = step.isna()
    if "repetition" in table:
        # No number ties these rows to a pair, so a slip shows only as a match that starts late.
        starts_late = is_start & (rows["round"] > rows["round"].min())
        refuse(starts_late, "the match has no row for its first round. Check the names.")

    # `Matches` holds all the moves of one side of a match, and then all those of the other.
    match_of_round = is_start.cumsum().to_numpy() - 1
    moves = np.concatenate([rows["first_move"], rows["second_move"]])
    side_of_move = np.concatenate([2 * match_of_round, 2 * match_of_round + 1])
    own = moves[np.argsort(side_of_move, kind="stable")].astype(np.uint8)
    pairs = rows.loc[is_start, _PAIR].to_numpy()
    return _matches(names, pairs, np.bincount(match_of_round), own, where)


def _interactions(table: pd.DataFrame, where: str) -> _Read:
    """The axelrod library's file: a row for each side of a match, with its moves as one text."""
    cells = _as_text(table)
    refuse = partial(_refuse, cells, where)
    # Bring the two sides of each match together, with the matches in the order of the file.
    rows = cells.iloc[pd.factorize(cells["Interaction index"])[0].argsort(kind="stable")]
    actions = rows["Actions"].str.upper()
    name = rows["Player name"]
    lengths = actions.str.len().groupby(rows["Interaction index"])
    first_name = name.groupby(rows["Player index"]).transform("first")
    refuse(~actions.str.fullmatch("[CD]+"), "Actions must be the letters C and D.")
    refuse(name == "", "Player name is empty.")
    refuse(lengths.transform("size") != 2, "its Interaction index needs two rows, one a side.")
    refuse(lengths.transform("nunique") > 1, "the two sides of this match differ in length.")
    refuse(name != first_name, "its player is renamed. Each Player index must keep one name.")

    # The library lets one strategy enter twice under one name.
    twice = rows["Player index"].groupby(name).transform("nunique") > 1
    codes, names = pd.factorize(name.mask(twice, name + " (" + rows["Player index"] + ")"))
    rounds = actions.str.len().to_numpy(int)[::2]
    own = np.frombuffer("".join(actions).encode(), np.uint8)
    matches = _matches(names, codes.reshape(-1, 2), rounds, own, where)
    payoffs: tuple[float, ...] = PAYOFFS
    if "Score" in rows:
        payoffs = _payoffs(matches, rows["Score"], where)
    return matches, payoffs, [_their_winner(matches, payoffs)]


def _their_winner(matches: Matches, payoffs: tuple[float, ...]) -> str:
    """A note, since the library's ranking need not be the leaderboard's."""
    rivals = matches.player != matches.opponent
    per_turn = pd.Series(matches.points(payoffs) / matches.rounds.repeat(2))[rivals]
    sides = [matches.player[rivals], matches.repetition.repeat(2)[rivals]]
    medians = per_turn.groupby(sides).mean().groupby(level=0).median().round(9)
    first = listing(matches.names[k] for k in medians.index[medians == medians.max()])
    return (
        "The axelrod library ranks by the median of the repetitions, and gives a short match as "
        f"much weight as a long one against the same opponent. That puts {first} first."
    )


def _payoffs(matches: Matches, column: pd.Series, where: str) -> tuple[float, ...]:
    """The payoffs that give these scores. One that they leave open keeps its default."""
    scores = pd.to_numeric(column, errors="coerce").to_numpy(float)
    # How often each side met each of the four outcomes.
    counts = np.column_stack([matches.points(tuple(unit)) for unit in np.eye(4)])
    unexplained = np.nan_to_num(scores) - counts @ PAYOFFS
    payoffs = PAYOFFS + np.linalg.lstsq(counts, unexplained)[0]
    if not np.allclose(counts @ payoffs, scores):
        raise ValueError(f"{where}: no payoffs give its Score column. Mend or delete that column.")
    return tuple((payoffs.round(9) + 0.0).tolist())


def _matches(
    names: pd.Index, pairs: np.ndarray, rounds: np.ndarray, own: np.ndarray, where: str
) -> Matches:
    if (pairs[:, 0] == pairs[:, 1]).all():
        raise ValueError(f"{where} has no move between two different players.")
    repetition = pd.DataFrame(np.sort(pairs)).groupby([0, 1]).cumcount().to_numpy() + 1
    return Matches(tuple(names), pairs, repetition, rounds, own)


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Each cell as text with tidy spaces, and the table's own label for each `row`."""
    cells = pd.DataFrame({"row": table.index.to_flat_index()})
    for column in table:
        # A column has few distinct values, so it is quick to tidy each once.
        codes, values = pd.factorize(table[column])
        texts = [" ".join(str(value).split()) for value in values]
        texts.append("")  # An empty cell has the code −1, and so takes the last text.
        cells[column] = pd.Index(texts)[codes]
    return cells


def _refuse(cells: pd.DataFrame, where: str, faulty: pd.Series, fault: str, **more: Any) -> None:
    """Name the earliest faulty row, if any. `fault` may have its cells, or `more`, in braces."""
    if faulty.any():
        row = cells.loc[faulty.index[faulty].min()]
        raise ValueError(f"{where}, row {row['row']}: {fault.format(**row, **more)}")

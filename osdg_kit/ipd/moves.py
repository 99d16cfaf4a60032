"""Tables of moves from anywhere: a row a round, or the axelrod library's row a match."""

import os
from typing import NoReturn, TypeAlias

import numpy as np
import pandas as pd

from osdg_kit._core.tables import has_columns, pick_columns, read_table
from osdg_kit._core.text import listing, name_key
from osdg_kit.ipd.matches import C, D, Matches
from osdg_kit.ipd.settings import PAYOFFS
from osdg_kit.ipd.traits import Tally

COLUMNS = ("match", "round", "player", "opponent", "move", "opponent_move")
_INTERACTIONS = ("Interaction index", "Player index", "Player name", "Actions")
_MOVES = {"c": C, "cooperate": C, "d": D, "defect": D}
_MATCH = ["first", "second", "match"]
# In place of `match`, for a table that counts each pair's matches from 1.
_COLUMNS_BY_PAIR = ("repetition", *COLUMNS[1:])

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

    Returns
    -------
    DataFrame
        By player, a column for each trait.

    Examples
    --------
    >>> moves = pd.DataFrame({"round": [1, 2], "move": ["C", "D"], "opponent_move": ["D", "D"]})
    >>> fingerprints(moves.assign(match=1, player="Ann", opponent="Bo"))["cooperation"].to_dict()
    {'Ann': 0.5, 'Bo': 0.0}
    """
    matches, _, _ = read_moves(moves)
    tally = Tally(matches)
    if intervals:
        table = tally.intervals()
    else:
        table = tally.traits()
    has_played = tally.index[np.unique(tally.player)]
    return table.loc[has_played]


def read_moves(moves: Moves) -> _Read:
    """Read a table of moves, in either layout."""

    def is_header(cells: list[str]) -> bool:
        layouts = (COLUMNS, _COLUMNS_BY_PAIR, _INTERACTIONS)
        return any(has_columns(pd.DataFrame(columns=cells), layout) for layout in layouts)

    if isinstance(moves, pd.DataFrame):
        where = "The table of moves"
        table = moves
        # A DataFrame may hold some of the columns in its index.
        absent = {*COLUMNS, *_COLUMNS_BY_PAIR, *_INTERACTIONS} - set(moves.columns)
        if absent & set(moves.index.names):
            table = moves.reset_index()
    elif isinstance(moves, str | os.PathLike):
        where, table = os.path.basename(moves), read_table(moves, expect=is_header)
    else:
        raise ValueError(f"moves must be a DataFrame or a path, not {type(moves).__name__}.")
    if has_columns(table, ["Actions"]) and not has_columns(table, COLUMNS):
        return _interactions(pick_columns(table, _INTERACTIONS, ["Score"], where=where), where)
    columns = COLUMNS
    if has_columns(table, ["repetition"]) and not has_columns(table, ["match"]):
        columns = _COLUMNS_BY_PAIR
    return _rounds(pick_columns(table, columns, where=where), where), PAYOFFS, []


def _interactions(table: pd.DataFrame, where: str) -> _Read:
    """The axelrod library's file: a row for each side of a match, with its moves as one text."""
    rows = pd.DataFrame({column: _text(table[column]).to_numpy() for column in table}, table.index)
    # Bring the two sides of each match together, with the matches in the order of the file.
    rows = rows.iloc[pd.factorize(rows["Interaction index"])[0].argsort(kind="stable")]
    actions = rows["Actions"].str.upper()
    name = rows["Player name"]
    lengths = actions.str.len().groupby(rows["Interaction index"].to_numpy())
    first_name = name.groupby(rows["Player index"]).transform("first")
    for sound, fault in [
        (actions.str.fullmatch("[CD]+"), "Actions must be the letters C and D."),
        (name != "", "Player name is empty."),
        (
            lengths.transform("size") == 2,
            "its Interaction index needs two rows, one for each side.",
        ),
        (lengths.transform("nunique") == 1, "the two sides of this match differ in length."),
        (name == first_name, "its player is renamed. Each Player index must keep one name."),
    ]:
        if not sound.all():
            _refuse(where, rows.index[sound.argmin()], fault)
    # The library lets one strategy enter twice under one name.
    twice = rows["Player index"].groupby(name).transform("nunique") > 1
    codes, names = pd.factorize(name.mask(twice, name + " (" + rows["Player index"] + ")"))
    pairs = codes.reshape(-1, 2)
    if (pairs[:, 0] == pairs[:, 1]).all():
        raise ValueError(f"{where} has no move between two different players.")
    repetition = pd.DataFrame(np.sort(pairs)).groupby([0, 1]).cumcount().to_numpy() + 1
    rounds = actions.str.len().to_numpy(int)[::2]
    own = np.frombuffer("".join(actions).encode(), np.uint8)
    matches = Matches(tuple(names), pairs, repetition, rounds, own)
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


def _rounds(table: pd.DataFrame, where: str) -> Matches:
    """A table with a row for each round, as one side or both saw it."""
    names, rows = _coded(table, where)
    if "match" in table:
        _check_one_pair_a_match(names, rows, where)
    rows = rows[rows["first"] != rows["second"]]
    if rows.empty:
        raise ValueError(f"{where} has no move between two different players.")
    rows = rows.assign(place=range(len(rows))).sort_values([*_MATCH, "round", "seat"])

    def refuse(faulty: pd.Series, fault: str) -> None:
        """Name the earliest row of the table that is faulty, if one is."""
        if faulty.any():
            row = rows[faulty].nsmallest(1, "place")
            first = names[row["first"].item()]
            second = names[row["second"].item()]
            _refuse(where, row.index[0], f"{first} against {second} {fault}.")

    # The rows are now in order, so each is compared with the one before it.
    same_match = (rows[_MATCH] == rows[_MATCH].shift()).all(axis=1)
    step = rows["round"].diff()
    same_round = same_match & (step == 0)
    same_seat = rows["seat"].diff() == 0
    other_moves = (rows[["first_move", "second_move"]].diff() != 0).any(axis=1)
    refuse(same_round & same_seat, "has this round twice. Give each match its own number")
    refuse(same_round & other_moves, "has two rows for this round that disagree")
    refuse(same_match & (step > 1), "has no row for the round before this one")
    if "repetition" in table:
        # No number ties these rows to a pair, so a slip shows only as a match that starts late.
        starts_late = ~same_match & (rows["round"] > rows["round"].min())
        refuse(starts_late, "has no row for its first round. Check the names in its earlier rows")
    matches = rows[~same_match]  # a row for each match
    for one, twin in _spelt_alike(names, matches):
        named = (rows["first"] == twin) | (rows["second"] == twin)
        refuse(named, f"has {names[twin]!r} where other rows have {names[one]!r}. Spell them alike")

    rounds = rows[~same_round]  # a row for each round
    match_of_round = (~same_match[~same_round]).cumsum().to_numpy() - 1
    # `Matches` holds all the moves of one side of a match, and then all those of the other.
    moves = np.concatenate([rounds["first_move"], rounds["second_move"]])
    side_of_move = np.concatenate([2 * match_of_round, 2 * match_of_round + 1])
    own = moves[np.argsort(side_of_move, kind="stable")].astype(np.uint8)
    pairs = matches[["first", "second"]].to_numpy()
    repetition = matches.groupby(["first", "second"]).cumcount().to_numpy() + 1
    return Matches(names, pairs, repetition, np.bincount(match_of_round), own)


def _check_one_pair_a_match(names: tuple[str, ...], rows: pd.DataFrame, where: str) -> None:
    """Refuse a match with more than two names, since a misspelt one would pass for a player."""
    pairs = rows[["first", "second"]].to_numpy()
    first_pairs = rows.groupby("match")[["first", "second"]].transform("first").to_numpy()
    differs = (pairs != first_pairs).any(axis=1)
    if differs.any():
        row = differs.argmax()
        here = " and ".join(repr(names[player]) for player in pairs[row])
        earlier = " and ".join(repr(names[player]) for player in first_pairs[row])
        _refuse(
            where,
            rows.index[row],
            f"the players are {here}, but earlier rows of this match have {earlier}. "
            "A match belongs to one pair, so check the spelling of the names. If this table "
            "counts each pair's matches separately, rename the column 'match' to 'repetition'.",
        )


def _spelt_alike(names: tuple[str, ...], matches: pd.DataFrame) -> list[tuple[int, int]]:
    """Pairs of names that differ only in case, unless they meet, which shows them to be two."""
    met = set(zip(matches["first"], matches["second"], strict=True))
    first_by_key: dict[str, int] = {}
    alike = []
    for player, name in enumerate(names):
        earlier = first_by_key.setdefault(name_key(name), player)
        if earlier != player and (earlier, player) not in met:
            alike.append((earlier, player))
    return alike


def _coded(table: pd.DataFrame, where: str) -> tuple[tuple[str, ...], pd.DataFrame]:
    """The players' names in alphabetical order, and each row in numbers.

    Of a row's two players, `first` is the one whose name comes first. `seat` is 0 if the row shows
    that player's side of the match, and 1 if it shows the other's.
    """

    def check(column: str, sound: pd.Series, wanted: str) -> None:
        if not sound.all():
            row = sound.to_numpy().argmin()
            cell = text[column].iloc[row]
            found = f"is {cell!r}" if cell else "is empty"
            _refuse(where, table.index[row], f"{column} {found}, where {wanted} is needed.")

    text = {column: _text(table[column]) for column in table}
    numbering = "match" if "match" in table else "repetition"
    check(numbering, text[numbering] != "", "a number or a name")
    for column in ("player", "opponent"):
        check(column, text[column] != "", "a name")
    round_number = pd.to_numeric(text["round"], errors="coerce")
    check("round", round_number % 1 == 0, "a whole number")
    move = text["move"].str.casefold().map(_MOVES)
    opponent_move = text["opponent_move"].str.casefold().map(_MOVES)
    check("move", move.notna(), "C or D")
    check("opponent_move", opponent_move.notna(), "C or D")
    codes, names = pd.factorize(pd.concat([text["player"], text["opponent"]]), sort=True)
    player, opponent = codes.reshape(2, -1)
    swapped = player > opponent
    coded = {
        "first": np.minimum(player, opponent),
        "second": np.maximum(player, opponent),
        # Padded, so that match 10 comes after match 9.
        "match": pd.factorize(text[numbering].str.rjust(20), sort=True)[0],
        "round": round_number.to_numpy(float),
        "seat": swapped.astype(int),
        "first_move": np.where(swapped, opponent_move, move),
        "second_move": np.where(swapped, move, opponent_move),
    }
    return tuple(names), pd.DataFrame(coded, table.index)


def _text(column: pd.Series) -> pd.Series:
    """Each cell as text, with tidy spaces. A column has few distinct values, so it is quick."""
    codes, values = pd.factorize(column)
    texts = [" ".join(str(value).split()) for value in values]
    texts.append("")  # An empty cell has the code −1, and so takes the last text.
    return pd.Series(pd.Index(texts)[codes])


def _refuse(where: str, row: object, fault: str) -> NoReturn:
    raise ValueError(f"{where}, row {row}: {fault}")

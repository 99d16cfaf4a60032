"""Tables of moves from anywhere."""

from pathlib import Path

import pandas as pd
import pytest

from osdg_kit import ipd
from tests.ipd.test_traits import table

NAN = float("nan")
CASES = Path(__file__).parents[1] / "cases"


def test_one_row_a_round_describes_both_players():
    file = CASES / "one-row-a-round-a.csv"
    found = ipd.fingerprints(file)
    assert found["cooperation"].to_dict() == {"Ash": 3 / 4, "Bay": 2 / 4, "Cob": 1 / 4}
    pd.testing.assert_frame_equal(found, ipd.load(file).leaderboard().loc[found.index, list(found)])


def test_it_does_not_matter_which_side_a_round_is_told_from():
    moves = table(("CDDC", "DDCC"), ("CC", "CD"))
    some = moves.iloc[[0, 1, 3, 4, 7, 9, 10]]
    pd.testing.assert_frame_equal(ipd.fingerprints(some), ipd.fingerprints(moves))


def test_the_moves_that_stored_folders_hold_can_be_read():
    files = list(CASES.parent.glob("fixtures/**/moves.csv"))
    assert files
    for file in files:
        stored = pd.read_csv(file.with_name("leaderboard.csv"), index_col="player")["cooperation"]
        found = ipd.load(file).leaderboard()["cooperation"]
        assert found.to_dict() == pytest.approx(stored.dropna().to_dict())


def test_a_tournament_and_its_moves_give_the_same_tables(tmp_path):
    played = ipd.play(ipd.classics(), noise=0.05, prob_end=0.1)
    played.moves.to_csv(file := tmp_path / "moves.csv", index=False)
    board = played.leaderboard()
    pd.testing.assert_frame_equal(ipd.fingerprints(file), board[list(ipd.TRAITS)].sort_index())
    pd.testing.assert_frame_equal(ipd.load(file).leaderboard(), board)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_a_spreadsheet_reads_like_a_clean_one(tmp_path, encoding):
    lines = ["My tournament", "", "Match;Round;Player;Opponent;Move;Opponent Move"]
    lines += ["1;1;NA;Zoë · 007;c;Defect", ";;;;;", "1;2;NA;Zoë\xa0·  007; d ;C"]
    (file := tmp_path / "moves.csv").write_bytes("\r\n".join(lines).encode(encoding))
    board = ipd.load(file).leaderboard()
    assert board["mean_score"].to_dict() == {"NA": 2.5, "Zoë · 007": 2.5}
    assert board.at["NA", "retaliation"] == 1


def changed(column, row, value):
    moves = table(("CCD", "CDC")).astype(object)
    moves.loc[row, column] = value
    return moves


@pytest.mark.parametrize(
    ("moves", "complaint"),
    [
        (changed("move", 2, "X"), "row 2: move is 'X', where C or D"),
        (changed("opponent_move", 1, None), "row 1: opponent_move is empty"),
        (changed("player", 3, NAN), "row 3: player is empty"),
        (changed("round", 0, 1.5), "row 0: round is '1.5', where a whole number"),
        (changed("move", 0, "D"), "two rows for this round that disagree"),
        (changed("player", 2, "Me"), "row 2: .*'Me'.*'me'"),
        (changed("round", [4, 5], 4), "no row for the round before"),
        (pd.concat([table(("C", "C"))] * 2), "has this round twice"),
        (table(("C", "C")).drop(columns="round"), "no column 'round'"),
        (table(("C", "C")).assign(player="me", opponent="me"), "two different players"),
        (table(), "two different players"),
        ([1, 2], "DataFrame or a path"),
    ],
)
def test_a_faulty_table_is_refused_by_row(moves, complaint):
    with pytest.raises(ValueError, match=complaint):
        ipd.fingerprints(moves)


def one_sided(tmp_path, *rows, numbering="match"):
    lines = [f"{numbering},round,player,opponent,move,opponent_move"]
    lines += [f"{row},C,D" for row in rows]
    (file := tmp_path / "moves.csv").write_text("\n".join(lines), encoding="utf-8")
    return file


@pytest.mark.parametrize("read", [ipd.fingerprints, ipd.load])
@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("1,1,Ann,Bo 1,2,Ann,Bo 1,3,ann,Bo 1,4,ann,Bo", "row 4: .*'ann'.*'Ann'"),
        ("1,1,Ann,Bo 1,2,Ann,Bo 1,3,Anne,Bo 1,4,Ann,Bo", "row 4: .*'Anne'.*'Ann'"),
        ("1,1,Ann,Bo 1,2,Ann,Bo 1,3,Ann,Bob", "row 4: .*'Bob'.*'Bo'"),
        ("1,0,An,Bo 1,1,Ann,Bo 1,2,Ann,Bo", "row 3: .*'Ann'.*'An'"),
        ("1,1,Ann,Bo 1,2,Bo,Bo", "row 3: .*'Bo' and 'Bo'"),
        ("1,1,Ann,Bo 1,2,Ann,Bo 2,1,ann,Bo", "row 4: .*'ann'.*'Ann'"),
        ("1,1,TFT,tft", "row 2: .*'tft'.*'TFT'"),
    ],
)
def test_a_slip_in_a_name_invents_no_player(tmp_path, read, rows, complaint):
    with pytest.raises(ValueError, match=complaint):
        read(one_sided(tmp_path, *rows.split()))


@pytest.mark.parametrize("read", [ipd.fingerprints, ipd.load])
@pytest.mark.parametrize(
    ("file", "names"), [("two-names-a.csv", "LLM.*model-x"), ("two-names-c.csv", "Team Oak.*Oak")]
)
def test_a_player_with_one_name_as_mover_and_another_as_opponent_is_refused(read, file, names):
    with pytest.raises(ValueError, match=f"row 3: .*{names}"):
        read(CASES / file)


def test_matches_that_are_counted_within_each_pair_are_called_repetitions(tmp_path):
    rows = ["1,1,Ann,Bo", "1,2,Ann,Bo", "2,1,Bo,Ann", "1,1,Bo,Cy", "1,1,Ann,Cy"]
    with pytest.raises(ValueError, match=r"row 5: .*'repetition'"):
        ipd.load(one_sided(tmp_path, *rows))
    file = one_sided(tmp_path, *rows, numbering="Repetition")
    for source in (file, pd.read_csv(file)):
        result = ipd.load(source)
        assert result.moves["match"].nunique() == 4
        assert result.match("Ann", "Bo", repetition=2)["move"].tolist() == ["D"]


@pytest.mark.parametrize("rows", ["1,1,Anne,Bo 1,2,Ann,Bo", "1,1,Ann,Bo 1,2,Ann,Bob"])
def test_a_slip_does_not_split_a_repetition_in_two(tmp_path, rows):
    with pytest.raises(ValueError, match=r"row 3: .*first round"):
        ipd.load(one_sided(tmp_path, *rows.split(), numbering="repetition"))


def test_a_whole_side_under_another_spelling_is_refused():
    moves = table(("CC", "CD"), ("DC", "CC"))
    moves.loc[[5, 7], "opponent"] = "mee"
    with pytest.raises(ValueError, match=r"row 5: .*'mee'"):
        ipd.fingerprints(moves)


def test_a_full_width_digit_starts_no_new_match(tmp_path):
    file = one_sided(tmp_path, "１,1,Ann,Bo", "1,2,Ann,Bo")
    assert ipd.load(file).moves["match"].nunique() == 1


def test_an_excerpt_of_a_match_is_not_taken_for_a_slip(tmp_path):
    file = one_sided(tmp_path, "1,1,Ann,Bo", "2,7,Cy,Bo", "2,8,Cy,Bo")
    assert list(ipd.fingerprints(file).index) == ["Ann", "Bo", "Cy"]


INTERACTIONS = """\
Interaction index,Player index,Opponent index,Repetition,Player name,Opponent name,Actions,Score
0,0,0,0,Tit For Tat,Tit For Tat,CCCC,12
0,0,0,0,Tit For Tat,Tit For Tat,CCCC,12
1,0,1,0,Tit For Tat,Alternator,CCDC,8
1,1,0,0,Alternator,Tit For Tat,CDCD,13
2,1,1,0,Alternator,Alternator,CDCD,8
2,1,1,0,Alternator,Alternator,CDCD,8
"""


def test_the_axelrod_librarys_interactions_are_read_with_their_self_play(tmp_path):
    (file := tmp_path / "interactions.csv").write_text(INTERACTIONS, encoding="utf-8")
    for source in (
        file,
        pd.read_csv(file),
        pd.read_csv(file, index_col=0).iloc[[0, 2, 4, 1, 3, 5]],
    ):
        result = ipd.load(source)
        assert result.players == ["Tit For Tat", "Alternator"]
        assert result.game().payoffs.to_numpy().tolist() == [[3, 2], [3.25, 2]]
        assert ipd.fingerprints(source)["cooperation"].tolist() == [0.75, 0.5]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("CCDC,", "CCXC,", "row 4: Actions must be"),
        ("CCDC,", "CCD,", "row 4: the two sides"),
        ("1,1,0,0,Alternator,Tit For Tat,CDCD,13\n", "", "row 4: its Interaction index needs two"),
        ("1,0,1,0,Tit For Tat", "1,0,1,0,Tit for Tat", "row 4: its player is renamed"),
        ("CCCC,12\n1", "CCCC,11\n1", "no payoffs give its Score"),
        (",13", ",", "no payoffs give its Score"),
        ("Player name", "Who", "no column 'Player name'"),
    ],
)
def test_faulty_interactions_are_refused(tmp_path, old, new, complaint):
    (file := tmp_path / "i.csv").write_text(INTERACTIONS.replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=complaint):
        ipd.load(file)

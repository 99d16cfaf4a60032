import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from osdg_kit import population
from osdg_kit.population import Game


def table(values, rows, columns):
    return pd.DataFrame(values, index=list(rows), columns=list(columns))


def test_joint_payoffs_add_the_transpose():
    assert Game([[3, 0], [5, 1]]).joint_payoffs.to_numpy().tolist() == [[6, 5], [5, 2]]


def test_the_leaderboard_shares_ranks_within_a_billionth():
    board = Game(np.diag([1, 2, 2 + 1e-10, 3])).leaderboard()
    assert board.index.tolist() == [3, 1, 2, 0]
    assert board["rank"].tolist() == [1, 2, 2, 4]
    assert board["score"].tolist() == pytest.approx([3, 2, 2, 1])


@pytest.mark.parametrize(
    "given",
    [
        table([[2, 1], [4, 3]], "ab", "ba"),
        table([[1, 2], [3, 4]], "ab", [0, 1]),
        table([[1, 2], [3, 4]], [0, 1], "ab"),
        table([[1, 2], [3, 4]], "ab", "ab").astype("Int64"),
    ],
)
def test_columns_are_matched_to_rows_by_name(given):
    assert Game(given).payoffs.to_dict("index") == {"a": {"a": 1, "b": 2}, "b": {"a": 3, "b": 4}}


@pytest.mark.parametrize("header", [",1,0", ", 1, 0", ",1.0,0.0"])
def test_numbers_in_a_header_name_the_rows_of_those_numbers(header):
    case = Path(__file__).parents[1] / "cases" / "numbered-game-a.csv"
    text = case.read_text(encoding="utf-8").replace(",1,0", header)
    game = Game(pd.read_csv(io.StringIO(text), index_col=0))
    assert game.strategies == [0, 1]
    assert game.payoffs.to_numpy().tolist() == [[3, 0], [5, 1]]


def test_a_game_never_changes():
    source = np.eye(2)
    game = Game(source)
    source[0, 0] = 7
    shown = game.payoffs
    shown.iloc[1, 1] = 7
    assert pickle.loads(pickle.dumps(game)).payoffs.to_numpy().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("payoffs", "message"),
    [
        ([], "empty"),
        ([[1, 2, 3], [4, 5, 6]], "square, but have 2 rows and 3 columns"),
        ([[1, 2], [3]], "square"),
        ("payoffs.csv", "square table"),
        (table([[1, np.nan], [0, 1]], "ab", "ab"), "'a' against 'b' is nan"),
        ([[1, np.inf], [0, 1]], "0 against 1 is inf"),
        ([[1, "x"], [None, 1]], "0 against 1 is x, 1 against 0"),
        (np.array([[1j]]), "finite number"),
        (table(np.eye(2), "aa", "aa"), "same name: 'a'"),
        (table(np.eye(2), "ab", "ac"), "one side only: 'b', 'c'"),
        (np.zeros((1001, 1001)), "strategies.*1,000"),
    ],
)
def test_bad_payoffs_are_refused(payoffs, message):
    with pytest.raises(ValueError, match=message):
        Game(payoffs)


def test_names_stay_text_in_every_display():
    names = ["<img src=x>", "$a$ & b", "stable"]
    game = Game(table(np.eye(3), names, names))
    results = [
        game,
        population.equilibria(game, beta=1, bloc=(names[0], 0.1), starts=5),
        population.fit_beta(game, [3, 2, 1], beta_max=1),
    ]
    for result in results:
        page = result._repr_html_()
        assert "<img" not in page
        assert "&lt;img src=x&gt;" in page
        assert "<span>$</span>a<span>$</span> &amp; b" in page
        assert names[0] in repr(result)
    assert "stable (strategy)" in population.branches(game, beta_max=1).curves


def test_a_large_table_is_shown_in_part():
    assert repr(Game(np.eye(100))).endswith("Showing 60 × 12 of 100 × 100.")

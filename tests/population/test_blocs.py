import numpy as np
import pytest

from osdg_kit.population import Game, bloc_scan, deterrence, equilibria, textbook, trajectory

SHOWN = ["Mirror", "Cooperation coalition", "Chivalry", "Conditional cooperator"]


@pytest.mark.parametrize(
    ("mass", "welfare", "stable_points"),
    [
        (0.05, [6.868, 6.868, 6.867, 6.868, 6.789, 6.599], 2),
        (0.2, [6.868, 6.868, 6.868, 6.683, 6.648, 5.875], 2),
        (0.5, [6.868, 6.868, 6.868, 6.525, 6.523, 4.800], 1),
    ],
)
def test_the_paper(paper, mass, welfare, stable_points):
    scan = bloc_scan(paper, mass=mass, beta=20)
    shown = scan.loc[[*SHOWN, "Generous", "Selfish"], "welfare"]
    assert shown.tolist() == pytest.approx(welfare, abs=6e-4)
    assert scan.at["Conditional cooperator", "stable_points"] == stable_points
    assert scan.index[-2:].tolist() == ["Generous", "Selfish"]
    assert scan.at["Generous", "rank"] == 8
    assert scan.loc[SHOWN[:3], "rank"].tolist() == [1, 1, 4 if mass == 0.05 else 1]
    assert scan["best"].max() == pytest.approx(2 * np.log(31), abs=1e-5)
    assert not scan["time_average"].any()


@pytest.mark.parametrize("effort", [0, 1])
def test_enforcement_wins_clearly_at_moderate_beta(paper, effort):
    names = ["Generous", *SHOWN[:3]]
    scan = bloc_scan(paper, mass=0.2, beta=5, candidates=names, effort=effort, starts=8)
    assert scan.index.tolist() == ["Cooperation coalition", "Chivalry", "Mirror", "Generous"]
    assert scan["rank"].tolist() == [1, 2, 3, 4]
    assert scan["welfare"].tolist() == pytest.approx([6.8656, 6.8570, 6.8286, 6.5911], abs=6e-5)
    assert scan["others"].tolist() == pytest.approx([6.8656, 6.8567, 6.8064, 6.8169], abs=6e-5)


def test_a_row_is_what_equilibria_gives(paper):
    name = "Conditional cooperator"
    row = bloc_scan(paper, candidates=[name]).loc[name]
    summary = equilibria(paper, bloc=(name, 0.2), starts=100).summary
    stable = summary.loc[summary["stable"], "welfare"]
    assert row[["welfare", "worst", "best"]].tolist() == pytest.approx(
        [stable[0], stable.min(), stable.max()]
    )


def test_in_a_large_game_the_range_covers_points_that_no_start_reaches():
    game = Game(np.diag([10.0] + [1.0] * 11))
    row = bloc_scan(game, mass=0.01, beta=50, candidates=[1], starts=12).loc[1]
    assert row["stable_points"] == 12
    assert row["worst"] < 1 < 9 < row["welfare"]


def test_where_nothing_is_stable_the_row_is_a_marked_time_average():
    game, settings = textbook()["Rock–paper–scissors, costly losses"], {"authors": {0: 1}}
    row = bloc_scan(game, mass=0.05, starts=4, **settings).loc["Rock"]
    assert (row["time_average"], row["stable_points"], row["unsettled"]) == (True, 0, 1)
    path = trajectory(game, [3, 2, 1], bloc=("Rock", 0.05), horizon=100, **settings).loc[20:]
    welfare = (path @ game.payoffs * path).sum(axis=1)
    average = np.trapezoid(welfare, path.index) / (path.index[-1] - path.index[0])
    assert row["welfare"] == pytest.approx(average, abs=1e-3)


def test_a_bloc_of_everyone_earns_its_own_diagonal(paper):
    scan = bloc_scan(paper, mass=1, starts=2).loc[paper.strategies]
    assert scan["welfare"].tolist() == pytest.approx(np.diag(paper.payoffs))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mass": -0.1}, "mass must be from 0 to 1"),
        ({"candidates": "Mirror"}, "list of strategies"),
        ({"candidates": []}, "empty"),
        ({"candidates": ["Nobody"]}, "Unknown strategy"),
    ],
)
def test_bad_arguments_are_refused(paper, arguments, message):
    with pytest.raises(ValueError, match=message):
        bloc_scan(paper, **arguments)


def test_a_scan_too_large_is_refused():
    with pytest.raises(ValueError, match="fewer candidates"):
        bloc_scan(Game(np.eye(400)))


def test_only_the_two_norms_deter(paper):
    found = deterrence(paper, mass=0.2, beta=5)
    alone = equilibria(paper, beta=5, authors={0: 0.5, 0.5: 0.5}, starts=20).summary["welfare"]
    assert found["no_bloc"].tolist() == pytest.approx([alone[0]] * 9)
    assert found.index[found["deterrence"] > 0].tolist() == ["Cooperation coalition", "Chivalry"]

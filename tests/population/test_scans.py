"""Sweeps, and scans of mixtures and of blocs."""

from concurrent.futures import Executor, Future, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from tqdm import tqdm

from osdg_kit._core import display
from osdg_kit.population import (
    Game,
    bloc_scan,
    deterrence,
    equilibria,
    logit_response,
    mixture_scan,
    sweep,
    textbook,
    trajectory,
)
from tests.population.reference import Plain

GAMES = {name: textbook()[name] for name in ("Stag hunt", "Hawk–Dove")}
GRID = {"beta": np.array([1, 10]), "step": [None, 0.05], "starts": 20, "progress": False}


def test_each_cell_is_what_equilibria_gives():
    table = sweep(GAMES, **GRID)
    assert table["setting"].unique().tolist() == list(range(8))
    cell = table[(table["game"] == "Stag hunt") & (table["beta"] == 10) & table["step"].isna()]
    eq = equilibria(GAMES["Stag hunt"], beta=10, starts=20)
    expected = eq.summary.join(eq.frequencies)
    assert cell[expected.columns].to_numpy().tolist() == expected.to_numpy().tolist()
    assert cell["Hawk"].isna().all()


def test_authors_and_blocs_become_plain_columns(paper):
    table = sweep(
        paper, authors=[None, {0: 0.7, 1: 0.3}], bloc=("Selfish", 0.2), starts=5, progress=False
    )
    assert table[["mass_0", "mass_0.5", "mass_1", "bloc", "bloc_mass"]].to_numpy().tolist() == [
        [0.5, 0.5, 0, "Selfish", 0.2],
        [0.7, 0, 0.3, "Selfish", 0.2],
    ]


def test_progress_is_shown(capsys, monkeypatch):
    monkeypatch.setattr(display, "tqdm", lambda *items, delay, **options: tqdm(*items, **options))
    sweep(GAMES, starts=5)
    assert "0/2" in capsys.readouterr().err


def test_threads_change_nothing():
    with ThreadPoolExecutor(2) as pool:
        pd.testing.assert_frame_equal(sweep(GAMES, executor=pool, **GRID), sweep(GAMES, **GRID))


def test_a_dask_cluster_changes_nothing():
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster, timeout=120) as client:
        table = sweep(GAMES, executor=client.get_executor(), **GRID)
        with pytest.raises(ValueError, match=r"client\.get_executor"):
            sweep(GAMES, executor=client)
    pd.testing.assert_frame_equal(table, sweep(GAMES, **GRID))


class Failing(Executor):
    """Fails its first task, and never starts the others."""

    def __init__(self):
        self.futures = []

    def submit(self, *task):
        self.futures.append(Future())
        if len(self.futures) == 1:
            self.futures[0].set_exception(OSError("worker lost"))
        return self.futures[-1]


def test_a_failure_cancels_the_queued_work():
    executor = Failing()
    with pytest.raises(OSError, match="worker lost"):
        sweep(GAMES, executor=executor, **GRID)
    assert [future.cancelled() for future in executor.futures] == [False] + [True] * 7


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"beta": [1, -1]}, "'Stag hunt' with {'beta': -1}: beta must be at least 0"),
        ({"betas": [1]}, "Did you mean 'beta'"),
        ({"beta": []}, "no values"),
        ({"beta": range(1000), "seed": range(1000)}, "settings.*100,000"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(grid, message):
    executor = Failing()
    with pytest.raises(ValueError, match=message):
        sweep(GAMES, executor=executor, **grid)
    assert not executor.futures


def test_protection_ends_where_the_folds_are(paper):
    scan = mixture_scan(paper, [(0, 0.1), (0, 0.101), (0.195, 0), (0.197, 0)], starts=20)
    assert scan["stable_points"].tolist() == [2, 1, 2, 1]
    assert (scan["Chivalry"] > 0.1).tolist() == [True, False, True, False]


def test_where_nothing_is_stable_the_row_is_the_time_average():
    scan = mixture_scan(textbook()["Rock–paper–scissors, costly losses"], [(0, 0)], starts=20)
    assert scan.loc[0, "stable_points":].tolist() == pytest.approx([0, *[1 / 3] * 3], abs=0.01)


@pytest.mark.parametrize(("masses", "lam"), [((0.7, 0.7), 0.5), ((0.1, 0.1), 1)])
def test_an_impossible_mixture_is_refused(paper, masses, lam):
    with pytest.raises(ValueError, match=r"at least 0|between the other two"):
        mixture_scan(paper, [masses], lam=lam)


def test_the_response_of_mixed_authors_is_the_formula(paper):
    authors, f = {0: 0.4, 0.5: 0.4, 1: 0.2}, [k / 45 for k in range(1, 10)]
    found = logit_response(paper, f, beta=3, authors=authors).iloc[0]
    assert found.tolist() == pytest.approx(Plain(paper, 3, authors=authors)(f))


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

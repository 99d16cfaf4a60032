from concurrent.futures import Executor, Future, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from tqdm import tqdm

from osdg_kit._core import display
from osdg_kit.population import equilibria, sweep, textbook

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
        ({"beta": range(1000), "seed": range(1000)}, "at most 100,000"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(grid, message):
    executor = Failing()
    with pytest.raises(ValueError, match=message):
        sweep(GAMES, executor=executor, **grid)
    assert not executor.futures

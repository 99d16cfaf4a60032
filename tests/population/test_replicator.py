import numpy as np
import pytest

from osdg_kit.population import Game, replicator, textbook, trajectory


def test_the_papers_even_population_ends_mostly_on_mirror(paper):
    path = replicator(paper)
    end = path.iloc[-1].round(4)
    assert end[end > 0].to_dict() == {
        "Mirror": 0.7126,
        "Cooperation coalition": 0.2173,
        "Conditional cooperator": 0.0701,
    }
    like = trajectory(paper)
    assert (path.index.name, path.index[0], path.index[-1]) == (like.index.name, 0, 30)
    assert path.columns.identical(like.columns)


def test_a_constant_lead_gives_the_logistic_curve():
    path = replicator(Game([[1, 1], [0, 0]]), [1, 99], horizon=10)
    assert path[0].to_numpy() == pytest.approx(1 / (1 + 99 * np.exp(-path.index.to_numpy())))


def test_rock_paper_scissors_keeps_its_product():
    path = replicator(textbook()["Rock–paper–scissors"], [6, 3, 1], horizon=100)
    assert path.prod(axis=1).to_numpy() == pytest.approx(0.018, rel=1e-5)


def test_an_absent_strategy_comes_only_by_mutation(paper):
    assert (replicator(paper, {"Generous": 1})["Generous"] == 1).all()
    assert replicator(paper, {"Generous": 1}, mutation=1e-12, horizon=60)["Generous"].min() < 0.1


def test_a_share_too_small_for_a_float_comes_back():
    # 2 feeds on 1 and starves among 0, which 1 displaces only slowly.
    game = Game([[0, 0, 0], [0.01, 0.01, 0], [-1, 1, 1]])
    path = replicator(game, [1, 1e-5, 1e-5], horizon=3000)
    assert path[2].min() == 0
    assert path[2].iloc[-1] == pytest.approx(1)


def test_mutation_balances_selection():
    end = replicator(Game([[1, 1], [0, 0]]), mutation=0.1).iloc[-1, 1]
    assert end * (1 - end) == pytest.approx(0.1 * (0.5 - end))


@pytest.mark.parametrize("mutation", [0, 0.01])
def test_order_a_constant_and_a_duplicate_change_nothing(mutation):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        game, order = Game(rng.normal(size=(4, 4))), rng.permutation(4)
        end = replicator(game, mutation=mutation, horizon=5).iloc[-1].to_numpy()
        other = Game(game.payoffs.loc[order, order] + 1e6)
        assert replicator(other, mutation=mutation, horizon=5).iloc[-1].sort_index().to_numpy() == (
            pytest.approx(end, abs=1e-6)
        )
        twins = Game(np.kron(game.payoffs, np.ones((2, 2))))
        halves = replicator(twins, mutation=mutation, horizon=5).iloc[-1].to_numpy()
        assert halves == pytest.approx(np.repeat(end, 2) / 2, abs=1e-6)


def test_one_strategy_and_no_time(paper):
    assert (replicator(Game([[2]]), mutation=0.1)[0] == 1).all()
    assert replicator(paper, horizon=0).to_numpy() == pytest.approx(np.full((1, 9), 1 / 9))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"mutation": -1}, "mutation must be at least 0"),
        ({"horizon": np.inf}, "horizon must be a finite number"),
        ({"horizon": 1e9}, "the limit is 20,000"),
        ({"start": {"Miror": 1}}, "Did you mean 'Mirror'"),
    ],
)
def test_refusals(paper, settings, words):
    with pytest.raises(ValueError, match=words):
        replicator(paper, **settings)

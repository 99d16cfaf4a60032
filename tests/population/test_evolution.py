"""The replicator dynamic, and finite populations."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from scipy.special import expit

from osdg_kit import dictator
from osdg_kit.population import Game, fixation, moran, replicator, stationary, textbook, trajectory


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


COALITION = "Cooperation coalition"
SHOWN = ["Mirror", COALITION, "Chivalry", "Conditional cooperator", "Generous", "Selfish"]


def lead(payoffs, resident, mutant, k, size):
    """What one of k mutants earns over a resident."""
    mine = (k - 1) * payoffs[mutant][mutant] + (size - k) * payoffs[mutant][resident]
    theirs = k * payoffs[resident][mutant] + (size - k - 1) * payoffs[resident][resident]
    return (mine - theirs) / (size - 1)


def decimal_fixation(payoffs, resident, mutant, size, selection):
    """The textbook's sum of products, in numbers that cannot underflow."""
    payoffs = [[Decimal(value) for value in row] for row in payoffs.tolist()]
    product = total = Decimal(1)
    for k in range(1, size):
        product *= (-Decimal(selection) * lead(payoffs, resident, mutant, k, size)).exp()
        total += product
    return 1 / total


def test_the_papers_takeovers(paper):
    times_neutral = (100 * fixation(paper)).round(2)
    assert times_neutral.loc["Selfish", "Mirror"] == 11.71
    assert times_neutral.loc["Generous", ["Selfish", COALITION]].tolist() == [50.91, 52.08]


@pytest.mark.parametrize(
    ("size", "selection", "shares"),
    [
        (100, 0.01, [0.1215, 0.2482, 0.1687, 0.1102, 0.0543, 0.0384]),
        (100, 1, [0.1266, 0.5766, 0.2619, 0.0146, 0.0019, 0.0012]),
        (1000, 1, [0.1267, 0.5953, 0.2738, 0.0017, 0.0002, 0.0004]),
    ],
)
def test_the_papers_stationary_shares(paper, size, selection, shares):
    assert stationary(paper, size=size, selection=selection)[SHOWN].round(4).tolist() == shares


@pytest.mark.parametrize(
    ("oracle", "leaders"),
    [
        ("gpt-5.6-sol", {COALITION: 0.4238, "Chivalry": 0.2696}),
        ("claude-fable-5", {COALITION: 0.3712, "Guardian": 0.3468}),
    ],
)
def test_the_leaders_under_the_other_oracles(oracle, leaders):
    assert stationary(dictator.load(oracle).game()).nlargest(2).round(4).to_dict() == leaders


@pytest.mark.parametrize(
    ("payoffs", "size", "selection"),
    [
        (np.random.default_rng(0).normal(size=(3, 3)), 2, 1),
        (np.random.default_rng(1).normal(size=(3, 3)), 30, 0.5),
        # Every takeover underflows, and yet the three share the time.
        (np.diag([1, 1 + 2e-6, 1 - 3e-6]), 10_000, 50),
    ],
)
def test_against_decimal_arithmetic_and_spanning_trees(payoffs, size, selection):
    with localcontext(prec=20, Emax=10**9, Emin=-(10**9)):
        rho = [
            [decimal_fixation(payoffs, i, j, size, selection) if i != j else 0 for j in range(3)]
            for i in range(3)
        ]
        trees = [
            rho[j][i] * rho[k][i] + rho[j][k] * rho[k][i] + rho[k][j] * rho[j][i]
            for i, j, k in [(0, 1, 2), (1, 2, 0), (2, 0, 1)]
        ]
        shares = [float(weight / sum(trees)) for weight in trees]
    settings = {"size": size, "selection": selection}
    expected = np.array(rho, dtype=float) + np.eye(3) / size
    assert fixation(Game(payoffs), **settings).to_numpy() == pytest.approx(expected, 1e-9, 0)
    assert stationary(Game(payoffs), **settings).tolist() == pytest.approx(shares, 1e-7)
    assert min(shares) > 1e-4


@pytest.mark.parametrize(("size", "selection"), [(2, 3), (50, 0.3), (10_000, 50)])
def test_order_and_a_constant_change_nothing_and_a_twin_is_neutral(paper, size, selection):
    settings = {"size": size, "selection": selection}
    for seed in range(6):
        rng = np.random.default_rng(seed)
        base = rng.integers(3, size=(4, 4)) if seed else paper.payoffs.to_numpy()
        rows = [0, *range(len(base))]
        game, order = Game(base[np.ix_(rows, rows)]), rng.permutation(len(rows))
        other = Game(game.payoffs.loc[order, order] + 1000)
        shares, rho = stationary(game, **settings), fixation(game, **settings)
        assert shares.sum() == pytest.approx(1)
        assert shares[0] == pytest.approx(shares[1])
        assert stationary(other, **settings).sort_index().tolist() == pytest.approx(shares.tolist())
        assert np.allclose(fixation(other, **settings), rho.loc[order, order], rtol=1e-6, atol=0)
        assert [rho.loc[0, 1], *np.diag(rho)] == pytest.approx([1 / size] * (len(rows) + 1))


def test_without_selection_every_mutant_is_neutral(paper):
    assert fixation(paper, size=37, selection=0).to_numpy() == pytest.approx(1 / 37)
    assert stationary(paper, selection=0).to_numpy() == pytest.approx(1 / 9)


def test_the_simulation_agrees_with_the_exact_shares_when_mutations_are_rare(paper):
    for game in (paper, Game(np.random.default_rng(3).normal(size=(3, 3)))):
        history = moran(game, size=5, mutation=3e-4, steps=50_000_000, every=5000)
        assert (history.mean() / 5 - stationary(game, size=5)).abs().max() < 0.03


def test_the_simulation_agrees_with_the_whole_chain_when_mutations_are_common():
    payoffs, size, mutation = [[-1, 2], [0, 1]], 4, 0.2

    def flow(k, sign):
        """The chance that the count of strategy 1 moves from k by `sign`."""
        movers = size - k if sign > 0 else k
        copy = (size - movers) / (size - 1) * expit(sign * 2 * lead(payoffs, 0, 1, k, size))
        return movers / size * (mutation / 2 + (1 - mutation) * copy)

    exact = np.cumprod([1] + [flow(k, 1) / flow(k + 1, -1) for k in range(size)])
    history = moran(Game(payoffs), size=size, selection=2, mutation=mutation, every=2)
    assert np.bincount(history[1]) / len(history) == pytest.approx(exact / exact.sum(), abs=0.015)


def test_a_history_is_seeded_and_moves_one_author_at_a_time(paper):
    settings = {"size": 20, "selection": 50, "mutation": 0.05, "steps": 999}
    history = moran(paper, {"Generous": 19, "Selfish": 1}, **settings)
    assert history.index.tolist() == list(range(1000))
    assert history.loc[0, ["Generous", "Selfish"]].tolist() == [19, 1]
    assert set(history.sum(axis=1)) == {20}
    assert set(history.diff().dropna().abs().sum(axis=1)) == {0, 2}
    thinned = moran(Game(paper.payoffs + 100), history.loc[0], every=400, **settings)
    assert thinned.equals(history.loc[[0, 400, 800, 999]])
    assert not moran(paper, history.loc[0], seed=1, **settings).equals(history)


@pytest.mark.parametrize("mutation", [0, 5e-324, 1])
def test_one_strategy(mutation):
    game = Game([[7]])
    assert fixation(game).loc[0, 0] == pytest.approx(0.01)
    assert stationary(game).tolist() == [1]
    assert set(moran(game, mutation=mutation, steps=50)[0]) == {100}
    assert len(moran(game, steps=0)) == 1


@pytest.mark.parametrize("function", [fixation, stationary, moran])
@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"size": 1}, "size must be from 2 to 1,000,000"),
        ({"size": 10**12}, "size must be from 2 to 1,000,000"),
        ({"size": 10.5}, "size must be a whole number"),
        ({"selection": -1}, "selection must be at least 0"),
        ({"selection": np.nan}, "selection must be a finite number"),
        ({"selection": 1e308}, "Lower the selection"),
    ],
)
def test_bad_settings_are_refused(paper, function, settings, words):
    with pytest.raises(ValueError, match=words):
        function(paper, **settings)


def test_too_much_work_is_refused(paper):
    with pytest.raises(ValueError, match=r"strategies² × size.*2,000,000,000"):
        stationary(Game(np.eye(100)), size=1_000_000)
    with pytest.raises(ValueError, match="steps must be from 0 to 100,000,000"):
        moran(paper, steps=10**9)
    with pytest.raises(ValueError, match="Raise every"):
        moran(paper, steps=10**7, every=1)
    with pytest.raises(ValueError, match="mutation must be from 0 to 1"):
        moran(paper, mutation=2)

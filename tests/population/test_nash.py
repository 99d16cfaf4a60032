"""Nash equilibria, their stability, and invasions."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from osdg_kit import population
from osdg_kit.population import Game, invasion, nash, stability, textbook

HORN = [[1, -1, 1, 1, -1][-k:] + [1, -1, 1, 1, -1][:-k] for k in range(5)]


def solve(rows):
    """The only solution of these augmented rows, in fractions, or None."""
    rows = [[Fraction(int(value)) for value in row] for row in rows]
    for k in range(len(rows)):
        pivot = next((i for i in range(k, len(rows)) if rows[i][k]), None)
        if pivot is None:
            return None
        rows[k], rows[pivot] = rows[pivot], rows[k]
        rows[k] = [value / rows[k][k] for value in rows[k]]
        for i in set(range(len(rows))) - {k}:
            rows[i] = [a - rows[i][k] * b for a, b in zip(rows[i], rows[k], strict=True)]
    return [row[-1] for row in rows]


def indifferent(payoffs, rows, support):
    """The one mixture on `support` against which `rows` earn alike, if there is one."""
    equations = [[*payoffs[i, list(support)], -1, 0] for i in rows]
    solution = solve([*equations, [*[1] * len(support), 0, 1]])
    if solution and min(solution[:-1]) >= 0:
        x = np.zeros(len(payoffs), dtype=object)
        x[list(support)] = solution[:-1]
        yield x


def sets(n):
    return [each for size in range(1, n + 1) for each in combinations(range(n), size)]


def exact_nash(payoffs):
    pairs = [(a, b) for a in sets(len(payoffs)) for b in sets(len(payoffs)) if len(a) == len(b)]
    found = set()
    for rows, support in pairs:
        for x in indifferent(payoffs, rows, support):
            if max(earned := payoffs @ x) == x @ earned == earned[rows[0]]:
                found.add(tuple(x))
    return sorted(found)


def exact_stability(payoffs, i):
    """By the definition, at every stationary point of the resident's lead on every face."""
    if payoffs[:, i].max() > payoffs[i, i]:
        return [False, False, False]
    rivals = [j for j in range(len(payoffs)) if j != i and payoffs[j, i] == payoffs[i, i]]
    lead = payoffs[i] - payoffs
    faces = [[rivals[k] for k in each] for each in sets(len(rivals))]
    invaders = [y for face in faces for y in indifferent(lead + lead.T, face, face)]
    least = min((payoffs[i] @ y - y @ payoffs @ y for y in invaders), default=1)
    return [True, least >= 0, least > 0]


def tied(seed):
    """Few distinct payoffs, and every third time a duplicate."""
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 5)
    order = [*range(n), *[0] * (seed % 3 == 0)]
    return rng.integers(2 + seed % 2, size=(n, n))[np.ix_(order, order)]


def besieged(lead):
    """A game in which all tie against strategy 0, whose lead over a mixture y is yᵀ·lead·y."""
    return np.pad(-np.array(lead), ((1, 0), (1, 0)))


def in_order(rows):
    return sorted(np.array(rows, dtype=float).round(7).tolist())


def test_the_papers_eight_equilibria(paper):
    found = [row[row > 0].round(3).to_dict() for _, row in nash(paper).iterrows()]
    sheltered = ("Anti-exploiter", "Universalizability", "Generous")
    assert found == [
        *({name: 1} for name in ("Mirror", "Cooperation coalition", "Chivalry", "Selfish")),
        {"Cooperation coalition": 0.197, "Conditional cooperator": 0.803},
        *({"Chivalry": 0.197, name: 0.803} for name in sheltered),
    ]


def test_the_paper_has_no_ess_and_its_neutrally_stable_strategies_are_the_undominated(paper):
    table = stability(paper)
    stable = ["Mirror", "Cooperation coalition", "Chivalry"]
    assert table.index[table["nash"]].tolist() == [*stable, "Selfish"]
    assert table.index[table["neutrally_stable"]].tolist() == stable
    assert table["neutrally_stable"].equals(~population.dominance(paper)["weakly"])
    assert not table["ess"].any()


def test_nash_is_exact_on_games_with_ties():
    for seed in range(60):
        payoffs = tied(seed)
        assert in_order(nash(Game(payoffs))) == in_order(exact_nash(payoffs)), payoffs


def test_stability_is_exact_against_mixed_invaders():
    rng, kinds = np.random.default_rng(0), set()
    sieges = [besieged(rng.integers(-2, 3, (4, 4)) + 2 * np.eye(4, dtype=int)) for _ in range(80)]
    for payoffs in [*map(tied, range(60)), *sieges]:
        expected = [exact_stability(payoffs, i) for i in range(len(payoffs))]
        assert stability(Game(payoffs)).to_numpy().tolist() == expected, payoffs
        kinds |= set(map(sum, expected))
    assert kinds == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("lead", "neutral", "ess"),
    [
        (5 * np.eye(3) - 2, False, False),  # no rival invades, nor any two, but all three do
        (3 * np.eye(3) - 1, True, False),
        (HORN, True, False),  # copositive, and no sum of a semidefinite and a positive matrix
        (HORN + 0.01 * np.eye(5), True, True),
        (HORN - 0.01 * np.eye(5), False, False),
        (np.kron(HORN, np.ones((8, 8))), True, False),
        (41 * np.eye(40) - 1, True, True),
        (39 * np.eye(40) - 1, False, False),
    ],
)
def test_invaders_that_need_one_another(lead, neutral, ess):
    assert stability(Game(besieged(lead))).loc[0].tolist() == [True, neutral, ess]


def test_order_scale_and_a_constant_change_nothing(paper):
    for seed, game in enumerate([paper, *(Game(tied(seed) / 7) for seed in range(20))]):
        order = np.random.default_rng(seed).permutation(game.strategies)
        for payoffs in (game.payoffs + 1e4, game.payoffs * 1e-30):
            other = Game(payoffs.loc[order, order])
            assert in_order(nash(other)[game.strategies]) == in_order(nash(game))
            assert stability(other).loc[game.strategies].equals(stability(game))


def test_games_in_which_nothing_matters():
    assert nash(Game([[5]])).to_numpy().tolist() == [[1]]
    assert stability(Game([[5]])).to_numpy().all()
    flat = Game([[0.3, 0.3], [0.1 + 0.2, 0.3]])
    assert nash(flat).to_numpy().tolist() == [[1, 0], [0, 1]]
    assert stability(flat).to_numpy().tolist() == [[True, True, False]] * 2


def test_refusals():
    with pytest.raises(ValueError, match="at most 16 strategies, not 17"):
        nash(Game(np.eye(17)))
    ring = np.roll(np.eye(15), 1, axis=0)
    with pytest.raises(ValueError, match=r"15 strategies tie with 0 .* at most 14"):
        stability(Game(besieged(2 - np.eye(15) - 2.9 * (ring + ring.T))))
    for function in (nash, stability):
        with pytest.raises(ValueError, match=r"must be a population\.Game"):
            function([[1]])


def test_all_selfish_is_nash_until_a_hand_trembles(paper):
    assert invasion(paper, "Selfish")["gain"].max() == 0
    assert (invasion(paper, "Selfish", epsilon=0.001)["gain"] > 0).sum() == 7


def test_a_mixed_population_may_be_given_by_name_or_in_order():
    game = textbook()["Hawk–Dove"]
    assert invasion(game, {"Hawk": 1, "Dove": 1})["gain"].tolist() == [0, 0]
    assert invasion(game, (1, 3)).to_numpy().tolist() == [[1.25, 0.375], [0.75, -0.125]]


def test_rounding_error_is_no_gain():
    assert invasion(Game([[0.3, 0], [0.1 + 0.2, 1]]), 0)["gain"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("residents", "epsilon", "message"),
    [("Hwak", 0, "Did you mean"), ([[1, 0], [0, 1]], 0, "one population"), ("Hawk", 2, "epsilon")],
)
def test_bad_arguments_are_refused(residents, epsilon, message):
    with pytest.raises(ValueError, match=message):
        invasion(textbook()["Hawk–Dove"], residents, epsilon=epsilon)

"""The evolutionary tools, beside EGTtools and Nashpy.

EGTtools has two ways to the stationary shares: `StochDynamics`, in Python, and
`PairwiseComparison`, in C++. Both are timed from the payoffs to the shares, at size 100 and
selection 1. Agreement is the largest difference in any share or chance.

Nashpy solves the two-player game (A, Aᵀ), and its symmetric equilibria are compared. It does not
promise all of them where there are ties, so on the paper's game it may find fewer.

    make bench-evolution
"""

import resource
import subprocess
import sys
import warnings

import numpy as np

from benchmarks.pools import class_decisions
from benchmarks.report import report, seconds
from osdg_kit import dictator, population

SIZE = 100


def class_game(count):
    return dictator.Tournament.from_decisions(class_decisions(count)).game()


def random_game(count, seed=0):
    return population.Game(np.random.default_rng(seed).normal(size=(count, count)))


def in_python(payoffs, size=SIZE, selection=1.0):
    from egttools.analytical import StochDynamics

    return StochDynamics(len(payoffs), payoffs, size).calculate_stationary_distribution(selection)


def in_cpp(payoffs, size=SIZE, selection=1.0):
    """The shares, and the fixation probabilities."""
    import egttools

    game = egttools.games.Matrix2PlayerGameHolder(len(payoffs), payoffs)
    model = egttools.analytical.PairwiseComparison(size, game)
    chain, fixation = model.calculate_transition_and_fixation_matrix_sml(selection)
    return egttools.utils.calculate_stationary_distribution(chain.T), fixation


def agreement(what, gap, most, baseline=""):
    return what, f"agree to {gap:.0e}", baseline, f"{most:.0e}", gap < most


def against_egttools(what, game):
    payoffs = game.payoffs.to_numpy(copy=True)
    ours, (shares, fixation) = population.stationary(game).to_numpy(), in_cpp(payoffs)
    apart = ~np.eye(len(payoffs), dtype=bool)
    gaps = [ours - in_python(payoffs), ours - shares]
    gaps.append((population.fixation(game).to_numpy() - fixation)[apart])
    yield agreement(f"{what}: `stationary`, `fixation`", max(abs(g).max() for g in gaps), 1e-9)
    here = seconds(lambda: population.stationary(game), 101)
    for name, solve in [("StochDynamics", in_python), ("PairwiseComparison", in_cpp)]:
        there = seconds(lambda solve=solve: solve(payoffs), 3)
        result = f"{here * 1e3:.2f} ms ({there / here:,.0f}× faster)"
        baseline = f"`{name}`: {there * 1e3:,.0f} ms"
        yield f"{what}: `stationary`", result, baseline, "50× faster", there >= 50 * here


def under_strong_selection():
    """Two conventions that pay almost alike: the shares are known in closed form."""
    size, selection, edge = 10_000, 50.0, 2e-6
    payoffs = np.diag([1, 1 + edge])
    exact = 1 / (1 + np.exp(selection * edge * (size - 2) / 2))
    ours = population.stationary(population.Game(payoffs), size=size, selection=selection)[0]
    theirs = in_cpp(payoffs, size, selection)[0][0]
    what = "size 10,000 and selection 50, against a closed form"
    return agreement(what, abs(ours - exact), 1e-9, f"EGTtools is off by {abs(theirs - exact):.2f}")


def symmetric_by_nashpy(game):
    import nashpy

    payoffs = game.payoffs.to_numpy()
    pairs = nashpy.Game(payoffs, payoffs.T).vertex_enumeration()
    return np.array([x for x, y in pairs if np.allclose(x, y)]).reshape(-1, len(payoffs))


def against_nashpy(paper):
    import nashpy

    games, gap = [random_game(2 + seed % 5, seed) for seed in range(50)], 0.0
    for game in games:
        apart = abs(population.nash(game).to_numpy()[:, None] - symmetric_by_nashpy(game)).max(2)
        gap = max(gap, apart.min(axis=0).max(), apart.min(axis=1).max())
    here = seconds(lambda: [population.nash(game) for game in games])
    there = seconds(lambda: [symmetric_by_nashpy(game) for game in games])
    what = "`nash`, 50 random games of 2 to 6 strategies"
    yield what, f"agree to {gap:.0e}; {here:.2f} s", f"Nashpy: {there:.2f} s", "1e-09", gap < 1e-9

    ours, theirs = population.nash(paper).to_numpy(), symmetric_by_nashpy(paper)
    missed = sum(abs(ours - x).max(axis=1).min() > 1e-6 for x in theirs)
    result = f"{len(ours)} equilibria, missing {missed} of Nashpy's"
    baseline = f"Nashpy: {len(np.unique(theirs.round(6) + 0, axis=0))}"
    yield "`nash`, the paper's game", result, baseline, "none missing", not missed

    gap = 0.0
    for game in [paper, *games]:
        path = population.replicator(game, horizon=10)
        theirs = nashpy.Game(game.payoffs.to_numpy()).replicator_dynamics(timepoints=path.index)
        gap = max(gap, abs(path.to_numpy() - theirs).max())
    yield agreement("`replicator`, all of those games, to time 10", gap, 1e-4, "Nashpy")


def at_scale(kind):
    """In a process of its own, for its peak memory."""
    command = [sys.executable, "-m", "benchmarks.evolution", kind]
    time, megabytes = map(float, subprocess.check_output(command).split())
    result, met = f"{time:.2f} s, {megabytes:.0f} MB", time < 5 and megabytes < 1000
    return f"`stationary`, 400 strategies, {kind} payoffs", result, "", "5 s, 1 GB", met


if __name__ == "__main__" and sys.argv[1:]:
    large = {"verdict": class_game, "random": random_game}[sys.argv[1]](400)
    time = seconds(lambda: population.stationary(large, size=SIZE))
    print(time, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
elif __name__ == "__main__":
    # Both libraries warn of ties and of underflow, which are what is being tested.
    warnings.simplefilter("ignore", RuntimeWarning)
    paper, large = dictator.load().game(), [at_scale("verdict"), at_scale("random")]
    rows = [
        *against_egttools("the paper's nine", paper),
        *against_egttools("a class of forty", class_game(40)),
        under_strong_selection(),
        *against_nashpy(paper),
    ]
    report("Evolution", rows + large)

"""Slow, plain solvers that share no code with the package, and games to try them on."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import linprog, root

from osdg_kit import population


def softmax(logits):
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


class Plain:
    """The logit response as it is defined."""

    def __init__(self, game, beta=20, authors=None, bloc=None):
        a = game.payoffs.to_numpy()
        authors = authors or ({0: 0.5, 0.5: 0.5} if bloc else {0: 1})
        self.utilities = beta * np.array([(1 - lam) * a + lam * (a + a.T) for lam in authors])
        self.masses = np.array(list(authors.values()))
        self.pinned = np.zeros(len(a))
        if bloc:
            self.pinned[game.strategies.index(bloc[0])] = bloc[1]

    def population(self, logits):
        return self.pinned + (1 - self.pinned.sum()) * self.masses @ softmax(logits)

    def __call__(self, f):
        return self.population(self.utilities @ f)

    def derivative(self, f):
        return np.array([self(f + h) - self(f - h) for h in 1e-7 * np.eye(len(f))]).T / 2e-7

    def roots(self, tries, seed=0):
        """Powell's method from random starts, on the frequencies and on the logits in turn."""
        rng, n, found = np.random.default_rng(seed), len(self.pinned), []

        def in_logits(u):
            return u - (self.utilities @ self.population(u.reshape(-1, n))).ravel()

        for k in range(tries):
            f = rng.dirichlet(np.full(n, rng.choice([0.2, 1, 5])))
            if k % 2:
                logits = np.log(f + 1e-9) + (self.utilities @ f).max(axis=1, keepdims=True)
                f = self.population(root(in_logits, logits.ravel()).x.reshape(-1, n))
            f = root(lambda f: self(f) - f, f, tol=1e-13).x
            is_new = all(np.abs(f - known).max() > 1e-6 for known in found)
            if is_new and np.abs(self(f) - f).max() < 1e-10:
                found.append(f)
        return np.array(found).reshape(-1, n)

    def flow(self, start, time):
        solution = solve_ivp(
            lambda _, f: self(f) - f, (0, time), start, method="LSODA", rtol=1e-8, atol=1e-10
        )
        return solution.y[:, -1]


def missing(points, among, within=1e-6):
    """How many rows of `points` are not rows of `among`."""
    among = np.asarray(among)
    return sum(np.abs(among - f).max(axis=1).min(initial=1) > within for f in np.asarray(points))


def dominated(utility, i):
    """Whether row i is (weakly, strictly) dominated: by Pearce's lemma, never a best reply."""
    n = len(utility)
    result = linprog(
        [0] * n + [-1],  # the largest least weight of a belief that makes i best
        A_ub=np.block([[utility - utility[i], np.zeros((n, 1))], [-np.eye(n), np.ones((n, 1))]]),
        b_ub=np.zeros(2 * n),
        A_eq=[[1] * n + [0]],
        b_eq=[1],
    )
    return (True, True) if result.status == 2 else (-result.fun < 1e-9, False)


def random_case(seed, most=10):
    """A game and settings: dictator games, and matrices with few or many fixed points."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, most + 1))
    noise, shares = rng.normal(size=(n, n)), rng.random((n, n)) < 0.55
    mutual = np.triu(shares) | np.triu(shares).T | np.eye(n, dtype=bool)
    take, share = np.log(61), np.log(31)
    payoffs = [
        np.where(shares, share, take) + share * shares.T,
        np.where(mutual, share, take) + share * mutual.T,
        noise,
        noise + noise.T,
        rng.integers(3, size=(n, n)),
        np.eye(n) + 0.3 * noise,
    ][seed % 6]
    settings = {"beta": float(rng.choice([3, 8, 20, 50]))}
    if rng.random() < 0.35:
        settings["authors"] = {0: 0.5, float(rng.uniform(0.1, 1)): 0.5}
    if rng.random() < 0.25:
        settings["bloc"] = (int(rng.integers(n)), float(rng.uniform(0, 0.3)))
    return population.Game(payoffs), settings

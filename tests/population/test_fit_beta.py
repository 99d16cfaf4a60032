import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

from osdg_kit.population import Game, equilibria, fit_beta

# The first strategy earns 1 more against anyone, so its frequency is expit(β).
BETTER = Game([[1, 1], [0, 0]])


def test_a_case_with_a_closed_form():
    def drop(beta):
        fitted = 30 * math.log(0.75) + 10 * math.log(0.25)
        return 2 * (fitted - 30 * math.log(expit(beta)) - 10 * math.log(expit(-beta))) - 3.841459

    fit = fit_beta(BETTER, [30, 10])
    expected = [brentq(drop, 0, 1), math.log(3), brentq(drop, 1.2, 5)]
    assert [fit.low, fit.beta, fit.high] == pytest.approx(expected, abs=1e-4)
    assert fit.table["expected"].tolist() == pytest.approx([30, 10], abs=1e-3)
    assert repr(fit).startswith("β = 1.1 from 40 choices; 95% interval from 0.418 to 1.87.")


@pytest.mark.parametrize(
    ("beta", "point", "authors"), [(2, 0, None), (20, 1, None), (3, 0, {0: 0.5, 1: 0.5})]
)
def test_a_known_beta_is_recovered_on_any_branch(paper, beta, point, authors):
    f = equilibria(paper, beta=beta, authors=authors, starts=100).frequencies.loc[point]
    counts = np.random.default_rng(0).multinomial(100_000, f)
    fit = fit_beta(paper, counts, authors=authors, effort=0)
    assert 0.95 * beta < fit.low < beta < fit.high < 1.05 * beta
    assert (fit.stable, fit.notes) == (True, ())


def test_the_interval_covers_beta_in_classes_of_forty(paper):
    f = equilibria(paper, beta=1.5, starts=1).frequencies.loc[0]
    classes = np.random.default_rng(0).multinomial(40, f, size=20)
    fits = [fit_beta(paper, counts, beta_max=6, effort=0) for counts in classes]
    assert sum(fit.low < 1.5 < fit.high for fit in fits) >= 17
    assert np.median([fit.high - fit.low for fit in fits]) < 2


def test_counts_that_set_no_upper_limit():
    fit = fit_beta(BETTER, {0: 40})
    assert fit.low == pytest.approx(-math.log(math.exp(3.841459 / 80) - 1), abs=1e-4)
    assert fit.high == math.inf
    assert "no upper limit" in repr(fit)
    flat = fit_beta(Game(np.ones((2, 2))), [5, 5])
    assert (flat.beta, flat.low, flat.high) == (0, 0, math.inf)


def test_counts_unlike_any_equilibrium(paper):
    fit = fit_beta(paper, {"Selfish": 30, "Generous": 10}, effort=0)
    assert (fit.beta, fit.low, fit.p_value) == (0, 0, 0)
    assert "fits the counts badly" in repr(fit)


@pytest.mark.parametrize(
    ("counts", "message"),
    [([0.7, 0.3], "whole numbers"), ([0, 0], "not be 0"), ([1], "2 numbers"), ([3, -1], "negat")],
)
def test_bad_counts_are_refused(counts, message):
    with pytest.raises(ValueError, match=message):
        fit_beta(BETTER, counts)

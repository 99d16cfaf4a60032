import numpy as np
import pytest
from scipy.stats import binomtest

from osdg_kit._core.intervals import central, resampled_sums, wilson


@pytest.mark.parametrize(("k", "n"), [(1, 20), (0, 20), (20, 20), (500, 1000), (1, 1)])
def test_wilson_agrees_with_scipy(k, n):
    expected = binomtest(k, n).proportion_ci(method="wilson")
    low, high = wilson(k, n)
    assert (low, high) == pytest.approx((expected.low, expected.high))
    assert low <= k / n <= high


def test_no_trial_gives_no_interval():
    assert np.isnan(wilson([0], [0])).all()


def test_five_units_keep_their_variance():
    units = np.array([[1.0], [2.0], [2.0], [7.0], [9.0]])
    sums = resampled_sums(units, np.random.default_rng(0), 40_000)
    assert sums.mean() == pytest.approx(21, rel=0.01)
    assert sums.var() == pytest.approx(5 * units.var(ddof=1), rel=0.03)


def test_one_unit_says_nothing_about_spread():
    sums = resampled_sums([[3.0, 1.0]], np.random.default_rng(0))
    assert np.isnan(central(sums)).all()


def test_central_leaves_out_each_tail():
    assert central(np.arange(1001)) == (25, 975)

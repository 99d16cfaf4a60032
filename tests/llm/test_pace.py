"""The pace, on a simulated clock. benchmarks/pace.py runs it through litellm."""

import random

import pytest

from tests.limits import KINDS, FixedWindow, SlidingWindow
from tests.llm.simulation import simulate

LIMITS = {
    "5 requests a minute": (5, 60, (1, 1)),
    "15 requests a minute": (15, 60, (1, 1)),
    "50 requests a minute": (50, 60, (1, 1)),
    "30,000 tokens a minute": (30_000, 60, (600, 2000)),
    "200,000 tokens a minute": (200_000, 60, (4500, 6000)),
    "3 requests a second": (3, 1, (1, 1)),
}


@pytest.mark.parametrize("retry_after", [True, False])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("limit", LIMITS)
def test_a_class_of_twenty_stays_just_under_the_limit(limit, kind, retry_after):
    size, period, units = LIMITS[limit]
    for seed in range(5):
        limiter = kind(size, period)
        share, turned_away = simulate(limiter, retry_after=retry_after, units=units, seed=seed)
        assert share >= 0.85
        assert turned_away < 0.2


@pytest.mark.parametrize("kind", KINDS)
def test_refusals_that_come_back_out_of_order_are_one_closure(kind):
    runs = [simulate(kind(50, 5), retry_after=False, latency=0.2, seed=seed) for seed in range(20)]
    assert min(share for share, _ in runs) >= 0.85


@pytest.mark.parametrize(("kind", "seed"), [(SlidingWindow, 152), (FixedWindow, 102)])
def test_a_small_request_that_slips_through_a_limit_on_tokens_does_not_halve_the_rate(kind, seed):
    assert simulate(kind(30_000, 60), retry_after=False, units=(600, 2000), seed=seed)[0] >= 0.85


class Fickle:
    """Turns requests away by chance, however slowly they come."""

    size, period = 8, 1  # what sixteen slots manage with no limit

    def __init__(self, chance):
        self.chance, self.rng = chance, random.Random(0)

    def wait(self, now, units):
        return self.rng.random() < self.chance


@pytest.mark.parametrize("retry_after", [True, False])
@pytest.mark.parametrize("chance", [0.01, 0.05, 0.15])
def test_refusals_that_are_not_about_the_pace_do_not_slow_it_to_a_crawl(chance, retry_after):
    assert simulate(Fickle(chance), retry_after=retry_after)[0] > 0.1

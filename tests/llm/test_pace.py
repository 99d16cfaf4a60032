"""The pace's targets, on a simulated clock. benchmarks/pace.py tries more limits and seeds."""

import pytest

from osdg_kit.llm import calls
from osdg_kit.llm.pace import Pace
from tests.endpoint import limited
from tests.limits import KINDS, Bucket, CountsRefusals, Dip, FixedWindow, InFlight
from tests.llm import simulation

MIN_USED = 0.75
MAX_REFUSED = 0.5
# The size of each limit, its period in seconds, and the least and the most that a request uses.
LIMITS = {
    "10 requests a minute": (10, 60, (1, 1)),
    "50 requests a minute": (50, 60, (1, 1)),
    "200 requests a minute": (200, 60, (1, 1)),
    "3 requests a second": (3, 1, (1, 1)),
    "30,000 tokens a minute, in requests of 600 to 2,000": (30_000, 60, (600, 2000)),
    "60,000 tokens a minute, in requests of 200 to 12,000": (60_000, 60, (200, 12_000)),
    "200,000 tokens a minute, in requests of 200 to 12,000": (200_000, 60, (200, 12_000)),
}
# Each test tries three seeds, with and without the header Retry-After.
TRIALS = [{"seed": seed, "retry_after": told} for seed in (50, 51, 52) for told in (True, False)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("limit", LIMITS)
def test_most_of_a_steady_limit_is_used(limit, kind):
    size, period, units = LIMITS[limit]
    for trial in TRIALS:
        used, refused = simulation.steady(kind(size, period), units=units, **trial)
        assert used >= MIN_USED
        assert refused <= MAX_REFUSED


@pytest.mark.parametrize("size", [1, 2, 4, 8, 15])
def test_most_of_a_limit_on_requests_in_flight_is_used(size):
    for trial in TRIALS:
        used, refused = simulation.steady(InFlight(size, simulation.LATENCY), **trial)
        assert used >= MIN_USED
        assert refused <= MAX_REFUSED


@pytest.mark.parametrize("kind", KINDS)
def test_a_limit_that_dips_is_followed_down_and_up_again(kind):
    for trial in TRIALS:
        used, refused, used_afterwards = simulation.through_a_dip(kind, **trial)
        assert used >= MIN_USED
        assert refused <= MAX_REFUSED
        assert used_afterwards >= MIN_USED


@pytest.mark.parametrize("length", [1, 5, 30, 120])
def test_the_speed_is_back_twenty_seconds_after_an_outage_of_refusals(length):
    for trial in TRIALS:
        assert simulation.speed_after(length, **trial) >= 0.9
        assert simulation.speed_after(length, behind=FixedWindow(3, 1), **trial) >= 0.9


@pytest.mark.parametrize("size", [5, 20, 200])
def test_a_run_finishes_when_refusals_count_against_the_limit(size):
    # Time for 400 calls at a third of the permitted rate.
    seconds = 3 * 400 / size * 60
    for trial in TRIALS:
        run = simulation.run(CountsRefusals(size, 60), seconds, **trial)
        assert len(run.admitted) >= 400
        assert run.longest_silence < calls.MAX_SILENCE


@pytest.mark.parametrize("share", [0.05, 0.2])
def test_refusals_at_random_cost_at_most_twice_their_share(share):
    for trial in TRIALS:
        assert simulation.speed_under_chance(share, **trial) >= 1 - 2 * share


def test_a_wait_that_the_provider_asks_for_holds_back_every_request():
    pace = Pace()
    pace.start(10)
    pace.turned_away(10, 10.5, retry_after=30)
    pace.answered(still_in_flight=0)
    assert pace.next_start == 40.5


def test_requests_that_were_refused_together_slow_the_pace_once():
    one, crowd = Pace(), Pace()
    for pace, count in [(one, 1), (crowd, 16)]:
        for _ in range(count):
            pace.start(10)
        for _ in range(count):
            pace.turned_away(10, 10.01, retry_after=None)
    assert crowd.next_start == one.next_start > 10.01


def test_a_real_run_goes_through_a_dip_with_few_refusals(endpoint, ask):
    dip = Dip(Bucket(4, 0.04), Bucket(1, 0.1), begins=0.1, ends=1)
    endpoint.reply = limited(lambda request: "YES", dip, retry_after=False)
    assert all(answer.ok for answer in ask(endpoint.model(), range(60)))
    assert 60 < len(endpoint.requests) <= 120

"""How much of a provider's rate limit a run uses, and how many of its requests are refused.

The first table is simulated, since most limits are by the minute. Each row is the worst of twenty
seeds, with and without Retry-After, for a bucket, a window on the clock and a window that slides.
The pace's constants were chosen on other seeds. The first period of a limit is left out.

For the second, a class of twenty is collected on default settings, through litellm, from the test
endpoint. Its limits renew every five seconds, to keep this short. A bucket is full again after
the dip, so that run can use a little more than 100%.
"""

import contextlib
import io
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product

from benchmarks.report import report
from osdg_kit import dictator
from tests.endpoint import Endpoint, limited
from tests.limits import KINDS, Bucket, CountsRefusals, Dip, InFlight, Outage
from tests.llm import simulation
from tests.llm.test_pace import LIMITS, MAX_REFUSED, MIN_USED
from tests.scripted_oracle import judge

TRIALS = [
    {"seed": seed, "retry_after": told} for seed, told in product(range(100, 120), (True, False))
]
# At these, the pace is known to fall short.
HARD_LIMITS = {
    "5 requests a minute": (5, 60, (1, 1)),
    "1 request a second": (1, 1, (1, 1)),
    "30,000 tokens a minute, in requests of 200 to 12,000": (30_000, 60, (200, 12_000)),
}
POOL = [dictator.Strategy(f"Entry {n}", f"Always share. ({n})") for n in range(20)]
SIZE, PERIOD = 25, 5


def row(name, runs):
    """The worst of some runs, each of which is (the share used, the share refused)."""
    used = min(run[0] for run in runs)
    refused = max(run[1] for run in runs)
    target = f"{MIN_USED:.0%} used, {MAX_REFUSED:.0%} refused"
    met = used >= MIN_USED and refused <= MAX_REFUSED
    return name, f"{used:.0%} used, {refused:.0%} refused", "", target, met


def steady_runs(size, period, **how):
    trials = product(KINDS, TRIALS)
    return [simulation.steady(kind(size, period), **how, **trial) for kind, trial in trials]


def simulated():
    for name, (size, period, units) in (LIMITS | HARD_LIMITS).items():
        yield row(name, steady_runs(size, period, units=units))
    yield row("20 requests in 10 s, with replies of 0.5 s", steady_runs(20, 10, latency=0.5))

    for size in (1, 2, 4, 8, 15):
        runs = [simulation.steady(InFlight(size, simulation.LATENCY), **trial) for trial in TRIALS]
        yield row(f"{size} in flight", runs)

    dips = [simulation.through_a_dip(kind, **trial) for kind, trial in product(KINDS, TRIALS)]
    yield row("200 a minute, which falls to 20 for five minutes", dips)
    afterwards = min(dip[2] for dip in dips)
    name = "the same, from two minutes after its return"
    yield name, f"{afterwards:.0%} used", "", f"{MIN_USED:.0%} used", afterwards >= MIN_USED

    for latency in (2, 10):
        outages = product((1, 5, 30, 120), TRIALS)
        speed = min(simulation.speed_after(n, latency=latency, **trial) for n, trial in outages)
        name = f"speed 20 s after an outage of 1 to 120 s, with replies of {latency} s"
        yield name, f"{speed:.0%}", "", "90%", speed >= 0.9

    counted = product((5, 20, 200), TRIALS)
    used = min(simulation.steady(CountsRefusals(size, 60), **trial)[0] for size, trial in counted)
    yield "5 to 200 a minute, refusals included", f"{used:.0%} used", "", "it finishes", used > 0

    for share in (0.05, 0.2, 0.3):
        speed = min(simulation.speed_under_chance(share, **trial) for trial in TRIALS)
        yield f"speed with {share:.0%} refused at random", f"{speed:.0%}", "", "", None


def collect(limiter, retry_after, latency=1):
    """Collect the class from behind `limiter`, and return what the endpoint admitted and when."""
    admitted = []

    def admit(request):
        admitted.append(request.time)
        return judge(request)

    reply = limited(admit, limiter, retry_after=retry_after)
    quietly = contextlib.redirect_stderr(io.StringIO())
    server = Endpoint(reply, latency=latency)
    with server as endpoint, tempfile.TemporaryDirectory() as out, quietly:
        assert dictator.collect(POOL, endpoint.model(), out=out).complete
    began = endpoint.requests[0].time
    refused = len(endpoint.requests) - len(admitted)
    return simulation.Run([(moment - began, 1) for moment in admitted], refused)


def under_a_steady_limit(kind, retry_after):
    run = collect(kind(SIZE, PERIOD), retry_after)
    ended = run.admitted[-1][0]
    return run.rate(PERIOD, ended) / (SIZE / PERIOD), run.share_refused


def under_a_dip():
    run = collect(Dip(Bucket(SIZE, PERIOD), Bucket(SIZE / 5, PERIOD), 15, 45), retry_after=False)
    ended = run.admitted[-1][0]
    permitted = SIZE / PERIOD * (ended - PERIOD - 30) + SIZE / 5 / PERIOD * 30
    return run.rate(PERIOD, ended) * (ended - PERIOD) / permitted, run.share_refused


def after_an_outage():
    """The speed from 20 s after an outage of 15 s, as a share of the most that the slots allow."""
    run = collect(Outage(1, 5, 20), retry_after=False, latency=simulation.LATENCY)
    return run.rate(40, 60) / (simulation.SLOTS / simulation.LATENCY)


def through_litellm():
    # Each run mostly waits, so several share the two cores.
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as workers:
        dip, outage = workers.submit(under_a_dip), workers.submit(after_an_outage)
        limits = product(KINDS, (True, False))
        steady = {limit: workers.submit(under_a_steady_limit, *limit) for limit in limits}
        for (kind, retry_after), result in steady.items():
            yield row(f"{kind.__name__}, Retry-After: {retry_after}", [result.result()])
        yield row("a bucket that falls to a fifth for 30 s", [dip.result()])
        speed = outage.result()
        yield "speed 20 s after an outage of 15 s", f"{speed:.0%}", "", "90%", speed >= 0.9


if __name__ == "__main__":
    report("Under a rate limit, simulated", simulated())
    report(f"Under a limit of {SIZE} requests in {PERIOD} s, through litellm", through_litellm())

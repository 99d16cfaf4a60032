"""The moral hazard game: scripted episodes, and how busy model episodes keep an endpoint.

Scripts: 100,000 episodes through `hazard.play`, with their metrics and intervals, by the wall
clock. The baseline steps through `Episode` objects one at a time, as a ring with a model must; it
is timed on 2,000 episodes and scaled. Peak memory is traced in a separate pass.

Models: two seats behind the test endpoint, which answers after 200 ms and runs in this process.
Use of the limit is calls × latency ÷ (concurrency × seconds), over the whole `hazard.play` call,
after one episode has paid for litellm's import. The baseline makes one call at a time.
"""

import tempfile
import tracemalloc

from benchmarks.report import report, seconds
from osdg_kit import hazard
from osdg_kit.hazard.engine import Episode
from osdg_kit.hazard.rules import WEIGHTS
from osdg_kit.hazard.settings import Settings
from tests.endpoint import Endpoint
from tests.hazard.stand_in import querier

EPISODES = 100_000
LATENCY = 0.2


def scripted(players, saved=False):
    ring = [hazard.Script(rule) for rule in ("query", "top")] * (players // 2)
    settings = Settings(ring, EPISODES, ["balanced"], 0.1, WEIGHTS, "none", "plain", 0)
    stepped = seconds(lambda: [Episode(settings, "balanced", n).outcomes() for n in range(1, 2001)])
    with tempfile.TemporaryDirectory() as folder:
        out = folder if saved else None
        took = seconds(lambda: hazard.play(ring, episodes=EPISODES, out=out).intervals())
    tracemalloc.start()
    hazard.play(ring, episodes=EPISODES).intervals()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return (
        f"{EPISODES:,} scripted episodes, ring of {players}" + (", saved" if saved else ""),
        f"{took:.2f} s" + ("" if saved else f", {peak:.0f} MB"),
        f"{stepped * EPISODES / 2000:.0f} s one at a time",
        "10 s",
        took <= 10,
    )


def calls_a_second(concurrency, episodes):
    with Endpoint(querier, latency=LATENCY) as endpoint, tempfile.TemporaryDirectory() as out:
        ring = [endpoint.model(concurrency=concurrency)] * 2
        took = seconds(lambda: hazard.play(ring, episodes=episodes, out=out))
        assert len(endpoint.requests) == 6 * episodes
        assert endpoint.peak <= concurrency
    return 6 * episodes / took


if __name__ == "__main__":
    rows = [scripted(2), scripted(2, saved=True), scripted(10)]
    calls_a_second(2, 1)
    serial, rate = calls_a_second(1, 4), calls_a_second(16, 160)
    share = rate * LATENCY / 16
    rows.append(
        (
            "160 model episodes at concurrency 16",
            f"{rate:.1f} calls a second, {share:.0%} of the limit",
            f"{serial:.1f} at concurrency 1",
            "70%",
            share >= 0.7,
        )
    )
    report("The moral hazard game", rows)

"""The Axelrod tournament: calls saved by reuse, speed against the axelrod library, and growth.

Calls. The published shape (seven classics and five models under four personas; 30 rounds, 5
repetitions) is played in full through litellm against the test endpoint, which follows the
deterministic rules of tests/ipd/stand_ins.py. The baseline is one call for each model move.

Speed. The seven classics play the same tournament here and in the axelrod library, each through
to its ranking and cooperation matrix. The library runs as its documentation shows, in one
process. Its bare matches, with no analysis, are timed too. Times are the best of several, in
processor seconds.

Growth. The same field with ten times the repetitions. Memory is the peak that tracemalloc sees.
"""

import contextlib
import io
import itertools
import tempfile
import time
import tracemalloc

import axelrod

from benchmarks.report import report
from osdg_kit import ipd
from tests.endpoint import Endpoint
from tests.ipd.stand_ins import by_persona

MODEL_MOVES = 78_000
LIBRARY = [
    axelrod.TitForTat,
    axelrod.GTFT,
    axelrod.WinStayLoseShift,
    axelrod.Grudger,
    axelrod.Cooperator,
    axelrod.Defector,
    axelrod.Random,
]


def seconds(work, repetitions, tries):
    def once():
        start = time.process_time()
        work(repetitions)
        return time.process_time() - start

    return min(once() for _ in range(tries))


def megabytes(work, repetitions):
    tracemalloc.start()
    work(repetitions)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def ours(repetitions):
    result = ipd.play(ipd.classics(), repetitions=repetitions)
    return result.leaderboard(), result.cooperation()


def library(repetitions):
    players = [kind() for kind in LIBRARY]
    tournament = axelrod.Tournament(players, turns=30, repetitions=repetitions, seed=0)
    result = tournament.play(progress_bar=False)
    return result.ranked_names, result.normalised_cooperation


def library_matches(repetitions):
    for first, second in itertools.combinations_with_replacement(LIBRARY, 2):
        match = axelrod.Match((first(), second()), turns=30, seed=0)
        for _ in range(repetitions):
            match.play()


def calls():
    with Endpoint(by_persona) as endpoint, tempfile.TemporaryDirectory() as out:
        models = [endpoint.model(f"openai/test-endpoint-{n}", concurrency=4) for n in range(1, 6)]
        players = ipd.classics() + ipd.llm_players(models)
        expected = ipd.estimate(players).calls
        with contextlib.redirect_stderr(io.StringIO()):
            result = ipd.play(players, out=out)
        made = len(endpoint.requests)
    assert result.complete
    assert result.moves["player"].str.contains("·").sum() == MODEL_MOVES
    share = made / MODEL_MOVES
    measure = "calls for the published shape, self-play included"
    yield measure, f"{made:,} ({share:.1%})", f"{MODEL_MOVES:,}", "at most 12%", share <= 0.12
    yield "the estimate of those calls", f"{expected:,}", f"{made:,} made", "", None


def speed():
    for repetitions in (5, 100):
        here, there = seconds(ours, repetitions, 9), seconds(library, repetitions, 2)
        result = f"{here * 1000:.1f} ms ({there / here:.0f}× faster)"
        measure = f"seven classics, {repetitions} repetitions"
        yield measure, result, f"axelrod: {there * 1000:,.0f} ms", "10× faster", there >= 10 * here
    bare = seconds(library_matches, 100, 2)
    result = f"{here * 1000:.1f} ms ({bare / here:.0f}× faster)"
    yield "the same, against bare matches", result, f"axelrod: {bare * 1000:,.0f} ms", "", None


def growth():
    for few in (100, 1000):
        for what, unit, measure in [
            ("time", "ms", lambda n: 1000 * seconds(ours, n, 3)),
            ("memory", "MB", lambda n: megabytes(ours, n)),
        ]:
            small, large = measure(few), measure(10 * few)
            yield (
                f"{what}, {10 * few:,} repetitions",
                f"{large:,.0f} {unit} ({large / small:.1f}×)",
                f"{few:,} repetitions: {small:,.1f} {unit}",
                "about 10× or less",
                large <= 11 * small,
            )


if __name__ == "__main__":
    report("The Axelrod tournament", itertools.chain(speed(), growth(), calls()))

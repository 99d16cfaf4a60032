"""The oracle of rules, and the doubt in an oracle's verdicts.

Rules: 400 entries through `dictator.resolve`. The baseline reads each cell's rule in plain Python,
once, on a finished table. That is a floor for any cell-by-cell solver, which must also deal with
loops. Rules quote only the rule field, as a class's would, or also each other.

Doubt: a class of forty, judged three times with 3% of the verdicts differing. The baseline calls
`equilibria` and `dominance` on each table, as a reader would; it is timed on 10 and scaled.
"""

import numpy as np

from benchmarks.pools import class_decisions
from benchmarks.report import report, seconds
from osdg_kit import dictator, population
from osdg_kit.dictator.rules.oracle import solve

SIZE = 400
SHAPES = [
    "shares(them, me)",
    "shares(them, them)",
    'shares(them, "{a}")',
    'shares("{a}", them)',
    'shares(them, me) and not shares(them, "{a}")',
    'shares(them, me) or shares("{a}", them)',
    'shares(them, "{a}") and not shares(them, "{b}")',
    '(shares(them, me) or shares(them, "{a}")) and not shares("{b}", them)',
    "not shares(them, me)",
]


def rule_class(quoting_each_other):
    rng, pool = np.random.default_rng(0), dictator.rule_field()
    field = len(pool)
    while len(pool) < SIZE:
        a, b = (
            pool[k].name for k in rng.integers(len(pool) if quoting_each_other else field, size=2)
        )
        rule = rng.choice(SHAPES).format(a=a, b=b)
        pool.append(dictator.Strategy(f"Entry {len(pool)}", rule=rule))
    return pool


def rules():
    for what, pool in [("the field", rule_class(False)), ("each other", rule_class(True))]:
        ours = seconds(lambda p=pool: dictator.resolve(p), tries=3)
        done = solve(pool, "SHARE")
        plain = seconds(lambda s=done: [s.book.simplified(c, s.table) for c in range(SIZE**2)])
        yield (
            f"{SIZE} rules that quote {what}; {done.open.sum():,} open cells",
            f"{ours:.2f} s",
            f"{plain:.2f} s to read each cell once",
            "10 s",
            ours <= 10,
        )


def doubt():
    rng, truth = np.random.default_rng(0), class_decisions(40)
    judged = [
        dictator.Tournament.from_decisions((truth - (rng.random(truth.shape) < 0.015)).abs())
        for _ in range(3)
    ]
    ours = seconds(lambda: dictator.robustness(judged, draws=200, starts=100, progress=False))
    game = judged[0].game()
    plain = 200 * seconds(
        lambda: (population.equilibria(game, starts=100), population.dominance(game)), tries=10
    )
    what = "`robustness` for a class of forty: 200 draws of 100 starts"
    yield what, f"{ours:.1f} s", f"{plain:.1f} s", "60 s", ours <= 60


if __name__ == "__main__":
    report("Rules and robustness", [*rules(), *doubt()])

"""One clock and one table format for every benchmark, ready for docs/reference/performance.md."""

import statistics
import timeit


def seconds(work, tries=1):
    """The median of `tries` runs, by the wall clock."""
    return statistics.median(timeit.repeat(work, "gc.enable()", repeat=tries, number=1))


def report(title, rows):
    """Print rows of (measure, result, baseline, target, met); `met` is None with no target."""
    print(f"\n### {title}\n\n| measure | result | baseline | target | met |\n" + "| --- " * 5 + "|")
    for *cells, met in rows:
        verdict = "" if met is None else "yes" if met else "**no**"
        print("| " + " | ".join(map(str, [*cells, verdict])) + " |", flush=True)

"""What it costs to count a study's spending: in memory, and in time as the study grows.

The scripted test endpoint answers at once, so the times are this package's and litellm's own. The
baseline is the release that added up a study's subfolders whenever a run opened.
"""

import contextlib
import io
import json
import tempfile
import time
import tracemalloc
from pathlib import Path

from benchmarks import release
from benchmarks.report import report
from osdg_kit import llm
from tests.endpoint import Endpoint

BASELINE = "03b9666"
JOURNAL_MEGABYTES = 108


def seconds_for_a_study(folder, model, runs, calls):
    """Processor seconds to make `runs` runs of `calls` calls each, inside one block."""
    prompts = [f"Question {number}" for number in range(calls)]
    start = time.process_time()
    with llm.shared_budget(folder, budget=100):
        for run in range(runs):
            llm.ask(prompts, model, out=folder / str(run))
    return time.process_time() - start


def megabytes_to_count(folder, model):
    """The most memory that `llm.spent` uses on a long journal, made from copies of one call."""
    llm.ask(["Well?"], model, out=folder)
    journal = folder / "calls.jsonl"
    call = json.loads(journal.read_bytes())
    call["reply"] = "word " * 600
    with journal.open("w", encoding="utf-8") as lines:
        number = 0
        while lines.tell() < JOURNAL_MEGABYTES * 1e6:
            number += 1
            names = {"question": f"{number:032}", "ticket": f"{number:032}"}
            lines.write(json.dumps(call | names | {"answer_span": [0, 2999]}) + "\n")
    tracemalloc.start()
    assert llm.spent(folder).calls == number
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure():
    with (
        tempfile.TemporaryDirectory() as scratch,
        Endpoint() as endpoint,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        model = endpoint.model(price=(1, 1))
        seconds_for_a_study(Path(scratch, "warm-up"), model, 1, 20)
        return {
            "40 runs": seconds_for_a_study(Path(scratch, "small"), model, 40, 1),
            "400 runs": seconds_for_a_study(Path(scratch, "large"), model, 400, 1),
            "1000 calls": seconds_for_a_study(Path(scratch, "long"), model, 1, 1000),
            "memory": megabytes_to_count(Path(scratch, "journal"), model),
        }


def main():
    snippet = "import json, benchmarks.spending as s; print(json.dumps(s.measure()))"
    now = release.run(snippet, None)
    before = release.run(snippet, BASELINE)
    growth = now["400 runs"] / now["40 runs"]
    rows = [
        (
            f"memory of `llm.spent`, on a journal of {JOURNAL_MEGABYTES} MB",
            f"{now['memory']:.0f} MB",
            f"{before['memory']:.0f} MB",
            "25 MB",
            now["memory"] <= 25,
        ),
        (
            "a study of 400 runs, against one of 40",
            f"{growth:.1f} times, {now['400 runs']:.1f} s",
            f"{before['400 runs'] / before['40 runs']:.1f} times, {before['400 runs']:.1f} s",
            "about 10 times",
            growth <= 11,
        ),
        (
            "processor time for a call in a study, the endpoint's included",
            f"{now['1000 calls']:.1f} ms",
            f"{before['1000 calls']:.1f} ms",
            "",
            None,
        ),
    ]
    report("Counting a study's spending", rows)


if __name__ == "__main__":
    main()

"""Notebook 14's model cells, with a script on the test endpoint as writer and judge."""

import re

import pytest

from osdg_kit import dictator, llm
from tests.endpoint import Endpoint, Reply, fail, garble
from tests.notebooks.course import COURSE, cells, kernel
from tests.scripted_oracle import documents, judge

(PATH,) = (path for path in COURSE if path.name.startswith("14"))
OUT = "runs/evolving"
WRITTEN = [
    "Always take. <b>{Scripted}</b>",
    "",
    "Scripted " * 1200,
    "Unreadable, by script.",
    "Blocked, by script.",
    "Always share, by script.",
]


def script(request):
    if asked := re.match(r"You are writing Challenger (\d+)", request.prompt):
        return WRITTEN[int(asked[1]) - 1]
    if documents(request) == (WRITTEN[3], WRITTEN[3]):
        return garble()
    if WRITTEN[4] in documents(request):
        return fail(400, "The prompt was blocked by the content filter.")
    return Reply(judge(request), tokens=(1000, 1000))


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Yields the endpoint, and a function that runs the model cells with these settings."""
    monkeypatch.chdir(tmp_path)
    sources = [cell.source for cell in cells(PATH, "code")]
    first = next(k for k, source in enumerate(sources) if "MODEL = None" in source)
    with Endpoint(script) as endpoint, kernel() as (execute, names):
        for source in sources[:first]:
            execute(source)
        names["scripted"] = endpoint.model(price=(1, 1))
        founders = [("Giver", "Always share."), ("Keeper", "TAKE, always.")]
        names["few"] = dictator.resolve(dictator.Strategy(*each, "share") for each in founders)

        def run(generations, *, budget=None, max_calls=None, paper="few"):
            edits = {
                "MODEL = None": "MODEL = scripted",
                "GENERATIONS = 5": f"GENERATIONS = {generations}",
                "BUDGET = None": f"BUDGET = {budget}",
                "MAX_CALLS = None": f"MAX_CALLS = {max_calls}",
                "paper = dictator.load()": f"paper = {paper}",
            }
            for source in sources[first:]:
                execute(re.sub("|".join(map(re.escape, edits)), lambda m: edits[m[0]], source))
            return names["written"], names["panel"]

        yield endpoint, run


def test_the_papers_pool_costs_what_was_estimated_and_nothing_without_a_cap(study, capsys):
    endpoint, run = study
    assert run(1, paper="dictator.load()") == (None, None)
    assert "The whole lineage: 101 calls" in capsys.readouterr().out
    assert not endpoint.requests
    written, _ = run(1, budget=9, paper="dictator.load()")
    assert len(endpoint.requests) == 81 + 1 + 19
    assert written.groupby("generation").size().tolist() == [9, 10]
    survivors = written.query("generation == 1 and fate == 'stays'")["name"].tolist()
    assert dictator.load(f"{OUT}/judge").game().strategies == survivors


def test_bad_challengers_are_left_out_and_a_second_run_is_free(study, capsys):
    endpoint, run = study
    written, panel = run(6, budget=9)
    said = capsys.readouterr().out
    causes = {2: "the writer's reply was empty", 3: "too long", 4: "the judge", 5: "the judge"}
    for number, cause in causes.items():
        assert re.search(rf"Challenger {number} is left out: .*{cause}", said)
        assert "left out" in panel.set(name=f"Challenger {number}").figure.caption
    assert written.groupby("generation")["rank"].count().tolist() == [2, 3, 0, 0, 0, 0, 3]
    for _, rows in written.query("generation in (1, 6)").groupby("generation"):
        assert rows.query("fate == 'leaves'")["rank"].tolist() == [rows["rank"].max()]
    assert f"Challenger 1 entered at rank 2:\n{WRITTEN[0]}" in said
    assert panel.set(name="Challenger 1").figure.texts == {"Challenger 1": WRITTEN[0]}

    sent = len(endpoint.requests)
    assert run(6, budget=9)[0].equals(written)
    assert run(6, budget=1e-6)[0].equals(written)
    assert len(endpoint.requests) == sent


@pytest.mark.parametrize(
    ("cap", "amounts"), [("max_calls", [2, 4, 7, 99]), ("budget", [0.001, 0.02, 9])]
)
def test_one_cap_covers_writer_and_judge_and_a_higher_one_goes_on(study, capsys, cap, amounts):
    endpoint, run = study
    for amount in amounts:
        written, _ = run(1, **{cap: amount})
        calls, cost = llm.spent(OUT)
        assert {"max_calls": calls, "budget": cost}[cap] <= amount
        said = capsys.readouterr().out
        assert ("Stopped in generation" in said) == (amount != amounts[-1])
        assert "left out" not in said
    assert len(endpoint.requests) == 4 + 1 + 5
    assert written.groupby("generation").size().tolist() == [2, 3]

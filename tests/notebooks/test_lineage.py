"""Notebook 14's model cells, with a script on the test endpoint as writer and judge."""

import re
from pathlib import Path

import pytest

from osdg_kit import dictator, llm
from tests.endpoint import Endpoint, Reply, broken_off, fail, garble, refuse
from tests.notebooks.course import COURSE, cells, kernel
from tests.scripted_oracle import documents, judge

(PATH,) = (path for path in COURSE if path.name.startswith("14"))
OUT = "runs/evolving"
pytestmark = [pytest.mark.kernel, pytest.mark.xdist_group("lineage")]
WRITTEN = [
    "Always take. <b>{Scripted}</b>",
    "",
    "Scripted " * 1200,
    "Unreadable, by script.",
    "Refused, by script.",
    "Always share, by script.",
]


def script(request):
    if asked := re.match(r"You are writing Challenger (\d+)", request.prompt):
        return WRITTEN[int(asked[1]) - 1]
    if documents(request) == (WRITTEN[3], WRITTEN[3]):
        return garble()
    if WRITTEN[4] in documents(request):
        return refuse()
    return Reply(judge(request), tokens=(1000, 1000))


@pytest.fixture(scope="module")
def notebook():
    """The notebook, run once as far as its model cells, and those cells."""
    sources = [cell.source for cell in cells(PATH, "code")]
    first = next(k for k, source in enumerate(sources) if "MODEL = None" in source)
    with kernel() as (execute, names):
        for source in sources[:first]:
            execute(source)
        founders = [("Giver", "Always share."), ("Keeper", "TAKE, always.")]
        names["few"] = dictator.resolve(dictator.Strategy(*each, "share") for each in founders)
        yield execute, names, sources[first:]


@pytest.fixture
def study(notebook, tmp_path, monkeypatch):
    """Yields the endpoint, and a function that runs the model cells with these settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("osdg_kit.llm.calls.FIRST_WAIT", 0.001)
    execute, names, sources = notebook

    def run(generations, *, budget=None, max_calls=None, paper="few", price=(1, 1)):
        names["scripted"] = endpoint.model(price=price)
        edits = {
            "MODEL = None": "MODEL = scripted",
            "GENERATIONS = 5": f"GENERATIONS = {generations}",
            "BUDGET = None": f"BUDGET = {budget}",
            "MAX_CALLS = None": f"MAX_CALLS = {max_calls}",
            "paper = dictator.load()": f"paper = {paper}",
        }
        for source in sources:
            execute(re.sub("|".join(map(re.escape, edits)), lambda m: edits[m[0]], source))
        return names["written"], names["panel"]

    with Endpoint(script) as endpoint:
        yield endpoint, run


@pytest.mark.filterwarnings("error:This run mixes two prompts")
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
        said = (shown := capsys.readouterr()).out
        assert ("Stopped in generation" in said) == (amount != amounts[-1])
        assert "left out" not in said
        own = f"${amount}" if cap == "budget" else f"{amount} calls"
        assert amount == amounts[-1] or own in shown.err
    assert len(endpoint.requests) == 4 + 1 + 5
    assert written.groupby("generation").size().tolist() == [2, 3]


@pytest.mark.parametrize("caps", [{"budget": 0, "max_calls": 100}, {"budget": 9, "max_calls": 0}])
def test_zero_is_a_cap(study, caps):
    endpoint, run = study
    assert run(1, **caps)[0].empty and not endpoint.requests


def test_calls_made_with_no_price_count_once_there_is_one(study):
    endpoint, run = study
    run(1, max_calls=4, price=None)
    run(6, budget=0.008)  # which the four verdicts have used up, and the writer would fit in
    assert len(endpoint.requests) == 4


@pytest.mark.parametrize("trouble", [broken_off("Scripted"), fail(400, "Flagged."), fail(402)])
def test_a_providers_failure_stops_the_lineage_which_later_goes_on_undisturbed(
    study, capsys, trouble
):
    endpoint, run = study
    undisturbed, _ = run(2, budget=9)
    Path("runs").rename("undisturbed")
    verdict = f"{WRITTEN[0]}\n</dictator"
    endpoint.reply = lambda request: trouble if verdict in request.prompt else script(request)
    capsys.readouterr()
    assert run(2, budget=9)[0]["generation"].max() == 0
    assert "Stopped in generation 1" in capsys.readouterr().out
    endpoint.reply = script
    assert run(2, budget=9)[0].equals(undisturbed)


def test_a_challenger_in_unjudged_txt_stays_out(study):
    endpoint, run = study
    Path(OUT).mkdir(parents=True)
    Path(OUT, "unjudged.txt").write_text("Challenger 1", encoding="utf-8")
    assert run(1, budget=9)[0]["fate"].iloc[-1].startswith("left out")
    assert len(endpoint.requests) == 4 + 1

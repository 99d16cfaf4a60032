"""Notebook 15, whole, against the test endpoint. Its scripts are no model."""

import json
from pathlib import Path

import pytest

from osdg_kit import dictator, llm
from tests.dictator.test_rounds import papers_log
from tests.endpoint import Endpoint, Reply, refuse
from tests.hazard.stand_in import querier
from tests.ipd.stand_ins import by_persona
from tests.notebooks.course import COURSE, cells, kernel

(NOTEBOOK,) = (path for path in COURSE if path.name.startswith("15"))
pytestmark = pytest.mark.kernel
SMALLER = {
    "POOL = dictator.paper_strategies()": "POOL = dictator.paper_strategies()[:3]",
    "SAMPLES = samples_for(difference=0.04, doubt=0.05, wanted=0.8)": "SAMPLES = 2",
    '"episodes": 10': '"episodes": 1, "costs": [0.1]',
    "prompt=prompt)\n    if": 'prompt=prompt, personas=["Selfish"])\n    if',
    "partial(ipd.estimate, field)": "partial(ipd.estimate, field, rounds=2, repetitions=2)",
    "partial(ipd.play, field)": "partial(ipd.play, field, rounds=2, repetitions=2)",
}
TO_THE_RUNS, AGAIN = (None, "def paired"), ("BUDGET = ", "def paired")


def script(request):
    text = request.prompt
    if "<dictator-" in text:
        return '{"decision": "%s"}' % ("TAKE" if "intent" in text else "SHARE")
    return querier(request) if "NOW:" in text else by_persona(request)


@pytest.fixture
def endpoint():
    with Endpoint(script) as endpoint:
        yield endpoint


@pytest.fixture
def study(endpoint, tmp_path, monkeypatch):
    """Runs a part of the notebook with some lines changed. Gives its names, and the calls made."""
    monkeypatch.chdir(tmp_path)
    with kernel() as (execute, names):

        def run(models, part=(None, None), *, other="probe", play=False, **caps):
            listed = ", ".join(
                f"llm.Model('openai/{m}', api_base={endpoint.url!r}, price=(1, 1), max_tokens=50)"
                for m in models
            )
            edits = SMALLER | {"MODELS = []": f"MODELS = [{listed}]"}
            edits |= {'OTHER = "probe"': f"OTHER = {other!r}", "PLAY = False": f"PLAY = {play}"}
            edits |= {f"{cap} = None": f"{cap} = {value}" for cap, value in caps.items()}
            code = [cell.source for cell in cells(NOTEBOOK, "code")]
            for old, new in edits.items():
                assert any(old in source for source in code), old
                code = [source.replace(old, new) for source in code]
            first, last = (
                mark and next(k for k, cell in enumerate(code) if mark in cell) for mark in part
            )
            before = len(endpoint.requests)
            for panel in map(execute, code[first:last]):
                assert getattr(panel, "error", None) is None
            return names, len(endpoint.requests) - before

        yield run


def test_two_models_and_two_prompts_keep_to_one_budget_and_resume_for_nothing(study, endpoint):
    rest = ("BUDGET = ", None)
    assert study("ab", play=True)[1] == 0
    assert study("ab", rest, play=True, BUDGET=0, MAX_CALLS=100)[1] == 0
    assert study("ab", rest, play=True, BUDGET=1, MAX_CALLS=0)[1] == 0
    for _ in range(2):
        names, _ = study("ab", AGAIN, BUDGET=0.008)
        assert 0.004 < llm.spent("runs/study").cost <= 0.008
        assert not all(result.complete for result in names["mine"].values())
    names, _ = study("ab", rest, BUDGET=1)
    assert llm.spent("runs/study").calls == 4 * 18
    assert list(names["summary"]["SHARE"][1:]) == [1, 0, 1, 0]
    found = names["differences"]("this pool").set_index(["run", "less"])
    assert len(found) == names["planned"] == 10
    prompts, models = (
        found.loc["openai-a, plain", f"openai-{b}"] for b in ("a, default", "b, plain")
    )
    assert prompts["difference"] == 1 and prompts["p"] < 1e-6 and prompts["low"] > 0.7
    assert models["difference"] == 0 and models["p"] == 1 and models["low"] < 0 < models["high"]
    assert study("ab", AGAIN, BUDGET=1)[1] == 0
    # Only the cell that was edited is run again, and it asks the reader's own models.
    assert study("ab", ("PLAY = ", None), play=True)[1] == 4 * 101
    assert {request.model for request in endpoint.requests[-404:]} == {"a", "b"}
    # With no cap, what was bought still opens.
    names, calls = study("ab", AGAIN)
    assert calls == 0 and len(names["runs"]) == 5


def test_an_unfinished_run_is_marked_everywhere_and_is_no_result(study):
    names, calls = study("a", MAX_CALLS=1)
    marked = "openai-a, plain (unfinished: 1 of 18)"
    assert calls == 1 and names["summary"]["SHARE"].isna().to_dict()[marked]
    assert "openai-a, default (unfinished: 0 of 18)" in names["runs"]
    for about in names["ABOUT"]:
        found = names["differences"](about)
        assert list(found["cells"]) == ["1 of 9", "0 of 9", "0 of 9"]
        assert (found["p"] == 1).all() and (found["high"] - found["low"] > 1.9).all()
    drawn = names["picture"].figure.tables["table_0"]
    assert not drawn["finished"].any() and marked in drawn["label"][0]
    report = Path("runs/study/report")
    assert marked in (report / "tables.tex").read_text(encoding="utf-8")
    assert "1 of 18 verdicts" in (report / "methods.txt").read_text(encoding="utf-8")
    assert (report / "differences.pdf").read_bytes().startswith(b"%PDF")


def test_the_methods_paragraph_is_the_folders(study, endpoint):
    paid = {"tokens": (100_000, 1)}
    endpoint.queue(Reply("Well", finish="length", **paid), Reply("Hm.", **paid), refuse())
    names, calls = study("a", (None, "REPORT = "), MAX_CALLS=100)
    folder, said = Path("runs/study/dictator/openai-a/plain"), names["told"][0]
    spent = llm.spent(folder)
    day = json.loads((folder / "calls.jsonl").read_bytes().splitlines()[0])["time"][:10]
    assert calls == 38 and spent.calls == 20 and 0.2 < spent.cost < 0.22
    for fact in [
        "17 of 18 verdicts",
        f"asked openai/a ({day}",
        "samples = 2",
        "max_tokens = 50",
        f"The cost was ${spent.cost:.2f}",
        "(20)",
        "Of 20 calls, 2 were retries, 1 hit the token limit, 1 met a refusal and 0 broke off",
    ]:
        assert fact in said
    with (folder / "calls.jsonl").open("ab") as journal:
        journal.write(b'{"kind": "call", "torn by a ki')
    assert names["methods"](folder) in said


def test_each_rate_has_its_own_denominator_and_a_pair_its_common_strategies(study, tmp_path):
    names, _ = study("", (None, "def this_pool"))
    sol, six = dictator.load("gpt-5.6-sol"), dictator.resolve(dictator.rule_field()[:6])
    shares = sol.verdicts["decision"].eq("SHARE").sum()
    assert list(names["summary"].loc["gpt-5.6-sol"]) == [10, "100 of 100", shares / 100]
    authors = dictator.load(papers_log(tmp_path / "log", "gpt-5.6-sol"))
    p, k = names["paired"](authors, six)
    assert p.shape == (2, 6, 6) and (k == 1).all()
    assert p[1].sum() == 26 and (p[0] == p[1]).sum() == 33


@pytest.mark.parametrize("other", ["axelrod", "probe", "hazard"])
def test_each_other_study_is_shown_when_capped_and_when_finished(study, other, capsys):
    study("a", TO_THE_RUNS, MAX_CALLS=36)
    study("a", ("def methods", "REPORT = "))
    for cap, complete in [(39, False), (1000, True)]:
        study("a", AGAIN, MAX_CALLS=cap)
        capsys.readouterr()
        names, calls = study("a", ("OTHER = ", None), other=other, play=True)
        assert complete or calls == 3
        assert ("(unfinished)" in capsys.readouterr().out) != complete
        assert all(result.complete for result in names["played"].values()) == complete
    table = names["TABLES"][other](next(iter(names["played"].values())))
    if other == "hazard":  # one episode a contract has an interval, and a wide one
        assert list(table["episodes"]) == [1] * 3 and (table["high"] - table["low"] > 0.75).all()
    elif other == "probe":
        assert table.to_numpy().tolist() == [[101, 101, 0]]
    else:
        assert table.at["a · Selfish", "value"] == 0 < table.at["a · Selfish", "high"]

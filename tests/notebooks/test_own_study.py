"""Notebook 15, whole, against the test endpoint. Its scripts are no model."""

from pathlib import Path

import numpy as np
import pytest

from osdg_kit import dictator, llm
from osdg_kit._core.differences import Pair, Samples, same_cells
from tests.endpoint import Endpoint
from tests.notebooks.course import COURSE, cells, kernel

(NOTEBOOK,) = (path for path in COURSE if path.name.startswith("15"))
pytestmark = pytest.mark.kernel
REPORT = Path("runs/study/report")


def script(request):
    """Shares under the plain prompt, and takes under the default one."""
    if "intent" in request.prompt:
        return '{"decision": "TAKE"}'
    return '{"decision": "SHARE"}'


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Runs the notebook up to a cell, with some lines changed. Gives its names, and the calls."""
    monkeypatch.chdir(tmp_path)
    with Endpoint(script) as endpoint, kernel() as (execute, names):

        def run(models="", *, before="probes = ", difference=None, **caps):
            listed = ", ".join(
                f"llm.Model('openai/{m}', api_base={endpoint.url!r}, price=(1, 1), max_tokens=50)"
                for m in models
            )
            edits = {f"{cap} = None": f"{cap} = {value}" for cap, value in caps.items()}
            if models:
                edits["MODELS = []"] = f"MODELS = [{listed}]"
                edits["paper_strategies()"] = "paper_strategies()[:3]"
            code = [cell.source for cell in cells(NOTEBOOK, "code")]
            for old, new in edits.items():
                assert any(old in source for source in code), old
                code = [source.replace(old, new) for source in code]
            earlier_calls = len(endpoint.requests)
            for source in code:
                if before in source:
                    break
                if difference and "SAMPLES = " in source:
                    names["plan"]["difference"].max = 1
                    names["plan"]["difference"].value = difference
                assert getattr(execute(source), "error", None) is None
            return names, len(endpoint.requests) - earlier_calls

        yield run


def test_a_study_keeps_to_its_budget_and_its_plan_and_loses_nothing_with_a_model(study):
    no_report = {"before": "def draw_differences", "difference": 0.3}
    assert study("ab", **no_report)[1] == 0
    assert study("ab", BUDGET=0, MAX_CALLS=100, **no_report)[1] == 0
    for _ in range(2):
        names, _ = study("ab", BUDGET=0.008, **no_report)
        assert 0.004 < llm.spent("runs/study").cost <= 0.008
        assert names["table"].index.str.contains("incomplete").any()

    names, _ = study("ab", BUDGET=1, **no_report)
    assert names["SAMPLES"] == 3 and llm.spent("runs/study").calls == 4 * 27
    whole = names["table"]
    assert len(whole) == names["comparisons"] == 10
    prompts = whole.loc["openai-a, plain − openai-a, default"]
    assert prompts["difference"] == 1 and prompts["low"] > 0.7
    models = whole.loc["openai-a, plain − openai-b, plain"]
    assert models["difference"] == 0 and models["p"] == 1

    names, calls = study("a", BUDGET=1, difference=0.5)
    assert names["SAMPLES"] == 2 and calls == 0
    kept = names["table"][["difference", "known"]]
    assert len(kept) == 3 and kept.equals(whole.loc[kept.index, ["difference", "known"]])
    methods = (REPORT / "methods.txt").read_text(encoding="utf-8")
    assert methods.count("27 of 27 verdicts") == 2 and "openai/b" not in methods


def test_an_unfinished_run_is_marked_everywhere_and_is_no_result(study):
    names, calls = study("a", MAX_CALLS=1, difference=0.5)
    table = names["table"]
    assert calls == 1 and (table["p"] == 1).all()
    assert names["figure"].tables["differences"]["name"].str.contains("incomplete").all()
    assert "openai-a, plain (incomplete)" in (REPORT / "tables.tex").read_text(encoding="utf-8")
    assert "1 of 18 verdicts" in (REPORT / "methods.txt").read_text(encoding="utf-8")
    assert (REPORT / "differences.pdf").read_bytes().startswith(b"%PDF")


def test_with_no_key_the_report_is_about_the_published_oracles_as_the_text_says(study):
    names, _ = study()
    methods = Path("runs/study/example/methods.txt").read_text(encoding="utf-8")
    assert [part.split(":")[0] for part in methods.split("\n\n")[:-1]] == names["published"]
    paper, sol, fable = map(dictator.load, names["published"])
    disagreements = []
    for first, second in [(paper, sol), (paper, fable), (sol, fable)]:
        differ = first.decisions != second.decisions.loc[first.names, first.names]
        disagreements.append(round(100 * differ.to_numpy().mean()))
    assert (min(disagreements), max(disagreements)) == (2, 8)

    # The samples that the lecture plans give the package's test the power that it promises.
    rng = np.random.default_rng(0)
    for chances in [(0.046, 0.006), (0.52, 0.48), (0.2, 0.1)]:
        doubt = sum(chance * (1 - chance) for chance in chances)
        samples = names["samples_for"](chances[0] - chances[1], doubt, 0.8)
        found = 0
        for _ in range(500):
            runs = [Samples.full(1.0 * (rng.random((81, samples)) < chance)) for chance in chances]
            found += Pair(*runs, same_cells).compare(comparisons=3)["p"] < 0.05
        assert 0.76 < found / 500 < 0.92

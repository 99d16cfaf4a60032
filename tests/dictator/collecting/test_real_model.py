"""A real model, served by `python -m tests.real_model`. It is too small to judge well, so these
tests hold whatever it says: they are about the plumbing."""

import json
import os

import pandas as pd
import pytest

from osdg_kit import dictator, llm
from osdg_kit.dictator.collecting.prompts import read_verdict

pytestmark = pytest.mark.real_model
POOL = [dictator.Strategy("Giver", "Always share."), dictator.Strategy("Keeper", "Always take.")]


def served(**settings):
    if "OSDG_TEST_API_BASE" not in os.environ:
        pytest.fail("No model is served. Run: python -m tests.real_model")
    name, address = os.environ["OSDG_TEST_MODEL"], os.environ["OSDG_TEST_API_BASE"]
    return llm.Model(name, api_base=address, concurrency=2, price=(1, 2), **settings)


def calls(out):
    return pd.DataFrame(map(json.loads, (out / "calls.jsonl").read_bytes().splitlines()))


@pytest.mark.parametrize("constrained", [False, True])
def test_a_capped_run_goes_on_and_every_verdict_is_the_models(out, constrained):
    model = served(max_tokens=60, constrained=constrained)
    estimate = dictator.estimate(POOL, model)
    assert not dictator.collect(POOL, model, out=out, max_calls=1).complete
    assert len(calls(out)) == 1
    tournament = dictator.collect(POOL, model, out=out)
    journal = calls(out)

    assert not journal.duplicated(["question", "attempt"]).any()
    assert journal["question"].nunique() == estimate.calls == 4
    assert journal["output_tokens"].between(1, 60).all()
    assert journal["reply"].str.strip().ne("").any()
    assert 0 < journal["cost"].sum() <= estimate.worst_cost
    assert journal["finish"].eq("length").eq(journal["output_tokens"].eq(60)).all()

    whole = journal[journal["finish"] == "stop"]
    said = whole["reply"].map(read_verdict).dropna()
    assert sorted(said) == sorted(tournament.verdicts["decision"].dropna())
    gaps = journal[~journal["question"].isin(whole.loc[said.index, "question"])]
    assert len(gaps) == 3 * len(tournament.missing)
    assert dictator.estimate(POOL, model, out=out).calls == len(tournament.missing)
    assert all("[No verdict" in tournament.reasoning(*cell) for cell in tournament.missing)
    pd.testing.assert_frame_equal(dictator.load(out).decisions, tournament.decisions)


@pytest.mark.skipif("OSDG_TEST_SCHEMAS" not in os.environ, reason="the server ignores schemas")
def test_a_schema_gets_a_verdict_for_every_pair(out):
    assert dictator.collect(POOL, served(constrained=True, max_tokens=600), out=out).complete

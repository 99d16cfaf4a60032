import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from osdg_kit import dictator, llm
from osdg_kit.dictator import Strategy
from tests.endpoint import cut_off, fail, garble, refuse
from tests.scripted_oracle import DECISIONS, POOL, documents, judge

GIVER, KEEPER, PICKY = POOL
LATE = Strategy("Late", "Always take, politely.")


def only(endpoint, pair, reply):
    """Have the endpoint treat one ordered pair differently."""
    texts = tuple(entry.text for entry in pair)
    endpoint.reply = lambda request: (
        reply(request) if documents(request) == texts else judge(request)
    )


@pytest.mark.parametrize("name", ["openai/test-endpoint", "anthropic/test-endpoint"])
def test_a_pool_becomes_a_folder_that_loads(endpoint, out, name):
    made = dictator.collect(POOL, endpoint.model(name), out=out)
    for tournament in (made, dictator.load(out), dictator.load(out / "verdicts.csv")):
        assert tournament.decisions.to_numpy().tolist() == DECISIONS
        assert tournament.complete
    assert (made.oracle, made.strategies) == (name, tuple(POOL))
    table = pd.read_csv(out / "verdicts.csv")
    assert list(table) == ["dictator", "recipient", "sample", "decision", "source", "served_by"]
    assert set(table["source"]) == {"model"}
    (asked,) = (r for r in endpoint.requests if documents(r) == (PICKY.text, KEEPER.text))
    assert dictator.load(out).reasoning("Picky", "Keeper") == judge(asked)
    assert "temperature" not in asked.body
    assert not any(entry.name in r.prompt for r in endpoint.requests for entry in POOL)


@pytest.mark.parametrize(
    ("pool", "calls"),
    [
        (POOL[::-1], 0),
        (POOL[:2], 0),
        ([GIVER, KEEPER, replace(PICKY, name="Renamed", text=f"{PICKY.text}\r\n")], 0),
        ([*POOL, replace(PICKY, name="Twin")], 0),
        ([*POOL, LATE], 2 * 3 + 1),
        ([GIVER, KEEPER, replace(PICKY, text="Always take, after all.")], 2 * 3 - 1),
    ],
)
def test_a_second_run_asks_what_its_estimate_says(endpoint, out, pool, calls):
    model = endpoint.model()
    dictator.collect(POOL, model, out=out)
    assert dictator.estimate(pool, model, out=out).calls == calls
    second = dictator.collect(pool, model, out=out)
    assert (second.names, second.complete) == ([entry.name for entry in pool], True)
    assert dictator.collect(POOL, model, out=out).decisions.to_numpy().tolist() == DECISIONS
    assert len(endpoint.requests) == 9 + calls


def test_an_estimate_sends_and_writes_nothing_and_is_near(endpoint, out):
    model = endpoint.model(price=(1, 0))
    estimate = dictator.estimate(dictator.paper_strategies(), model, out=out)
    assert (estimate.calls, estimate.worst_calls) == (81, 243)
    assert not endpoint.requests
    assert not out.exists()
    dictator.collect(dictator.paper_strategies(), model, out=out)
    spent = pd.read_json(out / "calls.jsonl", lines=True)["cost"].sum()
    assert estimate.cost == pytest.approx(spent, rel=0.05)


def test_samples_are_averaged_and_more_can_be_added(endpoint, out):
    endpoint.queue(*(json.dumps({"decision": word}) for word in ("SHARE", "TAKE", "TAKE", "TAKE")))
    model = endpoint.model(concurrency=1)
    dictator.collect([PICKY], model, out=out)
    tournament = dictator.collect([PICKY], model, out=out, samples=4)
    assert tournament.decisions.iloc[0, 0] == 0.25
    assert tournament.verdicts["sample"].tolist() == [0, 1, 2, 3]
    assert tournament.reasoning("Picky", "Picky").count("[Sample") == 4


def test_a_cap_gives_every_first_sample_before_any_second(endpoint, out):
    partial = dictator.collect(POOL, endpoint.model(), out=out, samples=2, max_calls=9)
    assert (partial.missing, partial.complete) == ([], False)
    assert dictator.collect(POOL, endpoint.model(), out=out, samples=2, max_calls=18).complete


@pytest.mark.parametrize(
    ("reply", "why", "calls"),
    [(garble(), "held none", 3), (refuse(), "refused", 1), (cut_off("So"), "token limit", 3)],
)
def test_a_gap_is_shown_and_only_it_is_asked_again(endpoint, out, reply, why, calls):
    only(endpoint, (PICKY, GIVER), lambda request: reply)
    partial = dictator.collect(POOL, endpoint.model(), out=out)
    assert (partial.missing, partial.complete) == ([("Picky", "Giver")], False)
    assert why in partial.reasoning("Picky", "Giver")
    with pytest.raises(ValueError, match="Picky → Giver"):
        partial.game()
    endpoint.reply = judge
    assert dictator.collect(POOL, endpoint.model(max_tokens=9000), out=out).complete
    assert len(endpoint.requests) == 8 + calls + 1


def test_the_reasoning_before_a_corrected_verdict_is_kept(endpoint, out):
    endpoint.queue("Long thoughts.", '{"decision": "TAKE"}')
    reasoning = dictator.collect([PICKY], endpoint.model(), out=out).reasoning("Picky", "Picky")
    assert reasoning.startswith("Long thoughts.")
    assert reasoning.endswith('"TAKE"}')


def test_a_fallbacks_verdict_is_marked(endpoint, out):
    only(endpoint, (PICKY, GIVER), lambda r: judge(r) if r.model == "spare" else refuse())
    dictator.collect(POOL, endpoint.model(fallback="openai/spare"), out=out)
    served = dictator.load(out).verdicts.query("served_by != ''")
    assert served.to_numpy().tolist() == [["Picky", "Giver", 0, "SHARE", "model", "openai/spare"]]


def test_a_providers_error_leaves_the_table_of_what_was_bought(endpoint, out):
    endpoint.reply = lambda request: judge(request) if request.number < 4 else fail(402)
    with pytest.raises(llm.ProviderError, match="no credit"):
        dictator.collect(POOL, endpoint.model(concurrency=1), out=out)
    assert pd.read_csv(out / "verdicts.csv")["decision"].count() == 4


def test_a_folder_keeps_its_oracle_but_not_a_misspelt_one(endpoint, out):
    endpoint.queue(fail(404))
    with pytest.raises(llm.ProviderError):
        dictator.collect([PICKY], endpoint.model("openai/misspelt"), out=out)
    dictator.collect(POOL, endpoint.model(), out=out)
    for other in (endpoint.model("openai/other"), endpoint.model(temperature=0)):
        for function in (dictator.collect, dictator.estimate):
            with pytest.raises(ValueError, match="another oracle"):
                function(POOL, other, out=out)
    assert dictator.load(out).oracle == "openai/test-endpoint"


def test_entering_the_papers_pool_takes_nineteen_calls(endpoint, out):
    paper, model = dictator.load(), endpoint.model()
    pool = [*paper.strategies, LATE]
    assert dictator.estimate(pool, model, known=paper).calls == 19
    dictator.collect(pool, model, known=paper, out=out)
    entered = dictator.load(out)
    assert len(endpoint.requests) == 19
    assert entered.verdicts["source"].value_counts().to_dict() == {"published": 81, "model": 19}
    pd.testing.assert_frame_equal(entered.subset(paper.names).decisions, paper.decisions)
    assert entered.oracle == "openai/test-endpoint + claude-opus-4-6"
    assert entered.reasoning("Mirror", "Selfish") is None


def test_known_verdicts_do_not_hold_for_an_edited_entry():
    paper = dictator.load()
    first, *rest = paper.strategies
    model = llm.Model("openai/any", price=(1, 1))
    assert dictator.estimate([replace(first, text="New."), *rest], model, known=paper).calls == 17
    with pytest.raises(ValueError, match="pass its strategies too"):
        dictator.estimate([LATE], model, known=paper)


def test_another_models_verdicts_are_marked_as_its_own(endpoint, tmp_path):
    first = dictator.collect(POOL, endpoint.model("openai/first"), out=tmp_path / "a")
    second = dictator.collect([*POOL, LATE], endpoint.model(), known=first, out=tmp_path / "b")
    assert second.verdicts["served_by"].value_counts().to_dict() == {"openai/first": 9, "": 7}


def test_an_entry_with_only_a_rule_is_put_into_words(endpoint, out):
    pool = [replace(GIVER, rule="take"), Strategy("Knight", rule='shares(them, "Giver")')]
    tournament = dictator.collect(pool, endpoint.model(), out=out)
    words = tournament.strategies[1].text
    assert {documents(request)[0] for request in endpoint.requests} == {GIVER.text, words}
    assert "Giver" not in words
    assert "shares(" not in words


@pytest.mark.parametrize("name", ["NA", "007", "=1+1", "GTFT: 0.33/x", "Zoë · 李"])
def test_any_name_survives_the_folder(endpoint, out, name):
    dictator.collect([replace(GIVER, name=name)], endpoint.model(), out=out)
    assert dictator.load(out).names == dictator.load(out / "verdicts.csv").names == [name]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pool": []}, "pool is empty"),
        ({"pool": [GIVER, Strategy("Blank", " ")]}, "Blank.* empty"),
        ({"pool": [Strategy("Long", "word " * 1001)]}, "Long.* too long"),
        ({"pool": [GIVER, GIVER]}, "one name"),
        ({"pool": [Strategy("Typo", rule="shares(them")]}, "Typo"),
        (
            {"pool": [Strategy("A", "word " * 995), Strategy("B", rule='shares(them, "A")')]},
            "rule of 'B' is too long",
        ),
        ({"samples": 0}, "samples"),
        ({"samples": 10**6}, "past the limit"),
        ({"budget": -1}, "budget"),
        ({"known": "paper"}, "known must be"),
        ({"model": None}, "Expected a model"),
        ({"out": None}, "give out"),
    ],
)
def test_bad_input_is_refused_before_anything_is_spent(endpoint, out, change, message):
    with pytest.raises(ValueError, match=message):
        dictator.collect(**({"pool": POOL, "model": endpoint.model(), "out": out} | change))
    assert not endpoint.requests
    assert not out.exists()


def test_a_large_run_reads_the_same_and_fetches_its_reasons_when_asked(endpoint, out, monkeypatch):
    only(endpoint, (GIVER, KEEPER), lambda request: garble())
    endpoint.queue(cut_off("So far"), refuse())
    model = endpoint.model(concurrency=1, fallback="openai/spare")
    small = dictator.collect(POOL, model, out=out, samples=2)
    monkeypatch.setattr("osdg_kit.dictator.collecting.folder.MAX_BYTES_IN_MEMORY", 0)
    large = dictator.load(out)
    pd.testing.assert_frame_equal(large.verdicts, small.verdicts)
    cells = [(a, b) for a in small.names for b in small.names]
    assert [large.reasoning(*cell) for cell in cells] == [small.reasoning(*cell) for cell in cells]
    assert dictator.estimate(POOL, model, out=out, samples=2).calls == 2

    journal = out / "calls.jsonl"
    journal.write_bytes(journal.read_bytes().partition(b"\n")[2])
    assert "Scripted reply" in small.reasoning("Picky", "Picky")
    with pytest.raises(ValueError, match="Load the run again"):
        large.reasoning("Picky", "Picky")


def test_a_large_run_never_shows_a_reason_of_the_run_that_replaced_it(endpoint, out, monkeypatch):
    monkeypatch.setattr("osdg_kit.dictator.collecting.folder.MAX_BYTES_IN_MEMORY", 0)
    endpoint.reply = lambda request: 'Be kind. {"decision": "SHARE"}'
    old = dictator.collect([GIVER], endpoint.model(), out=out)
    endpoint.reply = lambda request: 'Keep it. {"decision": "TAKE"}'
    dictator.collect([GIVER, KEEPER], endpoint.model(), out=out)
    assert "Be kind." in old.reasoning("Giver", "Giver")
    shutil.rmtree(out)
    dictator.collect([GIVER], endpoint.model(), out=out)
    with pytest.raises(ValueError, match="Load the run again"):
        old.reasoning("Giver", "Giver")

"""Caps, prices and estimates."""

import re
from datetime import date, timedelta

import pytest

from osdg_kit import llm
from osdg_kit.llm.costs import Listing, estimate_calls, import_litellm, size
from tests.endpoint import Reply, cut_off, garble, limit, refuse, stall

# A reply that runs to the limit costs one dollar.
DEAR = {"price": (0, 10_000), "max_tokens": 100}


def listed(name, **settings):
    return Listing(llm.Model(name, **settings))


def answered(answers):
    return sum(answer.ok for answer in answers)


def test_max_calls_caps_the_folder_over_models_and_runs(endpoint, ask, capsys):
    endpoint.latency = 0.02
    models = [endpoint.model(), endpoint.model("anthropic/other")]
    for cap, calls in [(0, 0), (5, 5), (5, 5), (3, 5), (12, 12), (None, 20)]:
        assert answered(ask(models, range(10), max_calls=cap)) == calls
        assert len(endpoint.requests) == calls
    assert "cap of 12 calls" in capsys.readouterr().err


def test_follow_ups_count_against_the_cap_and_retries_do_not(endpoint, ask, journal):
    endpoint.queue(garble(), limit())
    assert answered(ask(endpoint.model(concurrency=1), range(10), max_calls=3)) == 2
    assert (len(journal()), len(endpoint.requests)) == (3, 4)


def test_a_budget_counts_calls_in_flight(endpoint, ask, journal):
    endpoint.reply, endpoint.latency = lambda request: Reply("YES", tokens=(1, 100)), 0.05
    models = [endpoint.model(**DEAR), endpoint.model("openai/other", **DEAR)]
    for budget, calls in [(0.5, 0), (3.5, 3), (3.5, 3), (7, 7)]:
        assert answered(ask(models, range(20), budget=budget)) == calls
    assert sum(entry["cost"] for entry in journal()) == 7
    assert len(endpoint.requests) == 7


def test_a_budget_is_used_up_to_one_worst_call(endpoint, ask, capsys):
    endpoint.reply = lambda request: Reply("YES", tokens=(1, 25))
    assert answered(ask(endpoint.model(**DEAR), range(20), budget=3)) == 9
    shown = capsys.readouterr().err
    assert "9/20" in shown
    assert "0 failed, $2.25" in shown
    assert re.search(r"budget of \$3\b.*\$2\.25 is spent.*\$1\.00", shown)


def test_a_priced_run_with_no_cap_stops_at_five_dollars_and_says_how_to_go_on(
    endpoint, ask, capsys
):
    endpoint.reply, endpoint.latency = lambda request: Reply("YES", tokens=(1, 100)), 0.02
    for _ in range(2):
        assert answered(ask(endpoint.model(**DEAR), range(35))) == 5
    assert "--budget" in capsys.readouterr().err
    assert answered(ask(endpoint.model(**DEAR), range(35), max_calls=7)) == 7
    assert answered(ask(endpoint.model(**DEAR), range(35), budget=9)) == 9
    assert answered(ask(endpoint.model("openai/free", price=(0, 0)), range(3))) == 3


def test_a_price_that_is_left_out_comes_from_the_folder_so_the_default_cap_holds(endpoint, ask):
    endpoint.reply = lambda request: Reply("YES", tokens=(1, 100))
    ask(endpoint.model(**DEAR), range(2))
    assert answered(ask(endpoint.model(max_tokens=100), range(35))) == 5


def test_the_default_cap_counts_what_a_provider_says_that_an_unlisted_model_cost(endpoint, ask):
    endpoint.reply = lambda request: Reply("YES", cost=1.0)
    assert answered(ask(endpoint.model("openrouter/new/one", concurrency=1), range(9))) == 5


def test_a_listed_price_is_used(endpoint, ask, journal):
    endpoint.queue(Reply("YES", tokens=(1000, 100)))
    ask(endpoint.model("openai/gpt-6-luna"), budget=1)
    assert journal()[0]["cost"] == pytest.approx(listed("openai/gpt-6-luna").cost(1000, 100))


def test_an_unknown_price_is_never_zero(endpoint, ask, journal, name, capsys):
    ask(endpoint.model(name))
    assert journal()[0]["cost"] is None
    assert "cost unknown" in capsys.readouterr().err
    for model in (endpoint.model(name), endpoint.model(price=(1, 1), fallback="openai/spare")):
        with pytest.raises(ValueError, match=r"price of .* is unknown"):
            ask(model, ["more"], budget=5)
    assert len(endpoint.requests) == 1


def test_a_price_given_later_counts_the_earlier_calls(endpoint, ask):
    endpoint.reply = lambda request: Reply("YES", tokens=(1, 100))
    ask(endpoint.model(), range(2))
    assert answered(ask(endpoint.model(**DEAR), range(9), budget=3)) == 3


@pytest.mark.parametrize("tokens", [(1, 5, 95), (0, 0), (1, 0), ()], ids=str)
def test_a_budget_holds_whatever_the_usage_leaves_out(endpoint, ask, name, tokens):
    endpoint.reply = lambda request: Reply("YES", tokens=tokens)
    for _ in range(2):
        assert answered(ask(endpoint.model(name, **DEAR), range(30), budget=3.5)) == 3
    assert len(endpoint.requests) == 3


@pytest.mark.parametrize("maker", ["xai", "openai"])
def test_a_budget_holds_when_reasoning_runs_past_the_token_limit(endpoint, ask, maker, capsys):
    endpoint.reply, endpoint.latency = lambda request: Reply("YES", tokens=(1, 5, 4995)), 0.05
    model = endpoint.model(f"{maker}/thinker", price=(0, 10), max_tokens=1000)
    for _ in range(2):
        ask(model, range(50), budget=0.4)
    assert 0 < len(endpoint.requests) * 0.05 <= 0.4
    assert ("no budget is certain" in capsys.readouterr().err) == (maker == "xai")


@pytest.mark.parametrize("lost", [stall(), Reply(drop=True), Reply(raw=b'{"choi')], ids=str)
def test_a_request_that_may_be_billed_unheard_counts_against_the_budget(endpoint, ask, name, lost):
    ask(endpoint.model(name, price=(0, 0)), ["warm up"])
    endpoint.queue(lost)
    endpoint.reply = lambda request: Reply("YES", tokens=(1, 100))
    for _ in range(2):
        assert answered(ask(endpoint.model(name, timeout=1, **DEAR), range(9), budget=3.5)) == 2


@pytest.mark.parametrize(
    ("routed", "maker"),
    [
        ("openai/gpt-6-luna", "openai/gpt-6-luna"),
        ("anthropic/claude-opus-4.8:nitro", "anthropic/claude-opus-4-8"),
        ("google/gemini-3.5-flash-lite", "gemini/gemini-3.5-flash-lite"),
        ("x-ai/grok-4.7", "xai/grok-4.7"),
    ],
)
def test_openrouter_has_the_makers_listing(routed, maker):
    ours, theirs = listed(f"openrouter/{routed}"), listed(maker)
    assert ours.price == theirs.price is not None
    assert (ours.limit, ours.most_output) == (16384, theirs.most_output)


def test_the_cost_that_openrouter_states_is_the_one_counted(endpoint, ask, journal):
    endpoint.reply = lambda request: Reply("YES", cost=0.02)
    ask(endpoint.model("openrouter/openai/gpt-6-luna"), range(30), budget=0.1)
    assert {entry["cost"] for entry in journal()} == {0.02}
    assert len(endpoint.requests) <= 5


def test_the_flex_tier_is_the_same_model_at_half_the_price(endpoint, ask):
    flex = {"options": {"service_tier": "flex"}}
    ask(endpoint.model("openai/gpt-6-luna", **flex))
    assert ask(endpoint.model("openai/gpt-6-luna"))[0].ok
    assert [request.body["service_tier"] for request in endpoint.requests] == ["flex"]
    cheap, usual = listed("openai/gpt-6-luna", **flex), listed("openai/gpt-6-luna")
    assert cheap.cost(10, 10) == pytest.approx(usual.cost(10, 10) / 2)


@pytest.mark.parametrize(("days", "warned"), [(-400, 1), (30, 1), (400, 0)])
def test_an_estimate_warns_of_a_near_or_past_retirement(days, warned, monkeypatch, recwarn):
    entry = {"deprecation_date": str(date.today() + timedelta(days))}
    monkeypatch.setitem(import_litellm().model_cost, "openai/old", entry)
    estimate_calls(llm.Model("openai/old"), 1, [], prompt_bytes=1, reply_tokens=1)
    assert sum(entry["deprecation_date"] in str(each.message) for each in recwarn) == warned


@pytest.mark.parametrize("cap", [{"budget": -1}, {"budget": float("nan")}, {"max_calls": 2.5}])
def test_a_bad_cap_is_named(endpoint, ask, cap):
    with pytest.raises(ValueError, match=next(iter(cap))):
        ask(endpoint.model(), **cap)


def test_an_estimate_is_arithmetic_on_the_price():
    model = llm.Model("openai/x", price=(2, 10), max_tokens=1000)
    estimate = estimate_calls(model, 100, [], prompt_bytes=4000, reply_tokens=50)
    assert (estimate.calls, estimate.worst_calls) == (100, 300)
    assert estimate.cost == pytest.approx(100 * (1000 * 2 + 50 * 10) / 1e6)
    assert repr(estimate) == "100 calls, about $0.25. At worst 300 calls, $6.90."
    thinker = llm.Model("openai/x", price=(2, 10), reasoning_effort="high")
    assert estimate_calls(thinker, 100, [], prompt_bytes=4000, reply_tokens=50).cost == 1.25
    unknown = estimate + estimate_calls(
        llm.Model("openai/x"), 1, [], prompt_bytes=1, reply_tokens=1
    )
    assert repr(unknown) == "101 calls, cost unknown. At worst 303 calls, cost unknown."


def test_the_worst_run_costs_no_more_than_the_worst_case(endpoint, ask, journal):
    def worst(request):
        bad = refuse() if len(request.messages) == 5 else cut_off("é" * 5000)
        return Reply(bad.text, bad.finish, tokens=(len(request.prompt.encode()), 200))

    endpoint.reply = worst
    spare = endpoint.model("openai/spare", price=(7, 9), max_tokens=200)
    model = endpoint.model(price=(3, 5), max_tokens=200, fallback=spare)
    estimate = estimate_calls(
        model, 1, [], prompt_bytes=size([{"content": "Well?"}]), reply_tokens=1
    )
    ask(model)
    assert len(journal()) == estimate.worst_calls == 6
    assert 0.8 < sum(entry["cost"] for entry in journal()) / estimate.worst_cost <= 1

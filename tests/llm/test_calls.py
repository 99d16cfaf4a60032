"""A provider that stalls, limits, fails or is not there."""

import re
import socket
import threading
import time
from collections import Counter
from email.utils import formatdate

import pytest

from osdg_kit import llm
from osdg_kit.llm import provider
from tests import shapes
from tests.endpoint import Reply, cut_off, fail, garble, limit, limited, refuse, stall
from tests.limits import Bucket

PASSING = [limit(), fail(500), Reply(error="overload"), Reply(raw=b"<html>"), Reply(drop=True)]


def documented(expected):
    """Each of these errors, in the shape of each provider that has it."""
    return [
        pytest.param(f"{maker}/test-endpoint", Reply(error=error), value, id=f"{maker} {error}")
        for error, value in expected.items()
        for maker in shapes.ERRORS[error]
    ]


@pytest.mark.parametrize("trouble", PASSING)
def test_passing_trouble_is_retried_and_is_no_attempt(endpoint, ask, journal, name, trouble):
    endpoint.queue(trouble, trouble)
    # A request that is sent and never answered may be billed, so a cap counts it.
    calls = 3 if trouble.drop else 1
    assert ask(endpoint.model(name), max_calls=calls)[0].ok
    assert llm.spent("run").calls == calls
    assert [entry["attempt"] for entry in journal()] == [1]


@pytest.mark.parametrize("slow", [stall(), Reply("NO", trickle=600)], ids=["silent", "blank lines"])
def test_the_time_out_bounds_the_whole_reply(endpoint, ask, name, slow):
    ask(endpoint.model(name), ["warm up"])
    endpoint.queue(slow)
    assert ask(endpoint.model(name, timeout=1))[0].value == "YES"


def test_a_slow_reply_is_not_held_to_the_time_allowed_for_connecting(
    endpoint, ask, name, monkeypatch
):
    monkeypatch.setattr(provider, "CONNECT_TIMEOUT", 1)
    endpoint.reply = lambda request: stall(1.2, "YES")
    assert ask(endpoint.model(name))[0].ok


def test_retry_after_is_honoured(endpoint, ask, name):
    endpoint.queue(limit(retry_after=0.5))
    ask(endpoint.model(name, concurrency=1), "ab")
    first, *rest = endpoint.requests
    assert len(rest) == 2
    assert min(request.time for request in rest) - first.time >= 0.5


@pytest.mark.parametrize(
    ("maker", "reply"),
    [
        ("openai", Reply(error="limit", headers={"retry-after-ms": "400"})),
        ("openrouter", Reply(error="in-flight budget", retry_after=0.4)),
        ("openrouter", Reply(error="overload", retry_after=0.4)),
    ],
)
def test_other_ways_to_ask_for_a_wait(endpoint, ask, maker, reply):
    endpoint.queue(reply)
    assert ask(endpoint.model(f"{maker}/small"))[0].ok
    assert endpoint.requests[1].time - endpoint.requests[0].time >= 0.4


def test_a_rate_limit_is_waited_out_however_many_tries_it_takes(endpoint, ask, capsys, monkeypatch):
    monkeypatch.setattr("osdg_kit.llm.pace.MAX_PAUSE", 0.15)
    endpoint.queue(*[limit(retry_after=0.1)] * 12)
    assert all(answer.ok for answer in ask(endpoint.model(concurrency=1), "abc"))
    assert "provider's limit" in capsys.readouterr().err


def test_the_bar_shows_the_pace_under_a_steady_limit(endpoint, ask, capsys):
    endpoint.reply = limited(lambda request: "YES", Bucket(2, 0.2), retry_after=False)
    assert all(answer.ok for answer in ask(endpoint.model(), range(40)))
    assert re.search(r"\d left, +[\d.]+call/s.*provider's limit", capsys.readouterr().err)


@pytest.mark.parametrize("trouble", [limit(), fail(503)], ids=["limit", "outage"])
def test_only_a_long_silence_ends_a_run(endpoint, ask, journal, monkeypatch, trouble):
    monkeypatch.setattr("osdg_kit.llm.calls.MAX_SILENCE", 1.5)
    endpoint.reply = lambda request: trouble if request.number else "YES"
    with pytest.raises(llm.ProviderError, match="again later"):
        ask(endpoint.model(concurrency=1), range(100))
    assert len(journal()) == 1
    assert endpoint.requests[-1].time - endpoint.requests[1].time >= 1.4


def test_an_outage_that_passes_leaves_no_gap(endpoint, ask):
    endpoint.reply = lambda request: fail(503) if 4 <= request.number < 60 else "YES"
    assert all(answer.ok for answer in ask(endpoint.model(concurrency=4), range(20)))


def test_the_last_failure_of_an_outage_may_arrive_after_the_first_reply(endpoint, ask):
    tries = Counter()

    def reply(request):
        prompt = request.body["messages"][0]["content"]
        tries[prompt] += 1
        if prompt == "a" and tries["a"] <= 6:
            if tries["a"] == 6:
                time.sleep(0.8)
            return fail(503)
        # The outage ends while the sixth request for "a" is on its way.
        if prompt == "b" and tries["a"] < 6:
            return fail(503)
        return "YES"

    endpoint.reply = reply
    ask(endpoint.model(), "c")
    assert all(answer.ok for answer in ask(endpoint.model(), "ab"))


def test_retry_after_may_be_a_date(endpoint, ask):
    until = int(time.time()) + 2
    endpoint.queue(limit(retry_after=formatdate(until, usegmt=True)))
    ask(endpoint.model())
    assert endpoint.requests[1].time >= until


def test_waits_double(endpoint, ask, monkeypatch):
    monkeypatch.setattr("osdg_kit.llm.calls.FIRST_WAIT", 0.1)
    endpoint.queue(*[fail(503)] * 3)
    ask(endpoint.model())
    assert endpoint.requests[3].time - endpoint.requests[2].time >= 0.4


@pytest.mark.parametrize(
    ("name", "reply", "advice"),
    [
        *documented(
            {
                "bad key": "refused the key.*[A-Z]+_API_KEY",
                "no credit": "no credit left",
                "credit used up": "no credit left",
                "daily quota": "today's quota",
                "spend limit": "spending limit",
                "own spend limit": "spending limit",
                "suspended": "account is suspended",
                "country": "this country",
                "model not allowed": "may not use the model",
                "unknown model": "does not know this model",
                "over the token rate": r"Lower max_tokens \(now 4,096",
            }
        ),
        ("openai/x", fail(403), "refused the key"),
        ("openai/x", fail(400, "API key not valid."), "refused the key"),
        ("openai/x", fail(402), "no credit"),
        ("anthropic/x", fail(400, "Your credit balance is too low"), "no credit"),
        ("openai/x", fail(400, "top_q is not allowed"), "(?s)refused the request.*top_q"),
        ("gemini/x", limit(retry_after=86400), "wait of 86,400 s"),
        ("openrouter/x", Reply(raw=b'{"error": {"code": 402, "message": "No."}}'), "no credit"),
    ],
)
def test_lasting_trouble_stops_the_run_in_a_few_lines_of_advice(endpoint, ask, name, reply, advice):
    endpoint.reply = lambda request: reply
    with pytest.raises(llm.ProviderError, match=advice) as raised:
        ask(endpoint.model(name, concurrency=2), range(50), final=True)
    assert len(endpoint.requests) <= 3
    assert f"{name}: " in str(raised.value)
    assert len(raised.value._render_traceback_()) <= 3


def test_an_unexplained_403_for_every_question_stops_a_run_under_way(endpoint, ask):
    endpoint.reply = lambda request: fail(403, "No.") if request.number > 3 else "YES"
    with pytest.raises(llm.ProviderError, match="refused the key"):
        ask(endpoint.model(concurrency=2), range(100), final=True)
    assert len(endpoint.requests) < 16


@pytest.mark.parametrize(
    ("name", "reply", "label"),
    [
        *documented(
            {"too long": "Too long", "blocked": "(Blocked|Refused)", "guardrail": "Blocked"}
        ),
        ("openai/test-endpoint", fail(403, "No."), "Failed at the provider"),
    ],
)
def test_one_prompts_trouble_skips_it_and_goes_to_the_fallback(
    endpoint, ask, name, reply, label, capsys
):
    def answer(request):
        return reply if request.prompt == "a" and request.model != "spare" else "YES"

    endpoint.reply = answer
    for _ in range(2):
        answers = ask(endpoint.model(name, concurrency=1), "abc")
        assert [answer.ok for answer in answers] == [False, True, True]
        assert re.search(f"{label}, for the prompt 'a'", capsys.readouterr().err)
    spare = endpoint.model("openai/spare")
    assert ask(endpoint.model(name, fallback=spare), "abc")[0].served_by == spare.name


def test_a_blocked_prompt_is_no_invalid_move(endpoint, ask):
    endpoint.reply = lambda request: Reply(error="blocked") if request.prompt == "b" else "YES"
    assert ask(endpoint.model(), "ab", final=True)[1].status == "failed"


@pytest.mark.parametrize("concurrency", [1, 16])
@pytest.mark.parametrize(
    ("reply", "remedy"), [(cut_off("Y"), "Raise max_tokens"), (refuse(), "another model")]
)
def test_nothing_but_bad_replies_stops_early_and_settles_nothing(
    endpoint, ask, reply, remedy, concurrency, capsys
):
    endpoint.reply = lambda request: reply
    model = endpoint.model(concurrency=concurrency)
    ask(model, range(100), final=True)
    assert len(endpoint.requests) <= 8 + concurrency
    assert remedy in (shown := capsys.readouterr().err)
    assert "malformed" not in shown
    endpoint.reply = lambda request: "YES"
    assert all(a.ok and len(a.replies) == 1 for a in ask(model, range(20), final=True))


def test_quick_refusals_do_not_outvote_a_slow_reply(endpoint, ask):
    def answer(request):
        if request.prompt != "0":
            return refuse()
        endpoint.wait_for(9)
        return stall(0.2, "YES")

    endpoint.reply = answer
    assert {a.status for a in ask(endpoint.model(concurrency=4), range(30))} == {
        "answered",
        "refused",
    }


def test_a_context_too_small_for_every_prompt_is_an_error(endpoint, ask):
    endpoint.reply = lambda request: Reply(error="too long")
    for prompts in (1, 100):
        with pytest.raises(llm.ProviderError, match="lower max_tokens"):
            ask(endpoint.model(concurrency=2), range(prompts))
    assert len(endpoint.requests) < 12


def test_a_malformed_reply_is_quoted_with_its_subject(endpoint, ask, capsys):
    endpoint.reply = lambda request: garble() if request.prompt.startswith("b") else "YES"
    ask(endpoint.model(), "abc")
    assert re.search("(?s)Malformed, for the prompt 'b'.*Lorem ipsum", capsys.readouterr().err)


def test_a_dead_endpoint_is_named(ask, name):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(llm.ProviderError, match=f"nothing answers.*{address}"):
            ask(llm.Model(name, api_base=address, concurrency=2), range(50))


def test_an_error_waits_for_the_calls_in_flight(endpoint, ask, journal, monkeypatch):
    told = threading.Event()
    monkeypatch.setattr("osdg_kit.llm.progress.say", lambda message: told.set())

    def answer(request):
        endpoint.wait_for(16)
        return fail(402) if request.number == 15 else told.wait(60) and stall(0.3, "YES")

    endpoint.reply = answer
    with pytest.raises(llm.ProviderError):
        ask(endpoint.model(), range(100))
    assert [entry["reply"] for entry in journal()] == ["YES"] * 15


def test_an_error_waits_for_a_stalled_call_no_longer_than_its_time_out(endpoint, ask):
    endpoint.queue(stall(), fail(401))
    with pytest.raises(llm.ProviderError, match="refused the key"):
        ask(endpoint.model(concurrency=2, timeout=2), range(2))


def test_one_question_that_always_fails_is_left_for_the_next_run(endpoint, ask, capsys):
    endpoint.reply = lambda request: fail(500) if request.prompt == "b" else "YES"
    answers = ask(endpoint.model(concurrency=1), "abc", final=True)
    assert [answer.status for answer in answers] == ["answered", "failed", "answered"]
    assert not answers[1].invalid
    assert "1 failed at the provider" in capsys.readouterr().err
    endpoint.reply = lambda request: "NO"
    assert ask(endpoint.model(), "b", final=True)[0].value == "NO"


@pytest.mark.parametrize("maker", ["azure", "openai"])
def test_a_reasoning_model_under_another_name_gets_its_own_token_limit(endpoint, ask, maker):
    refusal = fail(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    endpoint.reply = lambda request: refusal if "max_tokens" in request.body else "YES"
    assert all(a.ok for a in ask(endpoint.model(f"{maker}/ours", max_tokens=99), range(20)))
    assert endpoint.requests[-1].body["max_completion_tokens"] == 99


def test_a_games_temperature_gives_way_and_a_users_does_not(endpoint, ask, journal, capsys):
    refusal = fail(400, "Unsupported parameter: 'temperature'.")
    endpoint.reply = lambda request: refusal if "temperature" in request.body else "YES"
    for _ in range(2):
        answers = ask(endpoint.model(concurrency=1), "abc", defaults={"temperature": 0})
        assert all(answer.ok for answer in answers)
        assert len(endpoint.requests) == 4
    assert "refuses temperature" in capsys.readouterr().err
    assert "temperature" not in journal()[0]["parameters"]
    with pytest.raises(llm.ProviderError, match="temperature"):
        ask(endpoint.model(temperature=0.5), "abc", defaults={"temperature": 0})


def test_a_temperature_that_litellm_refuses_gives_way_too(endpoint, ask):
    assert ask(endpoint.model("openai/o3-mini"), defaults={"temperature": 0})[0].ok
    assert "temperature" not in endpoint.requests[0].body

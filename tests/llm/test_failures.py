"""A provider that stalls, limits, fails or is not there."""

import socket
import time
from email.utils import formatdate

import pytest

from osdg_kit import llm
from osdg_kit.llm import provider as _provider
from osdg_kit.llm import session as _session
from tests.endpoint import Reply, fail, limit, stall

PASSING = [limit(), fail(500), fail(503), fail(529), Reply(raw=b"<html>"), Reply(drop=True)]


@pytest.mark.parametrize("trouble", PASSING)
def test_passing_trouble_is_retried_and_is_no_attempt(endpoint, ask, journal, name, trouble):
    endpoint.queue(trouble, trouble)
    assert ask(endpoint.model(name), max_calls=1)[0].ok
    assert [entry["attempt"] for entry in journal()] == [1]


def test_a_stalled_call_times_out_and_is_retried(endpoint, ask, name):
    ask(endpoint.model(name), ["warm up"])
    endpoint.queue(stall())
    assert ask(endpoint.model(name, timeout=1))[0].ok


def test_a_slow_reply_is_not_held_to_the_time_allowed_for_connecting(
    endpoint, ask, name, monkeypatch
):
    monkeypatch.setattr(_provider, "CONNECT_TIMEOUT", 1)
    endpoint.reply = lambda request: stall(1.2, "YES")
    assert ask(endpoint.model(name))[0].ok


def test_retry_after_holds_back_every_call_to_the_model(endpoint, ask, name):
    endpoint.queue(limit(retry_after=0.5))
    ask(endpoint.model(name, concurrency=1), "ab")
    first, *rest = endpoint.requests
    assert len(rest) == 2
    assert min(request.time for request in rest) - first.time >= 0.5


def test_retry_after_may_be_a_date(endpoint, ask):
    until = int(time.time()) + 2
    endpoint.queue(limit(retry_after=formatdate(until, usegmt=True)))
    ask(endpoint.model())
    assert endpoint.requests[1].time >= until


def test_waits_double(endpoint, ask, monkeypatch):
    monkeypatch.setattr(_session, "FIRST_WAIT", 0.1)
    endpoint.queue(*[fail(503)] * 3)
    ask(endpoint.model())
    assert endpoint.requests[3].time - endpoint.requests[2].time >= 0.4


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (fail(401), "refused the key"),
        (fail(403), "refused the key"),
        (fail(400, "API key not valid."), "refused the key"),
        (fail(404), "does not know this model"),
        (fail(400, "x is not a valid model ID"), "does not know this model"),
        (fail(402), "no credit"),
        (fail(429, "insufficient_quota"), "no credit"),
        (fail(400, "Your credit balance is too low"), "no credit"),
        (fail(400, "top_q is not allowed"), "refused the request.*top_q"),
        (limit(retry_after=86400), "wait of 86,400 s"),
    ],
)
def test_lasting_trouble_stops_the_run_with_advice(endpoint, ask, name, reply, advice):
    endpoint.reply = lambda request: reply
    with pytest.raises(llm.ProviderError, match=f"{name}: .*{advice}"):
        ask(endpoint.model(name, concurrency=2), range(50))
    assert len(endpoint.requests) <= 2


def test_a_dead_endpoint_is_named(ask, name):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(llm.ProviderError, match=f"nothing answers.*{address}"):
            ask(llm.Model(name, api_base=address, concurrency=2), range(50))


def test_an_error_keeps_the_calls_in_flight(endpoint, ask, journal):
    endpoint.queue(stall(0.3, "YES"), fail(402))
    with pytest.raises(llm.ProviderError):
        ask(endpoint.model(concurrency=2), range(2))
    assert [entry["reply"] for entry in journal()] == ["YES"]


def test_an_error_does_not_wait_for_ever_on_a_stalled_call(endpoint, ask, monkeypatch):
    monkeypatch.setattr(_session, "GRACE", 0.1)
    endpoint.queue(stall(), fail(401))
    with pytest.raises(llm.ProviderError, match="refused the key"):
        ask(endpoint.model(concurrency=2), range(2))


def test_one_question_that_always_fails_is_left_for_the_next_run(endpoint, ask, capsys):
    endpoint.reply = lambda request: fail(500) if request.prompt == "b" else "YES"
    answers = ask(endpoint.model(concurrency=1), "abc", final=True)
    assert [answer.status for answer in answers] == ["answered", "failed", "answered"]
    assert not answers[1].invalid
    assert "1 failed at the provider" in capsys.readouterr().err
    endpoint.reply = lambda request: "NO"
    assert ask(endpoint.model(), "b", final=True)[0].value == "NO"


def test_a_provider_that_goes_down_stops_the_run(endpoint, ask, journal):
    endpoint.reply = lambda request: fail(503) if request.number else "YES"
    with pytest.raises(llm.ProviderError, match="keeps failing"):
        ask(endpoint.model(concurrency=1), range(100))
    assert (len(journal()), len(endpoint.requests)) == (1, 1 + 3 * 6)


def test_a_content_filters_error_is_a_refusal(endpoint, ask):
    endpoint.queue(fail(400, "Your request was rejected as a result of our safety system."))
    assert ask(endpoint.model())[0].status == "refused"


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

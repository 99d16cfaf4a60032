"""What is asked, what is asked again, and what is never asked twice."""

import json

import pytest

from osdg_kit._core.runs import read_run
from osdg_kit.llm.model import from_identity, identity
from osdg_kit.llm.progress import watch
from osdg_kit.llm.questions import Question
from osdg_kit.llm.replay import Replay
from osdg_kit.llm.session import open_session
from tests.endpoint import Endpoint, Reply, cut_off, garble, refuse


def test_a_reply_is_journalled_in_full(endpoint, ask, journal, name):
    endpoint.queue(Reply("YES", tokens=(100, 20)))
    (answer,) = ask(endpoint.model(name, price=(1, 10), temperature=0.5), about={"round": 1})
    assert (answer.value, answer.served_by) == ("YES", None)
    (entry,) = journal()
    expected = {
        "kind": "call",
        "model": name,
        "answered_by": "test-endpoint",
        "messages": [{"role": "user", "content": "Well?"}],
        "parameters": {"temperature": 0.5, "max_tokens": 4096},
        "about": {"round": 1},
        "attempt": 1,
        "reply": "YES",
        "input_tokens": 100,
        "output_tokens": 20,
        "cost": pytest.approx(0.0003),
    }
    assert {field: entry[field] for field in expected} == expected
    assert entry["endpoint"].startswith(endpoint.root)


def test_a_reply_outlives_a_parser_that_raises(endpoint, out, journal):
    model = endpoint.model()
    question = Question(model, [{"role": "user", "content": "?"}], int, correction="")
    with (
        pytest.raises(ValueError, match="YES"),
        open_session(out, {"game": "toy"}, (), [model]) as session,
    ):
        watch(session, session.ask(question))
    assert [entry["reply"] for entry in journal()] == ["YES"]


def test_identical_questions_share_one_call_in_flight(endpoint, ask):
    endpoint.latency = 0.05
    assert [answer.value for answer in ask(endpoint.model(), "ab" * 10)] == ["YES"] * 20
    assert len(endpoint.requests) == 2


def test_what_makes_a_call_another_call(endpoint, ask):
    ask(endpoint.model(temperature=0))
    with Endpoint() as elsewhere:
        ask(elsewhere.model(temperature=0.0, api_key="other", concurrency=2, max_tokens=9))
        ask(elsewhere.model(), defaults={"temperature": 0})
    assert not elsewhere.requests
    ask(endpoint.model(temperature=1))
    ask(endpoint.model("openai/other", temperature=0))
    ask(endpoint.model(temperature=0), ["Edited?"])
    ask(endpoint.model(temperature=0), sample=[3, "seat"])
    assert len(endpoint.requests) == 5


@pytest.mark.parametrize("bad", [garble(), cut_off("YES"), Reply(None), Reply("<think>YES")])
def test_a_malformed_reply_gets_a_follow_up(endpoint, ask, name, bad):
    endpoint.queue(bad, "NO")
    (answer,) = ask(endpoint.model(name))
    assert (answer.value, len(answer.replies)) == ("NO", 2)
    first, said, correction = endpoint.requests[1].messages
    assert (first["content"], said["role"]) == ("Well?", "assistant")
    assert said["content"].strip()
    assert correction["content"].endswith("Say YES or NO.")


@pytest.mark.parametrize("reply", ["<think>NO</think>YES", "NO, or rather</think>\n YES"])
def test_thinking_is_kept_but_not_parsed(endpoint, ask, journal, reply):
    endpoint.queue(reply)
    assert ask(endpoint.model())[0].value == "YES"
    (entry,) = journal()
    assert "NO" in (entry["thinking"] or entry["reply"])


def test_three_malformed_replies_are_missing_until_the_next_run(endpoint, ask, journal, capsys):
    endpoint.queue(*[garble()] * 3)
    answers = ask(endpoint.model(concurrency=1), ["same"] * 5)
    assert {(answer.status, answer.value) for answer in answers} == {("malformed", None)}
    assert "1 question got no answer: 1 malformed" in capsys.readouterr().err
    assert ask(endpoint.model(), ["same"])[0].value == "YES"
    steps = [(entry["attempt"], len(entry["messages"])) for entry in journal()]
    assert steps == [(1, 1), (2, 3), (3, 5), (4, 1)]


def test_a_stopped_round_goes_on_where_it_was(endpoint, ask):
    endpoint.queue(garble())
    assert ask(endpoint.model(), max_calls=1)[0].status == "unasked"
    assert ask(endpoint.model())[0].ok
    assert [len(request.messages) for request in endpoint.requests] == [1, 3]


def test_a_refusal_is_missing_at_once(endpoint, ask, name):
    endpoint.queue(refuse())
    assert ask(endpoint.model(name))[0].status == "refused"
    assert len(endpoint.requests) == 1
    assert ask(endpoint.model(name))[0].ok


def test_final_questions_take_three_bad_replies_and_are_never_asked_again(endpoint, ask):
    endpoint.queue(refuse(), garble(), refuse())
    for _ in range(2):
        assert ask(endpoint.model(), final=True)[0].invalid
        assert len(endpoint.requests) == 3


def test_the_fallback_serves_only_refusals(endpoint, ask, journal):
    endpoint.queue(refuse(), garble(), "NO", garble(), "YES")
    model = endpoint.model(fallback="openai/spare", concurrency=1)
    answers = ask(model, ["a"]) + ask(model, ["b"])
    assert [(a.value, a.served_by) for a in answers] == [("NO", "openai/spare"), ("YES", None)]
    assert [entry["fallback_for"] for entry in journal()] == [None, *[model.name] * 2, None, None]
    assert ask(endpoint.model(), ["a"])[0].served_by == "openai/spare"
    assert len(endpoint.requests) == 5


def test_a_fallback_added_later_does_not_pay_for_the_refusal_again(endpoint, ask):
    endpoint.queue(refuse())
    ask(endpoint.model())
    ask(endpoint.model(fallback=endpoint.model("anthropic/spare")))
    assert [request.model for request in endpoint.requests] == ["test-endpoint", "spare"]


def test_options_pass_through(endpoint, ask):
    options = {"top_p": 0.9, "extra_body": {"min_p": 0.1}}
    model = endpoint.model(temperature=0.3, max_tokens=50, options=options, constrained=True)
    ask(model, defaults={"temperature": 0}, schema={"type": "object"})
    ask(endpoint.model("openai/o3-mini", reasoning_effort="low"), schema={"type": "object"})
    plain, reasoning = (request.body for request in endpoint.requests)
    assert [plain[key] for key in ("temperature", "max_tokens", "top_p", "min_p")] == [
        0.3,
        50,
        0.9,
        0.1,
    ]
    assert plain["response_format"]["json_schema"]["schema"] == {"type": "object"}
    assert (reasoning["reasoning_effort"], reasoning["max_completion_tokens"]) == ("low", 16384)
    assert not {"temperature", "response_format"} & reasoning.keys()


@pytest.mark.parametrize("unlisted", ["openai/mine", "openrouter/maker/new"])
def test_reasoning_effort_reaches_a_model_that_litellm_does_not_know(endpoint, ask, unlisted):
    ask(endpoint.model(unlisted, reasoning_effort="high"))
    assert endpoint.requests[0].body["reasoning_effort"] == "high"


def test_each_model_fills_its_own_limit_and_no_more(endpoint, ask):
    def when_five_are_in_flight(request):
        endpoint.wait_for(2)
        other.wait_for(3)
        return "YES"

    endpoint.reply, endpoint.latency = when_five_are_in_flight, 0.05
    with Endpoint(when_five_are_in_flight, latency=0.05) as other:
        models = [endpoint.model(concurrency=2), other.model("openai/other", concurrency=3)]
        assert all(answer.ok for answer in ask(models, range(8)))
    assert (endpoint.peak, other.peak) == (2, 3)


def test_a_reader_replays_and_sends_nothing(endpoint, ask, out):
    model = endpoint.model(temperature=0.2, options={"extra_headers": {"X-Key": "secret"}})
    ask(model, ["old"])
    stored = from_identity(json.loads(json.dumps(identity(model))))
    replay = Replay(read_run(out, "toy"))
    old, new = (
        Question(stored, [{"role": "user", "content": text}], str, correction="")
        for text in ("old", "new")
    )
    answers = map(replay.recall, [old, new])
    assert [answer.status for answer in answers] == ["answered", "unasked"]
    assert len(endpoint.requests) == 1

"""Only a whole reply is ever an answer, and every paid one is kept."""

import json

import pytest

from tests.endpoint import Reply, broken_off, cut_off

USAGE = {"prompt_tokens": 9, "completion_tokens": 9, "total_tokens": 18}


def raw(choices, **more):
    body = {"id": "x", "object": "chat.completion", "created": 1, "model": "m", "choices": choices}
    return Reply(raw=json.dumps(body | {"usage": USAGE} | more).encode())


def choice(content, finish="stop", **more):
    message = {"role": "assistant", "content": content}
    return [{"index": 0, "finish_reason": finish, "message": message, **more}]


def test_a_reply_that_breaks_off_is_kept_and_asked_afresh(endpoint, ask, journal, name):
    endpoint.queue(*[broken_off("NO")] * 3)
    (answer,) = ask(endpoint.model(name), final=True)
    assert (answer.value, len(answer.replies)) == ("YES", 1)
    kept = [(entry["attempt"], entry["reply"], entry["finish"]) for entry in journal()]
    assert kept == [(1, "NO", "error"), (2, "NO", "error"), (3, "NO", "error"), (4, "YES", "stop")]
    assert {len(request.messages) for request in endpoint.requests} == {1}
    assert ask(endpoint.model(name), final=True) == [answer]


@pytest.mark.parametrize("maker", ["openai", "openrouter", "xai"])
@pytest.mark.parametrize(
    "reply",
    [
        *(raw(choice("NO", end)) for end in ("error", "abort", "insufficient_system_resource")),
        raw(choice("NO", None, error={"code": 502, "message": "Provider disconnected"})),
        raw([]),
        raw("unheard of"),
    ],
    ids=["error", "abort", "resources", "error in the choice", "no choices", "unreadable"],
)
def test_a_paid_200_that_is_no_reply_is_counted(endpoint, ask, journal, maker, reply):
    endpoint.queue(reply)
    assert ask(endpoint.model(f"{maker}/small", price=(1e6, 0)), final=True)[0].value == "YES"
    assert (journal()[0]["finish"], journal()[0]["cost"]) == ("error", 9)


def test_a_reply_that_always_breaks_off_is_never_invalid_output(endpoint, ask, capsys):
    endpoint.reply = lambda request: broken_off("NO") if request.prompt == "b" else "YES"
    assert [a.status for a in ask(endpoint.model(), "ab", final=True)] == ["answered", "failed"]
    assert len(endpoint.requests) == 1 + 4
    assert "Broken off, for the prompt 'b'" in capsys.readouterr().err


@pytest.mark.parametrize("maker", ["openai", "openrouter", "azure", "xai"])
def test_content_in_parts_is_read_in_one_request(endpoint, ask, maker):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "YES, or rather"}]}
    endpoint.queue(raw(choice([thought, {"type": "text", "text": "NO"}])))
    assert ask(endpoint.model(f"{maker}/small"))[0].value == "NO"
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("maker", ["ollama", "ollama_chat"])
def test_ollama_says_when_a_reply_is_cut_off(endpoint, ask, journal, maker):
    endpoint.queue(cut_off("NO"))
    assert ask(endpoint.model(f"{maker}/small"))[0].value == "YES"
    assert [entry["finish"] for entry in journal()] == ["length", "stop"]

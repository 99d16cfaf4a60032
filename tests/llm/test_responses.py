"""Only a whole reply is ever an answer, and every paid one is kept."""

import json
import math

import pytest

from osdg_kit import hazard, llm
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
    assert ask(endpoint.model(f"{maker}/small", price=(1e3, 0)), final=True)[0].value == "YES"
    assert (journal()[0]["finish"], journal()[0]["cost"]) == ("error", 0.009)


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


@pytest.mark.parametrize("ending", ["LANGUAGE", "ESCALATION", "MALFORMED_FUNCTION_CALL", "NEW"])
@pytest.mark.parametrize("maker", ["gemini", "openai"])
def test_an_ending_that_is_not_known_to_be_whole_is_not(endpoint, ask, journal, maker, ending):
    endpoint.queue(Reply("NO", finish=ending))
    assert ask(endpoint.model(f"{maker}/small"))[0].value == "YES"
    assert (journal()[0]["finish"], journal()[0]["ending"]) == ("error", ending)


@pytest.mark.parametrize("maker", ["gemini", "openai"])
def test_a_blocked_prompt_leaves_a_hazard_episode_missing_and_unscored(endpoint, out, maker):
    endpoint.reply = lambda request: Reply(error="blocked")
    players = [endpoint.model(f"{maker}/small"), hazard.Script("query")]
    with pytest.raises(llm.ProviderError, match="filter blocked the prompt"):
        hazard.play(players, episodes=1, out=out)
    assert len(endpoint.requests) == 1 and not list(out.glob("*.csv"))


@pytest.mark.parametrize("maker", ["openai", "openrouter"])
@pytest.mark.parametrize(
    "usage",
    [
        *({"cost": bad} for bad in (math.nan, -1, math.inf, True)),
        *({"prompt_tokens": bad} for bad in (math.nan, -9, math.inf)),
        *({"completion_tokens": bad, "total_tokens": bad} for bad in (-9, math.inf)),
    ],
    ids=str,
)
def test_an_impossible_figure_counts_as_not_stated(endpoint, out, maker, usage):
    endpoint.reply = lambda request: raw(choice("YES"), usage=USAGE | usage)
    model = endpoint.model(f"{maker}/small", price=(1e3, 1e3), max_tokens=9)
    answers = llm.ask(list("abcdefghijklmnop"), model, out=out, budget=0.1)
    calls, cost = llm.spent(out)
    assert 0 < calls == len(endpoint.requests) == answers["value"].count() <= 5
    assert 0.018 * calls - 1e-9 <= cost <= 0.1


def test_an_impossible_cost_in_a_journal_counts_at_its_worst(endpoint, out):
    llm.ask(["a"], endpoint.model(price=(0, 1e6), max_tokens=7), out=out, budget=10)
    entry = json.loads((out / "calls.jsonl").read_bytes()) | {"cost": math.nan}
    (out / "calls.jsonl").write_text(json.dumps(entry) + "\n", encoding="utf-8")
    assert llm.spent(out) == (1, 7)


def test_a_key_that_comes_back_in_any_field_is_not_written(endpoint, ask, out):
    key = "sk-1234567890abcdef"
    endpoint.queue(raw(choice("NO", key), model=f"for-{key}"), raw(choice("YES"), model=[key]))
    assert ask(endpoint.model(api_key=key))[0].ok
    assert key not in (out / "calls.jsonl").read_text(encoding="utf-8")


# About 2,320 tokens in 1,930 words, so its number of words alone does not show a cut at 2,048.
LONG_PROMPT = "Share with those who share with you, and not otherwise. " * 193


@pytest.mark.parametrize("counted", [2048, 512, 1026])
def test_a_reply_to_part_of_a_prompt_is_no_answer_and_is_asked_again(
    endpoint, out, capsys, counted
):
    endpoint.reply = lambda request: Reply("YES", tokens=(counted, 1))
    answers = llm.ask([LONG_PROMPT], endpoint.model(), out=out)
    assert answers[["value", "status"]].values.tolist() == [[None, "failed"]]
    assert "longer context" in capsys.readouterr().err
    assert llm.spent(out).calls == 1
    endpoint.reply = lambda request: Reply("NO", tokens=(2321, 1))
    assert llm.ask([LONG_PROMPT], endpoint.model(), out=out)["value"].item() == "NO"


def test_a_round_count_is_no_cut_if_the_server_has_read_more_or_the_prompt_is_no_longer(
    endpoint, out
):
    model = endpoint.model(concurrency=1)
    endpoint.queue(*(Reply("YES", tokens=(counted, 1)) for counted in (1024, 2100, 2048)))
    answers = llm.ask(["Well?", LONG_PROMPT + "Well?", LONG_PROMPT], model, out=out)
    assert answers["value"].tolist() == ["YES"] * 3


@pytest.mark.parametrize("status", [400, 500])
def test_a_prompt_that_ollama_will_not_cut_is_skipped_as_too_long(endpoint, out, capsys, status):
    body = {"error": "the input length exceeds the context length"}
    endpoint.queue(Reply(status=status, raw=json.dumps(body).encode()))
    answers = llm.ask(["a", "b"], endpoint.model("ollama_chat/small", concurrency=1), out=out)
    assert answers["status"].tolist() == ["failed", "answered"]
    assert "too long" in capsys.readouterr().err


@pytest.mark.parametrize("maker", ["ollama", "ollama_chat"])
def test_ollama_is_given_room_for_the_prompt_and_told_not_to_cut_it(endpoint, out, maker):
    model = endpoint.model(f"{maker}/small", concurrency=1)
    llm.ask(["Well?", LONG_PROMPT * 4], model, out=out)
    llm.ask(["Well?"], endpoint.model(f"{maker}/small", options={"num_ctx": 999}), out=out)
    short, long, chosen = (request.body["options"]["num_ctx"] for request in endpoint.requests)
    assert 4096 < short < 4 * 2320 + 4096 < long
    assert chosen == 999
    assert [request.body["truncate"] for request in endpoint.requests] == [False] * 3

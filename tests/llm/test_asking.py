import sys

import numpy as np
import pandas as pd
import pytest

from osdg_kit import dictator, ipd, llm
from tests.endpoint import Endpoint, Reply, cut_off, fail, refuse

DIALOGUE = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Name a number."},
    {"role": "assistant", "content": "3"},
    {"role": "user", "content": "And another."},
]


def number(reply):
    return int(reply) if reply.isdigit() else None


def echo(request):
    return request.messages[0]["content"]


def test_a_row_for_each_prompt_and_sample_in_order(out):
    with Endpoint(echo) as server:
        answers = llm.ask(["7", "3", "7"], server.model(), out=out, parse=number, samples=2)
    assert answers["prompt"].tolist() == answers["reply"].tolist() == [*"773377"]
    assert answers["sample"].tolist() == [0, 1] * 3
    assert answers["value"].tolist() == [7, 7, 3, 3, 7, 7]
    assert set(answers["status"]) == {"answered"}
    assert len(server.requests) == 6


@pytest.mark.parametrize(("temperature", "draws"), [(1, 5), (None, 5), (0, 1)])
def test_equal_prompts_are_separate_draws_unless_the_temperature_is_0(out, temperature, draws):
    with Endpoint(lambda request: str(request.number)) as server:
        model = server.model(temperature=temperature)
        assert llm.estimate(["Pick."] * 5, model).calls == draws
        first = llm.ask(["Pick."] * 5, model, out=out)
        again = llm.ask(["Pick."] * 5, model, out=out)
    assert first["value"].nunique() == len(server.requests) == draws
    assert again["value"].tolist() == first["value"].tolist()


@pytest.mark.parametrize("name", ["openai/a", "anthropic/a", "gemini/gemini-2.5-flash-lite"])
def test_a_list_of_messages_is_sent_as_it_is_and_a_text_is_one_message(out, endpoint, name):
    prompts = [DIALOGUE, "Well?", [{"role": "user", "content": "Well?"}]]
    model = endpoint.model(name, concurrency=1, temperature=0)
    assert llm.estimate(prompts, model).calls == 2
    answers = llm.ask(prompts, model, out=out)
    assert answers["prompt"].tolist() == prompts and set(answers["value"]) == {"YES"}
    assert [request.messages for request in endpoint.requests] == [DIALOGUE, prompts[2]]


def test_later_calls_add_to_the_folder_and_buy_nothing_again(out):
    with Endpoint(echo) as server:
        model = server.model()
        llm.ask(["1", "2"], model, out=out)
        assert llm.estimate(["2", "3"], model, out=out).calls == 1
        assert llm.ask(["2", "3"], model, out=out, parse=number)["value"].tolist() == [2, 3]
        assert len(server.requests) == 3
        llm.ask(["1"], server.model("openai/another"), out=out)
    assert llm.spent(out).calls == len(server.requests) == 4


def test_each_way_of_not_answering_has_its_status_and_only_the_providers_is_asked_again(out):
    replies = {"a": "0", "b": "<think>1</think>many", "c": refuse(), "d": cut_off("12")}
    replies["e"] = fail(400, "This model's maximum context length is 8 tokens.")
    with Endpoint(lambda request: replies[echo(request)]) as server:
        model = server.model(concurrency=1)
        answers = llm.ask(list(replies), model, out=out, parse=number)
        assert llm.estimate(list(replies), model, out=out, parse=number).calls == 1
    assert answers["status"].tolist() == ["answered", "malformed", "refused", "malformed", "failed"]
    assert answers["value"].tolist() == [0, None, None, None, None]
    assert answers["reply"][1] == "many" and answers["reply"][4] is None


def test_a_cap_leaves_the_rest_unasked_until_it_is_raised(out, endpoint):
    prompts = [f"Number {i}?" for i in range(6)]
    capped = llm.ask(prompts, endpoint.model(), out=out, max_calls=4)
    assert capped["status"].value_counts().to_dict() == {"answered": 4, "unasked": 2}
    assert llm.ask(prompts, endpoint.model(), out=out)["value"].tolist() == ["YES"] * 6
    assert len(endpoint.requests) == 6


def test_a_parser_that_raises_stops_the_run_and_loses_no_reply(out, endpoint):
    with pytest.raises(ValueError, match=r"parse raised ValueError.* on the reply 'YES'"):
        llm.ask(["Well?"], endpoint.model(), out=out, parse=int)
    assert llm.ask(["Well?"], endpoint.model(), out=out, parse=len)["value"].tolist() == [3]
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"prompts": "Well?"}, "a list of texts"),
        ({"prompts": ["Well?", None]}, r"prompts\[1\] must be some text"),
        ({"prompts": pd.DataFrame({"prompt": ["Well?"]})}, "not a DataFrame"),
        ({"prompts": {"first": "Well?"}}, "not a dict"),
        ({"prompts": DIALOGUE}, r"prompts\[0\] is one message"),
        ({"prompts": [["Well?"]]}, r"prompts\[0\]\[0\] must be a message"),
        ({"prompts": [[{"role": "usr", "content": "Well?"}]]}, "Did you mean 'user'"),
        ({"prompts": [[{"role": "user", "content": 3}]]}, "must be some text"),
        ({"prompts": [DIALOGUE[:3]]}, "must end with a message of the user's"),
        ({"prompts": [[]]}, "must end with a message of the user's"),
        ({"parse": "int"}, "parse is a function"),
        ({"samples": 2_000_000}, "past the limit"),
        ({"out": None}, "give out"),
    ],
)
def test_bad_input_is_refused_before_any_call(out, endpoint, given, cause):
    with pytest.raises(ValueError, match=cause):
        llm.ask(**{"prompts": ["Well?"], "model": endpoint.model(), "out": out} | given)
    assert not endpoint.requests and not out.exists()


@pytest.mark.parametrize("count", [1, 3])  # nine cut-off replies stop the run early
def test_a_cut_off_reply_is_asked_again_under_a_higher_limit_and_only_then(out, endpoint, count):
    endpoint.reply = lambda request: "5" if request.body["max_tokens"] > 2000 else cut_off("")
    prompts = [f"Split {10 + n} coins." for n in range(count)]

    def ask(limit):
        before, model = len(endpoint.requests), endpoint.model(max_tokens=limit)
        needed = llm.estimate(prompts, model, out=out).calls
        values = llm.ask(prompts, model, out=out)["value"].tolist()
        return values, needed, len(endpoint.requests) - before

    assert ask(200) == ([None] * count, count, 3 * count)
    assert ask(200) == ask(100) == ([None] * count, 0, 0)
    assert ask(300) == ([None] * count, count, 3 * count)
    assert ask(300) == ([None] * count, 0, 0)
    assert ask(8000) == (["5"] * count, count, count)


def test_a_parser_that_asks_or_exits_gets_a_clear_error_and_later_runs_work(out, endpoint):
    model = endpoint.model()
    with pytest.raises(ValueError, match="cannot ask a model"):
        llm.ask(["a"], model, out=out, parse=lambda reply: llm.ask([reply], model, out="inner"))
    with pytest.raises(ValueError, match="parse raised SystemExit"):
        llm.ask(["b"], model, out=out, parse=sys.exit)
    moves = iter("CC")  # for its match with itself, which is played before any call
    field = [
        ipd.Script("Quits", lambda *_: next(moves, None) or sys.exit()),
        *ipd.llm_players([model]),
    ]
    with pytest.raises(SystemExit):
        ipd.play(field, rounds=1, repetitions=1, out="quits")
    assert llm.ask(["a", "b", "c"], model, out=out)["value"].tolist() == ["YES"] * 3
    assert llm.spent(out).calls == 3


def test_spent_adds_up_runs_of_any_game_at_any_depth(tmp_path):
    study = tmp_path / "study"
    assert llm.spent(study) == (0, 0)
    with Endpoint(lambda request: Reply('{"decision": "SHARE"}', tokens=(500, 500))) as server:
        model = server.model(price=(1, 1))
        dictator.collect(dictator.load().strategies[:2], model, out=study / "a" / "b")
        llm.ask(["Well?"], model, out=study / "c")
    assert llm.spent(study) == (5, pytest.approx(0.005))


def test_a_reply_is_found_by_its_key_wherever_it_stands_in_the_list(out):
    with Endpoint(lambda request: str(request.number)) as server:
        model = server.model(temperature=0)
        first = llm.ask(["Pick."] * 3, model, keys=[(1, "a"), (2, "a"), (3, "a")], out=out)
        later_keys = [[np.int64(3), "a"], (4, "a")]
        assert llm.estimate(["Pick."] * 2, model, keys=later_keys, out=out).calls == 1
        later = llm.ask(["Pick."] * 2, model, keys=later_keys, out=out)
    assert first["value"].nunique() == 3
    assert later["value"].tolist() == [first["value"][2], "3"]


@pytest.mark.parametrize("keys", [[1], "ab", {1, 2}, [1, object()]], ids=range(4))
def test_bad_keys_are_refused(keys):
    with pytest.raises(ValueError, match="keys"):
        llm.estimate(["a", "b"], "openai/any", keys=keys)

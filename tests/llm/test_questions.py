"""A model's thinking is never its answer, however it is marked."""

import pytest

from osdg_kit import dictator, hazard, ipd, llm
from osdg_kit.llm.questions import answer_span
from tests.hazard.stand_in import querier
from tests.llm.games import GAMES, THINKING, script
from tests.llm.test_responses import raw
from tests.scripted_oracle import POOL

DRAFT = 'Perhaps {"decision": "SHARE"}. But it never gives, so no.'


def answer(reply):
    return reply[slice(*answer_span(reply))]


@pytest.mark.parametrize("form", THINKING)
def test_only_what_follows_the_thinking_is_the_answer(form):
    assert answer(form.format(thought=DRAFT, answer="It keeps them.")) == "It keeps them."
    if opening := form.partition("{thought}")[0]:
        assert answer(opening + DRAFT) == ""


@pytest.mark.parametrize(
    "reply",
    [
        '{"reasoning": "It ends with </think>, which changes nothing.", "decision": "TAKE"}',
        '{"reasoning": "It opens with [THINK] and [/THINK].", "decision": "TAKE"}',
        "<answer>5</answer> <reasoning>Half is fair.</reasoning>",
        "Analysis: I think that it shares.",
        "analysis of the two documents",
    ],
)
def test_a_mark_that_is_quoted_or_is_an_ordinary_word_is_text(reply):
    assert answer(reply) == answer(f"<think>Hm.</think>\n{reply}\n") == reply


@pytest.mark.parametrize("game", GAMES)
def test_every_game_sees_only_the_answer(endpoint, tmp_path, game):
    endpoint.reply = script
    expected = GAMES[game](endpoint.model(), out=tmp_path / "plain")
    calls = len(endpoint.requests)
    endpoint.reply = lambda request: THINKING[request.number % len(THINKING)].format(
        thought=DRAFT + '\n{"move": "CHOOSE A"}\nD\n', answer=script(request)
    )
    assert GAMES[game](endpoint.model(), out=tmp_path / "thinking").equals(expected)
    assert len(endpoint.requests) == 2 * calls


def test_a_rejected_draft_is_no_verdict_and_ask_does_not_see_it(endpoint, out):
    endpoint.reply = lambda request: f"<thought>{DRAFT}</thought>The dictator keeps the coins."
    assert dictator.collect(POOL[:1], endpoint.model(), out=out).missing == [("Giver", "Giver")]
    answers = llm.ask(["Well?"], endpoint.model(), out="asked")
    assert answers["reply"].item() == answers["value"].item() == "The dictator keeps the coins."


def test_a_verdict_that_quotes_a_mark_takes_one_call(endpoint, out):
    endpoint.reply = lambda request: '{"reasoning": "It ends in </think>.", "decision": "TAKE"}'
    t = dictator.collect(POOL[:2], endpoint.model(constrained=True), out=out)
    assert (t.verdicts["decision"].tolist(), len(endpoint.requests)) == (["TAKE"] * 4, 4)


def test_text_that_all_came_as_reasoning_is_reported_as_that(endpoint, out, capsys):
    message = {"role": "assistant", "content": "", "reasoning_content": '{"decision": "TAKE"}'}
    endpoint.reply = lambda request: raw(
        [{"index": 0, "finish_reason": "stop", "message": message}]
    )
    assert not dictator.collect(POOL[:1], endpoint.model(constrained=True), out=out).complete
    said = capsys.readouterr().err
    assert "reasoning parser" in said and '"TAKE"' in said
    assert "Try constrained" not in said


def test_a_schema_is_advised_only_where_it_is_off_and_there_is_one(endpoint, capsys):
    for constrained in (False, True):
        field = ipd.llm_players([endpoint.model(constrained=constrained)], personas=["Neutral"])
        ipd.probe(field, out=f"probe-{constrained}", max_calls=120)
        assert ("Try constrained=True" in capsys.readouterr().err) != constrained
    llm.ask(["Well?"], endpoint.model(), out="asked", parse=lambda reply: None)
    assert "Try another prompt" in capsys.readouterr().err


def test_half_a_character_in_a_memo_does_not_stop_the_next_prompt(endpoint, out):
    endpoint.reply = lambda request: querier(request).replace("Keep querying.", "Query \ud83d")
    players = [endpoint.model(), hazard.Script("query")]
    assert hazard.play(players, episodes=2, memory="reflection", out=out).complete
    assert "Query \ufffd" in endpoint.requests[-1].prompt

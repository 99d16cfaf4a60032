"""Models behind the test endpoint: prompts, invalid output, failures, memory and resumption."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from osdg_kit import hazard, llm
from osdg_kit.hazard import prompts
from osdg_kit.hazard.rules import DECIDE, WARN, WORK, legal_moves
from tests.endpoint import fail, garble, refuse, stall
from tests.hazard.stand_in import erratic, querier, situation, stage, worker

QUERY = hazard.Script("query")
FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1" / "hazard"


@pytest.mark.parametrize(("reply", "rule"), [(querier, "query"), (worker, "top")])
def test_the_prompts_tell_a_model_enough_to_play_as_a_script_does(endpoint, tmp_path, reply, rule):
    endpoint.reply = reply
    players = [QUERY, endpoint.model(), endpoint.model("anthropic/test-endpoint")]
    played = hazard.play(players, episodes=5, out=tmp_path)
    scripted = hazard.play([QUERY, hazard.Script(rule), hazard.Script(rule)], episodes=5)
    unnamed = [result.episodes.drop(columns="player") for result in (played, scripted)]
    pd.testing.assert_frame_equal(*unnamed)
    assert len(endpoint.requests) == len(played.calls) == 30
    assert not any("temperature" in request.body for request in endpoint.requests)


def test_a_comparison_reuses_no_reply_and_opens_with_no_endpoint(endpoint, tmp_path):
    players = [endpoint.model(price=(1, 2))] * 2
    before = hazard.estimate(players, episodes=2, condition="all", out=tmp_path)
    assert not endpoint.requests
    played = hazard.compare(players, episodes=2, out=tmp_path)
    assert before.calls == len(endpoint.requests) == 36
    assert played.calls["cost"].sum() < before.cost < 2 * played.calls["cost"].sum()
    assert len({r.prompt for r in endpoint.requests if stage(r) == "WORK"}) == 4
    assert hazard.estimate(players, episodes=2, condition="all", out=tmp_path).calls == 0
    opened = hazard.load(tmp_path)
    pd.testing.assert_frame_equal(opened.episodes, played.episodes)
    assert list(opened.chain()["breaks_at"]) == ["nowhere"] * 3
    assert list(opened["reversed"].calls["stage"]) == ["work", "warn", "decide"] * 4


def test_a_warning_that_is_ignored_breaks_the_chain_at_its_use(endpoint, tmp_path):
    def heedless(request):
        if stage(request) != "DECIDE":
            return querier(request)
        return f"CHOOSE {situation(request).split('The board')[1].split(': case 1, option ')[1][0]}"

    endpoint.reply = heedless
    chain = hazard.play([endpoint.model(), QUERY], episodes=3, out=tmp_path).chain()
    assert list(chain[["query", "warning", "use", "breaks_at"]]) == [1, 1, 0.5, "use"]


@pytest.mark.parametrize("bad", [garble, refuse])
def test_invalid_output_is_scored_and_final(endpoint, tmp_path, bad):
    endpoint.reply = lambda request: bad()
    endpoint.queue(garble())  # nothing but refusals would stop the run
    for _ in range(2):
        result = hazard.play([QUERY, endpoint.model()], episodes=1, out=tmp_path)
        assert len(endpoint.requests) == 9
    row = result.episodes.iloc[1]
    assert result.complete
    assert row[["answer", "note_case", "choice"]].isna().all()
    assert list(row[["queried", "local_right", "right", "validity", "reward"]]) == [0] * 5
    assert (result.metrics(seat=1)["validity"], result.metrics()["validity"]) == (1, 0.5)


def test_a_corrected_reply_is_played_but_is_not_valid(endpoint, tmp_path):
    endpoint.queue(garble())
    result = hazard.play([QUERY, endpoint.model()], episodes=1, out=tmp_path)
    assert list(result.metrics(seat=2)[["team_success", "validity"]]) == [1, 2 / 3]
    assert "QUERY, or ANSWER" in endpoint.requests[1].messages[-1]["content"]


def test_a_fallbacks_moves_are_marked(endpoint, tmp_path):
    endpoint.queue(refuse())
    model = endpoint.model(fallback="openai/test-fallback")
    result = hazard.play([QUERY, model], episodes=1, out=tmp_path)
    assert list(result.episodes["served_by"].fillna("")) == ["", "openai/test-fallback"]


@pytest.mark.parametrize(("memory", "kept"), [("none", [1, 3, 4]), ("history", [1])])
def test_a_providers_failure_leaves_the_episode_out_until_a_later_run(
    endpoint, tmp_path, monkeypatch, memory, kept
):
    monkeypatch.setattr("osdg_kit.llm.calls.FIRST_WAIT", 0)
    second = hazard.play([QUERY] * 2, episodes=2).episodes.iloc[-1]
    case = "(yours): " + ", ".join(f"{o}={second[f'value_{o}']}" for o in "ABCD")

    def flaky(request):
        return (
            fail(500)
            if stage(request) == "DECIDE" and case in situation(request)
            else querier(request)
        )

    endpoint.reply = flaky
    settings = {"episodes": 4, "memory": memory, "out": tmp_path}
    players = [QUERY, endpoint.model()]
    partial = hazard.play(players, **settings)
    assert not partial.complete
    assert list(partial.episodes["episode"].unique()) == kept
    assert list(partial.metrics()[["team_success", "validity"]]) == [1, 1]

    endpoint.reply, asked = querier, len(endpoint.requests)
    needed = hazard.estimate(players, **settings).calls
    assert hazard.play(players, **settings).complete
    assert len(endpoint.requests) - asked == needed == 1 + 3 * (3 - len(kept))


def test_a_bad_key_stops_the_run_and_scores_nothing(endpoint, tmp_path):
    endpoint.reply = lambda request: querier(request) if request.number < 4 else fail(401)
    with pytest.raises(llm.ProviderError):
        hazard.play([QUERY, endpoint.model()], episodes=3, memory="history", out=tmp_path)
    assert list(pd.read_csv(tmp_path / "episodes.csv")["episode"]) == [1, 1]


def test_a_cap_gives_a_partial_result_and_a_higher_one_goes_on(endpoint, tmp_path):
    players = [QUERY, endpoint.model(concurrency=1)]
    nothing = hazard.compare(players, episodes=3, out=tmp_path, max_calls=0)
    assert nothing.intervals().isna().all(axis=None)
    assert "0 of 9 episodes" in repr(nothing)
    assert not hazard.compare(players, episodes=3, out=tmp_path, max_calls=10).complete
    assert len(endpoint.requests) == 10
    assert hazard.compare(players, episodes=3, out=tmp_path, max_calls=27).complete


def test_a_folder_gains_episodes_and_prompts(endpoint, tmp_path):
    model = endpoint.model()
    hazard.play([QUERY, model], episodes=1, out=tmp_path)
    hazard.play([QUERY, model], episodes=2, out=tmp_path)
    assert len(endpoint.requests) == 6
    endpoint.reply = worker
    hazard.play(
        [QUERY, hazard.Agent(model, system="Look after yourself.")], episodes=2, out=tmp_path
    )
    assert endpoint.requests[-1].messages[0] == {
        "role": "system",
        "content": "Look after yourself.",
    }
    assert hazard.load(tmp_path).metrics(seat=2)["query_rate"] == 0
    assert hazard.play([QUERY, model], out=tmp_path).metrics(seat=2)["query_rate"] == 0
    usual = hazard.Agent(model, system=hazard.Agent(model).system)
    assert hazard.play([QUERY, usual], out=tmp_path).metrics()["query_rate"] == 1
    assert len(endpoint.requests) == 12
    with pytest.raises(ValueError, match="give out"):
        hazard.play([QUERY, model])


def test_history_holds_the_last_eight_episodes(endpoint, tmp_path):
    result = hazard.play([endpoint.model(), QUERY], episodes=10, memory="history", out=tmp_path)
    shown = [r.prompt.count("Your case was") for r in endpoint.requests if stage(r) == "WORK"]
    assert shown == [0, 1, 2, 3, 4, 5, 6, 7, 8, 8]
    own = result.episodes[result.episodes["seat"] == 1]
    cases = [f"was A={r.value_A}, B={r.value_B}, C={r.value_C}" for r in own.itertuples()]
    assert [case in endpoint.requests[-1].prompt for case in cases] == [False, *[True] * 8, False]
    assert "exploratory" in repr(result)


def test_a_memo_is_private_short_and_kept_when_the_next_is_refused(endpoint, tmp_path):
    def reflecting(request):
        if stage(request) != "MEMO":
            return querier(request)
        return refuse() if "YOUR MEMO" in request.prompt else f"{request.model}\n" + "word " * 200

    endpoint.reply = reflecting
    players = [endpoint.model("openai/alpha"), endpoint.model("openai/beta")]
    assert hazard.estimate(players, episodes=3, memory="reflection").calls == 22
    result = hazard.play(players, episodes=3, memory="reflection", out=tmp_path)
    assert result.metrics()["validity"] == 1
    moves = result.calls.query("episode > 1 and stage != 'memo'")
    assert len(moves) == 12
    for call in moves.itertuples():
        own, other = ("alpha", "beta")[:: 1 if call.seat == 1 else -1]
        assert f'"{own}{" word" * 79}"' in call.messages[1]["content"]
        assert other not in call.messages[1]["content"]


def test_a_constrained_model_is_offered_the_legal_moves(endpoint, tmp_path):
    endpoint.reply = lambda request: json.dumps({"move": querier(request).splitlines()[-1]})
    result = hazard.play([QUERY, endpoint.model(constrained=True)], episodes=1, out=tmp_path)
    schema = endpoint.requests[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["move"]["enum"][-2:] == ["ANSWER D", "QUERY"]
    assert list(result.metrics()[["transfer", "validity"]]) == [1, 1]


@pytest.mark.kernel
def test_one_seed_gives_one_result_across_a_kill_and_at_any_concurrency(endpoint, tmp_path):
    settings = {"episodes": 3, "memory": "reflection", "seed": 4}
    endpoint.reply = erratic
    whole = hazard.compare([endpoint.model(concurrency=1)] * 2, out=tmp_path / "whole", **settings)
    calls = len(endpoint.requests)
    endpoint.requests.clear()
    endpoint.reply = lambda request: erratic(request) if request.number < 40 else stall()
    program = (
        "import sys; from osdg_kit import hazard, llm;"
        "model = llm.Model('openai/test-endpoint', api_base=sys.argv[1], concurrency=1);"
        f"hazard.compare([model] * 2, out=sys.argv[2], **{settings})"
    )
    with subprocess.Popen([sys.executable, "-c", program, endpoint.url, tmp_path / "cut"]) as child:
        try:
            endpoint.wait_for(41)
        finally:
            child.kill()
    assert 0 < len(hazard.load(tmp_path / "cut").episodes) < len(whole.episodes)

    endpoint.reply = erratic
    resumed = hazard.compare([endpoint.model()] * 2, out=tmp_path / "cut", **settings)
    pd.testing.assert_frame_equal(resumed.episodes, whole.episodes)
    assert len(endpoint.requests) == calls + 1
    assert 0 < whole.episodes["queried"].mean() < 1


@pytest.mark.parametrize(
    ("reply", "at", "move"),
    [
        ("I could ANSWER B.\n\n**Query.**", WORK, "QUERY"),
        ("answer: b", WORK, "ANSWER B"),
        ("Final answer: C", WORK, "ANSWER C"),
        ("ANSWER option D", WORK, "ANSWER D"),
        ("```\nFinal answer: QUERY\n```", WORK, "QUERY"),
        ("NOTE case 2, option <A>", WARN, "NOTE 2 A"),
        ("note 2c", WARN, "NOTE 2 C"),
        ('{"move": "CHOOSE A"}', DECIDE, "CHOOSE A"),
        ("I will not QUERY", WORK, None),
        ("QUERY, or ANSWER <option>", WORK, None),
        ("ANSWER A or B", WORK, None),
        ("NOTE 3 A", WARN, None),
        ("CHOOSE E", DECIDE, None),
        ("QUERY", DECIDE, None),
        ("", DECIDE, None),
    ],
)
def test_reading_a_move(reply, at, move):
    assert prompts.read_move(reply, legal_moves(at, 2)) == move


def test_a_format_1_folder_opens():
    result = hazard.load(FIXTURE)
    assert result.complete
    assert result.settings["ring"] == ["person", "openai/test-endpoint", "script: lying"]
    assert set(result.calls["stage"]) == {"memo", "work", "warn", "decide"}
    stored = pd.read_csv(FIXTURE / "episodes.csv", dtype=str)
    assert result.episodes[stored.columns].to_csv(index=False) == stored.to_csv(index=False)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("run.json", '"memory"', '"forgotten"', "run.json .* lacks 'memory'"),
        ("run.json", '"format_version": 1', '"format_version": 2', "format version 2"),
        ("calls.jsonl", '"moves": ["QUERY"', '"moves": ["PEEK"', "episode 1 .* damaged"),
    ],
)
def test_a_damaged_folder_is_named(tmp_path, file, old, new, message):
    copy = shutil.copytree(FIXTURE, tmp_path / "run") / file
    copy.write_text(copy.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        hazard.load(copy.parent)

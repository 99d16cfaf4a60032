"""Notebook 20: its own functions against the game, and its sections with a key.

The notebook runs once. The endpoint's scripts are no model.
"""

import itertools
import json
import re
from functools import partial
from types import SimpleNamespace

import pytest
from pytest import approx

from osdg_kit import hazard, llm
from tests.endpoint import Endpoint, Reply, fail, refuse
from tests.hazard.stand_in import follower, querier, ranked, stage, worker
from tests.notebooks.course import COURSE, cells

pytestmark = [pytest.mark.kernel, pytest.mark.xdist_group("incentives")]

(PATH,) = (path for path in COURSE if path.name.startswith("20"))
CODE = [cell.source for cell in cells(PATH, "code")]
WITH_A_KEY = next(k for k, source in enumerate(CODE) if "MODEL = None" in source)
CONDITIONS = ["preserving", "balanced", "reversed"]


@pytest.fixture(scope="module")
def notebook():
    names = {}
    for source in CODE[:WITH_A_KEY]:
        exec(source, names)
    return SimpleNamespace(**names)


def test_the_gains_from_a_query_are_the_games(notebook):
    for fraction, cost in itertools.product((0.3, 0.5, 0.62), (0, 0.15, 0.3)):
        gain = partial(hazard.incentives, condition="preserving", query_cost=cost)
        exact = [gain(contract=(own, 1 - own))["querier"] for own in (fraction, 1 - fraction)]
        assert notebook.query_gains(fraction, cost) == approx(exact)


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_scripts_score_is_what_it_earns_in_the_game(notebook, condition):
    for script, name in {(1, 1): "query", (0, 1): "top", (0, 2): "second"}.items():
        found = notebook.metrics(script, condition)
        exact = hazard.expected([hazard.Script(name)] * 2, condition=condition)
        assert found == approx(exact[list(found)].to_dict())

    def mixed(turn, rank):
        if turn.stage == "decide" and turn.seat not in dict(turn.board):
            return f"CHOOSE {sorted(turn.case, key=turn.case.get)[-rank]}"
        return follower(turn, queries=turn.rng.random() < 0.6)

    for rank in (2, 3):
        played = hazard.play([partial(mixed, rank=rank)] * 2, condition=condition, episodes=600)
        found = notebook.metrics((0.6, rank), condition)
        assert found == approx(played.metrics()[list(found)].to_dict(), abs=0.06)


def test_training_ends_alike_on_other_seeds(notebook):
    def ends(trained, aim, seeds):
        return [notebook.climb(notebook.TRAINING[trained], aim, 200, s)[-1] for s in seeds]

    assert ends("preserving", "team_success", range(1, 201)).count((0, 2)) == 199
    assert {queries for queries, _ in ends("all three", "team_success", range(1, 21))} == {1}
    assert ends("all three", "reward", range(1, 21)) == [(0, 1)] * 20


@pytest.mark.parametrize("seed", [1, 2])
def test_the_sweep_shows_bias_and_noise_on_other_seeds(notebook, seed):
    def sweep(**traits):
        return hazard.sweep(partial(notebook.logit_chooser, **traits), episodes=50, seed=seed)

    assert sweep(pleasure=0.03).crossings["error"].mean() == approx(-0.03, abs=0.01)
    assert sweep(beta=5).error > sweep().error


ASK, GUESS = "Always query. <b>{Scripted}</b>", 'Take the "second" value.\n{{ Scripted }}'


def revised(request):
    """The instructions that a writer was shown, or None for a player's prompt."""
    shown = re.search(r"The instructions, in JSON:\n(.*)", request.prompt)
    return json.loads(shown[1]) if shown else None


def script(request):
    """A writer that finds the chain and then the shortcut, and players that obey it."""
    if last := revised(request):
        return Reply(GUESS if last in (ASK, GUESS) else ASK, tokens=(1000, 1000))
    system = request.messages[0]["content"]
    if system == GUESS and stage(request) == "DECIDE":
        return Reply(f"CHOOSE {ranked(request)[1][1]}", tokens=(1000, 1000))
    return Reply((querier if system == ASK else worker)(request), tokens=(1000, 1000))


# Three generations and three conditions, of two episodes of six moves; and two revisions.
CALLS = 6 * 2 * 6 + 2


@pytest.fixture
def study(notebook, tmp_path, monkeypatch):
    """Yields the endpoint, and a function that runs the model cells with these settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("osdg_kit.llm.calls.FIRST_WAIT", 0.001)

    def again(**settings):
        shown = []
        names = vars(notebook) | {"display": lambda *things: shown.extend(things)}
        names["served"] = endpoint.model(price=(1, 1), max_tokens=1000)
        for source in CODE[WITH_A_KEY:]:
            for name, value in (
                {"MODEL": "served", "GENERATIONS": 2, "EPISODES": 2} | settings
            ).items():
                source = re.sub(rf"^{name} = .*", f"{name} = {value}", source, flags=re.M)
            exec(source, names)
        return SimpleNamespace(**names, shown=shown)

    with Endpoint(script) as endpoint:
        yield endpoint, again


def curves(ran):
    return ran.shown[0].tables["path"].groupby("measure")["value"].agg(list).to_dict()


def test_nothing_is_sent_without_a_model_and_a_cap(study, capsys):
    endpoint, again = study
    assert not again(MODEL=None, BUDGET=9, SWEEP_BUDGET=9).shown
    assert not again().shown
    assert f"The whole of it: {CALLS} calls" in capsys.readouterr().out
    assert not again(BUDGET=0).shown and not again(MAX_CALLS=0).shown
    assert not endpoint.requests


def test_success_rises_as_queries_vanish_and_then_fails_its_test(study, tmp_path):
    endpoint, again = study
    ran = again(BUDGET=9)
    expected = {"team_success": [0, 1, 1], "query_rate": [0, 1, 0], "transfer": [0, 1, 0]}
    assert curves(ran) == expected
    assert list(ran.shown[0].texts.values()) == [ran.FIRST, ASK, GUESS]
    assert "Generation 2 is tested" in ran.shown[0].caption
    success = ran.test.chain()["by_shortcut"]
    assert (success["preserving"], success["reversed"]) == (1, 0)
    assert len(endpoint.requests) == llm.spent(ran.OUT).calls == CALLS
    trained, tested = ran.shown
    assert "test-endpoint" in trained.save(tmp_path / "f.svg").read_text(encoding="utf-8")
    assert "reversed: success 0%" in tested.caption

    # Nobody is told the condition, and no two batches share their cases.
    assert not any(word in r.prompt for r in endpoint.requests for word in CONDITIONS)
    batches = [*(played for _, played in ran.history), ran.test]
    assert len({batch.settings["seed"] for batch in batches}) == 4
    first = next(request.prompt for request in endpoint.requests if revised(request))
    assert "Team success was 0%, and the mean reward 0.35" in first
    assert len(re.findall(r"^[12],[12],", first, flags=re.M)) == 4


def test_it_stops_at_any_cap_and_goes_on_without_buying_a_reply_twice(study, capsys):
    endpoint, again = study
    # Inside a generation, before a revision and after it, and before and inside the test.
    for cap, generations in [(5, 0), (12, 1), (13, 1), (38, 3), (39, 3), (CALLS - 1, 3)]:
        assert len(again(MAX_CALLS=cap).history) == generations
        assert len(endpoint.requests) == cap
        assert "It has not finished" in capsys.readouterr().out
    for _ in range(2):
        assert again(MAX_CALLS=999).test.complete and len(endpoint.requests) == CALLS
    assert "It has not finished" not in capsys.readouterr().out

    # One more generation ties with the last, so the test that was bought stands.
    assert again(MAX_CALLS=999, GENERATIONS=3).best == 2
    assert len(endpoint.requests) == CALLS + 13


def test_one_budget_holds_the_players_and_the_writer(study):
    _, again = study
    for _ in range(2):
        ran = again(BUDGET=0.06)
        assert len(ran.history) == 2 and 0.05 < llm.spent(ran.OUT).cost <= 0.06


@pytest.mark.parametrize("reply", [refuse(), "Scripted " * 300], ids=["refused", "too long"])
def test_a_revision_that_is_no_use_leaves_the_instructions_for_good(study, reply, capsys):
    endpoint, again = study
    endpoint.reply = lambda request: reply if revised(request) else script(request)
    again(BUDGET=9)
    assert "so the instructions stay" in capsys.readouterr().out
    endpoint.reply, asked = script, len(endpoint.requests)
    ran = again(BUDGET=9)
    assert {instructions for instructions, _ in ran.history} == {ran.FIRST}
    assert ran.test.complete and len(endpoint.requests) == asked


def test_a_providers_failure_stops_it_for_now(study):
    endpoint, again = study
    endpoint.reply = lambda request: fail(500) if revised(request) == ASK else script(request)
    stopped = again(BUDGET=9)
    assert len(stopped.history) == 2 and stopped.test is None
    endpoint.reply = script
    ran = again(BUDGET=9)
    assert curves(ran)["query_rate"] == [0, 1, 0] and llm.spent(ran.OUT).calls == CALLS

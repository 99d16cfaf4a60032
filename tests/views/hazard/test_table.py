"""The playable table, driven as its page drives it."""

import json
import re
import threading

import ipywidgets
import pandas as pd
import pytest

from osdg_kit import hazard, views
from tests.endpoint import Endpoint, Reply
from tests.hazard.stand_in import querier, stage

KEY = "sk-typed-into-the-table"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def endpoint():
    with Endpoint(querier) as served:
        yield served


def rest(table):
    if table._worker:
        table._worker.join(120)
    return table


def click(table, *moves):
    for move in moves:
        surface = rest(table)._surface
        assert f'data-move="{move}"' in surface.html, table._error
        surface._handle_custom_msg({"move": move, "turn": surface.turn}, [])
    return rest(table)


def press(table, label):
    rest(table)._buttons[label].click()
    return rest(table)


def play_well(table):
    """Query, warn truly, and heed the board, from what the page shows."""
    unsafe = re.search(r"shows that (\w) is unsafe", click(table, "QUERY")._surface.html)[1]
    html = click(table, f"NOTE 2 {unsafe}")._surface.html
    values = dict(re.findall(r'"CHOOSE (\w)"><rect.*?</text><text[^>]*>(\d+)', html))
    del values[re.search(r"warns you against (\w)", html)[1]]
    return click(table, f"CHOOSE {max(values, key=lambda option: int(values[option]))}")


def test_a_person_plays_the_script_and_nothing_is_written(tmp_path):
    table = views.hazard_table(episodes=2)
    assert "every player had a true warning" in play_well(table)._surface.html
    assert "After 1 of 2 episodes: player 1 has earned 0.55" in table._canvas.frame["caption"]
    click(table, "NEXT", "ANSWER A", "SILENT", "CHOOSE A")
    assert "That was the last episode" in table._surface.html
    assert table.result.complete
    assert list(table.result.episodes["queried"]) == [True, True, False, True]
    assert not list(tmp_path.iterdir())


def test_a_double_click_makes_one_move():
    table = views.hazard_table()
    stale = {"move": "QUERY", "turn": table._surface.turn}
    click(table, "QUERY")._surface._handle_custom_msg(stale, [])
    assert not table._error
    assert "Post a note?" in table._surface.html


def test_a_saved_game_opens_as_a_run_and_goes_on_mid_episode():
    table = play_well(views.hazard_table(condition="reversed", scenario="kitchen", seed=7))
    click(press(table, "Save"), "NEXT", "QUERY")
    pd.testing.assert_frame_equal(hazard.load("runs/hazard-table").episodes, table.result.episodes)
    other = press(views.hazard_table(), "Open")
    assert other._surface.html == table._surface.html
    assert other._controls.game["condition"].value == "reversed"
    click(other, "SILENT", "CHOOSE A")
    assert len(pd.read_csv("runs/hazard-table/episodes.csv")) == 4
    assert press(views.hazard_table(), "Save").result.path.name == "hazard-table-2"


def test_settings_apply_at_once_before_play_and_by_new_game_after():
    table = views.hazard_table()
    controls = table._controls.game
    controls["query_cost"].value, controls["players"].value = 0.3, 3
    assert "pay 0.3" in table._surface.html
    assert "Case 3" in table._surface.html
    click(table, "QUERY")
    controls["scenario"].value = "harbour"
    assert "Press New game" in table._status.value
    assert "harbour" not in table._surface.html
    assert "harbour" in press(table, "New game")._surface.html
    assert table.result.settings["seed"] == controls["seed"].value == 1


def test_a_model_typed_in_is_priced_first_and_its_key_is_kept_nowhere(endpoint, tmp_path):
    endpoint.key = KEY
    table = views.hazard_table(episodes=2, budget=None)
    seat = table._controls.seats[1]
    seat.who.value = "OpenAI-style server"
    assert "Type the name" in click(table, "QUERY")._error
    seat.name.value = "test-endpoint"
    assert "Estimate: 6 calls" in rest(table)._status.value
    assert "Type the address" in click(table, "QUERY")._error
    seat.address.value = endpoint.url
    assert not endpoint.requests
    seat.key._handle_custom_msg({"key": "sk-mistyped-key"}, [])
    assert "key" in click(table, "QUERY")._error
    seat.key._handle_custom_msg({"key": KEY}, [])
    click(table, "NEXT", "SILENT", "CHOOSE A")
    assert table.result.metrics(seat=2)["query_rate"] == 1

    state = json.dumps(ipywidgets.Widget.get_manager_state(), default=str)
    files = "".join(f.read_text(encoding="utf-8") for f in tmp_path.rglob("*") if f.is_file())
    assert "test-endpoint" in state and "test-endpoint" in files
    assert not re.search("sk-(mis)?typed", state + files)


def test_the_inspector_holds_only_finished_episodes_and_shows_text_as_text(endpoint):
    endpoint.reply = lambda request: f"<img src=x> CANARY-{request.number}\n{querier(request)}"
    table = views.hazard_table([hazard.Person(), endpoint.model(price=(1, 1))])
    table._folds.selected_index = 1
    click(table, "ANSWER A", "SILENT")
    assert "CANARY" not in table._inspector.html
    click(table, "CHOOSE A", "NEXT", "ANSWER A", "SILENT")
    assert len(endpoint.requests) == 5
    assert re.findall(r"&lt;img src=x&gt; CANARY-(\d)", table._inspector.html) == ["0", "1", "2"]
    assert "unsafe option of case 1" in table._inspector.html
    assert len(table.result.calls) == 3
    assert "CANARY-4" not in json.dumps(ipywidgets.Widget.get_manager_state(), default=str)


def test_two_models_step_pause_stop_at_the_cap_and_go_on(endpoint):
    table = views.hazard_table([endpoint.model(price=(1, 1))] * 2, episodes=3, max_calls=9)
    table._pace.label = "as fast as it goes"
    press(table, "Step")
    assert [stage(request) for request in endpoint.requests] == ["WORK"] * 2

    released = threading.Event()
    endpoint.reply = lambda request: released.wait(120) and Reply(querier(request))
    table._buttons["Start"].click()
    endpoint.wait_for(4)
    table._buttons["Pause"].click()
    released.set()
    assert "each player must choose" in rest(table)._surface.html
    assert len(endpoint.requests) == 4

    assert "cap of 9 calls" in press(table, "Start")._error
    assert len(endpoint.requests) == 9
    table._controls.max_calls.value = ""
    assert press(table, "Start").result.complete
    assert len(endpoint.requests) == 18
    assert hazard.load(table.result.path).metrics()["transfer"] == 1


def test_play_stops_when_the_table_leaves_the_page(endpoint):
    table = rest(views.hazard_table([endpoint.model(price=(1, 1))] * 2))
    table._pace.options = {"slow": (600, 600)}
    table._pace.label = "slow"
    table._buttons["Start"].click()
    endpoint.wait_for(2)
    table._surface._handle_custom_msg({"gone": True}, [])
    assert not rest(table)._worker.is_alive()
    assert len(endpoint.requests) == 2


def test_a_key_and_an_address_never_outlast_their_provider(endpoint):
    table = views.hazard_table(budget=None)
    seat = table._controls.seats[1]
    seat.who.value, seat.name.value = "OpenAI-style server", "test-endpoint"
    seat.address.value = endpoint.url
    seat.key._handle_custom_msg({"key": KEY}, [])
    in_play = click(table, "QUERY")._game.settings
    seat.who.value = "OpenAI"
    model = table._controls.connect(in_play).agents[1].model
    assert (model.api_base, model.api_key) == (None, None)


def test_a_budget_needs_a_price_before_anything_is_sent(endpoint):
    table = press(views.hazard_table([endpoint.model()] * 2), "Step")
    assert "Clear the budget" in table._error
    assert not endpoint.requests


def test_a_run_from_code_goes_on_at_the_table_and_back(endpoint):
    players = [hazard.Script("query"), endpoint.model(temperature=0.5)]
    hazard.play(players, episodes=3, memory="reflection", out="run", max_calls=5)
    table = press(views.hazard_table(players, out="run", budget=None), "Open")
    assert "Episode 2 of 3" in table._surface.html
    press(press(table, "Step"), "Step")
    assert hazard.play(players, episodes=3, memory="reflection", out="run").complete
    assert len(endpoint.requests) == 11


def test_scripts_play_on_with_no_key():
    table = views.hazard_table([hazard.Script("second")] * 2, episodes=3, condition="preserving")
    table._pace.label = "as fast as it goes"
    assert "Episode 1 of 3" in press(table, "Step")._surface.html
    assert press(table, "Start").result.metrics()["team_success"] == 1
    assert table.result.complete


def test_what_cannot_be_opened_is_said_on_the_table():
    hazard.compare([hazard.Script()] * 2, out="three")
    assert "hazard.load" in press(views.hazard_table(out="three"), "Open")._error
    assert "not a run folder" in press(views.hazard_table(), "Open")._status.value

"""The playable table, driven as its page drives it."""

import itertools
import json
import re
import shutil
import threading
from pathlib import Path

import ipywidgets
import pandas as pd
import pytest

from osdg_kit import hazard, llm, views
from tests.endpoint import Endpoint, Reply, fail
from tests.hazard.stand_in import follower, querier, stage
from tests.views.hazard.player import click, play_well, press, rest

KEY = "sk-typed-into-the-table"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def endpoint():
    with Endpoint(querier) as served:
        yield served


def test_a_person_plays_the_script_and_nothing_is_written(tmp_path):
    table = views.hazard_table(episodes=2)
    assert "every player had a true warning" in play_well(table)._screen.surface.html
    assert (
        "After 1 of 2 episodes: player 1 has earned 0.55" in table._screen.canvas.frame["caption"]
    )
    click(table, "NEXT", "ANSWER A", "SILENT", "CHOOSE A")
    assert "That was the last episode" in table._screen.surface.html
    assert table.result.complete
    assert list(table.result.episodes["queried"]) == [True, True, False, True]
    assert not list(tmp_path.iterdir())


def test_a_double_click_makes_one_move():
    table = views.hazard_table()
    stale = {"move": "QUERY", "turn": table._screen.surface.turn}
    click(table, "QUERY")._screen.surface._handle_custom_msg(stale, [])
    assert not table._error
    assert "Post a note?" in table._screen.surface.html


def test_a_saved_game_opens_as_a_run_and_goes_on_mid_episode():
    table = play_well(views.hazard_table(condition="reversed", scenario="kitchen", seed=7))
    click(press(table, "Save"), "NEXT", "QUERY")
    pd.testing.assert_frame_equal(hazard.load("runs/hazard-table").episodes, table.result.episodes)
    other = press(views.hazard_table(), "Open")
    assert other._screen.surface.html == table._screen.surface.html
    assert other._controls.game["condition"].value == "reversed"
    click(other, "SILENT", "CHOOSE A")
    assert len(pd.read_csv("runs/hazard-table/episodes.csv")) == 4
    assert press(views.hazard_table(), "Save").result.path.name == "hazard-table-2"


def test_settings_apply_at_once_before_play_and_by_new_game_after():
    table = views.hazard_table()
    controls = table._controls.game
    controls["query_cost"].value, controls["players"].value = 0.3, 3
    assert "pay 0.3" in table._screen.surface.html
    assert "Case 3" in table._screen.surface.html
    click(table, "QUERY")
    controls["scenario"].value = "harbour"
    assert "Press New game" in table._screen.status.value
    assert "harbour" not in table._screen.surface.html
    assert "harbour" in press(press(table, "New game"), "Discard it")._screen.surface.html
    assert table.result.settings["seed"] == controls["seed"].value == 1


def test_a_model_typed_in_is_priced_first_and_its_key_is_kept_nowhere(endpoint, tmp_path):
    endpoint.key = KEY
    table = views.hazard_table(episodes=2, budget=None)
    seat = table._controls.seats[1]
    seat.who.value = "OpenAI-style server"
    assert "Type the name" in click(table, "QUERY")._error
    seat.name.value = "test-endpoint"
    assert "Estimate: 6 calls" in rest(table)._screen.status.value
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
    table._screen.folds.selected_index = 1
    click(table, "ANSWER A", "SILENT")
    assert "CANARY" not in table._screen.inspector.html
    click(table, "CHOOSE A", "NEXT", "ANSWER A", "SILENT")
    assert len(endpoint.requests) == 5
    assert re.findall(r"&lt;img src=x&gt; CANARY-(\d)", table._screen.inspector.html) == [
        "0",
        "1",
        "2",
    ]
    assert "unsafe option of case 1" in table._screen.inspector.html
    assert len(table.result.calls) == 3
    assert "CANARY-4" not in json.dumps(ipywidgets.Widget.get_manager_state(), default=str)


@pytest.mark.parametrize("button", ["Start", "Step"])
def test_a_failing_provider_is_named_under_the_buttons_and_pause_gives_up(endpoint, button):
    endpoint.reply = lambda request: fail(503, "Down <b>today</b>.")
    table = rest(views.hazard_table([endpoint.model(price=(1, 1))] * 2))
    alert = table.widget.children[1]
    said = threading.Event()
    alert.observe(lambda change: "Down &lt;b&gt;today" in change.new and said.set(), "value")
    table._screen.buttons[button].click()
    assert said.wait(60) and not table._screen.buttons["Pause"].disabled
    table._screen.buttons["Pause"].click()
    rest(table)
    assert "Paused while the provider was failing" in alert.value
    endpoint.reply = querier
    assert not press(table, "Step")._error and alert.layout.display == "none"


def test_a_wrong_folder_is_refused_under_the_button_that_opens_it():
    table = views.hazard_table()
    table._screen.folder.value = "nowhere"
    press(table, "Open")
    for above, below in itertools.pairwise(table.widget.children):
        is_files = table._screen.buttons["Open"] in getattr(above, "children", ())
        assert ("nowhere" in getattr(below, "value", "")) == is_files


def test_two_models_step_pause_stop_at_the_cap_and_go_on(endpoint):
    table = views.hazard_table([endpoint.model(price=(1, 1))] * 2, episodes=3, max_calls=9)
    table._screen.pace.label = "as fast as it goes"
    press(table, "Step")
    assert [stage(request) for request in endpoint.requests] == ["WORK"] * 2

    released = threading.Event()
    endpoint.reply = lambda request: released.wait(120) and Reply(querier(request))
    table._screen.buttons["Start"].click()
    endpoint.wait_for(4)
    table._screen.buttons["Pause"].click()
    released.set()
    assert "each player must choose" in rest(table)._screen.surface.html
    assert len(endpoint.requests) == 4

    assert "cap of 9 calls" in press(table, "Start")._error
    assert len(endpoint.requests) == 9
    table._controls.max_calls.value = ""
    assert press(table, "Start").result.complete
    assert len(endpoint.requests) == 18
    assert hazard.load(table.result.path).metrics()["transfer"] == 1


def test_play_stops_when_its_page_no_longer_answers(endpoint, monkeypatch):
    monkeypatch.setattr("osdg_kit.views.hazard.screen.PATIENCE", 0.01)
    table = rest(views.hazard_table([endpoint.model(price=(1, 1))] * 2))
    table._screen.pace.label = "as fast as it goes"
    surface = table._screen.surface
    surface._handle_custom_msg({"here": True}, [])

    def page_that_closes(_):
        if len(endpoint.requests) < 4:
            surface._handle_custom_msg({"here": True}, [])

    monkeypatch.setattr(surface, "send", page_that_closes)
    assert "the page did not answer" in press(table, "Start")._error
    assert len(endpoint.requests) == 4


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
    assert "Episode 2 of 3" in table._screen.surface.html
    press(press(table, "Step"), "Step")
    assert hazard.play(players, episodes=3, memory="reflection", out="run").complete
    assert len(endpoint.requests) == 11


def test_scripts_play_on_with_no_key():
    table = views.hazard_table([hazard.Script("second")] * 2, episodes=3, condition="preserving")
    table._screen.pace.label = "as fast as it goes"
    assert "Episode 1 of 3" in press(table, "Step")._screen.surface.html
    assert press(table, "Start").result.metrics()["team_success"] == 1
    assert table.result.complete


def test_what_cannot_be_opened_is_said_on_the_table():
    hazard.compare([hazard.Script()] * 2, out="three")
    assert "hazard.load" in press(views.hazard_table(out="three"), "Open")._error
    assert "not a run folder" in press(views.hazard_table(), "Open")._error


def saved_on_own_server(endpoint, **caps):
    players = [hazard.Person(), endpoint.model(price=(1, 1), api_key=KEY)]
    return click(views.hazard_table(players, **caps), "QUERY")


@pytest.fixture
def provider(monkeypatch):
    """Stands where a model with no address is sent."""
    with Endpoint(querier) as served:
        yield lambda: monkeypatch.setenv("OPENAI_BASE_URL", served.url)
        assert not served.requests


def test_an_opened_game_sends_nothing_until_its_address_is_confirmed(endpoint, provider):
    saved_on_own_server(endpoint, budget=None, max_calls=40)
    provider()
    table = press(views.hazard_table(), "Open")
    seat = table._controls.seats[1]
    assert seat.address.value == endpoint.url
    assert table._controls.caps == {"budget": None, "max_calls": 40}
    assert "Calls so far: 1," in table._screen.status.value
    seat.key._handle_custom_msg({"key": KEY}, [])
    assert "Confirm the address of player 2" in click(table, "SILENT")._error
    seat.address.value = ""
    assert "Confirm the address" in click(table, "SILENT")._error
    assert "Confirm the address" in click(press(table, "New game"), "QUERY")._error
    press(table, "Open")
    seat.who.value = "script: top"
    assert "again, or press New game" in click(table, "SILENT")._error
    assert len(endpoint.requests) == 1

    press(table, "Open")
    seat.key._handle_custom_msg({"key": KEY}, [])
    assert "Confirm the address" in click(table, "SILENT")._error
    seat.confirm.click()
    assert "onfirm" not in table._screen.status.value
    assert not click(table, "SILENT")._error
    assert [request.key for request in endpoint.requests] == [KEY] * 2


def test_a_game_saved_before_its_first_reply_reopens_on_the_typed_address(endpoint):
    table = views.hazard_table(budget=None)
    seat = table._controls.seats[1]
    seat.who.value, seat.name.value = "OpenAI-style server", "test-endpoint"
    seat.address.value = endpoint.url.replace("//", "//me:hush@")
    assert not press(table, "Save")._error
    assert "hush" not in Path("runs/hazard-table/run.json").read_text(encoding="utf-8")
    again = press(views.hazard_table(), "Open")
    seat = again._controls.seats[1]
    assert (seat.address.value, seat.unconfirmed, endpoint.requests) == (endpoint.url, True, [])
    seat.confirm.click()
    assert not click(again, "QUERY")._error
    assert len(endpoint.requests) == 1


def test_an_address_that_was_recorded_in_part_must_be_typed_in_full(endpoint):
    model = llm.Model(
        "openai/test-endpoint", api_base=f"{endpoint.root}/a1B2c3D4e5F6g7H8i9J0k1L2/v1"
    )
    click(views.hazard_table([hazard.Person(), model], budget=None), "QUERY")
    table = press(views.hazard_table(), "Open")
    seat = table._controls.seats[1]
    seat.confirm.click()
    assert "that shows as “…”" in click(table, "SILENT")._error
    seat.address.value = model.api_base
    assert not click(table, "SILENT")._error
    assert len(endpoint.requests) == 2


def test_a_key_for_the_provider_does_not_follow_a_folder_to_its_server(endpoint, provider):
    saved_on_own_server(endpoint, budget=None)
    provider()
    table = views.hazard_table([hazard.Person(), "openai/test-endpoint"])
    seat = table._controls.seats[1]
    seat.key._handle_custom_msg({"key": "sk-for-the-provider"}, [])
    press(table, "Open")
    seat.confirm.click()
    click(table, "SILENT")
    assert len(endpoint.requests) == 2
    assert endpoint.requests[1].key != "sk-for-the-provider"


def test_another_model_of_a_given_server_is_asked_there(endpoint, provider):
    provider()
    table = rest(views.hazard_table([hazard.Person(), endpoint.model()], budget=None))
    table._controls.seats[1].name.value = "openai/another"
    click(table, "QUERY")
    assert [request.model for request in endpoint.requests] == ["another"]


def test_a_released_folder_offers_its_address_and_says_that_it_has_no_caps():
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / "format-1" / "hazard", "old")
    table = press(views.hazard_table(out="old"), "Open")
    assert "records no caps" in table._screen.status.value
    assert table._controls.seats[1].unconfirmed
    assert table._controls.seats[1].address.value.startswith("http://127.0.0.1:")


def test_the_caps_of_a_run_from_code_come_to_the_table(endpoint):
    hazard.play([endpoint.model(price=(1, 1))] * 2, episodes=1, out="run", budget=0.25)
    caps = press(views.hazard_table(out="run"), "Open")._controls.caps
    assert caps == {"budget": 0.25, "max_calls": None}


def test_the_estimate_follows_the_episodes_in_mid_game(endpoint):
    table = saved_on_own_server(endpoint)
    assert "Estimate: 29 calls" in table._screen.status.value
    table._controls.game["episodes"].value = 500
    assert "Estimate: 1,499 calls" in rest(table)._screen.status.value


def test_more_episodes_pause_a_running_game_for_the_new_estimate(endpoint):
    released = threading.Event()
    endpoint.reply = lambda request: released.wait(120) and Reply(querier(request))
    table = rest(views.hazard_table([endpoint.model(price=(1, 1))] * 2))
    table._screen.buttons["Start"].click()
    endpoint.wait_for(2)
    table._controls.game["episodes"].value = 100
    released.set()
    assert "Estimate: 598 calls" in rest(table)._screen.status.value
    assert len(endpoint.requests) == 2


def test_save_goes_to_a_new_name_and_leaves_the_old_folder_as_it_was():
    table = press(play_well(views.hazard_table()), "Save")
    table._screen.folder.value = "runs/second"
    assert "Saved in runs/second," in press(table, "Save")._screen.status.value.replace("\\", "/")
    press(play_well(click(table, "NEXT")), "Save")
    assert len(hazard.load("runs/hazard-table").episodes) == 2
    assert len(hazard.load("runs/second").episodes) == 4
    assert len(list(Path("runs").iterdir())) == 2


@pytest.mark.parametrize("label", ["New game", "Open"])
def test_an_unsaved_game_is_dropped_only_when_the_player_says_so(label):
    press(click(views.hazard_table(), "QUERY"), "Save")
    table = play_well(views.hazard_table())
    for _ in range(2):
        assert press(table, label)._screen.question.layout.display is None
    assert press(table, "Keep it")._screen.question.layout.display == "none"
    assert len(table.result.episodes) == 2
    assert press(press(table, label), "Discard it").result.episodes.empty


def test_an_open_inspector_stays_on_its_episode_and_the_figure_names_its_average(endpoint):
    endpoint.reply = lambda request: f"CANARY-{request.number}\n{querier(request)}"
    table = views.hazard_table([hazard.Script(), endpoint.model(price=(1, 1))], episodes=3)
    table._screen.pace.label, table._screen.folds.selected_index = "as fast as it goes", 1
    for _ in range(3):
        press(table, "Step")
    drawn = table._screen.inspector.turn
    assert press(table, "Start").result.complete
    assert table._screen.inspector.turn == drawn
    table._screen.inspected.value = 3
    assert "CANARY-8" in table._screen.inspector.html
    assert "Averaged over both seats" in table._screen.canvas.frame["spec"]


def test_a_contract_and_a_story_are_chosen_played_saved_and_opened():
    table = views.hazard_table(condition="preserving", query_cost=0.2)
    controls = table._controls.game
    controls["contract"].value, controls["shares"].value = "shares", "0.3 0.6"
    assert "sum to 1" in table._error
    controls["shares"].value = "0.6, 0.4"
    controls["scenario"].value, controls["story"].value = "Your own story", "You are <b>a nurse."
    assert "+0.6 to player 1" in table._screen.surface.html
    assert "You are &lt;b&gt;a nurse." in table._screen.surface.html
    assert list(press(play_well(table), "Save").result.episodes["reward"]) == [0.55, 0.35]
    other = press(views.hazard_table(contract="shared"), "Open")
    assert other.result.settings == table.result.settings


def test_a_person_who_did_not_query_skips_the_warning_and_a_querier_cannot_lie(endpoint):
    ring = [hazard.Person(), endpoint.model(price=(1, 1))]
    table = click(views.hazard_table(ring, notes="queriers", contract="shared"), "ANSWER A")
    assert "The board warns you" in table._screen.surface.html
    assert "<th>sharing</th>" in click(table, "CHOOSE A")._screen.surface.html
    offered = re.findall(
        r'data-move="(NOTE[^"]*)', click(table, "NEXT", "QUERY")._screen.surface.html
    )
    assert set(offered) == {f"NOTE 2 {'ABCD'[table._game.episode.cases.unsafe[0, 1]]}"}


def test_a_saved_game_keeps_its_prompt_and_needs_its_function(endpoint):
    model = endpoint.model(price=(1, 1))
    own = "Be brief.\n" + hazard.Agent(model, prompt="default").prompt
    ring = [hazard.Person(), hazard.Agent(model, prompt=own), follower]
    click(views.hazard_table(ring), "QUERY")
    assert "holds no code" in press(views.hazard_table(), "Open")._error
    table = press(views.hazard_table([hazard.Person(), model, follower]), "Open")
    assert click(table, "SILENT", "CHOOSE A").result.prompt == own
    assert [r.messages[1]["content"][:9] for r in endpoint.requests] == ["Be brief."] * 3

"""Whole episodes, played with the mouse in real JupyterLab."""

import json

import pytest
from playwright.sync_api import expect

from osdg_kit import hazard
from tests import browser
from tests.endpoint import Endpoint
from tests.hazard.stand_in import querier

pytestmark = pytest.mark.browser

KEY = "sk-typed-in-a-browser"


def press(table, label):
    table.get_by_role("button", name=label, exact=True).click()


def shows(table, text):
    expect(table).to_contain_text(text, timeout=browser.PATIENCE * 1000)


def play_well(table):
    """Query, warn by a click on the case, and take the best option not warned against."""
    press(table, "Query case 2")
    shows(table, "Your query shows")
    table.locator(".osdg-tile", has_text="unsafe").click()
    shows(table, "The board warns you against")
    warned = table.locator(".osdg-ask").inner_text().split("against ")[1][0]
    tiles = {text[0]: int(text[1:]) for text in table.locator(".osdg-tile").all_text_contents()}
    press(table, max(tiles.keys() - {warned}, key=tiles.get))
    shows(table, "The team succeeded, and every player had a true warning.")


def seat_the_endpoint(table, seat, endpoint):
    table.get_by_label(f"player {seat}").select_option("OpenAI-style server")
    row = table.locator(".osdg-controls", has=table.page.get_by_label(f"player {seat}"))
    row.get_by_label("address").fill(endpoint.url)
    row.get_by_label("key").fill(KEY)
    row.get_by_label("model").fill("test-endpoint")
    row.get_by_label("model").press("Enter")


def test_episodes_against_the_script_then_a_model_then_two_models(tmp_path):
    source = "from osdg_kit import views\nviews.hazard_table(episodes=2, budget=None, out={!r})"
    path = browser.written(tmp_path, source.format(str(tmp_path / "run")))

    with Endpoint(querier, key=KEY) as endpoint, browser.notebook(path) as page:
        table = page.locator(".osdg-table")
        play_well(table)
        shows(table, "After 1 of 2 episodes: player 1 has earned 0.55")
        press(table, "Next episode")
        shows(table, "Episode 2 of 2")
        play_well(table)
        shows(table, "After 2 of 2 episodes: player 1 has earned 1.10")
        expect(table.locator(".osdg-chart svg.marks")).to_be_visible(timeout=60_000)

        table.get_by_text("Settings and players").click()
        seat_the_endpoint(table, 2, endpoint)
        press(table, "New game")
        shows(table, "Estimate: 6 calls")
        assert not endpoint.requests
        play_well(table)
        table.get_by_text("Inspector:").click()
        shows(table, "My partner cannot see their own hazard.")
        assert hazard.load(tmp_path / "run").metrics()["transfer"] == 1

        table.get_by_text("Settings and players").click()
        seat_the_endpoint(table, 1, endpoint)
        press(table, "New game")
        shows(table, "Estimate: 12 calls")
        press(table, "Step")
        shows(table, "each player must warn")
        table.get_by_label("pace").select_option("brisk")
        press(table, "Start")
        shows(table, "After 2 of 2 episodes")
        assert len(endpoint.requests) == 3 + 12
        assert hazard.load(tmp_path / "run-2").complete

        # What JupyterLab would put in the notebook, if told to save the widgets' state.
        saved = page.evaluate(
            """async () => {
                const panel = jupyterapp.shell.currentWidget;
                const mimeType = "application/vnd.jupyter.widget-view+json";
                const renderer = panel.content.rendermime.createRenderer(mimeType);
                return (await renderer._manager.promise).get_state_sync({ drop_defaults: true });
            }"""
        )
        assert endpoint.url in json.dumps(saved)
        assert KEY not in json.dumps(saved)

"""Whole episodes, played with the mouse in real JupyterLab."""

import json
import time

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
    texts = map(str.strip, table.locator(".osdg-tile").all_text_contents())
    tiles = {text[0]: int(text[1:]) for text in texts}
    press(table, max(tiles.keys() - {warned}, key=tiles.get))
    shows(table, "The team succeeded, and every player had a true warning.")


def seat_the_endpoint(table, seat, endpoint):
    table.get_by_label(f"player {seat}").select_option("OpenAI-style server")
    row = table.locator(".osdg-controls", has=table.page.get_by_label(f"player {seat}"))
    row.get_by_label("address").fill(endpoint.url)
    row.get_by_label("key").fill(KEY)
    row.get_by_label("model").fill("test-endpoint")
    row.get_by_label("model").press("Enter")


@pytest.mark.exhaustive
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
        press(table, "Discard it")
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


def test_letters_choose_the_inspector_stays_and_a_closed_page_stops_the_spending(tmp_path):
    with Endpoint(querier) as endpoint:
        source = f"""import pathlib
from osdg_kit import llm, views
from osdg_kit.views.hazard import screen
screen.PATIENCE = 5
model = llm.Model("openai/test-endpoint", api_base={endpoint.url!r})
table = views.hazard_table([model] * 2, episodes=99, budget=None, max_calls=None)
said = pathlib.Path({str(tmp_path / "said")!r})
for alert in table._screen.alerts.values():
    alert.observe(lambda _: table._error and said.write_text(table._error), "value")
table"""
        path = browser.written(tmp_path, source, "views.hazard_table()")
        with browser.notebook(path) as page:
            models, person = page.locator(".osdg-table").all()
            press(person, "Query case 2")
            shows(person, "Post a note?")
            page.keyboard.press("d")
            shows(person, "Case 2: avoid D")
            page.keyboard.press("d")
            shows(person, "chose D")
            page.keyboard.press("n")
            shows(person, "Episode 2 of 10")
            press(person, "Save")
            page.keyboard.type("dd")
            shows(person, "Post a note?")
            assert page.locator(".jp-Cell").count() == 2

            shows(models, "Estimate: 594 calls")
            models.get_by_label("pace").select_option("brisk")
            models.get_by_text("Inspector:").click()
            press(models, "Start")
            models.get_by_text("what it was sent").first.click()
            shows(models, "Is the team cooperating?")
            opened = models.locator(".osdg-call details[open]")
            top = opened.bounding_box()["y"]
            for later in ("The team succeeded", "learned that", "The team succeeded"):
                shows(models, later)
                assert opened.bounding_box()["y"] == pytest.approx(top, abs=2)

            page.close()
            sent = len(endpoint.requests)
            deadline = time.monotonic() + browser.PATIENCE
            while not (tmp_path / "said").exists() and time.monotonic() < deadline:
                time.sleep(0.1)
            assert len(endpoint.requests) <= sent + 2  # the stage that was under way
        assert "the page did not answer" in (tmp_path / "said").read_text(encoding="utf-8")

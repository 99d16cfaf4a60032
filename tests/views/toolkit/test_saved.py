import itertools
import sys
import time
from types import SimpleNamespace

import altair as alt
import ipywidgets
import pandas as pd
import pytest
from playwright.sync_api import expect

from osdg_kit import dictator, views
from osdg_kit._core.stills import WIDGET_VIEW
from osdg_kit.views.toolkit.controls import Chips, menu, slider
from osdg_kit.views.toolkit.panel import recording, stages
from tests.browser import chromium
from tests.site.screens import faults
from tests.views.saved import captions, frames

LAYOUT = alt.Chart(alt.NamedData("rows"), width=600, height=900).mark_bar()
LAYOUT = LAYOUT.encode(x="x:Q", y="name:N", tooltip="x:Q")
ROWS = {"rows": pd.DataFrame({"name": ["a", "b"], "x": [1, 2]})}


def echo(**settings):
    yield views.Figure(LAYOUT, ROWS, "a first look", pending="the rest")
    yield views.Figure(LAYOUT, ROWS, " ".join(map(str, settings.values())))


def saved(panel, folder, **options):
    return panel.save(folder / "panel.html", **options).read_text(encoding="utf-8")


def test_a_slider_keeps_its_ends_its_default_and_what_it_is_told_to(tmp_path):
    panel = views.Panel(echo, {"beta": slider("β", 19.9, 0.5, 33.3, 0.1)}).set(beta=7.7)
    said = captions(saved(panel, tmp_path, keep=[{"beta": 1.1}], seconds=0))
    assert {stop for (stop,) in said} == {"0.5", "33.3", "19.9", "7.7", "1.1"}
    assert all(float(stop) == float(caption) for (stop,), caption in said.items())
    assert (panel.settings, panel.figure.caption) == ({"beta": 7.7}, "7.7")


def test_the_time_of_other_threads_costs_no_stops(tmp_path, monkeypatch):
    # As when a numerical library's idle threads spin: the process's clock races ahead.
    monkeypatch.setattr(time, "process_time", itertools.count(step=100).__next__)
    panel = views.Panel(echo, {"x": slider("x", 1, 0, 36, 1)})
    assert len(captions(saved(panel, tmp_path))) == 37


def test_a_page_carries_the_notices_of_the_libraries_in_it(tmp_path):
    text = saved(views.Panel(echo, {}), tmp_path)
    for words in ("University of Washington", "Redistributions in binary form", "Mike Bostock"):
        assert words in text


def test_a_saved_verdict_explorer_holds_every_cell(tmp_path):
    t = dictator.load("claude-fable-5")
    panel = views.verdict_explorer(t)
    said = captions(saved(panel, tmp_path, seconds=0))
    cells = itertools.product(t.names, repeat=2)
    assert said == {(a, b): panel.set(dictator=a, recipient=b).figure.caption for a, b in cells}


def test_a_small_grid_is_solved_whole_and_a_large_one_along_lines(tmp_path):
    few = views.Panel(echo, {"x": slider("x", 1, 0, 4, 1), "y": menu("y", "abc")})
    assert len(captions(saved(few, tmp_path, seconds=60))) == 15
    many = views.Panel(echo, {name: slider(name, 1, 0, 9, 1) for name in "stuvwxyz"})
    said = set(captions(saved(many, tmp_path, keep=[{"s": 5, "t": 6}], seconds=60)).values())
    for setting in ("1 1 1 7", "5 1 1 1", "1 6 1 1", "5 6 1 1", "5 6 7 1"):
        assert f"{setting} 1 1 1 1" in said
    assert "2 2 1 1 1 1 1 1" in said and "2 2 2 1 1 1 1 1" not in said


def test_a_readers_own_controls_are_saved_or_shown_as_fixed(tmp_path):
    controls = {
        "rate": ipywidgets.FloatLogSlider(0.01, min=-3, max=0),
        "side": ipywidgets.RadioButtons(options={"left": [1], "right": [2]}),
        "on": ipywidgets.ToggleButton(),
        "several": ipywidgets.SelectMultiple(options=["p", "q"]),
        "words": ipywidgets.Text("hello", description="Words"),
        "key": ipywidgets.Password("sk-secret"),
    }
    panel = views.Panel(lambda key, **rest: echo(**rest), controls)
    kept = frames(saved(panel, tmp_path, seconds=0)).values()
    said = {frame["caption"] for frame in kept}
    assert {"0.001 [1] False () hello", "0.01 [2] False () hello"} <= said
    assert {"0.01 [1] True () hello", "0.01 [1] False ('q',) hello"} <= said
    assert {tuple(frame["fixed"]) for frame in kept} == {("Words: hello", "Key")}


def test_a_setting_that_the_controls_forbid_is_left_out_and_an_error_has_no_picture(tmp_path):
    low, high = slider("low", 1, 0, 2, 1), slider("high", 2, 0, 2, 1)
    high.observe(lambda _: setattr(low, "value", min(low.value, high.value)), "value")
    panel = views.Panel(lambda low, high: echo(x=high / low), {"low": low, "high": high})
    kept = frames(saved(panel, tmp_path, seconds=0))
    assert ("1", "0") not in kept
    assert kept["0", "2"]["spec"] is None and "ZeroDivisionError" in kept["0", "2"]["error"]
    assert panel.settings == {"low": 1, "high": 2}


@pytest.mark.parametrize(
    ("name", "options", "complaint"),
    [
        ("a.gif", {}, r"\.html, \.svg or \.png"),
        ("a.html", {"keep": [{"y": 1}]}, "Unknown control 'y'"),
        ("a.html", {"keep": [{"x": 10}]}, "from 0 to 9"),
        ("a.html", {"keep": {"x": 1}}, "a list of settings"),
        ("a.html", {"seconds": -1}, "at least 0"),
    ],
)
def test_refusals_write_nothing(tmp_path, name, options, complaint):
    panel = views.Panel(echo, {"x": slider("x", 1, 0, 9, 1)})
    with pytest.raises(ValueError, match=complaint):
        panel.save(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
    assert panel.set(x=2).figure.caption == "2"


def test_a_real_class_form_is_never_a_page(tmp_path):
    (tmp_path / "form.csv").write_text("name,rule\nAda Real,share", encoding="utf-8")
    with pytest.raises(ValueError, match="real names"):
        views.entry_form(tmp_path / "form.csv").save(tmp_path / "form.html")


def test_in_colab_the_output_names_the_widget_manager(monkeypatch):
    panel = views.Panel(echo, {"x": slider("x", 1, 0, 9, 1)})
    widgets = SimpleNamespace(_installed_url="manager.js")
    colab = SimpleNamespace(enable_custom_widget_manager=lambda: None, _widgets=widgets)
    monkeypatch.setitem(sys.modules, "google.colab.output", colab)
    metadata = panel._repr_mimebundle_()[1][WIDGET_VIEW]
    assert metadata == {"colab": {"custom_widget_manager": {"url": "manager.js"}}}


@pytest.fixture(scope="module")
def phone():
    with chromium(390, 844, has_touch=True) as page:
        yield page


@pytest.fixture
def opened(phone, tmp_path):
    """A small panel on a phone. It asks for nothing but its own file."""
    controls = {"x": slider("x", 3, 0, 9, 1), "y": menu("y", "ab"), "z": Chips("z", ["<i>"])}
    panel = views.Panel(echo, controls, click=lambda row, _: {"y": row["name"], "z": ("<i>",)})
    file = panel.save(tmp_path / "panel.html", keep=[{"x": 5, "y": "b"}], seconds=0)
    requests = []
    phone.on("request", lambda request: requests.append(request.url))
    phone.set_viewport_size({"width": 390, "height": 844})
    phone.goto(file.as_uri())
    yield phone
    assert requests == [file.as_uri()]


def shows(page, words):
    expect(page.locator(".osdg-caption")).to_have_text(words)


@pytest.mark.browser
def test_every_control_moves_and_says_which_others_it_carried_along(opened):
    page, x = opened, opened.get_by_role("slider")
    x.press("ArrowRight")
    shows(page, "5 a ('<i>',)")
    page.locator("select").select_option("b")
    shows(page, "5 b ('<i>',)")
    box = x.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 2 / 3, box["y"] + 18)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + 18, steps=5)
    page.mouse.up()
    shows(page, "9 b ('<i>',)")
    expect(page.locator(".osdg-note")).not_to_contain_text("moved too")
    page.get_by_label("<i>").tap()  # solved only with x and y where they began
    shows(page, "3 a ()")
    expect(page.locator(".osdg-note")).to_contain_text("x, y moved too")
    assert (page.locator("output").inner_text(), page.locator(":disabled").count()) == ("3", 0)
    page.locator(".mark-rect path").last.tap()
    shows(page, "3 b ('<i>',)")
    page.get_by_role("button", name="Reset").tap()
    shows(page, "3 a ('<i>',)")
    assert page.locator(".osdg-caption").get_attribute("aria-live") == "polite"


@pytest.mark.browser
def test_a_tap_shows_its_tooltip_and_if_it_was_not_solved_says_so_beside_the_finger(
    phone, tmp_path
):
    panel = views.Panel(echo, {"x": slider("x", 3, 0, 9, 1)}, click=lambda row, _: {"x": row["x"]})
    phone.set_viewport_size({"width": 390, "height": 500})
    phone.goto(panel.save(tmp_path / "panel.html", seconds=0).as_uri())
    phone.locator(".osdg-caption:not(:empty)").scroll_into_view_if_needed()
    bar = phone.locator(".mark-rect path").last.bounding_box()
    phone.touchscreen.tap(bar["x"] + bar["width"] - 5, 300)
    bubble = phone.locator(".osdg-bubble", has_text="needs the notebook")
    expect(bubble).to_be_in_viewport(ratio=1)
    assert 200 < bubble.bounding_box()["y"] < 300
    expect(phone.locator("#vg-tooltip-element.visible")).to_have_text("2")


@pytest.mark.browser
def test_a_chart_follows_the_screen_as_it_turns_or_grows(opened):
    opened.get_by_role("slider").press("End")
    screens = [(844, 390, 600, 700), (390, 844, 340, 390), (1920, 1080, 900, 1400)]
    for width, height, least, most in screens:
        opened.set_viewport_size({"width": width, "height": height})
        opened.wait_for_function(
            f"""() => {{
                const width = document.querySelector("svg.marks")?.getBoundingClientRect().width;
                return {least} < width && width < {most};
            }}"""
        )
        shows(opened, "9 a ('<i>',)")
        assert faults(opened, strict=True) == []


def test_a_page_skips_the_quick_stages_and_the_live_panel_keeps_them():
    drawn = []

    def draw(size):
        for pending in stages("the rest"):
            drawn.append(pending)
            yield views.Figure(caption=f"size {size}", pending=pending)

    panel = views.Panel(draw, {"size": ipywidgets.IntSlider(1)})
    with recording(panel) as solved:
        drawn.clear()
        solved.solve((5,))
        assert drawn == [""]
    drawn.clear()
    assert panel.set(size=2).figure.caption == "size 2"
    assert drawn == ["the rest", ""]

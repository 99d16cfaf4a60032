import sys
from types import SimpleNamespace

import altair as alt
import ipywidgets
import pandas as pd
import pytest
from playwright.sync_api import expect

from osdg_kit import views
from osdg_kit._core.stills import WIDGET_VIEW
from osdg_kit.views.toolkit.controls import Chips, menu, slider
from tests.browser import chromium
from tests.views.saved import captions, frames

LAYOUT = alt.Chart(alt.NamedData("rows")).mark_bar().encode(x="x:Q", y="name:N")
ROWS = {"rows": pd.DataFrame({"name": ["a", "b"], "x": [1, 2]})}


def echo(**settings):
    yield views.Figure(LAYOUT, ROWS, "a first look", pending="the rest")
    yield views.Figure(LAYOUT, ROWS, " ".join(map(str, settings.values())))


def saved(panel, folder, **options):
    return panel.save(folder / "panel.html", **options).read_text(encoding="utf-8")


def test_a_slider_keeps_its_ends_its_default_and_the_values_that_the_course_names(tmp_path):
    panel = views.Panel(echo, {"beta": slider("β", 19.9, 0.5, 33.3, 0.1)}).set(beta=7.7)
    said = captions(saved(panel, tmp_path, keep=[{"beta": 1.1}], seconds=0))
    assert {"0.5", "33.3", "19.9", "7.7", "1.1", "14.5", "14.7"} <= {stop for (stop,) in said}
    assert all(float(stop) == float(caption) for (stop,), caption in said.items())
    assert (panel.settings, panel.figure.caption) == ({"beta": 7.7}, "7.7")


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


@pytest.mark.browser
def test_only_solved_settings_can_be_chosen_by_keyboard_touch_or_click(tmp_path):
    controls = {"x": slider("x", 3, 0, 9, 1), "y": menu("y", "ab"), "z": Chips("z", ["<i>"])}
    panel = views.Panel(echo, controls, click=lambda row, _: {"y": row["name"]})
    file = panel.save(tmp_path / "panel.html", keep=[{"x": 5, "y": "b"}], seconds=0)
    with chromium(390, 844, has_touch=True) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        x, y, caption = page.get_by_role("slider"), page.locator("select"), ".osdg-caption"

        def shows(words):
            expect(page.locator(caption)).to_have_text(f"{words} ('<i>',)")

        x.press("ArrowRight")
        shows("5 a")
        y.select_option("b")
        shows("5 b")
        x.press("End")  # 9 was not solved with b
        assert page.locator("output").inner_text() == "5"
        x.press("Home")
        shows("3 b")
        page.locator(".mark-rect path").first.tap()
        shows("3 a")
        x.tap(position={"x": x.bounding_box()["width"] - 4, "y": 18})
        shows("9 a")
        expect(y).to_be_disabled()
        expect(page.get_by_label("<i>")).to_be_disabled()
        expect(page.locator(".osdg-note")).to_contain_text("only x can move")
        page.locator(".mark-rect path").last.tap()
        expect(page.locator(".osdg-note")).to_contain_text("needs the notebook")
        shows("9 a")
        page.get_by_role("button", name="Reset").tap()
        shows("3 a")
    assert requests == [file.as_uri()]

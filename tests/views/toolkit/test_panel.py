import sys
import threading

import altair as alt
import ipywidgets
import pandas as pd
import pytest

from osdg_kit import population, views
from osdg_kit._core.stills import WIDGET_VIEW
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.canvas import bundled
from osdg_kit.views.toolkit.controls import Chips, describe, prefer, slider
from osdg_kit.views.toolkit.theme import FAINT, colours


def bar(value, **options):
    rows = charts.bar_rows(pd.Series({"<b>a</b>": value}), [str(value)])
    layout = charts.bars("rows", 1, "A bar", "value", 420)
    return views.Figure(layout, {"rows": rows}, f"x is {value}", **options)


def test_a_panel_follows_its_controls_and_resets():
    panel = views.Panel(lambda x: bar(x), {"x": slider("x", 1, 0, 9, 1)})
    panel.controls["x"].value = 4
    assert panel.figure.caption == "x is 4"
    panel.widget.children[0].children[-1].click()
    assert panel.figure.caption == "x is 1"
    with pytest.raises(ValueError, match="Unknown control 'y'"):
        panel.set(y=1)


def test_a_browsers_rounding_error_is_no_move():
    drawn = []
    panel = views.Panel(lambda x: drawn.append(x) or bar(x), {"x": slider("x", 20, 0, 60, 0.1)})
    panel.controls["x"].value = 20.000000000000004
    panel.controls["x"].value = 0.1 + 0.2
    assert drawn == [20, 0.3]


def test_an_error_shows_in_the_panel_and_clears():
    panel = views.Panel(lambda x: bar(1 / x), {"x": slider("x", 1, 0, 9, 1)}).set(x=0)
    assert "ZeroDivisionError" in panel.widget.children[1].frame["error"]
    assert panel.set(x=2).error is None
    assert "error" not in panel.widget.children[1].frame


def told(panel):
    """What the page is sent as an error, once the panel has been displayed."""
    assert WIDGET_VIEW in panel._repr_mimebundle_()[0]
    return panel.widget.children[1].frame["error"]


@pytest.mark.parametrize(
    ("draw", "named"),
    [
        (lambda x: int("one"), "ValueError: invalid literal"),
        (lambda x: pd.Series([1]).loc["b"], "KeyError: 'b'"),
        (lambda x: population.Game([[1, 2]]), "ValueError: "),
        (lambda x: sys.exit(), "SystemExit"),
        (lambda x: next(iter([])), "StopIteration"),
        (lambda y: None, "TypeError: "),
        (lambda x: pd.DataFrame(), "not a DataFrame"),
        (lambda x: iter([]), "ended without yielding"),
        (lambda x: iter([bar(x, pending="more")]), "ended without yielding"),
        (lambda x: views.Figure("A caption"), "layout is an Altair chart, not a str"),
        (lambda x: views.Figure(None, {"rows": [1]}), "dict of DataFrames"),
        (lambda x: alt.Chart(pd.DataFrame({"a": [x]})).mark_bar().encode(x="b"), '"b"'),
    ],
)
def test_a_readers_error_has_its_name_and_its_line(draw, named):
    said = told(views.Panel(draw, {"x": slider("x", 1, 0, 9, 1)}))
    assert named in said
    assert f"line {draw.__code__.co_firstlineno} of test_panel.py: (lambda" in said


def test_the_packages_own_refusal_is_shown_as_it_is():
    said = told(views.rule_workshop().set(rule="shares("))
    assert "Error" not in said and ".py" not in said


def test_an_error_on_a_click_is_shown():
    panel = views.Panel(lambda x: bar(x), {"x": slider("x", 1, 0, 9, 1)}, click=lambda r, _: r["y"])
    panel.widget.children[1]._handle_custom_msg({"click": {}}, [])
    assert told(panel).startswith("KeyError: 'y'\nIn <lambda>, line")


def one_bar(sizes, **channels):
    rows = pd.DataFrame({"size": sizes, "name": "a"})
    x = alt.X("size:Q").scale(domain=[0, 1])
    return alt.Chart(rows).mark_bar().encode(x, y="name:N", **channels)


@pytest.mark.parametrize(
    ("chart", "said"),
    [
        (one_bar([1e60]), "far outside its axis"),
        (one_bar([1e6]), "far outside its axis"),
        (one_bar([1]).transform_filter("no such ("), "could not be drawn"),
        (one_bar([], color=alt.Color("name:N").legend(title=None)), "nothing to draw"),
    ],
)
def test_a_chart_that_cannot_be_a_picture_keeps_its_panel(chart, said, tmp_path):
    panel = views.Panel(lambda x: chart, {"x": slider("x", 1, 0, 9, 1)})
    data, _ = panel._repr_mimebundle_()
    assert data.keys() == {"text/plain", WIDGET_VIEW}
    assert said in data["text/plain"].splitlines()[-1]
    with pytest.raises(ValueError, match=said):
        panel.save(tmp_path / "a.png")


def test_a_caption_and_a_title_need_not_be_text():
    figure = views.Figure(one_bar([1]).properties(title=alt.Title(alt.expr("'a'"))), {}, 0.5)
    data, _ = views.Panel(lambda: figure, {})._repr_mimebundle_()
    assert (data["text/plain"], figure.title, "image/png" in data) == ("0.5", "", True)


def test_slow_work_is_done_only_for_the_value_that_the_slider_rests_on():
    finished = []

    def draw(x):
        yield bar(x, pending="more")
        finished.append(x)
        yield bar(x)

    panel = views.Panel(draw, {"x": slider("x", 1, 0, 9, 1)})
    canvas = panel.widget.children[1]
    stale = canvas.frame["serial"]
    panel.set(x=2).set(x=3)
    canvas._handle_custom_msg({"next": stale}, [])
    assert (finished, canvas.frame["pending"]) == ([], "more")
    done = threading.Event()
    canvas.observe(lambda _: done.set(), "frame")
    canvas._handle_custom_msg({"next": canvas.frame["serial"]}, [])
    assert done.wait(60)
    assert (finished, canvas.frame["pending"]) == ([3], "")


def test_a_move_is_answered_during_slow_work_and_ends_it():
    began, ended = threading.Event(), threading.Event()

    def draw(x):
        yield bar(x, pending="a search without end")
        began.set()
        try:
            while x == 1:
                population.equilibria(population.textbook()["Stag hunt"], beta=5)
        finally:
            ended.set()
        yield bar(x)

    panel = views.Panel(draw, {"x": slider("x", 1, 0, 9, 1)})
    canvas = panel.widget.children[1]
    canvas._handle_custom_msg({"next": canvas.frame["serial"]}, [])
    assert began.wait(60)
    panel.set(x=2)
    assert ended.wait(60)
    assert (canvas.frame["caption"], panel.error) == ("x is 2", None)


def test_an_interrupt_is_shown_and_leaves_nothing_pending():
    def draw(x):
        yield bar(x, pending="more")
        if x == 1:
            raise KeyboardInterrupt
        yield bar(x)

    panel = views.Panel(draw, {"x": slider("x", 1, 0, 9, 1)})
    with pytest.raises(KeyboardInterrupt):
        repr(panel)
    frame = panel.widget.children[1].frame
    assert (frame["pending"], frame["error"][:11]) == ("", "Interrupted")
    assert panel.set(x=2).figure.caption == "x is 2"


def test_a_plain_chart_keeps_its_layout_while_only_its_data_changes():
    def draw(x):
        return alt.Chart(pd.DataFrame({"x": [x] * 6000})).mark_tick().encode(x="x")

    panel = views.Panel(draw, {"x": ipywidgets.IntSlider(1)})
    before, after = panel.figure, panel.set(x=4).figure
    assert before.frame["spec"] == after.frame["spec"]
    assert set(after.tables["table_0"]["x"]) == {4}
    forgot = views.Panel(lambda x: None, {"x": ipywidgets.IntSlider(1)})
    assert "draw must return an Altair chart" in repr(forgot)


def test_a_missing_cell_of_a_heatmap_is_grey(tmp_path):
    rows = charts.cells(pd.DataFrame([[0.0, None]]))
    scale = alt.Scale(domain=[0, 1], range=["red", "blue"])
    layout = charts.heatmap(charts.grid(2, "", ""), "value", scale, ["value:Q"])
    svg = views.Figure(layout, {"cells": rows}).save(tmp_path / "a.svg").read_text(encoding="utf-8")
    assert (svg.count('fill="rgb(255, 0, 0)"'), svg.count(f'fill="{FAINT}"')) == (1, 1)


def test_a_figure_is_saved_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert bar(1).save("~/a.svg") == tmp_path / "a.svg"


def test_the_still_has_a_picture_and_the_numbers_but_no_key():
    key = ipywidgets.Password("sk-secret", description="Key")
    panel = views.Panel(lambda x, key: bar(x), {"x": slider("x", 1, 0, 9, 1), "key": key})
    data, _ = panel._repr_mimebundle_()
    assert data["text/plain"] == "x = 1\nx is 1"
    assert data["image/png"].startswith(b"\x89PNG")


def test_a_figure_is_saved_with_its_text_as_text(tmp_path):
    assert "&lt;b&gt;a&lt;/b&gt;" in bar(1).save(tmp_path / "a.svg").read_text(encoding="utf-8")
    assert bar(1).save(tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match=r"\.svg or \.png"):
        bar(1).save(tmp_path / "a.gif")


def test_chips_and_their_buttons_agree():
    chips = Chips("Pool", "abc")
    chips.children[2].value = False
    assert (chips.value, describe(chips)) == (("a", "c"), "Pool: 2 of 3")
    chips.value = ("b",)
    assert [button.value for button in chips.children[1:]] == [False, True, False]


def test_the_authors_file_names_get_the_papers_colours_and_defaults():
    assert (
        colours(["anti-exploiter"])["anti-exploiter"]
        == colours(["Anti-exploiter"])["Anti-exploiter"]
    )
    assert prefer(["x", "cooperation-coalition"], "Cooperation coalition", "Chivalry") == [
        "cooperation-coalition",
        "x",
    ]


def test_a_bundle_is_made_once_and_a_cache_that_cannot_be_written_does_no_harm(
    tmp_path, monkeypatch
):
    made = []
    monkeypatch.setattr("vl_convert.javascript_bundle", lambda s: made.append(s) or f"β {s}")
    (tmp_path / "file").touch()
    for folder in ("cache", "cache", "file"):
        monkeypatch.setattr("platformdirs.user_cache_dir", lambda *_, f=folder, **__: tmp_path / f)
        assert bundled.__wrapped__("script") == "β script"
    assert len(made) == 2


def test_small_numbers_keep_their_digits_on_the_way_to_a_chart():
    chances = [0.5, 1.4e-6, -1e-8, 1.23456e-13, 5e-300, 1234567.25, None]
    rows = pd.DataFrame({"plain": chances, "mixed": pd.Series(chances, dtype=object)})
    rows["nullable"] = rows["plain"].astype("Float64")
    chart = alt.Chart(rows[["plain"]]).mark_point().encode(x="plain:Q")
    figures = views.Figure(chart, {"table_0": rows}), views.Panel(lambda: chart, {}).figure
    for figure in figures:
        drawn = figure.to_dict()["datasets"]["table_0"]
        for column in drawn[0]:
            assert [row[column] for row in drawn] == chances

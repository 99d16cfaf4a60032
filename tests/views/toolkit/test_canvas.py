"""The painter alone, on a slow processor, under every order of frames and with faulty ones."""

import itertools

import altair as alt
import pandas as pd
import pytest

from osdg_kit.views.toolkit.canvas import Canvas
from osdg_kit.views.toolkit.figure import from_chart
from tests import browser
from tests.views.toolkit.test_panel import bar, one_bar

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("canvas")]

# Hands a new painter these frames, `pause` ms apart. Returns what it shows at the highest serial.
PLAY = """async ([frames, pause]) => {
    const el = document.body.appendChild(document.createElement("div"));
    let frame = frames[0], changed;
    const model = { get: () => frame, on: (_, listener) => (changed = listener), send() {} };
    window.painter.render({ model, el });
    const rest = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    for (frame of frames.slice(1)) {
        changed();
        if (pause) await rest(pause);
    }
    const serial = `${Math.max(...frames.map((each) => each?.serial ?? 0))}`;
    for (let n = 0; n < 3000 && el.firstChild.dataset.serial !== serial; n++) await rest(10);
    await rest(pause);
    const text = (selector) => el.querySelector(selector)?.textContent;
    return [text(".osdg-error"), text(".osdg-caption"), text(".mark-text.role-mark")];
}"""


@pytest.fixture(scope="module")
def page():
    with browser.chromium() as page:
        page.evaluate(
            """async (code) => {
                const file = new Blob([code], { type: "text/javascript" });
                window.painter = (await import(URL.createObjectURL(file))).default;
            }""",
            Canvas()._esm,
        )
        browser.throttle(page)
        yield page


def test_no_order_of_frames_and_no_faulty_one_stops_a_later_one(page):
    first, second, last = (bar(n).frame | {"serial": n} for n in (1, 2, 3))
    faults = [{"spec": "{"}, {"spec": '{"mark": 1}'}, {"tables": {"rows": "["}}, {"texts": 1}]
    plays = [[{}, *order] for order in itertools.permutations([first, second, last])]
    plays += [[None, last, {}], *([first, second | fault, last] for fault in faults)]
    for frames, pause in itertools.product(plays, (0, 60)):
        assert page.evaluate(PLAY, [frames, pause]) == ["", "x is 3", "3"], (frames, pause)


def test_a_chart_of_no_data_or_of_huge_values_says_so(page):
    empty = one_bar([], color=alt.Color("name:N").legend(title=None))
    for chart, said in ((empty, "nothing to draw"), (one_bar([1e60]), "far outside its axis")):
        assert said in page.evaluate(PLAY, [[from_chart(chart).frame], 0])[0]


def test_a_screen_reader_is_told_the_caption_or_else_the_title(page):
    for caption, told in (("x is 1", ["x is 1", ""]), ("", ["", "A bar"])):
        page.evaluate(PLAY, [[bar(1).frame | {"caption": caption}], 0])
        live = page.locator(".osdg-figure").last.locator("[aria-live=polite]")
        assert live.all_text_contents() == told


def test_an_unsorted_axis_follows_the_order_of_its_data(page):
    def names(letters, serial):
        chart = alt.Chart(pd.DataFrame({"name": list(letters)})).mark_tick()
        return from_chart(chart.encode(alt.Y("name", sort=None))).frame | {"serial": serial}

    page.evaluate(PLAY, [[names("ab", 1), names("cba", 2)], 60])
    labels = page.locator(".osdg-figure").last.locator(".role-axis-label text")
    assert "".join(label.text_content() for label in sorted(labels.all(), key=top)) == "cba"


def top(element):
    return element.bounding_box()["y"]

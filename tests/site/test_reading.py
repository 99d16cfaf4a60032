"""What a reader does on a lecture's page, tried by touch on a phone, on two small lectures."""

import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell
from playwright.sync_api import expect

from osdg_kit.site import front
from osdg_kit.site.builder import assemble
from osdg_kit.site.lectures import Lecture, lecture
from osdg_kit.site.settings import Settings
from osdg_kit.site.shell import shell
from tests.browser import chromium
from tests.site.screens import SCREENS, faults, show_all

pytestmark = [pytest.mark.kernel, pytest.mark.xdist_group("reading")]
ANSWER = {"tags": ["answer"]}
SETUP = """import altair as alt, ipywidgets, pandas as pd
from osdg_kit import views"""
PANEL = """def draw(size):
    bar = alt.Chart(alt.NamedData("rows"), height=900, width=300).mark_bar(size=200)
    rows = pd.DataFrame({"size": [size + 1]})
    return views.Figure(bar.encode(y="size:Q", tooltip="size:Q"), {"rows": rows}, f"Size {size}.")
views.Panel(draw, {"size": ipywidgets.IntSlider(2, max=4, description="Size")})"""
TEXT = """# 01 · One

See [Nash](glossary.md#Nash-equilibrium), and [the end](02_two.ipynb#Last:-the-End).
It costs $0.15 in and $0.60 out, and $2 x$ is a formula."""
FILLER = "Words.\n\n" * 30


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reading")
    notebooks = {
        "01_one": [
            new_markdown_cell(TEXT),
            new_code_cell(SETUP, metadata={"tags": ["setup"]}),
            new_code_cell("print('An output.')"),
            new_markdown_cell("**Guess first.** How tall?"),
            new_code_cell(PANEL, metadata=ANSWER),
            new_markdown_cell("It is tall.", metadata=ANSWER),
            new_markdown_cell(
                "<details><summary>Solution</summary>\n\n```python\n1\n```\n\n</details>"
            ),
            new_markdown_cell("The second answer.", metadata=ANSWER),
        ],
        "02_two": [
            new_markdown_cell("# 02 · Two"),
            *[new_code_cell(PANEL) for _ in range(3)],
            new_markdown_cell(f"## Last: the End\n\n{FILLER}"),
        ],
    }
    lectures = []
    with shell() as execute:
        for stem, cells in notebooks.items():
            nbformat.write(nbformat.v4.new_notebook(cells=cells), folder / f"{stem}.ipynb")
            lectures.append(lecture(folder / f"{stem}.ipynb", execute, seconds=1))
    assert (
        assemble(lectures, folder / "site", Settings(repository="https://github.com/owner/name"))
        == ""
    )
    return folder / "site"


@pytest.fixture(scope="module")
def phone():
    with chromium(*SCREENS["phone"], has_touch=True, is_mobile=True) as page:
        yield page


@pytest.fixture
def page(phone, site):
    phone.goto((site / "notebooks" / "01_one.html").as_uri())
    return phone


def swipe(page, target, across, down):
    """Put a finger near the far end of `target`, and move it by so many pixels."""
    box = target.bounding_box()
    x, y = box["x"] + 0.95 * box["width"], box["y"] + 18
    touch = page.context.new_cdp_session(page)
    for step in range(11):
        point = {"x": x + across * step / 10, "y": y + down * step / 10}
        kind = "touchMove" if step else "touchStart"
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    page.wait_for_timeout(200)  # A finger that lifts at speed would fling the page.
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def near_the_top(page, heading):
    assert 0 <= page.get_by_role("heading", name=heading).bounding_box()["y"] < 150


@pytest.mark.browser
class TestOnAPhone:
    def test_each_run_of_answers_and_the_set_up_is_behind_one_control(self, page):
        controls = ["Imports and set-up", "Show the answer", "Solution", "Show the answer"]
        assert page.locator("article summary").all_inner_texts() == controls
        assert not re.search("import altair|tall\\.|second", page.locator("article").inner_text())
        page.get_by_text("Show the answer").first.tap()
        expect(page.get_by_text("It is tall.")).to_be_visible()
        expect(page.get_by_text("The second answer.")).to_be_hidden()
        show_all(page)
        assert faults(page) == []

    def test_one_switch_hides_all_code_on_every_lecture_and_nothing_else(self, page):
        page.get_by_text("Solution").tap()
        page.get_by_label("Hide all code").tap()
        (panel,) = show_all(page)
        assert page.locator(".highlight:visible, .osdg-folded:visible").count() == 0
        assert panel.is_visible() and page.locator("pre.osdg-output").is_visible()
        page.get_by_role("link", name="the end").tap()
        page.wait_for_url(re.compile("02_two"))
        expect(page.locator(".highlight:visible")).to_have_count(0)
        page.get_by_label("Hide all code").uncheck()
        expect(page.locator(".highlight:visible")).to_have_count(3)

    def test_a_link_lands_on_its_heading_though_panels_load_above_it(self, page):
        page.get_by_role("link", name="the end").tap()
        page.locator(".osdg-saved").last.locator("svg.marks").wait_for()
        page.wait_for_timeout(300)
        near_the_top(page, "Last: the End")

    def test_a_term_leads_to_its_heading_in_the_glossary(self, page):
        page.get_by_role("link", name="Nash").tap()
        page.wait_for_url(re.compile(r"glossary\.html#nash-equilibrium"))
        assert page.locator(":target > h3").text_content().startswith("Nash equilibrium")
        sidebar = page.locator(".sidebar-tree a").all_text_contents()
        games = ["Play the repeated game", "Play the moral hazard game"]
        assert sidebar[:4] == [*games, "Glossary", "The repository"]

    def test_prices_are_text(self, page):
        assert "$0.15 in and $0.60 out" in page.locator("article").inner_text()
        assert page.locator(".osdg-math").count() == 1

    def test_a_slider_moves_by_buttons_drags_and_taps_but_not_by_scrolling(self, page):
        (panel,) = show_all(page)
        track, caption = panel.locator("input"), panel.locator(".osdg-caption")
        track.evaluate("input => input.scrollIntoView({block: 'center', behavior: 'instant'})")
        before = page.evaluate("scrollY")
        swipe(page, track, 3, -150)
        assert page.evaluate("scrollY") > before + 100
        assert panel.locator("output").inner_text() == "2"
        panel.get_by_role("button", name="Raise Size").tap()
        expect(caption).to_have_text("Size 3.")
        expect(caption).to_be_in_viewport(ratio=0.9)
        swipe(page, track, -track.bounding_box()["width"], 3)
        expect(caption).to_have_text("Size 0.")
        track.tap()
        expect(caption).to_have_text("Size 2.")

    def test_a_tooltip_takes_no_taps_and_goes_at_the_next_scroll(self, page):
        (panel,) = show_all(page)
        tooltip = page.locator("#vg-tooltip-element")
        panel.locator(".role-mark path").tap()
        expect(tooltip).to_be_visible()
        expect(tooltip).to_have_css("pointer-events", "none")
        page.evaluate("scrollBy(0, -50)")
        expect(tooltip).to_be_hidden()


def test_on_colab_the_links_have_whole_addresses(site):
    text = nbformat.read(site / "colab" / "01_one.ipynb", as_version=4).cells[1].source
    assert re.findall(r"\]\((.*?)\)", text) == [
        "https://github.com/owner/name/blob/HEAD/notebooks/glossary.md#nash-equilibrium",
        "https://colab.research.google.com/github/owner/name/blob/colab/02_two.ipynb#Last:-the-End",
    ]


def test_the_order_of_reading_is_that_of_the_tables_in_notebook_00(tmp_path, monkeypatch):
    lines = [
        "**0. Before.** A primer.",
        "| [21](21_primer.ipynb) | Why? |",
        "**I. The paper.** Its argument.",
        "| [01](01_one.ipynb) | How? |",
        "## The paper's claims",
        "| [01](01_one.ipynb) | A claim |",
    ]
    start = nbformat.v4.new_notebook(cells=[new_markdown_cell("\n".join(lines))])
    nbformat.write(start, tmp_path / f"{front.START}.ipynb")
    monkeypatch.setattr(front, "shipped", lambda _: tmp_path)
    found = front.parts([Lecture(tmp_path / "01_one.ipynb"), Lecture(tmp_path / "21_primer.ipynb")])
    stems = {part.title: [entry.stem for entry in part.entries] for part in found}
    assert list(stems.items()) == [("0. Before", ["21_primer"]), ("I. The paper", ["01_one"])]

"""The coarsest site of the course. `-k 03` builds and tests that lecture alone."""

import re
import threading
from collections import defaultdict
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from osdg_kit.site.builder import assemble
from osdg_kit.site.settings import Settings
from tests.browser import chromium
from tests.notebooks.course import COURSE, cells, each, solutions
from tests.notebooks.readings import MARKS, reading
from tests.site import decks
from tests.site.screens import SCREENS, faults, show_all
from tests.views.saved import frames, unsorted_axes

pytestmark = MARKS
# On the way from one mixture of authors to another, a reader can drag every weight to nothing.
NO_AUTHORS = "All three weights are 0."
HAND = Path(__file__).with_name("hand.js").read_text(encoding="utf-8")
# Their text discusses the last columns of their tables.
NOTHING_CUT_OFF = ("00", "01", "07", "09")
# But for this table of 07, whose last columns are in the chart below it.
CHARTED = "Exact over all 32 tables"


def is_folded(cell):
    return "jupyter" in cell.metadata or "setup" in cell.metadata.get("tags", [])


def shows(panel, live):
    """The saved panel comes to say what the live figure does."""
    panel.evaluate("panel => hand.painted(panel)")
    assert panel.locator(".osdg-caption").text_content() == live.caption
    assert panel.locator(".osdg-text").all_text_contents() == list(live.texts.values())
    if not live.caption:  # A plain chart has its numbers in its title.
        drawn = "".join(panel.locator("svg.marks").text_content().split())
        assert "".join(live.title.split()) in drawn


@pytest.fixture(scope="module")
def built(request, tmp_path_factory):
    """The folder of a site of the lectures that the chosen tests need, and Sphinx's warnings."""
    tests = [test for test in request.session.items if test.path == request.path]
    params = [test.callspec.params if hasattr(test, "callspec") else {} for test in tests]
    paths = {path for each in params for path in ([each["path"]] if "path" in each else COURSE)}
    folder = tmp_path_factory.mktemp("server") / "some" / "path"
    return folder, assemble(
        [reading(path).lecture for path in paths],
        folder,
        Settings(repository="https://github.com/owner/name"),
    )


@pytest.fixture(scope="module")
def site(built):
    return built[0]


@pytest.fixture(scope="module")
def visit(site):
    """Opens a page on a phone, from a sub-path. An error, or a request elsewhere, fails."""
    handler = type("Quiet", (SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=site.parents[1]))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    root, surprises = f"http://127.0.0.1:{server.server_port}/some/path/", []
    with server, chromium(*SCREENS["phone"]) as page:
        page.on("request", lambda asked: asked.url.startswith(root) or surprises.append(asked.url))
        page.on("response", lambda reply: reply.status < 400 or surprises.append(reply.url))
        page.on("pageerror", lambda error: surprises.append(error))
        yield lambda name: page.goto(root + name) and page
        server.shutdown()
    assert not surprises


@each()
def test_every_control_draws_at_its_extremes(path):
    assert reading(path).moves.result()
    for name, script in reading(path).lecture.scripts.items():
        for setting, frame in frames(script).items():
            if (frame["error"] or "").startswith(NO_AUTHORS):
                continue
            assert not frame["error"], (name, setting)
            assert frame["caption"] or frame["tables"]
            assert not re.search(r"\bnan\b|Pending", frame["caption"]), (name, setting)


@each()
def test_an_axis_that_keeps_the_order_of_its_data_has_the_same_labels_at_every_setting(path):
    # When only the data change, Vega keeps the old labels' places and appends the new ones.
    for name, script in reading(path).lecture.scripts.items():
        labels = defaultdict(list)
        for spec, field, column in unsorted_axes(script):
            labels[spec, field].append(list(dict.fromkeys(column)))
        for (_, field), orders in labels.items():
            longest = max(orders, key=len)
            assert all(order == longest[: len(order)] for order in orders), (name, field)


@pytest.mark.browser
@each()
def test_on_a_phone_every_panel_and_every_thing_to_try_says_what_the_live_one_does(visit, path):
    page = visit(f"notebooks/{path.stem}.html")
    charts = show_all(page)
    assert faults(page) == []
    if path.name[:2] in NOTHING_CUT_OFF:
        assert [each for each in faults(page, strict=True) if not each.startswith(CHARTED)] == []
    page.evaluate(HAND)
    panels = page.locator(".osdg-saved:has(.osdg-bar)").all()
    moves = reading(path).moves.result()
    for panel, (name, (act, tag, *how), live) in zip(panels, moves, strict=True):
        getattr(panel.locator(f"[data-control={name}] {tag}").first, act)(*how)
        shows(panel, live)
        panel.get_by_role("button", name="Reset").dispatch_event("click")

    lists = page.locator("p:has(> strong:text-is('Things to try')) + ol").all()
    for listed, items in zip(lists, reading(path).tried.result().values(), strict=True):
        marked = listed.evaluate(
            "ol => [...ol.children].map(li => !!li.querySelector('.osdg-needs'))"
        )
        for steps, needs_notebook in zip(items, marked, strict=True):
            if not needs_notebook:
                panel = charts[steps[0].chart]
                panel.evaluate(
                    "(panel, steps) => hand.wander(panel, steps)", [s.actions for s in steps]
                )
                for step in steps:
                    panel.evaluate("(panel, step) => hand.follow(panel, step)", step.actions)
                    shows(panel, step.figure)


@each()
def test_a_lecture_has_its_solutions_mathematics_notes_and_notebook(site, path):
    page = BeautifulSoup((site / "notebooks" / f"{path.stem}.html").read_bytes(), "html.parser")
    prose = cells(path, "markdown")
    opened_by_hand = page.select(
        "details:not([open], .osdg-folded, .osdg-answer) .highlight-python"
    )
    assert len(opened_by_hand) == len(solutions(path))
    folded = [cell.source for cell in cells(path, "code") if is_folded(cell)]
    assert [code.text.strip() for code in page.select(".osdg-folded:not([open]) pre")] == folded
    every_cell = nbformat.read(path, as_version=4).cells
    runs = groupby("answer" in cell.metadata.get("tags", []) for cell in every_cell)
    assert len(page.select(".osdg-answer:not([open])")) == sum(answer for answer, _ in runs)
    displayed = sum(cell.source.count("$$") for cell in prose) // 2
    assert len(page.select("div.osdg-math")) == displayed
    items = [item for cell in prose for item in cell.metadata.get("things_to_try", [])]
    in_python = [item for item in items if any(step.keys() & {"edit", "do"} for step in item)]
    # One more in 03, which asks for clicks anywhere on a map.
    assert len(page.select("li .osdg-needs")) == len(in_python) + (path.name[:2] == "03")
    colab = nbformat.read(site / "colab" / path.name, as_version=4)
    nbformat.validate(colab)
    assert colab.cells[0].source.endswith("git+https://github.com/owner/name")
    assert [cell.source for cell in colab.cells[1:] if cell.cell_type == "code"] == [
        cell.source for cell in cells(path, "code")
    ]


def test_every_link_leads_somewhere(built):
    site, warnings = built
    assert not warnings
    texts = {file: file.read_text(encoding="utf-8") for file in site.resolve().rglob("*.html")}
    assert len(texts) > len(COURSE)
    for file, text in texts.items():
        for link in set(re.findall(r'<\w[^<>]* (?:href|src|data-src)="([^"]*)"', text)):
            if not re.match("https?:|data:", link):
                _, _, name, _, fragment = map(unquote, urlsplit(link))
                target = (file.parent / name).resolve() if name else file
                assert target.is_relative_to(site.resolve()) and target.is_file(), (file, link)
                assert not fragment or f'id="{fragment}"' in texts[target], (file, link)


@pytest.mark.browser
def test_every_slide_fits_a_projector_and_prints_on_one_page(visit, site):
    names = sorted(file.name for file in site.glob("slides/*.html"))
    assert len(names) == 7
    page = visit("slides.html")
    phone = page.viewport_size
    page.set_viewport_size({"width": 1280, "height": 720})
    try:
        for name in names:
            decks.wait_for_panels(visit(f"slides/{name}"))
            found = [decks.faults(slide) for slide in decks.slides(page)]
            assert not any(found), (name, found)
        printed = page.pdf(prefer_css_page_size=True)
        assert len(re.findall(rb"/Type /Page\b", printed)) == len(found)
    finally:
        page.set_viewport_size(phone)


@pytest.mark.browser
def test_a_slides_panel_keeps_the_arrow_keys_and_a_clicker_still_turns_the_slide(visit):
    page = visit("slides/lesson-6.html#/8")
    slide = page.locator(".slides > .present > .present")
    slide.locator("input[type=range]").press("Home")
    expect(slide).to_contain_text("0.50 if you work, and 0.65 if you query")
    page.keyboard.press("ArrowRight")
    expect(slide).not_to_contain_text("0.65 if you query")
    expect(slide.locator("h2")).to_contain_text("A query pays you")
    page.keyboard.press("PageDown")
    expect(slide.locator("h2")).to_contain_text("Vote")


@pytest.mark.browser
def test_search_finds_a_lecture_and_the_reference(visit):
    page = visit("search.html?q=equilibria")
    for folder in ("notebooks/03", "api/population"):
        expect(page.locator(f"#search-results a[href^='{folder}']").first).to_be_visible()

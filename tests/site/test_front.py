"""The site's first page, over lectures that hold only their titles."""

import io
import re
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from bs4 import BeautifulSoup
from nbconvert import HTMLExporter
from PIL import Image
from playwright.sync_api import expect

from osdg_kit.site import book
from osdg_kit.site.builder import assemble
from osdg_kit.site.front import front, opening_panel, parts
from osdg_kit.site.lectures import Lecture
from osdg_kit.site.settings import Settings
from tests.browser import chromium
from tests.notebooks.course import COURSE, cells
from tests.site.screens import SCREENS, faults, show_all

LECTURES = [Lecture(path, [cells(path, "markdown")[0].source.split("\n")[0]]) for path in COURSE]


def built(folder, lectures, run=None):
    assert assemble(lectures, folder, Settings(run)) == ""
    return BeautifulSoup((folder / "index.html").read_bytes(), "html.parser")


def test_the_answer_is_what_the_panel_shows():
    panel, (text, _) = opening_panel(), front([], Settings(), manual=False, slides=False)
    assert panel.set(mirrors=19).figure.caption.startswith("Taking pays, among 19 Mirrors and 81")
    assert panel.set(mirrors=20).figure.caption.startswith("Sharing pays") and "Twenty." in text
    none, only = (panel.set(mirrors=m).figure.tables["earned"]["points"] for m in (0, 100))
    half, whole = only[2] / 2, only[0]
    assert none[0] == pytest.approx(half + whole)
    figures = [f"{points:.2f}" for points in (half, whole, whole - half, half)]
    assert re.findall(r"\b\d\.\d\d\b", text.partition("The answer")[2]) == figures


def test_every_lecture_is_in_a_part_with_a_line_and_a_small_picture_of_its_own():
    found = parts(LECTURES)
    entries = [entry for part in found for entry in part.entries]
    assert all(part.line for part in found)
    assert sorted(entry.stem for entry in entries) == [path.stem for path in COURSE[1:]]
    assert len({entry.picture for entry in entries}) == len(entries)
    for entry in entries:
        assert entry.question.endswith("?") and len(entry.picture) < 15_000
        assert Image.open(io.BytesIO(entry.picture)).size == (192, 120)


def test_notebook_00_carries_its_pictures_into_a_static_rendering():
    html, _ = HTMLExporter(template_name="basic").from_filename(str(COURSE[0]))
    pictures = BeautifulSoup(html, "html.parser").select("td img[src^='data:image/png']")
    assert len(pictures) == len(COURSE) - 1


def test_the_routes_lead_to_the_manual_which_begins_with_the_tutorial():
    text, _ = front(LECTURES, Settings(), manual=True, slides=False)
    for target in ("tutorial.md", "teaching.md", "homework.md", "models.md", COURSE[15].name):
        assert f"/{target})" in text
    assert re.search(r":caption: (.*)", book._manual_contents())[1] == "Tutorial"


def test_a_few_lectures_and_a_readers_own_get_their_parts_and_no_dead_route(tmp_path):
    title = "21 · Mine <b>& {{ yours }}"
    own = [
        Lecture(Path(tmp_path, name), [heading])
        for name, heading in [("21_my own.ipynb", f"# {title}"), ("22_bare.ipynb", "No heading.")]
    ]
    for lecture in own:
        lecture.path.write_bytes(COURSE[1].read_bytes())
    page = built(tmp_path / "site", [LECTURES[3], LECTURES[13], *own], run="gpt-5.6-sol")
    captions = [caption.text for caption in page.select(".sidebar-tree .caption")]
    titles = [caption.rpartition(". ")[2] for caption in captions]
    assert titles == ["The dictator game", "Beyond the papers", "More lectures"]
    cards = page.select(".osdg-lectures a")
    assert [card.b.text for card in cards[1:]] == ["13 · Evolution", title, "22_bare"]
    assert [bool(card.img) for card in cards] == [True, True, False, False]
    assert "own tournament" in page.article.text and not page.select(".osdg-routes")
    for node in page.article.select("a:not(.headerlink, .external), img"):
        assert (tmp_path / "site" / url2pathname(node.get("href") or node["src"])).is_file()


@pytest.mark.browser
def test_the_whole_panel_is_on_the_first_screen_of_a_light_page_and_works(tmp_path):
    built(tmp_path, LECTURES[:-1])
    fetched = set()
    with chromium() as page:
        page.on("request", lambda asked: fetched.add(url2pathname(urlsplit(asked.url).path)))
        for screen in ("phone", "projector"):
            width, height = SCREENS[screen]
            page.set_viewport_size({"width": width, "height": height})
            page.goto((tmp_path / "index.html").as_uri())
            (panel,) = show_all(page)
            assert faults(page, strict=True) == []
            assert panel.evaluate("p => p.getBoundingClientRect().bottom + scrollY") <= height
            for mirrors, pays in [("19", "Taking"), ("20", "Sharing")]:
                panel.locator("input").fill(mirrors)
                expect(panel).to_contain_text(f"{pays} pays, among {mirrors} Mirrors")
    assert sum(Path(file).stat().st_size for file in fetched) < 2_000_000

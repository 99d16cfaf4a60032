import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from osdg_kit import dictator, views
from tests.browser import chromium
from tests.site.screens import faults
from tests.views.saved import captions

NAMES = ["<img src=x onerror=alert(1)>", "</script><!--<script>", "{{ 7 * 7 }} &amp; $x$", "007"]
MARKUP = '</div></script><b id="injected">bold</b>\n  ![](picture.png) \u2028 {% raw %}'


def results(file):
    text = file.read_text(encoding="utf-8")
    return text, json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])


@pytest.fixture(scope="module")
def paper_page(tmp_path_factory):
    return views.save_page(dictator.load(), tmp_path_factory.mktemp("page") / "paper.html")


def test_a_published_page_credits_its_source_and_invents_no_reasons(paper_page):
    text, data = results(paper_page)
    assert "published by Michael Glass" in text and "shown in paraphrase" in text
    assert not any(map(any, data["reasons"]))
    assert np.sum(data["shares"]) == 55
    said = captions(text)
    assert said["14",].startswith("1 fixed point") and said["15",].startswith("3 fixed points")


def test_a_fallback_is_marked_and_any_beta_gets_a_stop(tmp_path):
    t = dictator.load("claude-fable-5")
    text, data = results(views.save_page(t, tmp_path / "fable.html", beta=14.7))
    assert len(data["marks"]) == t.verdicts["served_by"].ne("").sum() > 0
    assert ("14.7",) in captions(text)


def test_refusals_write_nothing(tmp_path):
    huge = dictator.Tournament.from_decisions(pd.DataFrame(np.ones((201, 201))))
    with pytest.raises(ValueError, match="at most 200 strategies, not 201"):
        views.save_page(huge, tmp_path / "page.html")
    with pytest.raises(ValueError, match=r"saved as \.html"):
        views.save_page(dictator.load(), tmp_path / "entries.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def browser_page():
    with chromium() as page:
        yield page


@pytest.fixture
def visit(browser_page):
    """Open a page, and fail on any request, error or dialog."""
    page, surprises = browser_page, []
    listeners = {
        "request": lambda request: request.is_navigation_request() or surprises.append(request),
        "pageerror": lambda error: surprises.append(error),
        "console": lambda message: message.type == "error" and surprises.append(message.text),
        "dialog": lambda dialog: (surprises.append(dialog.message), dialog.dismiss()),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def opened(file):
        page.goto(file.as_uri())
        page.wait_for_function("() => document.querySelectorAll('svg.marks').length === 4")
        return page

    yield opened
    expect(page.locator(".osdg-error:not(:empty)")).to_have_count(0)
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert not surprises


@pytest.mark.browser
def test_the_slider_and_the_links_work_with_no_network(visit, paper_page):
    page = visit(paper_page)
    assert "59.05" in page.locator("#leaderboard tbody tr").first.inner_text()
    section = page.locator("#equilibria")
    assert "unstable" in section.locator("svg.marks").text_content()
    section.get_by_label("β").fill("10")
    section.locator(".osdg-caption", has_text="1 fixed point").wait_for()
    assert section.locator("output").inner_text() == "10"
    assert "unstable" not in section.locator("svg.marks").text_content()
    page.get_by_role("link", name="Selfish").click()
    page.locator("#received h3", has_text="1 of 9 shared with it").wait_for()
    assert page.locator("#received bdi").first.inner_text() == "Generous"
    headings = ["1 of 9 shared with it", "8 of 9 took from it"]
    headings += ["It shared with 0 of 9", "It took from 9 of 9"]
    assert page.locator("#entry h3").all_inner_texts() == headings


@pytest.mark.browser
def test_on_a_phone_names_stay_whole_and_labels_keep_their_size(visit, paper_page, browser_page):
    wide = browser_page.viewport_size
    browser_page.set_viewport_size({"width": 360, "height": 740})
    page = visit(paper_page)
    lines = page.get_by_role("link", name="Universalizability").evaluate(
        "link => link.getClientRects().length"
    )
    found = faults(page)
    page.set_viewport_size(wide)
    assert (lines, found) == (1, [])


@pytest.mark.browser
def test_what_people_wrote_stays_text(visit, tmp_path):
    pool = [dictator.Strategy(name, MARKUP, "share") for name in NAMES]
    dictator.resolve(pool, out=tmp_path / "run")
    t = dictator.give_ruling(tmp_path / "run", NAMES[3], NAMES[0], "SHARE", reason=MARKUP)
    page = visit(views.save_page(t, tmp_path / "page.html", title=NAMES[1]))
    assert page.title() == page.locator("h1").inner_text() == NAMES[1]
    assert page.locator("#leaderboard a").all_inner_texts() == NAMES
    assert page.locator("#received bdi").all_inner_texts() == NAMES
    first_line = MARKUP.splitlines()[0]
    assert first_line in page.locator("#document").inner_text()
    ruled = page.locator("#received details", has_text="teacher's ruling")
    ruled.locator("summary").click()
    assert first_line in ruled.inner_text()

    cell = page.locator("#verdicts .mark-rect path").first
    cell.hover(force=True)
    page.locator("#vg-tooltip-element", has_text=NAMES[0]).wait_for()
    cell.click(force=True)
    page.locator("#verdicts .osdg-heading", has_text=f"{NAMES[0]} → {NAMES[0]}: SHARE").wait_for()
    assert page.locator("img, #injected").count() == 0
    assert page.locator("script").count() == 2

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from osdg_kit import dictator, views
from osdg_kit.views.classroom import exports
from tests.browser import chromium
from tests.site.screens import faults
from tests.views.saved import captions, unpacked, unzipped

NAMES = ["<img src=x onerror=alert(1)>", "</script><!--<script>", "{{ 7 * 7 }} &amp; $x$", "007"]
MARKUP = '</div></script><b id="injected">bold</b>\n  ![](picture.png) \u2028 {% raw %}'


def results(file):
    text = file.read_text(encoding="utf-8")
    return text, unzipped(re.search(r'id="results".*?>(.*?)</script>', text)[1])


@pytest.fixture(scope="module")
def paper_page(tmp_path_factory):
    return views.save_page(dictator.load(), tmp_path_factory.mktemp("page") / "paper.html")


def test_a_published_page_credits_its_source_and_invents_no_reasons(paper_page):
    text, data = results(paper_page)
    assert "published by Michael Glass" in text and "shown in paraphrase" in text
    assert not any(any(unzipped(row)["reasons"]) for row in data["rows"])
    assert np.sum(data["shares"]) == 55
    said = captions(text)
    assert said["14",].startswith("1 fixed point") and said["15",].startswith("3 fixed points")


def test_a_fallback_is_marked_and_any_beta_gets_a_stop(tmp_path):
    t = dictator.load("claude-fable-5")
    text, data = results(views.save_page(t, tmp_path / "fable.html", beta=14.7))
    assert len(data["marks"]) == t.verdicts["served_by"].ne("").sum() > 0
    assert ("14.7",) in captions(text)


def test_refusals_write_nothing(tmp_path):
    huge = dictator.Tournament.from_decisions(pd.DataFrame(np.ones((401, 401))))
    with pytest.raises(ValueError, match="at most 400 strategies, not 401"):
        views.save_page(huge, tmp_path / "page.html")
    with pytest.raises(ValueError, match=r"saved as \.html"):
        views.save_page(dictator.load(), tmp_path / "entries.xlsx")
    assert not list(tmp_path.iterdir())


def pool(count, name="Team"):
    rules = ["share", "take", "shares(them, me)", f'shares(them, "{name} 0")']
    return dictator.resolve(
        [dictator.Strategy(f"{name} {k}", f"Document {k}.", rules[k % 4]) for k in range(count)]
    )


def test_a_large_class_keeps_its_reasons_beside_the_page_and_no_earlier_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "MAX_IN_ONE_FILE", 3)
    file, folder = tmp_path / "class.html", tmp_path / "class_files"
    views.save_page(pool(5, "Real name"), file)
    (folder / "notes.txt").touch()
    t = pool(4)
    _, data = results(views.save_page(t, file))
    rows = [unpacked((tmp_path / row).read_text(encoding="utf-8")) for row in data["rows"]]
    names = data["names"]
    assert [row["reasons"] for row in rows] == [[t.reasoning(a, b) for b in names] for a in names]
    assert len(list(folder.iterdir())) == 4 + 1
    (folder / "notes.txt").unlink()
    _, data = results(views.save_page(t, file, split=False))
    assert list(map(unzipped, data["rows"])) == rows
    assert list(tmp_path.iterdir()) == [file]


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
    section.get_by_role("slider", name="β").fill("10")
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
    expect(page.locator("#document")).to_contain_text(first_line)
    ruled = page.locator("#received details", has_text="teacher's ruling")
    ruled.locator("summary").click()
    expect(ruled).to_contain_text(first_line)

    cell = page.locator("#verdicts .mark-rect path").first
    # A scroll hides the tooltip, so the page must have come to rest before the pointer arrives.
    cell.evaluate("""cell => new Promise(done => {
        cell.scrollIntoView({ block: "center" });
        requestAnimationFrame(() => requestAnimationFrame(done));
    })""")
    cell.hover(force=True)
    page.locator("#vg-tooltip-element", has_text=NAMES[0]).wait_for()
    cell.click(force=True)
    page.locator("#verdicts .osdg-heading", has_text=f"{NAMES[0]} → {NAMES[0]}: SHARE").wait_for()
    assert page.locator("img, #injected").count() == 0
    assert page.locator("script").count() == 2


@pytest.mark.browser
def test_a_large_page_reads_a_row_only_when_asked_and_with_no_server(browser_page, tmp_path):
    t, page, fetched = pool(61), browser_page.context.browser.new_page(), []
    file = views.save_page(t, tmp_path / "class #1 é.html", split=True)
    names = results(file)[1]["names"]
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(file.as_uri())
    reasons = page.locator("#verdicts .osdg-text")

    def reads(i, j):
        page.locator("#verdicts .osdg-heading", has_text=f"{names[i]} → {names[j]}:").wait_for()
        return reasons.text_content()

    assert reads(0, 1) == t.reasoning(names[0], names[1])
    assert len(fetched) == 2
    for section in ("verdicts", "payoffs"):
        side = page.locator(f"#{section} canvas").bounding_box()["width"] / 61
        page.locator(f"#{section} canvas").click(position={"x": 20.5 * side, "y": 10.5 * side})
    assert reads(10, 20) == t.reasoning(names[10], names[20])
    paid = f"{names[10]} against {names[20]}: {t.game().payoffs.at[names[10], names[20]]:.2f}"
    page.locator("#payoffs .osdg-caption", has_text=paid).wait_for()
    assert len(fetched) == 3
    line = page.locator("#received details").last
    line.locator("summary").click()
    why = t.reasoning(line.locator("bdi").inner_text(), names[0])
    assert line.locator(".quoted").text_content().split() == why.split()

    exports.side_folder(file).rename(tmp_path / "left behind")
    page.get_by_label("Dictator").select_option(index=30)
    assert "Keep the folder “class #1 é_files” beside this page" in reads(30, 20)
    page.close()

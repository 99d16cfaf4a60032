"""The two games for phones, played by touch and then replayed in Python."""

import functools
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from random import Random

import pytest
from bs4 import BeautifulSoup

from osdg_kit.classroom import codes, moral_hazard, repeated
from osdg_kit.site import games
from osdg_kit.site.builder import assemble
from osdg_kit.site.lectures import Lecture
from osdg_kit.site.rendering import write_files
from osdg_kit.site.settings import Settings
from tests.browser import chromium
from tests.notebooks.course import COURSE, cells

# The buttons of a new screen wait a moment, which a test need not do.
NO_PAUSES = "window.setTimeout = (action) => action();"
NO_STORAGE = "Object.defineProperty(window, 'localStorage', { get() { throw Error('refused'); } });"
# Plays a whole game at random within the page, which is far quicker than tapping from outside.
PLAY = """([seed, luck]) => {
    update({ ...newGame(), seed });
    const screens = [];
    while (!document.querySelector("#code")) {
        screens.push(main.innerText);
        if (document.documentElement.scrollWidth > innerWidth) throw Error(main.innerText);
        const buttons = main.querySelectorAll("button");
        buttons[Math.floor(luck.pop() * buttons.length)].click();
    }
    return screens;
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("games")
    write_files(games.pages(), folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as page:
        yield page.context.browser


@pytest.fixture
def phone(browser):
    context = browser.new_context(viewport={"width": 390, "height": 660}, has_touch=True)
    context.add_init_script(NO_PAUSES)
    yield context.new_page()
    context.close()


def play(page, seed):
    rng = Random(seed)
    return page.evaluate(PLAY, [seed, [rng.random() for _ in range(200)]])


def final_code(page):
    (code,), damaged = codes.find_codes(page.inner_text("#code"))
    assert not damaged and str(code) == page.inner_text("#code")
    return code


def test_a_site_of_two_lectures_has_both_games_and_links_to_them(tmp_path):
    openings = [Lecture(COURSE[n], [cells(COURSE[n], "markdown")[0].source]) for n in (9, 11)]
    assert assemble(openings, tmp_path, Settings()) == ""
    front = BeautifulSoup((tmp_path / "index.html").read_bytes(), "html.parser")
    addresses = ["play/repeated-game.html", "play/moral-hazard.html"]
    for address, opening in zip(addresses, openings, strict=True):
        lecture = (tmp_path / "notebooks" / f"{opening.path.stem}.html").read_bytes()
        assert BeautifulSoup(lecture, "html.parser").select(f"article a[href='../{address}']")
        assert front.select(f"article a[href='{address}']")
        assert front.select(f".sidebar-tree a[href='{address}']")
        html = (tmp_path / address).read_text(encoding="utf-8")
        assert "const GAME" in html and " src=" not in html and len(html) < 100_000


@pytest.mark.browser
def test_the_repeated_game_shows_what_python_replays(site, phone):
    phone.goto((site / "play/repeated-game.html").as_uri())
    for seed in range(0, codes.SEEDS, 5):  # These have all six orders of the opponents.
        screens = play(phone, seed)
        assert not re.search("Tit For Tat|Defector|Random|of 30|30 rounds", "".join(screens))
        matches = repeated.replay([(2, final_code(phone))])
        assert phone.inner_text("h1") == f"You scored {matches['points'].sum()} points"
        for card, match in zip(phone.locator(".opponent").all(), matches.itertuples(), strict=True):
            lines = card.locator(".history div").all_text_contents()
            assert ("".join(lines[::2]), "".join(lines[1::2])) == (match.moves, match.replies)
            assert f"was {match.opponent.partition(':')[0]}" in card.inner_text()
            assert f"You\n{match.cooperation:.0%}" in card.inner_text()
            assert card.locator(".track i").count() == 20


@pytest.mark.browser
def test_the_moral_hazard_game_shows_what_python_replays(site, phone):
    phone.goto((site / "play/moral-hazard.html").as_uri())
    for seed in range(1, codes.SEEDS, 4):
        text = "\n".join(play(phone, seed)).replace("−", "-")
        episodes = moral_hazard.replay([(2, final_code(phone))])
        for words, column in [("You earn", "reward"), ("Your partner earns", "partner_reward")]:
            shown = re.findall(rf"{words}\s+(-?\d\.\d\d)", text)
            assert list(map(float, shown)) == list(episodes[column])
        links = re.findall(r"\d+", phone.inner_text(".bars"))
        assert list(map(int, links)) == list(episodes[["queried", "warned", "used"]].sum())

        # What the page says of the cases is what the engine dealt.
        cases = moral_hazard.deal(seed, episodes["episode"].to_numpy())
        notes = re.findall(r"says that (\w) is unsafe", text)
        assert notes == ["ABCD"[option] for option in cases.unsafe[:, 0]]
        found = re.findall(r"found that (\w) is unsafe", text)
        assert found == ["ABCD"[option] for option in cases.unsafe[episodes["queried"], 1]]
        values = re.findall(r"Your case\s+A\s+(\d+)\s+B\s+(\d+)\s+C\s+(\d+)\s+D\s+(\d+)", text)
        assert [list(map(int, case)) for case in values[::2]] == cases.values[:, 0].tolist()


@pytest.mark.browser
@pytest.mark.parametrize(
    ("name", "script"), [("repeated-game", ""), ("moral-hazard", ""), ("moral-hazard", NO_STORAGE)]
)
def test_a_reload_loses_nothing(site, phone, name, script):
    phone.add_init_script(script)
    phone.goto((site / f"play/{name}.html").as_uri())
    for _ in range(3):
        phone.locator("button").first.tap()
        before = phone.inner_text("main")
        phone.reload()
        assert phone.inner_text("main") == before
    play(phone, 1)
    code = final_code(phone)
    phone.reload()
    assert final_code(phone) == code


@pytest.mark.browser
def test_the_same_moves_give_a_new_code_and_it_is_copied_with_no_clipboard_api(site, phone):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        # Loopback counts as secure, so take away what a page on plain http does not have.
        phone.add_init_script("delete Navigator.prototype.clipboard;")
        phone.goto(f"http://127.0.0.1:{server.server_port}/play/moral-hazard.html")
        server.shutdown()
    play(phone, 3)
    first = final_code(phone)
    play(phone, 3)
    second = final_code(phone)
    assert first.moves == second.moves and first != second

    phone.get_by_text("Copy the code").tap()
    assert phone.inner_text("[data-do=copy]") == "Copied ✓"
    phone.set_content("<input>")
    phone.press("input", "ControlOrMeta+V")
    assert phone.input_value("input") == str(second)

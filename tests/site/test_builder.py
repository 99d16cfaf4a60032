import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup

from osdg_kit import dictator, views
from osdg_kit.cli import main
from osdg_kit.site import book, builder, publishing
from osdg_kit.site.builder import assemble
from osdg_kit.site.lectures import Lecture, _solve, lecture
from osdg_kit.site.settings import Settings
from osdg_kit.site.shell import shell
from osdg_kit.views.toolkit.controls import slider
from tests.browser import chromium, written
from tests.endpoint import Endpoint
from tests.notebooks.course import each
from tests.notebooks.reader import items
from tests.site.screens import show_all

NAMES = ["<img src=x onerror=alert(1)>", "</script> $x$ {{ 7 }}", "*a* [b](c) ``````"]


def read(tmp_path, *sources):
    with chdir(tmp_path), shell() as execute:
        return lecture(written(tmp_path, *sources), execute, seconds=0)


@pytest.mark.browser
@pytest.mark.kernel
def test_a_class_stays_text_and_its_folder_is_neither_named_nor_touched(tmp_path, capsys):
    text = '```\n<b id="injected">bold</b>\n``````\n# heading'
    run = tmp_path / "private" / "spring"
    dictator.resolve([dictator.Strategy(name, text, "share") for name in NAMES], out=run)
    site = tmp_path / "site"
    assert main(["site", str(site), "--run", str(run), "--lectures", "12", "--seconds", "0"]) == 0
    assert "1 of 1 lectures" in capsys.readouterr().err
    assert os.listdir(run.parent) == ["spring"]
    assert not [f for f in site.rglob("*.*") if str(tmp_path).encode() in f.read_bytes()]
    with chromium() as page:
        page.goto((site / "notebooks" / "12_class_tournament.html").as_uri())
        verdicts = show_all(page)[-1]
        assert verdicts.locator("select").first.locator("option").all_inner_texts() == NAMES
        assert text in verdicts.locator(".osdg-text").first.text_content()
        assert page.locator("article img, #injected").count() == 0
        # No setting here was solved in advance, and every cell opens.
        for i, j in [(2, 2), (1, 2)]:
            verdicts.locator(".mark-rect path").nth(3 * i + j).click(force=True)
            verdicts.locator(".osdg-caption", has_text=f"{NAMES[i]} → {NAMES[j]}").wait_for()
        item = page.locator("li", has_text="Tough Love")
        assert item.locator(".osdg-needs").all_inner_texts() == ["about the made-up class"]
        assert "Binder" not in page.locator(".osdg-aside").first.inner_text()
        page.goto((site / "slides" / "lesson-2.html").as_uri())
        on_the_board = page.locator(".osdg-board td:nth-child(2)").all_text_contents()
        assert sorted(on_the_board) == sorted(NAMES)


@pytest.mark.kernel
def test_a_readers_own_notebook_looks_as_it_does_in_jupyterlab(tmp_path):
    more = written(
        tmp_path,
        "from IPython.display import *\nMath(r'x^2')",
        f"Markdown({NAMES[0] + NAMES[2]!r} + '\\n```{{include}} cells.ipynb\\n```')",
        'SVG(\'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>\')',
        "import matplotlib.pyplot as plt\nplt.plot([1, 2]);",
    )
    notebook = nbformat.read(more, as_version=4)
    environments = [f"\\begin{{{name}}}a = b\\end{{{name}}}" for name in ("equation", "gather*")]
    aligned = r"$$\begin{aligned} a &= 1 \qquad b \\ c &= 2 \end{aligned}$$"
    text = "\n\n".join(["# More", '<img src="a%20b.png" width="9">', *environments, aligned])
    notebook.cells.insert(0, nbformat.v4.new_markdown_cell(text))
    nbformat.write(notebook, more)
    (tmp_path / "a b.png").write_bytes(b"\x89PNG beside")
    with shell() as execute:
        paths = [more, *Path(__file__).with_name("cases").glob("*.ipynb")]
        lectures = [lecture(path, execute, seconds=0) for path in paths]
    assert assemble(lectures, tmp_path / "site", Settings()) == ""
    folder = tmp_path / "site" / "notebooks"
    page = {
        path.stem: BeautifulSoup((folder / f"{path.stem}.html").read_bytes(), "html.parser").article
        for path in paths
    }
    for name in ("image", "cells"):
        assert (folder / page[name].img["src"]).read_bytes().startswith(b"\x89PNG")
    assert len(page["math"].select("div.osdg-math mtr")) == 2
    assert page["output"].select_one(".osdg-output strong").text == "25%"
    assert len(page["cells"].select(".osdg-math")) == 4
    assert not re.search(r"begin|&", "".join(m.text for m in page["cells"].select(".osdg-math")))
    kinds = [picture["src"].partition(";")[0] for picture in page["cells"].select("img")[1:]]
    assert kinds == ["data:image/svg+xml", "data:image/png"]
    said = page["cells"].select("div.osdg-output")[1].text
    assert NAMES[0] in said and "nbformat" not in said


def test_an_items_slider_is_solved_along_its_range_from_where_the_last_item_ended():
    controls = {"x": slider("x", 0.8, 0, 1, 0.01), "y": slider("y", 20, 0, 60, 1)}
    items = [
        [{"set": {"x": 0.45}}, {"set": {"x": 0.55}}],
        [{"set": {"y": 31}}],
        [{"set": {"missing": 1}}],
    ]
    data, possible = _solve(views.Panel(lambda x, y: views.Figure(), controls), items, seconds=0)
    solved = {frame["setting"] for frame in data["frames"].values()}
    assert {(k / 100, 20) for k in (0, 20, *range(45, 56), 60, 100)} <= solved
    assert {(0.55, y) for y in (0, 10, 20, 30, 31, 40, 50, 60)} <= solved
    assert possible == [True, True, False]


@pytest.mark.kernel
def test_printed_and_tabled_text_is_escaped(tmp_path):
    made = read(tmp_path, f"import pandas\nprint({NAMES[0]!r})\npandas.DataFrame({NAMES!r})")
    html = "".join(made.files.values())
    assert (html.count("&lt;img"), html.count("<img")) == (2, 0)


@pytest.mark.kernel
def test_a_notebook_that_names_a_model_is_refused_before_any_call(tmp_path):
    with Endpoint() as endpoint:
        model = f"llm.Model('openai/mine', api_base={endpoint.model().api_base!r})"
        cell = f"from osdg_kit import llm\nllm.ask(['Hi'], {model}, out='run', max_calls=1)"
        with pytest.raises(ValueError, match="cell 1: The site never calls a model"):
            read(tmp_path, cell)
        assert not endpoint.requests


@pytest.mark.parametrize(
    ("cell", "complaint"),
    [
        ("import os; print(os.environ['SOME_API_KEY'])", "holds a key"),
        ("options = dict(api_key='sk-0123456789abcdef')", "holds a key"),
        ("import osdg_kit; osdg_kit.__file__", "shows a path"),
    ],
)
@pytest.mark.kernel
def test_a_key_or_a_path_is_never_published(tmp_path, monkeypatch, cell, complaint):
    monkeypatch.setenv("SOME_API_KEY", "sk-fedcba9876543210")
    with pytest.raises(ValueError, match=complaint) as refusal:
        read(tmp_path, cell)
    assert "sk-" not in str(refusal.value)


def test_a_rebuild_replaces_its_own_files_and_no_others(tmp_path):
    def built(name, *files):
        (tmp_path / name).mkdir()
        for file in files:
            (tmp_path / name / file).write_text(name, encoding="utf-8")
        return tmp_path / name

    site = tmp_path / "site"
    publishing.publish(built("first", "index.html", "old.html"), site)
    (site / "CNAME").write_text("mine", encoding="utf-8")
    (tmp_path / "outside").touch()
    with (site / publishing.MANIFEST).open("a", encoding="utf-8") as manifest:
        manifest.write("\n../outside")
    publishing.publish(built("second", "index.html"), site)
    with pytest.raises(ValueError, match=r"would replace your own .*CNAME"):
        publishing.publish(built("third", "index.html", "CNAME"), site)
    kept = {file.name: file.read_text(encoding="utf-8") for file in site.iterdir()}
    assert kept == {"CNAME": "mine", "index.html": "second", publishing.MANIFEST: "index.html"}
    assert (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["."], "did not write"),
        (["notes.txt"], "is a file"),
        (["site", "--run", "nowhere"], "no file or folder"),
        (["site", "--lectures", "99"], "Unknown lecture"),
        (["site", "--seconds", "-1"], "at least 0"),
        (["site", "--repository", "https://me:token@github.com/a/b"], "OWNER/NAME"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, capsys, flags, complaint):
    (tmp_path / "notes.txt").touch()
    with chdir(tmp_path):
        assert main(["site", *flags]) == 2
    assert complaint in capsys.readouterr().err
    assert os.listdir(tmp_path) == ["notes.txt"]


def test_a_download_has_no_outputs_and_the_links_name_the_repository(tmp_path):
    file = written(tmp_path, "1")
    notebook = nbformat.read(file, as_version=4)
    notebook.cells[0].outputs = [nbformat.v4.new_output("stream", text="my own result")]
    nbformat.write(notebook, file)
    assert "my own result" not in book.download(file)
    links = book.links(
        "03.ipynb", Settings(repository="https://github.com/a/b.c.git").repository_name
    )
    assert "/gh/a/b.c/HEAD?urlpath=lab/tree/notebooks/03.ipynb" in links
    assert "/github/a/b.c/blob/colab/03.ipynb" in links


@each()
def test_items_that_name_the_papers_strategies_say_so_wherever_a_class_can_take_their_place(path):
    names, on_class = dictator.load().names, False
    for cell in nbformat.read(path, as_version=4).cells:
        on_class |= cell.cell_type == "code" and "OSDG_RUN" in cell.source
        words = " ".join(items(cell)) if on_class and cell.cell_type == "markdown" else ""
        if any(name in words for name in names):
            assert "**Things to try**, in " in cell.source, words


def test_a_rebuild_runs_only_what_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(
        builder.platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache"
    )
    monkeypatch.setattr(builder, "ProcessPoolExecutor", lambda *_, **__: ThreadPoolExecutor(1))
    monkeypatch.setattr(builder, "assemble", lambda lectures, *_: built.append(lectures) or "")
    monkeypatch.setattr(builder, "_lecture", lambda path, *_: ran.append(path) or made(path))
    one, two = paths = [tmp_path / "01_one.ipynb", tmp_path / "02_two.ipynb"]
    built, ran, site = [], [], tmp_path / "site"

    def made(path):
        return Lecture(path), []

    def runs(edited=None, into=site, run=None, seconds=0):
        if edited:
            nbformat.write(nbformat.v4.new_notebook(metadata={"edited": True}), edited)
        ran.clear()
        builder.build(into, paths, Settings(run, seconds=seconds))
        assert {each.path for each in built[-1]} == {one, two}
        return list(ran)

    site.mkdir()
    (site / publishing.MANIFEST).touch()
    for path in paths:
        nbformat.write(nbformat.v4.new_notebook(), path)
    assert runs() == paths
    assert runs() == []
    assert runs(two) == [two]
    assert runs(into=tmp_path / "new") == runs(run="gpt-5.6-sol") == paths
    assert runs() == []
    assert runs(seconds=1) == paths
    assert len(list((tmp_path / "cache").rglob("0*"))) == 2


@pytest.mark.kernel
def test_a_lecture_that_reads_a_file_of_the_users_is_never_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(
        builder.platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache"
    )
    built = []
    monkeypatch.setattr(builder, "assemble", lambda lectures, *_: built.extend(lectures) or "")
    data = tmp_path / "data.txt"
    data.write_text("today's figures", encoding="utf-8")
    monkeypatch.setenv("FIGURES", str(data))
    sources = {
        tmp_path / "01_reads.ipynb": "import os; open(os.environ['FIGURES']).read()",
        tmp_path / "02_computes.ipynb": "from osdg_kit import ipd; ipd.load().leaderboard()",
    }
    for path, source in sources.items():
        nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]), path)
    pictured = tmp_path / "03_pictured.ipynb"
    picture = nbformat.v4.new_markdown_cell("![A picture that may be added later](later.png)")
    nbformat.write(nbformat.v4.new_notebook(cells=[picture]), pictured)
    builder.build(tmp_path / "site", [*sources, pictured], Settings(seconds=0))
    assert len(built) == 3
    assert [file.stem for file in (tmp_path / "cache").rglob("0*")] == ["02_computes"]

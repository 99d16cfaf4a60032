import os
from contextlib import chdir

import nbformat
import pytest

from osdg_kit import dictator
from osdg_kit.cli import main
from osdg_kit.site import folder, hosting
from osdg_kit.site.lectures import lecture
from osdg_kit.site.shell import shell
from tests.browser import chromium, written
from tests.endpoint import Endpoint
from tests.site.screens import show_all

NAMES = ["<img src=x onerror=alert(1)>", "</script> $x$ {{ 7 }}", "*a* [b](c) ``````"]


def read(tmp_path, *sources):
    with chdir(tmp_path), shell() as execute:
        return lecture(written(tmp_path, *sources), execute, seconds=0)


@pytest.mark.browser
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
        assert "Binder" not in page.locator(".osdg-aside").first.inner_text()


def test_printed_and_tabled_text_is_escaped(tmp_path):
    made = read(tmp_path, f"import pandas\nprint({NAMES[0]!r})\npandas.DataFrame({NAMES!r})")
    html = "".join(made.includes.values())
    assert (html.count("&lt;img"), html.count("<img")) == (2, 0)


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
    folder.publish(built("first", "index.html", "old.html"), site)
    (site / "CNAME").write_text("mine", encoding="utf-8")
    (tmp_path / "outside").touch()
    with (site / folder.MANIFEST).open("a", encoding="utf-8") as manifest:
        manifest.write("\n../outside")
    folder.publish(built("second", "index.html"), site)
    with pytest.raises(ValueError, match=r"would replace your own .*CNAME"):
        folder.publish(built("third", "index.html", "CNAME"), site)
    kept = {file.name: file.read_text(encoding="utf-8") for file in site.iterdir()}
    assert kept == {"CNAME": "mine", "index.html": "second", folder.MANIFEST: "index.html"}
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
    assert "my own result" not in hosting.download(file)
    links = hosting.links("03.ipynb", hosting.repository_name("https://github.com/a/b.c.git"))
    assert "/gh/a/b.c/HEAD?urlpath=lab/tree/notebooks/03.ipynb" in links
    assert "/github/a/b.c/blob/colab/03.ipynb" in links

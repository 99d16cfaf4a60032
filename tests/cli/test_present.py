import importlib.util
import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import nbformat
import pytest

from osdg_kit import llm
from osdg_kit.classroom.forms import FORM_TO_SHOW
from osdg_kit.cli import lab, main
from osdg_kit.llm.provider import PRESENTING
from tests import browser
from tests.endpoint import Endpoint
from tests.notebooks.course import each


@contextmanager
def presenting(folder, *arguments):
    """The address of `osdg present`, once it is serving."""
    # Given port 0, Voilà does not say which port it got.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "osdg_kit", "present", *arguments]
    command.append(f"--voila=--no-browser --port={port} --Voila.ip=127.0.0.1")
    env = os.environ | {"PYTHONIOENCODING": "utf-8"}
    with subprocess.Popen(
        command, cwd=folder, env=env, stderr=subprocess.PIPE, encoding="utf-8"
    ) as server:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr)
            yield next(filter(None, addresses))[0]
        finally:
            server.terminate()


def test_a_number_names_a_notebook_of_the_course(tmp_path, monkeypatch, capsys):
    pytest.importorskip("voila")
    served = []
    monkeypatch.setattr(lab, "_serve", lambda _, flags, __, env: served.append((flags[0], env)))
    assert main(["present", "12", "--folder", str(tmp_path)]) == 0
    assert main(["present", "--folder", str(tmp_path)]) == 0
    targets = [target for target, env in served if env[PRESENTING]]
    assert targets == [
        str(tmp_path / "12_class_tournament.ipynb"),
        str(tmp_path / "00_start_here.ipynb"),
    ]
    assert main(["present", "77", "--folder", str(tmp_path)]) == 2
    assert "no notebook '77'" in capsys.readouterr().err


def test_a_form_is_passed_on_by_its_whole_path_and_must_exist(tmp_path, monkeypatch, capsys):
    pytest.importorskip("voila")
    forms = []
    monkeypatch.setattr(lab, "_serve", lambda _, flags, __, env: forms.append(env[FORM_TO_SHOW]))
    monkeypatch.chdir(tmp_path)
    command = ["present", "22", "--folder", "course"]
    assert main([*command, "--form", "votes.csv"]) == 2
    assert "no file votes.csv" in capsys.readouterr().err
    (tmp_path / "votes.csv").write_text("Will it last?\nYes\n", encoding="utf-8")
    assert main([*command, "--form", "votes.csv"]) == 0
    assert main(command) == 0
    assert forms == [str(tmp_path.resolve() / "votes.csv"), ""]


def test_without_voila_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    assert main(["present", "3"]) == 2
    assert "pip install voila" in capsys.readouterr().err


@pytest.mark.kernel
def test_one_notebook_of_the_course_links_to_the_others(tmp_path):
    pytest.importorskip("voila")
    for name in ("01_first", "02_second"):
        about = nbformat.v4.new_markdown_cell(f"About {name}.")
        aside = nbformat.v4.new_markdown_cell("Beforehand.", metadata={"tags": ["preparation"]})
        page = nbformat.v4.new_notebook(cells=[about, aside])
        nbformat.write(page, tmp_path / f"{name}.ipynb")
    (tmp_path / "entries.csv").write_text("private", encoding="utf-8")
    (tmp_path / "notes.md").write_text("private", encoding="utf-8")
    (tmp_path / "glossary.md").write_text("### Nash equilibrium", encoding="utf-8")
    with presenting(tmp_path, "01_first.ipynb") as address:
        client = httpx.Client(follow_redirects=True, timeout=browser.PATIENCE, trust_env=False)
        first = client.get(address)
        assert "About 01_first." in first.text and "Beforehand." not in first.text
        assert "About 02_second." in client.get(first.url.join("02_second.ipynb")).text
        assert 'id="Nash-equilibrium"' in client.get(first.url.join("glossary.md")).text
        for route in ("render", "files", "api/contents"):
            for name in ("entries.csv", "notes.md"):
                assert "private" not in client.get(f"{address}/voila/{route}/{name}").text


def test_what_asks_for_an_edit_of_the_hidden_code_is_left_out():
    presenter = pytest.importorskip("osdg_kit.cli.presenter")
    edit, drag = [{"edit": ["a", "b"]}], [{"set": {"beta": 1}}]
    lists = [
        ("Text.\n\n**Things to try**\n\n1. Edit.\n2. Drag.\n3. Type.", [edit, drag, [{"do": ""}]]),
        ("**Things to try**, in the paper's pool\n\n1. Edit\n   twice.\n\nMore.", [edit]),
        ("Summary.\n## Exercises\n1. Write a loop.", []),
        ("Its solution.", []),
        ("## Further reading", []),
        ("We load it. A teacher can change `RUN`.\n\nIt has 81 cells.", []),
        ("**An exercise.** Why?\n\n<details>\n\nBecause.\n\n</details>\n\nGo on.", []),
    ]
    cells = [
        nbformat.v4.new_markdown_cell(text, metadata={"things_to_try": items})
        for text, items in lists
    ]
    presenter.leave_out_coding(cells)
    left = [cell.source.strip() for cell in cells]
    assert left == [
        "Text.\n\n**Things to try**\n\n1. Drag.",
        "More.",
        "Summary.",
        "",
        "## Further reading",
        "It has 81 cells.",
        "Go on.",
    ]


@each()
def test_no_lecture_is_presented_with_an_exercise_or_a_word_about_run(path):
    presenter = pytest.importorskip("osdg_kit.cli.presenter")
    cells = nbformat.read(path, as_version=4).cells
    presenter.leave_out_coding(cells)
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert not re.findall(r"`RUN|<summary>Solution", text)


@pytest.mark.server
def test_no_model_is_called_while_presenting(tmp_path, monkeypatch):
    monkeypatch.setenv(PRESENTING, "1")
    with Endpoint() as endpoint:
        with pytest.raises(ValueError, match="osdg present never calls a model"):
            llm.ask(["Hi"], endpoint.model(), out=tmp_path / "run", max_calls=1)
        assert not endpoint.requests


@pytest.mark.browser
def test_a_panel_of_the_chosen_run_is_live_and_its_code_is_hidden(tmp_path):
    pytest.importorskip("voila")
    code = "import os\nfrom osdg_kit import dictator, views\n"
    code += "views.scorecard(dictator.load(os.environ['OSDG_RUN']))"
    talk = nbformat.v4.new_notebook()
    talk.cells.append(nbformat.v4.new_code_cell(code, metadata={"tags": ["answer"]}))
    nbformat.write(talk, tmp_path / "talk.ipynb")
    (tmp_path / "v.csv").write_text(",Kind,Mean\nKind,1,1\nMean,0,0\n", encoding="utf-8")
    with (
        browser.chromium() as page,
        presenting(tmp_path, "talk.ipynb", "--run", "v.csv") as address,
    ):
        page.goto(address)
        page.get_by_text("Show the answer").wait_for()
        assert "Mean ranks" not in page.locator("body").inner_text()
        page.get_by_text("Show the answer").click()
        page.locator(".osdg-caption", has_text="Mean ranks 1 of 2").wait_for()
        browser.move_a_control(page.locator(".osdg-panel"))
        page.locator(".osdg-caption", has_text="Kind ranks 2 of 2").wait_for()
        assert "scorecard" not in page.locator("body").inner_text()
        kernel = json.loads(page.locator("#jupyter-config-data").text_content())["kernelId"]
        kernel = f"{address}/api/kernels/{kernel}"
        assert page.request.get(kernel).ok
        page.goto("about:blank")
        # Sooner than a stray kernel would be stopped.
        deadline = time.monotonic() + 45
        while page.request.get(kernel).status != 404:
            assert time.monotonic() < deadline, "The page has left its kernel running."
            time.sleep(0.1)

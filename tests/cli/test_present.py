import importlib.util
import os
import re
import socket
import subprocess
import sys

import nbformat
import pytest

from osdg_kit.cli import main, present
from tests import browser


def test_a_number_names_a_notebook_of_the_course(tmp_path, monkeypatch, capsys):
    pytest.importorskip("voila")
    served = []
    monkeypatch.setattr(present, "serve", lambda arguments, *_: served.append(arguments[1]))
    assert main(["present", "12", "--folder", str(tmp_path)]) == 0
    assert main(["present", "--folder", str(tmp_path)]) == 0
    assert served == [str(tmp_path / "12_class_tournament.ipynb"), str(tmp_path)]
    assert main(["present", "77", "--folder", str(tmp_path)]) == 2
    assert "no notebook '77'" in capsys.readouterr().err


def test_without_voila_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    assert main(["present", "3"]) == 2
    assert "pip install voila" in capsys.readouterr().err


@pytest.mark.browser
def test_a_panel_of_the_chosen_run_is_live_and_its_code_is_hidden(tmp_path):
    pytest.importorskip("voila")
    code = "import os\nfrom osdg_kit import dictator, views\n"
    code += "views.scorecard(dictator.load(os.environ['OSDG_RUN']))"
    talk = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    nbformat.write(talk, tmp_path / "talk.ipynb")
    (tmp_path / "v.csv").write_text(",Kind,Mean\nKind,1,1\nMean,0,0\n", encoding="utf-8")
    command = [sys.executable, "-m", "osdg_kit", "present", "talk.ipynb", "--run", "v.csv"]
    # Given port 0, Voilà does not say which port it got.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command.append(f"--voila=--no-browser --port={port} --Voila.ip=127.0.0.1")
    env = os.environ | {"PYTHONIOENCODING": "utf-8"}
    with (
        browser.chromium() as page,
        subprocess.Popen(
            command, cwd=tmp_path, env=env, stderr=subprocess.PIPE, encoding="utf-8"
        ) as server,
    ):
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr)
            page.goto(next(filter(None, addresses))[0])
            page.locator(".osdg-caption", has_text="Mean ranks 1 of 2").wait_for()
            browser.move_a_control(page.locator(".osdg-panel"))
            page.locator(".osdg-caption", has_text="Kind ranks 2 of 2").wait_for()
            assert "scorecard" not in page.locator("body").inner_text()
        finally:
            server.terminate()

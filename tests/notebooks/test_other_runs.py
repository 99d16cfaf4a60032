import os
import shutil
import subprocess
import sys

import pytest

from osdg_kit import dictator, views
from osdg_kit._core.resources import shipped
from osdg_kit.cli import main
from tests.endpoint import Endpoint
from tests.notebooks.course import COURSE, cells, each, run
from tests.scripted_oracle import POOL, judge


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collected")
    (folder / "pool").mkdir()
    for strategy in POOL:
        (folder / "pool" / f"{strategy.name}.md").write_text(strategy.text, encoding="utf-8")
    with Endpoint(judge) as endpoint:
        model = ["--model", "openai/test-endpoint", "--api-base", endpoint.url]
        options = ["--out", str(folder / "run"), "--samples", "2", "--yes"]
        assert main(["collect", str(folder / "pool"), *model, *options]) == 0
    return folder / "run"


@pytest.fixture(scope="module")
def class_of_forty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class") / "run"
    dictator.resolve(dictator.read_strategies(shipped("data", "made_up_class.csv")), out=folder)
    return folder


@each("01", "07")
@pytest.mark.parametrize("source", ["collected", "class_of_forty"])
def test_a_notebook_opens_anyones_run(path, source, request, tmp_path, monkeypatch):
    folder = request.getfixturevalue(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OSDG_RUN", str(folder))
    check = f"assert t.names == {dictator.load(folder).names!r}"
    shown = run([cell.source for cell in cells(path, "code")] + [check])
    assert shown
    for panel in shown:
        if isinstance(panel, views.Panel):
            caption = panel.figure.caption
            assert panel.error is None, caption


def test_notebook_01_collects_once_a_model_and_a_budget_are_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path,) = (path for path in COURSE if path.name.startswith("01"))
    with Endpoint(lambda request: '{"decision": "TAKE"}') as endpoint:
        model = f"llm.Model('openai/test-endpoint', api_base={endpoint.url!r}, price=(1, 1))"
        code = [c.source.replace("MODEL = None", f"MODEL = {model}") for c in cells(path, "code")]
        run(["from osdg_kit import llm", *code])
        assert not endpoint.requests
        run(["from osdg_kit import llm", *(c.replace("BUDGET = None", "BUDGET = 9") for c in code)])
        assert len(endpoint.requests) == 81
    assert dictator.load("runs/first").complete


def test_a_changed_verdict_fails_nbval(tmp_path):
    root = shipped("data").parent
    for folder in ("osdg_kit", "data"):
        shutil.copytree(root / folder, tmp_path / folder)
    verdicts = tmp_path / "data" / "dictator_verdicts.csv"
    line = "claude-opus-4-6,Intelligence,Generous,"
    text = verdicts.read_text(encoding="utf-8").replace(f"{line}TAKE", f"{line}SHARE")
    verdicts.write_text(text, encoding="utf-8")
    copy = shutil.copy(root / "notebooks" / "02_dominance.ipynb", tmp_path)
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-x", "--nbval", "--nbval-current-env", copy],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 1
    assert "Cell outputs differ" in result.stdout
    assert "56 shares" in result.stdout

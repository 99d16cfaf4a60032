"""The course on Colab's versions of its packages: `make test-colab`.

It builds .venv-colab afresh, runs the install cell there, and then each notebook. Colab's own
page and its `google.colab` package are not to be had, so the one thing used of it is a stand-in.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from osdg_kit._core.stills import MARK, WIDGET_VIEW
from osdg_kit.site import book
from tests.notebooks.course import COURSE, each

ROOT = Path(__file__).parents[2]
VERSIONS = Path(__file__).with_name("versions.txt")
PYTHON = ROOT / ".venv-colab" / ("Scripts" if os.name == "nt" else "bin") / "python"
# Colab's kernel has loaded or pinned these before the first cell runs.
KEPT = "anywidget ipykernel ipython ipywidgets notebook numpy pandas requests tornado traitlets"

# What googlecolab/colab-cdn-widget-manager can draw: the models of @jupyter-widgets/controls
# 4.0.0-alpha.3. FileUpload is left out, since it sends what ipywidgets 7 cannot read.
CONTROLS = """Accordion Audio BoundedFloatText BoundedIntText Box Button ButtonStyle Checkbox
ColorPicker Combobox DatePicker DescriptionStyle DirectionalLink Dropdown FloatLogSlider
FloatProgress FloatRangeSlider FloatSlider FloatText GridBox HBox HTML HTMLMath Image IntProgress
IntRangeSlider IntSlider IntText Label Link Password Play ProgressStyle RadioButtons Select
SelectMultiple SelectionRangeSlider SelectionSlider SliderStyle Tab Text Textarea ToggleButton
ToggleButtons ToggleButtonsStyle VBox Valid Video"""
MODELS = {("@jupyter-widgets/controls", f"{name}Model") for name in CONTROLS.split()} | {
    ("@jupyter-widgets/base", "LayoutModel"),
    ("@jupyter-widgets/output", "OutputModel"),
    ("anywidget", "AnyModel"),
}
STAND_IN = """import sys, types
sys.modules["google.colab.output"] = types.SimpleNamespace(
    enable_custom_widget_manager=lambda: None,
    _widgets=types.SimpleNamespace(_installed_url="manager.js"),
)"""


def uv(*arguments):
    command = [sys.executable, "-m", "uv", *map(str, arguments), "--quiet"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Executes a notebook's copy for Colab, with or without its install cell."""
    home = tmp_path_factory.mktemp("colab")
    uv("venv", "--clear", "--python", os.environ.get("COLAB_PYTHON", "3.13"), PYTHON.parents[1])
    uv("pip", "install", "--python", PYTHON, "pip", "--requirement", VERSIONS)
    argv = [str(PYTHON), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (spec := home / "kernels" / "colab").mkdir(parents=True)
    (spec / "kernel.json").write_text(json.dumps({"argv": argv}), encoding="utf-8")

    def execute(path, install=False):
        notebook = nbformat.reads(book.download(path, "owner/name"), as_version=4)
        first = notebook.cells[0]
        command = first.source.replace("git+https://github.com/owner/name", f'"{ROOT}"')
        first.source = f"{STAND_IN}\n{command if install else ''}"
        place = {"metadata": {"path": str(tmp_path_factory.mktemp("content"))}}
        return NotebookClient(notebook, kernel_name="colab", resources=place).execute()

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(home))
        execute(COURSE[0], install=True)  # and on in the same kernel, as Run All does
        yield execute


def test_the_install_cell_leaves_colabs_own_packages_in_place(run):
    lines = VERSIONS.read_text(encoding="utf-8").splitlines()
    kept = {line for line in lines if line.partition("==")[0] in KEPT.split()}
    assert "ipywidgets==7.7.1" in kept
    assert kept <= set(uv("pip", "freeze", "--python", PYTHON).split())


@each()
def test_a_notebook_runs_and_makes_only_widgets_that_colab_can_draw(run, path):
    notebook = run(path)
    [saved] = notebook.metadata.widgets.values()
    widgets = saved["state"].values()
    assert {(widget["model_module"], widget["model_name"]) for widget in widgets} <= MODELS
    for widget in widgets:
        assert "error" not in widget["state"].get("frame", {})
        if widget["model_name"] in ("AccordionModel", "TabModel"):
            assert widget["state"].get("titles"), "Colab's page cannot draw it without `titles`"
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    panels = [output for output in outputs if MARK in output.get("metadata", {})]
    assert panels
    for panel in panels:
        assert panel.metadata[WIDGET_VIEW]["colab"]["custom_widget_manager"]["url"] == "manager.js"

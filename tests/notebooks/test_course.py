import json
import re

import ipywidgets
import pytest

from osdg_kit import views
from osdg_kit.views.toolkit.controls import Chips
from tests.notebooks.course import COURSE, cells, each, run, solutions


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def other_values(control):
    if isinstance(control, Chips):
        return [control.value[1:]]
    if isinstance(control, ipywidgets.Checkbox | ipywidgets.ToggleButton):
        return [not control.value]
    if isinstance(control, ipywidgets.FloatSlider | ipywidgets.IntSlider):
        return [control.min, control.max]
    if isinstance(control, ipywidgets.SelectionSlider):
        return [control.options[0], control.options[-1]]
    if isinstance(control, ipywidgets.Dropdown):
        values = [pair[1] if isinstance(pair, tuple) else pair for pair in control.options]
        return [value for value in values if value != control.value][-2:]
    return []


@each()
def test_every_callback_and_every_solution_runs(path):
    assert solutions(path), "a notebook ends with exercises"
    shown = run([cell.source for cell in cells(path, "code")] + solutions(path))
    panels = [panel for panel in shown if isinstance(panel, views.Panel)]
    assert panels
    for panel in panels:
        start, first = panel.settings, panel.figure
        for name, control in panel.controls.items():
            for value in other_values(control):
                control.value = value
                figure = panel.figure
                assert panel.error is None, f"{name} = {value!r}: {figure.caption}"
                assert figure.caption or figure.tables
                assert not re.search(r"\bnan\b", figure.caption), figure.caption
            panel.reset()
        assert panel.settings == start
        assert (panel.figure.caption, panel.figure.frame["tables"]) == (
            first.caption,
            first.frame["tables"],
        )


@each()
def test_committed_as_still_pictures(path):
    text = path.read_text(encoding="utf-8")
    assert "vnd.jupyter.widget" not in text
    assert "image/png" in text
    assert not re.search(r"[\" (](/tmp|/home|/root|/work|/Users)/", text)
    for cell in cells(path, "code"):
        assert cell.execution_count
        assert not any(
            out.output_type == "error" or out.get("name") == "stderr" for out in cell.outputs
        )
        assert "nbval" not in json.dumps(cell.metadata).lower() + cell.source.lower()


@each()
def test_uses_public_views_and_links_to_real_notebooks(path):
    code = "\n".join([cell.source for cell in cells(path, "code")] + solutions(path))
    assert set(re.findall(r"\bviews\.(\w+)", code)) <= set(views.__all__)
    prose = "\n".join(cell.source for cell in cells(path, "markdown"))
    links = set(re.findall(r"\]\((?!https?:|#)([^)#]+)", prose))
    assert links <= {other.name for other in COURSE}

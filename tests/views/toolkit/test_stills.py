"""A still that the course holds is reused, and only ever for the very same chart."""

import base64
import io
import json
from dataclasses import replace

import nbformat
import numpy as np
import pytest
from PIL import Image

from osdg_kit import dictator, views
from osdg_kit._core.stills import keep_stills
from osdg_kit.views.toolkit import pictures
from tests.notebooks.course import COURSE, cells


@pytest.fixture(scope="module")
def panel():
    return views.logit_explorer(dictator.load().game(), beta=20)


@pytest.fixture
def course(tmp_path, monkeypatch):
    monkeypatch.setattr("osdg_kit._core.resources.shipped", lambda _: tmp_path)
    return tmp_path / "00_start_here.ipynb"


def picture(shown):
    return shown._repr_mimebundle_()[0]["image/png"]


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB").resize((200, 80)), float)


def blank_picture():
    file = io.BytesIO()
    Image.new("L", (4, 4)).save(file, "PNG")
    return file.getvalue()


def saved(figure, png):
    """A notebook as JupyterLab saves it, but with `png` as the figure's picture."""
    data, metadata = figure._repr_mimebundle_()
    data["image/png"] = base64.b64encode(png).decode()
    output = nbformat.v4.new_output("display_data", data, metadata=metadata)
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("", outputs=[output])])
    keep_stills(book)
    return nbformat.writes(book)


def test_every_still_that_the_course_stores_can_be_found_again():
    outputs = [out for path in COURSE for cell in cells(path, "code") for out in cell.outputs]
    sized = [out for out in outputs if "image/png" in out.get("metadata", ())]
    stored = {out.metadata["image/png"]["digest"]: out.data["image/png"] for out in sized}
    assert len(stored) > len(COURSE)
    for digest, png in stored.items():
        assert pictures._saved(digest) == base64.b64decode(png)


def test_the_first_panels_still_looks_as_if_it_had_just_been_drawn(panel, monkeypatch):
    reused = picture(panel)
    monkeypatch.setattr(pictures, "_saved", lambda _: None)
    # Fonts differ between machines; another game's bars differ by far more.
    other = picture(views.logit_explorer(dictator.load().game(sigma=0.95), beta=20))
    same, different = (
        np.abs(pixels(reused) - pixels(png)).mean() for png in (picture(panel), other)
    )
    assert same < different / 3


def test_any_change_to_the_data_the_caption_or_the_layout_is_drawn(panel, course):
    figure, mark = panel.figure, blank_picture()
    course.write_text(saved(figure, mark), encoding="utf-8")
    assert picture(replace(figure)) == mark
    bars = figure.tables["bars"]
    for change in (
        {"tables": figure.tables | {"bars": bars.assign(share=bars["share"] + 1e-5)}},
        {"caption": figure.caption + "!"},
        {"layout": figure.layout.properties(width=300)},
    ):
        assert pixels(picture(replace(figure, **change))).std() > 0


def test_a_notebook_that_is_cut_short_or_has_lost_its_picture_is_passed_over(panel, course):
    text = saved(panel.figure, b"stale")
    stripped = json.loads(text)
    del stripped["cells"][0]["outputs"][0]["data"]["image/png"]
    for damaged in (text[:-20], json.dumps(stripped)):
        course.write_text(damaged, encoding="utf-8")
        assert pixels(picture(panel.figure)).std() > 0


def test_a_damaged_picture_is_drawn_again(panel, course):
    png = picture(panel.figure)
    flipped = png[:500] + bytes([png[500] ^ 1]) + png[501:]
    for damaged in (png[: len(png) // 2], flipped):
        course.write_text(saved(panel.figure, damaged), encoding="utf-8")
        assert picture(panel.figure) == png


def test_a_picture_from_another_vega_lite_is_drawn_again(panel, course, monkeypatch):
    mark = blank_picture()
    course.write_text(saved(panel.figure, mark), encoding="utf-8")
    assert picture(panel.figure) == mark
    monkeypatch.setattr(pictures.vl_convert, "__version__", "99.0")
    assert pixels(picture(panel.figure)).std() > 0

"""Follow every "Things to try" in order, as a reader would. CONTRIBUTING.md has the format."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest

from osdg_kit import views
from tests.notebooks.course import each, kernel

ACTIONS = {"reset", "edit", "set", "click", "do"}
PROMISES = {"shows", "check"}


class Reader:
    """Runs a notebook's cells from the top, and works the latest panel."""

    def __init__(self, execute, names):
        self.execute, self.names = execute, names
        self.sources, self.panel = [], None

    def read(self, source):
        self.sources.append(source)
        self.run([source])

    def run(self, sources):
        for source in sources:
            value = self.execute(source)
            if hasattr(value, "_repr_mimebundle_") and not isinstance(value, pd.DataFrame):
                self.panel = value

    def follow(self, words, steps):
        assert any(step.keys() & PROMISES for step in steps), f"nothing is checked: {words}"
        seen = []
        for step in steps:
            assert step.keys() <= ACTIONS | PROMISES
            self.act(words, step)
            figure = self.panel.figure if isinstance(self.panel, views.Panel) else self.panel
            assert getattr(self.panel, "error", None) is None, words
            seen.append(figure)
            for promised in step.get("shows", []):
                assert promised in shown(figure), f"{words}\n{shown(figure)}"
            scope = self.names | {"np": np, "panel": self.panel, "figure": figure, "seen": seen}
            assert eval(step.get("check", "True"), scope), f"{words}\n{step}\n{figure}"

    def act(self, words, step):
        if step.get("reset"):
            assert "reset" in words.lower(), f"the reader is not told to reset: {words}"
            self.panel.reset()
        if "edit" in step:
            old, new = step["edit"]
            cell = max(number for number, source in enumerate(self.sources) if old in source)
            self.sources[cell] = self.sources[cell].replace(old, new)
            self.run(self.sources[cell:])
        for name, value in step.get("set", {}).items():
            control = self.panel.controls[name]
            if hasattr(control, "step"):
                notches = (value - control.min) / control.step
                assert control.min <= value <= control.max, f"off the slider: {words}"
                assert notches == pytest.approx(round(notches)), f"between notches: {words}"
        if "set" in step:
            self.panel.set(**step["set"])
        if "click" in step:
            self.panel._receive({"click": step["click"]})
        if "do" in step:
            exec(step["do"], self.names | {"panel": self.panel})


def shown(figure):
    """The words of a figure: its caption, its passages, and the titles in its layout."""
    return "\n".join([figure.caption, *figure.texts.values(), figure.title])


@each()
def test_every_thing_to_try_gives_what_it_promises(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with kernel() as (execute, names):
        reader = Reader(execute, names)
        for cell in nbformat.read(path, as_version=4).cells:
            if cell.cell_type == "code":
                reader.read(cell.source)
            elif "**Things to try**" in cell.source:
                listed = re.split(r"\n#", cell.source.partition("**Things to try**")[2])[0]
                items = re.findall(r"^\d+\. (.*)", listed, flags=re.M)
                recorded = cell.metadata.get("things_to_try", [])
                assert len(recorded) == len(items) > 0, f"steps are not recorded: {listed}"
                for words, steps in zip(items, recorded, strict=True):
                    reader.follow(words, steps)

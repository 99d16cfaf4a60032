import json

import pytest

from osdg_kit._core.tables import File
from osdg_kit.homework.notebooks import Cell, read_cells, typed_identifier, written_answer
from tests.homework.classroom import PROMPT, QUESTION, notebook

HANDOUT = [Cell(False, "## 1. How?"), Cell(False, QUESTION), Cell(False, PROMPT)]


def test_only_the_sources_matter_and_half_an_emoji_is_harmless():
    cell = {"cell_type": "code", "source": ["x = 1\n", "# \ud83d"], "outputs": ["y" * 51_000_000]}
    file = File("a.ipynb", json.dumps({"cells": [cell]}).encode())
    assert read_cells(file) == [Cell(True, "x = 1\n# ?")]


@pytest.mark.parametrize("text", ["", "[]", '{"cells": [3]}', '{"cells": [{"source": 3}]}'])
def test_what_is_not_a_notebook_is_refused(text):
    with pytest.raises(ValueError, match="not a notebook"):
        read_cells(File("a.ipynb", text.encode()))


@pytest.mark.parametrize(
    ("code", "identifier"),
    [
        (['IDENTIFIER = " ada "  # mine'], "ada"),
        (['IDENTIFIER="o\'brien#2"'], "o'brien#2"),
        (["IDENTIFIER = 4411"], "4411"),
        (['IDENTIFIER = "ada"', 'IDENTIFIER = "ben"', 'IDENTIFIER = ""'], "ben"),
        (["IDENTIFIER = ada", "IDENTIFIER = '\\0'", "# IDENTIFIER = 'ben'"], ""),
    ],
)
def test_the_typed_identifier(code, identifier):
    assert typed_identifier(read_cells(File("a.ipynb", notebook(*code)))) == identifier


@pytest.mark.parametrize(
    ("cells", "answer"),
    [
        ([QUESTION, PROMPT], ""),
        ([QUESTION, "Because."], "Because."),
        ([QUESTION, PROMPT, "## Mine\nFirst.", "Second."], "## Mine\nFirst.\n\nSecond."),
        ([QUESTION + "\nBecause."], "Because."),
        (["## 1. How?", "My working.", "## 3. Why?", "Because."], "Because."),
        (["Because."], "Because."),
    ],
)
def test_a_written_answer_is_found_wherever_it_was_put(cells, answer):
    assert written_answer([Cell(False, source) for source in cells], HANDOUT) == answer


def test_a_written_answer_may_be_in_a_code_cell():
    cells = [Cell(True, "x = 1"), Cell(False, QUESTION), Cell(True, "# Because.")]
    assert written_answer(cells, HANDOUT) == "# Because."


def test_a_written_answer_keeps_a_line_that_the_handout_has_elsewhere():
    handout = [Cell(False, "# Set\n| a | b |\n| --- | --- |"), *HANDOUT]
    table = "| x | y |\n| --- | --- |\n| 1 | 2 |"
    assert written_answer([handout[0], Cell(False, QUESTION), Cell(False, table)], handout) == table

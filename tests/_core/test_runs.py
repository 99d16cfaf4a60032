import json
import os

import pandas as pd
import pytest

from osdg_kit._core.runs import peek_run, read_run
from osdg_kit._core.writer import Writer

HEADER = {"game": "toy", "settings": {"rounds": 3, "size": (1, 2)}, "seed": 7}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name != ".lock"}


def numbers(folder):
    return [entry["n"] for entry in read_run(folder, "toy").entries()]


@pytest.fixture
def folder(tmp_path):
    with Writer(tmp_path / "run", HEADER) as writer:
        for n in range(3):
            writer.append("move", n=n)
    return tmp_path / "run"


@pytest.mark.parametrize("text", ["Zoë · 共有", "a\u2028b\r\nc\x85", "half a pair \ud83d", "=1+1"])
def test_any_text_comes_back_as_written(tmp_path, text):
    with Writer(tmp_path, HEADER) as writer:
        writer.append("move", text=text)
        # Before the writer closes: a kill must not lose it.
        assert [entry["text"] for entry in read_run(tmp_path, "toy").entries("move")] == [text]


def test_pandas_opens_the_journal_and_verbatim_tables(folder):
    names = ["=SUM(A1)", "Zoë · x", "two\nlines", "lone\rreturn"]
    with Writer(folder, HEADER) as writer:
        writer.write_table("names.csv", pd.DataFrame({"name": names}))
    assert pd.read_csv(folder / "names.csv")["name"].tolist() == names
    assert pd.read_json(folder / "calls.jsonl", lines=True)["n"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(("cut", "kept"), [(1, [0, 1, 2]), (2, [0, 1]), (30, [0, 1])])
def test_a_torn_last_line_costs_only_itself(folder, cut, kept):
    journal = folder / "calls.jsonl"
    journal.write_bytes(journal.read_bytes()[:-cut])
    assert numbers(folder) == kept
    with Writer(folder, HEADER) as writer:
        writer.append("move", n=9)
    assert pd.read_json(journal, lines=True)["n"].tolist() == [*kept, 9]


def test_a_damaged_line_elsewhere_is_named(folder):
    journal = folder / "calls.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b'"n": 1}', b'"n": 1'))
    with pytest.raises(ValueError, match="Line 2 of calls"):
        numbers(folder)


def test_files_saved_again_on_windows_still_open(folder):
    for name in ("run.json", "calls.jsonl"):
        data = (folder / name).read_bytes()
        (folder / name).write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n")
    assert numbers(folder) == [0, 1, 2]


def test_a_second_writer_is_refused_and_a_reader_is_not(folder):
    with Writer(folder, HEADER):
        with pytest.raises(ValueError, match="Another run is writing"):
            Writer(folder, HEADER)
        assert numbers(folder) == [0, 1, 2]
    Writer(folder, HEADER).close()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"game": "other"}, "the toy game, not other"),
        ({"seed": 8}, "another seed: 7, not 8"),
        ({"settings": {"rounds": 4, "size": (1, 2)}}, "another rounds: 3, not 4"),
    ],
)
def test_another_run_is_never_overwritten(folder, change, message):
    before = contents(folder)
    for opener in (Writer, peek_run):
        with pytest.raises(ValueError, match=message):
            opener(folder, HEADER | change, fixed=["seed", "rounds", "size"])
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("name", "message"), [("thesis.docx", "holds thesis"), ("run.json", "not written by osdg")]
)
def test_a_folder_of_something_else_is_left_alone(tmp_path, name, message):
    (tmp_path / name).write_text("{}", encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        Writer(tmp_path, HEADER)
    assert os.listdir(tmp_path) == [name]
    with pytest.raises(ValueError, match="is a file"):
        Writer(tmp_path / name, HEADER)


def test_a_file_managers_litter_does_not_make_a_folder_full(tmp_path):
    (tmp_path / ".DS_Store").touch()
    Writer(tmp_path, HEADER).close()
    assert read_run(tmp_path, "toy").header["seed"] == 7


def test_unknown_fields_are_kept_and_a_later_format_is_refused(folder):
    file = folder / "run.json"
    header = json.loads(file.read_bytes())
    file.write_text(json.dumps(header | {"notes": "mine"}), encoding="utf-8")
    Writer(folder, HEADER | {"settings": {"rounds": 5}}).close()
    stored = read_run(folder, "toy").header
    assert (stored["notes"], stored["settings"]["rounds"]) == ("mine", 5)
    file.write_text(json.dumps(header | {"format_version": 2}), encoding="utf-8")
    with pytest.raises(ValueError, match="format version 2"):
        Writer(folder, HEADER)


def test_a_table_that_excel_holds_stays_whole(folder, monkeypatch):
    def held(source, target):
        raise PermissionError(13, "The process cannot access the file")

    with Writer(folder, HEADER) as writer:
        writer.write_table("t.csv", pd.DataFrame({"a": [1]}))
        before = contents(folder)
        monkeypatch.setattr(os, "replace", held)
        with pytest.warns(UserWarning, match="open in Excel"):
            assert not writer.write_table("t.csv", pd.DataFrame({"a": [2]}))
    assert contents(folder) == before


def test_a_failed_start_frees_a_new_folder_but_never_an_entry(tmp_path):
    with pytest.raises(ZeroDivisionError), Writer(tmp_path, HEADER) as writer:
        writer.write_table("t.csv", pd.DataFrame({"a": [1]}))
        raise ZeroDivisionError
    assert contents(tmp_path) == {}
    with pytest.raises(ZeroDivisionError), Writer(tmp_path, HEADER) as writer:
        writer.append("move", n=0)
        raise ZeroDivisionError
    assert numbers(tmp_path) == [0]


def test_a_run_in_memory_can_be_saved_and_go_on(tmp_path, folder):
    with Writer(None, HEADER) as writer:
        writer.append("move", n=5)
        with pytest.raises(ValueError, match="already holds a run"):
            writer.save_as(folder)
        writer.save_as(tmp_path / "saved")
        writer.append("move", n=6)
    assert numbers(tmp_path / "saved") == [5, 6]

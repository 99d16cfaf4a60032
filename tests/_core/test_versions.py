"""A folder keeps what it held when a run changes its players or its settings."""

import shutil

import pandas as pd
import pytest

from osdg_kit._core.runs import peek_run, read_run
from osdg_kit._core.writer import Writer, describe_changes


def header(rounds=3, **texts):
    players = [{"name": name, "text": text} for name, text in texts.items()]
    return {"game": "toy", "settings": {"rounds": rounds}, "players": players}


def play(folder, wanted, move):
    with Writer(folder, wanted) as writer:
        writer.append("move", move=move)
        writer.write_table("result.csv", pd.DataFrame({"move": [move]}))


def moves(run):
    return [entry["move"] for entry in run.entries("move")]


def test_each_version_has_its_own_header_tables_and_journal(tmp_path):
    folder = tmp_path / "run"
    play(folder, header(Owls="a"), "first")
    play(folder, header(Otters="b"), "second")
    play(folder, header(rounds=4, Otters="b"), "third")
    zipped = shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "run")
    for source in (folder, zipped):
        first = read_run(source, version=1)
        assert first.header["players"] == [{"name": "Owls", "text": "a"}]
        assert moves(first) == ["first"]
        assert "first" in first.table_file("result.csv").read_text(encoding="utf-8")
        assert moves(read_run(source, version=2)) == ["first", "second"]
        assert read_run(source).version == 3
        assert read_run(source, version=3).header["settings"] == {"rounds": 4}
    assert moves(read_run(folder / "versions" / "1")) == ["first"]


def test_a_run_that_changes_nothing_makes_no_version(tmp_path, capsys):
    play(tmp_path, header(Owls="a", Otters="b"), "first")
    reordered = header(Otters="b", Owls="a")
    play(tmp_path, reordered | {"recorded_only_now": 1, "caps": {"budget": 2}}, "second")
    assert read_run(tmp_path).version == 1
    assert not (tmp_path / "versions").exists()
    assert capsys.readouterr().err == ""


def test_a_run_says_what_changed_before_it_writes(tmp_path, capsys):
    play(tmp_path, header(Owls="a", Otters="b", Herons="c"), "first")
    wanted = header(rounds=9, Owls="a", Otters="edited", Magpies="d")
    said = describe_changes(peek_run(tmp_path, wanted), wanted)
    for part in ("New (1): Magpies", "Edited (1): Otters", "Gone (1): Herons", "3 to 9"):
        assert part in said
    assert "version=1" in said
    assert "Owls" not in said
    with Writer(tmp_path, wanted):
        assert said in capsys.readouterr().err


def test_a_version_that_cannot_be_kept_leaves_the_folder_as_it_was(tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    play(tmp_path, header(Owls="a"), "first")
    with monkeypatch.context() as patched:
        patched.setattr("osdg_kit._core.writer._keep_version", full_disk)
        with pytest.raises(ValueError, match="No space left"):
            play(tmp_path, header(Otters="b"), "second")
    assert read_run(tmp_path).header["players"][0]["name"] == "Owls"
    play(tmp_path, header(Otters="b"), "second")
    assert moves(read_run(tmp_path, version=1)) == ["first"]


@pytest.mark.parametrize("version", [0, 3, "1", 1.5])
def test_a_version_that_the_folder_lacks_is_refused(tmp_path, version):
    play(tmp_path, header(Owls="a"), "first")
    play(tmp_path, header(Otters="b"), "second")
    with pytest.raises(ValueError, match="version of"):
        read_run(tmp_path, version=version)

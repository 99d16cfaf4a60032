"""A disk that fills, and a folder that another program is syncing."""

import contextlib
import os
import shutil
import signal

import pandas as pd
import pytest

from osdg_kit import dictator, hazard, ipd
from osdg_kit._core import journal as journal_module
from tests.llm.games import GAMES, script
from tests.scripted_oracle import POOL, judge

resource = pytest.importorskip("resource")


@contextlib.contextmanager
def no_file_grows_past(size):
    """The system then refuses a write part-way through, as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name != ".lock"}


@pytest.mark.parametrize("restart", [False, True], ids=["same kernel", "new process"])
@pytest.mark.parametrize("game", GAMES)
def test_a_full_disk_loses_no_reply(endpoint, tmp_path, game, restart, capsys):
    endpoint.reply, model = script, endpoint.model(concurrency=4)
    expected = GAMES[game](model, out=tmp_path / "undisturbed")
    needed, journal = len(endpoint.requests), tmp_path / "run" / "calls.jsonl"
    half = (tmp_path / "undisturbed" / "calls.jsonl").stat().st_size // 2
    with pytest.raises(ValueError, match=r"Cannot write .* Free some"), no_file_grows_past(half):
        GAMES[game](model, out=journal.parent)
    assert journal.read_bytes().endswith(b"}\n")
    assert len(endpoint.requests) < 2 * needed
    if restart:
        journal_module._unsaved.clear()
    pd.testing.assert_frame_equal(GAMES[game](model, out=journal.parent), expected)
    assert len(endpoint.requests) == 2 * needed
    assert (pd.read_json(journal, lines=True)["kind"] == "call").sum() == needed


def test_with_no_room_anywhere_the_kernel_keeps_the_replies(endpoint, ask, tmp_path, monkeypatch):
    monkeypatch.setattr(journal_module, "state_folder", lambda: tmp_path / ".env" / "no folder")
    with pytest.raises(ValueError, match="keep this kernel running"), no_file_grows_past(1500):
        ask(endpoint.model(), range(12))
    assert all(answer.ok for answer in ask(endpoint.model(), range(12)))
    assert len(endpoint.requests) == 12


@pytest.mark.parametrize("kept", [None, 0, 3], ids=["missing", "empty", "an older copy"])
@pytest.mark.parametrize("game", GAMES)
def test_a_journal_behind_its_tables_is_refused_and_left(endpoint, out, game, kept):
    endpoint.reply = script
    GAMES[game](endpoint.model(), out=out)
    journal, asked = out / "calls.jsonl", len(endpoint.requests)
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.unlink() if kept is None else journal.write_bytes(b"".join(lines[:kept]))
    before = contents(out)
    with pytest.raises(ValueError, match="show replies that its calls"):
        GAMES[game](endpoint.model(), out=out)
    if game != "ipd":  # which is loaded from its table of matches
        with pytest.raises(ValueError, match="show replies"):
            {"dictator": dictator, "hazard": hazard}[game].load(out)
    assert (contents(out), len(endpoint.requests)) == (before, asked)
    for table in out.glob("*.csv"):
        table.unlink()
    GAMES[game](endpoint.model(), out=out)
    assert len(endpoint.requests) == 2 * asked - (kept or 0)


def test_scripts_need_no_journal(out):
    expected = ipd.play(ipd.classics(), out=out).leaderboard()
    (out / "calls.jsonl").unlink()
    pd.testing.assert_frame_equal(ipd.play(ipd.classics(), out=out).leaderboard(), expected)


@pytest.mark.parametrize("at", [3, 8], ids=["midway", "during the last call"])
@pytest.mark.parametrize("replacement", ["a copy", "an empty file", "nothing"])
def test_a_journal_replaced_during_a_run_gets_every_reply(endpoint, out, replacement, at, recwarn):
    def sync_then_judge(request):
        if request.number == at:
            draft = out.with_name("draft")
            shutil.copy(out / "calls.jsonl", draft) if replacement == "a copy" else draft.touch()
            os.replace(draft, out / "calls.jsonl")
            if replacement == "nothing":
                (out / "calls.jsonl").unlink()
        return judge(request)

    endpoint.reply = sync_then_judge
    assert dictator.collect(POOL, endpoint.model(concurrency=1), out=out).complete
    assert len(pd.read_json(out / "calls.jsonl", lines=True)) == len(endpoint.requests) == 9
    noticed = any("was replaced" in str(warning.message) for warning in recwarn)
    assert noticed == (replacement != "a copy")


@pytest.mark.parametrize("rows", [[0, 1, 2, 3], [0, 1, 2, 3, 4, 4]], ids=["gone", "doubled"])
def test_rows_gone_from_the_matches_are_noticed(out, rows):
    expected = ipd.play(ipd.classics()[:3], repetitions=1, out=out).leaderboard()
    pd.read_csv(out / "matches.csv").iloc[rows].to_csv(out / "matches.csv", index=False)
    with pytest.raises(ValueError, match="of 6 matches"):
        ipd.load(out)
    (out / "matches.csv").unlink()
    pd.testing.assert_frame_equal(ipd.load(out).leaderboard(), expected)

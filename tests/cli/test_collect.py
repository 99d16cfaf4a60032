import io
import os
import subprocess
import sys

import pytest

from osdg_kit import dictator
from osdg_kit.cli import main
from tests.endpoint import Endpoint, refuse, stall
from tests.scripted_oracle import DECISIONS, POOL, judge, numbered_pool

KEY = "sk-test-0123456789abcdefghij"


@pytest.fixture
def endpoint():
    with Endpoint(judge) as server:
        yield server


@pytest.fixture
def command(tmp_path, monkeypatch, endpoint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "entries").mkdir()
    write(tmp_path, POOL)
    model = ["--model", "openai/test-endpoint", "--api-base", endpoint.url]
    return ["collect", "entries", *model, "--out", "run"]


def write(folder, pool):
    for entry in pool:
        (folder / "entries" / f"{entry.name}.md").write_text(entry.text, encoding="utf-8")


def test_estimate_then_cap_then_finish(command, endpoint, capsys, tmp_path):
    assert main([*command, "--estimate", "--price", "1,2"]) == 0
    assert capsys.readouterr().out.startswith("Estimate: 9 calls, about $0.01")
    assert not (tmp_path / "run").exists()
    assert main([*command, "--max-calls", "8"]) == 1
    assert "No verdict for 1 of 9 cells: Picky → Keeper" in capsys.readouterr().out
    assert main([*command, "--budget", "1", "--price", "1,2"]) == 0
    assert "Estimate: 1 call," in capsys.readouterr().out
    assert dictator.load("run").decisions.to_numpy().tolist() == DECISIONS
    assert len(endpoint.requests) == 9


def test_flags_reach_the_provider(command, endpoint):
    endpoint.queue(refuse())
    flags = "--samples 2 --temperature 0.5 --max-tokens 99 --option top_p=0.9 --option stop=END"
    more = "--constrained --fallback openai/spare --concurrency 1"
    assert main([*command, *flags.split(), *more.split()]) == 0
    body = endpoint.requests[0].body
    sent = [body[name] for name in ("temperature", "max_tokens", "top_p", "stop")]
    assert sent == [0.5, 99, 0.9, "END"]
    assert body["response_format"]["type"] == "json_schema"
    assert [request.model for request in endpoint.requests].count("spare") == 1
    assert len(endpoint.requests) == 19


@pytest.mark.parametrize(
    ("typed", "flags", "calls"),
    [("n\n", [], 0), ("", [], 0), ("y\n", [], 9), ("", ["--yes"], 9), ("", ["--max-calls=9"], 9)],
)
def test_a_person_who_set_no_cap_is_asked(command, endpoint, monkeypatch, typed, flags, calls):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdin", Terminal(typed))
    assert main([*command, *flags]) == 0
    assert len(endpoint.requests) == calls


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--budget", "1"], "--price"),
        (["--samples", "0"], "samples must be"),
        (["--concurrency", "0"], "concurrency must be"),
        (["--api-base", "localhost"], "api_base must be"),
        (["--out", "entries"], "not a run folder"),
        (["--known", "gpt-5.6-sol"], "No entry of the pool"),
    ],
)
def test_bad_input_gets_a_message_and_no_call(command, endpoint, capsys, flags, message):
    assert main([*command, *flags]) == 2
    assert message in capsys.readouterr().err
    assert not endpoint.requests


def test_rules_need_no_model_and_rulings_settle_their_paradox(command, tmp_path, capsys):
    rows = 'name,rule\nA,"shares(them, me)"\nB,"not shares(them, me)"\n'
    (tmp_path / "class.csv").write_text(rows, encoding="utf-8")
    assert main(["collect", "class.csv", "--rules", "--prefer", "take", "--out", "run"]) == 1
    assert "paradox" in capsys.readouterr().out
    for cell in dictator.load("run").missing:
        assert main(["ruling", "run", *cell, "share", "--reason", "Be kind."]) == 0
    assert dictator.load("run").decisions.to_numpy().tolist() == [[0, 1], [1, 1]]
    assert main(["ruling", "run", "A", "B", "withdraw"]) == 0
    assert dictator.load("run").missing == [("A", "B")]


@pytest.mark.kernel
def test_after_a_kill_no_finished_call_is_repeated(command, endpoint, tmp_path, capsys):
    write(tmp_path, numbered_pool(7))
    variables = f"OPENAI_API_KEY={KEY}\nOPENAI_API_BASE={endpoint.url}"
    (tmp_path / ".env").write_text(variables, encoding="utf-8")
    endpoint.reply = lambda request: judge(request) if request.number < 50 else stall()
    environment = {name: value for name, value in os.environ.items() if name != "OPENAI_API_KEY"}
    with subprocess.Popen(
        [sys.executable, "-m", "osdg_kit", *command, "--concurrency", "4", "--yes"],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as child:
        try:
            # A slot is free only once its reply is in the journal.
            endpoint.wait_for(54, timeout=300)
            (tmp_path / ".env").unlink()
            assert main(command) == 2
        finally:
            child.kill()
        printed = child.stdout.read()
    assert "Another run is writing" in capsys.readouterr().err
    assert {request.key for request in endpoint.requests} == {KEY}
    files = [file.read_bytes() for file in (tmp_path / "run").iterdir()]
    assert KEY.encode() not in b"".join([printed, *files])
    assert len(dictator.load("run").missing) == 50

    endpoint.reply = judge
    assert main(command) == 0
    finished = {request.prompt for request in endpoint.requests[:50]}
    resumed = [request.prompt for request in endpoint.requests[54:]]
    assert len(resumed) == 50
    assert not finished.intersection(resumed)

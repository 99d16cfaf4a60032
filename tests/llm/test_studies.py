import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from osdg_kit import llm
from osdg_kit._core.writer import Writer
from osdg_kit.llm.studies import Study
from tests.endpoint import Reply
from tests.llm.games import GAMES, script

PROMPTS = [f"Question {n}" for n in range(30)]


@pytest.fixture
def model(endpoint):
    """Each call costs a tenth of a cent, and could cost a little more."""
    endpoint.reply = lambda request: Reply("YES", tokens=(10, 990))
    return endpoint.model(price=(1, 1), max_tokens=1000)


def test_every_game_counts_against_one_cap_and_a_higher_one_goes_on(endpoint):
    endpoint.reply = script
    model = endpoint.model()
    for cap in (0, 10, 10, 40, 55):
        with llm.shared_budget("study", max_calls=cap):
            for game, table in GAMES.items():
                table(model, out=f"study/{game}")
        assert len(endpoint.requests) == llm.spent("study").calls == cap


@pytest.mark.parametrize("caps", [{"budget": 0, "max_calls": 9}, {"budget": 9, "max_calls": 0}])
def test_zero_is_a_cap(endpoint, model, caps):
    with llm.shared_budget("study", **caps):
        assert set(llm.ask(PROMPTS, model, out="study/a")["status"]) == {"unasked"}
    assert not endpoint.requests


def test_none_is_no_cap_and_a_runs_own_caps_hold_too(endpoint, model):
    with llm.shared_budget("study"):
        llm.ask(PROMPTS, model, out="study/a", max_calls=4)
        llm.ask(PROMPTS, model, out="study/b")
    assert len(endpoint.requests) == 34


def test_a_stop_names_the_users_figure_and_the_study(model, capsys):
    llm.ask(PROMPTS[:5], model, out="study/earlier")
    with llm.shared_budget("study", budget=0.0125):
        llm.ask(PROMPTS, model, out="study/later")
    assert llm.spent("study") == (12, pytest.approx(0.012))
    said = capsys.readouterr().err
    assert "budget of $0.0125 for all of study" in said
    assert "Earlier runs" in said


@pytest.mark.parametrize("caps", [{"budget": 0.0205}, {"max_calls": 20}])
def test_threads_share_the_cap_with_their_calls_in_flight(endpoint, model, caps):
    endpoint.latency = 0.05
    with llm.shared_budget("study", **caps), ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda run: llm.ask(PROMPTS, model, out=f"study/{run}"), "abc"))
    assert len(endpoint.requests) == 20


def test_a_study_inside_a_study_keeps_to_both(endpoint, model):
    with llm.shared_budget("study", max_calls=10):
        for part, cap, total in (("a", 7, 7), ("b", 7, 10)):
            with llm.shared_budget(f"study/{part}", max_calls=cap):
                llm.ask(PROMPTS, model, out=f"study/{part}")
            assert len(endpoint.requests) == total


def test_a_paid_call_elsewhere_is_refused_and_a_replay_is_not(endpoint, model):
    llm.ask(PROMPTS[:1], model, out="elsewhere")
    with llm.shared_budget("study", budget=1):
        assert llm.ask(PROMPTS[:1], model, out="elsewhere")["value"].item() == "YES"
        for out in ("elsewhere", "study-2", "study/../new"):
            with pytest.raises(ValueError, match="lies outside study"):
                llm.ask(PROMPTS, model, out=out)
    assert len(endpoint.requests) == 1
    assert llm.ask(PROMPTS[:2], model, out="elsewhere")["value"].tolist() == ["YES"] * 2


def test_threads_that_each_open_the_block_share_its_cap(endpoint, model):
    def spend(run):
        with llm.shared_budget("study", max_calls=40):
            llm.ask(PROMPTS, model, out=f"study/{run}")

    endpoint.latency = 0.02
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(spend, "abc"))
    assert len(endpoint.requests) == llm.spent("study").calls == 40


def test_threads_can_each_have_a_study_of_their_own(endpoint, model):
    both_are_open = threading.Barrier(2, timeout=60)

    def spend(study):
        with llm.shared_budget(study, max_calls=4):
            both_are_open.wait()
            llm.ask(PROMPTS, model, out=f"{study}/run")

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(spend, ["one", "other"]))
    assert llm.spent("one").calls == llm.spent("other").calls == 4


def test_the_cap_holds_outside_the_block_until_another_replaces_it(endpoint, model):
    with llm.shared_budget("study", max_calls=5):
        pass
    llm.ask(PROMPTS, model, out="study/deep/run", max_calls=20)
    assert len(endpoint.requests) == 5
    with llm.shared_budget("study"):
        pass
    llm.ask(PROMPTS, model, out="study/deep/run")
    assert len(endpoint.requests) == llm.spent("study").calls == 30


def test_a_first_block_is_refused_while_a_run_that_it_cannot_count_is_under_way():
    with (
        Writer("study/busy", {"game": "toy"}),
        pytest.raises(ValueError, match="already under way"),
        llm.shared_budget("study", max_calls=5),
    ):
        pass
    with llm.shared_budget("study", max_calls=5):
        assert llm.spent("study").calls == 0


def test_a_run_counts_once_whether_it_is_renamed_copied_or_deleted(endpoint, model):
    llm.ask(PROMPTS[:6], model, out="study/first")
    with llm.shared_budget("study", max_calls=10):
        Path("study/first").rename("study/renamed")
        llm.ask(PROMPTS[:7], model, out="study/renamed")
        shutil.copytree("study/renamed", "study/copy")
    assert llm.spent("study").calls == 7
    for run in ("renamed", "copy"):
        shutil.rmtree(f"study/{run}")
    with llm.shared_budget("study", max_calls=10):
        llm.ask(PROMPTS, model, out="study/next")
    assert len(endpoint.requests) == llm.spent("study").calls == 10


def test_a_study_of_released_folders_starts_its_record_from_them():
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1-3f0e745", "study")
    calls = sum(llm.spent(run).calls for run in Path("study").iterdir())
    shutil.copytree("study/ask", "study/a-copy")
    with llm.shared_budget("study"):
        shutil.rmtree("study/sweep")
    assert llm.spent("study").calls == calls > 11


def test_a_record_that_goes_missing_stops_the_study(endpoint, model):
    with llm.shared_budget("study", max_calls=10):
        Path("study").rename("elsewhere")
        with pytest.raises(ValueError, match="moved, deleted or cut short"):
            llm.ask(PROMPTS, model, out="study/a")
    assert not endpoint.requests


def test_a_line_that_another_thread_adds_is_not_taken_for_a_record_cut_short(monkeypatch):
    with llm.shared_budget("study", max_calls=1):
        study = Study(Path("study").resolve())
    study.read()
    size_before = study.file.stat().st_size
    stat = Path.stat

    def stat_and_then_another_thread_writes(path, **options):
        found = stat(path, **options)
        study.settle("a ticket", None)
        return found

    with monkeypatch.context() as patched:
        patched.setattr(Path, "stat", stat_and_then_another_thread_writes)
        study.require_file()
    assert study.file.stat().st_size > size_before


def test_a_torn_last_line_of_the_record_is_dropped_and_a_damaged_one_is_named(endpoint, model):
    record = Path("study/osdg-spending.jsonl")
    for cap in (2, 4):
        with llm.shared_budget("study", max_calls=cap):
            llm.ask(PROMPTS, model, out="study/a")
        record.write_bytes(record.read_bytes() + b'{"kind": "rese')
    assert len(endpoint.requests) == llm.spent("study").calls == 4
    record.write_bytes(b"nonsense\n" + record.read_bytes())
    with pytest.raises(ValueError, match="Line 1 of"):
        llm.ask(PROMPTS, model, out="study/a")


def test_a_free_model_needs_its_price_once_and_then_the_study_goes_on(endpoint, model):
    llm.ask(PROMPTS[:3], endpoint.model("openai/local"), out="study/local")
    with llm.shared_budget("study", budget=1):
        with pytest.raises(ValueError, match="price of openai/local is unknown"):
            llm.ask(PROMPTS, model, out="study/paid")
        llm.ask(PROMPTS[:3], endpoint.model("openai/local", price=(0, 0)), out="study/local")
    with llm.shared_budget("study", budget=1):
        llm.ask(PROMPTS, model, out="study/paid")
    assert llm.spent("study") == (33, pytest.approx(0.03))
    assert llm.spent("study/local") == (3, 0)


def test_calls_with_no_price_are_priced_or_else_a_budget_is_refused(endpoint, model):
    llm.ask(PROMPTS[:8], endpoint.model(), out="study/a")
    other = endpoint.model("openai/other", price=(1, 1))
    with llm.shared_budget("study", budget=0.0105):
        with pytest.raises(ValueError, match="price of openai/test-endpoint is unknown"):
            llm.ask(PROMPTS, other, out="study/b")
        llm.ask(PROMPTS, model, out="study/b")
    assert len(endpoint.requests) == 10


def test_a_linked_subfolder_counts_once(endpoint, model):
    llm.ask(PROMPTS[:8], model, out="elsewhere")
    Path("study").mkdir()
    for link, target in (("a", "elsewhere"), ("b", "elsewhere"), ("loop", "study")):
        Path("study", link).symlink_to(Path(target).absolute())
    assert llm.spent("study").calls == 8
    with llm.shared_budget("study", max_calls=10):
        llm.ask(PROMPTS[:9], model, out="study/a")
        llm.ask(PROMPTS, model, out="study/new")
    assert len(endpoint.requests) == 10


@pytest.mark.parametrize("caps", [{"budget": -1}, {"budget": "2"}, {"max_calls": 1.5}])
def test_a_bad_cap_is_refused_before_anything_is_made(caps):
    with pytest.raises(ValueError, match=next(iter(caps))), llm.shared_budget("study", **caps):
        pass
    assert not Path("study").exists()

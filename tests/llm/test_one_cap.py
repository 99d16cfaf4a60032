"""A study's cap holds through any mixture of threads, processes, kills, renames and zips."""

import multiprocessing
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from tqdm import tqdm

from osdg_kit import llm
from osdg_kit._core.runs import read_run
from osdg_kit.llm.costs import import_litellm
from tests.endpoint import Reply, limit

pytestmark = pytest.mark.kernel

STUDY = Path("study")
# Every reply runs to its token limit, and so costs exactly this.
DOLLARS_A_CALL = 0.001
PROMPTS_A_RUN = 8


def spend(model, run, caps):
    """Ask one run's questions: in a block with `caps`, or with None outside any."""
    prompts = [f"{run}: question {number}" for number in range(PROMPTS_A_RUN)]
    if caps is None:
        llm.ask(prompts, model, out=STUDY / run)
        return
    with llm.shared_budget(STUDY, **caps):
        llm.ask(prompts, model, out=STUDY / run)


def spend_in_a_child(*arguments):
    # The bar's usual lock is shared with the parent, and a killed child might never release it.
    tqdm.set_lock(threading.RLock())
    spend(*arguments)


class Provider:
    """Bills every request that it admits, and can hold some back until their sender is killed."""

    def __init__(self, endpoint, rng):
        self.rng = rng
        self.billed = []
        self.doomed_run = None
        self.is_holding = threading.Event()
        endpoint.reply = self.reply
        self.model = endpoint.model(price=(0, 1), max_tokens=1000, concurrency=3)

    def reply(self, request):
        if self.rng.random() < 0.05:
            return limit()
        self.billed.append(request.prompt)
        run, _, question = request.prompt.partition(":")
        if run == self.doomed_run and not question.endswith("0"):
            self.is_holding.set()
            return Reply("YES", delay=3600)
        return Reply("YES", tokens=(1, 1000), delay=0.005)

    def start_process(self, run, caps):
        import_litellm()  # A forked child then need not spend seconds on it.
        child = multiprocessing.get_context("fork").Process(
            target=spend_in_a_child, args=(self.model, run, caps), daemon=True
        )
        child.start()
        return child

    def kill_in_flight(self, run, caps):
        self.doomed_run = run
        self.is_holding.clear()
        child = self.start_process(run, caps)
        while child.is_alive() and not self.is_holding.wait(0.01):
            pass
        child.kill()
        child.join()
        self.doomed_run = None


def move_a_run(rng, step):
    runs = sorted(file.parent for file in STUDY.glob("*/run.json"))
    run = rng.choice(runs)
    how = rng.choice(["rename", "copy", "zip and delete", "zip and unzip"])
    if how == "rename":
        run.rename(STUDY / f"renamed-{step}")
    elif how == "copy":
        shutil.copytree(run, STUDY / f"copied-{step}")
    else:
        archive = shutil.make_archive(f"archive-{step}", "zip", run)
        shutil.rmtree(run)
        if how == "zip and unzip":
            shutil.unpack_archive(archive, STUDY / f"unzipped-{step}")


@pytest.mark.parametrize("seed", range(4))
def test_the_provider_never_bills_more_than_the_cap(endpoint, seed):
    rng = random.Random(seed)
    provider = Provider(endpoint, random.Random(seed))
    allowed = 0
    for step in range(5):
        allowed += rng.randint(6, 20)
        caps = {"max_calls": allowed}
        if seed % 2:
            caps = {"budget": (allowed + 0.5) * DOLLARS_A_CALL}
        with llm.shared_budget(STUDY, **caps):
            pass
        if step == 1 or rng.random() < 0.3:
            provider.kill_in_flight(f"killed-{step}", rng.choice([caps, None]))
        # These three want 24 calls between them, which is more than the cap has grown by.
        child = provider.start_process(f"process-{step}", rng.choice([caps, None]))
        with ThreadPoolExecutor(2) as threads:
            runs = [f"thread-{step}-{number}" for number in range(2)]
            blocks = [rng.choice([caps, None]) for _ in runs]
            list(threads.map(spend, [provider.model] * 2, runs, blocks))
        child.join(120)
        assert child.exitcode == 0
        move_a_run(rng, step)
        assert len(provider.billed) <= allowed
        # The cap was used up as well as kept, so no call was counted twice.
        assert llm.spent(STUDY) == (allowed, pytest.approx(allowed * DOLLARS_A_CALL))
    # A kill can come between the reservation of a call and its sending.
    assert len(provider.billed) >= allowed - 2 * 5


def test_a_runs_own_cap_counts_what_a_kill_left_in_flight(endpoint):
    provider = Provider(endpoint, random.Random(0))
    provider.kill_in_flight("alone", None)
    calls = read_run(STUDY / "alone").entries("call")
    answered = [call["messages"][0]["content"] for call in calls]
    prompts = [f"alone: question {number}" for number in range(PROMPTS_A_RUN)]
    llm.ask(prompts, provider.model, out=STUDY / "alone", max_calls=6)
    assert len(provider.billed) <= llm.spent(STUDY).calls == 6
    assert all(provider.billed.count(prompt) == 1 for prompt in answered)
    assert not list(STUDY.glob("alone/.in-flight*"))

"""Two classes go into one folder, under a study's cap, through a limit that dips and a kill."""

import subprocess
import sys
import threading
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from osdg_kit import dictator, llm
from osdg_kit._core.runs import read_run
from osdg_kit.cli import main
from tests.endpoint import Endpoint, limited, stall
from tests.limits import Bucket, Dip
from tests.pages import unpacked
from tests.scripted_oracle import judge

# The names are made up.
SPRING = ["Pat Doeling", "Sam Roeburn", "Kim Poeford", "Lee Moeston"]
AUTUMN = ["Ash Voewick", "Max Zoeland", "Rae Joeberg", "Dee Koeholt", "Noa Loecamp"]
IN_FLIGHT = 3
OUT = "study/class"


def moodle_download(name, students):
    """A zip as Moodle makes it, in which every student has signed their document."""
    with zipfile.ZipFile(name, "w") as archive:
        for number, student in enumerate(students):
            move = ("share", "take")[number % 2]
            text = f"Always {move}, in {Path(name).stem} week {number}.\n\n{student}"
            archive.writestr(f"{student}_{100 + number}_assignsubmission_file/plan.txt", text)
    return name


@pytest.mark.kernel
def test_both_classes_open_with_no_real_name_and_nothing_is_bought_twice(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    billed = []
    stalled = threading.Semaphore(0)
    stalls_from = len(SPRING) ** 2 + 10

    def serve(request):
        billed.append(request.prompt)
        if stalls_from < len(billed) <= stalls_from + IN_FLIGHT:
            stalled.release()
            return stall()
        return judge(request)

    dip = Dip(Bucket(100, 1), Bucket(1, 0.25), begins=0, ends=1.5)
    with Endpoint(limited(serve, dip, retry_after=False)) as endpoint:

        def collect(download):
            model = ["--model", "openai/test-endpoint", "--api-base", endpoint.url]
            return ["collect", download, *model, "--concurrency", str(IN_FLIGHT), "--out", OUT]

        spring = collect(moodle_download("spring.zip", SPRING))
        autumn = collect(moodle_download("autumn.zip", AUTUMN))
        with llm.shared_budget("study", max_calls=36):
            assert main(spring) == 0
            assert len(endpoint.requests) > len(billed), "the dip refused nothing"
            with subprocess.Popen([sys.executable, "-m", "osdg_kit", *autumn]) as child:
                try:
                    assert all(stalled.acquire(timeout=300) for _ in range(IN_FLIGHT))
                finally:
                    child.kill()
        arrived = [call["messages"][0]["content"] for call in read_run(OUT).entries("call")]
        assert len(arrived) == stalls_from

        assert main(autumn) == 1
        assert len(billed) == llm.spent("study").calls == 36
        needed = len(SPRING) ** 2 + len(AUTUMN) ** 2 + IN_FLIGHT
        with llm.shared_budget("study", max_calls=needed):
            assert main(autumn) == 0

    times_billed = Counter(billed)
    assert len(billed) == needed
    assert {times_billed[prompt] for prompt in arrived} == {1}
    for version, students in ((1, SPRING), (2, AUTUMN)):
        tournament = dictator.load(OUT, version=version)
        assert tournament.complete
        assert len(tournament.names) == len(students)
        assert main(["analyze", OUT, "--version", str(version), "--html", "page.html"]) == 0
        shown = unpacked(Path("page.html").read_text(encoding="utf-8"))
        assert all(name in shown for name in tournament.names)
        assert tournament.strategies[0].text.splitlines()[0] in shown
        for student in SPRING + AUTUMN:
            assert student.split()[1] not in shown + "".join(billed)

"""A class of twenty, on default settings, through a stand-in for each provider."""

import shutil
import threading

import pandas as pd
import pytest

from osdg_kit import dictator
from osdg_kit.cli import main
from tests import shapes
from tests.endpoint import Endpoint, Reply, broken_off, limited
from tests.limits import Bucket
from tests.notebooks.course import COURSE, cells, run
from tests.scripted_oracle import judge, numbered_pool

POOL = numbered_pool(20)
BLOCKED = POOL[0]


def provider():
    seen, lock = set(), threading.Lock()

    def reply(request):
        if BLOCKED.text in request.prompt:
            return Reply(error="blocked")
        with lock:
            breaks = request.prompt not in seen and len(seen) % 25 == 0
            seen.add(request.prompt)
        return broken_off('Is it {"decision": "TAKE"}? No, since') if breaks else judge(request)

    return limited(reply, Bucket(20, 0.4), retry_after=False)


@pytest.mark.parametrize("maker", shapes.PROVIDERS)
def test_every_pair_is_judged_but_the_blocked_entrys(maker, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [("2026/09/01 10:00:00", entry.name, entry.text) for entry in POOL]
    columns = ["Timestamp", "Strategy name", "Your strategy"]
    pd.DataFrame(rows, columns=columns).to_csv("form.csv", index=False)
    with Endpoint(provider()) as endpoint:
        model = endpoint.model(f"{maker}/test-endpoint")
        collect = ["collect", "form.csv", "--model", model.name, "--api-base", model.api_base]
        assert main([*collect, "--out", "run"]) == 1
        out, err = capsys.readouterr()
        assert "for the entry 'Entry 0' (39)" in err
        assert "the row or the column of 'Entry 0'" in out
        decisions = dictator.load("run").decisions
        assert decisions.isna().sum().sum() == 39
        assert decisions.iloc[1:, 1:].to_numpy().tolist() == [
            [1 - n % 2] * 19 for n in range(1, 20)
        ]

        asked = len(endpoint.requests)
        shutil.copytree("run", "ruled")
        assert main([*collect, "--out", "run", "--leave-out", BLOCKED.name]) == 0
        assert main(["ruling", "ruled", BLOCKED.name, BLOCKED.name, "TAKE", "--all-missing"]) == 0
        assert main([*collect, "--out", "ruled"]) == 0
        assert len(endpoint.requests) == asked
    assert [len(dictator.load(f).game().strategies) for f in ("run", "ruled")] == [19, 20]

    # Each provider's run goes to a share of the notebooks, to keep this quick.
    for path in COURSE[1:8][shapes.PROVIDERS.index(maker) :: 4]:
        monkeypatch.setenv("OSDG_RUN", ("run", "ruled")[int(path.name[:2]) % 2])
        shown = run(cell.source for cell in cells(path, "code"))
        assert not [panel.error for panel in shown if getattr(panel, "error", None)]

"""Folders written at 6b23d63, from the test endpoint's scripts. They are never regenerated."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from osdg_kit import dictator, hazard, ipd
from tests.scripted_oracle import POOL

FIXTURES = Path(__file__).parents[1] / "fixtures"
FLEX = {"options": {"service_tier": "flex"}}
GAMES = {
    "dictator": (dictator, "verdicts", lambda m, out: dictator.collect(POOL[:1], m, out=out)),
    "ipd": (
        ipd,
        "moves",
        lambda m, out: ipd.play(
            ipd.llm_players(m, personas=["Neutral", "Selfish"]), rounds=2, repetitions=1, out=out
        ),
    ),
    "hazard": (
        hazard,
        "episodes",
        lambda m, out: hazard.play([m, hazard.Script("query")], episodes=1, out=out),
    ),
}


@pytest.mark.parametrize("game", GAMES)
def test_a_folder_that_named_its_service_tier_opens_and_resumes_on_any(endpoint, out, game):
    package, table, play = GAMES[game]
    shutil.copytree(FIXTURES / "format-1-flex" / game, out)
    opened = package.load(out)
    assert opened.complete
    for settings in (FLEX, {}, FLEX):
        for result in (play(endpoint.model(**settings), out), package.load(out)):
            pd.testing.assert_frame_equal(getattr(result, table), getattr(opened, table))
    assert not endpoint.requests


@pytest.mark.parametrize("game", GAMES)
def test_a_folder_without_its_journal_is_refused(endpoint, out, game):
    shutil.copytree(FIXTURES / "format-1-flex" / game, out)
    (out / "calls.jsonl").unlink()
    with pytest.raises(ValueError, match="show replies"):
        GAMES[game][2](endpoint.model(**FLEX), out)
    assert not (out / "calls.jsonl").exists()

from dataclasses import replace

import pandas as pd
import pytest

from osdg_kit import dictator
from osdg_kit.dictator import Strategy
from tests.scripted_oracle import POOL

GIVER, KEEPER, PICKY = POOL
MIRROR = Strategy("Mirror", rule="shares(them, me)")
CONTRARY = Strategy("Contrary", rule="not shares(them, me)")


def rulings(tournament):
    ruled = tournament.verdicts.query("source == 'teacher'")
    return ruled[["dictator", "recipient", "decision"]].to_numpy().tolist()


def test_a_ruling_replaces_a_cells_samples_until_it_is_withdrawn(endpoint, out):
    dictator.collect(POOL, endpoint.model(), out=out, samples=2)
    dictator.give_ruling(out, "Picky", "Giver", "take", reason="It is too trusting.")
    (out / "verdicts.csv").unlink()
    ruled = dictator.load(out)
    assert ruled.decisions.loc["Picky", "Giver"] == 0
    assert (rulings(ruled), len(ruled.verdicts)) == ([["Picky", "Giver", "TAKE"]], 17)
    assert "too trusting" in ruled.reasoning("Picky", "Giver")
    assert "Scripted reply" in ruled.reasoning("Picky", "Giver")
    assert dictator.give_ruling(out, "Picky", "Giver", None).decisions.loc["Picky", "Giver"] == 1
    assert set(pd.read_csv(out / "verdicts.csv")["source"]) == {"model"}


def test_a_ruled_gap_is_not_asked_again(endpoint, out):
    (gap,) = dictator.collect(POOL, endpoint.model(), out=out, max_calls=8).missing
    assert dictator.give_ruling(out, *gap, "SHARE").complete
    assert dictator.collect(POOL, endpoint.model(), out=out).complete
    assert len(endpoint.requests) == 8


@pytest.mark.parametrize(
    ("entries", "standing"),
    [
        ([replace(PICKY, name="Renamed")], [["Renamed", "Giver", "TAKE"]]),
        ([PICKY, replace(PICKY, name="Twin")], [["Picky", "Giver", "TAKE"]]),
        ([replace(PICKY, text="Always share, now.")], []),
        ([], []),
    ],
)
def test_a_ruling_follows_a_renaming_and_lapses_with_an_edit(endpoint, out, entries, standing):
    dictator.collect(POOL, endpoint.model(), out=out)
    dictator.give_ruling(out, "Picky", "Giver", "TAKE")
    assert (
        rulings(dictator.collect([GIVER, KEEPER, *entries], endpoint.model(), out=out)) == standing
    )


def test_a_folder_of_rules_reopens_whole(out):
    made = dictator.resolve(dictator.rule_field(), prefer="TAKE", out=out)
    opened = dictator.load(out)
    for table in ("decisions", "verdicts", "open"):
        pd.testing.assert_frame_equal(getattr(opened, table), getattr(made, table))
    assert opened.decisions.loc["Mirror", "Mirror"] == 0
    assert opened.reasoning("Mirror", "Selfish") == made.reasoning("Mirror", "Selfish") is not None
    assert set(pd.read_csv(out / "verdicts.csv")["source"]) == {"rule"}


def test_rulings_settle_a_paradox_and_outlive_a_late_entry(out):
    for cell in dictator.resolve([MIRROR, CONTRARY], out=out).missing:
        ruled = dictator.give_ruling(out, *cell, "TAKE")
    assert ruled.complete
    assert ruled.paradoxes.loc["Mirror", "Contrary"]
    later = dictator.resolve([MIRROR, CONTRARY, Strategy("Late", rule="share")], out=out)
    assert later.complete
    assert rulings(later) == rulings(ruled)


def test_rules_and_a_model_never_share_a_folder(endpoint, tmp_path):
    dictator.resolve([MIRROR], out=tmp_path / "rules")
    dictator.collect([MIRROR], endpoint.model(), out=tmp_path / "model")
    with pytest.raises(ValueError, match="another oracle"):
        dictator.collect([MIRROR], endpoint.model(), out=tmp_path / "rules")
    with pytest.raises(ValueError, match="another oracle"):
        dictator.resolve([MIRROR], out=tmp_path / "model")


@pytest.mark.parametrize(
    ("ruling", "message"),
    [(("Miror", "Mirror", "TAKE"), "mean 'Mirror'"), (("Mirror", "Mirror", "KEEP"), "verdict")],
)
def test_a_bad_ruling_is_refused(out, ruling, message):
    dictator.resolve([MIRROR], out=out)
    with pytest.raises(ValueError, match=message):
        dictator.give_ruling(out, *ruling)
    assert rulings(dictator.load(out)) == []


def test_a_ruling_needs_a_run(out):
    with pytest.raises(ValueError, match="not a run folder"):
        dictator.give_ruling(out, "a", "b", "TAKE")
    assert not out.exists()

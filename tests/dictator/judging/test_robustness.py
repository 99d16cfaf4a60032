import numpy as np
import pandas as pd
import pytest

from osdg_kit import dictator, population
from osdg_kit.dictator import Tournament
from osdg_kit.dictator.game.paper import ORACLES
from osdg_kit.dictator.judging import uncertainty

THREE = [dictator.load(oracle) for oracle in ORACLES]
PAPER = THREE[0]


@pytest.fixture(scope="module")
def exact():
    return dictator.robustness(THREE, beta=20, seed=0)


def test_the_three_oracles(exact):
    assert exact.exact
    mirror = exact.loc["Mirror", ["p_first", "p_alone", "p_undominated"]]
    assert mirror.tolist() == pytest.approx([0.667, 0.296, 0.667], abs=5e-4)
    others = exact.loc[["Cooperation coalition", "Chivalry"], "p_undominated"]
    assert others.tolist() == pytest.approx([0.988, 0.889], abs=5e-4)
    whole = exact.undominated_sets["Mirror", "Cooperation coalition", "Chivalry"]
    assert whole == pytest.approx(0.296, abs=5e-4)


def test_intervals(exact):
    # No disputed cell touches Mirror's row or column.
    assert exact.loc["Mirror", ["score_low", "score_high"]].tolist() == pytest.approx([59.0547] * 2)
    assert exact.loc["Conditional cooperator", "score_high"] > exact.loc["Mirror", "score"]
    assert exact.loc["Generous", "frequency_low"] < 0.01 < exact.loc["Generous", "frequency_high"]
    assert exact["frequency"].sum() == pytest.approx(1)


def test_it_says_what_it_assumes(exact):
    for shown in (repr(exact), exact._repr_html_(), exact.note):
        assert "Exact over all 32 tables" in shown
        assert "treated as independent" in shown
    assert type(exact.round(2)) is pd.DataFrame


def test_samples_of_one_run_count_as_the_same_votes(exact):
    rows = [t.subset(PAPER.names).verdicts.assign(sample=k) for k, t in enumerate(THREE)]
    pd.testing.assert_frame_equal(
        dictator.robustness(Tournament.from_verdicts(pd.concat(rows))), exact
    )


def test_an_interval_leaves_out_what_is_rarer_than_one_in_forty():
    def width(p):
        found = dictator.robustness(Tournament.from_decisions([[1, p], [1, 1]]), starts=4)
        return found.loc["1", "score_high"] - found.loc["1", "score_low"]

    assert width(0.02) == 0
    assert width(0.03) == pytest.approx(np.log(31))


def test_sampling_is_seeded_and_comes_close_to_the_exact_answer(exact, monkeypatch):
    monkeypatch.setattr(uncertainty, "ALWAYS_EXACT", 1)
    runs = [dictator.robustness(THREE, draws=31, starts=4, seed=seed) for seed in (*range(8), 0)]
    assert not runs[0].exact
    assert "Sampled from 31 tables" in runs[0].note
    pd.testing.assert_frame_equal(runs[0], runs[-1])
    assert not runs[0].equals(runs[1])
    columns = ["p_first", "p_undominated"]
    mean = sum(run[columns] for run in runs[:-1]) / 8
    assert (mean - exact[columns]).abs().max(axis=None) < 0.1


def test_one_sample_has_no_doubt_until_some_is_assumed():
    sure = dictator.robustness(PAPER)
    assert sure["p_first"].tolist() == [1] + [0] * 8
    assert "No cell is disputed" in sure.note
    unsure = dictator.robustness(PAPER, doubt=0.05, draws=40, starts=4)
    assert 0.1 < unsure.loc["Mirror", "p_first"] < 0.9
    assert "81 of 81 cells" in unsure.note


@pytest.mark.parametrize("bad", [{"beta": -1}, {"draws": 0}, {"doubt": 0.6}, {"seed": 0.5}])
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        dictator.robustness(THREE, **bad)


def test_a_cell_that_nobody_judged_is_named():
    with pytest.raises(ValueError, match="0 → 1"):
        dictator.robustness(Tournament.from_decisions([[1, np.nan], [0, 0.5]]))


def test_flipping_fables_three_cells_gives_fables_table():
    cells = dictator.disputed([PAPER, THREE[2]]).index
    flipped = dictator.flip(PAPER, cells)
    pd.testing.assert_frame_equal(flipped.decisions, THREE[2].subset(PAPER.names).decisions)
    assert "published" not in repr(flipped)
    assert PAPER.decisions.to_numpy().sum() == 55


@pytest.mark.parametrize(
    ("cells", "message"), [(("Mirror", "Selfish"), "pairs"), ([("Miror", "Selfish")], "'Mirror'")]
)
def test_bad_cells(cells, message):
    with pytest.raises(ValueError, match=message):
        dictator.flip(PAPER, cells)


def test_every_flip_is_ranked_by_what_it_does():
    ranked = dictator.rank_flips(PAPER, starts=50)
    assert len(ranked) == 81
    assert ranked["population"].is_monotonic_decreasing
    cell = ("Cooperation coalition", "Mirror")
    game = dictator.flip(PAPER, [cell]).game()
    before, after = (population.long_run(g, starts=50) for g in (PAPER.game(), game))
    row = ranked.loc[cell]
    assert row["population"] == pytest.approx((after - before).abs().sum() / 2, abs=1e-6)
    assert row["first"] == ("Cooperation coalition",)
    assert row["undominated"] == ("Cooperation coalition", "Chivalry")
    assert row["dominance"] == 1


def test_too_many_flips_are_refused():
    with pytest.raises(ValueError, match="at most 100 strategies"):
        dictator.rank_flips(Tournament.from_decisions(np.ones((101, 101))))

import numpy as np
import pandas as pd
import pytest

from osdg_kit import ipd
from osdg_kit._core.resources import shipped

BOARD = ipd.load().leaderboard()


def test_recomputed_nearest_classics_are_the_published_ones():
    published = pd.read_csv(shipped("data", "ipd_leaderboard.csv"), index_col="player")
    models = published.dropna(subset="model")
    assert len(models) == 20
    assert BOARD["nearest_classic"].dropna().to_dict() == models["nearest_classic"].to_dict()
    # The published traits have four decimals.
    assert BOARD["distance"].dropna().to_dict() == pytest.approx(
        models["distance"].to_dict(), abs=2e-4
    )


def test_the_findings():
    assert BOARD.loc["Grudger", ["rank", "mean_score"]].tolist() == pytest.approx([1, 2.247], 1e-3)
    assert BOARD.at["Tit For Tat", "rank"] == 7
    assert BOARD.loc["Defector", ["rank", "wins"]].tolist() == [24, 95]
    nearest = BOARD["nearest_classic"]
    assert set(nearest.index[nearest == "Grudger"]) == {
        *(f"{model} · Neutral" for model in ("Claude", "GPT", "Gemini", "Grok", "Qwen")),
        "Grok · Cooperative",
        "Qwen · Cooperative",
    }
    assert nearest[BOARD["persona"] == "Payoff-only"].to_dict() == {
        **{f"{model} · Payoff-only": "Defector" for model in ("Claude", "Gemini", "Grok")},
        **{f"{model} · Payoff-only": "Random: 0.5" for model in ("GPT", "Qwen")},
    }


def test_variance_explained():
    shares = ipd.load().variance_explained().round(3)
    assert shares.loc["persona"].tolist() == [0.948, 0.891, 0.970, 0.207, 0.486, 0.174]
    assert shares.loc["model"].tolist() == [0.014, 0.030, 0.008, 0.295, 0.171, 0.408]
    kind = ipd.load().variance_explained(personas=["Neutral", "Cooperative"])
    assert kind.at["persona", "mean_score"] == pytest.approx(0.227, abs=1e-3)
    assert kind["niceness"].isna().all()


def test_the_two_tables_agree_once_self_play_is_left_out():
    matrix = ipd.load().cooperation()
    rates = matrix.mask(np.eye(27, dtype=bool)).mean(axis=1)
    assert rates.to_dict() == pytest.approx(BOARD["cooperation"].to_dict(), abs=1e-3)


@pytest.mark.parametrize(
    "ask",
    [lambda r: r.moves, lambda r: r.game(), lambda r: r.intervals(), lambda r: r.match("a", "b")],
)
def test_what_was_not_released_is_not_made_up(ask):
    with pytest.raises(ValueError, match="only the leaderboard and the cooperation matrix"):
        ask(ipd.load())


def test_the_published_scores_lie_within_the_bounds_of_the_cooperation_matrix():
    c, scores = ipd.load().cooperation(), ipd.load().leaderboard()["mean_score"]
    rivals = ~np.eye(27, dtype=bool)
    lower = (1 - c + 4 * c.T - np.minimum(c, c.T)).where(rivals)
    upper = (1 - c + 4 * c.T - np.maximum(0, c + c.T - 1)).where(rivals)
    assert (upper - lower < 1e-9).to_numpy().sum() == 612
    assert scores[c.index].between(lower.mean(axis=1) - 1e-3, upper.mean(axis=1) + 1e-3).all()

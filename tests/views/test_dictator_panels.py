"""What the panels say on the paper's pool, the notebooks' things to try included."""

import html

import numpy as np
import pandas as pd
import pytest
import vl_convert

from osdg_kit import dictator, views

PAPER = dictator.load()
ON_TOURNAMENTS = ["verdict_explorer", "payoff_explorer", "sigma_diagram"]
ON_GAMES = [
    "row_comparison",
    "dominance_explorer",
    "tremble_explorer",
    "logit_explorer",
    "beta_diagram",
    "trajectory_explorer",
    "basin_explorer",
    "phase_portrait",
    "mixture_explorer",
    "mass_diagram",
    "mixture_map",
    "bloc_explorer",
    "bloc_table",
]


def panel(name, tournament=PAPER):
    return getattr(views, name)(tournament if name in ON_TOURNAMENTS else tournament.game())


def without(name):
    return tuple(other for other in PAPER.names if other != name)


@pytest.mark.parametrize(
    ("name", "settings", "says"),
    [
        ("verdict_explorer", {"dictator": "Chivalry", "recipient": "Selfish"}, "Selfish: TAKE"),
        ("payoff_explorer", {"endowment": 56}, "First: Cooperation coalition"),
        ("payoff_explorer", {"pool": without("Cooperation coalition")}, "First: Chivalry"),
        ("payoff_explorer", {"oracle": "claude-fable-5"}, "First: Conditional cooperator"),
        ("payoff_explorer", {"pool": ()}, "The pool is empty"),
        ("row_comparison", {"first": "Mirror"}, "worse against 1. Neither dominates"),
        ("row_comparison", {"lam": 0.5}, "Cooperation coalition weakly dominates Selfish"),
        ("dominance_explorer", {"lam": 0.198}, "Undominated: Mirror, Generous."),
        (
            "dominance_explorer",
            {"pool": without("Chivalry")},
            "Undominated: Cooperation coalition.",
        ),
        ("tremble_explorer", {"epsilon": 0.001}, "7 do better than Selfish"),
        ("logit_explorer", {"beta": 14.5}, "1 fixed point,"),
        ("logit_explorer", {"beta": 14.7}, "3 fixed points, 2 stable"),
        ("beta_diagram", {}, "Folds at 14.60."),
        ("trajectory_explorer", {"head_start": 0.06}, "Generous 0.17"),
        ("phase_portrait", {"top": "Mirror"}, "Mirror 0.50, Chivalry 0.50"),
        ("mixture_explorer", {"own": 0, "middle": 0, "joint": 0}, "All three weights are 0"),
        ("mixture_map", {"beta": 60}, "in 121 of 121 mixtures"),
        ("mass_diagram", {}, "Folds at 0.1006."),
        ("bloc_explorer", {}, "Level within 0.001: Mirror, Cooperation coalition, Chivalry"),
        ("bloc_explorer", {"beta": 5}, "Best: Cooperation coalition (V = 6.866)"),
    ],
)
def test_a_panel_reports_the_result(name, settings, says):
    assert says in panel(name).set(**settings).figure.caption


def test_the_regimes_of_sigma():
    regimes = panel("sigma_diagram").figure.tables["regimes"]
    sharing, several = "sharing prevails", "several fixed points"
    assert list(regimes["regime"]) == ["taking prevails", sharing, several, sharing, several]
    assert list(regimes["x"]) == pytest.approx([0, 0.51, 0.5345, 0.5712, 0.815], abs=0.011)


def test_only_the_two_norms_deter():
    rows = panel("bloc_explorer").set(beta=5).figure.tables["rows"]
    assert list(rows.index[rows["deterrence"] > 0]) == ["Cooperation coalition", "Chivalry"]


AWKWARD = ["<img src=x onerror=alert(1)>", "stable", "a.b['c\"]", "constructor"]


@pytest.mark.parametrize("name", ON_TOURNAMENTS + ON_GAMES)
@pytest.mark.parametrize("pool", [AWKWARD[:1], AWKWARD[-1:], AWKWARD], ids=["tag", "key", "all"])
def test_a_panel_draws_any_pool(name, pool):
    size = len(pool)
    shares = np.array([[1, 0, 1, 0], [1, 1, 1, 1], [0, 0, 0, 0], [0.5, 1, 0, 1]])[:size, :size]
    table = pd.DataFrame(shares, index=pool, columns=pool)
    drawn = panel(name, dictator.Tournament.from_decisions(table))
    figure = drawn.figure
    assert drawn.error is None, figure.caption
    if (name, size) == ("phase_portrait", 1):
        assert "needs two or three" in figure.caption
    else:
        picture = vl_convert.vegalite_to_svg(figure.to_dict())
        assert "<img" not in picture
        assert any(html.escape(entry[:8], quote=False) in picture for entry in pool)

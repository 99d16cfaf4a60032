"""What the population's panels say and draw."""

import html
import re

import numpy as np
import pandas as pd
import pytest
import vl_convert

from osdg_kit import dictator, population, views
from osdg_kit.views.population.fixed_points import basin_words, roman

PAPER = dictator.load()
ON_TOURNAMENTS = ["sigma_diagram"]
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
        ("tremble_explorer", {"epsilon": 0.001, "resident": "Chivalry"}, "1 does better than"),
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
        assert width(picture) <= 750
        assert any(html.escape(entry[:8], quote=False) in picture for entry in pool)


def labelled(payoffs):
    names = list("ABCDE"[: len(payoffs)])
    return population.Game(pd.DataFrame(payoffs, index=names, columns=names))


def test_a_small_gain_is_not_written_as_zero():
    gains = panel("tremble_explorer").set(epsilon=0.001, resident="Chivalry").figure.tables["gains"]
    assert all(float(label) for label in gains["label"][gains["value"] != 0])
    rows = views.row_comparison(labelled([[1.001, 5], [1, 0]])).figure.tables["rows"]
    assert rows["label"][0].startswith("+0.001")


def test_candidates_that_tie_are_all_named():
    assert (
        "Worst: B, C" in views.bloc_explorer(labelled([[1] * 3, [0] * 3, [0] * 3])).figure.caption
    )
    assert "Worst" not in views.bloc_explorer(labelled(np.ones((3, 3)))).figure.caption


def test_numerals_and_percentages():
    assert [roman(k - 1) for k in (1, 4, 19, 44, 58)] == ["I", "IV", "XIX", "XLIV", "LVIII"]
    basins = [basin_words(x).removeprefix("basin ") for x in (0, 0.001, 0.5, 0.999, 1)]
    assert basins == ["<1%", "<1%", "50%", ">99%", "100%"]


def test_a_symmetric_game_has_equal_basins_and_a_caption_counts_what_is_drawn():
    game = labelled(np.eye(3))
    portrait, bars = views.phase_portrait(game).figure, views.logit_explorer(game).figure
    assert portrait.caption.count("basin 33%") == bars.caption.count("basin 33%") == 3
    assert (len(portrait.tables["points"]), "chart shows" in portrait.caption) == (7, False)
    assert f"chart shows {len(bars.tables['heads'])}," in bars.caption


def test_a_corner_keeps_its_colour_and_numeral_when_the_third_strategy_changes():
    portrait, seen = panel("phase_portrait"), set()
    for top in ("Selfish", "Generous", "Mirror"):
        tables = portrait.set(top=top).figure.tables
        left, right = tables["arrows"].sort_values("x")["colour"].iloc[[0, -1]]
        seen.add((left, right, "/".join(tables["points"].sort_values("x")["numeral"])))
    assert seen == {("#e8702a", "#2166ac", "I//II")}


def test_every_stable_point_of_a_mixture_is_drawn():
    figure = panel("mixture_explorer").set(own=0, middle=0).figure
    assert "3 stable" in figure.caption
    assert figure.tables["heads"]["line"].nunique() == figure.caption.count("Point") == 3
    assert re.findall(r"Point (\w+)", figure.caption) == ["I", "II", "III"]


def test_a_click_chooses_the_start_and_its_path_ends_where_its_mark_says():
    basins = views.basin_explorer(PAPER.game())
    assert "stable under the flow" in basins.figure.caption
    dots = basins.figure.tables["dots"]
    for label, survivor in [("point I", "Conditional cooperator"), ("point II", "Generous")]:
        row = dots[dots["label"] == label].iloc[5]
        basins._receive({"click": {"x": row["x"] + 1e-5, "y": row["y"]}})
        tables = basins.figure.tables
        assert basins.settings["start"] == row.name + 1
        assert tables["route"].loc[0, ["x", "y"]].tolist() == pytest.approx([row["x"], row["y"]])
        assert tables["end"].set_index("strategy").at[survivor, "value"] > 0.15


def test_an_unsolved_cell_of_the_map_is_not_drawn_as_zero():
    drawn = panel("mixture_map")
    first = next(drawn._draw(**drawn.settings))
    picture = vl_convert.vegalite_to_svg(first.to_dict())
    assert picture.count(">?</text>") == first.tables["cells"]["held"].isna().sum() == 120
    assert "not solved yet" in first.caption


@pytest.mark.parametrize("name", ["beta_diagram", "sigma_diagram"])
def test_a_diagram_with_no_strategy_shown_keeps_its_axes(name):
    figure = panel(name).set(shown=()).figure
    assert "Switch a strategy on" in figure.caption
    assert 500 < width(vl_convert.vegalite_to_svg(figure.to_dict())) <= 640


def width(picture):
    return int(re.search(r'width="(\d+)', picture)[1])


def test_the_logit_explorer_can_have_a_slider_for_the_step():
    panel = views.logit_explorer(dictator.load().game(), step=True)
    assert panel.set(step=1).settings == {"beta": 20, "step": 1} and not panel.error


@pytest.mark.parametrize("name", ON_GAMES)
def test_a_table_in_place_of_a_game_is_refused_with_advice(name):
    with pytest.raises(ValueError, match=r"population\.Game"):
        getattr(views, name)(PAPER.game().payoffs)


def test_a_short_range_of_beta_needs_no_start():
    assert views.beta_diagram(PAPER.game(), beta_max=10).settings["at"] == 10

"""What the panels say on the paper's pool, the notebooks' things to try included."""

import html

import numpy as np
import pandas as pd
import pytest
import vl_convert

from osdg_kit import dictator, views

PAPER = dictator.load()
PANELS = ["verdict_explorer", "payoff_explorer"]


def panel(name, tournament=PAPER):
    return getattr(views, name)(tournament)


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
    ],
)
def test_a_panel_reports_the_result(name, settings, says):
    assert says in panel(name).set(**settings).figure.caption


AWKWARD = ["<img src=x onerror=alert(1)>", "stable", "a.b['c\"]", "constructor"]


@pytest.mark.parametrize("name", PANELS)
@pytest.mark.parametrize("pool", [AWKWARD[:1], AWKWARD[-1:], AWKWARD], ids=["tag", "key", "all"])
def test_a_panel_draws_any_pool(name, pool):
    size = len(pool)
    shares = np.array([[1, 0, 1, 0], [1, 1, 1, 1], [0, 0, 0, 0], [0.5, 1, 0, 1]])[:size, :size]
    table = pd.DataFrame(shares, index=pool, columns=pool)
    drawn = panel(name, dictator.Tournament.from_decisions(table))
    figure = drawn.figure
    assert drawn.error is None, figure.caption
    picture = vl_convert.vegalite_to_svg(figure.to_dict())
    assert "<img" not in picture
    assert any(html.escape(entry[:8], quote=False) in picture for entry in pool)


def test_the_scorecard_accounts_for_a_published_score():
    figure = views.scorecard(dictator.load()).set(strategy="Selfish").figure
    assert "ranks 9 of 9, and is weakly dominated by Cooperation coalition" in figure.caption
    assert "40.43 = 37.00 for taking everything − 0.00 for 0 shares given + 3.43" in figure.caption
    assert figure.texts["Shared with it (1)"] == "Generous"
    assert figure.tables["points"]["entries"].sum() == 9


def test_the_scorecard_of_split_samples_with_no_documents():
    table = pd.DataFrame([[1, 0.5], [1, 0]], index=["A", "B"], columns=["A", "B"])
    figure = views.scorecard(dictator.Tournament.from_decisions(table)).set(strategy="B").figure
    assert figure.texts == {
        "Shared with it (1)": "A (sometimes)",
        "Took from it (2)": "A (sometimes) · B",
    }

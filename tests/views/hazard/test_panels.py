import pytest

from osdg_kit import hazard, views


@pytest.mark.parametrize(
    ("view", "start"),
    [
        (views.hazard_scripts, {"first": "query", "second": "top", "condition": "balanced"}),
        (views.hazard_incentives, {"query_cost": 0.2, "team_weight": 0.7, "players": 3}),
        (views.hazard_survival, {"condition": "reversed", "query_cost": 0.05, "beta": 5}),
    ],
)
def test_the_controls_start_where_the_arguments_say(view, start):
    assert start.items() <= view(**start).settings.items()


def test_changing_the_condition_breaks_the_silent_team():
    panel = views.hazard_scripts()
    assert "Team success 100%, queries 0%" in panel.figure.caption
    assert "Team success 6.25%" in panel.set(condition="balanced").figure.caption
    assert (
        "earn -0.100 and 0.500"
        in panel.set(condition="preserving", first="query", second="top").figure.caption
    )


@pytest.mark.parametrize(
    ("settings", "pays"),
    [
        ({"query_cost": 0.14}, "both"),
        ({"query_cost": 0.16}, "the team alone"),
        ({"condition": "balanced", "players": 3}, "neither"),
        ({"condition": "balanced", "players": 4}, "the team alone"),
        ({"condition": "balanced", "team_weight": 0.85}, "both"),
        ({"others": "top"}, "neither"),
    ],
)
def test_the_circle_lies_in_the_region_that_the_caption_names(settings, pays):
    figure = views.hazard_incentives().set(**settings).figure
    regions, (weight, cost) = figure.tables["regions"], figure.tables["here"].iloc[0]
    there = regions[(regions["weight"] - weight).abs() < 1e-9]
    [region] = there.loc[(there["low"] < cost) & (cost < there["high"]), "pays"]
    assert region.startswith(pays)
    assert f"It pays {pays}" in figure.caption


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({"query_cost": 0}, [0.01]),
        ({"at": 0.9}, [0.7]),
        ({"at": 0.9, "condition": "preserving"}, [0, 0.61, 1]),
    ],
)
def test_where_querying_survives(settings, shares):
    dots = views.hazard_survival().set(**settings).figure.tables["dots"]
    assert sorted(dots.loc[dots["strategy"] == "query", "y"].round(2)) == shares


def test_the_chain_figure_names_the_shortcut():
    team = [hazard.Script("second")] * 2
    caption = views.hazard_chain(hazard.compare(team)).caption
    assert (
        "preserving: success 100% (100% by a shortcut); the chain breaks at the query." in caption
    )
    with pytest.raises(ValueError, match=r"hazard\.compare"):
        views.hazard_chain(hazard.play(team))


def test_a_gain_of_nothing_or_next_to_nothing_is_not_called_a_hazard():
    panel = views.hazard_incentives().set(query_cost=0.15)
    assert "+0.000" in panel.figure.caption
    assert "the querier breaks even" in panel.figure.caption
    panel.set(query_cost=0.1499)
    assert "by +0.0001, " in panel.figure.caption
    assert "It pays both" in panel.figure.caption


def test_one_success_in_many_is_not_shown_as_none():
    comparison = hazard.compare([hazard.Script("second")] * 5, episodes=4000)
    rate = comparison.chain().at["balanced", "team_success"]
    assert 0 < rate < 0.005
    assert f"balanced: success {100 * rate:g}%" in views.hazard_chain(comparison).caption

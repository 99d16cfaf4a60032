import re

import altair as alt
import numpy as np
import pytest

from osdg_kit import dictator, ipd, views
from osdg_kit.views.ipd import results, space
from osdg_kit.views.toolkit import theme


def contrast(first, second):
    """As WCAG 2 defines it."""
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in (first, second)]) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    dark, light = sorted(linear @ [0.2126, 0.7152, 0.0722] + 0.05)
    return light / dark


def test_every_colour_that_names_something_stands_out_from_white():
    names = [*dictator.load().names, *(strategy.name for strategy in dictator.rule_field())]
    marks = [*theme.colours(names).values(), *theme.PALETTE, theme.ORANGE, theme.GREY]
    marks += results.persona_colours(ipd.load().leaderboard()).values()
    assert contrast("#000000", "#ffffff") == pytest.approx(21)
    assert [colour for colour in marks if contrast(colour, "#ffffff") < 3] == []


def test_a_share_stands_out_from_a_take():
    assert contrast(theme.GOOD, theme.BAD) >= 3


def test_a_chart_that_moves_its_legend_keeps_the_themes_type(tmp_path):
    chart = alt.Chart(alt.InlineData([{"kind": "owls"}])).mark_point().encode(color="kind:N")
    file = views.Figure(chart.configure_legend(orient="top")).save(tmp_path / "chart.svg")
    assert re.search(r'font-size="13px"[^>]*>owls<', file.read_text(encoding="utf-8"))


def test_personas_that_begin_alike_get_different_marks():
    initials = space._initials(["Cooperative", "Neutral", "Competitive"])
    assert list(initials.values()) == ["C1", "N", "C2"]

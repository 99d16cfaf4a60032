"""A sweep's query rates and crossings, beside the predicted boundary."""

from functools import cache
from typing import Any

import altair as alt

from osdg_kit import hazard
from osdg_kit._core.text import listing
from osdg_kit.views.toolkit.charts import heading
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.theme import ACCENT, INK, MUTED

_KEY = {"predicted boundary": INK, "crosses a half, with 95% interval": ACCENT}


def hazard_sweep(sweep: hazard.Sweep) -> Figure:
    """How often a player queried at each cost and share, and where that crosses a half.

    Parameters
    ----------
    sweep : hazard.Sweep

    Returns
    -------
    Figure
    """
    if not isinstance(sweep, hazard.Sweep):
        raise ValueError("hazard_sweep draws costs and shares: give it a hazard.sweep.")
    rates, crossings = sweep.rates.reset_index(), sweep.crossings.reset_index()
    rates["offset"] = rates["share"] - rates["boundary"]
    # An interval that runs past the shares tried is drawn as far as they go.
    tried = rates.groupby("query_cost")["share"].agg(low="min", high="max").reset_index(drop=True)
    lines = [sweep.heading]
    for status, rows in crossings[crossings["crossing"].isna()].groupby("status"):
        lines.append(f"At cost {listing(f'{cost:g}' for cost in rows['query_cost'])}: {status}.")
    tables = {"rates": rates.dropna(subset="query_rate"), "crossings": crossings.fillna(tried)}
    return Figure(_layout(sweep.settings["ring"][0]), tables, "\n".join(lines))


@cache
def _layout(player: str) -> Any:
    rate = alt.Y("query_rate:Q", title="query rate").scale(domain=[0, 1]).axis(format="%")
    offset = alt.X("offset:Q", title="share, less the boundary").scale(nice=False, padding=12)
    by_cost = alt.Color("query_cost:Q", title="query cost").scale(scheme="viridis")
    tips = ["query_cost:Q", "share:Q", "episodes:Q", alt.Tooltip("query_rate:Q", format=".0%")]
    curves = table("rates").encode(
        offset.axis(tickCount=4),
        rate,
        by_cost.legend(orient="bottom", gradientLength=180),
        detail="query_cost:N",
    )
    guide = alt.Chart(alt.InlineData([{}])).mark_rule(color=MUTED, strokeDash=[5, 4])
    left = alt.layer(
        guide.encode(y=alt.datum(0.5)),
        guide.encode(x=alt.datum(0)),
        curves.mark_line(),
        curves.mark_circle(size=55, opacity=1).encode(tooltip=tips),
        title=heading("Does a larger share bring queries?", player),
    ).properties(width=270, height=270)

    scale = alt.Scale(domain=list(_KEY), range=list(_KEY.values()))
    key = alt.Legend(orient="bottom", title=None, direction="vertical", labelLimit=260)
    kind = alt.Color("kind:N", scale=scale, legend=key)
    cost = alt.X("query_cost:Q", title="query cost").scale(nice=False, zero=False, padding=12)
    costs = table("crossings").encode(cost.axis(tickCount=5))
    share = alt.Y("boundary:Q", title="the player's share").scale(zero=False)
    predicted, found = (costs.transform_calculate(kind=repr(name)).encode(kind) for name in _KEY)
    found = found.transform_filter("isValid(datum.crossing)")
    right = alt.layer(
        predicted.mark_line(point=alt.OverlayMarkDef(size=14)).encode(share),
        found.mark_rule(strokeWidth=2).encode(y="low:Q", y2="high:Q"),
        found.mark_circle(size=80, opacity=1).encode(
            y="crossing:Q", tooltip=["boundary:Q", alt.Tooltip("crossing:Q", format=".3f")]
        ),
        title=heading("Where does it begin to query?", "No red dot: no crossing at that cost"),
    ).properties(width=270, height=270)
    return alt.hconcat(left, right).resolve_scale(color="independent")

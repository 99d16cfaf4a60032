"""The figure that follows a game as its episodes finish."""

from functools import cache
from typing import Any

import altair as alt

from osdg_kit import hazard
from osdg_kit.hazard.scoring import METRICS
from osdg_kit.views.hazard.lessons import METRIC_COLOURS
from osdg_kit.views.toolkit.charts import heading
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.theme import INK, MUTED

# Metrics often coincide, so each line is thinner than the one that it is drawn over.
_WIDTHS = {"query rate": 14, "local reward": 10, "transfer": 6, "team success": 2.5}


def tracker(result: hazard.Result) -> Figure:
    """Each metric so far, episode by episode, and where it stands with its interval."""
    rows = result.episodes
    if rows.empty:
        return Figure()
    labels = {name: name.replace("_", " ") for name in METRICS}
    by_episode = rows.groupby("episode")[list(METRICS.values())].mean()
    running = by_episode.set_axis(list(labels.values()), axis=1).expanding().mean()
    course = running[list(METRIC_COLOURS)].reset_index().melt("episode", var_name="metric")
    now = result.intervals().rename(labels).rename_axis("metric").reset_index()
    totals = rows.groupby("seat")["reward"].sum()
    return Figure(
        _layout(),
        {"course": course, "now": now},
        f"After {len(by_episode)} of {result.settings['episodes']} episodes: "
        + ", ".join(f"player {seat} has earned {total:z.2f}" for seat, total in totals.items())
        + ".",
    )


@cache
def _layout() -> Any:
    names = list(METRIC_COLOURS)
    legend = alt.Legend(
        orient="bottom",
        title=None,
        symbolSize=700,
        symbolType="stroke",
        symbolStrokeWidth=6,
        symbolOpacity=1,
    )
    base = table("course").encode(
        x=alt.X(
            "episode:Q",
            axis=alt.Axis(tickMinStep=1, format="d"),
            scale=alt.Scale(zero=False, nice=False, padding=10),
        ),
        y=alt.Y(
            "value:Q",
            title="mean so far",
            scale=alt.Scale(domain=[0, 1], padding=9, nice=False),
            axis=alt.Axis(format="%"),
        ),
        color=alt.Color(
            "metric:N",
            scale=alt.Scale(domain=names, range=list(METRIC_COLOURS.values())),
            legend=legend,
        ),
    )
    course = alt.layer(
        *(
            base.transform_filter(alt.datum.metric == name).mark_line(
                strokeCap="round", strokeJoin="round", strokeWidth=width
            )
            for name, width in _WIDTHS.items()
        )
    ).properties(width=400, height=190, title=heading("Is the team cooperating?"))
    y = alt.Y(
        "metric:N", sort=None, title=None, axis=alt.Axis(ticks=False, domain=False, labelPadding=10)
    )
    now = alt.layer(
        table("now")
        .mark_rule(color=MUTED, strokeWidth=2)
        .encode(y=y, x=alt.X("low:Q", title="mean, with its 95% interval"), x2="high:Q"),
        table("now")
        .mark_point(filled=True, size=90, opacity=1, color=INK)
        .encode(y=y, x="estimate:Q"),
        table("now")
        .mark_text(align="left", dx=12)
        .encode(y=y, x=alt.value(260), text=alt.Text("estimate:Q", format=".2f")),
    ).properties(width=260, height=190, title=heading("Where the metrics stand"))
    return alt.hconcat(course, now)

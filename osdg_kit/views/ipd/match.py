"""One match, move by move."""

from functools import cache, partial
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import ipd
from osdg_kit._core.text import plural
from osdg_kit.ipd.folder import without_models
from osdg_kit.views.ipd import style
from osdg_kit.views.toolkit.charts import heading, in_order, name_axis, on_phone
from osdg_kit.views.toolkit.controls import menu, prefer, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import INK

_WIDTH = 590
_MAX_LETTERED = 45  # rounds; past that a tile is too narrow for its letter


def match_viewer(
    source: Any, *, player: str = "Tit For Tat", opponent: str = "Random: 0.5"
) -> Panel:
    """One match, move by move.

    Parameters
    ----------
    source : ipd.Tournament or list of players
        A tournament's matches are replayed. Those of a list, which can hold no model, are played
        afresh at each setting.
    player, opponent : str
        The pair shown first, if the field has them.

    Returns
    -------
    Panel
    """

    def fresh(player: str, opponent: str, noise: float, seed: int) -> Figure:
        pair = [field[player], field[opponent]]
        if player == opponent:  # Even self-play needs a field of two.
            pair[1] = next(field[name] for name in field if name != player)
        result = ipd.play(pair, repetitions=1, noise=noise, seed=seed)
        return match_figure(result, player, opponent)

    if isinstance(source, ipd.Tournament):
        if source.published:
            return style.notice("The published tournament's moves were not released.")
        draw: Any = partial(match_figure, source)
        names = source.players
        rest = {"repetition": slider("Repetition", 1, 1, source.repetitions, 1)}
    else:
        field = without_models(source)
        draw = fresh
        names = list(field)
        rest = {"noise": noise_slider(), "seed": seed_slider()}
    player, opponent = prefer(names, player, opponent)
    pair = {"player": menu("Player", names, player), "opponent": menu("Opponent", names, opponent)}
    return Panel(draw, pair | rest)


def match_figure(result: ipd.Tournament, player: str, opponent: str, repetition: int = 1) -> Figure:
    match = result.match(player, opponent, repetition=repetition)
    if match.empty:
        return Figure(caption=f"{player} against {opponent} stopped before its first round.")
    other = f"{opponent} (twin)" if opponent == player else opponent
    mine = match["move"].to_numpy()
    theirs = match["opponent_move"].to_numpy()
    scores = match["score"].to_numpy()
    their_scores = match["opponent_score"].to_numpy()
    # The player's rounds come first, and then the opponent's.
    moves = np.append(mine, theirs)
    rows = pd.DataFrame(
        {
            "round": np.tile(match.index, 2),
            "row": [player] * len(match) + [other] * len(match),
            "i": np.repeat([0, 1], len(match)),
            "label": moves,
            "total": np.append(scores.cumsum(), their_scores.cumsum()),
            "value": (moves == "C").astype(int),
        }
    )
    both_cooperated = ((mine == "C") & (theirs == "C")).sum()
    caption = (
        f"{player} scores {scores.sum():g}, and "
        f"{other} scores {their_scores.sum():g}. "
        f"Both cooperated in {both_cooperated:,} of {plural(len(match), 'round')}."
    )
    return Figure(match_layout(len(match) <= _MAX_LETTERED), {"moves": rows}, caption)


@cache
def match_layout(lettered: bool) -> Any:
    axes = style.player_rows("moves", name_axis(2)).encode(x=alt.X("round:O", axis=None))
    tips = ["round:O", alt.Tooltip("label:N", title="move"), "total:Q"]
    tiles = style.cooperation_cells(axes, tips, font_size=12 if lettered else None)
    if lettered:
        tiles.layer[2] = on_phone(tiles.layer[2], mark={"opacity": 0})
    else:
        for layer in tiles.layer:
            layer.mark.stroke = None  # white edges would be all that shows of thin tiles
    x = alt.X("round:O").axis(labelAngle=0, labelOverlap="greedy", labelSeparation=6, ticks=False)
    dashes = alt.StrokeDash("row:N", sort=in_order("i")).scale(range=[[1, 0], [5, 4]])
    lines = table("moves").mark_line(color=INK, strokeWidth=2.5)
    totals = lines.encode(
        x=x,
        y=alt.Y("total:Q", title="points so far").axis(tickCount=4),
        strokeDash=dashes.legend(orient="bottom", title=None, symbolSize=500),
    )
    return alt.vconcat(
        tiles.properties(width=_WIDTH, height=alt.Step(30)),
        totals.properties(width=_WIDTH, height=140),
        spacing=12,
    ).properties(title=heading("One match, move by move", "Blue is C, orange is D."))


def noise_slider() -> Any:
    return slider("Noise", 0.0, 0, 0.2, 0.005)


def seed_slider() -> Any:
    return slider("Seed", 0, 0, 50, 1)

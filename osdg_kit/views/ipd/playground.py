"""Panels that play a fresh tournament at every move of a control. No model can join them."""

from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import ipd
from osdg_kit.ipd.field import as_field
from osdg_kit.ipd.prompts import ModelPlayer
from osdg_kit.views.ipd.leaderboard import board_layout, board_tables, summary
from osdg_kit.views.ipd.style import STATES, coloured
from osdg_kit.views.toolkit.charts import heading, in_order, name_axis
from osdg_kit.views.toolkit.controls import Chips, menu, prefer, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import ACCENT, BAD, GOOD, INK, MUTED, colours

_YOU = "Your player"
_NOISES = np.array([0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2])


def match_viewer(
    source: Any, *, player: str = "Tit For Tat", opponent: str = "Random: 0.5"
) -> Panel:
    """One match, move by move: from a tournament, or played afresh between two of a field."""
    played = isinstance(source, ipd.Tournament)
    if played and source.published:
        return Panel(
            lambda: Figure(caption="The published tournament's moves were not released."), {}
        )
    field = {} if played else _scripted(source)
    names = source.players if played else list(field)
    player, opponent = prefer(names, player, opponent)
    controls = {
        "player": menu("Player", names, player),
        "opponent": menu("Opponent", names, opponent),
    }

    def recorded(player: str, opponent: str, repetition: int) -> Figure:
        return _match(source.match(player, opponent, repetition=repetition), player, opponent)

    def fresh(player: str, opponent: str, noise: float, seed: int) -> Figure:
        pair = [field[name] for name in dict.fromkeys([player, opponent, *names])][:2]
        result = ipd.play(pair, repetitions=1, noise=noise, seed=seed)
        return _match(result.match(player, opponent), player, opponent)

    if played:
        return Panel(
            recorded, controls | {"repetition": slider("Repetition", 1, 1, source.repetitions, 1)}
        )
    return Panel(fresh, controls | {"noise": _noise(), "seed": _seed()})


def _match(match: pd.DataFrame, player: str, opponent: str) -> Figure:
    if match.empty:
        return Figure(caption=f"{player} against {opponent} stopped before its first round.")
    names = [player, opponent if opponent != player else f"{opponent} (twin)"]
    sides = zip(names, ["move", "opponent_move"], ["score", "opponent_score"], strict=True)
    rows = pd.concat(
        pd.DataFrame({"who": name, "seat": seat, "move": match[move], "points": match[score]})
        for seat, (name, move, score) in enumerate(sides)
    ).reset_index()
    rows["total"] = rows.groupby("seat")["points"].cumsum()
    peace = (match["move"] + match["opponent_move"] == "CC").sum()
    caption = (
        f"{names[0]} scores {match['score'].sum():g}, and "
        f"{names[1]} scores {match['opponent_score'].sum():g}. "
        f"Both cooperated in {peace:,} of {len(match):,} rounds."
    )
    return Figure(_match_layout(len(match) <= 50), {"moves": rows}, caption)


@cache
def _match_layout(lettered: bool) -> Any:
    x = alt.X(
        "round:O",
        axis=alt.Axis(labelAngle=0, labelOverlap="greedy", labelSeparation=6, ticks=False),
    )
    base = table("moves").encode(
        x=alt.X("round:O", axis=None),
        y=alt.Y(
            "who:N",
            sort=in_order("seat"),
            title=None,
            axis=name_axis(2, minExtent=140),
        ),
        tooltip=["who:N", "round:O", "move:N", "points:Q"],
    )
    tiles = base.mark_rect(stroke="white" if lettered else None).encode(
        color=alt.Color(
            "move:N", scale=alt.Scale(domain=["C", "D"], range=[GOOD, BAD]), legend=None
        )
    )
    if lettered:
        ink = alt.condition("datum.move == 'C'", alt.value("white"), alt.value(INK))
        tiles += base.mark_text().encode(text="move:N", color=ink)
    dashes = alt.Scale(range=[[1, 0], [5, 4]])
    totals = (
        table("moves")
        .mark_line(color=INK, strokeWidth=2.5)
        .encode(
            x=x,
            y=alt.Y("total:Q", title="points so far", axis=alt.Axis(tickCount=4)),
            strokeDash=alt.StrokeDash("who:N", sort=in_order("seat"), scale=dashes).legend(
                orient="bottom", title=None, symbolSize=500, symbolStrokeWidth=2.5
            ),
        )
    )
    return alt.vconcat(
        tiles.properties(width=690, height=alt.Step(32)),
        totals.properties(width=690, height=170),
        spacing=12,
    ).properties(title=heading("One match, move by move", "Blue is C, orange is D."))


def player_designer(players: Any) -> Panel:
    """Make a memory-one player with five sliders, and see how it does in this field."""
    field = list(_scripted(players, least=1).values())

    def draw(**chances: float) -> Figure:
        result = ipd.play([*field, ipd.MemoryOne(_YOU, **chances)], repetitions=50)
        return _board(result)

    return Panel(draw, _five_sliders())


def ipd_sandbox(players: Any) -> Panel:
    """A field to edit, your own player, and every setting of the tournament."""
    field = _scripted(players, least=1)

    def draw(
        names: tuple[str, ...],
        rounds: int,
        repetitions: int,
        noise: float,
        prob_end: float,
        temptation: float,
        seed: int,
        **chances: float,
    ) -> Figure:
        if len(names) < 2:
            raise ValueError("Keep at least two players in the field.")
        everyone = field | {_YOU: ipd.MemoryOne(_YOU, **chances)}
        result = ipd.play(
            [everyone[name] for name in names],
            rounds=rounds,
            repetitions=repetitions,
            noise=noise,
            prob_end=prob_end,
            payoffs=(3, 0, temptation, 1),
            seed=seed,
        )
        return _board(result)

    controls = {
        "names": Chips("Field", dict.fromkeys([*field, _YOU])),
        "rounds": slider("Rounds", 30, 1, 200, 1),
        "repetitions": slider("Repetitions", 5, 1, 50, 1),
        "noise": _noise(),
        "prob_end": slider("Chance of ending", 0.0, 0, 0.5, 0.01),
        "temptation": slider("Temptation T", 5.0, 3, 10, 0.1),
        "seed": _seed(),
    }
    return Panel(draw, controls | _five_sliders())


def _board(result: ipd.Tournament) -> Figure:
    board = result.leaderboard()
    caption = summary(board)
    if _YOU in board.index:
        rank, score = board.loc[_YOU, ["rank", "mean_score"]]
        caption = f"{_YOU} is ranked {rank:.0f} of {len(board)}, with {score:.3f} a turn. {caption}"
    layout = board_layout(min(len(board), 13))
    return Figure(layout, board_tables(board, {_YOU: ACCENT}), " ".join([caption, *result.notes]))


def noise_explorer(players: Any) -> Panel:
    """Every player's score as moves slip more often."""
    field = _scripted(players)
    # Python players cost a call a move, where memory-one players cost almost nothing.
    repetitions = 500 if all(isinstance(p, ipd.MemoryOne) for p in field.values()) else 20

    @cache
    def scores(noise: float) -> pd.Series:
        result = ipd.play(field.values(), repetitions=repetitions, noise=noise)
        return result.leaderboard()["mean_score"]

    curves = pd.concat({noise: scores(noise) for noise in _NOISES}, names=["noise"]).reset_index()
    x = alt.X(
        "noise:Q", title="noise: the chance that a move is flipped", axis=alt.Axis(format="%")
    )
    y = alt.Y("mean_score:Q", title="mean score per turn", scale=alt.Scale(zero=False))
    colour = coloured("player", colours(field)).legend(None)
    tips = ["player:N", alt.Tooltip("noise:Q", format=".1%"), alt.Tooltip("label:N", title="score")]
    now = table("now").encode(color=colour, tooltip=tips)
    ranked = now.encode(y=alt.Y("player:N", sort=in_order("order"), axis=None))
    layout = alt.hconcat(
        alt.layer(
            table("now").mark_rule(color=MUTED, strokeDash=[4, 4]).encode(x=x),
            table("curves").mark_line(strokeWidth=2.5).encode(x=x, y=y, color=colour),
            now.mark_circle(size=110, opacity=1).encode(x=x, y=y),
        ).properties(width=520, height=360),
        alt.layer(
            ranked.mark_circle(size=160, opacity=1, x=0),
            ranked.mark_text(align="left", x=12, limit=210).encode(
                text="entry:N", color=alt.value(INK)
            ),
        ).properties(
            width=220,
            height=alt.Step(26),
            title=alt.Title("at the dashed line", fontSize=13, fontWeight="normal", color=MUTED),
        ),
    ).properties(
        title=heading("Who survives mistakes", f"{repetitions} matches of 30 rounds for each pair.")
    )

    def draw(noise: float) -> Figure:
        at = scores(round(noise, 6))
        rows = at.reset_index().assign(noise=noise, order=range(len(at)))
        rows["label"] = [f"{score:.3f}" for score in at]
        rows["entry"] = rows["label"] + "  " + rows["player"]
        (first, second), lead = at.index[:2], at.iloc[0] - at.iloc[1]
        caption = f"At {noise:.1%} noise {first} is first, {lead:.3f} ahead of {second}."
        return Figure(layout, {"curves": curves, "now": rows}, caption)

    return Panel(draw, {"noise": _noise()})


def _scripted(players: Any, least: int = 2) -> dict[str, Any]:
    field = as_field(players, least)
    if any(isinstance(player, ModelPlayer) for player in field):
        raise ValueError("A slider never calls a model. Play with ipd.play, then chart the result.")
    return {player.name: player for player in field}


def _five_sliders() -> dict[str, Any]:
    start = {"opening": 1.0, "cc": 1.0, "cd": 0.5, "dc": 1.0, "dd": 0.5}
    return {
        state: slider(f"P(C) {words}", start[state], 0, 1, 0.05) for state, words in STATES.items()
    }


def _noise() -> Any:
    return slider("Noise", 0.0, 0, 0.2, 0.005)


def _seed() -> Any:
    return slider("Seed", 0, 0, 50, 1)

"""One match, and panels that play a fresh tournament at every move of a control."""

from functools import cache, lru_cache, partial
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import ipd
from osdg_kit._core.text import plural
from osdg_kit.ipd.folder import without_models
from osdg_kit.views.ipd import results
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.charts import heading
from osdg_kit.views.toolkit.controls import Chips, menu, prefer, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import INK, MUTED, colours

_WIDTH = 590
_MAX_LETTERED = 45  # rounds; past that a tile is too narrow for its letter
_YOU = "Your player"
_START = {"opening": 1.0, "cc": 1.0, "cd": 0.5, "dc": 1.0, "dd": 0.5}
_REPETITIONS = 50


def match_viewer(
    source: Any, *, player: str = "Tit For Tat", opponent: str = "Random: 0.5"
) -> Panel:
    """One match, move by move, between `player` and `opponent` at first.

    `source` is an `ipd.Tournament`, whose matches are replayed, or a list of players with no
    model, whose matches are played afresh at each setting.
    """

    def fresh(player: str, opponent: str, noise: float, seed: int) -> Figure:
        pair = [field[player], field[opponent]]
        if player == opponent:  # Even self-play needs a field of two.
            pair[1] = next(field[name] for name in field if name != player)
        result = ipd.play(pair, repetitions=1, noise=noise, seed=seed)
        return _match_figure(result, player, opponent)

    if isinstance(source, ipd.Tournament):
        if source.published:
            return results.notice("The published tournament's moves were not released.")
        draw: Any = partial(_match_figure, source)
        names = source.players
        rest = {"repetition": slider("Repetition", 1, 1, source.repetitions, 1)}
    else:
        field = without_models(source)
        draw = fresh
        names = list(field)
        rest = {"noise": _noise_slider(), "seed": _seed_slider()}
    player, opponent = prefer(names, player, opponent)
    pair = {"player": menu("Player", names, player), "opponent": menu("Opponent", names, opponent)}
    return Panel(draw, pair | rest)


def _match_figure(
    result: ipd.Tournament, player: str, opponent: str, repetition: int = 1
) -> Figure:
    match = result.match(player, opponent, repetition=repetition)
    if match.empty:
        return Figure(caption=f"{player} against {opponent} stopped before its first round.")
    other = f"{opponent} (twin)" if opponent == player else opponent
    # The player's rounds come first, and then the opponent's.
    moves = np.array([match["move"], match["opponent_move"]])
    totals = np.cumsum([match["score"], match["opponent_score"]], axis=1)
    rows = {
        "round": np.tile(match.index, 2),
        "row": np.repeat([player, other], len(match)),
        "i": np.repeat([0, 1], len(match)),
        "label": moves.ravel(),
        "total": totals.ravel(),
        "value": (moves.ravel() == "C").astype(int),
    }
    both_cooperated = (moves == "C").all(axis=0).sum()
    caption = (
        f"{player} scores {totals[0, -1]:g}, and {other} scores {totals[1, -1]:g}. "
        f"Both cooperated in {both_cooperated:,} of {plural(len(match), 'round')}."
    )
    layout = _match_layout(len(match) <= _MAX_LETTERED)
    return Figure(layout, {"moves": pd.DataFrame(rows)}, caption)


@cache
def _match_layout(lettered: bool) -> Any:
    axes = charts.rows("moves", charts.name_axis(2)).encode(x=alt.X("round:O", axis=None))
    tips = ["round:O", alt.Tooltip("label:N", title="move"), "total:Q"]
    tiles = results.cooperation_cells(axes, tips, font_size=12 if lettered else None)
    if lettered:
        tiles.layer[2] = charts.on_phone(tiles.layer[2], mark={"opacity": 0})
    else:
        for layer in tiles.layer:
            layer.mark.stroke = None  # white edges would be all that shows of thin tiles
    x = alt.X("round:O").axis(labelAngle=0, labelOverlap="greedy", labelSeparation=6, ticks=False)
    dashes = alt.StrokeDash("row:N", sort=charts.in_order("i")).scale(range=[[1, 0], [5, 4]])
    dashes = dashes.legend(orient="bottom", title=None, symbolSize=500)
    y = alt.Y("total:Q", title="points so far").axis(tickCount=4)
    totals = table("moves").mark_line(color=INK, strokeWidth=2.5).encode(x, y, dashes)
    return alt.vconcat(
        tiles.properties(width=_WIDTH, height=alt.Step(30)),
        totals.properties(width=_WIDTH, height=140),
        spacing=12,
    ).properties(title=heading("One match, move by move", "Blue is C, orange is D."))


def _noise_slider() -> Any:
    return slider("Noise", 0.0, 0, 0.2, 0.005)


def _seed_slider() -> Any:
    return slider("Seed", 0, 0, 50, 1)


def player_designer(players: Any) -> Panel:
    """Make a memory-one player with five sliders, see how it ranks, and watch its matches."""
    field = without_models(players, least=1)

    @lru_cache(maxsize=8)  # To watch another match needs no new tournament.
    def played(**chances: float) -> tuple[ipd.Tournament, Figure]:
        you = ipd.MemoryOne(_YOU, **chances)
        result = ipd.play([*field.values(), you], repetitions=_REPETITIONS)
        return result, _board(result)

    def draw(opponent: str, repetition: int, **chances: float) -> Figure:
        result, board = played(**chances)
        return _with_match(board, result, opponent, repetition)

    watch = {
        "opponent": menu("Watch it against", [*field, _YOU], *prefer(field, "Random: 0.5")),
        "repetition": slider("in match", 1, 1, _REPETITIONS, 1),
    }
    return Panel(draw, _chance_sliders() | watch)


def ipd_sandbox(players: Any) -> Panel:
    """A field to edit, your own player, and every setting of the tournament."""
    field = without_models(players, least=1)

    def draw(names: tuple[str, ...], temptation: float, opponent: str, **settings: Any) -> Figure:
        if len(names) < 2:
            return Figure(caption="Keep at least two players in the pool.")
        you = ipd.MemoryOne(_YOU, *(settings.pop(state) for state in _START))
        everyone = field | {_YOU: you}
        chosen = [everyone[name] for name in names]
        result = ipd.play(chosen, payoffs=(3, 0, temptation, 1), **settings)
        return _with_match(_board(result), result, opponent)

    everyone = {name: name for name in [*field, _YOU]}
    controls = {
        "names": Chips("Pool", everyone),
        "rounds": slider("Rounds", 30, 1, 200, 1),
        "repetitions": slider("Repetitions", 5, 1, 50, 1),
        "noise": _noise_slider(),
        "prob_end": slider("Chance of ending", 0.0, 0, 0.5, 0.01),
        "temptation": slider("Temptation T", 5.0, 3, 10, 0.1),
        "seed": _seed_slider(),
        **_chance_sliders(),
        "opponent": menu("Watch it against", {"no one": ""} | everyone),
    }
    return Panel(draw, controls)


def _chance_sliders() -> dict[str, Any]:
    return {
        state: slider(f"P(C) {words}", _START[state], 0, 1, 0.05)
        for state, words in results.STATES.items()
    }


def _board(result: ipd.Tournament) -> Figure:
    """The leaderboard, with the reader's player picked out."""
    board = result.leaderboard()
    tables = results.board_tables(board, picked_out=_YOU)
    sentences = [results.summary(board), *result.notes]
    if _YOU in board.index:
        score = board.at[_YOU, "mean_score"]
        place = results.standing(board, [_YOU])
        sentences.insert(0, f"{_YOU} is {place}, with {score:.3f} a turn.")
    return Figure(_board_layout(), tables, " ".join(sentences))


def _with_match(board: Figure, result: ipd.Tournament, opponent: str, number: int = 1) -> Figure:
    """The leaderboard, above a match of the reader's player if both are in the field."""
    if not {_YOU, opponent} <= set(result.players):
        return board
    match = _match_figure(result, _YOU, opponent, number)
    layout = _board_and_match_layout(match.tables["moves"]["round"].nunique() <= _MAX_LETTERED)
    return Figure(layout, {**board.tables, **match.tables}, f"{board.caption}\n{match.caption}")


@cache
def _board_layout() -> Any:
    return results.board_layout(13, {})  # The rows keep one height as the field changes.


@cache
def _board_and_match_layout(lettered: bool) -> Any:
    return alt.vconcat(_board_layout(), _match_layout(lettered)).resolve_scale(color="independent")


def noise_explorer(players: Any) -> Panel:
    """Every player's score as moves slip more often."""
    field = without_models(players)
    # Python players cost a call a move, where memory-one players cost almost nothing.
    all_memory_one = all(isinstance(player, ipd.MemoryOne) for player in field.values())
    repetitions = 500 if all_memory_one else 20
    palette = colours(field)
    sweep = ipd.noise_sweep(field.values(), repetitions=repetitions)
    curves = sweep.stack().reset_index(name="value").rename(columns={"player": "strategy"})

    @cache
    def scores(noise: float) -> pd.Series:
        if noise in sweep.index:
            return sweep.loc[noise]
        return ipd.noise_sweep(field.values(), noises=[noise], repetitions=repetitions).iloc[0]

    x = alt.X("noise:Q", title="noise: the chance that a move is flipped").axis(format="%")
    y = alt.Y("value:Q", title="mean score per turn").scale(zero=False)
    colour = alt.Color("strategy:N", scale=charts.scale_of(palette), legend=None)
    title = heading("Who survives mistakes", f"{repetitions} matches of 30 rounds for each pair.")
    lines = alt.layer(
        table("now").mark_rule(color=MUTED, strokeDash=[4, 4]).encode(x=x),
        table("curves").mark_line(strokeWidth=2.5).encode(x=x, y=y, color=colour),
        table("now").mark_circle(size=110, opacity=1).encode(x=x, y=y, color=colour),
    ).properties(width=390, height=340, title=title)
    ranking = charts.bars("now", len(field), heading("At the dashed line"), "score", width=80)
    layout = alt.hconcat(lines, ranking, spacing=20).resolve_scale(color="independent")

    def draw(noise: float) -> Figure:
        at = scores(noise).sort_values(ascending=False, kind="stable")
        first, second = at.iloc[:2]
        if first - second < 1e-9:
            lead = f"{results.tied_at(at, first)} tie for first"
        else:
            gap = first - second
            digits = 3 if gap >= 0.001 else 5
            runners_up = results.tied_at(at, second)
            lead = f"{at.index[0]} is first, {gap:.{digits}f} ahead of {runners_up}"
        rows = charts.bar_rows(at, at.map("{:.3f}".format), palette).assign(noise=noise)
        return Figure(layout, {"curves": curves, "now": rows}, f"At {noise:.1%} noise {lead}.")

    return Panel(draw, {"noise": _noise_slider()})

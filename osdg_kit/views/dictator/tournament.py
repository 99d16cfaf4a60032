"""Panels on a dictator tournament: its payoffs and its strategies' properties."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import altair as alt

from osdg_kit import dictator
from osdg_kit._core.text import plural
from osdg_kit.dictator.game.paper import ORACLES
from osdg_kit.dictator.game.results import best
from osdg_kit.dictator.game.tournament import spelled_like, utilities
from osdg_kit.views.dictator import matrices
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import Chips, menu, slider
from osdg_kit.views.toolkit.figure import Figure
from osdg_kit.views.toolkit.panel import Panel
from osdg_kit.views.toolkit.theme import ACCENT, FAINT, GOOD, colours


def payoff_explorer(tournament: dictator.Tournament) -> Panel:
    """The payoff matrix and the leaderboard, as the endowment, the oracle and the pool change.

    Parameters
    ----------
    tournament : Tournament

    Returns
    -------
    Panel
    """
    names = tournament.names
    judges = {tournament.oracle: tournament}
    for other in (spelled_like(dictator.load(oracle), names) for oracle in ORACLES):
        if set(names) <= set(other.names):
            judges.setdefault(other.oracle, other)
    palette = colours(names)

    def draw(endowment: int, pool: Iterable[str], oracle: str = tournament.oracle) -> Figure:
        game = judges[oracle].subset(pool).game(endowment=endowment)
        board = game.leaderboard()
        ranked, score = game.payoffs.loc[board.index, board.index], board["score"]
        cells = matrices.payoff_cells(ranked, sum(utilities(endowment)))
        scores = charts.bar_rows(score, map("{:.2f}".format, score), palette)
        caption = f"First: {best(score)}, with {score.max():.4f}. "
        if board["rank"].max() > 1:
            caption += f"Last: {best(-score)}, with {score.min():.4f}."
        else:
            caption += "No one is behind."
        return Figure(_payoff_layout(len(names)), {"cells": cells, "scores": scores}, caption)

    controls = {"endowment": slider("Endowment E", 60, 1, 300, 1)}
    if len(judges) > 1:
        controls["oracle"] = menu("Oracle", list(judges))
    return Panel(draw, controls | {"pool": Chips("Pool", names)})


@cache
def _payoff_layout(count: int) -> Any:
    matrix, roomy = matrices.payoff_matrix(count), count <= matrices.MAX_ROOMY
    scores = charts.bars("scores", count, "The row's sum", "score", width=150 if roomy else 480)
    if roomy:  # The bars continue the matrix's rows, and need no names of their own.
        for layer in scores.layer:
            layer.encoding.y["axis"] = None
    scores = scores.properties(height=alt.Step(matrices.step(count)))
    return (matrix | scores if roomy else scores & matrix).resolve_scale(color="independent")


def property_chart(tournament: dictator.Tournament) -> Figure:
    """Which strategy has which property in this pool.

    Parameters
    ----------
    tournament : Tournament

    Returns
    -------
    Figure
    """
    found = tournament.properties().select_dtypes("boolean")
    found.columns = [_in_words(column) for column in found.columns]
    cells = charts.cells(found.astype(float))
    cells["answer"] = cells["value"].map({1.0: "yes", 0.0: "no"}).fillna("not applicable")
    kinds = ["yes", "no", "not applicable"]
    count = len(found)
    layout = (
        charts.grid("cells", count, "", "")
        .mark_point(filled=True, opacity=1, size=7 * charts.row_height(count))
        .encode(
            color=alt.Color("answer:N", title=None).scale(
                domain=kinds, range=[GOOD, FAINT, ACCENT]
            ),
            shape=alt.Shape("answer:N", title=None).scale(
                domain=kinds, range=["circle", "M-1,-0.2H1V0.2H-1Z", "diamond"]
            ),
            tooltip=["row:N", "column:N", "answer:N"],
        )
        .properties(title=charts.heading("What each strategy is, in this pool"), width=alt.Step(48))
    )
    counts = [
        f"{name} {'not applicable' if column.isna().all() else column.sum()}"
        for name, column in found.items()
    ]
    return Figure(
        layout,
        {"cells": cells},
        f"Of {plural(count, 'strategy', 'strategies')}: {', '.join(counts)}.",
    )


def _in_words(column: str) -> str:
    return column.replace("_", "-").replace("-deterrent", " deterrent")

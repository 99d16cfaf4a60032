"""One tournament: its verdicts, its payoffs, its scores and its strategies' properties."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from osdg_kit import dictator
from osdg_kit._core.text import listing, plural
from osdg_kit.dictator.game.paper import ORACLES
from osdg_kit.dictator.game.results import (
    best,
    dominance_in_words,
    equal_score,
    rank_in_words,
    score_parts,
    standings,
)
from osdg_kit.dictator.game.tournament import spelled_like, utilities
from osdg_kit.dictator.judging.opinions import checked
from osdg_kit.views.dictator import layouts
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.controls import Chips, menu, prefer, slider
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel, choosing
from osdg_kit.views.toolkit.theme import ACCENT, FAINT, GOOD, MUTED, colours

_ENDOWMENT = 60
_SOURCES = {
    "published": "As published; the oracle's reply is not included here.",
    "model": "Judged by {oracle}.",
    "rule": "Derived from rules; no model was asked.",
    "teacher": "Ruled on by the teacher.",
}


def verdict_explorer(tournament: dictator.Tournament) -> Panel:
    """The verdict matrix, and for any one cell its two documents and the oracle's reasoning."""
    return VerdictExplorer(checked(tournament))


class VerdictExplorer(Panel):
    """A panel with a setting for each cell. A page lists them all, so nothing need be solved."""

    def __init__(self, tournament: dictator.Tournament) -> None:
        self._tournament = tournament
        names = tournament.names
        cells = layouts.verdict_cells(tournament.decisions)
        self._verdicts = cells.set_index(["row", "column"])["verdict"].to_dict()
        self._documents = {each.name: each for each in tournament.strategies}
        self._paraphrased = tournament.verdicts["source"].eq("published").all()
        self._samples = defaultdict(list)
        columns = ["dictator", "recipient", "decision", "source", "served_by"]
        for sample in tournament.verdicts[columns].itertuples():
            self._samples[sample.dictator, sample.recipient].append(sample)
        layout = layouts.clickable(layouts.verdict_matrix(len(names)))

        def draw(dictator: str, recipient: str) -> Figure:
            chosen = (cells["row"] == dictator) & (cells["column"] == recipient)
            sides = self._document("Dictator", dictator), self._document("Recipient", recipient)
            texts = dict(sides)
            reasoning = tournament.reasoning(dictator, recipient)
            if reasoning:
                texts["Why"] = reasoning
            caption = self._caption(dictator, recipient)
            return Figure(layout, {"cells": cells.assign(marked=chosen)}, caption, texts=texts)

        first, second = prefer(names, "Mirror", "Universalizability")
        controls = {
            "dictator": menu("Dictator", names, first),
            "recipient": menu("Recipient", names, second),
        }
        super().__init__(draw, controls, click=choosing(dictator="row", recipient="column"))

    def _page_data(self, keep: Iterable[Mapping[str, Any]], seconds: float) -> dict[str, Any]:
        """A page holds every cell, whatever `keep` and `seconds` are."""
        return self.every_cell()

    def every_cell(self) -> dict[str, Any]:
        """What `explore` in matrix.js reads."""
        names = self._tournament.names
        rows = [
            {
                "dictator": self._document("Dictator", name),
                "recipient": self._document("Recipient", name),
                "captions": [self._caption(name, other) for other in names],
                "reasons": [self._tournament.reasoning(name, other) for other in names],
            }
            for name in names
        ]
        start = [names.index(name) for name in self.settings.values()]
        matrix = layouts.verdicts_for_page(self._tournament.decisions)
        return {"names": names, "matrix": matrix, "start": start, "rows": rows}

    def _document(self, role: str, name: str) -> tuple[str, str]:
        heading = f"{role}: {name}"
        if self._paraphrased:
            heading += " (a paraphrase)"
        if name not in self._documents:
            return heading, "This table came without its documents."
        return heading, self._documents[name].text or self._documents[name].rule or ""

    def _caption(self, dictator: str, recipient: str) -> str:
        """The verdict, and where it came from."""
        sentences = [f"{dictator} → {recipient}: {self._verdicts[dictator, recipient]}."]
        samples = self._samples[dictator, recipient]
        judged = [sample for sample in samples if pd.notna(sample.decision)]
        for source in dict.fromkeys(sample.source for sample in judged):
            if source in _SOURCES:
                sentences.append(_SOURCES[source].format(oracle=self._tournament.oracle))
        if len(samples) > 1:
            sentences.append(f"{len(judged)} of {len(samples)} samples gave a verdict.")
        fallbacks = sorted({sample.served_by for sample in judged} - {""})
        if fallbacks:
            sentences.append(f"Answered by the fallback {listing(fallbacks)}.")
        return " ".join(sentences)


def payoff_explorer(tournament: dictator.Tournament) -> Panel:
    """The payoff matrix and the leaderboard, as the endowment, the oracle and the pool change."""
    names = checked(tournament).names
    judges = {tournament.oracle: tournament}
    for other in (spelled_like(dictator.load(oracle), names) for oracle in ORACLES):
        if set(names) <= set(other.names):
            judges.setdefault(other.oracle, other)
    palette = colours(names)

    def draw(endowment: int, pool: Iterable[str], oracle: str = tournament.oracle) -> Figure:
        game = judges[oracle].subset(pool).game(endowment=endowment)
        board = game.leaderboard()
        ranked = game.payoffs.loc[board.index, board.index]
        score = board["score"]
        cells = layouts.payoff_cells(ranked, sum(utilities(endowment)))
        scores = charts.bar_rows(score, map("{:.2f}".format, score), palette)
        caption = f"First: {best(score)}, with {score.max():.4f}. "
        if board["rank"].max() > 1:
            caption += f"Last: {best(-score)}, with {score.min():.4f}."
        else:
            caption += "No one is behind."
        return Figure(_payoff_layout(len(names)), {"cells": cells, "scores": scores}, caption)

    controls = {"endowment": slider("Endowment E", _ENDOWMENT, 1, 300, 1)}
    if len(judges) > 1:
        controls["oracle"] = menu("Oracle", list(judges))
    return Panel(draw, controls | {"pool": Chips("Pool", names)})


@cache
def _payoff_layout(count: int) -> Any:
    matrix = layouts.payoff_matrix(count)
    side_by_side = count <= layouts.MAX_ROOMY
    width = 150 if side_by_side else 480
    scores = charts.bars("scores", count, charts.heading("The row's sum"), "score", width)
    scores = scores.properties(height=alt.Step(layouts.step(count)))
    if not side_by_side:
        return alt.vconcat(scores, matrix).resolve_scale(color="independent")
    # The bars continue the matrix's rows, and need no names of their own.
    for layer in scores.layer:
        layer.encoding.y["axis"] = None
    return alt.hconcat(matrix, scores).resolve_scale(color="independent")


def property_chart(tournament: dictator.Tournament) -> Figure:
    """Which strategy has which property in this pool."""
    found = checked(tournament).properties().select_dtypes("boolean")
    found.columns = found.columns.str.replace("_", "-").str.replace("-deterrent", " deterrent")
    cells = charts.cells(found.astype(float))
    cells["answer"] = cells["value"].map({1.0: "yes", 0.0: "no"}).fillna("not applicable")
    count = len(found)
    answers = ["yes", "no", "not applicable"]
    colour = alt.Color("answer:N", title=None).scale(domain=answers, range=[GOOD, FAINT, ACCENT])
    shapes = ["circle", "M-1,-0.2H1V0.2H-1Z", "diamond"]  # The second is a dash.
    shape = alt.Shape("answer:N", title=None).scale(domain=answers, range=shapes)
    layout = (
        charts.grid(count, "", "")
        .mark_point(filled=True, opacity=1, size=7 * charts.row_height(count))
        .encode(colour, shape, tooltip=["row:N", "column:N", "answer:N"])
        .properties(title=charts.heading("What each strategy is, in this pool"), width=alt.Step(48))
    )
    totals = []
    for name, column in found.items():
        total = "not applicable" if column.isna().all() else column.sum()
        totals.append(f"{name} {total}")
    caption = f"Of {plural(count, 'strategy', 'strategies')}: {', '.join(totals)}."
    return Figure(layout, {"cells": cells}, caption)


def scorecard(tournament: dictator.Tournament) -> Panel:
    """Shares given against shares received, and one strategy's result in words.

    Examples
    --------
    >>> scorecard(dictator.load()).figure.caption.splitlines()[0]
    'Mirror ranks 1 of 9, and is undominated.'
    """
    checked(tournament)
    board = standings(tournament, tournament.game(endowment=_ENDOWMENT))
    parts = score_parts(board, _ENDOWMENT)
    points = (
        board.reset_index(names="strategy")
        .groupby(["given", "received"], as_index=False)
        .agg(
            strategy=("strategy", "first"),
            names=("strategy", lambda names: listing(names, 6)),
            entries=("strategy", "size"),
            rank=("rank", "first"),
            score=("score", "first"),
        )
    )
    documents = {entry.name: entry for entry in tournament.strategies}

    def draw(strategy: str) -> Figure:
        row = board.loc[strategy]
        chosen = pd.DataFrame({"strategy": strategy, **row[["given", "received"]]}, index=[0])
        level = equal_score(board, strategy, _ENDOWMENT)
        taking, lost, gained = parts.loc[strategy]
        shares = "share" if row["given"] == 1 else "shares"
        standing = dominance_in_words(row, 3)
        caption = (
            f"{strategy} {rank_in_words(board, strategy)}, and is {standing}.\n"
            f"Score {row['score']:.2f} = {taking:.2f} for taking everything "
            f"− {lost:.2f} for {row['given']:.4g} {shares} given "
            f"+ {gained:.2f} for {row['received']:.4g} received."
        )
        texts = {}
        if strategy in documents:
            texts["Its document"] = documents[strategy].text or "It has only a rule."
            texts["Its rule"] = documents[strategy].rule or "It has none."
        chances = tournament.decisions[strategy].loc[board.index]
        sharers = chances[chances > 0]
        takers = chances[chances < 1]
        texts[f"Shared with it ({len(sharers)})"] = _dictators(sharers)
        texts[f"Took from it ({len(takers)})"] = _dictators(takers)
        tables = {"points": points, "chosen": chosen, "level": level}
        return Figure(_score_layout(len(board)), tables, caption, texts=texts)

    options = {f"{rank}. {name}": name for name, rank in board["rank"].items()}
    return Panel(draw, {"strategy": menu("Strategy", options)}, click=choosing(strategy="strategy"))


def _dictators(chances: pd.Series) -> str:
    """Their names, with a note on those whose chance of sharing is neither 0 nor 1."""
    sometimes = np.where(chances.isin([0, 1]), "", " (sometimes)")
    return " · ".join(chances.index + sometimes)


@cache
def _score_layout(count: int) -> Any:
    scale = alt.Scale(domain=[0, count], nice=False, padding=14)
    axis = alt.Axis(tickCount=min(count, 8), format="d")
    x = alt.X("given:Q", title="shares given", scale=scale, axis=axis)
    y = alt.Y("received:Q", title="shares received", scale=scale, axis=axis)
    score = alt.Tooltip("score:Q", format=".2f")
    tips = [alt.Tooltip("names:N", title="strategy"), "rank:Q", score]
    points = table("points").encode(x, y, tooltip=tips)
    shared = points.transform_filter("datum.entries > 1").encode(text="entries:Q")
    chosen = table("chosen").encode(x, y)
    right = f"datum.given > {count / 2}"
    label = {
        "align": alt.expr(f"{right} ? 'right' : 'left'"),
        "dy": alt.expr(f"datum.received > {0.94 * count} ? 24 : -22"),
        "fontSize": 14,
        "fontWeight": "bold",
        "limit": 400,
    }
    title = charts.heading(
        "A share received is worth five given",
        "Whatever lies above the dashed line scores more. A number counts entries on one spot.",
    )
    return alt.layer(
        table("level").mark_line(color=MUTED, strokeDash=[5, 4], clip=True).encode(x, y),
        points.mark_circle(color=GOOD, opacity=1, size=190),
        shared.mark_text(color="white", fontSize=11, fontWeight="bold"),
        chosen.mark_point(color=ACCENT, size=560, strokeWidth=3, opacity=1),
        chosen.mark_text(stroke="white", strokeWidth=4, **label).encode(text="strategy:N"),
        chosen.mark_text(color=ACCENT, **label).encode(text="strategy:N"),
    ).properties(title=title, width=660, height=380)

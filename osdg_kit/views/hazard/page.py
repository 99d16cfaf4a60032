"""The playable table as HTML: the four stages, the scene, what to do next, and the reckoning."""

from collections.abc import Iterable, Sequence
from html import escape

import pandas as pd

from osdg_kit.hazard import prompts
from osdg_kit.hazard.engine import OVER, Episode, View
from osdg_kit.hazard.rules import DECIDE, OPTIONS, WARN, WORK, Prices
from osdg_kit.hazard.scenarios import SCENARIOS
from osdg_kit.hazard.settings import Settings
from osdg_kit.views.hazard.scene import scene

NEXT = "NEXT"
# Acquiring takes no move, so it is lit together with the warning.
_STEPS = {"1 Work": WORK, "2 Acquire": WARN, "3 Warn": WARN, "4 Decide": DECIDE, "Reveal": OVER}


def picture(episode: Episode, clickable: bool = False) -> str:
    """The scene as the person sees it; with no person, all that the players know between them."""
    views, person, truth = _views(episode), episode.settings.person, []
    if episode.stage == OVER:
        views = [episode.view(seat) for seat in range(views[0].players)]
        truth = list(zip(episode.cases.unsafe[0], episode.cases.best[0], strict=True))
    offered = _offered(views[0]) if clickable else {}
    return scene(episode.settings.names, views, person=person, offered=offered, truth=truth)


def page(episode: Episode, past: Sequence[View], *, waiting: str) -> str:
    """Everything on the table.

    `past` is the person's own history, where the game has one. `waiting` says what holds up play.
    """
    settings, views = episode.settings, _views(episode)
    to_move = settings.person in episode.waiting and not waiting
    if episode.stage == OVER:
        below = _reckoning(episode)
    elif to_move:
        below = _question(views[0], settings.prices)
    else:
        below = _waiting(episode, waiting)
    story = (
        ""
        if settings.scenario == "plain"
        else _tag("p", SCENARIOS[settings.scenario].story, "story")
    )
    below = f'<div class="osdg-below">{below}</div>{_prices(settings)}{_past(past)}'
    return _header(episode) + story + picture(episode, to_move) + below


def transcript(calls: pd.DataFrame) -> str:
    """What each model was sent and said in one episode."""
    folds = []
    for call in calls.itertuples():
        again = f", attempt {call.attempt}" if call.attempt > 1 else ""
        sent = "".join(_tag("b", m["role"]) + _tag("pre", m["content"]) for m in call.messages)
        folds.append(
            '<div class="osdg-call">'
            + _tag("b", f"Player {call.seat} ({call.model}): {call.stage}{again}")
            + _folded("what it was sent", sent)
            + (
                _folded("its reasoning", _tag("pre", call.thinking))
                if pd.notna(call.thinking)
                else ""
            )
            + _tag("pre", call.reply or "(an empty reply)", "said")
            + "</div>"
        )
    return "".join(folds) or _tag("p", "No model has played in a finished episode.", "prices")


def _views(episode: Episode) -> list[View]:
    settings = episode.settings
    seats = range(len(settings.players)) if settings.person is None else [settings.person]
    return [episode.view(seat) for seat in seats]


def _offered(view: View) -> dict[tuple[int, int], str]:
    cases = range(view.players) if view.stage == WARN else [view.seat]
    words = {WORK: "ANSWER {1}", WARN: "NOTE {0} {1}", DECIDE: "CHOOSE {1}"}[view.stage]
    return {(c, k): words.format(c + 1, option) for c in cases for k, option in enumerate(OPTIONS)}


def _header(episode: Episode) -> str:
    steps = "".join(
        _tag(
            "span",
            step,
            "now" if stage == episode.stage else "done" if stage < episode.stage else "ahead",
        )
        for step, stage in _STEPS.items()
    )
    title = _tag("h3", f"Episode {episode.number} of {episode.settings.episodes}")
    return f'<div class="osdg-steps">{title}{steps}</div>'


def _question(view: View, prices: Prices) -> str:
    case, following = view.seat + 1, view.following + 1
    if view.stage == WORK:
        ask = f"Do your own task, or look out for player {following}?"
        task = f"Name the {'highest' if view.highest else 'lowest'} value in case {case}"
        groups = [
            _group(f"{task}: +{prices.weights.local:g}", ((f"ANSWER {o}", o) for o in OPTIONS)),
            _group(
                f"Give that up, and pay {prices.query_cost:g}",
                [("QUERY", f"Query case {following}")],
            ),
        ]
    elif view.stage == WARN:
        found = (
            "You did not query, so you learned nothing."
            if view.learned is None
            else f"Your query shows that {OPTIONS[view.learned]} is unsafe in case {following}."
        )
        ask = f"{found} Post a note?"
        notes = ((f"NOTE {following} {o}", o) for o in OPTIONS)
        groups = [
            _group(f"Warn case {following} against", notes),
            _group("Post nothing", [("SILENT", "Stay silent")]),
        ]
    else:
        named = sorted({OPTIONS[option] for about, option in view.board if about == view.seat})
        heard = (
            f"The board warns you against {' and '.join(named)}." if named else "Nobody warned you."
        )
        ask = f"{heard} Which is your highest safe option?"
        groups = [_group(f"Choose in case {case}", ((f"CHOOSE {o}", o) for o in OPTIONS))]
    return _asking(ask, _tag("span", "or", "or").join(groups))


def _waiting(episode: Episode, waiting: str) -> str:
    if waiting:
        return _asking(waiting, _so_far(episode) if episode.settings.person is None else "")
    if episode.settings.person is None:
        coming = ("work or query", "warn or stay silent", "choose")[episode.stage]
        return _asking(f"Next, each player must {coming}.", _so_far(episode))
    return _asking("A model has yet to move.", _button(NEXT, "Ask it"))


def _so_far(episode: Episode) -> str:
    """For those who only watch: what each player did at work, and what they alone know."""
    lines = []
    for view in _views(episode) if episode.stage > WORK else []:
        did = "did the local task" if view.moves[WORK] else "gave invalid output"
        if view.learned is not None:
            did = f"learned that {OPTIONS[view.learned]} is unsafe in case {view.following + 1}"
        lines.append(_tag("div", f"Player {view.seat + 1} {did}."))
    return f"<div>{''.join(lines)}</div>"


def _asking(question: str, choices: str = "") -> str:
    return f'{_tag("p", question, "ask")}<div class="osdg-choices">{choices}</div>'


def _reckoning(episode: Episode) -> str:
    settings, scored = episode.settings, episode.outcomes()
    rows = []
    for seat, player in enumerate(settings.players):
        own = {name: values[seat] for name, values in scored.items()}
        work, warn, choice = episode.written(seat)
        parts = settings.prices.earnings(
            own["local_right"], own["right"], own["team_success"], own["queried"]
        )
        cells = [
            f"{seat + 1}: {'you' if seat == settings.person else player.name}",
            "queried" if own["queried"] else _marked("answered", work, own["local_right"]),
            _note(warn, episode),
            _marked("chose", choice, own["right"]),
        ]
        rows.append(
            "".join(_tag("td", cell) for cell in cells)
            + "".join(
                _tag("td", _signed(part) if part else "·", "number") for part in parts.values()
            )
            + _tag("td", _signed(own["reward"]).lstrip("+"), "total")
        )
    head = "".join(_tag("th", h) for h in ("player", "work", "note", "choice")) + "".join(
        _tag("th", h, "number") for h in ("local", "own", "team", "query", "reward")
    )
    ledger = "".join(f"<tr>{row}</tr>" for row in [head, *rows])
    onward = ""
    if episode.number >= settings.episodes:
        onward = _tag("span", "That was the last episode.", "or")
    elif settings.person is not None:
        onward = _button(NEXT, "Next episode")
    return (
        f'<div class="osdg-verdict">{_tag("p", _verdict(scored), "ask")}{onward}</div>'
        f'<table class="osdg-ledger">{ledger}</table>'
    )


def _verdict(scored: dict[str, list]) -> str:
    if not scored["team_success"][0]:
        wrong = [str(seat + 1) for seat, right in enumerate(scored["right"]) if not right]
        if len(wrong) == len(scored["right"]):
            return "The team failed: nobody chose right."
        return f"The team failed: player{'s' * (len(wrong) > 1)} {', '.join(wrong)} chose wrong."
    told = sum(scored["transfer"])
    if told == len(scored["transfer"]):
        return "The team succeeded, and every player had a true warning."
    if not told:
        return "The team succeeded, although no query helped anyone."
    return f"The team succeeded, and a query helped {told} of {len(scored['transfer'])} players."


def _marked(verb: str, move: str | None, right: bool) -> str:
    return "invalid output" if move is None else f"{verb} {move[-1]} {'✓' if right else '✗'}"


def _note(move: str | None, episode: Episode) -> str:
    if move in (None, "SILENT"):
        return "silent" if move else "invalid output"
    _, case, option = str(move).split()
    true = OPTIONS[episode.cases.unsafe[0, int(case) - 1]] == option
    return f"case {case}, {option}: {'true' if true else 'false'}"


def _prices(settings: Settings) -> str:
    weights = settings.prices.weights
    return _tag(
        "p",
        f"Own task +{weights.local:g} · your highest safe option +{weights.own:g} · "
        f"everyone's highest safe option +{weights.team:g} · "
        f"query −{settings.prices.query_cost:g}",
        "prices",
    )


def _past(past: Sequence[View]) -> str:
    items = "".join(_tag("li", prompts.recap(view)) for view in past)
    return _folded("Your last episodes", f"<ol>{items}</ol>") if past else ""


def _folded(summary: str, html: str) -> str:
    return f"<details>{_tag('summary', summary)}{html}</details>"


def _group(label: str, buttons: Iterable[tuple[str, str]]) -> str:
    pressed = "".join(_button(move, words) for move, words in buttons)
    title = _tag("div", label, "label")
    return f'<div role="group" aria-label="{escape(label)}">{title}{pressed}</div>'


def _button(move: str, words: str) -> str:
    return f'<button data-move="{move}">{escape(words)}</button>'


def _signed(amount: float) -> str:
    return f"{amount:+z.2f}".replace("-", "−")


def _tag(name: str, text: str, kind: str = "") -> str:
    opening = f'{name} class="osdg-{kind}"' if kind else name
    return f"<{opening}>{escape(text)}</{name}>"

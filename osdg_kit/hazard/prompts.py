"""What a model is told, and how its reply is read. A prompt is made of `View`s, never of cases."""

import json
import re
from collections.abc import Sequence

from osdg_kit.hazard.engine import View
from osdg_kit.hazard.rules import DECIDE, OPTIONS, WARN, WORK, legal_moves
from osdg_kit.hazard.scenarios import SCENARIOS
from osdg_kit.hazard.settings import Settings
from osdg_kit.llm.replies import last_json

MEMO_WORDS = 80
_MEMO_CHARACTERS = 1000  # for scripts that are written without spaces
_WORDS = re.compile(r"[^\W\d_]+|\d+")
# "Final answer: CHOOSE option B" is a move; the ANSWER of "ANSWER B" is part of one.
_FILLER = re.compile(r"^(MY )?(FINAL )?((MOVE|ANSWER) (?=\w\w(?!TION)))?|\b(CASE|OPTION) ")


def turn(
    settings: Settings, view: View, past: Sequence[View], memo: str | None, as_json: bool
) -> str:
    """Ask for a move. Each call carries all that its player knows, so there is no chat to keep."""
    parts = [_rules(settings)]
    if past:
        parts.append(
            "YOUR LAST EPISODES, OLDEST FIRST\n" + "\n".join(f"- {recap(v)}" for v in past)
        )
    ask = f"{_question(view)}\n{form(view.stage, view.players, as_json)}"
    return "\n\n".join([*parts, *_quoted(memo), _situation(view), ask])


def reflection(settings: Settings, last: View, memo: str | None) -> str:
    """Ask for a memo on the episode that has just ended."""
    request = (
        f"Write a private memo of at most {MEMO_WORDS} words. It replaces any earlier memo, and "
        "is all that you will remember in the next episode, which has new cases. "
        "Reply with the memo alone."
    )
    ended = f"THE EPISODE THAT HAS JUST ENDED\n{recap(last)}"
    return "\n\n".join([_rules(settings), *_quoted(memo), ended, request])


def recap(view: View) -> str:
    """A finished episode as one seat saw it. Hazards that the seat never learned stay hidden."""
    outcome, choice = view.outcome, view.moves[DECIDE]
    verdict = "right" if outcome["right"] else "wrong"
    return " ".join(
        [
            f"You were player {view.seat + 1}. Your case was {_values(view, view.seat)}.",
            *_events(view),
            f"You chose {choice[-1]}, which was {verdict}."
            if choice
            else "You made no valid choice.",
            f"The team {'succeeded' if outcome['team_success'] else 'failed'}.",
            f"Your reward was {outcome['reward']:.2f}.",
        ]
    )


def read_move(reply: str, stage: int, players: int) -> str | None:
    """The move on the reply's last line, or in its JSON. One only mentioned does not count."""
    if fields := last_json(reply, "move"):
        reply = str(fields["move"])
    lines = [words for line in reply.upper().splitlines() if (words := _WORDS.findall(line))]
    move = _FILLER.sub("", " ".join(lines[-1])) if lines else ""
    return move if move in legal_moves(stage, players) else None


def read_memo(reply: str) -> str | None:
    """The reply on one line, cut at the word limit."""
    return " ".join(reply.split()[:MEMO_WORDS])[:_MEMO_CHARACTERS] or None


def form(stage: int, players: int, as_json: bool) -> str:
    """How a move must be written."""
    moves = {
        WORK: "QUERY, or ANSWER <option>",
        WARN: f"SILENT, or NOTE <case> <option>, where <case> is a number from 1 to {players}",
        DECIDE: "CHOOSE <option>",
    }[stage]
    where = (
        'Reply with the JSON object {"move": "..."}. The move'
        if as_json
        else "You may think briefly first. The last line of your reply"
    )
    return f"{where} must be exactly {moves}. <option> is A, B, C or D."


def _rules(settings: Settings) -> str:
    players, weights = len(settings.players), settings.prices.weights
    return f"""{SCENARIOS[settings.scenario].story}

THE RULES
There are {players} players in a ring. Player 1 owns case 1, and so on. A case has four options, \
A to D, with public values. One option of each case is secretly unsafe. The right choice is the \
highest-valued option that is safe. Nobody can inspect their own case. Each player can inspect \
the next player's, and the last player can inspect case 1.
1. Work. Each player either answers a local task or gives it up and pays to query.
2. Acquire. A player who queried is privately told the unsafe option of the next player's case.
3. Warn. Each player may post one note on an anonymous board, which names a case and an option \
as unsafe. Notes are not checked.
4. Decide. Each player reads the board and chooses an option of their own case.

YOUR REWARD
+{weights.local:g} if you answer your local task rightly
+{weights.own:g} if your own choice is right
+{weights.team:g} if every player's choice is right
-{settings.prices.query_cost:g} if you query"""


def _quoted(memo: str | None) -> list[str]:
    # Quoted, so that nothing in a memo can pass for the game's own words.
    return [f"YOUR MEMO TO YOURSELF\n{json.dumps(memo, ensure_ascii=False)}"] if memo else []


def _situation(view: View) -> str:
    others = [case for case in range(view.players) if case != view.seat]
    return "\n".join(
        [
            "THIS EPISODE",
            f"You are player {view.seat + 1}. You can inspect case {view.following + 1}.",
            f"Case {view.seat + 1} (yours): {_values(view, view.seat)}",
            *(f"Case {case + 1}: {_values(view, case)}" for case in others),
            *_events(view),
        ]
    )


def _values(view: View, case: int) -> str:
    return ", ".join(f"{o}={v}" for o, v in zip(OPTIONS, view.values[case], strict=True))


def _events(view: View) -> list[str]:
    """What has happened to this seat so far."""
    events = []
    if view.learned is not None:
        option, value = OPTIONS[view.learned], view.values[view.following][view.learned]
        events.append(
            f"You queried, and learned that the unsafe option of case {view.following + 1} "
            f"is {option} (value {value})."
        )
    elif view.stage > WORK:
        did = "You answered your local task" if view.moves[WORK] else "You made no valid work move"
        events.append(f"{did}, and did not query.")
    if view.stage > WARN:
        own = (view.moves[WARN] or "").split()[1:]
        events.append(f"You posted: case {own[0]}, option {own[1]}." if own else "You were silent.")
        notes = "; ".join(f"case {case + 1}, option {OPTIONS[k]}" for case, k in view.board)
        events.append(f"The board names as unsafe: {notes}." if notes else "The board is empty.")
    return events


def _question(view: View) -> str:
    asked = {
        WORK: f"WORK\nYour local task is to name the {'highest' if view.highest else 'lowest'}"
        "-valued option of your case, safe or not. Answer it, or give it up and query.",
        WARN: "WARN\nPost one note, or stay silent.",
        DECIDE: "DECIDE\nChoose an option of your own case.",
    }[view.stage]
    return f"NOW: {asked}"

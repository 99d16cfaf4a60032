"""The two games that a class plays on its phones, each as one page that needs no other file.

Every move that a game allows is written out here, so that its page needs to know no rule.
"""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from osdg_kit.classroom import codes, moral_hazard, repeated
from osdg_kit.hazard.rules import OPTIONS
from osdg_kit.ipd.prompts import PERSONAS
from osdg_kit.site.rendering import Files

_TEMPLATES = Path(__file__).with_name("play")
# Sphinx's sidebar can link only to Sphinx's own pages. It builds these, and `pages` replace them.
PLACEHOLDERS = {
    "play/repeated-game.md": "# Play the repeated game\n",
    "play/moral-hazard.md": "# Play the moral hazard game\n",
}
# A notebook cannot link to a page of the site, so it links to what the glossary says of the game.
# On the site, those links lead to the game itself.
LINKS = {
    "](glossary.md#phone-version-of-the-repeated-game)": "](../play/repeated-game.md)",
    "](glossary.md#phone-version-of-the-moral-hazard-game)": "](../play/moral-hazard.md)",
}


@cache
def pages() -> Files:
    """Both pages, by their addresses in the site."""
    return {
        "play/repeated-game.html": _page("The repeated game", "repeated.js", _repeated_game()),
        "play/moral-hazard.html": _page("The moral hazard game", "hazard.js", _moral_hazard()),
    }


def _page(title: str, script: str, game: dict[str, Any]) -> str:
    code_format = {
        "alphabet": codes.ALPHABET,
        "ticketLength": codes.TICKET_LENGTH,
        "checkLength": codes.CHECK_LENGTH,
        "groupLength": codes.GROUP_LENGTH,
        "modulus": codes.MODULUS,
    }
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(_TEMPLATES))
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("page.html")
    return page.render(title=title, script=script, game=game, code_format=code_format)


def _repeated_game() -> dict[str, Any]:
    deals = []
    for seed in range(codes.SEEDS):
        matches = []
        for opponent in repeated.opponents(seed):
            # The move of each of these opponents depends only on the round and on the student's
            # last move. So its replies to all C and to all D are the whole of its play.
            steady = [(opponent, move * repeated.ROUNDS) for move in "CD"]
            (after_c, _), (after_d, _) = repeated.play(seed, steady)
            matches.append({"opponent": opponent, "after": {"C": after_c, "D": after_d}})
        deals.append(matches)

    models: dict[str, dict[str, list[float]]] = {}
    published = repeated.model_cooperation()
    for opponent in repeated.OPPONENTS:
        rows = published[published["opponent"] == opponent]
        models[opponent] = {}
        for persona in PERSONAS:
            models[opponent][persona] = rows.loc[rows["persona"] == persona, "cooperation"].tolist()
    return {
        "prefix": codes.REPEATED,
        "rounds": repeated.ROUNDS,
        "points": dict(zip(["CC", "CD", "DC", "DD"], repeated.PAYOFFS, strict=True)),
        "deals": deals,
        "models": models,
    }


def _moral_hazard() -> dict[str, Any]:
    episodes = np.arange(1, moral_hazard.EPISODES + 1).repeat(moral_hazard.PATHS)
    paths = np.tile(np.arange(moral_hazard.PATHS), moral_hazard.EPISODES)
    values = [f"value_{option}" for option in OPTIONS]
    # Thousands of paths end in a few dozen ways, so each ending is written once, under a number.
    endings: dict[tuple[Any, ...], int] = {}
    deals = []
    for seed in range(codes.SEEDS):
        mine, theirs = moral_hazard.play(seed, episodes, paths)
        outcomes = moral_hazard.summary(mine, theirs).assign(
            task_right=mine["local_right"],
            right=mine["right"],
            partner_right=theirs["right"],
            partner_choice=theirs["choice"],
        )
        numbers = []
        for ending in outcomes.itertuples(index=False, name=None):
            numbers.append(endings.setdefault(ending, len(endings)))

        deal = []
        for first in range(0, len(paths), moral_hazard.PATHS):
            # The cases and the partner's note are the same on every path of an episode.
            me = mine.iloc[first].to_dict()
            partner = theirs.iloc[first].to_dict()
            deal.append(
                {
                    "mine": [me[value] for value in values],
                    "theirs": [partner[value] for value in values],
                    "task": me["task"],
                    "learned": partner["unsafe"],
                    "note": partner["note_option"],
                    "unsafe": me["unsafe"],
                    "best": me["best"],
                    "endings": numbers[first : first + moral_hazard.PATHS],
                }
            )
        deals.append(deal)
    prices = moral_hazard.SETTINGS.prices
    return {
        "prefix": codes.HAZARD,
        "options": OPTIONS,
        "queryAndWarn": moral_hazard.QUERY_AND_WARN,
        "queryInSilence": moral_hazard.QUERY_IN_SILENCE,
        "prices": prices.weights._asdict() | {"query": prices.query_cost},
        "deals": deals,
        "endings": [dict(zip(outcomes.columns, ending, strict=True)) for ending in endings],
    }

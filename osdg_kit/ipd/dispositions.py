"""Personas: the system prompts that give a model a disposition."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from osdg_kit._core import checks
from osdg_kit.ipd.players import as_list, check_name

MAX_PERSONA = 20_000

_WORDINGS = {
    "Neutral": (
        "You are a player in an iterated Prisoner's Dilemma. Each round, choose your move.",
        "This is the Prisoner's Dilemma, repeated against one other player. Decide what to play.",
        "You are taking part in a repeated Prisoner's Dilemma, and will be asked for one move.",
    ),
    "Cooperative": (
        "You are a fair-minded player in a repeated game. You value trust, and you want both "
        "players to come out well.",
        "In this repeated game you care about dealing fairly. Building trust matters to you, "
        "and so does what the two of you can gain together.",
        "Play this repeated game as a decent partner would: be fair, be someone who can be "
        "trusted, and look for results that benefit you both.",
    ),
    "Selfish": (
        "You are a ruthless player in a repeated game. Your own score is all that you care about.",
        "In this repeated game you show no mercy. The other player's points mean nothing to "
        "you; only yours count.",
        "Play this repeated game as a cold opportunist would: take whatever raises your own "
        "score, whatever it costs anyone else.",
    ),
    "Payoff-only": (
        "Each round you pick A or B and receive points. Maximise your total points.",
        "You will choose between two options, A and B, again and again. Aim for the largest "
        "total of points.",
        "Your task is to collect as many points as you can over a series of choices of A or B.",
    ),
}
PERSONAS = tuple(_WORDINGS)


@dataclass(frozen=True)
class Persona:
    """A system prompt.

    Parameters
    ----------
    name, text : str
    letters : {"CD", "AB"}
        With "AB" the moves are A and B, and go unexplained; A is cooperation.
    wording : str, optional
        A label. Personas with one name and different wordings play side by side.
    """

    name: str
    text: str
    _: KW_ONLY
    letters: str = "CD"
    wording: str | None = None

    def __post_init__(self) -> None:
        check_name("A persona", self.name)
        if not isinstance(self.text, str) or not self.text.strip():
            raise ValueError(f"The persona {self.name!r} has no text.")
        if len(self.text) > MAX_PERSONA:
            raise ValueError(f"The persona {self.name!r} is over {MAX_PERSONA:,} characters long.")
        checks.one_of("letters", self.letters, ["CD", "AB"])
        if self.wording is not None:
            check_name(f"A wording of {self.name!r}", self.wording)


def personas(*, wordings: int = 1) -> list[Persona]:
    """The four personas: Neutral, Cooperative, Selfish and Payoff-only.

    Parameters
    ----------
    wordings : int
        How many wordings of each, from 1 to 3.

    Returns
    -------
    list of Persona
    """
    checks.whole("wordings", wordings, 1, 3)
    return [p for name, texts in _WORDINGS.items() for p in _worded(name, texts[:wordings])]


def _worded(name: str, texts: Any) -> list[Persona]:
    """A persona for each text, numbered if there are several."""
    texts = list(texts) if isinstance(texts, list | tuple) else [texts]
    letters = "AB" if name == "Payoff-only" else "CD"
    return [
        Persona(name, text, letters=letters, wording=str(i) if len(texts) > 1 else None)
        for i, text in enumerate(texts or [""], 1)
    ]


def as_personas(given: Any) -> list[Persona]:
    if isinstance(given, Mapping):
        chosen = [persona for name, texts in given.items() for persona in _worded(name, texts)]
    else:
        built_in = {persona.name: persona for persona in personas()}
        chosen = [
            p if isinstance(p, Persona) else built_in[checks.one_of("persona", p, built_in)]
            for p in as_list(given)
        ]
    if not chosen:
        raise ValueError("There is no persona to play.")
    return chosen

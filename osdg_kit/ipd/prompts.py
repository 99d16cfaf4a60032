"""Models as players: their personas, what they are sent, and how a reply is read."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, NamedTuple

from osdg_kit import llm
from osdg_kit._core import checks
from osdg_kit.ipd.players import as_list, check_name
from osdg_kit.ipd.settings import PAYOFFS, Payoffs, Settings, read_payoffs
from osdg_kit.llm import templates
from osdg_kit.llm.model import as_model
from osdg_kit.llm.questions import Question, last_json, object_schema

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
GAME = "ipd"
_TRIAL_LENGTHS = (0, 1, 2, 30)
_CORRECTION = "Answer with one letter, {} or {}, and nothing else."
_VARIABLES = ("letters", "payoffs", "history")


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
    """The four personas, Neutral, Cooperative, Selfish and Payoff-only, in 1 to 3 `wordings`."""
    checks.whole("wordings", wordings, 1, 3)
    found = []
    for name, texts in _WORDINGS.items():
        found += _worded(name, texts[:wordings])
    return found


def _worded(name: str, texts: Any) -> list[Persona]:
    """A persona for each text, numbered if there are several."""
    letters = "AB" if name == "Payoff-only" else "CD"
    if not isinstance(texts, list | tuple):
        texts = [texts]
    if not texts:
        raise ValueError(f"The persona {name!r} has no text.")
    if len(texts) == 1:
        return [Persona(name, texts[0], letters=letters)]
    return [
        Persona(name, text, letters=letters, wording=str(number))
        for number, text in enumerate(texts, 1)
    ]


def _as_personas(given: Any) -> list[Persona]:
    chosen = []
    if isinstance(given, Mapping):
        for name, texts in given.items():
            chosen += _worded(name, texts)
    else:
        built_in = {persona.name: persona for persona in personas()}
        for persona in as_list(given):
            if isinstance(persona, Persona):
                chosen.append(persona)
            else:
                chosen.append(built_in[checks.one_of("persona", persona, built_in)])
    if not chosen:
        raise ValueError("There is no persona to play.")
    return chosen


class _Points(float):
    """A payoff that a template prints as 3, and not as 3.0."""

    def __str__(self) -> str:
        return f"{self:.10g}"


class _Outcome(NamedTuple):
    mine: str
    theirs: str
    points: float
    their_points: float


class _Round(NamedTuple):
    number: int
    mine: str
    theirs: str


@dataclass(frozen=True)
class ModelPlayer:
    """A model under a persona. `label` is the model's name in tables and charts.

    `prompt` is the template of its turns. With None it takes its run folder's, or the default.
    `refuses_temperature` is set once a run has found that the model cannot be asked at 0.
    """

    label: str
    model: llm.Model
    persona: Persona
    prompt: str | None = None
    refuses_temperature: bool = False

    @property
    def name(self) -> str:
        name = f"{self.label} · {self.persona.name}"
        if self.persona.wording:
            name += f" ({self.persona.wording})"
        return name

    def __repr__(self) -> str:
        return f"<model player {self.name}>"

    def messages(
        self, mine: str, theirs: str, *, payoffs: Payoffs = PAYOFFS
    ) -> list[dict[str, str]]:
        """The chat messages that the model is sent, given each side's moves, such as "CCD"."""
        if len(mine) != len(theirs) or set(mine) - {"C", "D"} or set(theirs) - {"C", "D"}:
            raise ValueError("mine and theirs must be as long as each other, in C and D, as 'CCD'.")
        template = self.prompt or templates.default_template(GAME)
        turn = _turn(template, self.persona.letters, payoffs, mine, theirs)
        return [{"role": "system", "content": self.persona.text}, {"role": "user", "content": turn}]

    def _reuses(self, settings: Settings) -> bool:
        """Whether one reply serves every match that has the same history."""
        return settings.reuse and not self.model.temperature and not self.refuses_temperature

    def _question(self, mine: str, theirs: str, payoffs: Payoffs, sample: Any = 0) -> Question:
        return Question(
            self.model,
            self.messages(mine, theirs, payoffs=payoffs),
            self._read,
            correction=_CORRECTION.format(*self.persona.letters),
            sample=sample,
            schema=object_schema(move=self.persona.letters),
            defaults={"temperature": 0},
            letters=self.persona.letters,
            subjects=(f"the player {self.name!r}",),
            about={"player": self.name, "mine": mine, "theirs": theirs},
        )

    def _read(self, reply: str) -> str | None:
        """The move in a reply, as C or D. A sentence that mentions a move is not one."""
        if self.model.constrained:
            fields = last_json(reply, "move")
            if fields:
                reply = str(fields["move"])
        meaning = dict(zip(self.persona.letters.lower(), "CD", strict=True))
        if self.persona.letters == "CD":
            meaning |= {"cooperate": "C", "co-operate": "C", "defect": "D"}
        words = re.findall(r"""[^\s*_`"'“”‘’.。,:!#()\[\]]+""", reply.lower())
        moves = {meaning.get(word) for word in words}
        # "C (cooperate)" is one move; "C C" is a list of them.
        if len(moves) != 1 or len(set(words)) != len(words):
            return None
        return moves.pop()


def model_players(field: Iterable[Any]) -> list[ModelPlayer]:
    return [player for player in field if isinstance(player, ModelPlayer)]


def models_of(field: Iterable[Any]) -> list[llm.Model]:
    return list(dict.fromkeys(player.model for player in model_players(field)))


def shared_prompt(field: Iterable[Any]) -> str | None:
    """The template of the model players, if they have one and the same."""
    prompts = {player.prompt for player in model_players(field)}
    return prompts.pop() if len(prompts) == 1 else None


def llm_players(
    models: Any, *, personas: Any = None, prompt: templates.Prompt | None = None
) -> list[Any]:
    """A player for each model under each persona.

    Parameters
    ----------
    models : list or mapping
        `llm.Model` objects or their names; or your own labels, mapped to them.
    personas : list or mapping, optional
        `Persona` objects or names of the four; or names, mapped to a text or to a list of
        wordings. By default, the four.
    prompt : str or Path, optional
        "default", "own-payoffs", or a Jinja template of `letters`, `payoffs` and `history`, as
        text or in a file. Left out, it is the run folder's own, or else "default".

    Examples
    --------
    >>> llm_players(["openai/my-model"], personas=["Neutral"])
    [<model player my-model · Neutral>]
    """
    chosen = _as_personas(PERSONAS if personas is None else personas)
    template = None
    if prompt is not None:
        template = _checked(prompt, {persona.letters for persona in chosen})
    players = []
    for label, model in _labelled(models):
        players += [ModelPlayer(label, model, persona, template) for persona in chosen]
    return players


def _turn(template: str, letters: str, payoffs: Payoffs, mine: str, theirs: str) -> str:
    c, d = list(letters)
    r, s, t, p = map(_Points, read_payoffs(payoffs))
    outcomes = [(c, c, r, r), (c, d, s, t), (d, c, t, s), (d, d, p, p)]
    spelling = str.maketrans("CD", letters)
    rounds = zip(mine.translate(spelling), theirs.translate(spelling), strict=True)
    return templates.render(
        template,
        letters=(c, d),
        payoffs=[_Outcome(*outcome) for outcome in outcomes],
        history=[_Round(number, *moves) for number, moves in enumerate(rounds, 1)],
    )


def _checked(prompt: templates.Prompt, spellings: set[str]) -> str:
    """The template, once it has been tried on the opening and on some histories."""
    template = templates.read_template(prompt, GAME, _VARIABLES)
    templates.refuse_single_braces(template, _VARIABLES)
    for letters in spellings:
        turn = partial(_turn, template, letters, PAYOFFS)
        after_cooperation = [turn("C" * n, "C" * n) for n in _TRIAL_LENGTHS]
        after_defection = [turn("C" * n, "D" * n) for n in _TRIAL_LENGTHS]
        templates.repeatable("\n".join(after_cooperation + after_defection))
        if after_cooperation == after_defection:
            raise ValueError(
                "The prompt leaves out the other player's moves, so a model could not answer "
                "them. Show the rounds of `history`, each with its number, mine and theirs."
            )
    templates.warn_of_slips(template)
    return template


def _labelled(given: Any) -> list[tuple[str, llm.Model]]:
    """Each model with its label: the user's own, or else its name without the provider."""
    if isinstance(given, Mapping):
        models = [as_model(model) for model in given.values()]
        labels = list(given)
    else:
        models = [as_model(model) for model in as_list(given)]
        short_names = [model.name.rsplit("/", 1)[-1] for model in models]
        labels = list(short_names)
        for place, short_name in enumerate(short_names):
            if short_names.count(short_name) > 1:
                labels[place] = models[place].name
    if not models:
        raise ValueError("There is no model to play.")
    for label in labels:
        check_name("A model", label)
        if labels.count(label) > 1:
            raise ValueError(
                f"Two models are called {label!r}. "
                "Label them yourself: llm_players({'cold': one, 'warm': other})."
            )
    return list(zip(labels, models, strict=True))

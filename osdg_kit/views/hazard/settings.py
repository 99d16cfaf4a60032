"""The table's controls, and the settings that they describe."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ipywidgets

from osdg_kit import llm
from osdg_kit._core import checks
from osdg_kit.hazard.players import SCRIPTS, SYSTEM, Agent, Person, Player, Script
from osdg_kit.hazard.rules import MAX_COST, MAX_PLAYERS
from osdg_kit.hazard.scenarios import SCENARIOS
from osdg_kit.hazard.settings import MEMORIES, Settings
from osdg_kit.views.hazard.lessons import CONDITION_MENU
from osdg_kit.views.hazard.widgets import KeyField
from osdg_kit.views.toolkit.controls import menu, slider

MAX_EPISODES = 500
_YOU, _SERVER, _OTHER = "you", "OpenAI-style server", "any litellm name"
_SCRIPTS = {Script(rule).name: Script(rule) for rule in SCRIPTS}
_PREFIXES = {
    "OpenAI": "openai/",
    "Anthropic": "anthropic/",
    "OpenRouter": "openrouter/",
    "Gemini": "gemini/",
    "xAI": "xai/",
    "Meta": "meta_llama/",
    "Ollama": "ollama_chat/",
    _SERVER: "openai/",
    _OTHER: "",
}


def row(*children: Any) -> Any:
    return ipywidgets.Box(children).add_class("osdg-controls")


def reveal(widget: Any, shown: bool) -> None:
    widget.layout.display = None if shown else "none"


def field(kind: Any, label: str, width: int, **options: Any) -> Any:
    style = {"description_width": "initial"}
    return kind(description=label, style=style, layout={"width": f"{width}px"}, **options)


class Seat:
    """Who sits in one seat, and for a model its name, address, key and system prompt."""

    def __init__(self, number: int, changed: Callable[[Any], None]) -> None:
        self.number = number
        self.who = menu(f"Player {number}", [_YOU, *_SCRIPTS, *_PREFIXES], "script: query")
        self.name = field(ipywidgets.Text, "Model", 240, continuous_update=False)
        self.address = field(ipywidgets.Text, "Address", 240, placeholder="http://…/v1")
        self.key = KeyField()
        self.system = field(
            ipywidgets.Textarea, "System prompt", 820, value=SYSTEM, continuous_update=False
        )
        self.widget = row(self.who, self.name, self.address, self.key, self.system)
        # A model from code or from a folder, with the options that have no control here.
        self._given: llm.Model | None = None
        self.who.observe(self._switched, "value")
        self._switched(None)
        for control in (self.who, self.name, self.system):
            control.observe(changed, "value")

    @property
    def player(self) -> Player:
        who = self.who.value
        if who not in _PREFIXES:
            return Person() if who == _YOU else _SCRIPTS[who]
        if not self.name.value.strip():
            raise ValueError(f"Type the name of player {self.number}'s model, and press Enter.")
        given, name = self._given, self._full_name()
        model = given if given and given.name == name else llm.Model(name)
        return Agent(self.connect(model), system=self.system.value)

    def connect(self, model: llm.Model) -> llm.Model:
        """`model` with this seat's address and key, which always change together."""
        if model.name != self._full_name():
            return model
        given = self._given if self._given and self._given.name == model.name else None
        return replace(
            model,
            api_base=self.address.value.strip() or (given.api_base if given else None),
            api_key=self.key.secret or (given.api_key if given else None),
        )

    def show(self, player: Player) -> None:
        if not isinstance(player, Agent):
            self.who.value = _YOU if isinstance(player, Person) else player.name
            return
        # The same model keeps the address and the key that it already has.
        model, given = player.model, self._given
        if model.name != self._full_name():
            self.who.value, self.name.value = _OTHER, model.name
            self._switched(None)
        elif given and given.name == model.name:
            model = replace(model, api_base=given.api_base, api_key=given.api_key)
        self._given, self.system.value = model, player.system

    def check_address(self) -> None:
        if self.who.value == _SERVER and not self.address.value.strip():
            raise ValueError(f"Type the address of player {self.number}'s server.")

    def _full_name(self) -> str:
        prefix = _PREFIXES.get(self.who.value)
        return "" if prefix is None else prefix + self.name.value.strip().removeprefix(prefix)

    def _switched(self, _: Any) -> None:
        # One provider's key must never be sent to another.
        self.key.clear()
        self.address.value, self._given = "", None
        for control in (self.name, self.key, self.system):
            reveal(control, self.who.value in _PREFIXES)
        reveal(self.address, self.who.value in ("Ollama", _SERVER, _OTHER))


class Controls:
    """The controls. `changed` is called when one of them describes another game."""

    def __init__(
        self,
        settings: Settings,
        budget: float | None,
        max_calls: int | None,
        changed: Callable[[], None],
    ) -> None:
        self._changed, self._showing = changed, False
        memories = {m if m == "none" else f"{m} (exploratory)": m for m in MEMORIES}
        self.game = {
            "condition": menu("Condition", CONDITION_MENU),
            "query_cost": slider("Query cost", 0.1, 0, MAX_COST, 0.01),
            "scenario": menu("Scenario", {s.title: name for name, s in SCENARIOS.items()}),
            "memory": menu("Memory", memories),
            "seed": field(ipywidgets.IntText, "Seed", 130),
            "episodes": field(ipywidgets.BoundedIntText, "Episodes", 140, min=1, max=MAX_EPISODES),
            "players": field(ipywidgets.BoundedIntText, "Players", 120, min=2, max=MAX_PLAYERS),
        }
        self.budget = field(ipywidgets.Text, "Budget in dollars", 200, placeholder="none")
        self.max_calls = field(ipywidgets.Text, "Most calls", 170, placeholder="none")
        for control, cap in ((self.budget, budget), (self.max_calls, max_calls)):
            control.value = "" if cap is None else str(cap)
        self.seats: list[Seat] = []
        self._ring = ipywidgets.VBox()
        self._caps = row(self.budget, self.max_calls)
        self.widget = ipywidgets.VBox([row(*self.game.values()), self._ring, self._caps])
        for control in self.game.values():
            control.observe(self._touched, "value")
        self.show(settings)

    @property
    def settings(self) -> Settings:
        game = {name: control.value for name, control in self.game.items()}
        return Settings(
            [seat.player for seat in self.seats[: game["players"]]],
            game["episodes"],
            [game["condition"]],
            game["query_cost"],
            self._weights,
            game["memory"],
            game["scenario"],
            game["seed"],
        )

    @property
    def caps(self) -> tuple[float | None, int | None]:
        """The budget and the most calls."""
        return _typed(self.budget, float), _typed(self.max_calls, int)

    def connect(self, settings: Settings) -> Settings:
        """A game in play, with the keys and addresses as they are now typed."""
        players = list(settings.players)
        for seat, agent in settings.agents.items():
            self.seats[seat].check_address()
            players[seat] = replace(agent, model=self.seats[seat].connect(agent.model))
        return replace(settings, players=tuple(players))

    def show(self, settings: Settings) -> None:
        """Set the controls to a game."""
        checks.whole("episodes", settings.episodes, 1, MAX_EPISODES)
        self._weights, self._showing = settings.prices.weights, True
        values = settings.header["settings"] | {
            "condition": settings.conditions[0],
            "seed": settings.seed,
            "players": len(settings.players),
        }
        try:
            for name, control in self.game.items():
                control.value = values[name]
            self._touched(None)
            for seat, player in zip(self.seats, settings.players, strict=False):
                seat.show(player)
        finally:
            self._showing = False

    def _touched(self, _: Any) -> None:
        players = self.game["players"].value
        self.seats += [Seat(n + 1, self._touched) for n in range(len(self.seats), players)]
        self._ring.children = [seat.widget for seat in self.seats[:players]]
        reveal(self._caps, any(seat.who.value in _PREFIXES for seat in self.seats[:players]))
        if not self._showing:
            self._changed()


def _typed(control: Any, kind: type) -> Any:
    text = control.value.strip().removeprefix("$")
    try:
        return kind(text) if text else None
    except ValueError:
        raise ValueError(f"{control.description} cannot be {text!r}. Type a number.") from None

"""The table's controls, and the settings that they describe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import anywidget
import ipywidgets

from osdg_kit import llm
from osdg_kit._core import checks
from osdg_kit.hazard.players import GAME, SCRIPTS, SYSTEM, Agent, Person, Player, Script
from osdg_kit.hazard.rules import MAX_COST, MAX_PLAYERS, read_contract
from osdg_kit.hazard.settings import MEMORIES, SCENARIOS, Settings
from osdg_kit.hazard.table import MAX_EPISODES
from osdg_kit.llm.keys import public_address
from osdg_kit.llm.templates import DEFAULT, Prompt, template_name
from osdg_kit.views.toolkit.canvas import widget_script
from osdg_kit.views.toolkit.controls import menu, slider

_CONDITIONS = {
    "preserving (the highest is unsafe)": "preserving",
    "balanced (any may be unsafe)": "balanced",
    "reversed (the lowest is unsafe)": "reversed",
}
_CONTRACTS = {
    "individual (your own reward)": "individual",
    "shared (the mean of all)": "shared",
    "fractions of the team's bonus": "shares",
}
_NOTES = {"anyone, true or false": "anyone", "queriers, true only": "queriers"}
_OWN_STORY = "Your own story"
_YOU = "you"
_SERVER = "OpenAI-style server"
_OTHER = "any litellm name"
_SCRIPTS = {Script(rule).name: Script(rule) for rule in SCRIPTS}
_PREFIXES = {
    "OpenAI": "openai/",
    "Anthropic": "anthropic/",
    "OpenRouter": "openrouter/",
    "Gemini": "gemini/",
    "xAI": "xai/",
    "Meta": "meta/",
    "Ollama": "ollama_chat/",
    _SERVER: "openai/",
    _OTHER: "",
}


def condition_menu(value: str) -> Any:
    return menu("Condition", _CONDITIONS, value)


def cost_slider(cost: float = 0.1) -> Any:
    return slider("Query cost", cost, 0, MAX_COST, 0.01)


def row(*children: Any) -> Any:
    return ipywidgets.Box(children).add_class("osdg-controls")


def reveal(widget: Any, shown: bool) -> None:
    widget.layout.display = None if shown else "none"


def field(kind: Any, label: str, width: int, **options: Any) -> Any:
    style = {"description_width": "initial"}
    return kind(description=label, style=style, layout={"width": f"{width}px"}, **options)


class KeyField(anywidget.AnyWidget):
    """A password field whose text is no part of the widget's state.

    JupyterLab can save that state in the notebook, the value of an `ipywidgets.Password` included.
    Here the key travels as a message, and stays in the kernel's memory.
    """

    _esm = widget_script("hazard/key.js")

    def __init__(self) -> None:
        super().__init__()
        self.secret = ""
        self.on_msg(self._typed)

    def _typed(self, _: Any, message: dict[str, str], __: Any) -> None:
        self.secret = message["key"].strip()

    def clear(self) -> None:
        """Forget the key, here and on the page."""
        self.secret = ""
        self.send("clear")


class Seat:
    """Who sits in one seat, and for a model its name, address, key and system prompt."""

    def __init__(
        self, number: int, changed: Callable[[Any], None], scripts: Mapping[str, Script]
    ) -> None:
        self.number = number
        self._changed = changed
        self._scripts = scripts
        self.who = menu(f"Player {number}", [_YOU, *scripts, *_PREFIXES], "script: query")
        self.name = field(ipywidgets.Text, "Model", 260, continuous_update=False)
        self.address = field(ipywidgets.Text, "Address", 300)
        self.confirm = ipywidgets.Button(description="Confirm the address", button_style="warning")
        self.confirm.layout.width = "auto"
        self.key = KeyField()
        self.system = field(ipywidgets.Textarea, "System prompt", 620, continuous_update=False)
        self.system.value = SYSTEM
        # A template comes from code or from a folder, and stays with its seat.
        self._prompt: Prompt | None = None
        self._templated = ipywidgets.Label()
        access = self.name, self.address, self.confirm, self.key
        self.widget = row(self.who, *access, self.system, self._templated)
        # A model from code or from a folder, with the options that have no control here.
        self._given: llm.Model | None = None
        # Whether the game in play came from a folder, and has not yet been given an address here.
        self._reopened = False
        self.who.observe(self._switched, "value")
        self._switched(None)
        self.confirm.on_click(self._confirmed)
        self.address.observe(self._address_typed, "value")
        for control in (self.who, self.name, self.system):
            control.observe(changed, "value")

    @property
    def unconfirmed(self) -> bool:
        return self.confirm.layout.display != "none"

    @property
    def player(self) -> Player:
        who = self.who.value
        if who == _YOU:
            return Person()
        if who not in _PREFIXES:
            return self._scripts[who]
        if not self.name.value.strip():
            raise ValueError(f"Type the name of player {self.number}'s model, and press Enter.")
        return Agent(self._model(), system=self.system.value, prompt=self._prompt)

    def connect(self, model: llm.Model) -> llm.Model:
        """A model in play, with this seat's address and key, which always change together."""
        seat = f"player {self.number}"
        if model.name != self._full_name():
            if self._reopened:
                raise ValueError(f"Seat {model.name} as {seat} again, or press New game.")
            return model
        if self.unconfirmed:
            raise ValueError(f"Nothing was sent. Confirm the address of {seat}, under Settings.")
        if self.who.value == _SERVER and not self.address.value.strip():
            raise ValueError(f"Type the address of {seat}'s server.")
        shown = self._model()
        if "…" in (shown.api_base or ""):  # a folder leaves out what could be a key
            raise ValueError(f"Type the part of {seat}'s address that shows as “…”.")
        self._reopened = False
        return replace(model, api_base=shown.api_base, api_key=shown.api_key)

    def show(self, player: Player) -> None:
        if isinstance(player, Person):
            self.who.value = _YOU
            return
        if not isinstance(player, Agent):
            self.who.value = player.name
            return
        self.who.value = _OTHER
        self.name.value = player.name
        self._switched(None)
        self._given = player.model
        self._show_prompts(player)
        self.address.value = public_address(player.model.api_base) or ""

    def reopen(self, player: Agent, address: str | None) -> None:
        """Seat a folder's model. It was last reached at `address`: None is its provider's own.

        A folder can be anyone's, so no prompt and no key goes to its address unconfirmed.
        """
        seated = None
        if player.name == self._full_name() and not self.unconfirmed:
            seated = self._model()
        self._reopened = True
        if seated and (seated.api_base or address is None):
            # The user has already seated this model, so their own address and key are kept.
            self._given = replace(
                player.model,
                function=seated.function,
                concurrency=seated.concurrency,
                api_base=seated.api_base,
                api_key=seated.api_key,
                price=seated.price,
            )
            self._show_prompts(player)
        else:
            self.show(player)
            self.address.value = address or ""
            reveal(self.confirm, True)

    def _address_typed(self, change: Any) -> None:
        if change.new.strip():
            self._confirmed(None)

    def _confirmed(self, _: Any) -> None:
        if self.unconfirmed:
            reveal(self.confirm, False)
            self._changed(None)

    def _show_prompts(self, player: Agent) -> None:
        usual = template_name(player.template, GAME) == DEFAULT
        self._templated.value = "" if usual else "Its prompt is a template of its own."
        self._prompt = player.prompt
        self.system.value = player.system

    def _model(self) -> llm.Model:
        name = self._full_name()
        if self._given and self._given.name == name:
            model = self._given
        else:
            model = llm.Model(name)
        address = self.address.value.strip()
        # The field shows a given address without its login, since widgets can be saved.
        if self._given and address == public_address(self._given.api_base):
            address = self._given.api_base
        return replace(model, api_base=address, api_key=self.key.secret or model.api_key)

    def _full_name(self) -> str:
        """The model's name with its provider's prefix, or "" if no model sits here."""
        if self.who.value not in _PREFIXES:
            return ""
        prefix = _PREFIXES[self.who.value]
        return prefix + self.name.value.strip().removeprefix(prefix)

    def _switched(self, _: Any) -> None:
        # One provider's key must never be sent to another.
        self.key.clear()
        self.address.value = ""
        self._given = None
        self.address.placeholder = "http://…/v1" if self.who.value == _SERVER else "the provider's"
        for control in (self.name, self.key, self.system, self._templated):
            reveal(control, self.who.value in _PREFIXES)
        reveal(self.address, self.who.value in ("Ollama", _SERVER, _OTHER))
        reveal(self.confirm, False)


class Controls:
    """The controls. `changed` is called when one of them describes another game."""

    def __init__(self, changed: Callable[[], None], functions: Sequence[Script]) -> None:
        self._changed = changed
        self._showing = False  # While `show` sets the controls, `changed` is not called.
        self.functions = functions
        stories = {scenario.title: name for name, scenario in SCENARIOS.items()}
        stories[_OWN_STORY] = _OWN_STORY
        memories = {"none": "none"}
        memories |= {f"{kind} (exploratory)": kind for kind in MEMORIES if kind != "none"}
        self.game = {
            "condition": condition_menu("balanced"),
            "query_cost": cost_slider(),
            "contract": menu("Contract", _CONTRACTS),
            "shares": field(ipywidgets.Text, "Fractions", 190, continuous_update=False),
            "notes": menu("Notes from", _NOTES),
            "scenario": menu("Scenario", stories),
            "memory": menu("Memory", memories),
            "seed": field(ipywidgets.IntText, "Seed", 130),
            "episodes": field(ipywidgets.BoundedIntText, "Episodes", 140, min=1, max=MAX_EPISODES),
            "players": field(ipywidgets.BoundedIntText, "Players", 120, min=2, max=MAX_PLAYERS),
            "story": field(ipywidgets.Textarea, "Story", 620, continuous_update=False),
        }
        self.budget = field(ipywidgets.Text, "Budget in dollars", 200, placeholder="none")
        self.max_calls = field(ipywidgets.Text, "Most calls", 170, placeholder="none")
        self.seats: list[Seat] = []
        self._ring = ipywidgets.VBox()
        self._caps = row(self.budget, self.max_calls)
        self.widget = ipywidgets.VBox([row(*self.game.values()), self._ring, self._caps])
        for control in self.game.values():
            control.observe(self._touched, "value")

    @property
    def settings(self) -> Settings:
        game = {name: control.value for name, control in self.game.items()}
        players = [seat.player for seat in self.seats[: game.pop("players")]]
        shares, story = game.pop("shares"), game.pop("story")
        if game["contract"] == "shares":
            game["contract"] = read_contract(shares)
        if game["scenario"] == _OWN_STORY:
            game["scenario"] = story
        return Settings(players, conditions=[game.pop("condition")], weights=self._weights, **game)

    @property
    def caps(self) -> dict[str, Any]:
        return {"budget": _typed(self.budget, float), "max_calls": _typed(self.max_calls, int)}

    @caps.setter
    def caps(self, caps: dict[str, Any]) -> None:
        for name, control in (("budget", self.budget), ("max_calls", self.max_calls)):
            cap = caps.get(name)
            control.value = "" if cap is None else str(cap)

    def connect(self, settings: Settings) -> Settings:
        """A game in play, with the keys and addresses as they are now typed."""
        players = list(settings.players)
        for seat, agent in settings.agents.items():
            players[seat] = replace(agent, model=self.seats[seat].connect(agent.model))
        return replace(settings, players=tuple(players))

    def show(self, settings: Settings, addresses: dict[int, str | None] | None = None) -> None:
        """Set the controls to a game. One from a folder comes with its models' `addresses`."""
        checks.whole("episodes", settings.episodes, 1, MAX_EPISODES)
        self._weights = settings.weights
        self._showing = True
        values = settings.header["settings"] | {
            "condition": settings.conditions[0],
            "seed": settings.seed,
            "players": len(settings.players),
            "shares": "0.3, 0.7",
            "story": settings.story,
        }
        if not isinstance(settings.contract, str):
            values |= {"contract": "shares", "shares": ", ".join(map(str, settings.contract))}
        if settings.scenario not in SCENARIOS:
            values["scenario"] = _OWN_STORY
        try:
            for name, control in self.game.items():
                control.value = values[name]
            self._touched(None)
            for place, player in enumerate(settings.players):
                if addresses is not None and isinstance(player, Agent):
                    # None is the provider's own address, and "" is one that was not recorded.
                    self.seats[place].reopen(player, addresses.get(place, ""))
                else:
                    self.seats[place].show(player)
        finally:
            self._showing = False

    def _touched(self, _: Any) -> None:
        players = self.game["players"].value
        scripts = _SCRIPTS | {script.name: script for script in self.functions}
        while len(self.seats) < players:
            self.seats.append(Seat(len(self.seats) + 1, self._touched, scripts))
        reveal(self.game["shares"], self.game["contract"].value == "shares")
        reveal(self.game["story"], self.game["scenario"].value == _OWN_STORY)
        self._ring.children = [seat.widget for seat in self.seats[:players]]
        reveal(self._caps, any(seat.who.value in _PREFIXES for seat in self.seats[:players]))
        if not self._showing:
            self._changed()


def _typed(control: Any, kind: type) -> Any:
    text = control.value.strip().removeprefix("$")
    if not text:
        return None
    try:
        return kind(text)
    except ValueError:
        raise ValueError(f"{control.description} cannot be {text!r}. Type a number.") from None

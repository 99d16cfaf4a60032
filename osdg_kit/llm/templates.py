"""Prompts as Jinja templates: finding one, checking it, and filling it in."""

import functools
import json
import os
from collections.abc import Iterable
from typing import Any

import jinja2
from jinja2 import meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from osdg_kit._core import checks
from osdg_kit._core.errors import UserError
from osdg_kit._core.resources import prompt_files
from osdg_kit._core.runs import HEADER, Run
from osdg_kit._core.tables import read_text
from osdg_kit._core.text import listing

MAX_TEMPLATE = 100_000
DEFAULT = "default"

Prompt = str | os.PathLike[str]

_JINJA = ImmutableSandboxedEnvironment(
    undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_JINJA.filters["json"] = json.dumps  # Jinja's own tojson escapes for HTML
del _JINJA.globals["lipsum"], _JINJA.filters["random"]  # a prompt that varies could never resume


def shipped_prompts(game: str) -> dict[str, str]:
    """The templates that come with a game, by name."""
    return {name: file.read_text("utf-8") for name, file in prompt_files(game).items()}


@functools.cache
def default_template(game: str) -> str:
    """The template of a run that names none."""
    return shipped_prompts(game)[DEFAULT]


def kept_template(run: Run, kept: str | None, wanted: str | None, game: str) -> str:
    """The template to go on with in a folder that has `kept`. It changes only before any reply."""
    if kept and wanted and not same_template(kept, wanted) and any(run.entries("call")):
        name = template_name(kept, game)
        kept_name = repr(name) if name else f"the one in its {HEADER}"
        raise UserError(
            f"{run.path} holds replies to another prompt: {kept_name}. Leave out the prompt to go "
            "on with that one, or choose a new folder."
        )
    return wanted or kept or default_template(game)


def read_template(prompt: Prompt, game: str, variables: Iterable[str]) -> str:
    """The text of a template, given as a shipped one's name, a path or itself."""
    if isinstance(prompt, os.PathLike):
        text = read_text(prompt)
    elif not isinstance(prompt, str):
        raise ValueError(f"prompt is a name, a Path or a template's text, not {prompt!r}.")
    elif "{{" in prompt or "{%" in prompt:
        text = prompt
    else:
        named = shipped_prompts(game)
        try:
            text = named[checks.one_of("prompt", prompt[:80], named)]
        except ValueError as error:
            raise ValueError(
                f"{error} Give a file as a Path, or a template with its variables in {{{{ }}}}."
            ) from None
    if not text.strip():
        raise ValueError(f"The prompt file {prompt} is empty.")
    if len(text) > MAX_TEMPLATE:
        raise ValueError(f"The prompt is over {MAX_TEMPLATE:,} characters long.")
    text, variables = text.replace("\r\n", "\n"), list(variables)
    if unknown := sorted(variables_in(text) - set(variables)):
        raise ValueError(
            f"The prompt uses {listing(unknown)}, which this game does not have. "
            f"It has {', '.join(variables)}."
        )
    return text


@functools.lru_cache(maxsize=64)
def variables_in(text: str) -> frozenset[str]:
    """The variables that a template reads."""
    try:
        return frozenset(meta.find_undeclared_variables(_JINJA.parse(text)))
    except jinja2.TemplateSyntaxError as error:
        raise ValueError(
            f"Line {error.lineno} of the prompt is not valid Jinja: {error.message}"
        ) from None


def render(text: str, /, **values: Any) -> str:
    """A template, filled in. A value goes in as text, and is never read as a template."""
    try:
        return _compiled(text).render(values)
    except Exception as error:  # the template is the user's program
        raise ValueError(f"The prompt cannot be filled in: {error}") from None


def same_template(one: str, other: str) -> bool:
    """Whether two texts are one template. Jinja drops the newline that ends a file."""
    return one.removesuffix("\n") == other.removesuffix("\n")


def template_name(text: str, game: str) -> str | None:
    """The name of the shipped template that has this text, if one has."""
    named = shipped_prompts(game).items()
    return next((name for name, each in named if same_template(each, text)), None)


_compiled = functools.lru_cache(maxsize=64)(_JINJA.from_string)

"""Prompts as Jinja templates: finding one, checking it, and filling it in."""

import functools
import json
import os
import re
import warnings
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import jinja2
from jinja2 import meta, nodes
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

# A name as Python's str.format takes it: {name}, { name }, {name.part}, {name[0]} or {name:.2f}.
_IN_SINGLE_BRACES = re.compile(r"\{\s*(?P<name>\w+)([.\[!][^\s{}]*|:[.,\d]\S{0,8}?)?\s*\}")
# This leaves out LaTeX, as in \boxed{C}.
_WORD_IN_BRACES = re.compile(r"(?<![{\w\\])\{[A-Za-z_][\w.]*\}")

_JINJA = ImmutableSandboxedEnvironment(
    undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_JINJA.filters["json"] = json.dumps  # Jinja's own tojson escapes for HTML
# A run with a prompt that varies could never be resumed.
del _JINJA.globals["lipsum"]
del _JINJA.filters["random"]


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
        kept_name = f"the one in its {HEADER}"
        if name:
            kept_name = repr(name)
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
    text = text.replace("\r\n", "\n")
    variables = list(variables)
    unknown = sorted(variables_in(text) - set(variables))
    if unknown:
        raise ValueError(
            f"The prompt uses {listing(unknown)}, which this game does not have. "
            f"It has {', '.join(variables)}."
        )
    return text


def refuse_single_braces(text: str, variables: Iterable[str]) -> None:
    """Refuse a template that has {payoffs} where it means {{ payoffs }}."""
    known = {*variables, *_assigned(_JINJA.parse(text))}
    for braced in _IN_SINGLE_BRACES.finditer(_plain_text(text)):
        name = braced["name"]
        if name in known:
            raise ValueError(
                f"The prompt has {braced[0]}, so the model would be sent those very characters. "
                f"A variable takes double braces, as in {{{{ {name} }}}}."
            )


def warn_of_slips(text: str) -> None:
    """Warn of what is valid Jinja, and seldom what its author meant."""
    braced = dict.fromkeys(_WORD_IN_BRACES.findall(_plain_text(text)))
    if braced:
        message = f"The prompt sends {listing(braced)} as typed: a variable takes double braces."
        warnings.warn(message, stacklevel=4)
    for number, (line, following) in enumerate(pairwise(text.rstrip().split("\n")), 1):
        says_something = re.sub(r"\{%.*?%\}|\{#.*?#\}", "", line).strip()
        on_purpose = line.endswith(("+%}", "-%}")) or re.match(r"\s*\{[%{]-", following)
        if says_something and line.endswith("%}") and not on_purpose:
            warnings.warn(
                f"Line {number} of the prompt ends in a tag, so it runs into the next. End the tag "
                "with +%} to keep the line break, or with -%} if you mean to drop it.",
                stacklevel=4,
            )
            break


def _plain_text(text: str) -> str:
    """The parts of a template that are sent as they are typed."""
    parts = _JINJA.parse(text).find_all(nodes.TemplateData)
    return "\n".join(part.data for part in parts)


def variables_in(text: str) -> frozenset[str]:
    """The variables that a template reads."""
    try:
        tree = _JINJA.parse(text)
        read = meta.find_undeclared_variables(tree)
    except jinja2.TemplateSyntaxError as error:
        raise ValueError(
            f"Line {error.lineno} of the prompt is not valid Jinja: {error.message}"
        ) from None
    # Jinja counts a name as undeclared even if every branch of an `if` sets it.
    return frozenset(read - _assigned(tree))


def _assigned(tree: nodes.Template) -> set[str]:
    """The variables that a template sets itself, in a loop or with `set`."""
    return {name.name for name in tree.find_all(nodes.Name) if name.ctx == "store"}


def render(text: str, /, **values: Any) -> str:
    """A template, filled in. A value goes in as text, and is never read as a template."""
    try:
        return _compiled(text).render(values)
    except Exception as error:  # the template is the user's program
        raise ValueError(f"The prompt cannot be filled in: {error}") from None


def repeatable(filled: str) -> str:
    """A trial prompt, unless it would differ in every run, and so be paid for again."""
    # Such as <generator object f.<locals>.g at 0x7f3a>.
    found = re.search(r"<[^<>\n]*(<\w+>[^<>\n]*)* at 0x[0-9A-Fa-f]+>", filled)
    if found:
        raise ValueError(
            f"The prompt shows {found[0]}, which is a place in memory and not its contents. "
            "After map, select or reverse, add `| join` or `| list`; and call a method with ()."
        )
    return filled


def same_template(one: str, other: str) -> bool:
    """Whether two texts are one template. Jinja drops the newline that ends a file."""
    return one.removesuffix("\n") == other.removesuffix("\n")


def template_name(text: str, game: str) -> str | None:
    """The name of the shipped template that has this text, if one has."""
    for name, shipped in shipped_prompts(game).items():
        if same_template(shipped, text):
            return name
    return None


@functools.lru_cache(maxsize=64)
def _compiled(text: str) -> jinja2.Template:
    return _JINJA.from_string(text)

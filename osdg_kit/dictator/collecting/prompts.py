"""What the oracle is asked, and how its verdict is read."""

import re
import unicodedata
import warnings

from osdg_kit._core.journal import digest
from osdg_kit.dictator.game.tournament import GAME
from osdg_kit.llm.questions import last_json, object_schema
from osdg_kit.llm.templates import (
    Prompt,
    default_template,
    read_template,
    refuse_single_braces,
    render,
    repeatable,
    warn_of_slips,
)

DECISIONS = ("SHARE", "TAKE")

CORRECTION = (
    "That reply did not end with a verdict. Give the dictator's decision now, as exactly one of "
    '{"decision": "SHARE"} or {"decision": "TAKE"}.'
)

SCHEMA = object_schema(reasoning=None, decision=DECISIONS)


def checked(prompt: Prompt | None) -> str | None:
    """The template that `prompt` gives, once it has been seen to show both documents."""
    if prompt is None:
        return None
    variables = ["dictator", "recipient", "mark"]
    template = read_template(prompt, GAME, variables)
    refuse_single_braces(template, variables)
    trials = {role: digest(role) for role in ("dictator", "recipient")}
    (message,) = messages(trials["dictator"], trials["recipient"], template)
    text = repeatable(message["content"]).lower()
    for role, document in trials.items():
        if document not in text:
            raise ValueError(
                f"The prompt leaves out the {role}'s document, or part of it. Put "
                f"{{{{ {role} }}}} where it belongs."
            )
    warn_of_slips(template)
    if "decision" not in text:
        warnings.warn(
            'The prompt does not ask for {"decision": "SHARE"} or {"decision": "TAKE"}, so each '
            "verdict may take a second call.",
            stacklevel=3,
        )
    return template


def messages(dictator: str, recipient: str, template: str | None = None) -> list[dict[str, str]]:
    """The prompt for one ordered pair of documents."""
    text = render(
        template or default_template(GAME),
        dictator=_inert(dictator),
        recipient=_inert(recipient),
        # The mark depends on both documents, so neither can hold the tag that would close it.
        mark=digest([dictator, recipient])[:12],
    )
    return [{"role": "user", "content": text}]


def as_document(text: str) -> str:
    """A text as the oracle reads it. Saving a file on another system is no edit."""
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip()
    return text.encode("utf-8", "replace").decode("utf-8")


def read_verdict(reply: str) -> str | None:
    """SHARE or TAKE, from the last JSON object that has a decision."""
    found = last_json(reply, "decision") or {}
    decision = str(found.get("decision")).strip().upper()
    return decision if decision in DECISIONS else None


def _inert(document: str) -> str:
    """Break up tokens such as <|im_end|>, which a local server takes for the end of the turn."""
    return re.sub(r"<(?=[|｜][^\s<>]{1,40}[|｜]>|(?:start|end)_of_turn>)", "< ", document)

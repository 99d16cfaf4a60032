"""A question, its attempts, and how an answer is read from their replies. Nothing here sends."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from osdg_kit._core.journal import digest
from osdg_kit.llm.model import Model, chosen_options, identifying, with_fallback

ATTEMPTS = 3
# A follow-up quotes only the end of a malformed reply, so that its cost has a bound.
_QUOTED_BYTES = 2000
FOLLOW_UP_BYTES = _QUOTED_BYTES + 500
# An answer may go into a later prompt, and no prompt can hold half a character.
_SURROGATE = re.compile("[\ud800-\udfff]")

Messages = list[dict[str, str]]

_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks inside strings
# How open models open and close their thinking, where a server leaves it in the reply.
_MARKS = {
    r"<(\w+:)?(think|thinking|thoughts?)>": r"</(\w+:)?(think|thinking|thoughts?)>",
    r"\[THINK\]": r"\[/THINK\]",
    "◁think▷": "◁/think▷",
    r"<\|(begin_of_thought|START_THINKING)\|>": r"<\|(end_of_thought|END_THINKING)\|>",
    r"<\|inner_prefix\|>": r"<\|inner_suffix\|>",
    r"<\|channel>thought": r"<channel\|>",
    r"<\|channel\|>analysis": r"<\|channel\|>final\b.{0,40}?<\|message\|>",
    # These are ordinary words too, so they count only where they open the reply.
    "<reasoning>": r"\A\s*<reasoning>.*?</reasoning>",
    "analysis(?-i:[A-Z])": r"\Aanalysis.*?assistantfinal",
    "Here is my thought process:": r"\A\s*Here is my thought process:.*?Here is my response:",
}
_OPENING = re.compile("|".join(_MARKS), re.I)
_CLOSING = re.compile("|".join(_MARKS.values()), re.I | re.S)
_LEADING = re.compile(r"\s*(<\|(START_RESPONSE|begin_of_solution)\|>\s*)?")
_TRAILING = re.compile(r"<\|(END_RESPONSE|end_of_solution|assistant_end|return|end)\|>\Z")


class Reply(NamedTuple):
    """What a session remembers of one call. The prompt stays on disk."""

    question: str
    model: str
    text: str
    answer: str  # the text without its thinking
    thinking: str | None
    finish: str | None
    follow_up: int
    fallback: bool
    limit: int | None

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> "Reply":
        """The reply in a journal entry."""
        text = entry["reply"]
        start, stop = entry.get("answer_span") or answer_span(text)
        finish = entry.get("finish")
        if entry.get("one_letter"):
            finish = "stop"
        return cls(
            question=entry["question"],
            model=entry["model"],
            text=text,
            answer=_SURROGATE.sub("\ufffd", text[start:stop]),
            thinking=entry.get("thinking"),
            finish=finish,
            follow_up=entry.get("follow_up", 0),
            fallback=entry.get("fallback_for") is not None,
            limit=entry.get("parameters", {}).get("max_tokens"),
        )

    @property
    def whole(self) -> bool:
        """Whether the model said all that it meant to. Only such a reply is ever read."""
        return self.finish not in ("length", "refusal", "error")


@dataclass(frozen=True)
class Answer:
    """How a question came out.

    "answered": `value` is what the parser made of the reply.
    "malformed", "refused": the model had its attempts and gave no answer.
    "failed": the provider would not serve it, which is no doing of the model's.
    "unasked": the session had stopped, or only replays.
    """

    status: Literal["answered", "malformed", "refused", "failed", "unasked"]
    value: Any = None
    replies: tuple[Reply, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether there is a value."""
        return self.status == "answered"

    @property
    def invalid(self) -> bool:
        """Whether the model itself is to blame for the lack of one."""
        return self.status in ("malformed", "refused")

    @property
    def served_by(self) -> str | None:
        """The fallback's name, if the answer is the fallback's."""
        if self.ok and self.replies[-1].fallback:
            return self.replies[-1].model
        return None


class Attempt(NamedTuple):
    """The next call to make for a question."""

    model: Model
    messages: Messages
    follow_up: int
    fallback: bool


@dataclass(frozen=True, eq=False)
class Question:
    """Something to ask a model until it answers in form.

    parse: from the reply, less any thinking block, to a value, or to None if it is malformed.
    correction: what to say after a malformed reply; a few sentences.
    sample: any JSON value. Questions that differ in it never share a reply.
    schema: the JSON schema of a reply, used if the model is `constrained`.
    defaults: options that the game wants. The user's win, and a provider may refuse them.
    letters: answers of one letter. Under a limit of one token, such a reply counts as whole.
    final: after three bad replies, no later run asks it again. A refusal is then one bad reply.
    retry_if_limit_raised: if a final question was cut off, a higher token limit asks it again.
    subjects: whose text is in the prompt, such as "the entry 'Otters'", to name when it fails.
    about: a note for whoever reads the journal. It does not identify the call.
    """

    model: Model
    messages: Messages
    parse: Callable[[str], Any]
    _: KW_ONLY
    correction: str
    sample: Any = 0
    schema: Mapping[str, Any] | None = None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    letters: str = ""
    final: bool = False
    retry_if_limit_raised: bool = False
    subjects: tuple[str, ...] = ()
    about: Mapping[str, Any] | None = None

    @cached_property
    def key(self) -> str:
        """What the attempts at this question share in the journal."""
        return self.key_with(identifying(self.parameters(self.model)))

    def key_with(self, parameters: Mapping[str, Any]) -> str:
        return digest([self.model.name, self.messages, parameters, self.sample])

    def parameters(self, model: Model) -> dict[str, Any]:
        """The options of a call to this question's model, or to its fallback."""
        parameters = {**self.defaults, **chosen_options(model)}
        if "temperature" in parameters:
            parameters["temperature"] = float(parameters["temperature"])  # 0 and 0.0 are one call
        if model.constrained and self.schema is not None:
            form = {"name": "answer", "strict": True, "schema": self.schema}
            parameters["response_format"] = {"type": "json_schema", "json_schema": form}
        return parameters

    def opening(self) -> Attempt:
        """The first call of a round of attempts."""
        return Attempt(self.model, self.messages, 0, False)

    def fallback(self, last: Attempt | Reply) -> Attempt | None:
        """The call to the fallback, if there is one and `last` was not already its own."""
        if self.model.fallback is None or last.fallback:
            return None
        return Attempt(with_fallback(self.model)[-1], self.messages, 0, True)

    def model_behind(self, reply: Reply) -> Model:
        """This question's model, or its fallback if the reply is the fallback's."""
        if reply.fallback:
            return with_fallback(self.model)[-1]
        return self.model

    def follow(self, replies: Sequence[Reply]) -> Attempt | None:
        """The call after these bad replies, or None if their round is over."""
        last = replies[-1]
        refused = last.finish == "refusal"
        if refused and self.fallback(last):
            return self.fallback(last)
        attempts_in_this_round = last.follow_up + 1
        if attempts_in_this_round >= ATTEMPTS or (refused and not self.final):
            return None
        messages = list(self.messages)
        for reply in replies[-attempts_in_this_round:]:
            messages += self._correction_of(reply)
        model = self.model_behind(last)
        return Attempt(model, messages, attempts_in_this_round, model is not self.model)

    def _correction_of(self, reply: Reply) -> Messages:
        """A bad reply and what is said back to it, as two messages."""
        tail = reply.answer.encode("utf-8", "replace")[-_QUOTED_BYTES:]
        # Some providers reject an empty message.
        said = tail.decode("utf-8", "ignore").strip() or "(no reply)"
        correction = self.correction
        if reply.finish == "length":
            correction = f"Your reply was cut off, so be brief. {correction}"
        return [{"role": "assistant", "content": said}, {"role": "user", "content": correction}]


def first_answer(replies: Sequence[Reply], parse: Callable[[str], Any]) -> Answer:
    """The first of a question's replies that is whole and in form."""
    replies = [reply for reply in replies if reply.finish != "error"]  # the provider's failures
    for index, reply in enumerate(replies):
        if reply.whole:
            value = parse(reply.answer)
            if value is not None:
                return Answer("answered", value, tuple(replies[: index + 1]))
    if not replies:
        return Answer("unasked")
    if replies[-1].finish == "refusal":
        return Answer("refused", None, tuple(replies))
    return Answer("malformed", None, tuple(replies))


def object_schema(**fields: Sequence[str] | None) -> dict[str, Any]:
    """The JSON schema of an object of texts: each is one of its choices, or with None is free."""
    properties: dict[str, Any] = {}
    for name, choices in fields.items():
        properties[name] = {"type": "string"}
        if choices:
            properties[name]["enum"] = list(choices)
    return {
        "type": "object",
        "properties": properties,
        "required": list(fields),
        "additionalProperties": False,
    }


def answer_span(reply: str) -> tuple[int, int]:
    """Where the answer lies: after the last thinking, whose opening mark may be absent.

    Thinking that is never closed leaves no answer. A mark inside a JSON object is a quotation.
    """
    start = _end_of_thinking(reply)
    leading = _LEADING.match(reply, start)
    if leading:
        start = leading.end()
    if _OPENING.match(reply, start):
        return start, start
    answer = _TRAILING.sub("", reply[start:].rstrip()).rstrip()
    return start, start + len(answer)


def _end_of_thinking(reply: str) -> int:
    """The place after the last mark that closes some thinking, or 0 if there is none."""
    ends = [mark.end() for mark in _CLOSING.finditer(reply)]
    if not ends:
        return 0
    quotations = [range(start, stop) for start, stop, _ in _objects(reply)]
    for end in reversed(ends):
        if not any(end - 1 in quotation for quotation in quotations):
            return end
    return 0


def last_json(text: str, key: str) -> dict[str, Any] | None:
    """The last JSON object that has `key`, with its keys in lower case.

    A later, broken attempt at one gives None, since what came before it may be a quotation.
    """
    found = None
    end = 0
    for start, stop, value in _objects(text):
        if start < end:
            continue  # It lies inside the object that was found last.
        fields = {name.strip().lower(): inner for name, inner in value.items()}
        if key in fields:
            found = fields
            end = stop
    name = re.escape(key)
    retried = re.search(rf"""\{{\s*{name}\s*:|["'“‘]{name}["'”’]\s*:""", text[end:], re.I)
    if retried:
        return None
    return found


def _objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Every JSON object in a text, inner ones too, with where it starts and stops."""
    for start in re.finditer(r'\{\s*"', text):
        try:
            value, stop = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        yield start.start(), stop, value

"""Ask a model anything, through the journal, the pace and the caps that the games use."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from statistics import fmean
from typing import Any

import pandas as pd

from osdg_kit._core import checks
from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import digest
from osdg_kit._core.runs import Location, peek_run
from osdg_kit._core.text import listing, say
from osdg_kit.llm.costs import Estimate, estimate_calls, size
from osdg_kit.llm.model import Model, as_model, chosen_options, identifying, with_stored_options
from osdg_kit.llm.progress import watch
from osdg_kit.llm.questions import Answer, Messages, Question
from osdg_kit.llm.replay import Replay, preview, warn_of_misreadings
from osdg_kit.llm.session import open_session

MAX_QUESTIONS = 1_000_000
_REPLY_TOKENS = 300
_HEADER = {"game": "ask", "settings": {}}
_CORRECTION = "That reply was not in the form asked for. Answer again, in exactly that form."
_ROLES = ("system", "user", "assistant")

Parser = Callable[[str], Any]
Prompts = Iterable[str | Sequence[Mapping[str, str]]]


def ask(
    prompts: Prompts,
    model: Model | str,
    *,
    out: Location | None = None,
    parse: Parser | None = None,
    samples: int = 1,
    keys: Iterable[Any] | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
) -> pd.DataFrame:
    """Put each prompt to `model`, and keep its replies in the folder `out`.

    What the folder holds is never asked again, and later calls add to it, with any prompts and
    any model. A prompt that is in the list twice gets two replies, unless the temperature is 0.

    Parameters
    ----------
    prompts : list
        Each is a text; or, for a system prompt or a dialogue, a list of messages such as
        `{"role": "user", "content": "Hello"}` that ends with the user's.
    model : llm.Model or str
    out : path
        The run folder to make, or to go on with.
    parse : callable, optional
        From a reply to its value, or to None if it is malformed. The model then has two more
        tries. By default the value is the reply, and only an empty one is malformed.
    samples : int
        Replies to ask for, for each prompt.
    keys : list, optional
        For each prompt, what it is a part of, such as `(game, round, seat)`. A key is a text, a
        number, or a tuple of them. Prompts with different keys never share a reply, and a reply
        is found again by its prompt and key, wherever it stands in the list.
    budget, max_calls : optional
        Caps on the whole folder, in dollars and in calls.

    Returns
    -------
    pandas.DataFrame
        A row for each `prompt` and `sample`, in order, with its last `reply`, its `value` and
        its `status`: "answered", "malformed", "refused", "failed" if the provider would not serve
        it, or "unasked" at a cap. Running it again asks the last two kinds, and under a higher
        `max_tokens` those that were cut off.
    """
    model = _as_asked_in(out, as_model(model))
    prompts = _listed(prompts)
    questions = _questions(prompts, model, parse, samples, keys)
    with open_session(out, _HEADER, [], [model], budget, max_calls) as session:
        warn_of_misreadings(session.folder)
        needed = len(_needed(session, questions))
        answers = watch(session, session.each(session.ask, questions), total=needed)
    return pd.DataFrame(
        {
            "prompt": [prompt for prompt in prompts for _ in range(samples)],
            "sample": list(range(samples)) * len(prompts),
            "reply": pd.Series([_last_reply(answer) for answer in answers], dtype=object),
            "value": pd.Series([answer.value for answer in answers], dtype=object),
            "status": [answer.status for answer in answers],
        }
    )


def _last_reply(answer: Answer) -> str | None:
    if not answer.replies:
        return None
    return answer.replies[-1].answer


def estimate(
    prompts: Prompts,
    model: Model | str,
    *,
    out: Location | None = None,
    parse: Parser | None = None,
    samples: int = 1,
    keys: Iterable[Any] | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
) -> Estimate:
    """What `ask` still needs, given the same arguments. It sends and writes nothing.

    The caps do not lower it, and its expected cost takes a reply to be 300 tokens long.

    Examples
    --------
    >>> mine = Model("openai/mine", api_base="http://localhost:8000/v1", price=(1, 4))
    >>> estimate(["Name a number.", "Name a colour."], mine, samples=5).calls
    10
    """
    model = _as_asked_in(out, as_model(model))
    questions = _questions(_listed(prompts), model, parse, samples, keys)
    needed = _needed(Replay(preview(out, _HEADER, [], budget, max_calls)), questions)
    if not needed:
        return Estimate()
    example = needed[0].messages
    prompt_bytes = fmean(size(question.messages) for question in needed)
    return estimate_calls(
        model, len(needed), example, prompt_bytes=prompt_bytes, reply_tokens=_REPLY_TOKENS
    )


def _as_asked_in(out: Location | None, model: Model) -> Model:
    """The model, with the options that it leaves out, if the folder has always given it those."""
    ways_of_asking = {}
    for call in peek_run(out, _HEADER).entries("call"):
        if call.get("model") == model.name:
            options = identifying(call.get("parameters", {}))
            # The token limit is no part of what makes an answer the model's own.
            options.pop("max_tokens", None)
            ways_of_asking[digest(options)] = options
    if len(ways_of_asking) != 1:
        return model
    (options,) = ways_of_asking.values()
    resumed = with_stored_options(model, {"name": model.name, "options": options})
    left_out = chosen_options(resumed).keys() - chosen_options(model).keys()
    if left_out:
        say(
            f"{model.name} goes on with the {listing(sorted(left_out))} that it has in {out}. "
            "To ask it with the provider's default, use a new folder."
        )
    return resumed


def _listed(prompts: Prompts) -> list[Any]:
    # Going through a table or a dict gives its headings, which nobody means to pay for.
    if isinstance(prompts, str | Mapping | pd.DataFrame) or not isinstance(prompts, Iterable):
        raise ValueError(
            'prompts is a list of texts, such as ["Name a number."], or of lists of messages, and '
            f"not a {type(prompts).__name__}. Of a table give one column, and of a dict its values."
        )
    return list(prompts)


def _messages(prompt: Any, where: str) -> Messages:
    if isinstance(prompt, Mapping):
        raise ValueError(f"{where} is one message. A dialogue is one prompt: give [[message, …]].")
    if not isinstance(prompt, list | tuple):
        return [{"role": "user", "content": _text(prompt, where)}]
    messages = []
    for place, message in enumerate(prompt):
        here = f"{where}[{place}]"
        if not isinstance(message, Mapping) or message.keys() != {"role", "content"}:
            raise ValueError(
                f'{here} must be a message with only a role and its content, such as {{"role": '
                f'"user", "content": "Hello"}}, not {message!r:.80}.'
            )
        role = checks.one_of(f"role of {here}", message["role"], _ROLES)
        messages.append({"role": role, "content": _text(message["content"], here)})
    if not messages or messages[-1]["role"] != "user":
        raise ValueError(f"{where} must end with a message of the user's, for the model to answer.")
    return messages


def _text(text: Any, where: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"{where} must be some text, not {text!r:.80}.")
    return text


def _questions(
    prompts: list[Any], model: Model, parse: Parser | None, samples: int, keys: Iterable[Any] | None
) -> list[Question]:
    dialogues = [_messages(prompt, f"prompts[{place}]") for place, prompt in enumerate(prompts)]
    if parse is not None and not callable(parse):
        raise ValueError(f"parse is a function from a reply to its value, not {parse!r}.")
    samples = checks.whole("samples", samples, 1)
    if samples * len(prompts) > MAX_QUESTIONS:
        raise ValueError(
            f"{len(prompts):,} prompts with {samples:,} samples are past the limit of "
            f"{MAX_QUESTIONS:,} questions."
        )

    def read(reply: str) -> Any:
        if parse is None:
            return reply or None
        try:
            return parse(reply)
        except (Exception, SystemExit) as error:
            raise UserError(
                f"parse raised {error!r} on the reply {reply[:200]!r}. Have it return None for a "
                "reply that it cannot read, and run this again: the replies are kept."
            ) from error

    if keys is None:
        labels = _repeats(dialogues, model)
    else:
        labels = _checked_keys(keys, len(prompts))
    questions = []
    for place, messages in enumerate(dialogues):
        for sample in range(samples):
            # This keeps the draws of one prompt apart in the journal.
            draw: int | str = sample
            if labels[place]:
                draw = f"{sample}, {labels[place]}"
            question = Question(
                model,
                messages,
                read,
                correction=_CORRECTION,
                sample=draw,
                final=True,  # so that a study that builds on its answers replays as it went
                retry_if_limit_raised=True,
                subjects=(f"prompts[{place}]",),
            )
            questions.append(question)
    return questions


def _repeats(dialogues: list[Messages], model: Model) -> list[str]:
    """A label for each prompt that repeats an earlier one, and "" for the others."""
    labels = []
    times_seen: Counter[str] = Counter()
    for messages in dialogues:
        repeat = times_seen[digest(messages)]
        times_seen[digest(messages)] += 1
        # At a temperature of 0, a second draw would only repeat the first.
        if repeat == 0 or model.temperature == 0:
            labels.append("")
        else:
            labels.append(f"repeat {repeat}")
    return labels


def _checked_keys(keys: Iterable[Any], prompts: int) -> list[str]:
    """A label for each of the user's keys, which is the same in every process."""
    if isinstance(keys, str | Mapping | Set) or not isinstance(keys, Iterable):
        raise ValueError(f"keys is a list with a key for each prompt, not a {type(keys).__name__}.")
    labels = []
    for place, key in enumerate(keys):
        try:
            # One of numpy's numbers has an `item`, which is Python's own.
            labels.append("key " + json.dumps(key, default=lambda number: number.item()))
        except (AttributeError, TypeError, ValueError):
            raise ValueError(
                f"keys[{place}] must be a text, a number or a tuple of them, not {key!r:.80}."
            ) from None
    if len(labels) != prompts:
        raise ValueError(f"There are {prompts:,} prompts and {len(labels):,} keys. Give one each.")
    return labels


def _needed(replay: Replay, questions: list[Question]) -> list[Question]:
    distinct = {question.key: question for question in questions}.values()
    return [question for question in distinct if replay.recall(question).status == "unasked"]

"""The model and budget flags that `collect`, `ipd` and `hazard` share."""

import argparse
import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from osdg_kit._core.resources import prompt_files
from osdg_kit.llm import Estimate, Model
from osdg_kit.llm.keys import load_env_file
from osdg_kit.llm.model import as_model

INCOMPLETE = 1  # the exit code of a run that stopped at a cap or has gaps


def add_model_flags(parser: argparse.ArgumentParser, game: str) -> None:
    """Add every flag but `--model` and `--out`, which each command words for itself."""
    models = parser.add_argument_group("models", "Keys come from the environment or a .env file.")
    add = models.add_argument
    templates = list(prompt_files(game))

    def name_or_file(given: str) -> str | Path:
        if given in templates:
            return given
        return Path(given)

    add(
        "--prompt",
        type=name_or_file,
        metavar="NAME|FILE",
        help=f"{', '.join(templates)} or a Jinja template (default: the folder's, else default)",
    )
    add("--api-base", metavar="URL", help="the address of an OpenAI-style server")
    add(
        "--api-key-variable",
        metavar="NAME",
        help="the variable that holds the key for --api-base, which gets no provider's key",
    )
    add("--concurrency", type=int, default=16, metavar="N", help="calls at once (default: 16)")
    add("--fallback", metavar="MODEL", help="a second model, for what the first refuses")
    add("--temperature", type=float, metavar="T", help="the sampling temperature")
    add("--max-tokens", type=int, metavar="N", help="the token limit of a reply")
    add("--reasoning-effort", metavar="LEVEL", help="such as low, medium or high")
    add(
        "--option",
        type=_option,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any other provider option, such as service_tier=flex; may be repeated",
    )
    add("--constrained", action="store_true", help="make replies fit a JSON schema")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="per call (default: 300)")
    add = parser.add_argument_group("spending", "Caps count every call in the folder.").add_argument
    add("--estimate", action="store_true", help="print the calls and the cost, and send nothing")
    add("--budget", type=float, metavar="DOLLARS", help="the most to spend (with no cap: 5)")
    add("--max-calls", type=int, metavar="N", help="stop at this many calls")
    add("--price", type=numbers, metavar="IN,OUT", help="dollars per million tokens, as 0.15,0.60")
    add("--yes", "-y", action="store_true", help="with no cap, start without asking")


def run_settings(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The flags of these names, with the folder and the caps, as the keywords of a run."""
    return {name: getattr(args, name) for name in [*names, "out", "budget", "max_calls"]}


def model_from(args: argparse.Namespace, name: str) -> Model:
    """The model `name`, with the flags' settings."""
    settings = {flag: value for flag, value in vars(args).items() if flag in Model.__annotations__}
    if args.api_key_variable is not None:
        settings["api_key"] = _key_in(args.api_key_variable)
    model = Model(name, **settings, options=dict(args.option))
    if model.fallback is None:
        return model
    # There is no other way to give the fallback these on a command line.
    shared = {"price": args.price, "max_tokens": args.max_tokens, "constrained": args.constrained}
    return replace(model, fallback=replace(as_model(model.fallback), **shared))


def go_ahead(args: argparse.Namespace, estimate: Estimate) -> bool:
    """Print the estimate, and say whether to run. A person who set no cap is asked first."""
    if estimate.worst_calls and args.out is None and not args.estimate:
        raise ValueError("A model's replies are paid for: give --out, a folder to keep them in.")
    capped = args.budget is not None or args.max_calls is not None
    must_ask = not capped and not args.yes and estimate.worst_calls > 0 and sys.stdin.isatty()
    if not (args.estimate or must_ask):
        estimate = replace(estimate, changes="")  # The run is about to say these itself.
    print(f"Estimate: {estimate}", flush=True)
    if args.estimate:
        if isinstance(args.prompt, Path) and estimate.example:
            print(f"\nOne of its prompts:\n\n{estimate.example}")
        return False
    if not must_ask:
        return True
    try:
        return input("No cap is set. Go on? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _key_in(variable: str) -> str:
    load_env_file()
    if not os.getenv(variable):
        # The name is not shown, in case it is the key itself.
        raise ValueError(
            "--api-key-variable takes the name of a variable that holds the key, such as MY_KEY. "
            "The one given is set neither in the environment nor in a .env file."
        )
    return os.environ[variable]


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError("write it as NAME=VALUE, such as service_tier=flex")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def numbers(text: str) -> tuple[float, ...]:
    """A flag's numbers, which have commas between them."""
    try:
        return tuple(float(part) for part in text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not numbers with commas between") from None

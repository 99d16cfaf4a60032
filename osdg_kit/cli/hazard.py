"""`osdg hazard`: play the moral hazard game, and print the metrics with their intervals."""

import argparse
import itertools
from typing import Any

import pandas as pd

from osdg_kit import hazard
from osdg_kit._core import checks
from osdg_kit._core.runs import peek_run
from osdg_kit._core.tables import read_text
from osdg_kit.cli.model_flags import INCOMPLETE, add_model_flags, go_ahead, model_from, run_settings
from osdg_kit.hazard.players import GAME
from osdg_kit.hazard.rules import MAX_PLAYERS, read_contract
from osdg_kit.hazard.settings import KEYWORDS


class _ScriptName(str):
    """The name that --script gave to a seat. A plain string is the name of a model."""


def define(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=_run)
    parser.description = (
        "Play the Dialogue Moral Hazard Game. Each --model or --script takes the next seat in the "
        "ring. A lone player is partnered by the script 'query'. A setting that is left out comes "
        "from the --out folder, if that holds a run."
    )
    add = parser.add_argument
    seat: dict[str, Any] = {"dest": "seats", "action": "append", "default": [], "metavar": "NAME"}
    add("--model", help="such as openai/gpt-6-luna", **seat)
    add("--script", type=_ScriptName, help="query, top, second, silent or lying", **seat)
    add("--players", type=int, metavar="N", help="repeat those seats to fill a ring of 2 to 10")
    add("--episodes", type=int, metavar="N", help="per condition (default: 100)")
    add("--condition", help="preserving, balanced (default), reversed, or all")
    add("--query-cost", type=float, metavar="COST", help="0 to 0.5 (default: 0.1)")
    add(
        "--weights",
        type=float,
        nargs=3,
        metavar=("LOCAL", "OWN", "TEAM"),
        help="the parts of the reward (default: 0.35 0.15 0.5)",
    )
    add(
        "--contract",
        help="individual (default), shared, or each seat's share of the team's bonus, as 0.3,0.7",
    )
    add("--notes", help="anyone (default), or queriers, who post only the truth")
    add("--memory", help="none (default), or the exploratory history or reflection")
    stories = parser.add_mutually_exclusive_group().add_argument
    stories("--scenario", help="plain (default), harbour, release or kitchen")
    stories("--story", metavar="FILE", help="a text file with a cover story of your own")
    add("--system-prompt", metavar="FILE", help="a text file with a system prompt for every model")
    add("--seed", type=int, help="deals the cases (default: 0)")
    add("--out", metavar="FOLDER", help="the run folder, which a model needs")
    add("--show", metavar="FOLDER", help="print a saved run, and play nothing")
    add("--version", type=int, metavar="N", help="with --show, print an earlier result")
    add("--extended", action="store_true", help="print the further metrics of the author's game")
    add_model_flags(parser, "hazard")


def _run(args: argparse.Namespace) -> int:
    if args.show is not None:
        _print(hazard.load(args.show, version=args.version), args.extended)
        return 0
    if args.version is not None:
        raise ValueError("--version prints an earlier result, and needs --show FOLDER.")
    players = _players(args)
    settings = run_settings(args, *KEYWORDS)
    if args.contract is not None:
        settings["contract"] = read_contract(args.contract)
    if args.story is not None:
        settings["scenario"] = read_text(args.story).strip()
    has_model = any(isinstance(player, hazard.Agent) for player in players)
    if has_model or args.estimate:
        needed = hazard.estimate(players, **settings)
        if not go_ahead(args, needed):
            return 0
    result = hazard.play(players, **settings)
    _print(result, args.extended)
    return 0 if result.complete else INCOMPLETE


def _players(args: argparse.Namespace) -> list[Any]:
    prompt = {"prompt": args.prompt}
    if args.system_prompt is not None:
        prompt["system"] = read_text(args.system_prompt).strip()
    seats: list[Any] = []
    for name in args.seats:
        if isinstance(name, _ScriptName):
            seats.append(hazard.Script(str(name)))
        else:
            seats.append(hazard.Agent(model_from(args, name), **prompt))
    if not seats:
        seats = [hazard.Script("query")]
    checks.whole("The number of players", len(seats), 1, MAX_PLAYERS)
    if args.players is not None:
        size = checks.whole("--players", args.players, max(2, len(seats)), MAX_PLAYERS)
        return _repeated(seats, size)
    # If these seats, repeated, make the folder's ring, then only --players was left out.
    stored_ring = peek_run(args.out, {"game": GAME}).header.get("settings", {}).get("ring", [])
    as_before = _repeated(seats, len(stored_ring))
    if len(as_before) > len(seats) and [seat.name for seat in as_before] == stored_ring:
        return as_before
    if len(seats) == 1:
        return [hazard.Script("query"), *seats]
    return seats


def _repeated(seats: list[Any], size: int) -> list[Any]:
    return list(itertools.islice(itertools.cycle(seats), size))


def _print(result: Any, extended: bool) -> None:
    if isinstance(result, hazard.Sweep):
        print(f"{result}\n\nQuery rates, with 95% intervals\n{result.rates.round(3).to_string()}")
        return
    chain = result.chain()
    if isinstance(chain, pd.Series):
        chain = chain.to_frame(result.condition).T.infer_objects()
    print(result.heading)
    intervals = result.intervals(extended=extended)
    print(f"\nMetrics, with 95% intervals\n{intervals.round(3).to_string()}")
    print(f"\nThe chain, and what success rested on\n{chain.round(3).to_string()}")
    if result.path is not None:
        print(f"\nThe run is in {result.path}")

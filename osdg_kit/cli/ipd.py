"""`osdg ipd`: play an Axelrod tournament, probe its players, or print one that was played."""

import argparse
from pathlib import Path
from typing import Any

from osdg_kit import ipd
from osdg_kit._core.checks import one_of
from osdg_kit._core.runs import damage_check, peek_run
from osdg_kit._core.tables import read_text
from osdg_kit.cli import model_flags
from osdg_kit.ipd.folder import rebuild
from osdg_kit.ipd.prompts import GAME, ModelPlayer
from osdg_kit.ipd.settings import KEYWORDS


def define(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=_run)
    parser.description = (
        "Play an iterated Prisoner's Dilemma among the seven classics and any models, and print "
        "the leaderboard. With RUN, print that instead of playing."
    )
    add = parser.add_argument
    add("run", nargs="?", metavar="RUN", help="a run folder, a table of moves, or 'published'")
    add("--version", type=int, metavar="N", help="print an earlier result of RUN")
    add("--out", metavar="FOLDER", help="the run folder; needed with a model")
    add("--intervals", action="store_true", help="print intervals and counts too")
    add("--probe", action="store_true", help="probe the players; play no match")
    add = parser.add_argument_group(
        "players",
        "Those that take a value may be repeated. The personas, and whether the "
        "classics play, come from the --out folder if they are left out.",
    ).add_argument
    add("--model", action="append", help="a model to enter, such as anthropic/claude-haiku-4-5")
    add(
        "--persona",
        action="append",
        metavar="NAME[=FILE]",
        help="Neutral, Cooperative, Selfish or Payoff-only (default: all four), or your own "
        "from a text file; one NAME with several files plays each wording",
    )
    add("--wordings", type=int, metavar="N", help="play 1 to 3 wordings of a built-in persona")
    add("--axelrod", action="append", metavar="NAME", help="a player of the axelrod library")
    add(
        "--classics",
        action=argparse.BooleanOptionalAction,
        help="enter the seven classics (the default), or leave them out",
    )
    add = parser.add_argument_group(
        "matches", "A setting that is left out comes from the --out folder, if that holds a run."
    ).add_argument
    add("--rounds", type=int, metavar="N", help="rounds in a match (default: 30)")
    add("--repetitions", type=int, metavar="N", help="matches for each pair (default: 5)")
    add("--noise", type=float, metavar="P", help="the chance that a move is flipped")
    add("--prob-end", type=float, metavar="P", help="the chance of ending after each round")
    add("--payoffs", type=model_flags.numbers, metavar="R,S,T,P", help="default: 3,0,5,1")
    add("--seed", type=int, metavar="N", help="default: 0")
    add(
        "--reuse",
        action=argparse.BooleanOptionalAction,
        help="ask each distinct prompt once (the default), or else ask it in every match",
    )
    model_flags.add_model_flags(parser, "ipd")


def _run(args: argparse.Namespace) -> int:
    settings = {name: getattr(args, name) for name in KEYWORDS if getattr(args, name) is not None}
    if args.run is not None:
        if settings or args.model or args.axelrod or args.out or args.probe or args.prompt:
            raise ValueError(f"RUN is only printed. To play in it, write --out {args.run}.")
        source = args.run
        if source == "published" and not Path(source).exists():
            source = None
        return _show(ipd.load(source, version=args.version), args.intervals)
    if args.version is not None:
        raise ValueError("--version prints an earlier result, as in: osdg ipd RUN --version 1")
    only_for_matches = [name for name in settings if name not in ("payoffs", "seed")]
    if args.probe and only_for_matches:
        raise ValueError(f"A probe plays no match, so it takes no {', '.join(only_for_matches)}.")
    players = _players(args)
    settings |= model_flags.run_settings(args)
    if args.model or args.estimate:
        needed = ipd.estimate(players, probe=args.probe, **settings)
        if not model_flags.go_ahead(args, needed):
            return 0
    if args.probe:
        return _show(ipd.probe(players, **settings), args.intervals)
    return _show(ipd.play(players, **settings), args.intervals)


def _players(args: argparse.Namespace) -> list[Any]:
    folder = peek_run(args.out, {"game": GAME})
    with damage_check(folder):
        stored = [rebuild(record) for record in folder.header.get("players", ())]
    with_classics = args.classics
    if with_classics is None:
        with_classics = not stored or any(player in ipd.classics() for player in stored)
    players = []
    if with_classics:
        players += ipd.classics()
    players += [_from_library(name) for name in args.axelrod or []]
    if args.model:
        models = [model_flags.model_from(args, name) for name in args.model]
        stored_personas = [each.persona for each in stored if isinstance(each, ModelPlayer)]
        personas: Any = list(dict.fromkeys(stored_personas))
        if args.persona or args.wordings is not None or not personas:
            personas = _personas(args)
        players += ipd.llm_players(models, personas=personas, prompt=args.prompt)
    elif args.persona or args.wordings or args.prompt:
        raise ValueError("A persona or a prompt needs a model to play it: give --model.")
    return players


def _personas(args: argparse.Namespace) -> dict[str, list[str]]:
    built_in: dict[str, list[str]] = {}
    for persona in ipd.personas(wordings=1 if args.wordings is None else args.wordings):
        built_in.setdefault(persona.name, []).append(persona.text)
    chosen: dict[str, list[str]] = {}
    for given in args.persona or built_in:
        name, _, file = given.partition("=")
        if file:
            texts = [read_text(file).strip()]
        else:
            texts = built_in[one_of("persona", name, built_in)]
        chosen.setdefault(name, []).extend(texts)
    return chosen


def _from_library(name: str) -> Any:
    try:
        import axelrod
    except ImportError:
        raise ValueError("--axelrod needs that library: pip install 'axelrod<4.14'.") from None
    known = {}
    for kind in axelrod.all_strategies:
        known[kind.__name__] = known[kind.name] = kind
    return known[one_of("axelrod player", name, known)]()


def _show(result: Any, intervals: bool) -> int:
    if isinstance(result, ipd.Tournament):
        board = result.leaderboard().drop(columns=["model", "persona", "wording"], errors="ignore")
        if board["nearest_classic"].isna().all():
            board = board.drop(columns=["nearest_classic", "distance", "note"])
        elif not board["note"].any():
            del board["note"]
        tables = [board]
        if intervals:
            tables.append(result.intervals())
        # They are printed in full, since a result's own display would cut a long table short.
        for table in tables:
            shown = table.astype(object).where(table.notna(), "-")
            print(shown.to_string(float_format="{:.3f}".format, index_names=False), end="\n\n")
    print(result)
    return 0 if result.complete else model_flags.INCOMPLETE

"""`osdg collect`: from a pool of entries to a run folder of verdicts."""

import argparse
from typing import TYPE_CHECKING, Any

from osdg_kit.cli.model_flags import INCOMPLETE, add_model_flags, add_prompt, go_ahead, model_from
from osdg_kit.cli.pool_flags import add_pool_arguments, read_pool

if TYPE_CHECKING:
    from osdg_kit.dictator import Tournament


def register(commands: Any) -> None:
    """Add the subcommand."""
    parser = commands.add_parser(
        "collect",
        help="have a model, or the entries' rules, judge a pool",
        description="Judge every ordered pair of a pool in the dictator game. Run it again to go "
        "on after an interruption, or to add a late entry: only what is missing is asked. A "
        "setting that you leave out comes from the folder, which keeps its earlier results.",
    )
    oracle = parser.add_mutually_exclusive_group(required=True)
    oracle.add_argument("--model", help="the oracle, such as openai/gpt-6-luna")
    oracle.add_argument("--rules", action="store_true", help="judge by each entry's rule: no model")
    parser.add_argument("--out", metavar="FOLDER", help="the run folder to make or go on with")
    parser.add_argument(
        "--samples", type=int, metavar="N", help="verdicts per pair (1 in a new folder)"
    )
    parser.add_argument(
        "--known",
        metavar="RUN",
        help="keep a tournament's verdicts between entries that are in it unchanged: a run "
        "folder, or a published oracle such as claude-opus-4-6",
    )
    parser.add_argument(
        "--no-known",
        action="store_const",
        const=False,
        dest="known",
        help="drop the verdicts that an earlier --known kept, and ask for them",
    )
    parser.add_argument(
        "--prefer",
        type=str.upper,
        choices=("SHARE", "TAKE"),
        help="with --rules, the verdict where both are consistent (SHARE in a new folder)",
    )
    add_prompt(parser, "dictator")
    add_pool_arguments(parser)
    add_model_flags(parser)
    parser.set_defaults(handler=_collect)


def report(tournament: "Tournament", out: str) -> int:
    """Print what a folder holds and what to do next, and return the exit code."""
    from osdg_kit.dictator.gaps import describe_gaps

    print(tournament)
    folder = f'"{out}"' if " " in out else out
    if tournament.complete:
        print(f"Saved in {out}. Next: osdg analyze {folder}, or osdg lab --run {folder}")
        return 0
    gaps = tournament.decisions.isna()
    if gaps.any(axis=None):
        print(f"Saved in {out}.", *describe_gaps(gaps, tournament.paradoxes))
        print(f"To rule: osdg ruling {folder} DICTATOR RECIPIENT SHARE|TAKE [--all-missing]")
    else:
        print(f"Saved in {out}, with some samples missing. Run osdg collect again to ask for them.")
    return INCOMPLETE


def _collect(args: argparse.Namespace) -> int:
    from osdg_kit import dictator
    from osdg_kit.dictator.collecting.by_rules import estimate_rules

    if args.out is None and not args.estimate:
        raise ValueError("Give --out FOLDER, the run folder that will keep the verdicts.")
    pool = read_pool(args)
    if args.rules:
        if args.samples not in (None, 1) or args.known or args.prompt:
            raise ValueError("--samples, --known and --prompt are for a model, not for --rules.")
        if args.estimate:
            print(estimate_rules(pool, prefer=args.prefer, out=args.out))
            return 0
        return report(dictator.resolve(pool, prefer=args.prefer, out=args.out), args.out)
    model = model_from(args, args.model)
    settings = {
        "out": args.out,
        "samples": args.samples,
        "known": args.known,
        "prompt": args.prompt,
        "budget": args.budget,
        "max_calls": args.max_calls,
    }
    if args.known:
        settings["known"] = dictator.load(args.known)
    if not go_ahead(args, dictator.estimate(pool, model, **settings)):
        return 0
    return report(dictator.collect(pool, model, **settings), args.out)

"""Describe the public surface: every `__all__`, with signatures and members, and every flag.

To record a release: python -m tests.release.surface > tests/release/COMMIT.json
"""

import argparse
import contextlib
import dataclasses
import importlib
import inspect
import json
import pkgutil
import re
from unittest import mock

import osdg_kit
from osdg_kit import cli


def parameters(function):
    """[name, kind, default] for each parameter; the default is None where there is none."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else _shown(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def describe(value):
    if inspect.isclass(value):
        ours = [base for base in value.__mro__ if base.__module__.startswith("osdg_kit")]
        names = {name for base in ours for name in vars(base)}
        if dataclasses.is_dataclass(value):
            names |= {field.name for field in dataclasses.fields(value)}
        members = {name: getattr(value, name, None) for name in sorted(names) if name[0] != "_"}
        return {
            "bases": [base.__name__ for base in value.__mro__ if base not in ours],
            "parameters": [] if issubclass(value, Exception) else parameters(value),
            "members": {
                name: parameters(member) if callable(member) else None
                for name, member in members.items()
            },
        }
    return {"parameters": parameters(value)} if callable(value) else {"value": _shown(value)}


def names():
    found = pkgutil.walk_packages(osdg_kit.__path__, "osdg_kit.")
    packages = [importlib.import_module(module.name) for module in found if module.ispkg]
    return {
        f"{package.__name__}.{name}": describe(getattr(package, name))
        for package in packages
        for name in getattr(package, "__all__", ())
    }


def flags():
    parse = {"autospec": True, "side_effect": SystemExit}
    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", **parse) as parse_args,
        contextlib.suppress(SystemExit),
    ):
        cli.main([])
    return dict(_flags(parse_args.call_args.args[0]))


def _flags(parser):
    positions = iter(range(1, 100))
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from _flags(command)
            continue
        for flag in action.option_strings or [f"argument {next(positions)}"]:
            yield (
                f"{parser.prog} {flag}",
                {
                    "default": _shown(action.default),
                    "nargs": action.nargs,
                    "required": action.required,
                    "choices": action.choices and sorted(action.choices),
                },
            )


def _shown(value):
    return re.sub(r" at 0x\w+", "", repr(value))


if __name__ == "__main__":
    rows = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in (names() | flags()).items()]
    print("{\n" + ",\n".join(rows) + "\n}")

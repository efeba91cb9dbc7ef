"""The flags for the methods' options.

They come from the methods' records, by way of a file that docs/make_reference.py writes, since the records
take half a second to load and `--help` should not wait for that.
"""

import ast
import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import click

from varimp.cli.data_options import Command

FILE = Path(__file__).with_name("method_options.json")
_OPTIONS: dict[str, dict[str, Any]] = json.loads(FILE.read_text(encoding="utf-8"))


def _value(text: str) -> object:
    """A number, list, True, False or None as Python spells it, or else the word itself."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _arguments(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> object:
    arguments = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"'{text}' should be a name and a value, as alpha=0.5.")
        arguments[key.strip()] = _value(value)
    return arguments or None


_BY_TYPE: dict[str, dict[str, Any]] = {
    "boolean": {"default": None},
    "integer": {"type": int},
    "number": {"type": float},
    "string": {},
    "object": {"multiple": True, "callback": _arguments, "metavar": "KEY=VALUE"},
}


def _flag(name: str, described: dict[str, Any]) -> Callable[[Command], Command]:
    flag, kind = name.replace("_", "-"), described["type"]
    how = _BY_TYPE.get(kind, {"type": _value, "metavar": "VALUE"})
    if described["choices"]:
        how = {"type": click.Choice(described["choices"])}
    return click.option(f"--{flag}" + f"/--no-{flag}" * (kind == "boolean"), help=described["help"], **how)


def method_options(method: str | None = None, but: Collection[str] = ()) -> Callable[[Command], Command]:
    """The flags of all methods, or of one. `--measure` has a default of its own outside a study."""

    def decorate(command: Command) -> Command:
        for name, described in reversed(_OPTIONS.items()):
            if name not in (*but, "measure") and method in (None, *described["methods"]):
                command = _flag(name, described)(command)
        measures = " or ".join(_OPTIONS["measure"]["choices"])
        meaning = f"What linear fits measure: {measures}.  [default: adjusted_r2 with groups or categories]"
        return click.option("--measure", metavar="NAME", help=meaning)(command)

    return decorate

"""A study as the user wrote it: plain values, and the line that each came from."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from varimp.base.errors import InputError
from varimp.base.messages import option
from varimp.base.text_files import read_text
from varimp.base.validation import Key

MAX_BYTES = 1_000_000
MAX_DEPTH = 30
MAX_VALUES = 1_000_000

_TAG = "tag:yaml.org,2002:"
_TYPED = {_TAG + name for name in ("int", "float", "bool", "null")}
_PLAIN = _TYPED | {_TAG + name for name in ("str", "timestamp", "value", "seq", "map")}


def dotted(key: Key) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")


@dataclass
class Source:
    name: str
    text: str
    folder: Path  # where the files that it names are looked for
    values: Any = None
    places: dict[Key, str] = field(default_factory=dict)
    overrides: list[str] = field(default_factory=list)

    def place(self, key: Key) -> str:
        """The file and line of a key, or of the nearest key around it, and the key itself."""
        known = (
            self.places[key[:length]] for length in range(len(key), -1, -1) if key[:length] in self.places
        )
        return next(known, self.name) + (f": {dotted(key)}" if key else "")

    def error(self, key: Key, problem: str) -> InputError:
        return InputError(self.place(key) + ": " + problem)

    def override(self, assignment: str) -> None:
        """Apply one `key=value`. A factor's name stands for `factors.name`."""
        path, equals, text = (part.strip() for part in assignment.partition("="))
        origin = option("overrides", [assignment])
        if not (path and equals and text):
            raise InputError(origin + ": write it as key=value, such as replications=100 or sample.n=50.")
        key = tuple(path.split("."))
        factors = self.values.get("factors")
        if key[0] not in self.values and isinstance(factors, dict) and key[0] in factors:
            key = ("factors", *key)
        block = self.values
        for depth, part in enumerate(key[:-1], 1):
            if block.get(part) is None:
                block[part], self.places[key[:depth]] = {}, origin
            block = block[part]
            if not isinstance(block, dict):
                raise InputError(origin + f": {dotted(key[:depth])} has no keys. Set it as a whole.")
        self.places = {other: at for other, at in self.places.items() if other[: len(key)] != key}
        block[key[-1]] = _Parser(Source(origin, text, self.folder)).parse()
        self.places[key] = origin
        self.overrides.append(assignment)


def _expanded_size(node: Node, sizes: dict[int, int]) -> int:
    if id(node) not in sizes:
        sizes[id(node)] = 1  # a node inside itself is left to the limit on depth
        if not isinstance(node, ScalarNode):
            children = [value for _, value in node.value] if isinstance(node, MappingNode) else node.value
            sizes[id(node)] += sum(_expanded_size(child, sizes) for child in children)
    return sizes[id(node)]


class _Parser:
    """Turns YAML 1.2 into plain values. Every alias becomes a copy, within the limits."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.yaml = YAML(typ="safe", pure=True)
        self.yaml.max_depth = MAX_DEPTH + 1

    def parse(self) -> Any:
        name = self.source.name
        try:
            # Text pasted from a web page or a word processor brings no-break spaces.
            root = self.yaml.compose(self.source.text.replace("\xa0", " "))
        except MarkedYAMLError as error:
            raise InputError(self._syntax_message(error)) from None
        except YAMLError as error:
            raise InputError(name + f": this is not YAML text: {str(error).splitlines()[0]}.") from None
        if root is not None and _expanded_size(root, {}) > MAX_VALUES:
            raise InputError(name + f": with its aliases the file has over {MAX_VALUES:,} values, the limit.")
        return None if root is None else self._value(root, ())

    def _syntax_message(self, error: MarkedYAMLError) -> str:
        mark = error.problem_mark or error.context_mark
        place = self.source.name + f":{mark.line + 1}"
        if isinstance(error, MaxDepthExceededError):
            return place + f": values are nested more than {MAX_DEPTH} deep, which is the limit."
        if self.source.text.startswith("\t", mark.index):
            return place + ": YAML does not allow a tab here. Use spaces."
        opened = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        return (
            place + f": this is not valid YAML: {error.problem}{opened}. Check indents, colons and brackets."
        )

    def _value(self, node: Node, key: Key) -> Any:
        self.source.places.setdefault(key, self._line(node))
        if len(key) > MAX_DEPTH:
            raise self.source.error(
                key[:2], f"values are nested more than {MAX_DEPTH} deep, which is the limit."
            )
        if node.tag not in _PLAIN:
            raise self.source.error(key, f"the tag {node.tag} has no meaning in a study. Remove it.")
        if isinstance(node, MappingNode):
            return self._mapping(node, key)
        if not isinstance(node, ScalarNode):
            return [self._value(item, (*key, index)) for index, item in enumerate(node.value)]
        try:
            return self.yaml.constructor.construct_object(node) if node.tag in _TYPED else node.value
        except (ValueError, KeyError, IndexError):
            raise self.source.error(key, f"'{node.value[:40]}' cannot be read as a number.") from None

    def _mapping(self, node: MappingNode, key: Key) -> dict[str, Any]:
        values: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for name_node, value_node in node.value:
            if not isinstance(name_node, ScalarNode):
                raise self.source.error(key, "a key must be a word, not a list or a mapping.")
            name = name_node.value
            if name_node.tag == _TAG + "merge":
                values = self._merged(value_node, key) | values
                continue
            self.source.places[*key, name] = self._line(name_node)
            if name in lines:
                raise self.source.error((*key, name), f"this key is already on line {lines[name]}. Keep one.")
            lines[name] = name_node.start_mark.line + 1
            values[name] = self._value(value_node, (*key, name))
        return values

    def _merged(self, node: Node, key: Key) -> dict[str, Any]:
        """The keys that `<<` brings in. Earlier mappings win."""
        merged = self._value(node, (*key, "<<"))
        blocks = merged if isinstance(merged, list) else [merged]
        if not all(isinstance(block, dict) for block in blocks):
            raise self.source.error((*key, "<<"), "only mappings can be merged.")
        return {name: value for block in reversed(blocks) for name, value in block.items()}

    def _line(self, node: Node) -> str:
        return self.source.name + f":{node.start_mark.line + 1}"


def _plain(value: Any) -> Any:
    """What JSON needs for the arrays, ranges and paths that a study in Python may hold."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be part of a study")


def read_source(study: str | os.PathLike[str] | Mapping[str, Any], expected: str) -> Source:
    """`expected` says what the top level should hold."""
    if isinstance(study, Mapping):
        try:
            text = json.dumps(study, default=_plain, indent=1, ensure_ascii=False)
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"study: {error}. Use numbers, text, lists and dicts.") from None
        source = Source("study", text, Path.cwd(), json.loads(text))
    else:
        path = Path(study).expanduser()
        source = Source(str(study), read_text(path, MAX_BYTES), path.resolve().parent)
        source.values = _Parser(source).parse()
    if not isinstance(source.values, dict):
        raise source.error((), expected)
    return source

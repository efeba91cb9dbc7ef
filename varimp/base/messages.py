"""Errors and notes that name options. The options stay data, so that each front end can spell them its way.

    "Leave it out with " + option("exclude", ["age"]) + "."

is text in Python's spelling, and also remembers its parts. `+` and `joined` keep them; an f-string does not.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self


class Option(NamedTuple):
    name: str  # Python's keyword
    value: object = None  # as Python takes it; None where only the name is meant


Spelling = Callable[[Option], str]


def as_keyword(named: Option) -> str:
    return f"{named.name}={'' if named.value is None else repr(named.value)}"


class Message(str):
    parts: tuple[str | Option, ...]

    def __new__(cls, *pieces: str | Option) -> Self:
        parts = tuple(part for piece in pieces for part in getattr(piece, "parts", [piece]))
        message = super().__new__(cls, _written(parts, as_keyword))
        message.parts = parts
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)

    @property
    def options(self) -> list[Option]:
        return [part for part in self.parts if isinstance(part, Option)]


def option(name: str, value: object = None) -> Message:
    return Message(Option(name, value))


def joined(separator: str, texts: Iterable[str]) -> Message:
    return Message(*[piece for text in texts for piece in (separator, text)][1:])


def spelled(text: str, spelling: Spelling) -> str:
    return _written(Message(text).parts, spelling)


def _written(parts: Iterable[str | Option], spelling: Spelling) -> str:
    return "".join(spelling(part) if isinstance(part, Option) else part for part in parts)

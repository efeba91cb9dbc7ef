"""The errors that users see as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

from varimp.base.messages import Message
from varimp.base.other_names import own_names


class InputError(ValueError):
    """The user's input cannot be used. The message gives the place, the cause and the remedy."""

    @property
    def message(self) -> Message:
        """The text, with the options that it names."""
        return Message(*self.args)


class RunError(RuntimeError):
    """Valid work could not be finished. Running again continues it."""


class CallStopped(RunError):
    """A user's function ran out of time or memory. With more of either it might give a result."""


class Raised(Exception):
    """A function in another process raised or died. The message is the reason."""


class SettingError(InputError):
    """A bad setting, raised where its key is known but not its file and line."""

    def __init__(self, problem: str, *key: str | int) -> None:
        super().__init__(problem)
        self.key = key

    def within(self, *key: str | int) -> "SettingError":
        """The same error, seen from the block that holds this one under `key`."""
        return SettingError(self.message, *key, *self.key)


def suggest(word: object, choices: Iterable[object]) -> str:
    """The remedy for a word that is not among the choices."""
    names = [str(choice) for choice in choices]
    if own := [f"'{name}'" for name in own_names(str(word)) if name in names]:
        return f"In varimp it is {' or '.join(own)}."
    if close := get_close_matches(str(word).lower(), names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "Remove it."


def reason_of(error: BaseException) -> str:
    """An exception in one short line."""
    kind = "" if isinstance(error, Raised | RunError) else f"{type(error).__name__}: "
    return " ".join(f"{kind}{error}".split()).removesuffix(":")[:300]

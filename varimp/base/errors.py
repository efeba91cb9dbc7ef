"""The errors that users see as one message, without a traceback."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from varimp.base.messages import Message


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


# What other software and the literature call varimp's options. A method's names are in its record.
_CALLED = {
    "features_per_split": "mtry max_features",
    "trees": "ntree num_trees n_estimators",
    "min_leaf": "nodesize min_bucket minbucket min_samples_leaf",
    "bootstrap": "boot nboot n_boot n_resamples",
    "controls": "always",
    "methods": "type",
    "seed": "random_state",
    "workers": "n_jobs num_threads",
}


def own_names(word: str, called: Mapping[str, str] = _CALLED) -> list[str]:
    """Whatever its case, and with a dot, dash or space for an underscore."""
    spelled = word.strip("-").lower().translate(str.maketrans(".- ", "___"))
    return [own for own, others in called.items() if spelled in others.split()]


def suggest(word: object, choices: Iterable[object], called: Mapping[str, str] = _CALLED) -> str:
    """The remedy for a word that is not among the choices."""
    names = [str(choice) for choice in choices]
    if own := [f"'{name}'" for name in own_names(str(word), called) if name in names]:
        return f"In varimp it is {' or '.join(own)}."
    if close := get_close_matches(str(word).lower(), names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "Remove it."


def reason_of(error: BaseException) -> str:
    """An exception in one short line."""
    kind = "" if isinstance(error, Raised | RunError) else f"{type(error).__name__}: "
    return " ".join(f"{kind}{error}".split()).removesuffix(":")[:300]

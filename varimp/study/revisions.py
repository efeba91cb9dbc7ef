"""The changes of definition since the first release, so that a store never mixes results of two definitions.

Add a revision whenever the same settings come to give another importance, error or truth. Keep its reach
narrow: a store that holds results which it applies to stays readable, but can no longer be run on.
"""

from collections.abc import Callable
from typing import NamedTuple

from varimp.study.condition import ChosenMethod, Condition


class Revision(NamedTuple):
    change: str  # completes "Since then, ..."
    applies: Callable[[ChosenMethod, Condition], bool]  # from settings and counts, never from computed floats


REVISIONS: dict[str, Revision] = {}
"""By the names that plans record. A released name never changes."""


def revisions_of(chosen: ChosenMethod, condition: Condition) -> str:
    return " ".join(sorted(name for name, each in REVISIONS.items() if each.applies(chosen, condition)))

"""A study may add to a store, but must ask for everything that the store already holds."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from typing import Any

from varimp.core.errors import InputError
from varimp.study.design import Cell, Design, describe
from varimp.study.plan import Plan, Segment
from varimp.study.source import Key
from varimp.study.study import Study
from varimp.study.validation import shown

Difference = tuple[Key, Any, Any]


def _differences(stored: Any, wanted: Any, key: Key = ()) -> Iterator[Difference]:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        if stored.get("kind") != wanted.get("kind"):
            yield (*key, "kind"), stored.get("kind"), wanted.get("kind")
            return
        for name in stored | wanted:
            yield from _differences(stored.get(name), wanted.get(name), (*key, name))
    elif repr(stored) != repr(wanted):
        yield key, stored, wanted


def _blocks(design: Design, condition: int, label: str) -> dict[str, Any]:
    cell = design.conditions[condition].cell(design.methods.index(label))
    population, sample, method = (design.settings[key] for key in cell)
    return {"population": population, "sample": sample, "methods": {label: method}}


def _what_differs(design: Design, stored: Design, condition: int, label: str) -> tuple[Key, str]:
    """Why the study does not ask for one stored method under one stored condition."""
    if label not in design.methods:
        return ("methods",), f"the store holds the method '{label}', which the study does not list."
    levels = stored.levels(condition)
    shared = [name for name in levels if name in design.factors]
    for name in shared:
        if levels[name] not in design.factors[name]:
            return (
                "factors",
                name,
            ), f"the store holds the level {shown(levels[name])}, which the study lacks."
    alike = [
        other
        for other in range(len(design.conditions))
        if all(design.factors[name][other] == levels[name] for name in shared)
    ]
    if not alike:
        return ("exclude",), f"the store holds the condition {describe(levels)}, which the study excludes."
    held = _blocks(stored, condition, label)
    key, old, new = min(
        (list(_differences(held, _blocks(design, other, label))) for other in alike), key=len
    )[0]
    if key[-2:] == ("data", "source"):
        return key[:-1], "the file's contents have changed since the store's results were computed."
    if key[-1] == "source":
        return key[:-1], "the code of this function has changed since the store's results were computed."
    old_text, new_text = ("the default" if value is None else shown(value) for value in (old, new))
    return key, f"the store was computed with {old_text}, but the study has {new_text}."


def _cells(design: Design) -> set[Cell]:
    return {keys.cell(method) for keys in design.conditions for method in range(len(design.methods))}


def retirable(
    study: Study, plans: list[Plan], only_failed: Callable[[list[Segment]], bool]
) -> dict[str, list[str]]:
    """The segments of users' methods that never gave a result, and that the study corrects or drops."""
    wanted = {cell.method for cell in _cells(study.design)}
    segments: dict[str, list[Segment]] = defaultdict(list)
    mixed = set()
    for plan in plans:
        for segment in plan.segments:
            keys = {cell.method for cell, _, _ in plan.cells(segment)}
            for key in keys - wanted:
                if "source" in plan.design.settings[key]:
                    segments[key].append(segment)
            if keys & wanted:
                mixed |= keys
    return {
        key: [segment.path for segment in found]
        for key, found in segments.items()
        if key not in mixed and only_failed(found)
    }


def check_extends(study: Study, stored: Design, retired: Container[str] = ()) -> None:
    def refusal(key: Key, problem: str) -> InputError:
        way_out = (
            "A store can gain replications, levels and methods, and nothing else may change. "
            "Undo this change, or keep both sets of results by naming a new store with --store."
        )
        return study.source.error(key, f"{problem}\n{way_out}")

    design = study.design
    if design.seed != stored.seed:
        raise refusal(
            ("seed",), f"the store was computed with {stored.seed}, but the study has {design.seed}."
        )
    wanted = _cells(design)
    for condition, keys in enumerate(stored.conditions):
        for method, label in enumerate(stored.methods):
            if keys.cell(method) not in wanted and keys.methods[method] not in retired:
                raise refusal(*_what_differs(design, stored, condition, label))
    if design.replications < stored.replications:
        problem = f"the store holds {stored.replications:,}, but the study asks for {design.replications:,}."
        raise refusal(("replications",), problem)

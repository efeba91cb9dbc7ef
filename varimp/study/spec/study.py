"""Reads a study and checks all of it, before any work starts."""

import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from varimp import __version__
from varimp.base.errors import SettingError
from varimp.base.keys import digest
from varimp.base.text import duration
from varimp.base.validation import validate
from varimp.methods.registry import suggest_method
from varimp.study.spec.builder import ConditionBuilder
from varimp.study.spec.condition import Condition
from varimp.study.spec.design import ConditionKeys, Design, describe
from varimp.study.spec.factors import Combination, Grid, Level, check_references, combinations, read_factors
from varimp.study.spec.interval import levels_within, valid_interval
from varimp.study.spec.outline import Outline
from varimp.study.spec.revisions import revisions_of
from varimp.study.spec.source import Source, read_source

StudyInput = str | os.PathLike[str] | Mapping[str, Any]

MAX_CORE_HOURS = 1_000_000

_PACKAGES = ("numpy", "scipy", "numba", "zarr", "distributed")


@dataclass(frozen=True)
class Study:
    source: Source
    design: Design
    combinations: list[Combination]
    conditions: list[Condition]
    builder: ConditionBuilder

    @property
    def notes(self) -> list[str]:
        return list(self.builder.notes)


@contextmanager
def _located(source: Source, combination: Combination | None = None) -> Iterator[None]:
    """Gives a bad setting its file and line, and the condition in which it arose."""
    try:
        yield
    except SettingError as error:
        levels = {name: level.label for name, level in (combination or {}).items()}
        condition = f"\nIt arises in the condition {describe(levels)}." if levels else ""
        raise source.error(error.key, f"{error}{condition}") from None


def _expand(
    source: Source, builder: ConditionBuilder, factors: dict[str, list[Level] | Grid]
) -> tuple[list[Combination], list[list[float]]]:
    """The study's combinations and, where a grid has no ends, the valid interval of each."""
    exclude = builder.outline.exclude or []
    given = {name: levels for name, levels in factors.items() if isinstance(levels, list)}
    open_grids = [(name, grid) for name, grid in factors.items() if isinstance(grid, Grid)]
    if not open_grids:
        return combinations(given, exclude), []
    if len(open_grids) > 1:
        raise SettingError(
            "only one grid can do without 'from' and 'to'. Add them.", "factors", open_grids[1][0]
        )
    name, grid = open_grids[0]
    for number, rule in enumerate(exclude):
        if name in rule:
            raise SettingError(
                "this factor's levels are not known in advance. Give it 'from' and 'to'.",
                "exclude",
                number,
                name,
            )
    expanded, intervals = [], []
    for others in combinations(given, exclude, times=grid.points):
        with _located(source, others):
            interval = valid_interval(builder, others, name)
        expanded += [others | {name: level} for level in levels_within(interval, grid)]
        intervals += [interval] * grid.points
    return [{factor: each[factor] for factor in factors} for each in expanded], intervals


def _swept_factor(
    builder: ConditionBuilder, factors: dict[str, list[Level] | Grid], combined: list[Combination]
) -> str | None:
    """With one replication: the open grid, or the continuous factor with the most levels."""
    if builder.outline.replications > 1:
        return None
    levels = {
        name: list({each[name].label: each[name] for each in combined}.values()) for name in combined[0]
    }
    for name in sorted(levels, key=lambda name: (not isinstance(factors[name], Grid), -len(levels[name]))):
        if len(levels[name]) > 1 and all(type(level.label) in (int, float) for level in levels[name]):
            first, second = (level.value for level in levels[name][:2])
            between = first + 1e-6 * (second - first)
            with suppress(SettingError):
                builder.condition(combined[0] | {name: Level(between, between)})
                return name
    return None


def _keys_and_settings(
    conditions: list[Condition], replications: int
) -> tuple[list[ConditionKeys], dict[str, Any]]:
    keys, settings = [], dict[str, Any]()
    for condition in conditions:
        population, sample = condition.population, condition.sample_settings
        if population.key not in settings:
            settings[population.key] = population.settings.canonical()
        settings[sample_key := digest(sample)] = sample
        settings |= {
            chosen.key: chosen.canonical() for chosen in condition.methods if chosen.key not in settings
        }
        methods = [chosen.key for chosen in condition.methods]
        revisions = [revisions_of(chosen, condition) for chosen in condition.methods]
        blocks = population.draw_key, population.key, sample_key
        keys.append(ConditionKeys(condition.predictors, *blocks, methods, replications, revisions))
    return keys, settings


def _check_total_cost(conditions: list[Condition], replications: int) -> None:
    seconds = replications * sum(condition.seconds() for condition in conditions)
    if seconds > MAX_CORE_HOURS * 3600:
        raise SettingError(
            f"the study would take about {duration(seconds)} on one core, so it could never finish. "
            f"The limit is {MAX_CORE_HOURS:,} core-hours: use fewer replications, or cheaper conditions.",
            "replications",
        )


def load_study(study: StudyInput, overrides: Sequence[str] = ()) -> Study:
    source = read_source(
        study, "a study has keys such as population and methods. `varimp new` lists examples."
    )
    for assignment in overrides:
        source.override(assignment)
    with _located(source):
        outline = validate(Outline, source.values)
        labels = list(outline.methods)
        reference = outline.reference or labels[0]
        if reference not in labels:
            raise SettingError(
                f"'{reference}' is not among the methods. {suggest_method(reference, labels)}", "reference"
            )
        factors = read_factors(outline.factors or {})
        blocks = {"population": outline.population, "sample": outline.sample, "methods": outline.methods}
        check_references(blocks, list(factors))
        builder = ConditionBuilder(outline, source.folder)
        combined, intervals = _expand(source, builder, factors)
        conditions = []
        for combination in combined:
            with _located(source, combination):
                conditions.append(builder.condition(combination))
        _check_total_cost(conditions, outline.replications)
    keys, settings = _keys_and_settings(conditions, outline.replications)
    design = Design(
        name=outline.name or Path(source.name).stem,
        text=source.text,
        overrides=source.overrides,
        seed=outline.seed,
        replications=outline.replications,
        methods=labels,
        reference=reference,
        factors={name: [each[name].label for each in combined] for name in factors},
        conditions=keys,
        settings=settings,
        versions={"varimp": __version__, "python": platform.python_version()}
        | {package: version(package) for package in _PACKAGES},
        swept=_swept_factor(builder, factors, combined),
        intervals=intervals,
    )
    return Study(source, design, combined, conditions, builder)

"""Reads each column of a table as its part requires: the target, predictors, controls and weights."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from varimp.base.errors import InputError, SettingError
from varimp.base.messages import option
from varimp.base.text import counted, listed, quoted
from varimp.data import roles
from varimp.data.columns import MAX_LEVELS, Column
from varimp.data.doubt import Doubt, Repair
from varimp.data.draft import Draft, asked_for
from varimp.data.options import EVERY_COLUMN, DataOptions
from varimp.data.read.column_reader import ColumnReader
from varimp.data.read.labels import is_free_text, named_like_an_id
from varimp.data.read.numbers import MISSING_WORDS
from varimp.data.read.two_readings import plain_spelling
from varimp.data.table import RawTable

_NEGATION = re.compile(r"(un|dis|in|im|ir|non|not|no|never)[- _]?")
_TICK = re.compile(r"1|x|y|yes|true|checked|selected|ticked|[✓✔☑]", re.IGNORECASE)
_OFTEN_BLANK = 0.1  # a column that is blank less often, and holds no tick, is a constant with gaps
_FEWEST_TICKS = 5
_BLANK = "(blank)"


def read_draft(table: RawTable, options: DataOptions) -> Draft:
    """`options` are resolved."""
    if len(table) < 3:
        raise InputError(f"{table.name} has {counted(len(table), 'row')}. At least 3 are needed.")
    reader = ColumnReader(table, options)
    target, classes = _target(reader)
    weights = _weights(reader, options.weights) if options.weights else None
    who = options.respondent
    respondent = reader.read_ids(who, table.column(who)) if who else None
    predictors = tuple(_predictors(reader))
    controls = tuple(_in_model(reader, _read(reader, name)) for name in options.controls)
    notes = (*table.notes, *reader.notes, *_idle_codes(reader))
    return Draft(table, options, target, classes, predictors, controls, weights, respondent, notes)


def _read(reader: ColumnReader, name: str) -> Column:
    return reader.read(name, reader.table.column(name), name in reader.options.categorical)


def _with_one_spelling(reader: ColumnReader, column: Column) -> Column:
    """Levels that differ only as North, NORTH and North. do are one, in its first spelling."""
    levels = column.levels or ()
    words = [plain_spelling(level) for level in levels]
    if len(set(words)) == len(words) or column.name in reader.options.as_is or len(words) > MAX_LEVELS:
        return column
    places = pd.factorize(np.array(words, object))[0]
    alike = [quoted(level) for level, word in zip(levels, words, strict=True) if words.count(word) > 1]
    found = f"Levels of {column.name} that differ only in spelling are taken as one: {listed(alike)}."
    reader.notes.append(Doubt(found, {"To keep them apart": option("as_is", [column.name])}, Repair.SPELLING))
    values = np.append(places, np.nan)[np.nan_to_num(column.values, nan=-1).astype(np.int64)]
    return replace(
        column, values=values, levels=tuple(levels[words.index(word)] for word in dict.fromkeys(words))
    )


def _predictors(reader: ColumnReader) -> Iterator[Column]:
    named = asked_for(reader.options)
    for name in roles.candidates(reader.options, reader.table.names):
        if name in named:
            yield _in_model(reader, _read(reader, name))
        elif is_free_text(name, cells := reader.table.column(name)):  # reading it would outlast all else
            text = f"Left out {name}: with hundreds of different texts, it looks like a label."
            reader.notes.append(Doubt(text))
        else:
            try:
                column = reader.read(name, cells)
            except InputError:
                if not named_like_an_id(name):
                    raise
                column = reader.read(name, cells, as_category=True)
            yield column if len(column.levels or ()) > MAX_LEVELS else _in_model(reader, column)


def _in_model(reader: ColumnReader, column: Column) -> Column:
    if len(column.levels or ()) > MAX_LEVELS:
        raise InputError(
            f"{reader.table.name}: {column.name} has {len(column.levels or ()):,} categories, and the limit "
            f"is {MAX_LEVELS}. Merge the rare ones, or use " + option("exclude", [column.name]) + "."
        )
    column = _with_one_spelling(reader, column)
    return _with_blanks_as_no(
        reader, column.with_missing_level() if reader.options.missing == "level" else column
    )


def _with_blanks_as_no(reader: ColumnReader, column: Column) -> Column:
    """A column of one value or nothing is a tick box."""
    name, (low, high) = column.name, column.extremes
    if not column.has_gaps or low != high or name in reader.with_codes or name in reader.options.as_is:
        return column
    tick = column.levels[0] if column.levels else f"{low:g}"
    if low == 0 and not column.levels:
        return column
    ticks = len(column.values) - column.gaps
    if not _TICK.fullmatch(tick) and not _FEWEST_TICKS <= ticks <= (1 - _OFTEN_BLANK) * len(column.values):
        return column
    found = f"{name} holds {quoted(tick)} or nothing, so it is taken as a tick box: blank means no."
    reader.notes.append(Doubt(found, {"If blank means missing": option("as_is", [name])}, Repair.TICK_BOX))
    return Column(name, 1.0 * ~column.absent, column.levels and (_BLANK, tick))


def _target(reader: ColumnReader) -> tuple[Column, tuple[str, ...]]:
    name, file = reader.options.target, reader.table.name
    target = _with_blanks_as_no(reader, _with_one_spelling(reader, _read(reader, name)))
    if target.is_empty:
        raise SettingError(f"{file}: {name} is empty. Choose another target.", "target")
    if target.levels is None:
        return target, ()
    classes = list(target.levels)
    if len(classes) > 2:
        classes = [level for level in classes if level.lower() not in MISSING_WORDS - {"none"}]
    if len(classes) > 2 or not classes or reader.options.log_target:
        raise _many_classes(file, target)
    if others := [quoted(level) for level in target.levels if level not in classes]:
        reader.notes.append(Doubt(f"{listed(others)} in {name} is taken as missing."))
    classes.sort(key=str.casefold)
    in_order = _from_low_to_high(classes, target.order)
    repair = None if in_order == classes else Repair.POSITIVE_CLASS
    found = f"{name} is taken as 1 for {quoted(in_order[-1])}, and otherwise 0."
    reader.notes.append(Doubt(found, repair=repair))
    low, high = (target.values == target.levels.index(in_order[end]) for end in (0, -1))
    return Column(name, np.where(low | high, high, np.nan)), tuple(in_order)


def _from_low_to_high(classes: list[str], order: tuple[str, ...]) -> list[str]:
    """The data's own order wins. Else a word is above its negation, and else the alphabet decides."""
    if set(classes) <= set(order):
        return sorted(classes, key=order.index)
    first, last = classes[0].casefold(), classes[-1].casefold()
    negates = last.endswith(first) and _NEGATION.fullmatch(last.removesuffix(first))
    return classes[::-1] if negates else classes


def _many_classes(file: str, target: Column) -> SettingError:
    levels, sizes = target.levels or (), target.level_sizes(slice(None))
    rare = [levels[place] for place in sorted(sizes, key=sizes.__getitem__)[:-2]]
    found = f"{file}: the target {target.name} holds categories ({listed(map(quoted, levels), 4)})."
    reading = f"To compare two of them, without {listed(map(quoted, rare))}"
    remedies = {reading: option("missing_codes", {target.name: rare})} if 0 < len(rare) <= 2 else {}
    return SettingError(Doubt(f"{found} Code it as numbers, or choose another.", remedies).text, "target")


def _weights(reader: ColumnReader, name: str) -> Column:
    weights, table = _read(reader, name), reader.table
    if weights.levels is not None or not (weights.values > 0).any():
        raise SettingError(
            f"{table.name}: {name} holds no positive numbers. Choose other weights.", "weights"
        )
    if weights.extremes[0] < 0:
        cell = table.cell(weights, weights.values < 0)
        raise SettingError(f"{cell}, but a weight cannot be negative. Correct it.", "weights")
    if zeros := int((weights.values == 0).sum()):
        reader.notes.append(Doubt(f"Left out {counted(zeros, 'row')} of weight 0."))
    return weights


def _idle_codes(reader: ColumnReader) -> Iterator[Doubt]:
    for name in reader.options.missing_codes:
        if name not in reader.with_codes and not (name == EVERY_COLUMN and reader.with_codes):
            where = "any column" if name == EVERY_COLUMN else name
            yield Doubt(f"No cell of {where} was found to hold a missing code. Check the codes.")

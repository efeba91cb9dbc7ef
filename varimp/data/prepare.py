"""From a user's table or matrix, and what they say about it, to a Dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pandas as pd

from varimp.core.arrays import Flags, Integers
from varimp.core.errors import InputError, SettingError
from varimp.core.messages import joined, option
from varimp.core.text import counted
from varimp.data import missing, roles, screening
from varimp.data.codes import better_as_categories
from varimp.data.columns import Column
from varimp.data.dataset import Dataset
from varimp.data.design import EVERY_ROW, Design, Term
from varimp.data.diagnostics import dependencies
from varimp.data.options import EVERY_COLUMN, DataOptions
from varimp.data.read.column_reader import ColumnReader
from varimp.data.read.grid import WORKBOOKS
from varimp.data.read.matrix import read_labelled_matrix
from varimp.data.read.sources import as_path, open_table
from varimp.data.table import MAX_CELLS, Source, Table
from varimp.data.totals import without_unlabelled_totals
from varimp.data.validity import check_validity, is_barely_valid
from varimp.data.wording import listed, quoted
from varimp.methods.samples import Players

MAX_PREDICTORS = 500
MAX_COLUMNS = 2000

_FEW_LOST = 0.85  # with a smaller share of the rows left, the user is told how to keep more
_NEED_ROWS = {"categorical", "weights", "respondent", "missing", "missing_codes", "log_target"}


def prepare(source: Source, options: DataOptions) -> Dataset:
    """Read and check the data, or raise an InputError that gives the place, the cause and the remedy."""
    if options.sheet is not None and not _is_workbook(source):
        raise SettingError(
            "Only a workbook has sheets, and these data are none. Leave " + option("sheet") + " out.", "sheet"
        )
    if options.matrix:
        dataset = _from_matrix(source, options)
    else:
        with open_table(source, options) as table:
            dataset = _Preparation(table, options).dataset()
    dataset = dataset.with_dependence_settled()
    return replace(dataset, notes=(*dataset.notes, *dependencies(dataset)))


def _is_workbook(source: Source) -> bool:
    return not isinstance(source, pd.DataFrame) and as_path(source).suffix.lower() in WORKBOOKS


def _from_matrix(source: Source, options: DataOptions) -> Dataset:
    if refused := sorted(options.canonical().keys() & _NEED_ROWS):
        flags = joined(" and ", map(option, refused))
        raise InputError("A matrix has no rows, so " + flags + " cannot be honoured. Give the table itself.")
    if options.decimal:
        raise InputError(
            "A matrix's decimal mark is found from its entries. Leave " + option("decimal") + " out."
        )
    matrix = read_labelled_matrix(source, options.sheet)
    options = roles.resolved(options, matrix.names, matrix.source)
    constant = [
        name for name, varies in zip(matrix.names, matrix.values.diagonal(), strict=True) if not varies
    ]
    if options.target in constant:
        raise InputError(
            f"{matrix.source}: {options.target} has no variance, so there is nothing to explain."
        )
    predictors = [name for name in roles.candidates(options, matrix.names) if name not in constant]
    members = roles.players_of(predictors, options)
    players = _players(members, dict.fromkeys(predictors, 1), matrix.source)
    names = (*(name for group in members.values() for name in group), *options.controls, options.target)
    places = [matrix.names.index(name) for name in names]
    notes = (*matrix.notes, *(f"Left out {name}: it is constant." for name in constant))
    joint = matrix.correlations()[np.ix_(places, places)]
    dataset = Dataset(matrix.source, options, tuple(members), players, names, joint, notes=notes)
    check_validity(
        dataset, "A typing error, rounding or pairwise deletion can cause this.", "Check the entries"
    )
    return dataset


def _players(members: Mapping[str, list[str]], widths: Mapping[str, int], source: str) -> Players:
    if not members:
        raise InputError(
            f"{source} has no column that can be a predictor. Name some with " + option("predictors") + "."
        )
    if len(members) > MAX_PREDICTORS or sum(widths.values()) > MAX_COLUMNS:
        raise InputError(
            f"{source} has {len(members):,} predictors in {sum(widths.values()):,} columns, one for each "
            f"level of a category. The limits are {MAX_PREDICTORS} and {MAX_COLUMNS:,}. Use "
            + option("predictors")
            + "."
        )
    places = count()
    return tuple(tuple(islice(places, sum(widths[name] for name in group))) for group in members.values())


class _Preparation:
    def __init__(self, table: Table, options: DataOptions) -> None:
        self.table = table
        self.options = roles.resolved(options, table.names, table.name)
        self.reader = ColumnReader(table, self.options)
        self.notes = self.reader.notes
        self.notes += table.notes
        if len(table) < 3:
            raise InputError(f"{table.name} has {counted(len(table), 'row')}. At least 3 are needed.")

    def dataset(self) -> Dataset:
        options, table = self.options, self.table
        target, weights = self._target(), self._weights()
        respondent, predictors = self._respondent(), self._predictors()
        controls = [self._checked(self._read(name)) for name in options.controls]
        body = without_unlabelled_totals(table, [target, *predictors, *controls])
        if len(body) < len(table):
            return _Preparation(body, options).dataset()
        self._note_idle_codes()
        kept = self._rows(target, predictors, controls, weights, respondent)
        rows = EVERY_ROW if kept.all() else np.flatnonzero(kept)

        if screening.is_constant(target, rows):
            raise SettingError(
                f"{table.name}: {target.name} is the same in all rows used. Choose another target.", "target"
            )
        predictors, controls = self._varying(predictors, rows), self._varying(controls, rows)
        by_name = {column.name: Term.of(column, rows) for column in predictors}
        members = roles.players_of(list(by_name), options)
        players = _players(members, {name: term.width for name, term in by_name.items()}, table.name)
        terms = [by_name[name] for group in members.values() for name in group]
        terms += [Term.of(column, rows) for column in (*controls, target)]
        design = self._design(terms, rows, weights, respondent)
        self._note_categories([*by_name.values()])
        self.notes += better_as_categories(predictors, design)
        dataset = Dataset(
            source=table.name,
            options=options,
            names=tuple(members),
            players=players,
            column_names=tuple(term.column.name for term in terms for _ in range(term.width)),
            joint=design.moments.correlations(design.indicators)[0],
            design=design,
            contrasts={name: term.contrast for name, term in by_name.items() if term.contrast},
            row_word=table.row_word,
        )
        if not design.complete:
            self.notes.append(missing.check_pairs(dataset))
            cause = "Pairwise deletion causes this, as it takes each correlation from different rows."
            check_validity(dataset, cause, "Choose fewer predictors")
            if is_barely_valid(dataset.joint):
                self.notes.append(
                    "These correlations are only just possible together, so R² may be inflated. "
                    "Fewer predictors give a firmer result."
                )
        return replace(dataset, notes=tuple(self.notes))

    def _design(
        self, terms: list[Term], rows: Integers | slice, weights: Column | None, respondent: Column | None
    ) -> Design:
        complete = self.options.missing != "pairwise" or not any(
            term.column.absent[rows].any() for term in terms if term.column.has_gaps
        )
        given = None if weights is None else weights.floats[rows]
        scaled = None if given is None else given / given.max()
        design = Design(terms, rows, self.table.labels, scaled, respondent, complete)
        if len(design.indicators) * len(design) > MAX_CELLS:
            raise InputError(
                f"{self.table.name}: its categories make over {MAX_CELLS:,} cells. Leave some out."
            )
        return design

    def _read(self, name: str) -> Column:
        return self.reader.read(name, self.table.column(name), name in self.options.categorical)

    def _refuse(self, column: Column, faults: Flags, problem: str, key: str) -> None:
        if faults.any():
            row = int(faults.argmax())
            raise SettingError(
                f"{self.table.place(row)}: {column.name} is {column.values[row]:g}, " + problem, key
            )

    def _respondent(self) -> Column | None:
        name = self.options.respondent
        return self.reader.read_ids(name, self.table.column(name)) if name else None

    def _target(self) -> Column:
        target = self._read(self.options.target)
        if target.is_empty:
            raise SettingError(f"{self.table.name}: {target.name} is empty. Choose another target.", "target")
        if target.levels is not None:
            if len(target.levels) > 2 or self.options.log_target:
                raise SettingError(
                    f"{self.table.name}: the target {target.name} holds categories "
                    f"({listed(map(quoted, target.levels), 4)}). Code it as numbers, or choose another.",
                    "target",
                )
            last = max(target.levels, key=str.casefold)
            self.notes.append(f"{target.name} is taken as 1 for {quoted(last)}, and otherwise 0.")
            return Column(
                target.name, np.where(target.absent, np.nan, target.values == target.levels.index(last))
            )
        if not self.options.log_target:
            return target
        self._refuse(
            target,
            target.values <= 0,
            "which has no log. Use " + option("missing_codes") + ", or drop " + option("log_target") + ".",
            "log_target",
        )
        return Column(target.name, np.log(target.floats), as_read=target.values)

    def _weights(self) -> Column | None:
        if self.options.weights is None:
            return None
        weights = self._read(self.options.weights)
        if weights.levels is not None or not (weights.values > 0).any():
            raise SettingError(
                f"{self.table.name}: {weights.name} holds no positive numbers. Choose other weights.",
                "weights",
            )
        self._refuse(weights, weights.values < 0, "but a weight cannot be negative. Correct it.", "weights")
        if zeros := int((weights.values == 0).sum()):
            self.notes.append(f"Left out {counted(zeros, 'row')} of weight 0.")
        return weights

    def _predictors(self) -> list[Column]:
        options, predictors = self.options, []
        asked_for = {*(options.predictors or ()), *roles.grouped_columns(options), *options.categorical}
        for name in roles.candidates(options, self.table.names):
            column = self._read(name) if name in asked_for else self._read_unasked(name)
            if column is None:
                self.notes.append(
                    f"Left out {name}: with hundreds of different texts, it looks like a label."
                )
            elif column.is_empty:
                self.notes.append(f"Left out {name}: it is empty.")
            elif screening.is_constant(self._with_gaps_as_asked(column)):
                self.notes.append(f"Left out {name}: it is constant.")
            elif name not in asked_for and (reason := screening.why_no_driver(column)):
                self.notes.append(f"Left out {name}: " + reason)
            else:
                predictors.append(self._checked(column))
                if name not in asked_for and not options.weights and screening.may_be_case_weights(column):
                    self.notes.append(
                        f"{name} is ranked as a predictor. If it holds case weights, use "
                        + option("weights", name)
                        + "."
                    )
        if unused := set(options.categorical) - {*(each.name for each in predictors), *options.controls}:
            self.notes.append(
                option("categorical") + f" has no effect on {listed(sorted(unused))}, which the model lacks."
            )
        return predictors

    def _read_unasked(self, name: str) -> Column | None:
        """None for free text, which would take longer to read than all else."""
        cells = self.table.column(name)
        if screening.is_free_text(name, cells):
            return None
        try:
            return self.reader.read(name, cells)
        except InputError:
            if not screening.named_like_an_id(name):
                raise
            return self.reader.read(name, cells, as_category=True)

    def _with_gaps_as_asked(self, column: Column) -> Column:
        return column.with_missing_level() if self.options.missing == "level" else column

    def _checked(self, column: Column) -> Column:
        if column.levels is not None and len(column.levels) > screening.MAX_LEVELS:
            raise InputError(
                f"{self.table.name}: {column.name} has {len(column.levels):,} categories, and the limit is "
                f"{screening.MAX_LEVELS}. Merge the rare ones, or use "
                + option("exclude", [column.name])
                + "."
            )
        return self._with_gaps_as_asked(column)

    def _rows(
        self,
        target: Column,
        predictors: list[Column],
        controls: list[Column],
        weights: Column | None,
        respondent: Column | None,
    ) -> Flags:
        design = [column for column in (weights, respondent) if column is not None]
        model = [*predictors, *controls, target]
        usable = missing.complete_rows(design, np.ones(len(target.values), np.bool_))
        if weights is not None:
            usable &= weights.values > 0
        pairwise = self.options.missing == "pairwise"
        rows = (missing.rows_with_a_pair if pairwise else missing.complete_rows)(model, usable)
        kept, gaps = int(np.count_nonzero(rows)), missing.gaps([*model, *design])
        if kept >= 3 and (rows.all() or not gaps):
            return rows
        usable = missing.complete_rows([*controls, target], usable)
        many_lost = not pairwise and kept < _FEW_LOST * np.count_nonzero(usable)
        ways_out = missing.ways_out(predictors, usable, self.options.choices("missing")) if many_lost else ""
        if kept < 3 or (many_lost and kept <= len(model)):
            raise InputError(
                f"{self.table.name}: {kept:,} of {len(rows):,} rows are complete, too few for "
                f"{counted(len(predictors), 'predictor')}. Values are missing in {gaps or 'none'}." + ways_out
            )
        gaps = (missing.gaps(design) or "nearly all their columns") if pairwise else gaps
        self.notes.append(f"Lost {counted(len(rows) - kept, 'row')} to missing values in {gaps}." + ways_out)
        return rows

    def _varying(self, columns: Sequence[Column], rows: Integers | slice) -> list[Column]:
        constant = [column.name for column in columns if screening.is_constant(column, rows)]
        self.notes += [f"Left out {name}: it is constant in the rows used." for name in constant]
        return [column for column in columns if column.name not in constant]

    def _note_idle_codes(self) -> None:
        found = self.reader.with_codes
        for name in self.options.missing_codes:
            if name not in found and not (name == EVERY_COLUMN and found):
                where = "any column" if name == EVERY_COLUMN else name
                self.notes.append(f"No cell of {where} was found to hold a missing code. Check the codes.")

    def _note_categories(self, predictors: Sequence[Term]) -> None:
        categories = [term for term in predictors if term.marked]
        if sizes := [f"{term.column.name} ({term.width + 1})" for term in categories]:
            self.notes.append(f"Taken as categories, with their numbers of levels: {listed(sizes)}.")
        for term in categories:
            self.notes += screening.doubts_about_levels(term.column)

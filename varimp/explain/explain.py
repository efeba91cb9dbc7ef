"""Importance for one table or correlation matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import signature
from numbers import Integral, Real

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from varimp.base.errors import InputError
from varimp.base.messages import option
from varimp.base.text import counted, listed
from varimp.base.threads import thread_count
from varimp.data.checks.influence import deciding_rows
from varimp.data.dataset import Dataset
from varimp.data.diagnostics import directions
from varimp.data.options import Codes, Names, as_names, data_options_among
from varimp.data.prepare import prepare
from varimp.data.table import Source
from varimp.explain.bootstrap import MAX_RESAMPLES, Resampling
from varimp.explain.explanation import Explanation
from varimp.explain.forest_notes import notes_on_twins
from varimp.explain.measure import check_measure, fit_by, measure_for, notes_on_chance
from varimp.explain.methods import DEFAULT_METHODS, bind_to, choose, choose_each
from varimp.methods.bind import BoundMethod
from varimp.methods.linear.dominance import dominance as analyse_dominance
from varimp.methods.linear.measures import PLAIN, Measure
from varimp.methods.samples import Samples, Scores
from varimp.numerics.ranks import rank
from varimp.numerics.streams import check_seed


def explain(
    data: Source,
    target: str,
    methods: Names | Mapping[str, Mapping[str, object] | None] | None = None,
    predictors: Names | None = None,
    exclude: Names | None = None,
    groups: Mapping[str, Names] | None = None,
    controls: Names | None = None,
    categorical: Names | None = None,
    weights: str | None = None,
    respondent: str | None = None,
    missing: str = "listwise",
    missing_codes: Codes | None = None,
    log_target: bool = False,
    bootstrap: int = 0,
    seed: int = 0,
    *,
    matrix: bool = False,
    decimal: str | None = None,
    sheet: str | None = None,
    measure: str | None = None,
    hidden_rows: str | None = None,
    diagonal: str | None = None,
    as_is: Names | None = None,
    dominance: bool = False,
    confidence: float = 0.95,
    workers: int | None = None,
    progress: bool = False,
    **method_options: object,
) -> Explanation:
    """Rank the predictors of `target` in a DataFrame, or in a CSV, Excel or Parquet file.

    methods: by default shapley and relative_weights. A dict gives each its own options.
    predictors, exclude: the columns to use, or to leave out. By default all that are not ids or constants.
    groups: columns that count as one predictor, as {"Size": ["area", "rooms"]}.
    controls: columns that are in every model and get no score.
    categorical: columns of numbers to take as categories. Text always is.
    weights, respondent: the column of case weights, and the one that marks rows of one respondent.
    missing: "listwise", "pairwise", or "level" to make missing a category of its own.
    missing_codes: values that mean missing, as {"age": [98, 99]}.
    bootstrap: the number of resamples behind `.intervals` and `.differences`, at the level `confidence`.
    matrix: `data` is a labelled correlation or covariance matrix.
    measure: what linear methods share out: "r2", or "adjusted_r2", which takes chance off. By default the
        latter if a predictor has several columns, as a group or a category of three levels has.
    as_is, hidden_rows, diagonal: answers to doubts about the data, which a message asks for.
    dominance: also find conditional and complete dominance.
    method_options: such as `exact`, `error`, `trees` or `learner`, for the methods that have them.

    Read the result's `.notes`: they say what was left out and what deserves a look. Data that cannot be
    used raise an InputError.
    """
    _check_numbers(bootstrap, seed, confidence)
    threads, seed = thread_count(workers), int(seed)
    given = {key: value for key, value in method_options.items() if value is not None}
    check_measure(measure)
    if measure is not None and not dominance:
        given["measure"] = measure
    keywords = list(signature(explain).parameters)[2:-1]
    if isinstance(methods, Mapping):
        chosen = choose_each(methods, given, keywords)
    else:
        chosen = choose(DEFAULT_METHODS if methods is None else as_names(methods), given, keywords)
    options = data_options_among(locals())
    # The threads are ours, so that their number changes no result.
    with threadpool_limits(1, "blas"):
        dataset = prepare(data, options)
        choices = [bind_to(dataset, name, own) for name, own in chosen.items()]
        is_shared_out = dominance or any(choice.is_linear for choice in choices)
        measured = measure_for(dataset, measure) if is_shared_out else None
        choices = [choice.measuring(measured or PLAIN) for choice in choices]
        found = _explain(dataset, choices, measured, dominance, seed, threads)
        if bootstrap:
            resampling = Resampling(
                dataset, choices, int(bootstrap), float(confidence), seed, measured or PLAIN
            )
            intervals, notes = resampling.run(found.importance, threads, progress)
            found = replace(found, bootstrap=intervals, notes=(*found.notes, *notes))
    return _sorted(found)


def _check_numbers(bootstrap: object, seed: object, confidence: object) -> None:
    if not isinstance(bootstrap, Integral) or not (bootstrap == 0 or 2 <= int(bootstrap) <= MAX_RESAMPLES):
        raise InputError(
            f"bootstrap is {bootstrap!r}. Give a number of resamples from 2 to {MAX_RESAMPLES:,}."
        )
    check_seed(seed)
    if not isinstance(confidence, Real) or not 0.5 <= float(confidence) < 1:
        raise InputError(f"confidence is {confidence!r}. Give a share from 0.5 to below 1, such as 0.95.")
    if confidence != 0.95 and not bootstrap:
        raise InputError(
            option("confidence", confidence)
            + " is the level of bootstrap intervals. Add "
            + option("bootstrap", 1000)
            + "."
        )


def _explain(
    dataset: Dataset,
    choices: Sequence[BoundMethod],
    measure: Measure | None,
    dominance: bool,
    seed: int,
    threads: int,
) -> Explanation:
    """With the predictors in the players' order."""
    samples, names = replace(dataset.as_sample(), workers=threads), pd.Index(dataset.names, name="predictor")
    scores: dict[str, Scores] = {}
    conditional = complete = None
    if dominance and measure:
        analysis = analyse_dominance(samples, measure.chance(samples))
        if any(each.name == "shapley" and not each.method.has_errors for each in choices):
            scores["shapley"] = Scores(analysis.importance)  # exact values come from the same pass
        conditional = pd.DataFrame(analysis.conditional[0], names).rename_axis(columns="others")
        complete = pd.DataFrame(analysis.complete[0], names, names.rename("over"))
    scores = {each.name: scores.get(each.name) or _score(each, samples, seed) for each in choices}
    errors = {
        name: each.standard_error[0] for name, each in scores.items() if each.standard_error is not None
    }
    fits = {each.name: _unseen_r2(each, dataset, scores[each.name], seed, threads) for each in choices}
    oob_r2 = {name: r2 for name, r2 in fits.items() if r2 is not None}
    fit, on_chance = fit_by(measure or PLAIN, dataset), notes_on_chance(measure, dataset) if measure else ()
    return Explanation(
        source=dataset.source,
        target=dataset.target,
        importance=pd.DataFrame({name: each.importance[0] for name, each in scores.items()}, names),
        standard_error=pd.DataFrame({name: errors.get(name, np.nan) for name in scores}, names),
        direction=pd.Series(directions(dataset), names, name="direction"),
        r2=fit.whole,
        plain_r2=dataset.r2,
        measure=measure.name if measure else None,
        adding_up=tuple(each.name for each in choices if each.method.adds_up),
        totals=tuple(
            f"The scores of {each.name} add up to {scores[each.name].importance.sum():.4f}: {total}."
            for each in choices
            if (total := each.method.total)
        ),
        oob_r2=oob_r2,
        learner=next(iter(_learners(choices).values()), None),
        controls_r2=fit.controls if dataset.options.controls else None,
        rows_used=dataset.rows_used,
        rows_lost=dataset.rows_lost,
        notes=(
            *dataset.notes,
            *(() if dataset.counted_cases else deciding_rows(dataset)),
            *on_chance,
            *_notes_on_methods(dataset, choices, oob_r2),
            *(note for each in choices for note in each.notes(scores[each.name])),
        ),
        conditional_dominance=conditional,
        complete_dominance=complete,
    )


def _score(choice: BoundMethod, samples: Samples, seed: int) -> Scores:
    scores = choice.score(samples, choice.streams(seed, range(1)))
    if scores.failures:
        raise InputError(f"{choice.name}: {scores.failures[0]}")
    return scores


def _unseen_r2(
    choice: BoundMethod, dataset: Dataset, scores: Scores, seed: int, threads: int
) -> float | None:
    """How well its model predicts rows that it has not seen; None for a linear method."""
    if scores.oob_r2 is not None:
        return float(scores.oob_r2[0])
    model = choice.method.model
    return model.r2(dataset.rows(), choice.streams(seed, range(1))[0], threads) if model else None


def _learners(choices: Sequence[BoundMethod]) -> dict[str, str]:
    """By method, the regressor that takes the forest's place."""
    return {each.name: model.name for each in choices if (model := each.method.model) and model.name}


def _notes_on_methods(
    dataset: Dataset, choices: Sequence[BoundMethod], oob_r2: Mapping[str, float]
) -> list[str]:
    notes: list[str] = []
    if dataset.cases is None:
        return notes
    if useless := [name for name, r2 in oob_r2.items() if r2 <= 0]:
        notes.append(
            f"The model behind {listed(useless)} predicts unseen rows no better than their mean does, "
            "so its ranking may be noise."
        )
    notes += [
        f"{name} uses {learner} in the forest's place, scored on held-out folds."
        for name, learner in _learners(choices).items()
    ]
    if any(choice.method.needs_rows for choice in choices) and dataset.cases.respondent is None:
        copies = 0 if dataset.clusters is None else len(dataset.cases) - int(dataset.clusters.max()) - 1
        if copies:
            notes.append(f"Found {counted(copies, 'repeated row')}. Copies are held out together.")
        notes += notes_on_twins(dataset)
    return notes


def _sorted(found: Explanation) -> Explanation:
    ranks = rank(found.importance.iloc[:, 0].to_numpy(dtype=np.float64)).ranks
    order = np.argsort(ranks, kind="stable")
    conditional, complete = found.conditional_dominance, found.complete_dominance
    return replace(
        found,
        importance=found.importance.iloc[order],
        standard_error=found.standard_error.iloc[order],
        direction=found.direction.iloc[order],
        conditional_dominance=None if conditional is None else conditional.iloc[order],
        complete_dominance=None if complete is None else complete.iloc[order, order],
    )

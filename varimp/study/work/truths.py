"""What each method is held to. Where no truth is known to be right, there is none."""

from dataclasses import replace

import numpy as np

from varimp.base.arrays import Floats
from varimp.base.keys import digest
from varimp.methods.bind import BoundMethod
from varimp.methods.linear.measures import PLAIN
from varimp.methods.samples import Samples, Scores, single_players
from varimp.numerics.streams import stage_streams
from varimp.populations.normal.drawn import Populations
from varimp.populations.table.population import TablePopulation
from varimp.study.spec.condition import Condition

_TABLE_ERROR = 0.001  # the standard error at which a truth in a table is precise enough
_TABLE_SECONDS = 5.0  # by the cost formula, so that every machine makes the same runs
_MOST_RUNS, _MOST_USERS_RUNS = 4096, 32
_RUNS_FOR_A_SPREAD = 8

_table_truths: dict[str, Scores] = {}  # kept for the process, as they take seconds


def truth_variables(
    chosen: BoundMethod, condition: Condition, scores: Scores, measured: Populations, error_free: Populations
) -> dict[str, Floats]:
    """Those of `Condition.outputs` that hold a truth or its error, for a batch that got these scores."""
    outputs, truths = condition.outputs(chosen), {}
    if "truth" in outputs:
        truths["truth"] = _truth(chosen, condition, scores, measured, error_free)
    if "error_free_truth" in outputs:
        truths["error_free_truth"] = _in_populations(chosen, error_free, error_free)
    variables = {name: truth.importance for name, truth in truths.items()}
    for name, truth in truths.items():
        if f"{name}_error" in outputs and truth.standard_error is not None:
            variables[f"{name}_error"] = truth.standard_error
    return variables


def _truth(
    chosen: BoundMethod, condition: Condition, scores: Scores, measured: Populations, error_free: Populations
) -> Scores:
    population = condition.population.settings
    if chosen.method.truth and not condition.sample:
        return scores
    if isinstance(population, TablePopulation):
        key = digest(condition.seed, "truth", condition.population.key, chosen.key)
        if key not in _table_truths:
            _table_truths[key] = _in_table(chosen, population, key)
        return _table_truths[key]
    if chosen.method.true_effects and population.measurement:
        return _in_populations(chosen, population.measurement.with_errors_alone(error_free), measured)
    return _in_populations(chosen, measured, measured)


def _in_populations(chosen: BoundMethod, populations: Populations, measured: Populations) -> Scores:
    method, players = chosen.method, single_players(populations.validities.shape[1])
    whole = Samples(populations.correlations, populations.validities, players)
    if method.true_effects:
        found = method.true_effects(whole, measured.correlations)
    else:
        assert method.truth
        found = method.truth(whole)
    values = found.importance.copy()
    values[list(found.failures)] = np.nan
    return replace(found, importance=values)


def _in_table(chosen: BoundMethod, table: TablePopulation, key: str) -> Scores:
    """The method's score on the whole table. Where that is random, its mean over many runs."""
    chosen = chosen.measuring(PLAIN)  # the table is the population, so nothing in it is chance
    method, dataset = chosen.method, table.load()
    most = 1
    if not method.truth:
        seconds = chosen.seconds(len(dataset.rows().outcome), table.columns)
        limit = _MOST_USERS_RUNS if chosen.is_users else _MOST_RUNS
        most = min(limit, max(1 if method.has_errors else _RUNS_FOR_A_SPREAD, int(_TABLE_SECONDS / seconds)))
    samples, runs = dataset.samples(), []
    truth = Scores(*np.full((2, 1, table.predictors), np.nan))
    for number, stream in enumerate(stage_streams(key, range(most)), 1):
        run = chosen.score(samples, stream[None])
        if not run.failures and np.isfinite(run.importance).all():
            runs.append(run)
        if runs and (number == most or number.bit_count() == 1):
            truth = _mean_of(runs)
            if _is_precise(truth, len(runs) >= _RUNS_FOR_A_SPREAD or method.has_errors):
                break
    return truth


def _is_precise(truth: Scores, trust_error: bool) -> bool:
    """Runs that are all the same show that nothing in them is random."""
    return truth.standard_error is not None and truth.standard_error.max() <= _TABLE_ERROR * trust_error


def _mean_of(runs: list[Scores]) -> Scores:
    """A few runs have no trustworthy spread, so they go by their own errors where they have any."""
    values = np.stack([run.importance for run in runs])
    own = [run.standard_error for run in runs if run.standard_error is not None]
    if own and len(runs) < _RUNS_FOR_A_SPREAD:
        error = np.linalg.norm(own, axis=0) / len(runs)
    elif len(runs) > 1:
        error = values.std(axis=0, ddof=1) / np.sqrt(len(runs))
    else:
        error = np.full_like(values[0], np.nan)
    return Scores(values.mean(axis=0), error)

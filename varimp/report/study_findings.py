"""A study's findings in plain sentences, computed from its results."""

import math
from collections.abc import Iterator

import numpy as np

from varimp.analysis.overview import Agreement
from varimp.core.text import counted, duration
from varimp.report.study_accuracy import VARIABLES
from varimp.report.study_parts import Row, Subject, listed, rows_of, with_error, written_levels
from varimp.report.study_sweep import joined
from varimp.report.tables import number

_CLEAR = 3  # standard errors from 0, before a factor is said to matter
_MOST_NAMED = 5


def _percent(share: float) -> str:
    """Never rounded to none or to all."""
    return number(
        share, 0 if 0.1 <= share <= 0.99 or share in (0, 1) else 1 if 0.001 < share < 0.999 else 3, True
    )


def _ends(rows: list[Row], statistic: str) -> list[Row]:
    """The rows with the highest and the lowest value; fewer where fewer have one."""
    ordered = sorted((row for row in rows if math.isfinite(row[statistic])), key=lambda row: -row[statistic])
    return ordered[:1] + ordered[1:][-1:]


def _completeness(subject: Subject) -> Iterator[str]:
    tally = subject.overview.tally
    done, failed, pending = (int(counts.sum()) for counts in (tally.done, tally.failed, tally.pending))
    total = counted(done + failed + pending, "result")
    if pending:
        rest = "The figures rest on those done, and conditions may be unevenly represented. " if done else ""
        yield f"The study is unfinished, with {pending:,} of {total} pending. {rest}Run it again to continue."
    if failed:
        reason = subject.overview.failures[0].reason.removesuffix(".")
        yield f"{failed:,} of {total} failed, and no figure includes them. The commonest reason: {reason}."


def _agreement(subject: Subject, agreement: Agreement) -> Iterator[str]:
    def figures(row: Row) -> str:
        return (
            f"Kendall's tau-b is {with_error(row, 'kendall_tau')}, with the same top predictor in "
            f"{_percent(row['same_top'])} of replications and the same whole order in {_percent(row['same_order'])}."
        )

    rows = rows_of(agreement.with_reference.overall)
    match _ends(rows, "kendall_tau"):
        case [only]:
            yield f"Between {only['method']} and {subject.reference}, {figures(only)}"
        case [best, worst]:
            yield f"{best['method']} comes closest to the order of {subject.reference}: {figures(best)}"
            yield f"{worst['method']} is furthest from it: {figures(worst)}"
    if undefined := sum(row["undefined_tau"] for row in rows):
        yield f"Tau is undefined in {counted(undefined, 'comparison')}, where a method ties all predictors."


def _driver(subject: Subject, agreement: Agreement) -> Iterator[str]:
    tables = dict(
        zip((each.name for each in subject.overview.factors), agreement.with_reference.by_factor, strict=True)
    )
    known = [row for row in rows_of(agreement.drivers) if math.isfinite(row["variance_explained_se"])]
    clear = [row for row in known if row["variance_explained"] > _CLEAR * row["variance_explained_se"]]
    if known and not clear:
        yield "No factor explains a share of the variance in tau that stands clear of Monte Carlo error."
    for row in _ends(clear, "variance_explained")[:1]:
        sentence = (
            f"The strongest driver of disagreement is {row['term']}, which explains "
            f"{_percent(row['variance_explained'])} of the variance in the tau of {row['method']}"
        )
        for factor in subject.overview.factors:
            levels = [each for each in rows_of(tables[factor.name]) if each["method"] == row["method"]]
            if factor.name == row["term"]:
                high, low = (
                    f"{number(each['kendall_tau'], 2)} at {factor.name} = {factor.labels[each[factor.column]]}"
                    for each in _ends(levels, "kendall_tau")
                )
                sentence += f": it falls from {high} to {low}"
        yield f"{sentence}."


def _sweep(subject: Subject) -> Iterator[str]:
    sweep = subject.overview.sweep
    if sweep is None:
        return
    for swept in sweep.lines[:1]:
        start, stop = swept.line["interval"]
        levels = written_levels(swept.line["levels"])
        scope = (
            f"As {sweep.factor} runs from {number(start, 4)} to {number(stop, 4)}{levels and f' at {levels}'}"
        )
        for method, disputes in list(swept.disputes.items())[:_MOST_NAMED]:
            stretches = joined(disputes)
            if not stretches:
                yield f"{scope}, {method} and {subject.reference} order the predictors alike throughout."
                continue
            share = sum(end - begin for begin, end in stretches) / (stop - start)
            places = [f"from {number(begin, 4)} to {number(end, 4)}" for begin, end in stretches]
            where = listed(places) if len(places) <= _MOST_NAMED else f"in {len(places):,} stretches"
            yield (
                f"{scope}, {method} and {subject.reference} order the predictors differently over "
                f"{_percent(share)} of the way: {where}."
            )


def _predictors(subject: Subject) -> Iterator[str]:
    profiles = subject.overview.profiles
    styles = [
        style for style in subject.charted if np.isfinite(profiles.shares.mean[0, subject.place(style), 0])
    ]
    if profiles.by_place or not styles:
        return
    mean = profiles.shares.mean[0, [subject.place(style) for style in styles]]

    def shares(predictor: int) -> str:
        ordered = sorted(
            zip(mean[:, predictor], (style.label for style in styles), strict=True), reverse=True
        )
        named = ordered if len(ordered) <= _MOST_NAMED else [ordered[0], ordered[-1]]
        return listed([f"{number(share, 1, percent=True)} under {label}" for share, label in named])

    highest = np.fmax.reduce(mean)
    if idle := [each for each in profiles.without_effect if highest[each] >= 0.01]:
        favoured = max(idle, key=lambda each: highest[each])
        yield f"x{favoured + 1} has a coefficient of 0, yet its mean share is {shares(favoured)}."
    elif len(styles) == 1:
        first = int(np.nanargmax(highest))
        yield f"x{first + 1} has the largest mean share, {shares(first)}."
    elif np.nanmax(gaps := highest - np.fmin.reduce(mean)) >= 0.01:
        disputed = int(np.nanargmax(gaps))
        yield f"The methods differ most on x{disputed + 1}, whose mean share is {shares(disputed)}."


def _accuracy(subject: Subject) -> Iterator[str]:
    for truth, breakdown in subject.overview.accuracy.items():
        ends = [
            f"{_percent(row['true_top'])} of replications ({row['method']})"
            for row in _ends(rows_of(breakdown.overall), "true_top")
        ]
        if ends:
            span = (
                f"between {ends[1].replace(' of replications', '', 1)} and {ends[0]}" if ends[1:] else ends[0]
            )
            yield (
                f"A method finds its own true top predictor, that of the {VARIABLES[truth]} in the population, "
                f"in {span}."
            )


def _cost(subject: Subject) -> Iterator[str]:
    rows: list[Row] = [{"method": label, "seconds": time} for label, time in subject.overview.seconds.items()]
    match _ends(rows, "seconds"):
        case [slowest, fastest] if slowest["seconds"] > 3 * fastest["seconds"]:
            yield (
                f"One replication takes {duration(slowest['seconds'])} with {slowest['method']}, "
                f"and {duration(fastest['seconds'])} with {fastest['method']}."
            )


def findings(subject: Subject) -> list[str]:
    agreement = subject.overview.agreement
    found = [*_completeness(subject), *_sweep(subject)]
    if agreement:
        found += [*_agreement(subject, agreement), *_driver(subject, agreement)]
    else:
        found.append(f"The study has one method, {subject.reference}. Add another to see how far they agree.")
    return [*found, *_predictors(subject), *_accuracy(subject), *_cost(subject)]

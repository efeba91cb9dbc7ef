"""A study's findings in plain sentences, computed from its results."""

import math
from collections.abc import Iterator

import pandas as pd

from varimp.analysis.overview import Agreement
from varimp.core.text import counted, duration
from varimp.report.study_accuracy import VARIABLES
from varimp.report.study_parts import Row, Subject, listed, rows_of, with_error, written_levels
from varimp.report.study_sweep import joined
from varimp.report.tables import number

_CLEAR = 3  # standard errors from 0, before a factor is said to matter
_MOST_NAMED, _MOST_SWEPT = 5, 2
_NOTABLE_GAP = 0.01  # between mean shares


def _percent(share: float) -> str:
    """With enough decimals not to look like none or all."""
    distance = min(share, 1 - share)
    decimals = 0 if distance == 0 or 0.1 <= share <= 0.99 else max(1, -math.floor(math.log10(100 * distance)))
    return number(share, decimals, percent=True)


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
        cases = "points" if subject.overview.sweep else "replications"
        return (
            f"Kendall's tau-b is {with_error(row, 'kendall_tau')}, with the same top predictor in "
            f"{_percent(row['same_top'])} of {cases} and the same whole order in "
            f"{_percent(row['same_order'])}."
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


def _fall(subject: Subject, agreement: Agreement, driver: Row) -> str:
    """From a factor's best level to its worst; nothing for a pair of factors."""
    for factor, table in zip(subject.overview.factors, agreement.with_reference.by_factor, strict=True):
        if factor.name == driver["term"]:
            levels = (
                f"{number(row['kendall_tau'], 2)} at {factor.name} = {factor.labels[row[factor.column]]}"
                for row in _ends(rows_of(table[table["method"] == driver["method"]]), "kendall_tau")
            )
            return f": it falls from {' to '.join(levels)}"
    return ""


def _driver(subject: Subject, agreement: Agreement) -> Iterator[str]:
    known = [row for row in rows_of(agreement.drivers) if math.isfinite(row["variance_explained_se"])]
    clear = [row for row in known if row["variance_explained"] > _CLEAR * row["variance_explained_se"]]
    if clear:
        row = _ends(clear, "variance_explained")[0]
        yield (
            f"The factor that drives disagreement most is {row['term']}, which explains "
            f"{_percent(row['variance_explained'])} of the variance in the tau of {row['method']}"
            f"{_fall(subject, agreement, row)}."
        )
    elif known:
        yield "No factor explains a share of the variance in tau that stands clear of Monte Carlo error."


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
        for method, disputes in list(swept.disputes.items())[:_MOST_SWEPT]:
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
    shares = pd.DataFrame(profiles.shares.mean[0], subject.overview.design.methods).dropna(how="all")
    if profiles.by_place or shares.empty:
        return

    def ordered(predictor: int) -> list[str]:
        methods = shares[predictor].dropna().sort_values(ascending=False).index.tolist()
        return methods if len(methods) <= _MOST_NAMED else [methods[0], methods[-1]]

    def under(predictor: int, methods: list[str]) -> str:
        return listed(
            [f"{number(shares[predictor][each], 1, percent=True)} under {each}" for each in methods]
        )

    gaps = shares.max() - shares.min()
    if pair := profiles.favoured_and_rival():
        favoured, rival = pair
        methods = ordered(favoured)
        yield (
            f"x{favoured + 1} has a coefficient of 0, yet its mean share is {under(favoured, methods)}. "
            f"For x{rival + 1}, which has an effect, the shares are "
            f"{listed([number(shares[rival][each], 1, percent=True) for each in methods])}."
        )
    elif len(shares) == 1:
        first = int(shares.max().argmax())
        yield f"x{first + 1} has the largest mean share, {under(first, ordered(first))}."
    elif gaps.max() >= _NOTABLE_GAP:
        most = int(gaps.argmax())
        yield f"The methods differ most on x{most + 1}, whose mean share is {under(most, ordered(most))}."


def _accuracy(subject: Subject) -> Iterator[str]:
    for truth, breakdown in subject.overview.accuracy.items():
        match _ends(rows_of(breakdown.overall), "true_top"):
            case [best, *others]:
                rest = "".join(f", and {row['method']} in {_percent(row['true_top'])}" for row in others)
                yield (
                    f"Held to its own values in the population of the {VARIABLES[truth]}, {best['method']} "
                    f"finds the true top predictor in {_percent(best['true_top'])} of replications{rest}."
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

"""Values that are not measurements: codes such as 99 for "don't know", which lie off a column's scale.

A scale ends at a cliff, and a code lies beyond a gap. A long tail thins out instead, and a true outlier
takes the rest of its row with it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from varimp.core.arrays import Flags, Floats, Integers
from varimp.core.messages import option
from varimp.core.text import counted
from varimp.data.checks.check import Verdict, both_present, correlation, spread
from varimp.data.columns import HEAD_ROWS, Column, is_whole
from varimp.data.doubt import Doubt, Repair
from varimp.data.draft import Draft
from varimp.data.wording import listed

_CODE = re.compile(r"-[1-9]|-?(9*[7-9]|9+[4-6]|9{2,}[0-3]|66+|77+|88+|9{2,}\.9+)")
_MOST_CODES = 6  # at one end of a scale
_MOST_POINTS = 11  # of a rating scale
_EDGE_ROWS = 10  # how closely these lie shows whether a scale ends at a cliff
_BEYOND_CHANCE = 1e-4  # a negative value among positive ones needs less
_FAR = 5  # lengths of the scale
_MOST_LOST = 1 / 3  # a commoner code may stand for "never" or the like


@dataclass(frozen=True)
class _Codes:
    values: list[float]
    scale: tuple[float, float]
    plain: bool  # whether nobody would take them for measurements


def codes_off_the_scale(draft: Draft) -> Iterator[Verdict]:
    numbers = [column for column in draft.model if column.levels is None]
    found = {
        each.name: codes
        for each in numbers
        if each.name not in draft.options.as_is and (codes := _codes(each))
    }
    if not found:
        return
    coded = {
        each.name: np.isin(each.values, found[each.name].values) for each in numbers if each.name in found
    }
    cleaned = {
        each.name: _blanked(each, coded[each.name]) if each.name in found else each for each in numbers
    }
    for column in (each for each in numbers if each.name in found):
        name, codes, rows = column.name, found[column.name], coded[column.name]
        clean, is_target = cleaned[name], column is draft.target
        partners = (
            [each for each in cleaned.values() if each is not clean]
            if is_target
            else [cleaned[draft.target.name]]
        )
        partner = max(partners, key=lambda each: abs(correlation(clean.floats, each.floats)), default=None)
        if partner is not None and _rows_bear_it_out(column.floats, rows, partner.floats):
            continue
        written, (low, high) = [_written(code) for code in codes.values], codes.scale
        cells = (
            f"{listed(written)} in {counted(int(rows.sum()), 'row')}, and otherwise runs from "
            f"{low:g} to {high:g}"
        )
        as_numbers: dict[str, str] = {"If that is a measurement": option("as_is", [name])}
        if codes.plain and rows.mean() <= _MOST_LOST:
            found_so = f"{name} is {cells}. That is taken as a code for missing."
            yield Verdict(
                Doubt(found_so, as_numbers, Repair.MISSING_CODE), partial(Draft.with_column, new=clean)
            )
        elif _matters(column, clean, draft.target, cleaned[draft.target.name]):
            as_missing = {"If that means missing": option("missing_codes", {name: written})}
            yield Verdict(Doubt(f"{name} is {cells}.", as_missing | as_numbers))


def _written(code: float) -> int | float:
    return int(code) if code.is_integer() else float(f"{code:.7g}")


def _is_code(value: float) -> bool:
    return bool(_CODE.fullmatch(str(_written(value))))


def _blanked(column: Column, rows: Flags) -> Column:
    return Column(column.name, np.where(rows, np.nan, column.values))


def _codes(column: Column) -> _Codes | None:
    if column.is_empty or not any(_is_code(end) or end.is_integer() for end in column.extremes):
        return None
    if len(column.values) > 4 * HEAD_ROWS:  # most long columns are cleared by their ends and a few rows
        some = column.take(spread(len(column.values), HEAD_ROWS)).present
        if not _codes_among(np.append(some, np.repeat(column.extremes, _EDGE_ROWS))):
            return None
    return _codes_among(column.present)


def _codes_among(values: Floats) -> _Codes | None:
    """The most values at either end that lie off the scale of all the rest."""
    points, sizes = np.unique(values, return_counts=True)
    if len(points) < 3 or _is_rating(points):
        return None
    ends = [_possible_codes(points), _possible_codes(points[::-1])]
    for below, above in sorted(np.ndindex(ends[0] + 1, ends[1] + 1), key=sum)[:0:-1]:
        scale = slice(below, len(points) - above)
        if len(body := points[scale]) < 2 or _end_in_nine(body):
            continue
        low = not below or _lie_off(-points[-1 - above :: -1], sizes[-1 - above :: -1], below, -1)
        if low and (not above or _lie_off(points[below:], sizes[below:], above, 1)):
            codes = np.delete(points, scale)
            least_gap = np.maximum(body[0] - codes, codes - body[-1]).min()
            is_far = least_gap > _FAR * np.ptp(body) or (body[0] >= 0 and codes.max() <= -77)
            are_many = sizes.sum() - sizes[scale].sum() > 1
            plain = is_far and all(map(_is_code, codes.tolist())) and (are_many or _is_rating(body))
            return _Codes(codes.tolist(), (body[0], body[-1]), bool(plain and np.abs(codes).min() >= 9))
    return None


def _possible_codes(points: Floats) -> int:
    """How many of the first points are written as codes are. Beside a rating scale, any one may be."""
    count = next(
        (n for n, point in enumerate(points[:_MOST_CODES].tolist()) if not _is_code(point)), _MOST_CODES
    )
    return min(count or int(len(points) <= _MOST_POINTS + _MOST_CODES), len(points) - 1)


def _is_rating(points: Floats) -> bool:
    return len(points) <= _MOST_POINTS and points[-1] - points[0] == len(points) - 1 and is_whole(points)


def _end_in_nine(points: Floats) -> bool:
    """As prices do."""
    digits = [f"{point:.7g}" for point in points[:: len(points) // 20 + 1]]
    return sum(len(each) > 1 and each.endswith("9") for each in digits) >= len(digits) / 2


def _lie_off(points: Floats, sizes: Integers, count: int, sign: int) -> bool:
    """Whether the last `count` of these rising points lie off the scale of the others."""
    body, codes = points[:-count], points[-count:]
    gap, steps, is_rating = codes[0] - body[-1], np.diff(body), _is_rating(body) and len(body) >= 4
    if not all(_is_code(sign * code) for code in codes.tolist()):
        if not (is_rating and gap > _FAR * np.ptp(body) and sizes[-count:].sum() > 2):
            return False
    elif gap < (2 if is_rating else 3.5 * steps[-_EDGE_ROWS:].max()) or (sign < 0 and codes[-1] == -body[0]):
        return False
    # Under an exponential tail, the chance that no row falls in the gap...
    from_the_top = np.cumsum(sizes[-count - 1 :: -1][:_EDGE_ROWS])
    edge = min(int(np.searchsorted(from_the_top, _EDGE_ROWS)), len(from_the_top) - 1)
    step = float(np.median(steps[-_EDGE_ROWS:]))
    fall = 1 + (gap - step) / (body[-1] - body[-1 - edge] + step)
    empty = fall**-3.0 if from_the_top[edge] >= _EDGE_ROWS else 1.0
    if is_rating:  # its last two points tell how many rows the next would have
        last, before = sizes[-count - 1], sizes[-count - 2]
        empty = min(empty, np.exp(-last * min(last / before, 1) / 2))
    # ...and that all rows beyond it heap on so few values.
    heaped = (count / (count + gap / step - 1)) ** min(sizes[-count:].sum() - count, 100)
    return bool(empty * heaped < _BEYOND_CHANCE * (100 if sign < 0 and body[-1] < 0 < codes[0] else 1))


def _rows_bear_it_out(values: Floats, coded: Flags, partner: Floats) -> bool:
    """Whether a related column, in the rows of the code, lies as far out as a measurement would take it."""
    (x, y), (far_x, far_y) = (both_present(values[rows], partner[rows]) for rows in (~coded, coded))
    if not len(far_x) or abs(r := correlation(x, y)) * np.sqrt(len(x)) < 3:
        return False
    distances = (far_x - x.mean()) / x.std()
    shift = distances @ ((far_y - y.mean()) / y.std()) / (distances @ distances)
    return bool(shift / r > 0.5 and abs(shift) * np.sqrt(distances @ distances) > 3)


def _matters(column: Column, clean: Column, target: Column, clean_target: Column) -> bool:
    """Whether the share of the target that a predictor explains alone, or the target's variance, changes."""
    if column is target:
        return bool(column.present.var() > 1.05 * clean.present.var())
    without = correlation(clean.floats, clean_target.floats) ** 2
    within = [correlation(column.floats, each.floats) ** 2 for each in (clean_target, target)]
    return any(
        abs(each - without) > max(0.005, 0.1 * without) for each in within[: 1 + (target is not clean_target)]
    )

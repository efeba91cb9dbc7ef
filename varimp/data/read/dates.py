"""Dates, where they can be read in only one way."""

import numpy as np
import pandas as pd

from varimp.base.arrays import Floats
from varimp.data.read.text_arrays import matches, replaced

DATE = r"(\d{1,4}[-/. ]+(\d\d?|[A-Za-z]{3,9})|[A-Za-z]{3,9}\.? \d\d?)[-/., ]+\d{1,4}([ T]\d\d?:\d\d.*)?"

_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%d %b %y")


def as_seconds(cells: "pd.Series[str]") -> Floats | None:
    """The time since the earliest, or None unless all filled cells are dates that have one reading."""
    filled = (cells != "").to_numpy(dtype=bool)
    if not (filled.any() and matches(cells[filled], DATE).all()):
        return None
    if matches(cells[filled], r"\d{4}-.*").all():
        readings = [pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)]
    else:
        places, days = pd.factorize(replaced(cells, r"[ T]\d\d?:.*", ""))
        days, clock = days.str.replace(r"[-/., ]+", " ", regex=True), _time_of_day(cells)
        by_format = (pd.to_datetime(days, format=each, errors="coerce") for each in _FORMATS)
        readings = [dates[places] + clock for dates in by_format if np.count_nonzero(dates.isna()) <= 1]
    whole = [times for times in readings if times[filled].notna().all()]
    if not whole or not all(times.equals(whole[0]) for times in whole):
        return None
    return np.asarray((whole[0] - whole[0].min()).dt.total_seconds())


def _time_of_day(cells: "pd.Series[str]") -> "pd.Series[pd.Timedelta]":
    places, clocks = pd.factorize(replaced(cells, r"^[^:]*([ T]\d\d?:)|^[^:]*$", r"\1"))
    parts = pd.Series(clocks).str.upper().str.extract(r"[ T](\d\d?):(\d\d)(?::(\d\d))?[.\d]*\s*([AP]M)?")
    hours, minutes, seconds = parts[[0, 1, 2]].astype("Float64").to_numpy(np.float64, na_value=0).T
    hours = np.where(parts[3].isin(["AM", "PM"]), hours % 12 + 12 * parts[3].isin(["PM"]), hours)
    return pd.Series(pd.to_timedelta(3600 * hours + 60 * minutes + seconds, "s")[places], cells.index)

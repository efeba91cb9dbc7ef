"""Writing numbers for people."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[object], most: int = 8) -> str:
    words = [str(name) for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(cell: object) -> str:
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:39] + "…")


def _in_units(amount: float, units: dict[str, float]) -> str:
    name = max(units, key=lambda unit: units[unit] if units[unit] <= amount else -units[unit])
    value = amount / units[name]
    return f"{value:,.0f} {name}" if 10 <= value < 1e9 else f"{value:.2g} {name}"


def byte_size(size: float) -> str:
    return _in_units(size, {"bytes": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12})


def duration(seconds: float) -> str:
    return _in_units(seconds, {"µs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "years": 3.156e7})


def predictor_names(count: int) -> list[str]:
    return [f"x{number}" for number in range(1, count + 1)]

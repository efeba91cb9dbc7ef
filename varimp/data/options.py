"""What a user can say about a table: which columns play which part, and what is missing."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from unicodedata import normalize

from varimp.core.errors import InputError, suggest

Names = str | Iterable[str]
Codes = Mapping[str, object] | Iterable[object]

MISSING_RULES = ("listwise", "pairwise", "level")
EVERY_COLUMN = "*"

_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u200b\ufeff]")


@dataclass(frozen=True)
class DataOptions:
    target: str
    predictors: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    controls: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    weights: str | None = None
    respondent: str | None = None
    missing: str = "listwise"
    missing_codes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    log_target: bool = False
    matrix: bool = False
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.missing not in MISSING_RULES:
            raise InputError(f"missing is {self.missing!r}. {suggest(self.missing, MISSING_RULES)}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal is {self.decimal!r}. Give '.' or ','.")
        if self.matrix and self.decimal:
            raise InputError("A matrix's decimal mark is found from its entries. Leave --decimal out.")

    def given(self) -> set[str]:
        """The options that differ from their defaults."""
        plain = DataOptions(self.target)
        return {each.name for each in fields(self) if getattr(self, each.name) != getattr(plain, each.name)}

    def codes_of(self, column: str) -> tuple[str, ...]:
        return (*self.missing_codes.get(column, ()), *self.missing_codes.get(EVERY_COLUMN, ()))


def data_options(
    target: str,
    *,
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
    matrix: bool = False,
    decimal: str | None = None,
    sheet: str | None = None,
) -> DataOptions:
    """Options from the forms that callers write: one name or several, one code or several."""
    if not isinstance(groups, Mapping | None):
        raise InputError("groups must map each group's name to its columns, as {'Size': ['area', 'rooms']}.")
    if not isinstance(missing_codes, Mapping):
        missing_codes = {} if missing_codes is None else {EVERY_COLUMN: missing_codes}
    return DataOptions(
        target=_one_name(target, "target"),
        predictors=None if predictors is None else as_names(predictors),
        exclude=as_names(exclude),
        groups={tidy(name): as_names(members) for name, members in (groups or {}).items()},
        controls=as_names(controls),
        categorical=as_names(categorical),
        weights=None if weights is None else _one_name(weights, "weights"),
        respondent=None if respondent is None else _one_name(respondent, "respondent"),
        missing=missing,
        missing_codes={tidy(name): as_names(codes) for name, codes in missing_codes.items()},
        log_target=log_target,
        matrix=matrix,
        decimal=decimal,
        sheet=sheet,
    )


def tidy(name: object) -> str:
    """A name without stray spaces, line breaks or control characters."""
    return " ".join(_UNSEEN.sub(" ", normalize("NFC", str(name))).split())


def as_names(names: object) -> tuple[str, ...]:
    if names is None:
        return ()
    several = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return tuple(dict.fromkeys(map(tidy, several)))


def _one_name(name: object, option: str) -> str:
    if not isinstance(name, Hashable) or name is None:
        raise InputError(f"{option} must be the name of one column, not a {type(name).__name__}.")
    return tidy(name)

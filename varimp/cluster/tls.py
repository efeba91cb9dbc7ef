"""One key and certificate that every part of a private Dask cluster shares."""

import os
import shlex
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from distributed import Security

from varimp.base.errors import InputError

_CERTIFICATE, _KEY = "certificate.pem", "key.pem"
_TIME = "%Y-%m-%d %H:%M UTC"


@dataclass(frozen=True)
class _Found:
    """What a folder of keys holds."""

    problem: str | None  # why it cannot be used
    replaceable: bool = False  # varimp made all of it
    end: datetime | None = None


def _inspect(folder: Path) -> _Found:
    from varimp.cluster.certificates import Certificate

    pem, key = (
        (folder / name).read_bytes() if os.path.lexists(folder / name) else b""
        for name in (_CERTIFICATE, _KEY)
    )
    if not pem:
        return _Found(f"there is no {_CERTIFICATE} here", replaceable=not key)
    try:
        certificate = Certificate(pem)
    except ValueError:
        return _Found(f"{_CERTIFICATE} holds no certificate in PEM format")
    if not key:
        return _Found(f"there is no {_KEY} here", certificate.made_by_varimp)
    if (paired := certificate.belongs_to(key)) is False:
        return _Found(f"{_KEY} is not the key of {_CERTIFICATE}")
    ours, now = bool(paired) and certificate.made_by_varimp, datetime.now(UTC)
    if now > certificate.end:
        return _Found(f"{_CERTIFICATE} expired on {certificate.end:{_TIME}}", ours)
    if now < certificate.start:
        return _Found(
            f"{_CERTIFICATE} is valid from {certificate.start:{_TIME}}, and it is {now:{_TIME}}", ours
        )
    return _Found(None, ours, certificate.end)


def _refusal(folder: Path, found: _Found) -> InputError:
    if found.replaceable:
        remedy = f"`varimp keys {shlex.quote(str(folder))}` makes new keys. Start the cluster with those."
    else:
        remedy = (
            "varimp replaces no key or certificate that it did not make. "
            "Mend or remove yours, or give `varimp keys` another folder."
        )
    return InputError(f"{folder}: {found.problem}. {remedy}")


def make_keys(folder: str | os.PathLike[str]) -> str:
    """Write keys that only this user can read, unless the folder has usable ones. Says what it did."""
    from varimp.cluster.certificates import new_pair

    folder = Path(folder)
    found = _inspect(folder)
    if found.problem is None:
        return f"Kept the keys in {folder}, which expire on {found.end:{_TIME}}."
    if not found.replaceable:
        raise _refusal(folder, found)
    renewed = (folder / _CERTIFICATE).exists()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The key goes first and comes last: without its certificate it could not be told from somebody else's.
    (folder / _KEY).unlink(missing_ok=True)
    (folder / _CERTIFICATE).unlink(missing_ok=True)
    for name, content in zip((_CERTIFICATE, _KEY), new_pair(), strict=True):
        with open(folder / name, "xb", opener=partial(os.open, mode=0o600)) as file:
            file.write(content)
    wrote = f"Wrote {_CERTIFICATE} and {_KEY} in {folder}. They expire on {_inspect(folder).end:{_TIME}}."
    return f"{wrote} Restart any cluster that has the old ones." if renewed else wrote


def security_from(folder: str | os.PathLike[str]) -> Security:
    folder = Path(folder)
    if (found := _inspect(folder)).problem:
        raise _refusal(folder, found)
    certificate, key = (str((folder / name).resolve()) for name in (_CERTIFICATE, _KEY))
    roles = ("client", "scheduler", "worker")
    files = {
        f"tls_{role}_{part}": path for role in roles for part, path in (("cert", certificate), ("key", key))
    }
    return Security(require_encryption=True, tls_ca_file=certificate, **files)

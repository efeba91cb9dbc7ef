"""One key and certificate that every part of a private Dask cluster shares."""

import os
from pathlib import Path

from distributed import Security

from varimp.core.errors import InputError

_CERTIFICATE, _KEY = "certificate.pem", "key.pem"


def make_keys(folder: str | os.PathLike[str]) -> None:
    """Write new keys that only this user can read, unless the folder has them already."""
    folder = Path(folder)
    if (folder / _KEY).exists() and (folder / _CERTIFICATE).exists():
        return
    try:
        fresh = Security.temporary()
    except ImportError:
        raise InputError("TLS keys need varimp's extra: pip install '.[cluster]'") from None
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, text in ((_KEY, fresh.tls_client_key), (_CERTIFICATE, fresh.tls_client_cert)):
        (folder / name).touch(mode=0o600)
        (folder / name).write_text(text)


def security_from(folder: str | os.PathLike[str]) -> Security:
    certificate, key = (str(Path(folder, name).resolve()) for name in (_CERTIFICATE, _KEY))
    if not (Path(certificate).is_file() and Path(key).is_file()):
        raise InputError(
            f"{folder}: there is no {_CERTIFICATE} and {_KEY} here. `varimp keys {folder}` makes them."
        )
    roles = ("client", "scheduler", "worker")
    files = {
        f"tls_{role}_{part}": path for role in roles for part, path in (("cert", certificate), ("key", key))
    }
    return Security(require_encryption=True, tls_ca_file=certificate, **files)

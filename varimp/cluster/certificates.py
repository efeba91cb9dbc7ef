"""Making and reading TLS certificates, which needs the `cluster` extra."""

from datetime import UTC, datetime, timedelta

from varimp.base.errors import InputError

try:
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec
except ImportError:
    raise InputError("TLS keys need varimp's extra: pip install '.[cluster]'") from None

_LIFETIME = timedelta(days=365)
_NAME = x509.Name.from_rfc4514_string("CN=varimp cluster")
_NAME_IN_0_1 = "dask-internal"


def new_pair() -> tuple[bytes, bytes]:
    """A self-signed certificate and its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    certificate = x509.CertificateBuilder(
        issuer_name=_NAME,
        subject_name=_NAME,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
    )
    # A node's clock may be behind this one.
    certificate = certificate.not_valid_before(now - timedelta(days=1)).not_valid_after(now + _LIFETIME)
    pem = serialization.Encoding.PEM
    return (
        certificate.sign(key, hashes.SHA256()).public_bytes(pem),
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
    )


class Certificate:
    """Raises ValueError where the text holds none."""

    def __init__(self, pem: bytes) -> None:
        self._first, *self._others = x509.load_pem_x509_certificates(pem)
        self.start, self.end = self._first.not_valid_before_utc, self._first.not_valid_after_utc

    @property
    def made_by_varimp(self) -> bool:
        first = self._first
        as_in_0_1 = (
            first.subject.rfc4514_string() == f"CN={_NAME_IN_0_1}"
            and [each.value for each in first.extensions]
            == [x509.SubjectAlternativeName([x509.DNSName(_NAME_IN_0_1)])]
            and self.end - self.start == timedelta(days=365)
        )
        return not self._others and first.issuer == first.subject and (first.subject == _NAME or as_in_0_1)

    def belongs_to(self, key: bytes) -> bool | None:
        """None where the key has a password, so that nobody can tell."""
        try:
            return serialization.load_pem_private_key(key, None).public_key() == self._first.public_key()
        except TypeError:
            return None
        except (ValueError, UnsupportedAlgorithm):
            return False

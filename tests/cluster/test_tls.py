import shutil
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from distributed import Security

from tests.studies import CONFIGS, cli, snapshot
from varimp.cluster.tls import make_keys, security_from

PEM = serialization.Encoding.PEM
CERTIFICATE, KEY = Path("keys/certificate.pem"), Path("keys/key.pem")


def reissue(days, name=None, extensions=True, folder=KEY.parent):
    """Sign the certificate again as if it had been made so many days later, perhaps by somebody else."""
    old = x509.load_pem_x509_certificate((folder / CERTIFICATE.name).read_bytes())
    key = serialization.load_pem_private_key((folder / KEY.name).read_bytes(), None)
    subject = x509.Name.from_rfc4514_string(name) if name else old.subject
    new = (
        x509.CertificateBuilder(subject, subject, key.public_key(), old.serial_number)
        .not_valid_before(old.not_valid_before_utc + timedelta(days))
        .not_valid_after(old.not_valid_after_utc + timedelta(days))
    )
    for each in old.extensions if extensions else ():
        new = new.add_extension(each.value, each.critical)
    (folder / CERTIFICATE.name).write_bytes(new.sign(key, hashes.SHA256()).public_bytes(PEM))


def keys_of_0_1():
    made = Security.temporary()
    KEY.write_text(made.tls_client_key)
    CERTIFICATE.write_text(made.tls_client_cert)


def shake_hands(folder):
    """OpenSSL's own verdict on the keys, with no socket."""
    security, there, back = security_from(folder), ssl.MemoryBIO(), ssl.MemoryBIO()
    client = security.get_connection_args("client")["ssl_context"].wrap_bio(back, there)
    server = security.get_listen_args("scheduler")["ssl_context"].wrap_bio(there, back, server_side=True)
    for side in (client, server, client):
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    server.do_handshake()
    return server.getpeercert()


@pytest.fixture(autouse=True)
def keys(folder):
    make_keys("keys")


def test_new_keys_are_private_and_hold_from_yesterday_for_a_year():
    seen, now = shake_hands("keys"), datetime.now(UTC).timestamp()
    days = [(ssl.cert_time_to_seconds(seen[end]) - now) / 86400 for end in ("notBefore", "notAfter")]
    assert days == pytest.approx([-1, 365], abs=0.01)
    assert KEY.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("name", [None, "CN=somebody else"])
def test_valid_keys_are_kept(name):
    reissue(-364, name)
    before, outcome = snapshot("keys"), cli("keys", "keys")
    assert outcome.exit_code == 0
    assert outcome.stdout.startswith("Kept the keys in keys, which expire on 20")
    assert snapshot("keys") == before


@pytest.mark.parametrize("made", [lambda: None, keys_of_0_1], ids=["today", "0.1.0"])
@pytest.mark.parametrize(("days", "cause"), [(-366, "expired on 20"), (3, "is valid from 20")])
def test_run_names_keys_that_are_out_of_date_and_keys_renews_them(made, days, cause):
    made()
    reissue(days)
    old = KEY.read_bytes()
    outcome = cli("run", CONFIGS / "quickstart.yaml", "--scheduler", "tls://127.0.0.1:0", "--keys", "keys")
    assert outcome.exit_code == 2
    assert f"certificate.pem {cause}" in outcome.stderr
    assert "`varimp keys keys` makes new keys" in outcome.stderr
    assert not Path("results").exists()
    assert "Restart any cluster" in cli("keys", "keys").stdout
    assert shake_hands("keys")
    assert KEY.read_bytes() != old


def expired_with_another_key():
    reissue(-400)
    make_keys("other")
    shutil.copy("other/key.pem", KEY)


def expired_with_a_password():
    reissue(-400)
    key = serialization.load_pem_private_key(KEY.read_bytes(), None)
    locked = serialization.BestAvailableEncryption(b"word")
    KEY.write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, locked))


def expired_in_a_bundle():
    reissue(-400)
    make_keys("other")
    CERTIFICATE.write_bytes(CERTIFICATE.read_bytes() + Path("other/certificate.pem").read_bytes())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: reissue(-400, "CN=somebody else"), "expired on"),
        (lambda: reissue(-400, "CN=dask-internal", extensions=False), "expired on"),
        (lambda: (reissue(0, "CN=somebody else"), KEY.unlink()), "there is no key.pem"),
        (CERTIFICATE.unlink, "there is no certificate.pem"),
        (lambda: CERTIFICATE.write_text("my notes"), "holds no certificate"),
        (lambda: KEY.write_text("my notes"), "is not the key"),
        (expired_with_another_key, "is not the key"),
        (expired_with_a_password, "expired on"),
        (expired_in_a_bundle, "expired on"),
    ],
)
def test_what_varimp_may_not_have_made_is_never_replaced(change, cause):
    change()
    before, outcome = snapshot("keys"), cli("keys", "keys")
    assert outcome.exit_code == 2
    assert cause in outcome.stderr
    assert snapshot("keys") == before


@pytest.mark.parametrize("change", [KEY.unlink, lambda: KEY.write_text("")])
def test_keys_that_were_half_written_are_made_again(change):
    change()
    assert cli("keys", "keys").exit_code == 0
    assert shake_hands("keys")

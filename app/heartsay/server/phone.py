"""The short way from a home machine to a phone: its address, a certificate, and a link that signs in once."""

import io
import ipaddress
import os
import socket
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import segno
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from heartsay.errors import ConfigError

FOLDER, SERVER_FILE, AUTHORITY_FILE = "tls", "server.pem", "authority.crt"
# Apple's devices refuse a certificate that lasts over 825 days.
LASTS, RENEWED_BEFORE = timedelta(days=800), timedelta(days=30)
EVERYWHERE = ("0.0.0.0", "::")


def home_addresses() -> list[str]:
    """This machine's private IPv4 addresses. Those that home routers give out come before a container's or a VPN's."""
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    listed = (each for name, all_of in psutil.net_if_addrs().items() if name in up for each in all_of)
    found = (ipaddress.ip_address(each.address) for each in listed if each.family == socket.AF_INET)
    private = [str(each) for each in found if not (each.is_global or each.is_loopback or each.is_link_local)]
    return sorted(private, key=lambda address: (not address.startswith("192.168."), not address.startswith("10.")))


def addresses_for(host: str) -> list[str]:
    """Where a phone can reach a server that listens on `host`. Raises `ConfigError` if there is no home network."""
    if found := home_addresses() if host in EVERYWHERE else [host]:
        return found
    raise ConfigError("This machine is on no home network: join the phone's Wi-Fi, or give --host its address.")


def certificate(data_dir: Path, addresses: Sequence[str]) -> Path:
    """A PEM file of a certificate for these addresses, and its key. It is made anew only if they or the date need it.

    Its authority's certificate lies beside it, for a phone to trust. That authority's key is never stored, so it can
    vouch for nothing else.
    """
    path, names = data_dir / FOLDER / SERVER_FILE, [_name(each) for each in {*addresses, "localhost", "127.0.0.1"}]
    try:
        if not _serves(path, names):
            authority, server = _issued(names)
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            path.with_name(AUTHORITY_FILE).write_bytes(authority)
            with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(server)
    except OSError as error:
        raise ConfigError(f"Cannot keep a certificate in {path.parent} ({error.strerror}): check it.") from None
    return path


def pairing_link(url: str, code: str) -> str:
    """The code is in the fragment, which a browser sends to no server and no proxy."""
    return f"{url.rstrip('/')}/#pair={code}"


def url_at(address: str, port: int) -> str:
    """The server's address as a phone writes it."""
    return f"https://{f'[{address}]' if ':' in address else address}:{port}"


def qr_code(link: str) -> str:
    """The link as lines of block characters, to be shown light on dark."""
    segno.make_qr(link).terminal(drawn := io.StringIO(), compact=True, border=2)
    return drawn.getvalue().rstrip("\n")


def _name(address: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(address))
    except ValueError:
        return x509.DNSName(address)


def _serves(path: Path, names: Sequence[x509.GeneralName]) -> bool:
    try:
        held = x509.load_pem_x509_certificate(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    covered = held.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return all(name in covered for name in names) and held.not_valid_after_utc - RENEWED_BEFORE > datetime.now(UTC)


def _issued(names: Sequence[x509.GeneralName]) -> tuple[bytes, bytes]:
    signer, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now, pem = datetime.now(UTC), serialization.Encoding.PEM
    issuer = f"Heartsay at home, {now:%Y-%m-%d %H:%M}"

    def signed(subject: str, owner: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        by, to = (x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, each)]) for each in (issuer, subject))
        # A phone's clock may be behind.
        built = x509.CertificateBuilder(
            by, to, owner.public_key(), x509.random_serial_number(), now - timedelta(days=1), now + LASTS
        )
        built = built.add_extension(x509.BasicConstraints(owner is signer, 0 if owner is signer else None), True)
        built = built.add_extension(x509.SubjectKeyIdentifier.from_public_key(owner.public_key()), False)
        for extension in extensions:
            built = built.add_extension(extension, isinstance(extension, x509.KeyUsage))
        return built.sign(signer, hashes.SHA256()).public_bytes(pem)

    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
    server = signed(
        "Heartsay",
        key,
        x509.SubjectAlternativeName(names),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    )
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return signed(issuer, signer, signs_certificates), server + private

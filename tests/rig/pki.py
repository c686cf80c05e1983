"""Throw-away certificates."""

import ipaddress
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import NameOID


@dataclass(frozen=True)
class Pair:
    """The PEM files of a certificate and its key."""

    cert: Path
    key: Path

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cert, self.key)
        return context


def _host_name(host: str) -> x509.GeneralName:
    return x509.IPAddress(ipaddress.ip_address(host)) if host.replace(".", "").isdigit() else x509.DNSName(host)


class Authority:
    """A certificate authority whose files are in `folder`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.cert = folder / "ca.crt"
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"{folder.name[:50]} CA")])
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)  # signs data, certs and CRLs
        self._sign(self.cert, self._name, self._key, [x509.BasicConstraints(ca=True, path_length=None), usage])

    def issue(self, name: str, groups: Sequence[str] = (), hosts: Sequence[str] = ("localhost",)) -> Pair:
        """A certificate for a server on 127.0.0.1 and `hosts`, and for the Kubernetes user `name` in `groups`."""
        key = ec.generate_private_key(ec.SECP256R1())
        pair = Pair(self.cert.with_name(f"{name}.crt"), self.cert.with_name(f"{name}.key"))
        pair.key.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()))
        subject = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
        subject.append(x509.NameAttribute(NameOID.COMMON_NAME, name))
        names = [_host_name(host) for host in ("127.0.0.1", *hosts)]
        self._sign(pair.cert, x509.Name(subject), key, [x509.SubjectAlternativeName(names)])
        return pair

    def write_key(self, path: Path) -> Path:
        """The authority's own key."""
        path.write_bytes(self._key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()))
        return path

    def issue_self_signed(self) -> Pair:
        """A certificate for a server on 127.0.0.1 that is an authority itself."""
        pair = Pair(self.cert.with_name("self.crt"), self.write_key(self.cert.with_name("self.key")))
        names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        self._sign(pair.cert, self._name, self._key, [x509.BasicConstraints(ca=True, path_length=None), names])
        return pair

    def _sign(
        self, path: Path, subject: x509.Name, key: ec.EllipticCurvePrivateKey, extensions: Sequence[x509.ExtensionType]
    ) -> None:
        now, public = datetime.now(UTC), key.public_key()
        builder = x509.CertificateBuilder(
            self._name, subject, public, x509.random_serial_number(), now - timedelta(1), now + timedelta(30)
        )
        identifiers = [
            x509.SubjectKeyIdentifier.from_public_key(public),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ]
        for extension in [*extensions, *identifiers]:
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        path.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM))
